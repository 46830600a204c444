"""Bluesky's Jetstream."""

from typing import Any

from msgspec import Struct, convert

from deadpan.feeds.reading import Event
from deadpan.records.post import Post

_POSTS = "app.bsky.feed.post"
_NOT_A_POST = Event("a Bluesky event that is not a post")


class Link(Struct):
    uri: str | None = None


class Reply(Struct):
    parent: Link | None = None


class PostRecord(Struct):
    text: str = ""
    langs: list[str] | None = None
    reply: Reply | None = None


class Commit(Struct):
    collection: str
    rkey: str
    operation: str = "create"
    record: Any = None  # Anyone may define a collection, so only a post's record has a known type.


class Message(Struct):
    did: str
    commit: Commit | None = None


def read_message(document: Any) -> Post | Event:
    message = convert(document, Message)
    commit = message.commit
    if commit is None or commit.collection != _POSTS:
        return _NOT_A_POST
    uri = f"at://{message.did}/{_POSTS}/{commit.rkey}"
    if commit.operation == "delete":
        return Event("a Bluesky deletion", uri)
    record = convert(commit.record, PostRecord)
    parent_id = record.reply.parent.uri if record.reply and record.reply.parent else None
    return Post(record.text, uri, record.langs[0] if record.langs else None, parent_id=parent_id, lang_is_hint=True)
