"""Reads given stretches of a topic, without joining a group."""

import contextlib
import time
from collections.abc import AsyncIterator, Collection, Mapping

from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from deadpan.errors import DeadpanError
from deadpan.kafka import patches
from deadpan.kafka.connecting.cluster import Cluster
from deadpan.kafka.connecting.connection import CONTACT_SECONDS, Connection, connect
from deadpan.kafka.consuming.fetching import Fetcher, reading_options
from deadpan.kafka.settings import ConnectionSettings
from deadpan.records.exchange import Record

_MOST_OFFSETS = 1000  # How far back to look, past markers and aborted records, for a partition's latest.

Spans = Mapping[TopicPartition, range]


class TopicReader:
    def __init__(self, kafka: AIOKafkaConsumer) -> None:
        self.kafka = kafka
        self._fetcher = Fetcher(kafka)

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, connection: Connection, group: str | None = None) -> AsyncIterator["TopicReader"]:
        """`group` is only a name under which the caller may commit."""
        try:
            async with AIOKafkaConsumer(**connection, **reading_options(), group_id=group) as kafka:
                yield cls(kafka)
        except errors.KafkaError as error:
            raise DeadpanError(f"cannot read from Kafka: {error}; check the brokers and this user's rights") from None

    async def spans(self, partitions: Collection[TopicPartition], since: int | None = None) -> Spans:
        """The offsets that each partition holds now, from its first record with a timestamp of at least `since`."""
        if not (wanted := list(partitions)):
            return {}
        self.kafka.assign(wanted)
        self.kafka.pause(*wanted)
        starts, ends = await self.kafka.beginning_offsets(wanted), await self.kafka.end_offsets(wanted)
        if since and since > 0:
            found = await self.kafka.offsets_for_times(dict.fromkeys(wanted, since))
            starts = {partition: first.offset if first else ends[partition] for partition, first in found.items()}
        return {partition: range(starts[partition], ends[partition]) for partition in wanted}

    async def read(self, spans: Spans) -> AsyncIterator[tuple[list[Record], dict[TopicPartition, int]]]:
        """Batches of the records at those offsets, each with the offsets that follow it."""
        unread = {partition: span for partition, span in spans.items() if span}
        if unread:
            self._assign({partition: span.start for partition, span in unread.items()})
        moved_at = time.monotonic()
        while unread:
            records = await self._fetcher.take()
            reached = {
                partition: min(cursor.position, unread[partition].stop)
                for partition, cursor in patches.cursors(self.kafka).items()
                if partition in unread and cursor.position > unread[partition].start
            }
            if reached:
                stops = {(topic, number): span.stop for (topic, number), span in unread.items()}
                yield [record for record in records if record.offset < stops[record.topic, record.partition]], reached
                unread |= {partition: range(end, unread[partition].stop) for partition, end in reached.items()}
                self.kafka.pause(*(partition for partition, span in unread.items() if not span))
                unread, moved_at = {partition: span for partition, span in unread.items() if span}, time.monotonic()
            elif time.monotonic() - moved_at > 3 * CONTACT_SECONDS:
                raise DeadpanError("no records arrive from {}:{}; check the brokers".format(*min(unread)))

    async def fetch(self, spans: Spans) -> list[Record]:
        return [record async for records, _ in self.read(spans) for record in records]

    async def latest(self, spans: Spans, count: int) -> list[Record]:
        """The newest `count` records by timestamp, oldest first."""
        newest: list[Record] = []
        for partition, span in spans.items():
            records = await self.fetch({partition: span[-count:]})
            if len(records) < min(count, len(span)):
                records = await self.fetch({partition: span[-count - _MOST_OFFSETS :]})
            newest = sorted(newest + records[-count:], key=lambda record: record.timestamp or 0)[-count:]
        return newest

    async def follow(self, spans: Spans) -> AsyncIterator[list[Record]]:
        """From the spans' starts, for ever."""
        self._assign({partition: span.start for partition, span in spans.items()})
        while True:
            yield await self._fetcher.take()

    def _assign(self, starts: Mapping[TopicPartition, int]) -> None:
        self.kafka.assign(list(starts))
        self._fetcher.share_buffer()
        for partition, start in starts.items():
            self.kafka.seek(partition, start)


async def follow(settings: ConnectionSettings, topic: str) -> AsyncIterator[list[Record]]:
    """The topic's records from its beginning, for ever. A batch is empty after each second with nothing new."""
    connection = await connect(settings)
    async with Cluster.open(connection) as cluster:
        if not (partitions := cluster.partitions_of(topic)):
            raise DeadpanError(f"no topic named {topic} exists that this user may see")
    async with TopicReader.open(connection) as reader:
        async for records in reader.follow(await reader.spans(partitions)):
            yield records
