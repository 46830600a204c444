"""Every use of a private name of Faust or aiokafka, each with its reason. Both are pinned exactly for this module."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import aiokafka.client
import aiokafka.conn
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition, errors
from aiokafka.consumer import fetcher
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.protocol.commit import OffsetFetchRequest
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.record import default_records
from aiokafka.record._crecords import default_records as compiled_records
from aiokafka.record.memory_records import MemoryRecords, _MemoryRecordsPy
from mode import Service

from deadpan.kafka import inflation
from deadpan.kafka.records import Message, Record, size_of


class FaustConsumer(Service):
    """What Faust's streams look for on an app's consumer: one name in their compiled form, one in their plain form."""

    def __init__(self) -> None:
        super().__init__()
        self.unacked = self._unacked_messages = set[Any]()


class InvalidRecordError(errors.BrokerResponseError):  # type: ignore[misc]
    """What a compacted topic answers to a record with no key. aiokafka does not know the code."""

    errno = 87
    message = "INVALID_RECORD"


class _LenientBytes(bytearray):
    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return _LenientBytes(item) if isinstance(index, slice) else item

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _LenientBatch(default_records._DefaultRecordBatchPy):  # type: ignore[misc]
    def __iter__(self) -> Any:
        try:
            self._maybe_uncompress()
        except inflation.InflationError:
            offsets = range(self.base_offset, self.next_offset)
            return (Record(offset, inflation.UNREAD, timestamp=self.max_timestamp) for offset in offsets)
        self._buffer: bytearray = _LenientBytes(self._buffer)
        return self


class _LenientRecords(_MemoryRecordsPy):  # type: ignore[misc]
    def next_batch(self) -> Any:
        raw, batch = self._next_slice, super().next_batch()
        return _LenientBatch(raw) if isinstance(batch, default_records.DefaultRecordBatch) else batch


class _FetchedBytes:
    """aiokafka's compiled reader, and the bytes behind it, which it does not give back."""

    def __init__(self, raw: bytes) -> None:
        reader = MemoryRecords(raw)
        self.raw, self.has_next, self.next_batch = raw, reader.has_next, reader.next_batch
        self.size_in_bytes = reader.size_in_bytes


class _PartitionRecords(fetcher.PartitionRecords):  # type: ignore[misc]
    # These two halve the cost of consuming a record.
    def __iter__(self) -> Any:
        return self._records_iterator

    def _consumer_record(self, place: TopicPartition, record: Any) -> Record:
        return Record(record.offset, record.value, place[0], place[1], record.key, record.headers, record.timestamp)

    def _unpack_records(self) -> Iterator[Record]:
        # Brokers accept two things that aiokafka could never get past: a header whose name is not UTF-8, and a batch
        # that inflates without bound. Such a fetch is read again by aiokafka's slow reader, which can be made lenient.
        aborted = list(vars(self)["_aborted_transactions"])
        try:
            yield from super()._unpack_records()
        except (UnicodeDecodeError, inflation.InflationError):
            resume = self.next_fetch_offset
            self._records: Any = _LenientRecords(self._records.raw)
            self._aborted_transactions, self._aborted_producers = aborted, set[int]()
            yield from (record for record in super()._unpack_records() if record.offset >= resume)


class _OAuthAuthenticator(aiokafka.conn.OAuthAuthenticator):  # type: ignore[misc]
    async def step(self, payload: bytes | None) -> Any:
        # A broker refuses a token with a challenge (RFC 7628). aiokafka goes on as if it had been let in.
        if payload:
            raise errors.SaslAuthenticationFailed("the broker refused the OAuth token")
        return await super().step(payload)


aiokafka.conn.OAuthAuthenticator = _OAuthAuthenticator
for _reader in (default_records, compiled_records):  # Snappy cannot inflate far.
    _reader.gzip_decode = inflation.inflate_gzip
    _reader.lz4_decode = inflation.inflate_lz4
    _reader.zstd_decode = inflation.inflate_zstd
