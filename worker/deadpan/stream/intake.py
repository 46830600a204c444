"""Takes records in batches that are bounded in count, in bytes and in the time that they will take."""

import asyncio
import time
from typing import Any

from aiokafka import AIOKafkaConsumer, errors

from deadpan.stream.records import Record, size_of

MOST_RECORDS = 2048
MOST_BYTES = 4 << 20
TARGET_SECONDS = 0.1
GATHER_SECONDS = 0.005
"""The least time between batches. On a trickle, this spreads a batch's fixed cost over several records."""

_STEP = 32  # Bytes are counted every so many records: a small fetch can inflate to many large ones.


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
        self._limit = 2 * _STEP
        self._taken_at = 0.0
        self.is_behind = False
        """Whether the last batch was full."""

    async def take(self) -> list[Record]:
        """Waits up to a second for a first record. From then on it does not yield to the event loop."""
        await asyncio.sleep(0 if self.is_behind else max(0, self._taken_at + GATHER_SECONDS - time.monotonic()))
        records: list[Record] = []
        size = 0
        while len(records) < self._limit and size < MOST_BYTES:
            try:
                runs = await self._kafka.getmany(timeout_ms=0 if records else 1000, max_records=_STEP)
            except errors.KafkaError as error:
                if not error.retriable:
                    raise
                runs = {}
            if not runs:
                break
            for run in runs.values():
                records += run
                size += sum(map(size_of, run))
        self.is_behind, self._taken_at = bool(runs), time.monotonic()
        return records

    def learn(self, count: int, seconds: float) -> None:
        """Size the next batches from how long this one took to score."""
        affordable = int(count * TARGET_SECONDS / max(seconds, 1e-6))
        if seconds > TARGET_SECONDS or affordable > self._limit:
            self._limit = max(_STEP, min(affordable, 2 * self._limit, MOST_RECORDS))
