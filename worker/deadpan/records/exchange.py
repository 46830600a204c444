"""What passes between a source of records and the pipeline: a record, its outcome, and the messages to write."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from deadpan.records.flag import Flag
from deadpan.records.post import Post

Headers = Sequence[tuple[str, bytes | None]]
NO_PARTITION = -1


# Structs, because one of each is built for every post, at a fifth of a dataclass's cost.
class Record(Struct, gc=False):
    """From Kafka, or with `NO_PARTITION` from a file or a caller. Then `offset` is its line or position."""

    offset: int
    value: Any
    """Bytes, or None for a tombstone. A file or a caller may give a decoded document or a `Post` instead."""
    topic: str = ""
    partition: int = NO_PARTITION
    key: bytes | None = None
    headers: Headers = ()
    timestamp: int | None = None
    """In milliseconds."""

    @property
    def position(self) -> str:
        return str(self.offset) if self.partition == NO_PARTITION else f"{self.topic}:{self.partition}:{self.offset}"


class Message(Struct, gc=False):
    """The pipeline gives the first three fields, and the producer the rest."""

    key: bytes | None
    value: bytes | None
    origin: Record
    headers: Headers = ()
    timestamp: int | None = None
    """None for the time of sending."""
    partition: int | None = None
    """Modulo the topic's count. None for the key's own."""


class Outcome(Struct, gc=False):
    record: Record
    kind: Literal["flagged", "ignored", "tombstone", "bad"]
    reason: str | None = None
    posts: Sequence[Post] = ()
    reading: Any = None
    """The feed's `Reading`, which keeps the record's structure. None for a bad record."""
    body: Any = None
    """The record as JSON, which enrich mode adds to."""
    flags: Sequence[Flag] = ()
    """Those of the first posts, and of all of them once the outcome is finished."""
    messages: Sequence[Message] = ()
    """What to write to the output topic, whatever the kind."""
    out_of_scale: int = 0
    """How many of the posts hold a polarity outside its scale. They are still flagged, and `reason` says more."""


def size_of(item: Record | Message) -> int:
    size = len(item.key or b"") + len(item.value or b"")
    return size + sum(len(name) + len(value or b"") for name, value in item.headers) if item.headers else size
