"""Reads given stretches of a topic, without joining a group."""

import contextlib
import time
from collections.abc import AsyncIterator

from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from deadpan.errors import DeadpanError
from deadpan.kafka import internals
from deadpan.kafka.connection import CONTACT_SECONDS, Connection
from deadpan.kafka.intake import Intake, reading_options
from deadpan.kafka.records import Record

_MOST_OFFSETS = 1000  # How far back to look, past markers and aborted records, for a partition's latest.


class Browser:
    def __init__(self, kafka: AIOKafkaConsumer) -> None:
        self.kafka = kafka
        self._intake = Intake(kafka)

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, connection: Connection, group: str | None = None) -> AsyncIterator["Browser"]:
        """`group` is only a name under which the caller may commit."""
        try:
            async with AIOKafkaConsumer(**connection, **reading_options(), group_id=group) as kafka:
                yield cls(kafka)
        except errors.KafkaError as error:
            raise DeadpanError(f"cannot read from Kafka: {error}; check the brokers and this user's rights") from None

    async def spans(self, topic: str, partitions: int) -> dict[TopicPartition, range]:
        """The offsets that each partition holds now."""
        places = [TopicPartition(topic, partition) for partition in range(partitions)]
        self.kafka.assign(places)
        starts, ends = await self.kafka.beginning_offsets(places), await self.kafka.end_offsets(places)
        return {place: range(starts[place], ends[place]) for place in places}

    async def read(self, place: TopicPartition, offsets: range) -> AsyncIterator[tuple[list[Record], int]]:
        """Batches of the records at those offsets, each with the offset that follows it."""
        self.kafka.assign([place])
        self.kafka.seek(place, offsets.start)
        position, moved_at = offsets.start, time.monotonic()
        while position < offsets.stop:
            records = await self._intake.take()
            if (reached := internals.cursors(self.kafka).get(place)) and reached.position > position:
                position = min(reached.position, offsets.stop)
                moved_at = time.monotonic()
                yield [record for record in records if record.offset in offsets], position
                self._intake.learn(len(records), time.monotonic() - moved_at)
                moved_at = time.monotonic()
            elif time.monotonic() - moved_at > 3 * CONTACT_SECONDS:
                raise DeadpanError(f"no records arrive from {place.topic}:{place.partition}; check the brokers")

    async def fetch(self, place: TopicPartition, offsets: range) -> list[Record]:
        return [record async for records, _ in self.read(place, offsets) for record in records]

    async def latest(self, topic: str, partitions: int, count: int) -> list[Record]:
        """The newest `count` records by timestamp, oldest first."""
        newest: list[Record] = []
        for place, span in (await self.spans(topic, partitions)).items():
            records = await self.fetch(place, span[-count:])
            if len(records) < min(count, len(span)):
                records = await self.fetch(place, span[-count - _MOST_OFFSETS :])
            newest = sorted(newest + records[-count:], key=lambda record: record.timestamp or 0)[-count:]
        return newest
