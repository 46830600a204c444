"""What may be committed: the end of the unbroken run of acknowledged batches."""

import asyncio
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from aiokafka import TopicPartition

from deadpan.kafka.consuming.reading import Held
from deadpan.kafka.consuming.scheduler import Unfinished
from deadpan.records.exchange import Record

Offsets = dict[TopicPartition, int]


@dataclass(eq=False)
class Batch:
    """One turn's new records, from any number of partitions."""

    ledger: "Ledger"
    records: Sequence[Record]
    ends: Offsets
    is_scored: bool = False
    publishing_to: Sequence[str] | None = None
    acknowledged: bool = False
    withdrawn: bool = False
    """Its partitions are being given up. Publishing it now would only make duplicates."""


class Ledger:
    """Serves one assignment of partitions. Once closed it takes no more, so it cannot skip what was thrown away."""

    def __init__(self) -> None:
        self.is_open = False
        self.topic_ids: dict[str, str] = {}
        """Of the topics that its offsets belong to. Another topic of the same name has offsets of its own."""
        self.denied: set[str] = set()
        """The topics that this user may not read, and so may not commit either."""
        self.pending: deque[Batch] = deque()
        self.held: Held = ()
        self.unfinished: Unfinished = {}
        self.acknowledged: Offsets = {}
        self.changed = asyncio.Event()
        self._taken: Offsets = {}
        self._committed: Offsets = {}

    def open(self, topic_ids: Mapping[str, str]) -> None:
        self.is_open, self.topic_ids = True, dict(topic_ids)

    def enter(self, records: Sequence[Record], positions: Offsets) -> Batch | None:
        """Positions can move with no records, past transaction markers and aborted records."""
        has_work = records or self.unfinished or any(read.outcomes.done() for read in self.held)
        if not self.is_open or not (has_work or positions != self._taken):
            return None
        if positions.keys() - self.acknowledged.keys():
            self.acknowledged = positions | _starts(records) | self.acknowledged
        self._taken = positions
        self.pending.append(Batch(self, records, positions))
        return self.pending[-1]

    def note_scored(self, batch: Batch, held: Held, unfinished: Unfinished) -> None:
        """The batch ends where the records that it left for a later one begin."""
        self.held, self.unfinished, batch.is_scored = held, unfinished, True
        left = [outcomes[0].record for outcomes in unfinished.values()]
        batch.ends = batch.ends | _starts(left + [record for read in held for record in read.records])
        self.changed.set()

    def acknowledge(self, batch: Batch) -> None:
        batch.acknowledged = True
        while self.pending and self.pending[0].acknowledged:
            self.acknowledged |= self.pending.popleft().ends
        self.changed.set()

    def uncommitted(self) -> Offsets:
        moved = self.acknowledged.items() - self._committed.items()
        topics = self.topic_ids.keys() - self.denied
        return {partition: offset for partition, offset in moved if partition.topic in topics}

    def denied_offsets(self) -> Offsets:
        topics = self.topic_ids.keys() & self.denied
        return {partition: offset for partition, offset in self.acknowledged.items() if partition.topic in topics}

    def note_commit(self, offsets: Offsets) -> None:
        self._committed |= offsets

    def close(self) -> None:
        self.is_open = False
        self.changed.set()

    def withdraw(self) -> None:
        for batch in self.pending:
            batch.withdrawn = batch.publishing_to is None


def _starts(records: Sequence[Record]) -> Offsets:
    """The offset of each partition's first."""
    firsts = {(record.topic, record.partition): record.offset for record in reversed(records)}
    return {TopicPartition(*partition): offset for partition, offset in firsts.items()}
