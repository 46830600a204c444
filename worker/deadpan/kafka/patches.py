"""Every use of a private name of Faust or aiokafka, each with its reason. Both are pinned exactly for this module."""

import math
from collections.abc import Callable, Collection, Iterator
from functools import partial
from io import BytesIO
from typing import Any, NamedTuple

import aiokafka.client
import aiokafka.conn
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, OffsetAndMetadata, TopicPartition, errors
from aiokafka.consumer import fetcher
from aiokafka.producer.sender import SendProduceReqHandler
from aiokafka.protocol import metadata
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.commit import OffsetFetchRequest
from aiokafka.protocol.types import Boolean, CompactArray, CompactString, Int16, Int32, Schema, TaggedFields
from aiokafka.record import default_records
from aiokafka.record._crecords import default_records as compiled_records
from aiokafka.record.memory_records import MemoryRecords, _MemoryRecordsPy
from mode import Service

from deadpan.kafka.consuming import decompression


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
        except decompression.TooLargeError:
            unread: Any = (self.max_timestamp, self.timestamp_type, None, decompression.UNREAD, [])
            offsets = range(self.base_offset, self.next_offset)
            return (default_records._DefaultRecordPy(offset, *unread) for offset in offsets)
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
    def _unpack_records(self) -> Iterator[ConsumerRecord]:
        # Brokers accept two things that aiokafka could never get past: a header whose name is not UTF-8, and a batch
        # that inflates without bound. Such a fetch is read again by aiokafka's slow reader, which can be made lenient.
        aborted = list(vars(self)["_aborted_transactions"])
        try:
            yield from super()._unpack_records()
        except (UnicodeDecodeError, decompression.TooLargeError):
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


class _Connection(aiokafka.conn.AIOKafkaConnection):  # type: ignore[misc]
    # aiokafka learns of a reset socket a few turns of the loop late. A write in between raises RuntimeError under
    # uvloop, which it does not expect: the task that keeps the worker in its group, or that fetches, would die.
    def send(self, *arguments: Any, **options: Any) -> Any:
        self._notice_reset()
        return super().send(*arguments, **options)

    def _send_sasl_token(self, *arguments: Any, **options: Any) -> Any:
        self._notice_reset()
        return super()._send_sasl_token(*arguments, **options)

    def _notice_reset(self) -> None:
        if self._writer is not None and self._writer.is_closing():
            self.close(reason=aiokafka.conn.CloseReason.CONNECTION_BROKEN)


aiokafka.conn.AIOKafkaConnection = _Connection
aiokafka.conn.OAuthAuthenticator = _OAuthAuthenticator
for _reader in (default_records, compiled_records):  # Snappy cannot inflate far.
    _reader.gzip_decode = decompression.decompress_gzip
    _reader.lz4_decode = decompression.decompress_lz4
    _reader.zstd_decode = decompression.decompress_zstd
errors.kafka_errors[InvalidRecordError.errno] = InvalidRecordError
fetcher.MemoryRecords = _FetchedBytes
fetcher.PartitionRecords = _PartitionRecords
# aiokafka's routine metadata requests ask the broker to create each topic, which would bring a deleted one back.
aiokafka.client.MetadataRequest = partial(metadata.MetadataRequest, allow_auto_topic_creation=False)


def report_retries(report: Callable[[], None]) -> None:
    """Call `report` when a broker cannot be reached or puts off a write. aiokafka only logs those."""
    connect, can_retry = aiokafka.conn.create_conn, SendProduceReqHandler._can_retry

    async def connect_or_report(*arguments: Any, **options: Any) -> Any:
        try:
            return await connect(*arguments, **options)
        except (OSError, errors.KafkaError):
            report()
            raise

    def can_retry_and_report(handler: Any, error: Any, batch: Any) -> Any:
        # A broker closes the connection at the end of each SASL session, which is no outage.
        if (will_retry := can_retry(handler, error, batch)) and not isinstance(error, errors.KafkaConnectionError):
            report()
        return will_retry

    aiokafka.client.create_conn = connect_or_report
    SendProduceReqHandler._can_retry = can_retry_and_report


class _Uuid:
    encode = bytes

    @staticmethod
    def decode(data: BytesIO) -> bytes:
        return data.read(16)


_TEXT, _NODES, _TAGS = CompactString("utf-8"), CompactArray(Int32), ("tags", TaggedFields)


# aiokafka stops at version 5 of this request, and topic ids came with version 10.
class _MetadataResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    _PARTITIONS = CompactArray(
        *(("error_code", Int16), ("partition", Int32), ("leader", Int32), ("leader_epoch", Int32)),
        *(("replicas", _NODES), ("isr", _NODES), ("offline_replicas", _NODES), _TAGS),
    )
    _TOPICS = CompactArray(
        *(("error_code", Int16), ("topic", _TEXT), ("topic_id", _Uuid), ("is_internal", Boolean)),
        *(("partitions", _PARTITIONS), ("operations", Int32), _TAGS),
    )
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", CompactArray(("node_id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS)),
        *(("cluster_id", _TEXT), ("controller_id", Int32), ("topics", _TOPICS)),
    )


