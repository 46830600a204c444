"""What may be committed: the end of the unbroken run of acknowledged batches."""

import asyncio
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass

from aiokafka import TopicPartition

from deadpan.kafka.records import Record

Offsets = dict[TopicPartition, int]


@dataclass(eq=False)
class Batch:
    """Records from any number of partitions."""

    ledger: "Ledger"
    records: Sequence[Record]
    ends: Offsets
    acknowledged: bool = False
    publishing: bool = False
    withdrawn: bool = False
    """Its partitions are being given up. Publishing it now would only make duplicates."""


class Ledger:
    """Serves one assignment of partitions. Once closed it takes no more, so it cannot skip what was thrown away."""

    def __init__(self, *, is_open: bool) -> None:
        self.is_open = is_open
        self.pending: deque[Batch] = deque()
        self.changed = asyncio.Event()
        self._taken: Offsets = {}
        self._acknowledged: Offsets = {}
        self._committed: Offsets = {}

    def enter(self, records: Sequence[Record], positions: Offsets) -> Batch | None:
        """Positions can move with no records, past transaction markers and aborted records."""
        ends = dict(positions.items() - self._taken.items())
        if not self.is_open or not (ends or records):
            return None
        self._taken |= ends
        self.pending.append(Batch(self, records, ends))
        return self.pending[-1]

    def acknowledge(self, batch: Batch) -> None:
        batch.acknowledged = True
        while self.pending and self.pending[0].acknowledged:
            self._acknowledged |= self.pending.popleft().ends
        self.changed.set()

    def uncommitted(self) -> Offsets:
        return dict(self._acknowledged.items() - self._committed.items())

    def note_commit(self, offsets: Offsets) -> None:
        self._committed |= offsets

    def pending_records(self) -> Counter[tuple[str, int]]:
        return Counter((record.topic, record.partition) for batch in self.pending for record in batch.records)

    def close(self) -> None:
        self.is_open = False
        self.changed.set()

    def withdraw(self) -> None:
        for batch in self.pending:
            batch.withdrawn = not batch.publishing
