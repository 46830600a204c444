"""All that the Kafka code knows of what turns records into messages. It knows nothing of models."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from deadpan.records.exchange import Outcome, Record
from deadpan.records.flag import Flag
from deadpan.records.post import Post


class Pipeline(Protocol):
    """As `deadpan.pipeline` describes it."""

    @property
    def models(self) -> Mapping[str, str]: ...

    @property
    def redis_counts(self) -> Mapping[str, int]: ...

    @property
    def uses_registry(self) -> bool: ...

    def process(self, records: Sequence[Record]) -> list[Outcome]: ...

    def begin(self, records: Sequence[Record]) -> list[Outcome]: ...

    def advance(self, outcome: Outcome, count: int) -> None: ...

    def finish(self, outcomes: Sequence[Outcome]) -> None: ...

    def inspect(self, record: Record) -> Outcome: ...

    def reload(self) -> None: ...

    def close(self) -> None: ...


class Candidate(Protocol):
    """Gives flags of its own to some of the posts that were served."""

    @property
    def models(self) -> Mapping[str, str]: ...

    def sample(self, posts: Sequence[Post], flags: Sequence[Flag]) -> dict[int, Flag]: ...

    def reloaded(self) -> "Candidate": ...
