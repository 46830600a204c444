"""Mastodon: statuses, searches and threads, and the messages of its streaming API."""

import re
from typing import Any

from msgspec import Struct, convert

from deadpan.feeds.decoding import decode_embedded
from deadpan.feeds.markup import strip_html
from deadpan.feeds.reading import EMPTY_PAGE, Event, Reading
from deadpan.feeds.shapes import Document, Shape, first_at, has_only, object_at, objects_at, string_at
from deadpan.records.post import Id, Post, id_text

_STATUS_SIGNS = frozenset({"account", "reblog", "spoiler_text", "in_reply_to_id"})
_PAGES = ("statuses", "ancestors", "descendants")
_OTHER_MESSAGES = {
    *("announcement", "announcement.delete", "announcement.reaction", "conversation", "encrypted_message"),
    *("filters_changed", "notification", "notifications_merged"),
}
_NOTIFICATIONS = {
    *("admin.report", "admin.sign_up", "annual_report", "favourite", "follow", "follow_request", "mention"),
    *("moderation_warning", "poll", "quote", "quoted_update", "reblog", "severed_relationships", "status", "update"),
    *("added_to_collection", "collection_update"),
}
_NOTIFICATION_FIELDS = (
    *("id", "type", "created_at", "group_key", "account", "status", "report", "event", "moderation_warning"),
    *("relationship_severance_event", "annual_report", "filtered", "fallback", "collection"),
)
_NOT_A_STATUS = Event("a Mastodon event that is not a status")
# What a server adds to a quote post, for apps that cannot show the quoted one.
_QUOTE_LINK = re.compile(r"^ ?(?:RE|QT): ?\[?https?://\S+ ?$", re.MULTILINE)
_SHORTCODE = re.compile(r":([\w-]++):")


class Emoji(Struct):
    shortcode: str | None = None


class Quote(Struct):
    """Some servers put the quoted status itself here."""

    quoted_status: "Status | None" = None
    quoted_status_id: Id = None
    id: Id = None
    content: str | None = None


class Status(Struct):
    content: str | None
    id: Id = None
    language: str | None = None
    in_reply_to_id: Id = None
    reblog: "Status | None" = None
    quote: Quote | None = None
    emojis: list[Emoji] | None = None

    @property
    def words(self) -> str:
        text = strip_html(self.content or "")
        if "RE:" in text or "QT:" in text:
            text = _QUOTE_LINK.sub("", text)
        if self.emojis:
            shortcodes = {emoji.shortcode for emoji in self.emojis}
            text = _SHORTCODE.sub(lambda code: " " if code[1] in shortcodes else code[0], text)
        return text.strip()


def _read(document: Document) -> Reading | None:
    if _is_status(document):
        return _post(document)
    if any(_is_status(first_at(document, name)) for name in _PAGES):
        return [_post(status) for name in _PAGES for status in objects_at(document, name)]
    if document.get("event") in ("update", "status.update") and "payload" in document:
        return _post(_payload(document))
    return None


def _read_exact(document: Document) -> Event | None:
    if _is_notification(document):
        return _NOT_A_STATUS
    pages = [document[name] for name in _PAGES if name in document]
    if (
        pages
        and all(page == [] for page in pages)
        and has_only(document, *_PAGES, "accounts", "hashtags", "collections")
    ):
        return EMPTY_PAGE
    event, payload = string_at(document, "event"), document.get("payload")
    if not has_only(document, "event", "payload", "stream"):
        return None
    if event == "delete" and isinstance(payload, str | int):
        return Event("a Mastodon deletion", id_text(payload))
    # Other systems have events of these names, so one more thing must be as Mastodon has it.
    if event in _OTHER_MESSAGES and (
        "stream" in document or payload is None or event == "announcement.delete" or _is_entity(_payload(document))
    ):
        return _NOT_A_STATUS
    return None


def _is_status(document: Document) -> bool:
    return "content" in document and not _STATUS_SIGNS.isdisjoint(document)


def _is_notification(document: Document) -> bool:
    is_known = string_at(document, "type") in _NOTIFICATIONS or "group_key" in document
    has_objects = bool(object_at(document, "account")) and not string_at(document, "status")
    return is_known and has_objects and has_only(document, *_NOTIFICATION_FIELDS)


def _is_entity(payload: Any) -> bool:
    signs = {"last_status", "all_day", "announcement_id", "message_franking"}
    return isinstance(payload, dict) and (_is_notification(payload) or not signs.isdisjoint(payload))


def _payload(message: Document) -> Any:
    payload = message["payload"]
    return decode_embedded(payload) if isinstance(payload, str) else payload  # The WebSocket sends a string.


def _post(document: Any) -> Post:
    outer = convert(document, Status)
    status = outer.reblog or outer
    parent_id, context = status.in_reply_to_id, None
    if not parent_id and (quote := status.quote):
        quoted = quote.quoted_status or Status(quote.content, quote.id)
        parent_id, context = quoted.id or quote.quoted_status_id, quoted.words or None
    post_id = id_text(outer.id)
    return Post(status.words, post_id, status.language, None, id_text(parent_id), context, True, origin=document)


SHAPE = Shape(_read, {*_STATUS_SIGNS, *_PAGES, "event"}, {"reblog"}, _read_exact)