errors.kafka_errors[InvalidRecordError.errno] = InvalidRecordError
fetcher.MemoryRecords = _FetchedBytes
fetcher.PartitionRecords = _PartitionRecords
# aiokafka's routine metadata requests ask the broker to create each topic, which would bring a deleted one back.
aiokafka.client.MetadataRequest = partial(MetadataRequest, allow_auto_topic_creation=False)


def mend_consumer(consumer: AIOKafkaConsumer) -> None:
    """Call once it has started."""
    # aiokafka waits only 100 ms for a broker's fetched records to be taken, then long-polls that broker for the other
    # partitions. If those are quiet, the busy one idles behind the poll.
    consumer._fetcher._prefetch_backoff = 3600
    coordinator = consumer._coordinator
    send = coordinator._send_req

    async def send_and_check(request: Any) -> Any:
        # aiokafka reads "the coordinator has moved" as "nothing was ever committed", and would start the topic again.
        response = await send(request)
        if isinstance(request, OffsetFetchRequest) and (code := getattr(response, "error_code", 0)):
            if code == errors.NotCoordinatorError.errno:
                coordinator.coordinator_dead()
            raise errors.for_code(code)()
        return response

    coordinator._send_req = send_and_check


def take_fetched(consumer: AIOKafkaConsumer, records: list[Record], most_records: int, most_bytes: int) -> int:
    """Add what is already fetched to `records`, just after a `getmany`, until a limit is reached. Returns their size.

    `getmany` itself has no limit in bytes.
    """
    source, size = consumer._fetcher, sum(map(size_of, records))
    for place, result in list(source._records.items()):
        if size >= most_bytes:
            break
        if not isinstance(result, fetcher.FetchResult):
            continue  # An error, which the next `getmany` raises.
        if result.check_assignment(place):
            for record in result._partition_records:
                records.append(record)
                size += size_of(record)
                if size >= most_bytes or len(records) >= most_records:
                    result._update_position()
                    return size
            result._update_position()
        del source._records[place]
        source._notify(source._wait_consume_future)
    return size


def check_fetcher(consumer: AIOKafkaConsumer) -> None:
    """If the background task that fetches has died, raise its error. `getmany` would just come back empty for ever."""
    if (task := consumer._fetcher.error_future).done():
        task.result()


def has_coordinator(consumer: AIOKafkaConsumer) -> bool:
    return consumer._coordinator.coordinator_id is not None


class Cursor(NamedTuple):
    position: int
    """The next offset that `getmany` would give, past any transaction markers and compaction gaps."""
    end: int | None
    heard_at: int | None
    """When the broker last answered a fetch for the partition, in milliseconds."""


def cursors(consumer: AIOKafkaConsumer) -> dict[TopicPartition, Cursor]:
    """For the partitions whose position is known. The public `position` would wait for the others."""
    states = {place: consumer._subscription._assigned_state(place) for place in consumer.assignment()}
    return {
        place: Cursor(state.position, state.lso, state.timestamp)
        for place, state in states.items()
        if state.has_valid_position
    }


def mend_producer(producer: AIOKafkaProducer) -> None:
    # A batch whose partition has no leader is given up after one request timeout. That is an outage to wait out.
    producer._message_accumulator._batch_ttl = math.inf


def renew_identity(producer: AIOKafkaProducer) -> None:
    """Have the producer ask for a new id before it sends another batch. Those already sent keep the old one.

    A refused batch leaves a gap in the sequence numbers, after which the broker refuses all that follows.
    """
    producer._txn_manager.__init__(None, producer._txn_manager.transaction_timeout_ms)


def pack(producer: AIOKafkaProducer, messages: Sequence[Message], limit: int, codec: int) -> BatchBuilder:
    """A batch of as many of the first messages as fit in `limit` bytes, and at least one."""
    # Sequence numbers turn negative after 2**31 records, which is two days of one busy partition.
    if max(producer._txn_manager._sequence_numbers.values(), default=0) > 2**30:
        renew_identity(producer)
    batch = BatchBuilder(limit, codec)
    # The public `append` wraps this one in as much Python again.
    append, count = batch._builder.append, 0
    for message in messages:
        if append(count, message.timestamp, message.key, message.value, message.headers) is None:
            break
        count += 1
    batch._relative_offset = count
    return batch
