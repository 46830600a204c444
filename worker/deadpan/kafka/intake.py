"""Takes records in batches that are bounded in count, in bytes and in the time that they will take."""

import asyncio
import time
from typing import Any

from aiokafka import AIOKafkaConsumer, errors

from deadpan.kafka import internals
from deadpan.kafka.records import Record

FEWEST_RECORDS = 32
MOST_RECORDS = 2048
MOST_BYTES = 4 << 20
TARGET_SECONDS = 0.25
GATHER_SECONDS = 0.005
"""The least time between batches. On a trickle, this spreads a batch's fixed cost over several records."""


def reading_options() -> dict[str, Any]:
    return {
        "enable_auto_commit": False,
        "auto_offset_reset": "earliest",
        "isolation_level": "read_committed",
        "fetch_max_bytes": MOST_BYTES,
        "fetch_max_wait_ms": 100,
        "retry_backoff_ms": 200,
    }


class Intake:
    def __init__(self, kafka: AIOKafkaConsumer) -> None:
        self._kafka = kafka
        self._limit = FEWEST_RECORDS
        self._taken_at = 0.0
        self._size = 0
        self.is_behind = False
        """Whether the last batch was full."""

    @property
    def most_batches(self) -> int:
        """How many to have in hand: one being scored and one being published, and with a backlog one waiting."""
        if self._size > 2 * MOST_BYTES:
            return 1
        return 3 if self.is_behind else 2

    async def take(self) -> list[Record]:
        """Waits up to a second for a first record. From then on it does not yield to the event loop."""
        await asyncio.sleep(0 if self.is_behind else max(0, self._taken_at + GATHER_SECONDS - time.monotonic()))
        try:
            first = await self._kafka.getmany(timeout_ms=1000, max_records=1)
        except errors.KafkaError as error:
            if not error.retriable:
                raise
            first = {}
        records: list[Record] = [record for run in first.values() for record in run]
        self._size = internals.take_fetched(self._kafka, records, self._limit, MOST_BYTES) if records else 0
        self.is_behind = len(records) >= self._limit or self._size >= MOST_BYTES
        self._taken_at = time.monotonic()
        return records

    def learn(self, count: int, seconds: float) -> None:
        """Size the next batches from how long this one took to score."""
        affordable = int(count * TARGET_SECONDS / max(seconds, 1e-6))
        if seconds > TARGET_SECONDS or affordable > self._limit:
            self._limit = max(FEWEST_RECORDS, min(affordable, 2 * self._limit, MOST_RECORDS))
