"""Reddit's comments and submissions, from its API or from an archive."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, convert

from deadpan.feeds.reading import EMPTY_PAGE, Event, Reading, posts_of
from deadpan.feeds.shapes.plain import Id, id_text
from deadpan.records.entities import unescape
from deadpan.records.post import Post

KINDS = frozenset({"Listing", "more", "t1", "t2", "t3", "t4", "t5", "t6"})
_POST_KINDS = ("t1", "t3")
_GONE = ("[deleted]", "[removed]")


class Entry(Struct):
    id: Id = None
    name: str | None = None
    body: str | None = None
    title: str | None = None
    selftext: str | None = None
    parent_id: str | None = None
    link_title: str | None = None
    replies: Any = None  # A listing, or "" where there are none.


class Thing(Struct):
    kind: str
    data: dict[str, Any]


class Listing(Struct):
    children: list[Thing]


def read_thing(document: Any) -> Reading:
    thing = convert(document, Thing)
    if thing.kind == "Listing":
        return list(_posts_under(thing)) or EMPTY_PAGE
    if thing.kind in _POST_KINDS:
        return read_entry(thing.data)
    return Event("a Reddit object that is not a comment or a submission")


def read_entry(document: Any) -> Post | list[Post]:
    entry = convert(document, Entry)
    if isinstance(entry.replies, dict):
        return [_post(entry), *_posts_under(convert(entry.replies, Thing))]
    return _post(entry)


def _posts_under(listing: Thing) -> Iterator[Post]:
    for child in convert(listing.data, Listing).children:
        if child.kind in _POST_KINDS:
            yield from posts_of(read_entry(child.data))


def _post(entry: Entry) -> Post:
    text = "\n".join(part for part in (entry.title, entry.selftext, entry.body) if part and part not in _GONE)
    parent_id = entry.parent_id
    context = unescape(entry.link_title) if entry.link_title and (parent_id or "").startswith("t3_") else None
    if parent_id and not entry.name:
        # Archives drop `name`, so a parent must be spelled as `id` is for the two to meet.
        parent_id = parent_id.removeprefix("t1_").removeprefix("t3_")
    return Post(unescape(text), entry.name or id_text(entry.id), parent_id=parent_id, context=context)
