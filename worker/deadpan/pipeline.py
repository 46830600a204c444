"""A batch of records to what should be written for each: bytes, post, flag, bytes.

The worker, `deadpan score` and `Detector` all run this. It knows nothing of Kafka's clients.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, cast

import orjson

from deadpan.classify.classifier import Classifier
from deadpan.errors import BadRecordError
from deadpan.feeds.reader import Reader, Value
from deadpan.feeds.reading import Event, Reading, posts_of
from deadpan.feeds.settings import PipelineSettings
from deadpan.output import Encode
from deadpan.output.enrich import Enricher
from deadpan.records.flag import Flag, Source
from deadpan.records.post import Post
from deadpan.registry import RegistryUnavailableError

if TYPE_CHECKING:
    from deadpan.registry.client import Registry
    from deadpan.store.recorder import Recorder

__all__ = ["LocalRecord", "Outcome", "Pipeline", "Record", "RegistryUnavailableError"]

Message = tuple[bytes | None, bytes | None]
"""A key and a value."""


class Record(Protocol):
    @property
    def topic(self) -> str: ...
    @property
    def partition(self) -> int | None: ...
    @property
    def offset(self) -> int: ...
    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> Value | None: ...


class LocalRecord(NamedTuple):
    """A record from a file or a caller. `offset` is its line or position, and its flags have no `source`."""

    offset: int
    value: Value
    topic: str = ""
    partition: None = None
    key: None = None


@dataclass(slots=True)
class Outcome:
    kind: Literal["flagged", "ignored", "tombstone", "bad"]
    reason: str | None = None
    reading: Reading | None = None
    body: Value | None = None
    """The record as JSON, which enrich mode adds to."""
    flags: Sequence[Flag] = ()
    messages: Sequence[Message] = ()
    """What to write to the output topic, whatever the kind."""


class Pipeline:
    def __init__(self, settings: PipelineSettings, output_topic: Callable[[str], str] = str) -> None:
        """`output_topic` gives an input topic's output topic, which names its subject in the registry."""
        self.classifier = Classifier(settings)
        self._settings = settings
        self._output_topic = output_topic
        self._enricher = Enricher(settings.enrich_field) if settings.mode == "enrich" else None
        self._reader = cache(lambda topic: Reader(settings.feed(topic), self._registry))
        self._encoder = cache(self._make_encoder)
        # Their libraries take longer to import than `score --text` takes to run.
        self._registry: Registry | None = None
        self._recorder: Recorder | None = None
        if settings.registry:
            from deadpan.registry import client

            self._registry = client.Registry(settings)
        if settings.redis:
            from deadpan.store import recorder

            self._recorder = recorder.Recorder(settings)

    def process(self, records: Sequence[Record]) -> list[Outcome]:
        """One outcome for each record, in order. After `RegistryUnavailableError`, call again with the same batch."""
        classifier = self.classifier  # A reload may replace it meanwhile.
        encoders = {topic: self._encoder(topic) for topic in {record.topic for record in records}}
        outcomes = [self._read(record) for record in records]
        batch = list(zip(records, outcomes, strict=True))
        if self._recorder and self._settings.redis_parents:
            readings = [(record.topic, outcome.reading) for record, outcome in batch if outcome.reading]
            self._recorder.join_parents(readings, look_up=classifier.uses_context)

        posts = [post for outcome in outcomes if outcome.reading for post in posts_of(outcome.reading)]
        flags = iter(classifier.flag(posts))
        for record, outcome in batch:
            if outcome.kind == "flagged":
                self._write(record, outcome, flags, encoders[record.topic])
            elif self._enricher and outcome.kind != "bad":
                outcome.messages = [(record.key, cast("bytes | None", record.value))]
        if self._recorder:
            self._recorder.store([(record.topic, flag) for record, outcome in batch for flag in outcome.flags])
        return outcomes

    def read(self, record: Record) -> list[Post] | Event:
        """How the record would be read, with nothing scored or stored. Raises `BadRecordError`."""
        outcome = self._read(record)
        if outcome.reading is None:
            raise BadRecordError(outcome.reason)
        return outcome.reading if isinstance(outcome.reading, Event) else list(posts_of(outcome.reading))

    def check_registry(self) -> None:
        if self._registry:
            self._registry.check()

    def check_redis(self) -> None:
        if self._recorder:
            self._recorder.check()

    @property
    def redis_counts(self) -> Mapping[str, int]:
        return self._recorder.counts if self._recorder else {}

    def close(self) -> None:
        if self._recorder:
            self._recorder.close()

    def _read(self, record: Record) -> Outcome:
        body = record.value
        if body is None:
            # A compacted topic of posts is keyed by their ids.
            tombstone = Event("a tombstone", record.key.decode(errors="replace") if record.key else None)
            return Outcome("tombstone", tombstone.reason, tombstone)
        reader = self._reader(record.topic)
        try:
            if isinstance(body, bytes):
                body = reader.unwrap(body)
            reading = reader.read(body)
        except BadRecordError as error:
            return Outcome("bad", str(error))
        if isinstance(reading, Event):
            return Outcome("ignored", reading.reason, reading)
        return Outcome("flagged", None, reading, body)

    def _write(self, record: Record, outcome: Outcome, flags: Iterator[Flag], encode: Encode) -> None:
        reading = cast("Post | list[Post]", outcome.reading)
        partition = record.partition
        source = None if partition is None else Source(record.topic, partition, record.offset)
        outcome.flags = own_flags = []
        outcome.messages = messages = []
        for post in posts_of(reading):
            flag = next(flags)
            flag.source = source
            own_flags.append(flag)
            if post.id is None:
                position = f"{record.topic}:{partition}:{record.offset}" if source else str(record.offset)
                flag.id = position if post is reading else f"{position}#{len(own_flags)}"
            if not self._enricher:
                messages.append((record.key if post.id is None else post.id.encode(), encode(flag)))
        if self._enricher:
            messages.append((record.key, self._enricher.enrich(cast(bytes, outcome.body), reading, own_flags)))

    def _make_encoder(self, topic: str) -> Encode:
        if self._registry is None or self._settings.output_format == "json":
            return orjson.dumps
        from deadpan.output.wire import wire_encoder

        return wire_encoder(self._registry, self._settings.output_format, f"{self._output_topic(topic)}-value")
