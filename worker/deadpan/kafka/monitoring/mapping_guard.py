"""Pauses a topic before a wrong mapping, or a flood of junk, sends all of it to the dead-letter topic."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from deadpan.errors import DeadpanError
from deadpan.kafka.connecting.connection import Connection
from deadpan.kafka.consuming.consumer import BatchConsumer
from deadpan.kafka.consuming.ledger import Offsets
from deadpan.kafka.monitoring import logs
from deadpan.kafka.monitoring.metrics import Metrics, Tally
from deadpan.kafka.tools.reader import TopicReader
from deadpan.records.exchange import Record
from deadpan.registry import RegistryUnavailableError

FEWEST_RECORDS = 1000
PATIENCE_SECONDS = 60
QUIET_SECONDS = 15
"""A gap this long ends a run of bad records."""
LOOK_SECONDS = 3
RECORDS_SEEN = 20
_GOLDEN_RATIO = 0.618034
"""Steps of this size around a circle never leave a long gap."""


@dataclass
class _Run:
    started: float
    last: float
    records: int = 0


class BadRuns:
    """Finds the topics of which almost nothing can be read. One that has read well is given time, so a burst passes."""

    def __init__(self, max_bad_share: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._max_bad_share, self._clock = max_bad_share, clock
        self._has_read_well: dict[str, bool] = {}
        self._runs: dict[str, _Run] = {}

    def judge(self, outcomes: Counter[tuple[str, str]]) -> list[str]:
        """Takes a batch's count by topic and kind, and returns the topics whose run has gone on too long."""
        totals, now, suspects = Counter[str](), self._clock(), []
        for (topic, kind), count in outcomes.items():
            if kind != "tombstone":
                totals[topic] += count
                self._has_read_well.setdefault(topic, kind == "flagged")
        for topic, total in totals.items():
            if outcomes[topic, "bad"] <= self._max_bad_share * total:
                self.forgive(topic)
                continue
            run = self._runs.get(topic)
            if run is None or now - run.last > QUIET_SECONDS:
                run = self._runs[topic] = _Run(now, now)
            run.last, run.records = now, run.records + total
            if run.records >= FEWEST_RECORDS and now - run.started >= PATIENCE_SECONDS * self._has_read_well[topic]:
                suspects.append(topic)
        return suspects

    def forgive(self, topic: str) -> None:
        self._has_read_well[topic] = True
        self._runs.pop(topic, None)

    def forget(self, topic: str) -> None:
        self._has_read_well.pop(topic, None)
        self._runs.pop(topic, None)


class MappingGuard:
    """A suspect topic is read on only once a post is seen among its unread records."""

    def __init__(self, max_bad_share: float, consumer: BatchConsumer, metrics: Metrics) -> None:
        self._runs, self._consumer, self._metrics = BadRuns(max_bad_share), consumer, metrics
        self._reasons: dict[str, str | None] = {}
        """Why the last record of each suspect topic was bad."""
        self._announced: set[str] = set()
        self._has_new_suspect = asyncio.Event()
        self._looks = Counter[str]()
        self.ends: Offsets = {}
        """Of the paused partitions, which the consumer no longer hears about."""

    def judge(self, tally: Tally) -> None:
        for topic in self._runs.judge(tally.outcomes) - self._reasons.keys():
            self._reasons[topic] = tally.reasons.get(topic)
            self._consumer.set_paused(topic, True)
            self._has_new_suspect.set()

    async def watch(self, connection: Connection, holds_post: Callable[[Sequence[Record]], Awaitable[bool]]) -> None:
        while await self._has_new_suspect.wait():
            # In an outage of the brokers, the topic stays paused until the next look.
            with contextlib.suppress(DeadpanError):
                async with TopicReader.open(connection) as reader:
                    while self._reasons:
                        for topic in list(self._reasons):
                            if self._consumer.has_lost(topic):
                                self._runs.forget(topic)
                                self._resume(topic)
                            elif await self._look(topic, reader, holds_post):
                                self._runs.forgive(topic)
                                self._resume(topic)
                            else:
                                self._announce(topic)
                        await asyncio.sleep(LOOK_SECONDS)
                    self._has_new_suspect.clear()
                    continue
            await asyncio.sleep(LOOK_SECONDS)

    async def _look(
        self, topic: str, reader: TopicReader, holds_post: Callable[[Sequence[Record]], Awaitable[bool]]
    ) -> bool:
        """At each partition's newest records, and each time at others, since posts may lie between runs of junk."""
        positions = {key: position for key, position in self._consumer.positions().items() if key.topic == topic}
        spans = await reader.spans(positions)
        self.ends |= {partition: span.stop for partition, span in spans.items()}
        self._looks[topic] += 1
        unread = {key: range(max(span.start, positions[key]), span.stop) for key, span in spans.items()}
        depth = self._looks[topic] * _GOLDEN_RATIO % 1
        newest = {key: span[-RECORDS_SEEN:] for key, span in unread.items()}
        others = {key: span[int(depth * len(span)) :][:RECORDS_SEEN] for key, span in unread.items()}
        with contextlib.suppress(RegistryUnavailableError):
            for seen in (newest, others):
                async for records, _ in reader.read(seen):
                    if await holds_post(records):
                        return True
        return False

    def _announce(self, topic: str) -> None:
        self._metrics.paused.labels(topic, "unreadable").set(1)
        cause = (
            f"almost all of its records are dead-lettered (the last: {self._reasons[topic]}). If its mapping is "
            "wrong, see `deadpan check`, put it right, restart and run `deadpan replay`. It resumes by itself when "
            "a post arrives that can be read"
        )
        (logs.warning if topic in self._announced else logs.change)("topic_paused", topic=topic, cause=cause)
        self._announced.add(topic)

    def _resume(self, topic: str) -> None:
        del self._reasons[topic], self._looks[topic]
        self._metrics.paused.labels(topic, "unreadable").set(0)
        self._consumer.set_paused(topic, False)
        if topic in self._announced:
            self._announced.remove(topic)
            logs.info("topic_resumed", topic=topic)
        self.ends = {partition: end for partition, end in self.ends.items() if partition.topic != topic}
