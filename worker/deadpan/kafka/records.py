"""What the worker reads, what it writes, and the work that it is given to do in between."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from msgspec import Struct

from deadpan.records.flag import Flag

Headers = list[tuple[str, bytes | None]]


# Structs, because one of each is built for every post, at a fifth of a dataclass's cost.
class Record(Struct, gc=False):
    topic: str
    partition: int
    offset: int
    timestamp: int | None
    key: bytes | None
    value: bytes | None
    headers: Headers

    @property
    def place(self) -> str:
        return f"{self.topic}:{self.partition}:{self.offset}"


class Message(Struct, gc=False):
    origin: Record
    key: bytes | None
    value: bytes | None
    headers: Headers
    timestamp: int | None
    """Milliseconds, or None for the time of sending."""
    lane: int
    """The partition, modulo the topic's count."""


def size_of(item: Record | Message) -> int:
    size = len(item.key or b"") + len(item.value or b"")
    return size + sum(len(name) + len(value or b"") for name, value in item.headers) if item.headers else size


class Outcome(Protocol):
    @property
    def kind(self) -> str: ...
    @property
    def reason(self) -> str | None: ...
    @property
    def flags(self) -> Sequence[Flag]: ...
    @property
    def messages(self) -> Sequence[tuple[bytes | None, bytes | None]]: ...


Process = Callable[[Sequence[Record]], Sequence[Outcome]]
"""Blocks, and gives one outcome for each record. After `RegistryUnavailableError` it is called again."""


@dataclass(frozen=True)
class Job:
    process: Process
    reload: Callable[[], None]
    """Blocks. If it raises, `process` goes on as before."""
    models: Callable[[], Mapping[str, str]]
    """By route, for logs and metrics."""
    redis_counts: Callable[[], Mapping[str, int]]
