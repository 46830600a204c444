"""Puts dead letters through again. Input topics are never written to, so their other consumers see nothing twice."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field

from aiokafka import TopicPartition

from deadpan.errors import DeadpanError
from deadpan.kafka.addressing import address
from deadpan.kafka.browser import Browser
from deadpan.kafka.connection import connect
from deadpan.kafka.dead_letters import Letter, read_letter
from deadpan.kafka.publisher import REFUSED, Publisher
from deadpan.kafka.records import Process, Record
from deadpan.kafka.settings import WorkerSettings
from deadpan.kafka.topics import Cluster, Topology


@dataclass
class Report:
    done: int = 0
    still_bad: Counter[str] = field(default_factory=Counter)
    """By reason. These went to the end of the dead-letter topic, where the next replay finds them."""
    gone: int = 0
    """Pointers whose record its topic no longer holds."""
    foreign: int = 0
    """Another group's letters, and records that are not dead letters."""


async def replay(settings: WorkerSettings, topology: Topology, process: Process) -> Report:
    """From where the last replay ended to where the dead-letter topic ends now."""
    connection = await connect(settings)
    async with (
        Cluster.open(connection) as cluster,
        Browser.open(connection, f"{settings.group}-replay") as letters,
        Browser.open(connection) as originals,
    ):
        if settings.dead_letter not in cluster.partitions:
            raise DeadpanError(f"no topic named {settings.dead_letter} exists; correct --dead-letter")
        publisher = Publisher(connection, settings)
        await publisher.start({settings.dead_letter})
        run = _Replay(settings, topology, process, cluster, originals, publisher)
        try:
            spans = await letters.spans(settings.dead_letter, cluster.partitions[settings.dead_letter])
            for place, span in spans.items():
                start = max(span.start, await letters.kafka.committed(place) or 0)
                async for stored, position in letters.read(place, range(start, span.stop)):
                    async with asyncio.timeout(settings.stall_timeout):
                        await run.put_through(stored)
                        await letters.kafka.commit({place: position})
        except TimeoutError:
            raise DeadpanError("the broker stopped acknowledging; run replay again to go on from here") from None
        await publisher.stop()
    return run.report


@dataclass
class _Replay:
    settings: WorkerSettings
    topology: Topology
    process: Process
    cluster: Cluster
    originals: Browser
    publisher: Publisher
    report: Report = field(default_factory=Report)

    async def put_through(self, stored: Sequence[Record]) -> None:
        ours = [letter for letter in map(read_letter, stored) if letter and letter.group == self.settings.group]
        self.report.foreign += len(stored) - len(ours)
        async for records in self._records(ours):
            if (
                outputs := {self.topology.output_for(record.topic) for record in records}
                - self.cluster.partitions.keys()
            ):
                raise DeadpanError(f"no topic named {min(outputs)} exists; give replay the worker's own options")
            outcomes = await asyncio.to_thread(self.process, records)
            receipt = await self.publisher.publish(address(records, outcomes, self.topology))
            reasons = [outcome.reason or "" for outcome in outcomes if outcome.kind == "bad"]
            reasons += [REFUSED] * len(receipt.refused)
            self.report.still_bad.update(reasons)
            self.report.done += len(records) - len(reasons)

    async def _records(self, letters: Sequence[Letter]) -> AsyncIterator[list[Record]]:
        """In order. A pointer's record is large, so it ends its batch."""
        whole: list[Record] = []
        for letter in letters:
            if not letter.is_pointer:
                whole.append(letter.record)
            elif original := await self._follow(letter.record):
                yield whole + original
                whole = []
            else:
                self.report.gone += 1
        if whole:
            yield whole

    async def _follow(self, pointer: Record) -> list[Record]:
        place = TopicPartition(pointer.topic, pointer.partition)
        partitions = self.cluster.partitions.get(pointer.topic, 0)
        if not 0 <= pointer.partition < partitions:
            return []
        if pointer.offset not in (await self.originals.spans(pointer.topic, partitions))[place]:
            return []
        return await self.originals.fetch(place, range(pointer.offset, pointer.offset + 1))
