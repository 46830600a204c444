"""Puts old records through the pipeline and publishes their outcomes, for a replay or a backfill."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field

from aiokafka import TopicPartition

from deadpan.errors import DeadpanError
from deadpan.kafka.connecting.cluster import Cluster
from deadpan.kafka.connecting.connection import Connection, connect
from deadpan.kafka.connecting.topic_configs import is_compacted
from deadpan.kafka.producing.addressing import address
from deadpan.kafka.producing.producer import REFUSED, Producer, Receipt
from deadpan.kafka.protocols import Pipeline
from deadpan.kafka.settings import WorkerSettings
from deadpan.kafka.tools.history import History
from deadpan.kafka.tools.reader import Spans, TopicReader
from deadpan.kafka.topology import Topology
from deadpan.records.exchange import Outcome, Record


@dataclass
class Report:
    done: int = 0
    bad: Counter[str] = field(default_factory=Counter)
    """By reason. These went to the end of the dead-letter topic, where the next replay finds them."""
    out_of_scale: int = 0
    """Posts that were flagged, but whose polarity is outside its scale."""
    stale: int = 0
    """Records that were deleted or replaced since."""
    gone: int = 0
    """Pointers whose record its topic no longer holds."""
    foreign: int = 0
    """Another group's letters, and records that are not dead letters."""


@dataclass
class Rescoring:
    settings: WorkerSettings
    topology: Topology
    pipeline: Pipeline
    connection: Connection
    cluster: Cluster
    inputs: TopicReader
    producer: Producer
    report: Report = field(default_factory=Report)
    _histories: dict[str, History] = field(default_factory=dict)

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, settings: WorkerSettings, topology: Topology, pipeline: Pipeline) -> AsyncIterator["Rescoring"]:
        connection = await connect(settings)
        async with Cluster.open(connection) as cluster, TopicReader.open(connection) as inputs:
            producer = Producer(connection, settings)
            await producer.start({settings.dead_letter})
            yield cls(settings, topology, pipeline, connection, cluster, inputs, producer)
            await producer.stop()

    async def read_history(
        self, topic: str, spans: Spans, is_wanted: Callable[[Record], bool], *, skips_edited: bool
    ) -> Spans:
        """Call before any record of the topic is put through. Returns the spans in which the wanted records lie."""
        (config,) = await self.cluster.configs([topic])
        self._histories[topic] = History(spans, is_compacted(config), skips_edited)
        return await self._histories[topic].read(self.inputs, self.pipeline, is_wanted)

    async def put_through(self, records: Sequence[Record]) -> list[Outcome]:
        """Returns the outcomes of those that are not stale."""
        current, deletions = [], set()
        for record in records:
            history, outcome = self._histories[record.topic], self.pipeline.inspect(record)
            if not history.is_stale(outcome):
                current.append(record)
                deletions |= {(record.topic, *position) for position in history.deletions_of(outcome)}
        self.report.stale += len(records) - len(current)
        outcomes, receipt = await self._publish(current)
        reasons = [outcome.reason or "" for outcome in outcomes if outcome.kind == "bad"]
        reasons += [REFUSED] * len(receipt.refused)
        self.report.out_of_scale += sum(outcome.out_of_scale for outcome in outcomes)
        self.report.bad.update(reasons)
        self.report.done += len(current) - len(reasons)
        # A page that still has other posts goes through whole, so the deletions of its own must follow it again.
        repeated: set[tuple[str, int, int]] = set()
        while waiting := sorted(deletions - repeated):
            repeated.update(waiting)
            for topic, partition, offset in waiting:
                found = await self.inputs.fetch({TopicPartition(topic, partition): range(offset, offset + 1)})
                for page in (await self._publish(found))[0]:  # A deletion may itself stand among posts.
                    deletions |= {(topic, *position) for position in self._histories[topic].deletions_of(page)}
        return outcomes

    async def _publish(self, records: Sequence[Record]) -> tuple[list[Outcome], Receipt]:
        if missing := {self.topology.output_for(record.topic) for record in records} - self.cluster.partitions.keys():
            raise DeadpanError(f"no topic named {min(missing)} exists; give this command the worker's own options")
        outcomes = await asyncio.to_thread(self.pipeline.process, records)
        messages = address(outcomes, self.topology)
        publishing = asyncio.create_task(self.producer.publish(messages))
        tasks = [publishing, asyncio.create_task(self.producer.watch(set(messages)))]
        await asyncio.wait(tasks, timeout=self.settings.stall_timeout, return_when=asyncio.FIRST_COMPLETED)
        ended = [task for task in tasks if not task.cancel()]
        if not ended:
            raise DeadpanError(f"the broker stopped acknowledging {', '.join(messages)}; run this again")
        ended[0].result()
        return outcomes, publishing.result()
