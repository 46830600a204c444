"""Takes fetched records in batches that are bounded in count and in bytes, with a fair share for each partition."""

import asyncio
import time
from collections.abc import Collection
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition, errors

from deadpan.kafka import patches
from deadpan.kafka.consuming import decompression
from deadpan.records.exchange import Record, size_of

MOST_RECORDS = 2048
MOST_BYTES = 4 << 20
PARTITION_BYTES = 1 << 20
BUFFER_BYTES = 16 << 20
"""For the fetched records of all partitions together, unless their producer's batches are larger."""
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


class Fetcher:
    def __init__(self, kafka: AIOKafkaConsumer) -> None:
        self._kafka = kafka
        self._taken_at = 0.0
        self._unpacking: TopicPartition | None = None
        """A partition that is read alone to the end of its fetch, since decompressed batches hold much memory."""
        self.size = 0
        """Of the last batch."""
        self.is_behind = False

    def share_buffer(self) -> None:
        """Call after each assignment."""
        share = BUFFER_BYTES // max(len(self._kafka.assignment()), 1)
        patches.limit_partition_fetches(self._kafka, max(64 << 10, min(share, PARTITION_BYTES)))

    async def take(self, busy: Collection[TopicPartition] = (), seconds: float = 1) -> list[Record]:
        """Records of any partition but the `busy` ones. With none of those, it waits that long for a first.

        From that record on, it does not yield to the event loop.
        """
        await asyncio.sleep(max(0, self._taken_at + GATHER_SECONDS - time.monotonic()))
        alone = {self._unpacking}.intersection(patches.buffered(self._kafka))
        wanted = (alone or self._kafka.assignment()).difference(busy)
        is_choosy = bool(busy or alone)
        records = [] if is_choosy and not wanted else await self._first(wanted if is_choosy else (), seconds)
        self.size = sum(map(size_of, records))
        buffered = patches.buffered(self._kafka)
        ready = [partition for partition in buffered if partition in wanted] if is_choosy else buffered
        self._unpacking = self._unpacking if alone else None
        for turn, partition in enumerate(ready):
            if self.size >= MOST_BYTES or len(records) >= MOST_RECORDS:
                break
            sharers = len(ready) - turn + len(busy)
            most_bytes = min((MOST_BYTES - self.size) // sharers, PARTITION_BYTES)
            taken, size = patches.take_buffered(
                self._kafka, partition, (MOST_RECORDS - len(records)) // sharers, most_bytes
            )
            records += _converted(taken)
            self.size += size
            if decompression.bytes_held() > 2 * decompression.MOST_BATCH_BYTES:
                self._unpacking = partition
                break
        remaining = patches.buffered(self._kafka)
        self._unpacking = self._unpacking if self._unpacking in remaining else None
        self.is_behind = bool(busy or remaining)
        self._taken_at = time.monotonic()
        return records

    async def _first(self, among: Collection[TopicPartition], seconds: float) -> list[Record]:
        try:
            first = await self._kafka.getmany(*among, timeout_ms=0 if among else seconds * 1000, max_records=1)
        except errors.KafkaError as error:
            if not error.retriable:
                raise
            return []
        return _converted([record for records in first.values() for record in records])


def _converted(records: list[ConsumerRecord]) -> list[Record]:
    return [Record(r.offset, r.value, r.topic, r.partition, r.key, r.headers, r.timestamp) for r in records]
