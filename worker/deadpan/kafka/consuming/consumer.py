"""The Faust app's consumer: it turns records into events of one batch each, and commits what the agents acknowledge.

It stands in for Faust's own, which acknowledges one offset of one partition at a time, reads uncommitted records,
cannot follow a pattern, and on a rebalance throws away work that is already published.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable, Collection
from typing import Any, cast

import faust
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition, errors
from faust.types.tuples import ConsumerMessage
from mode import Service

from deadpan.errors import DeadpanError
from deadpan.kafka import patches
from deadpan.kafka.connecting.connection import REFRESH_SECONDS, Connection
from deadpan.kafka.consuming.fetching import MOST_BYTES, Fetcher, reading_options
from deadpan.kafka.consuming.ledger import Batch, Ledger, Offsets
from deadpan.kafka.consuming.reading import Held
from deadpan.kafka.consuming.scheduler import has_room
from deadpan.kafka.monitoring import logs
from deadpan.kafka.monitoring.metrics import Metrics
from deadpan.kafka.settings import WorkerSettings
from deadpan.kafka.topology import Topology

FINISH_SECONDS = 5  # What is not being published by then is left to the partitions' next owner.
PUBLISH_SECONDS = 10
COMMIT_SECONDS = 5
REBALANCE_SECONDS = 30  # More than the three above together.
SILENCE_SECONDS = 10
TOPIC_CHECK_SECONDS = 2
HELD_CHECK_SECONDS = 0.05


class BatchConsumer(patches.FaustConsumer, ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(
        self,
        app: faust.App,
        channel: faust.ChannelT[Any],
        connection: Connection,
        settings: WorkerSettings,
        topology: Topology,
        inputs: set[str],
        metrics: Metrics,
        fail: Callable[[BaseException], None],
    ) -> None:
        super().__init__()
        self._app, self._channel, self._settings, self._metrics, self._fail = app, channel, settings, metrics, fail
        self._topology, self._inputs = topology, inputs
        self._kafka = AIOKafkaConsumer(
            **connection,
            **reading_options(),
            group_id=settings.group,
            session_timeout_ms=int(settings.session_timeout * 1000),
            heartbeat_interval_ms=int(min(1, settings.session_timeout / 4) * 1000),
            rebalance_timeout_ms=REBALANCE_SECONDS * 1000,
            max_poll_interval_ms=2**31 - 1,  # `Health` decides when we are stuck, and it ends the process.
        )
        self._fetcher = Fetcher(self._kafka)
        self._ledger = Ledger()
        self._paused: set[str] = set()
        self._held: Held = ()
        self._waits: set[tuple[str, str]] = set()
        self._last_topic_ids: dict[str, str] = {}
        self._awaits_seek = asyncio.Event()
        self._committing = asyncio.Lock()
        self._has_progressed = self._is_assigned = self._is_leaving = self._has_failed = False

    async def on_start(self) -> None:
        await self._kafka.start()
        patches.patch_consumer(self._kafka)
        self._kafka.subscribe(self._inputs, listener=self)

    async def on_shutdown(self) -> None:
        await self._kafka.stop()

    def ack(self, message: ConsumerMessage) -> bool:
        batch = cast(Batch, message.value)
        message.acked = True
        # A long page takes many turns, with nothing to commit until its last.
        self._has_progressed |= bool(batch.ledger.unfinished) and not batch.ledger.uncommitted()
        batch.ledger.acknowledge(batch)
        return True

    async def on_task_error(self, error: BaseException) -> None:
        await self.crash(error)

    async def crash(self, reason: BaseException) -> None:
        self._has_failed = True
        self._ledger.close()
        self._ledger.withdraw()
        self._fail(reason)

    @Service.task
    async def _deliver(self) -> None:
        while not (self._is_leaving or self._has_failed):
            ledger = self._ledger
            while ledger.is_open and not self._wants_batch(ledger):
                ledger.changed.clear()
                await ledger.changed.wait()
            if self._ledger.held != self._held:
                self._apply_pauses()
            unfinished = ledger.unfinished if ledger.is_open else {}
            seconds = HELD_CHECK_SECONDS if self._held else 1
            try:
                records = await self._fetcher.take(unfinished, seconds) if has_room(unfinished) else []
            except errors.TopicAuthorizationFailedError as error:
                self._set_denied(self._ledger, self._ledger.denied.union(error.args))
                continue
            # Nothing is awaited between taking and entering, so no rebalance can come between them.
            if batch := self._ledger.enter(records, self.positions()):
                await self._channel.put(self._event(batch))

    def _wants_batch(self, ledger: Ledger) -> bool:
        """One batch is scored at a time, while up to two before it are published."""
        most = 1 if self._fetcher.size > 2 * MOST_BYTES else 3 if self._fetcher.is_behind else 2
        return not ledger.pending or (ledger.pending[-1].is_scored and len(ledger.pending) < most)

    def _event(self, batch: Batch) -> Any:
        # A stream acknowledges, unread, any event of another generation than the app's. Both stay at their first.
        generation = self._app.consumer_generation_id
        value: Any = batch  # Where Faust expects one record's bytes.
        message = ConsumerMessage("", 0, 0, time.time(), 0, None, None, value, None, 0, 0, generation_id=generation)
        message.incref()
        return self._app.create_event(None, batch, None, message)

    @Service.task
    async def _commit_regularly(self) -> None:
        while True:
            await asyncio.sleep(self._settings.commit_interval)
            if self._ledger.is_open:
                await self._commit(self._ledger)

    async def _commit(self, ledger: Ledger) -> None:
        try:
            async with asyncio.timeout(COMMIT_SECONDS), self._committing:
                if ledger is self._ledger and not self._has_failed:
                    moved = ledger.uncommitted()
                    # A denied topic's offsets go along, to learn when it may be read again.
                    denied = await self._send_commit(ledger, moved | ledger.denied_offsets())
                    ledger.note_commit({key: end for key, end in moved.items() if key.topic not in denied})
                    self._has_progressed |= bool(moved)
                    self._set_denied(ledger, denied)
        except (TimeoutError, errors.CommitFailedError, errors.IllegalStateError) as error:
            # An outage, or the group went on without us. The cost is duplicates at worst.
            self._metrics.commit_failures.inc()
            logs.warning("commit_failed", cause=type(error).__name__)

    async def _send_commit(self, ledger: Ledger, offsets: Offsets) -> set[str]:
        """Returns the topics that were denied. The others' offsets are committed."""
        try:
            if offsets:
                await self._kafka.commit({key: (end, ledger.topic_ids[key.topic]) for key, end in offsets.items()})
        except errors.TopicAuthorizationFailedError as error:
            return set(error.args[0])
        return set()

    def _set_denied(self, ledger: Ledger, topics: set[str]) -> None:
        if topics >= self._inputs:
            raise DeadpanError(f"this user may not read {', '.join(sorted(topics))}; grant it READ there")
        for topic in sorted(topics):
            logs.warning("topic_denied", topic=topic, action="waiting for this user to be granted READ on it")
        if topics != ledger.denied:
            ledger.denied = topics
            self._apply_pauses()

    @Service.task
    async def _follow_pattern(self) -> None:
        # aiokafka's own patterns drop the assignment before it can be committed, and cannot leave a topic out.
        while self._settings.topic_pattern:
            await asyncio.sleep(REFRESH_SECONDS)
            try:
                inputs = self._topology.inputs_among(await self._kafka.topics())
            except errors.KafkaError:
                continue
            if inputs - self._inputs and not self._is_leaving:
                self._inputs = inputs
                logs.info("subscribed", topics=sorted(inputs))
                await self._give_up_partitions()
                self._kafka.subscribe(inputs, listener=self)

    @Service.task
    async def _follow_topic_ids(self) -> None:
        """An offset means nothing in a new topic of the same name, so each commit carries its topic's id."""
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._awaits_seek.wait(), TOPIC_CHECK_SECONDS)
            ledger = self._ledger
            try:
                async with asyncio.timeout(COMMIT_SECONDS):
                    ids = await patches.topic_ids(self._kafka, self._inputs)
                    if ledger is self._ledger and self._awaits_seek.is_set():
                        await self._seek_and_open(ledger, ids)
            except (TimeoutError, errors.KafkaError) as error:
                if not getattr(error, "retriable", True):
                    raise
                await asyncio.sleep(0.2)
                continue
            if ledger.is_open and ids != ledger.topic_ids:
                ledger.topic_ids = dict(ledger.topic_ids.items() & ids.items())
                await self._settle()
                if ledger is self._ledger and self._is_assigned:
                    self._start_ledger()

    async def _seek_and_open(self, ledger: Ledger, ids: dict[str, str]) -> None:
        commits = await patches.commits(self._kafka, [key for key in self._kafka.assignment() if key.topic in ids])
        if ledger is not self._ledger or not self._awaits_seek.is_set() or self._has_failed:
            return
        recreated = {topic for topic, id_ in ids.items() if _is_replaced(self._last_topic_ids.get(topic), id_)}
        for partition in (key for key in self._kafka.assignment() if key.topic in ids):
            commit = commits.get(partition)
            if commit and _is_replaced(commit.metadata, ids[partition.topic]):
                recreated.add(partition.topic)
                commit = None
            if commit:
                self._kafka.seek(partition, commit.offset)
            else:
                patches.rewind(self._kafka, partition)
        for topic in sorted(recreated):
            logs.change("topic_recreated", topic=topic, action="reading the new topic from its beginning")
        for topic in self._settings.topics:
            self._metrics.paused.labels(topic, "missing").set(topic not in ids)
            if topic not in ids:
                logs.warning("topic_missing", topic=topic, action="waiting for it to be created again")
        self._last_topic_ids |= ids
        self._awaits_seek.clear()
        ledger.open(ids)
        self._apply_pauses()

    def set_paused(self, topic: str, is_paused: bool) -> None:
        (self._paused.add if is_paused else self._paused.discard)(topic)
        self._apply_pauses()

    def _apply_pauses(self) -> None:
        before, self._held = self._waits, self._ledger.held
        self._waits = {(read.topic, "registry") for read in self._held if read.is_retry}
        self._waits |= {(topic, "denied") for topic in self._ledger.denied}
        for labels in before | self._waits:
            self._metrics.paused.labels(*labels).set(labels in self._waits)
        reading = self._reading()
        self._kafka.pause(*self._kafka.assignment() - reading)
        self._kafka.resume(*reading)

    def _reading(self) -> set[TopicPartition]:
        paused = self._paused.union(self._ledger.denied, (read.topic for read in self._held))
        topics = self._ledger.topic_ids.keys() - paused if self._ledger.is_open else set()
        return {partition for partition in self._kafka.assignment() if partition.topic in topics}

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        try:
            await self._give_up_partitions()
        except Exception as error:  # aiokafka would log it and go on.
            await self.crash(error)
        if revoked:
            logs.info("revoked", partitions=len(revoked))

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._is_assigned = not self._is_leaving
        self._fetcher.share_buffer()
        self._start_ledger()
        self._metrics.rebalances.inc()
        logs.info("assigned", partitions=[f"{topic}:{partition}" for topic, partition in sorted(assigned)])

    def _start_ledger(self) -> None:
        """Nothing is read until it is known where each partition starts."""
        self._ledger.close()
        self._ledger = Ledger()
        self._apply_pauses()
        if self._is_assigned:
            self._awaits_seek.set()

    async def drain(self) -> bool:
        """Take no more. Returns whether all that was published is committed."""
        self._is_leaving = True
        return await self._give_up_partitions()

    async def _give_up_partitions(self) -> bool:
        self._is_assigned = False
        self._awaits_seek.clear()
        return await self._settle()

    async def _settle(self) -> bool:
        ledger = self._ledger
        ledger.close()
        self._apply_pauses()
        await _until(ledger, lambda: all(batch.withdrawn for batch in ledger.pending), FINISH_SECONDS)
        ledger.withdraw()
        await _until(ledger, lambda: all(batch.withdrawn for batch in ledger.pending), PUBLISH_SECONDS)
        await self._commit(ledger)
        return not ledger.uncommitted() and all(batch.withdrawn for batch in ledger.pending)

    @property
    def is_joined(self) -> bool:
        return self._ledger.is_open and patches.has_coordinator(self._kafka)

    @property
    def awaits_only_registry(self) -> bool:
        return any(read.is_retry for read in self._held) and not self._reading()

    def has_lost(self, topic: str) -> bool:
        """Whether the topic is deleted, or all of its partitions are other workers'."""
        owned = {partition.topic for partition in self._kafka.assignment()} & self._ledger.topic_ids.keys()
        return self._ledger.is_open and topic not in owned

    def positions(self) -> Offsets:
        """The next offset to be taken from each partition."""
        return {partition: cursor.position for partition, cursor in patches.cursors(self._kafka).items()}

    def lags(self, later_ends: Offsets) -> Offsets:
        """Records not yet acknowledged, as of the last fetch or of `later_ends`."""
        done = self._ledger.acknowledged
        return {
            partition: max(later_ends.get(partition, cursor.end or 0) - done.get(partition, cursor.position), 0)
            for partition, cursor in patches.cursors(self._kafka).items()
        }

    def obstacle(self) -> str | None:
        """Why there has been no progress since the last call. None if there has been some, or there is no work."""
        patches.check_fetcher(self._kafka)
        ledger, has_progressed, self._has_progressed = self._ledger, self._has_progressed, False
        if has_progressed and self._fetcher.is_behind:
            return None  # Working through a backlog, it may be long between fetches.
        if not self.is_joined:
            return "the group is not joined, or its broker cannot be reached"
        if self._settings.topics and not ledger.topic_ids:
            return f"the topic {self._settings.topics[0]} is gone"
        if self.awaits_only_registry:
            return "the schema registry does not answer"
        if not has_progressed and ledger.pending:
            topics = ledger.pending[0].publishing_to
            step = f"acknowledged by the broker, for {', '.join(topics)}" if topics else "scored"
            return f"a batch has not been {step}"
        if not has_progressed and ledger.uncommitted():
            return "offsets have not been committed"
        cursors, recently = patches.cursors(self._kafka), (time.time() - SILENCE_SECONDS) * 1000
        reading, lags = self._reading(), self.lags({})
        for partition in reading:
            if partition not in cursors or (cursors[partition].heard_at or 0) < recently:
                return f"the broker does not answer for {partition.topic}:{partition.partition}"
        return "there is lag, but no records arrive" if not has_progressed and any(map(lags.get, reading)) else None


def _is_replaced(old_id: str | None, new_id: str | None) -> bool:
    """Offsets that a tool has set have no id, and those mirrored from another cluster have that cluster's."""
    (old_cluster, _, old), (new_cluster, _, new) = (old_id or "").rpartition("/"), (new_id or "").rpartition("/")
    return bool(old and new) and old_cluster == new_cluster and old != new


async def _until(ledger: Ledger, condition: Callable[[], bool], seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not condition():
                ledger.changed.clear()
                await ledger.changed.wait()
