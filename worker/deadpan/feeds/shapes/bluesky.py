"""Bluesky: Jetstream in both its formats, and the API's posts, searches, feeds and threads."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, ValidationError, convert

from deadpan.feeds.reading import EMPTY_PAGE, Event, Page, Reading
from deadpan.feeds.shapes import Document, Shape, first_at, has_only, object_at, objects_at, string_at
from deadpan.records.post import Post

_POSTS = "app.bsky.feed.post"
_JETSTREAM = "network.bsky.jetstream.subscribeEvents#"
_NOT_A_POST = Event("a Bluesky event that is not a post")


class Span(Struct, rename="camel"):
    byte_start: int
    byte_end: int


class Link(Struct):
    uri: str | None = None


class Facet(Struct):
    index: Span
    features: list[Link]


class Reply(Struct):
    parent: Link | None = None


class PostRecord(Struct):
    text: str | None = None
    langs: list[str] | None = None
    reply: Reply | None = None
    facets: Any = None


class Commit(Struct):
    collection: str
    rkey: str
    operation: str = "create"
    record: Any = None  # Anyone may define a collection, so only a post's record has a known type.


class Message(Struct):
    """Jetstream's first format."""

    did: str
    kind: Any = None
    commit: Commit | None = None


class View(Struct):
    """A post as the API shows it. A repository's listing calls the record `value`."""

    uri: str
    record: Any = None
    value: Any = None


class ThreadItem(Struct):
    """An item of a feed or a thread. One that is blocked or gone has no post."""

    post: Document | None = None
    reply: Document | None = None
    parent: Document | None = None
    replies: list[Document] | None = None


def _read(document: Document) -> Reading | None:
    if document.get("text") is not None:
        is_record = document.get("$type") == _POSTS and "id" not in document
        return _post(document, string_at(document, "uri") or None, document) if is_record else None
    if isinstance(document.get("did"), str) and ("commit" in document or "kind" in document):
        message = convert(document, Message)
        if message.commit:
            return _read_commit(message.did, message.commit, document)
        if message.kind in ("identity", "account", "sync") and message.did.startswith("did:"):
            return _NOT_A_POST
    kind = string_at(document, "$type")
    if kind == "message":
        document = object_at(document, "payload")
        kind = string_at(document, "$type")
    if kind.startswith(_JETSTREAM):
        is_commit = kind.endswith("#commit")
        return (
            _read_commit(string_at(document, "did"), convert(document, Commit), document) if is_commit else _NOT_A_POST
        )
    return _read_response(document)


def _read_commit(did: str, commit: Commit, origin: Document) -> Post | Event:
    if commit.collection != _POSTS:
        return _NOT_A_POST
    uri = f"at://{did}/{_POSTS}/{commit.rkey}"
    return Event("a Bluesky deletion", uri) if commit.operation == "delete" else _post(commit.record, uri, origin)


def _read_response(document: Document) -> Reading | None:
    if _is_view(document):
        return _read_view(document)
    for name in ("posts", "records"):
        if _is_view(first_at(document, name)):
            return Page([_read_view(view) for view in objects_at(document, name)]).or_event()
    if _is_view(object_at(first_at(document, "feed"), "post")):
        return [post for item in objects_at(document, "feed") for post in _posts_around(item)] or EMPTY_PAGE
    for item in (document, object_at(document, "thread")):
        if _is_view(object_at(item, "post")):
            posts = list(_posts_around(item))
            return posts[0] if len(posts) == 1 else posts or EMPTY_PAGE
    return None


def _read_exact(document: Document) -> Event | None:
    if document.get("$type") == "error" and has_only(document, "$type", "error", "message"):
        return Event("a Jetstream error message")
    for name in ("posts", "feed", "records"):
        if document.get(name) == [] and has_only(document, name, "cursor", "hitsTotal", "reqId"):
            return EMPTY_PAGE
    return None


def _is_view(document: Document) -> bool:
    return string_at(document, "uri").startswith("at://") and ("record" in document or "value" in document)


def _read_view(document: Document) -> Post | Event:
    view = convert(document, View)
    if f"/{_POSTS}/" not in view.uri:
        return _NOT_A_POST
    return _post(view.value if view.record is None else view.record, view.uri, document)


def _posts_around(document: Document, context: str | None = None) -> Iterator[Post]:
    """An item's post, with its parent's text, and then the replies to it."""
    item = convert(document, ThreadItem)
    if item.post is None or not isinstance(post := _read_view(item.post), Post):
        return
    parent = object_at(item.reply or {}, "parent") or object_at(item.parent or {}, "post")
    if _is_view(parent) and isinstance(above := _read_view(parent), Post):
        context = above.text
    post.context = context or None
    yield post
    for reply in item.replies or ():
        yield from _posts_around(reply, post.text)


def _post(document: Any, uri: str | None, origin: Document) -> Post:
    record = convert(document, PostRecord)
    text = record.text or ""
    if record.facets:
        text = _without_links(text, record.facets)
    parent_id = record.reply.parent.uri if record.reply and record.reply.parent else None
    return Post(text, uri, record.langs[0] if record.langs else None, None, parent_id, None, True, origin=origin)


def _without_links(text: str, written: Any) -> str:
    """Apps shorten an address until only its facet shows it to be one. A link's label goes in brackets."""
    try:
        facets = convert(written, list[Facet])
    except ValidationError:  # Any app may write them, and the text stands without them.
        return text
    links = [facet.index for facet in facets if any(feature.uri for feature in facet.features)]
    if not links:
        return text
    encoded, pieces, done = text.encode("utf-8", "surrogatepass"), [], 0
    for start, end in sorted((link.byte_start, link.byte_end) for link in links):
        if done <= start < min(end, len(encoded)):
            shown = encoded[start:end].strip()
            pieces += [encoded[done:start], b"" if b"." in shown[:-1] and b" " not in shown else b"[%b]" % shown]
            done = end
    return b"".join([*pieces, encoded[done:]]).decode(errors="ignore").strip()


_SIGNS = {"did", "$type", "uri", "post", "posts", "feed", "thread", "records"}
SHAPE = Shape(_read, _SIGNS, {"$type"}, _read_exact)
