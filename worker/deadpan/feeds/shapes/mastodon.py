"""Mastodon's statuses, bare or inside a message of its streaming API."""

from typing import Any

from msgspec import Struct, convert

from deadpan.feeds.decoding import decode_json
from deadpan.feeds.markup import strip_html
from deadpan.feeds.reading import Event
from deadpan.feeds.shapes.plain import Id, id_text
from deadpan.records.post import Post

EVENTS = frozenset(
    {
        "announcement",
        "announcement.delete",
        "announcement.reaction",
        "conversation",
        "delete",
        "encrypted_message",
        "filters_changed",
        "notification",
        "notifications_merged",
        "status.update",
        "update",
    }
)
NOTIFICATIONS = frozenset({"favourite", "follow", "follow_request", "mention", "poll", "reblog", "status", "update"})
NOT_A_STATUS = Event("a Mastodon event that is not a status")


class Status(Struct):
    content: str | None
    id: Id = None
    language: str | None = None
    in_reply_to_id: Id = None
    reblog: "Status | None" = None


class Message(Struct):
    event: str
    payload: Any = None


def read_status(document: Any) -> Post:
    outer = convert(document, Status)
    status = outer.reblog or outer
    text = strip_html(status.content or "")
    return Post(text, id_text(outer.id), status.language, parent_id=id_text(status.in_reply_to_id), lang_is_hint=True)


def read_message(document: Any) -> Post | Event:
    message = convert(document, Message)
    payload = message.payload
    if message.event == "delete":
        return Event("a Mastodon deletion", id_text(convert(payload, Id)))
    if message.event not in ("update", "status.update"):
        return NOT_A_STATUS
    # The WebSocket sends the status as a string of JSON.
    return read_status(decode_json(payload.encode("utf-8", "surrogatepass")) if isinstance(payload, str) else payload)
