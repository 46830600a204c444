"""The worker's life: start-up, signals, and the ways in which it ends."""

import asyncio
import contextlib
import gc
import os
import signal
import sys
import threading

import uvloop
from aiokafka import errors

from deadpan.errors import DeadpanError
from deadpan.kafka import logs
from deadpan.kafka.connection import connect
from deadpan.kafka.consumer import BatchConsumer
from deadpan.kafka.delivery import App, Delivery
from deadpan.kafka.health import Health
from deadpan.kafka.mapping_guard import MappingGuard, WrongMappingError
from deadpan.kafka.metrics import Metrics
from deadpan.kafka.publisher import Publisher
from deadpan.kafka.records import Job
from deadpan.kafka.settings import WorkerSettings
from deadpan.kafka.topics import Cluster, Topology

STOPPED, FAILED, NEEDS_A_PERSON = 0, 1, 2
LEAVE_SECONDS = 3

_ADVICE = {
    errors.GroupAuthorizationFailedError: "this user may not join the group; grant it READ there, or change --group",
    errors.TopicAuthorizationFailedError: "this user may not read an input topic; grant it READ there",
    errors.InvalidSessionTimeoutError: "--session-timeout is outside the broker's group.*.session.timeout.ms",
    errors.InconsistentGroupProtocolError: "another kind of consumer is using the group; change --group",
}


def run(settings: WorkerSettings, topology: Topology, job: Job) -> int:
    """Returns the exit status. What goes wrong before the worker has started is raised as a DeadpanError."""
    logs.silence()
    # The event loop waits this long for the scoring thread each time that a socket is ready. The default is 5 ms.
    sys.setswitchinterval(0.001)
    return uvloop.run(Worker(settings, topology, job).run())


class Worker:
    def __init__(self, settings: WorkerSettings, topology: Topology, job: Job) -> None:
        self._settings, self._topology, self._job = settings, topology, job
        self._metrics = Metrics(job)
        self._ending, self._reload_wanted = asyncio.Event(), asyncio.Event()
        self._failure: BaseException | None = None
        self._verdict: WrongMappingError | None = None

    async def run(self) -> int:
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGHUP, self._reload_wanted.set)
        await self._start()
        for stop in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(stop, self._ending.set)
        chores = [asyncio.create_task(self._watch()), asyncio.create_task(self._reload_on_request())]
        await self._ending.wait()
        status = await self._finish()
        for chore in chores:
            chore.cancel()
        await self._leave(status)
        return status

    async def _start(self) -> None:
        settings, topology, metrics = self._settings, self._topology, self._metrics
        connection = await connect(settings)
        async with Cluster.open(connection) as cluster:
            inputs = cluster.inputs(topology)
            created = await cluster.create_outputs(topology, inputs)
        self._app, self._publisher = App(), Publisher(connection, settings)
        self._consumer = self._app.consumer = BatchConsumer(
            self._app, self._app.batches, connection, settings, topology, inputs, metrics, self._fail
        )
        metrics.lags = self._consumer.lags
        guard = MappingGuard(settings.max_bad_share, self._stop_for)
        self._delivery = Delivery(self._job.process, topology, self._publisher, guard, metrics)
        self._delivery.attach(self._app, self._consumer)
        self._health = Health(settings, self._consumer, metrics)
        port = await self._health.listen()
        await self._publisher.start(topology.outputs_of(inputs))
        try:
            await self._app.start()
        except errors.KafkaError as error:
            raise DeadpanError(f"lost the brokers while starting: {error}") from None
        logs.configure(settings.log_level, settings.log_format, metrics.kafka_retries.inc)
        logs.info(
            "started",
            group=settings.group,
            topics=sorted(inputs),
            created=created,
            http_port=port,
            models=self._job.models(),
        )
        # A batch allocates thousands of objects and frees them by reference count. Collecting among them, and among
        # all that start-up made, finds nothing.
        gc.freeze()
        gc.set_threshold(50_000)

    def _fail(self, failure: BaseException) -> None:
        if advice := _ADVICE.get(type(failure)):
            failure = DeadpanError(advice)
        self._failure = self._failure or failure
        self._ending.set()

    def _stop_for(self, verdict: WrongMappingError) -> None:
        self._verdict = self._verdict or verdict
        self._ending.set()

    async def _watch(self) -> None:
        try:
            await self._health.watch(lambda: self._delivery.is_awaiting_registry)
        except Exception as error:
            await self._consumer.crash(error)

    async def _reload_on_request(self) -> None:
        while await self._reload_wanted.wait():
            self._reload_wanted.clear()
            try:
                await asyncio.to_thread(self._job.reload)
            except Exception as error:
                self._metrics.reloads.labels("failed").inc()
                logs.error("reload_failed", error)
            else:
                self._metrics.reloads.labels("ok").inc()
                logs.info("reloaded", models=self._job.models())

    async def _finish(self) -> int:
        if not self._failure:
            logs.info("stopping")
            try:
                if not await self._consumer.drain():
                    self._fail(DeadpanError("the last batches could not be committed; they will be done again"))
            except errors.KafkaError as error:
                self._fail(error)
        if failure := self._failure or self._verdict:
            logs.error("failed", failure)
            return FAILED if self._failure else NEEDS_A_PERSON
        logs.info("stopped")
        return STOPPED

    async def _leave(self, status: int) -> None:
        """Leaving the group hands the partitions over at once. Nothing depends on it, so it may not hold us up."""
        logs.silence()
        # Neither a thread in the middle of a batch nor aiokafka in an outage can be interrupted.
        deadline = threading.Timer(LEAVE_SECONDS + 3, os._exit, [status])
        deadline.daemon = True
        deadline.start()
        with contextlib.suppress(Exception):
            async with asyncio.timeout(LEAVE_SECONDS):
                await self._app.stop()
                await self._publisher.stop()
                await self._health.close()
