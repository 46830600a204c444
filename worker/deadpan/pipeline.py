"""A batch of records to what should be written for each: bytes, post, flag, bytes.

The worker, `deadpan score` and `Detector` all run this. It knows nothing of Kafka's clients.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

import msgspec

from deadpan.classify.classifier import Classifier
from deadpan.errors import BadRecordError
from deadpan.feeds.reader import Reader
from deadpan.feeds.reading import Event
from deadpan.output import Encode
from deadpan.output.enrich import Enricher
from deadpan.pipeline_settings import PipelineSettings
from deadpan.records.exchange import NO_PARTITION, Message, Outcome, Record
from deadpan.records.flag import Source
from deadpan.records.polarity import PolarityError, fill_polarity
from deadpan.records.post import Post

if TYPE_CHECKING:
    from deadpan.registry.client import Registry
    from deadpan.store.recorder import Recorder


class Pipeline:
    def __init__(self, settings: PipelineSettings, output_topic: Callable[[str], str] = str) -> None:
        """`output_topic` gives an input topic's output topic, which names its subject in the registry."""
        self.classifier = Classifier(settings)
        self._settings = settings
        self._output_topic = output_topic
        self._enricher = Enricher(settings.enrich_field, settings.enrich_text) if settings.mode == "enrich" else None
        self._reader = cache(self._make_reader)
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
        outcomes = self.begin(records)
        self.finish(outcomes)
        return outcomes

    def begin(self, records: Sequence[Record]) -> list[Outcome]:
        """Read the records, which is quick and tells how many posts they hold. Only this step needs the registry."""
        for topic in {record.topic for record in records}:
            self._encoder(topic)
        outcomes = [self.inspect(record) for record in records]
        if self._recorder and self._settings.redis_parents:
            self._recorder.join_parents(outcomes, look_up=self.classifier.uses_context)
        return outcomes

    def advance(self, outcome: Outcome, count: int) -> None:
        """Score that many more posts of a page that is too long to finish at once."""
        done = len(outcome.flags)
        outcome.flags = [*outcome.flags, *self.classifier.flag(outcome.posts[done : done + count])]

    def finish(self, outcomes: Sequence[Outcome]) -> None:
        """Score the posts that have no flag yet, and give each outcome its messages."""
        flags = self.classifier.flag([post for outcome in outcomes for post in outcome.posts[len(outcome.flags) :]])
        used = 0
        for outcome in outcomes:
            if outcome.kind == "flagged":
                start, used = used, used + len(outcome.posts) - len(outcome.flags)
                outcome.flags = [*outcome.flags, *flags[start:used]] if outcome.flags else flags[start:used]
                self._write(outcome)
            elif self._enricher and outcome.kind != "bad":
                outcome.messages = [Message(outcome.record.key, outcome.record.value, outcome.record)]
        if self._recorder:
            self._recorder.store(outcomes)

    def inspect(self, record: Record) -> Outcome:
        """How the record reads, with nothing scored or stored."""
        body = record.value
        if body is None:
            # A compacted topic of posts is keyed by their ids.
            tombstone = Event("a tombstone", record.key.decode(errors="replace") if record.key else None)
            return Outcome(record, "tombstone", tombstone.reason, (), tombstone)
        reader = self._reader(record.topic)
        try:
            if isinstance(body, bytes):
                body = reader.unwrap(body, record.headers)
            reading = reader.read(body)
        except BadRecordError as error:
            return Outcome(record, "bad", str(error))
        if isinstance(reading, Event):
            return Outcome(record, "ignored", reading.reason, (), reading)
        return Outcome(record, "flagged", None, (reading,) if isinstance(reading, Post) else reading, reading, body)

    def read(self, record: Record) -> list[Post] | Event:
        """The record's posts, or the event that it is. Raises `BadRecordError`."""
        outcome = self.inspect(record)
        if outcome.kind == "bad":
            raise BadRecordError(outcome.reason)
        return outcome.reading if isinstance(outcome.reading, Event) else list(outcome.posts)

    def reload(self) -> None:
        """Load the bundles again. It may run beside a batch. If it raises, the old ones go on serving."""
        self.classifier = Classifier(self._settings)

    @property
    def models(self) -> dict[str, str]:
        """By route."""
        return {name: route.model for name, route in self.classifier.routes.items()}

    @property
    def uses_registry(self) -> bool:
        """Then `begin` and `inspect` may have to wait, and the worker calls them from several threads at once."""
        return self._registry is not None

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
        if self._registry:
            self._registry.close()
        if self._recorder:
            self._recorder.close()

    def _write(self, outcome: Outcome) -> None:
        record, encode = outcome.record, self._encoder(outcome.record.topic)
        source = None if record.partition == NO_PARTITION else Source(record.topic, record.partition, record.offset)
        outcome.messages = messages = []
        for index, flag in enumerate(outcome.flags):
            post = outcome.posts[index]
            flag.source = source
            if post.polarity is not None:
                try:
                    fill_polarity(post, flag)
                except PolarityError as error:
                    outcome.out_of_scale += 1
                    outcome.reason = str(error)
            if post.id is None:
                flag.id = record.position if post is outcome.reading else f"{record.position}#{index + 1}"
            if not self._enricher:
                messages.append(Message(record.key if post.id is None else post.id.encode(), encode(flag), record))
        if self._enricher:
            enriched = self._enricher.enrich(outcome.body, outcome.reading, outcome.flags)
            messages.append(Message(record.key, enriched, record))

    def _make_reader(self, topic: str) -> Reader:
        if self._registry is None:
            return Reader(self._settings.feed(topic))
        from deadpan.registry.values import ValueDecoder

        return Reader(self._settings.feed(topic), ValueDecoder(self._registry, topic))

    def _make_encoder(self, topic: str) -> Encode:
        if self._registry is None or self._settings.output_format == "json":
            return msgspec.json.encode
        from deadpan.output.wire import wire_encoder

        return wire_encoder(self._registry, self._settings.output_format, f"{self._output_topic(topic)}-value")
