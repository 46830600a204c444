"""Reddit's comments and submissions, from its API or from an archive."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, convert
from numpy import base_repr

from deadpan.feeds.markup import strip_markdown
from deadpan.feeds.reading import EMPTY_PAGE, Event, Reading, posts_of
from deadpan.feeds.shapes import Document, Shape, first_at, has_only, objects_at, string_at
from deadpan.records.entities import unescape
from deadpan.records.post import Id, Post, id_text

_ENTRY_SIGNS = frozenset({"link_id", "subreddit", "subreddit_id"})
_POST_KINDS = ("t1", "t3")
_OTHER_KINDS = ("more", "t2", "t4", "t5", "t6")
_LONGEST_TITLE = 300
_GONE = re.compile(
    r"""\**\[\ ?(?:deleted|removed|unavailable)
    (?:\ by\ (?:user|moderators?|reddit(?:\ (?:on\ account|in\ response|for)\ .{0,300})?))?\ ?\]\**""",
    re.IGNORECASE | re.VERBOSE,
)


class Entry(Struct):
    id: Id = None
    name: str | None = None
    body: str | None = None
    title: str | None = None
    selftext: str | None = None
    parent_id: Id = None
    link_id: Id = None
    link_title: str | None = None
    is_self: Any = None
    replies: Any = None  # A listing, or "" where there are none.


class Thing(Struct):
    kind: str
    data: Document


class Listing(Struct):
    children: list[Thing]


def _read(document: Document) -> Reading | None:
    if isinstance(data := document.get("data"), dict) and (kind := document.get("kind")):
        if kind == "Listing":
            return list(_posts_under(data)) or EMPTY_PAGE
        if kind in _POST_KINDS:
            return _read_entry(data)
        if kind in _OTHER_KINDS:
            return Event("a Reddit object that is not a comment or a submission")
    if _is_entry(document):
        return _read_entry(document)
    if _is_entry(first_at(document, "data")):  # A page from Pushshift, or an archive like it.
        return [post for entry in objects_at(document, "data") for post in posts_of(_read_entry(entry))]
    return None


def _read_exact(document: Document) -> Event | None:
    return EMPTY_PAGE if document.get("data") == [] and has_only(document, "data", "metadata", "error") else None


def _is_entry(document: Document) -> bool:
    if not ("body" in document or "selftext" in document):
        return "title" in document and (string_at(document, "name").startswith("t3_") or _is_link(document))
    return (
        not _ENTRY_SIGNS.isdisjoint(document)
        or string_at(document, "name").startswith(("t1_", "t3_"))
        or string_at(document, "parent_id").startswith(("t1_", "t3_"))
    )


def _is_link(document: Document) -> bool:
    """Some archives leave out a link submission's empty `selftext`."""
    return document.get("is_self") is False and not _ENTRY_SIGNS.isdisjoint(document)


def _read_entry(document: Document) -> Post | list[Post]:
    entry = convert(document, Entry)
    post = _post(entry, document)
    return [post, *_posts_under(convert(entry.replies, Thing).data)] if isinstance(entry.replies, dict) else post


def _posts_under(listing: Document) -> Iterator[Post]:
    for child in convert(listing, Listing).children:
        if child.kind in _POST_KINDS:
            yield from posts_of(_read_entry(child.data))


def _post(entry: Entry, origin: Document) -> Post:
    typed = unescape(entry.selftext or entry.body or "")
    title, body = _unless_gone(entry.title), _unless_gone(strip_markdown(typed))
    text = f"{unescape(title)}\n{body}".strip() if title else body
    parent_id = _parent_name(entry)
    context = unescape(_unless_gone(entry.link_title)) or None if parent_id.startswith("t3_") else None
    if not entry.name:
        # Archives drop `name`, so a parent must be spelled as `id` is for the two to meet.
        parent_id = parent_id.removeprefix("t1_").removeprefix("t3_")
    post = Post(text, entry.name or id_text(entry.id), None, None, parent_id or None, context, origin=origin)
    if title:
        # Marking each quoted line must not take a post that Reddit allowed past the limit either.
        post.title_length = min(len(title), _LONGEST_TITLE) + 1 + max(0, len(body) - len(typed))
    return post


def _parent_name(entry: Entry) -> str:
    """Some dumps write a parent's base 36 id as the number that it is, and a data frame makes that a float."""
    if not isinstance(entry.parent_id, int | float):
        return entry.parent_id or ""
    if not 0 < entry.parent_id < 2**53:
        return ""
    parent = base_repr(int(entry.parent_id), 36).lower()
    return f"t3_{parent}" if entry.link_id in (entry.parent_id, parent, f"t3_{parent}") else f"t1_{parent}"


def _unless_gone(text: str | None) -> str:
    return "" if not text or (text[0] in "[*" and _GONE.fullmatch(text)) else text


SHAPE = Shape(_read, {*_ENTRY_SIGNS, "data", "body", "selftext", "title"}, read_exact=_read_exact)
