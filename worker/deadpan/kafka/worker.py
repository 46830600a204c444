"""The worker's life: start-up, signals, and the ways in which it ends."""

import asyncio
import contextlib
import ctypes
import gc
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Sequence
from concurrent.futures import ThreadPoolExecutor

import uvloop
from aiokafka import errors

from deadpan.errors import DeadpanError
from deadpan.kafka import patches
from deadpan.kafka.connecting.cluster import Cluster
from deadpan.kafka.connecting.connection import connect
from deadpan.kafka.consuming.consumer import BatchConsumer
from deadpan.kafka.consuming.reading import Reading
from deadpan.kafka.consuming.scheduler import Scheduler
from deadpan.kafka.delivery import App, Delivery
from deadpan.kafka.monitoring import logs
from deadpan.kafka.monitoring.health import Health
from deadpan.kafka.monitoring.mapping_guard import MappingGuard
from deadpan.kafka.monitoring.metrics import Metrics
from deadpan.kafka.producing.producer import Producer
from deadpan.kafka.producing.reviews import Reviews
from deadpan.kafka.protocols import Pipeline
from deadpan.kafka.settings import WorkerSettings
from deadpan.kafka.topology import Topology
from deadpan.records.exchange import Record

STOPPED, FAILED = 0, 1
LEAVE_SECONDS = 3

_ADVICE = {
    errors.GroupAuthorizationFailedError: "this user may not join the group; grant it READ there, or change --group",
    errors.InvalidSessionTimeoutError: "--session-timeout is outside the broker's group.*.session.timeout.ms",
    errors.InconsistentGroupProtocolError: "another kind of consumer is using the group; change --group",
}


def run(settings: WorkerSettings, topology: Topology, pipeline: Pipeline, reviews: Reviews) -> int:
    """Returns the exit status. What goes wrong before the worker has started is raised as a DeadpanError."""
    logs.silence()
    # The event loop waits this long for the scoring thread each time that a socket is ready. The default is 5 ms.
    sys.setswitchinterval(0.001)
    return uvloop.run(Worker(settings, topology, pipeline, reviews).run())


class Worker:
    def __init__(self, settings: WorkerSettings, topology: Topology, pipeline: Pipeline, reviews: Reviews) -> None:
        self._settings, self._topology, self._pipeline = settings, topology, pipeline
        self._reviews, self._metrics = reviews, Metrics(pipeline, reviews)
        self._ending, self._reload_wanted = asyncio.Event(), asyncio.Event()
        self._failure: BaseException | None = None
        self._scoring_thread = ThreadPoolExecutor(1, "score")

    async def run(self) -> int:
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGHUP, self._reload_wanted.set)
        watchers = await self._start()
        for stop in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(stop, self._ending.set)
        chores = [asyncio.create_task(self._crash_on_error(chore)) for chore in (*watchers, self._reload_on_request())]
        await self._ending.wait()
        status = await self._finish()
        for chore in chores:
            chore.cancel()
        await self._leave(status)
        return status

    async def _start(self) -> list[Awaitable[None]]:
        """Returns what must run beside the worker."""
        settings, topology, metrics = self._settings, self._topology, self._metrics
        connection = await connect(settings)
        async with Cluster.open(connection) as cluster:
            inputs = cluster.inputs(topology)
            created, concerns = await cluster.prepare_outputs(topology, inputs)
        outputs = topology.outputs_of(inputs)
        self._app, self._producer = App(), Producer(connection, settings)
        self._consumer = self._app.consumer = BatchConsumer(
            self._app, self._app.batches, connection, settings, topology, inputs, metrics, self._fail
        )
        guard = MappingGuard(settings.max_bad_share, self._consumer, metrics)
        metrics.lags = lambda: self._consumer.lags(guard.ends)
        scheduler, thread = Scheduler(self._pipeline), self._scoring_thread
        reading = Reading(self._pipeline, self._pipeline.uses_registry, metrics.registry_retries.inc)
        Delivery(reading, scheduler, thread, topology, self._producer, self._reviews, guard, metrics).attach(self._app)
        self._health = Health(settings, self._consumer, metrics)
        port = await self._health.listen()
        await self._producer.start(outputs)
        try:
            await self._app.start()
        except errors.KafkaError as error:
            raise DeadpanError(f"lost the brokers while starting: {error}") from None
        patches.report_retries(metrics.kafka_retries.inc)
        logs.configure(settings.log_level, settings.log_format, self._health.is_stalled)
        logs.info(
            "started",
            group=settings.group,
            topics=sorted(inputs),
            created=created,
            http_port=port,
            models=self._pipeline.models,
            candidate=self._reviews.candidate_models,
        )
        for name, concern in concerns.items():
            logs.warning("topic_settings", topic=name, cause=concern)
        # A batch allocates thousands of objects and frees them by reference count. Collecting among them, and among
        # all that start-up made, finds nothing.
        gc.freeze()
        gc.set_threshold(50_000)
        return [
            self._health.watch(),
            self._producer.watch(outputs - {settings.review_topic}),
            guard.watch(connection, self._holds_post),
        ]

    async def _holds_post(self, records: Sequence[Record]) -> bool:
        posts = (self._pipeline.inspect(record).posts for record in records)
        return await asyncio.to_thread(any, posts)  # Not the scoring thread, since it may wait for the registry.

    def _fail(self, failure: BaseException) -> None:
        if advice := _ADVICE.get(type(failure)):
            failure = DeadpanError(advice)
        self._failure = self._failure or failure
        self._ending.set()

    async def _crash_on_error(self, chore: Awaitable[None]) -> None:
        try:
            await chore
        except Exception as error:
            await self._consumer.crash(error)

    async def _reload_on_request(self) -> None:
        # Always the same thread, because malloc keeps the memory that a thread has freed for that thread.
        loop, loading_thread = asyncio.get_running_loop(), ThreadPoolExecutor(1, "reload")
        while await self._reload_wanted.wait():
            self._reload_wanted.clear()
            try:
                await loop.run_in_executor(loading_thread, self._reload)
            except Exception as error:
                self._metrics.reloads.labels("failed").inc()
                logs.error("reload_failed", error)
            else:
                self._metrics.reloads.labels("ok").inc()
                logs.info("reloaded", models=self._pipeline.models, candidate=self._reviews.candidate_models)
            await loop.run_in_executor(self._scoring_thread, _free_old_models)

    def _reload(self) -> None:
        """All or nothing."""
        candidate = self._reviews.candidate.reloaded() if self._reviews.candidate else None
        self._pipeline.reload()
        self._reviews.candidate = candidate

    async def _finish(self) -> int:
        if not self._failure:
            logs.info("stopping")
            try:
                if not await self._consumer.drain():
                    self._fail(DeadpanError("the last batches could not be committed; they will be done again"))
            except (DeadpanError, errors.KafkaError) as error:
                self._fail(error)
        if self._failure:
            logs.error("failed", self._failure)
            return FAILED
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
                await self._producer.stop()
                await self._health.close()


def _free_old_models() -> None:
    """Between two batches, when nothing uses them. They hold cycles, which our settings keep the collector from."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    with contextlib.suppress(AttributeError):  # Only glibc has this, and only glibc holds on to so much.
        ctypes.CDLL(None).malloc_trim(0)
