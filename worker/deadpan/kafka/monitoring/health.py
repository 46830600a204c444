"""Liveness, readiness and the pages that show them."""

import asyncio
import errno
import os

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from deadpan.errors import DeadpanError
from deadpan.kafka.consuming.consumer import BatchConsumer
from deadpan.kafka.monitoring import logs
from deadpan.kafka.monitoring.metrics import Metrics
from deadpan.kafka.settings import DEFAULT_HTTP_PORT, WorkerSettings

TROUBLE_SECONDS = 5
WARN_SECONDS = 15
PORTS_TO_TRY = 256


class Health:
    def __init__(self, settings: WorkerSettings, consumer: BatchConsumer, metrics: Metrics) -> None:
        self._settings, self._consumer, self._metrics = settings, consumer, metrics
        self._stalled_seconds = 0
        self._obstacle: str | None = None
        # Served by the event loop that does the work, so any answer proves that the loop is turning.
        pages = web.Application()
        pages.add_routes(
            [
                web.get("/healthz", self._liveness),
                web.get("/readyz", self._readiness),
                web.get("/metrics", self._scrape),
            ]
        )
        self._runner = web.AppRunner(pages, access_log=None, shutdown_timeout=1)

    async def watch(self) -> None:
        """Runs until the worker has been stalled for too long, and then raises."""
        while True:
            await asyncio.sleep(1)
            self._obstacle = self._consumer.obstacle()
            # Turns are counted, not the clock: a process that was suspended has not been failing to progress.
            self._stalled_seconds = self._stalled_seconds + 1 if self._obstacle else 0
            self._metrics.seconds_since_progress.set(self._stalled_seconds)
            if self._stalled_seconds >= WARN_SECONDS:
                logs.warning("stalled", seconds=self._stalled_seconds, cause=self._obstacle)
            if self._stalled_seconds >= self._settings.stall_timeout and not self._consumer.awaits_only_registry:
                raise DeadpanError(f"{self._complaint()}; nothing is lost, and a restart goes on from the last commit")

    def is_stalled(self) -> bool:
        return self._stalled_seconds >= TROUBLE_SECONDS

    def _complaint(self) -> str:
        return f"no progress for {self._stalled_seconds} s: {self._obstacle}"

    async def listen(self) -> int | None:
        """Returns the port."""
        host, given = self._settings.http_host, self._settings.http_port
        await self._runner.setup()
        if given == 0:
            return None
        for port in [given] if given else range(DEFAULT_HTTP_PORT, DEFAULT_HTTP_PORT + PORTS_TO_TRY):
            try:
                await web.TCPSite(self._runner, host, port).start()
                return port
            except OSError as error:
                cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
                if error.errno != errno.EADDRINUSE:
                    break
        raise DeadpanError(f"cannot listen on {host}:{port}: {cause}; change --http-host or --http-port")

    async def close(self) -> None:
        await self._runner.cleanup()

    async def _liveness(self, _: web.Request) -> web.Response:
        if self._stalled_seconds >= self._settings.liveness_timeout:
            return web.Response(status=503, text=self._complaint() + "\n")
        return web.Response(text="ok\n")

    async def _readiness(self, _: web.Request) -> web.Response:
        # The models are loaded before anything listens.
        return web.Response(text="ok\n") if self._consumer.is_joined else web.Response(status=503, text="not joined\n")

    async def _scrape(self, _: web.Request) -> web.Response:
        return web.Response(body=generate_latest(self._metrics.registry), headers={"Content-Type": CONTENT_TYPE_LATEST})
