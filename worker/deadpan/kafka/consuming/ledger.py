"""What may be committed: the end of the unbroken run of acknowledged batches."""

import asyncio
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from aiokafka import TopicPartition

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
        self.pending: deque[Batch] = deque()
        self.unfinished: Unfinished = {}
        self.acknowledged: Offsets = {}
        self.changed = asyncio.Event()
        self._taken: Offsets = {}
        self._committed: Offsets = {}

    def open(self, topic_ids: Mapping[str, str]) -> None:
        self.is_open, self.topic_ids = True, dict(topic_ids)

    def enter(self, records: Sequence[Record], positions: Offsets) -> Batch | None:
        """Positions can move with no records, past transaction markers and aborted records."""
        if not self.is_open or not (records or self.unfinished or positions != self._taken):
            return None
        if positions.keys() - self.acknowledged.keys():
            starts = {TopicPartition(record.topic, record.partition): record.offset for record in reversed(records)}
            self.acknowledged = positions | starts | self.acknowledged
        self._taken = positions
        self.pending.append(Batch(self, records, positions))
        return self.pending[-1]

    def note_scored(self, batch: Batch, unfinished: Unfinished) -> None:
        """The batch ends where the records that it left for a later one begin."""
        self.unfinished, batch.is_scored = unfinished, True
        batch.ends = batch.ends | {partition: outcomes[0].record.offset for partition, outcomes in unfinished.items()}
        self.changed.set()

    def acknowledge(self, batch: Batch) -> None:
        batch.acknowledged = True
        while self.pending and self.pending[0].acknowledged:
            self.acknowledged |= self.pending.popleft().ends
        self.changed.set()

    def uncommitted(self) -> Offsets:
        moved = self.acknowledged.items() - self._committed.items()
        return {partition: offset for partition, offset in moved if partition.topic in self.topic_ids}

    def note_commit(self, offsets: Offsets) -> None:
        self._committed |= offsets

    def close(self) -> None:
        self.is_open = False
        self.changed.set()

    def withdraw(self) -> None:
        for batch in self.pending:
            batch.withdrawn = batch.publishing_to is None