class _MetadataRequest(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _MetadataResponse
    SCHEMA = Schema(
        ("topics", CompactArray(("topic_id", _Uuid), ("topic", _TEXT), _TAGS)),
        *(
            ("allow_auto_topic_creation", Boolean),
            ("cluster_operations", Boolean),
            ("topic_operations", Boolean),
            _TAGS,
        ),
    )


class _TopicIdsRequest(Request[_MetadataRequest]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topics: Collection[str]) -> None:
        self._topics = topics

    def build(self, _: Any) -> _MetadataRequest:
        return _MetadataRequest([(bytes(16), topic, {}) for topic in self._topics], False, False, False, {})


async def topic_ids(client: AIOKafkaConsumer | AIOKafkaProducer, topics: Collection[str]) -> dict[str, str]:
    """`CLUSTER_ID/TOPIC_ID` for those that exist. It is empty on a broker older than Kafka 2.8, which has no ids."""
    brokers = client.client if isinstance(client, AIOKafkaProducer) else client._client
    node = brokers.get_random_node()
    try:
        answer = await brokers.send(node, _TopicIdsRequest(topics))
        ids = {name: f"{answer.cluster_id}/{id_.hex()}" for error, name, id_, *_ in answer.topics if not error}
    except NotImplementedError:
        answer = await brokers.send(node, metadata.MetadataRequest(list(topics), allow_auto_topic_creation=False))
        ids = {name: "" for error, name, *_ in answer.topics if not error}
    if not answer.brokers:  # It has only just started, and knows of no topic either.
        raise errors.NodeNotReadyError
    return ids


def patch_consumer(consumer: AIOKafkaConsumer) -> None:
    """Call once it has started."""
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


async def commits(
    consumer: AIOKafkaConsumer, partitions: Collection[TopicPartition]
) -> dict[TopicPartition, OffsetAndMetadata]:
    """For those that have one. The public `committed` leaves the metadata out."""
    return dict(await consumer._coordinator.fetch_committed_offsets(partitions))


def rewind(consumer: AIOKafkaConsumer, partition: TopicPartition) -> None:
    """`seek_to_beginning` would wait for the partition's leader, which may be down."""
    consumer._fetcher.request_offset_reset([partition], fetcher.OffsetResetStrategy.EARLIEST)


def limit_partition_fetches(consumer: AIOKafkaConsumer, size: int) -> None:
    """The right size depends on the assignment, which is not known when the consumer is made."""
    consumer._fetcher._max_partition_fetch_bytes = size


def buffered(consumer: AIOKafkaConsumer) -> list[TopicPartition]:
    """The partitions with fetched records, the longest unserved first. Errors are left for `getmany` to raise."""
    return [key for key, result in consumer._fetcher._records.items() if isinstance(result, fetcher.FetchResult)]


def take_buffered(
    consumer: AIOKafkaConsumer, partition: TopicPartition, most_records: int, most_bytes: int
) -> tuple[list[ConsumerRecord], int]:
    """Its records until a limit is reached, and their size. `getmany` has no limit in bytes, and takes no turns."""
    source, records, size = consumer._fetcher, [], 0
    result = source._records[partition]
    if result.check_assignment(partition):
        for record in result._partition_records:
            records.append(record)
            size += record.serialized_key_size + record.serialized_value_size
            if record.headers:
                size += sum(len(name) + len(value or b"") for name, value in record.headers)
            if size >= most_bytes or len(records) >= most_records:
                result._update_position()
                source._records.move_to_end(partition)
                return records, size
        result._update_position()
    del source._records[partition]
    source._notify(source._wait_consume_future)
    return records, size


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
    states = {key: consumer._subscription._assigned_state(key) for key in consumer.assignment()}
    return {
        partition: Cursor(state.position, state.lso, state.timestamp)
        for partition, state in states.items()
        if state.has_valid_position
    }


def patch_producer(producer: AIOKafkaProducer) -> None:
    # A batch whose partition has no leader is given up after one request timeout. That is an outage to wait out.
    producer._message_accumulator._batch_ttl = math.inf


def renew_identity(producer: AIOKafkaProducer) -> None:
    """Have the producer ask for a new id before it sends another batch. Those already sent keep the old one.

    A refused batch leaves a gap in the sequence numbers, after which the broker refuses all that follows.
    """
    producer._txn_manager.__init__(None, producer._txn_manager.transaction_timeout_ms)


def renew_identity_if_worn(producer: AIOKafkaProducer) -> None:
    # Sequence numbers turn negative after 2**31 records, which is a day or two of one busy partition.
    if max(producer._txn_manager._sequence_numbers.values(), default=0) > 2**30:
        renew_identity(producer)
