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

from deadpan.kafka import internals, logs
from deadpan.kafka.connection import REFRESH_SECONDS, Connection
from deadpan.kafka.intake import Intake, reading_options
from deadpan.kafka.ledger import Batch, Ledger
from deadpan.kafka.metrics import Metrics
from deadpan.kafka.settings import WorkerSettings
from deadpan.kafka.topics import Topology

FINISH_SECONDS = 5  # What is not being published by then is left to the partitions' next owner.
PUBLISH_SECONDS = 10
COMMIT_SECONDS = 5
REBALANCE_SECONDS = 30  # More than the three above together.
SILENCE_SECONDS = 10


class BatchConsumer(internals.FaustConsumer, ConsumerRebalanceListener):  # type: ignore[misc]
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
        self.intake = Intake(self._kafka)
        self._ledger = Ledger(is_open=False)
        self._committing = asyncio.Lock()
        self._has_committed = self._is_leaving = self._has_failed = False

    async def on_start(self) -> None:
        await self._kafka.start()
        internals.mend_consumer(self._kafka)
        self._kafka.subscribe(self._inputs, listener=self)

    async def on_shutdown(self) -> None:
        await self._kafka.stop()

    def ack(self, message: ConsumerMessage) -> bool:
        batch = cast(Batch, message.value)
        message.acked = True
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
            while ledger.is_open and len(ledger.pending) >= self.intake.most_batches:
                ledger.changed.clear()
                await ledger.changed.wait()
            records = await self.intake.take()
            # Nothing is awaited between taking and entering, so no rebalance can come between them.
            positions = {place: cursor.position for place, cursor in internals.cursors(self._kafka).items()}
            if batch := self._ledger.enter(records, positions):
                await self._channel.put(self._event(batch))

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
                if (offsets := ledger.uncommitted()) and ledger is self._ledger and not self._has_failed:
                    await self._kafka.commit(offsets)
                    ledger.note_commit(offsets)
                    self._has_committed = True
        except (TimeoutError, errors.CommitFailedError, errors.IllegalStateError) as error:
            # An outage, or the group went on without us. The cost is duplicates at worst.
            self._metrics.commit_failures.inc()
            logs.warning("commit_failed", cause=type(error).__name__)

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
                await self._settle()
                self._kafka.subscribe(inputs, listener=self)

    async def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        try:
            await self._settle()
        except Exception as error:  # aiokafka would log it and go on.
            await self.crash(error)
        if revoked:
            logs.info("revoked", partitions=len(revoked))

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._ledger.close()
        self._ledger = Ledger(is_open=not (self._is_leaving or self._has_failed))
        self._metrics.rebalances.inc()
        logs.info("assigned", partitions=[f"{topic}:{partition}" for topic, partition in sorted(assigned)])

    async def drain(self) -> bool:
        """Take no more. Returns whether all that was published is committed."""
        self._is_leaving = True
        return await self._settle()

    async def _settle(self) -> bool:
        ledger = self._ledger
        ledger.close()
        await _until(ledger, lambda: all(batch.withdrawn for batch in ledger.pending), FINISH_SECONDS)
        ledger.withdraw()
        await _until(ledger, lambda: all(batch.withdrawn for batch in ledger.pending), PUBLISH_SECONDS)
        await self._commit(ledger)
        return not ledger.uncommitted() and all(batch.withdrawn for batch in ledger.pending)

    @property
    def is_joined(self) -> bool:
        return self._ledger.is_open and internals.has_coordinator(self._kafka)

    def lags(self) -> dict[TopicPartition, int]:
        """Records not yet acknowledged, as of the last fetch."""
        pending = self._ledger.pending_records()
        return {
            place: max((cursor.end or 0) - cursor.position, 0) + pending[place]
            for place, cursor in internals.cursors(self._kafka).items()
        }

    def obstacle(self) -> str | None:
        """Why there has been no progress since the last call. None if there has been some, or there is no work."""
        internals.check_fetcher(self._kafka)
        has_committed, self._has_committed = self._has_committed, False
        if has_committed and self.intake.is_behind:
            return None  # Working through a backlog, it may be long between fetches.
        if not self.is_joined:
            return "the group is not joined, or its broker cannot be reached"
        if missing := [topic for topic in self._settings.topics if not self._kafka.partitions_for_topic(topic)]:
            return f"the topic {missing[0]} is gone"
        if not has_committed and self._ledger.pending:
            step = "acknowledged by the broker" if self._ledger.pending[0].publishing else "scored"
            return f"a batch has not been {step}"
        if not has_committed and self._ledger.uncommitted():
            return "offsets have not been committed"
        cursors, recently = internals.cursors(self._kafka), (time.time() - SILENCE_SECONDS) * 1000
        for place in self._kafka.assignment():
            if place not in cursors or (cursors[place].heard_at or 0) < recently:
                return f"the broker does not answer for {place.topic}:{place.partition}"
        return "there is lag, but no records arrive" if not has_committed and any(self.lags().values()) else None


async def _until(ledger: Ledger, condition: Callable[[], bool], seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not condition():
                ledger.changed.clear()
                await ledger.changed.wait()
