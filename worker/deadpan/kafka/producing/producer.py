"""Writes messages and waits for the broker's word on every one."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from aiokafka import AIOKafkaProducer, errors
from aiokafka.producer.message_accumulator import BatchBuilder
from confluent_kafka import murmur2

from deadpan.errors import DeadpanError
from deadpan.kafka import patches
from deadpan.kafka.connecting.connection import CONTACT_SECONDS, Connection
from deadpan.kafka.consuming import decompression
from deadpan.kafka.producing.addressing import MessagesByTopic
from deadpan.kafka.producing.dead_letters import dead_letter, pointer_to
from deadpan.kafka.settings import TopicSettings
from deadpan.records.exchange import Message, Record, size_of
from deadpan.records.post import MAX_RECORD_BYTES

BATCH_BYTES = 512 << 10
ORDINARY_BYTES = 1 << 10
"""A topic that refuses a message this small for its size is at fault itself, not the record."""
UNSENDABLE_BYTES = 16 << 20
"""Sending copies a message several times, and brokers hang up on a request of over 100 MiB as if in an outage."""

TOPIC_CHECK_SECONDS = 2
REFUSED = "the output topic refused it"

_CODECS = {"none": 0, "gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4}
_TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)
_FORGOTTEN = (errors.OutOfOrderSequenceNumber, errors.UnknownProducerId)


class Refusal(NamedTuple):
    message: Message
    reason: str


@dataclass
class Receipt:
    refused: list[Record] = field(default_factory=list)
    """Records that became dead letters because the output topic would not take their message."""
    pointers: int = 0


class Producer:
    def __init__(self, connection: Connection, settings: TopicSettings) -> None:
        self._settings = settings
        self._producer = AIOKafkaProducer(**connection, enable_idempotence=True, acks="all", retry_backoff_ms=200)
        self._batch_bytes: dict[str, int] = {}
        patches.patch_producer(self._producer)

    async def start(self, topics: set[str]) -> None:
        try:
            await asyncio.wait_for(self._producer.start(), 3 * CONTACT_SECONDS)
        except (errors.KafkaError, TimeoutError) as error:
            cause = type(error).__name__
            raise DeadpanError(f"the broker gave no producer id ({cause}); check that this user may write") from None
        await self._producer.client.set_topics(topics)

    async def stop(self) -> None:
        await self._producer.stop()

    async def watch(self, topics: set[str]) -> None:
        """Runs until one of the topics is deleted, and then raises. aiokafka would try to write to it for ever."""
        missing: set[str] = set()
        while True:
            await asyncio.sleep(TOPIC_CHECK_SECONDS)
            before, missing = missing, await self.missing(topics)
            if gone := sorted(before & missing):  # Twice, as one broker may be behind the others.
                raise DeadpanError(
                    f"the topic {', '.join(gone)} was deleted, or this user may no longer see it; "
                    "a restart creates it again, and goes on from the last commit"
                )

    async def missing(self, topics: set[str]) -> set[str]:
        """Those that a broker says do not exist. In an outage, none."""
        try:
            return topics - (await asyncio.wait_for(patches.topic_ids(self._producer, topics), CONTACT_SECONDS)).keys()
        except (TimeoutError, errors.KafkaError):
            return set()

    async def publish(self, by_topic: MessagesByTopic) -> Receipt:
        """Returns once the broker has acknowledged each message, or a dead letter in its place. Waits out outages."""
        settings, receipt = self._settings, Receipt()
        outputs = (self.send(topic, messages) for topic, messages in by_topic.items() if topic != settings.dead_letter)
        letters = list(by_topic.get(settings.dead_letter, ()))
        # A page of posts is one dead letter, however many of its flags were refused.
        refusals = {
            refusal.message.origin.position: refusal for sent in await asyncio.gather(*outputs) for refusal in sent
        }
        for message, reason in refusals.values():
            receipt.refused.append(message.origin)
            letters.append(dead_letter(message.origin, settings.group, "write", reason))
        pointers = [pointer_to(letter) for letter, _ in await self.send(settings.dead_letter, letters)]
        if refused := await self.send(settings.dead_letter, pointers):
            raise DeadpanError(f"{refused[0].reason}, even as a pointer; raise its max.message.bytes")
        receipt.pointers = len(pointers)
        return receipt

    async def send(self, topic: str, messages: Sequence[Message]) -> list[Refusal]:
        """Returns once the broker has acknowledged or refused each message."""
        if not messages:
            return []
        try:
            count = len(await self._producer.partitions_for(topic))
            partitions: list[list[Message]] = [[] for _ in range(count)]
            for message in messages:
                if message.partition is None:
                    partitions[murmur2(message.key or b"", count)].append(message)
                else:
                    partitions[message.partition % count].append(message)
            sending = (self._send_in_order(topic, number, own) for number, own in enumerate(partitions) if own)
            return [refusal for refusals in await asyncio.gather(*sending) for refusal in refusals]
        except errors.KafkaError as error:
            cause = type(error).__name__
            raise DeadpanError(f"cannot write to {topic}: {cause}; check that it exists, and its ACLs") from None

    async def _send_in_order(self, topic: str, partition: int, messages: list[Message]) -> list[Refusal]:
        refusals = []
        while messages:
            first_size = size_of(messages[0])
            if first_size > UNSENDABLE_BYTES or messages[0].value is decompression.UNREAD:
                refusals.append(_too_large(topic, messages.pop(0)))
                continue
            # A record this large most likely got into its own topic by being compressed.
            codec = _CODECS["zstd" if first_size > MAX_RECORD_BYTES + ORDINARY_BYTES else self._settings.compression]
            patches.renew_identity_if_worn(self._producer)
            batch = _pack(messages, self._batch_bytes.get(topic, BATCH_BYTES), codec)
            count, size = batch.record_count(), batch.size()
            try:
                await (await self._producer.send_batch(batch, topic, partition=partition))
            except (*_TOO_LARGE, *_FORGOTTEN, errors.InvalidTimestampError, patches.InvalidRecordError) as error:
                patches.renew_identity(self._producer)
                if isinstance(error, _TOO_LARGE) and count > 1:
                    self._batch_bytes[topic] = size // 2
                elif isinstance(error, _TOO_LARGE):
                    refusals.append(_too_large(topic, messages.pop(0)))
                elif isinstance(error, errors.InvalidTimestampError):
                    _restamp(topic, messages[:count])
                elif isinstance(error, patches.InvalidRecordError) and topic == self._settings.dead_letter:
                    advice = "set its cleanup.policy to delete, or else see the broker's log"
                    raise DeadpanError(f"{topic} refuses a dead letter, as a compacted topic does; {advice}") from None
                elif isinstance(error, patches.InvalidRecordError):
                    refusals += _without_keys(topic, messages)
                    messages = [message for message in messages if message.key is not None]
            else:
                messages = messages[count:]
        return refusals


def _pack(messages: Sequence[Message], limit: int, codec: int) -> BatchBuilder:
    """A batch of as many of the first messages as fit in `limit` bytes, and at least one."""
    batch = BatchBuilder(limit, codec)
    for message in messages:
        headers = [*message.headers]
        if batch.append(timestamp=message.timestamp, key=message.key, value=message.value, headers=headers) is None:
            break
    return batch


def _too_large(topic: str, message: Message) -> Refusal:
    reason = f"{topic} refused a message of {size_of(message)} bytes as too large"
    if size_of(message) < ORDINARY_BYTES:
        raise DeadpanError(f"{reason}; raise its max.message.bytes")
    return Refusal(message, reason)


def _restamp(topic: str, messages: Sequence[Message]) -> None:
    """Give the time of sending to those from the future, which are the usual cause, or failing that to all."""
    now = time.time() * 1000
    stamped = [message for message in messages if message.timestamp is not None]
    if not stamped:
        raise DeadpanError(f"{topic} refuses the current time as a timestamp; check this machine's clock")
    for message in [message for message in stamped if (message.timestamp or 0) > now] or stamped:
        message.timestamp = None


def _without_keys(topic: str, messages: Sequence[Message]) -> list[Refusal]:
    reason = f"{topic} is compacted, and the record has no id or key"
    if not (refusals := [Refusal(message, reason) for message in messages if message.key is None]):
        raise DeadpanError(f"{topic} refuses our records as invalid; see the broker's log")
    return refusals
