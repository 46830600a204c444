"""Puts dead letters through again. Input topics are never written to, so their other consumers see nothing twice."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence

from aiokafka import TopicPartition

from deadpan.errors import DeadpanError
from deadpan.kafka.connecting.topic_configs import HOUR_MS
from deadpan.kafka.producing.dead_letters import Letter, read_letter
from deadpan.kafka.protocols import Pipeline
from deadpan.kafka.settings import WorkerSettings
from deadpan.kafka.tools.reader import Spans, TopicReader
from deadpan.kafka.tools.rescoring import Report, Rescoring
from deadpan.kafka.topology import Topology
from deadpan.records.exchange import Record


async def replay(settings: WorkerSettings, topology: Topology, pipeline: Pipeline) -> Report:
    """From where the last replay ended to where the dead-letter topic ends now."""
    async with (
        Rescoring.open(settings, topology, pipeline) as job,
        TopicReader.open(job.connection, f"{settings.group}-replay") as letters,
    ):
        if not (partitions := job.cluster.partitions_of(settings.dead_letter)):
            raise DeadpanError(f"no topic named {settings.dead_letter} exists; correct --dead-letter")
        spans = {
            partition: range(max(span.start, await letters.kafka.committed(partition) or 0), span.stop)
            for partition, span in (await letters.spans(partitions)).items()
        }
        await _read_histories(job, letters, spans)
        async for stored, positions in letters.read(spans):
            ours = _letters_of(settings.group, stored)
            job.report.foreign += len(stored) - len(ours)
            async for records in _records(job, ours):
                await job.put_through(records)
            try:
                await asyncio.wait_for(letters.kafka.commit(positions), settings.stall_timeout)
            except TimeoutError:
                raise DeadpanError("the broker stopped acknowledging; run replay again to go on from here") from None
    return job.report


def _letters_of(group: str, stored: Sequence[Record]) -> list[Letter]:
    return [letter for letter in map(read_letter, stored) if letter and letter.group == group]


async def _read_histories(job: Rescoring, letters: TopicReader, spans: Spans) -> None:
    offsets: defaultdict[tuple[str, int], set[int]] = defaultdict(set)
    earliest: dict[str, int] = {}
    async for stored, _ in letters.read(spans):
        for record in (letter.record for letter in _letters_of(job.settings.group, stored)):
            offsets[record.topic, record.partition].add(record.offset)
            earliest[record.topic] = min(record.timestamp or 0, earliest.get(record.topic, 2**63))
    for topic, timestamp in earliest.items():
        partitions = job.cluster.partitions_of(topic)
        # A deletion may be in another partition than its post, stamped by a producer whose clock is behind.
        held, recent = await job.inputs.spans(partitions), await job.inputs.spans(partitions, timestamp - HOUR_MS)
        starts = {key: max(held[key].start, min([recent[key].start, *offsets[key]])) for key in partitions}
        await job.read_history(
            topic,
            {key: range(start, recent[key].stop) for key, start in starts.items()},
            lambda record: record.offset in offsets[record.topic, record.partition],
            skips_edited=True,
        )


async def _records(job: Rescoring, letters: Sequence[Letter]) -> AsyncIterator[list[Record]]:
    """In order. A pointer's record is large, so it ends its batch."""
    whole: list[Record] = []
    for letter in letters:
        if not letter.is_pointer:
            whole.append(letter.record)
        elif original := await _follow(job, letter.record):
            yield whole + original
            whole = []
        else:
            job.report.gone += 1
    if whole:
        yield whole


async def _follow(job: Rescoring, pointer: Record) -> list[Record]:
    partition = TopicPartition(pointer.topic, pointer.partition)
    if partition not in job.cluster.partitions_of(pointer.topic):
        return []
    if pointer.offset not in (await job.inputs.spans([partition]))[partition]:
        return []
    # In a topic that was made again, that offset holds another record.
    found = await job.inputs.fetch({partition: range(pointer.offset, pointer.offset + 1)})
    return [record for record in found if record.timestamp == pointer.timestamp]
