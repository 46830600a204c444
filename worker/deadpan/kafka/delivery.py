"""The Faust app and its two agents. The order of delivery is all here."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import faust
from mode import CrashingSupervisor

from deadpan.kafka import logs
from deadpan.kafka.addressing import Mail, address
from deadpan.kafka.consumer import BatchConsumer
from deadpan.kafka.ledger import Batch
from deadpan.kafka.mapping_guard import MappingGuard
from deadpan.kafka.metrics import Metrics, Tally
from deadpan.kafka.publisher import Publisher, Receipt
from deadpan.kafka.records import Process, Record
from deadpan.kafka.topics import Topology
from deadpan.registry import RegistryUnavailableError

RETRY_SECONDS = 1


class App(faust.App):
    """Faust's agents, with none of what tables and replies need: no data folder, leader topic or web server."""

    def __init__(self) -> None:
        super().__init__("deadpan", agent_supervisor=CrashingSupervisor, loop=asyncio.get_running_loop())
        self.batches = self.channel(maxsize=1)

    def on_init_dependencies(self) -> Iterable[Any]:
        return [self.agents, self.consumer]

    async def on_first_start(self) -> None:
        self.flow_control.resume()

    async def on_started(self) -> None: ...

    async def on_stop(self) -> None: ...


@dataclass
class Scored:
    event: Any
    """The Faust event whose value is the batch."""
    mail: Mail
    tally: Tally


@dataclass
class Delivery:
    process: Process
    topology: Topology
    publisher: Publisher
    guard: MappingGuard
    metrics: Metrics
    is_awaiting_registry: bool = False

    def attach(self, app: App, consumer: BatchConsumer) -> None:
        """Two agents, so that one batch is scored while the broker acknowledges the one before it."""
        scored: Any = app.channel(maxsize=1)
        thread = ThreadPoolExecutor(1, "score")

        @app.agent(app.batches, name="score")
        async def score(batches: Any) -> None:
            async for event in batches.noack().events():
                # 1. Score off the event loop. If that raises, nothing after this batch is ever committed.
                if result := await self._score(event.value, thread, consumer):
                    await scored.put(Scored(event, *result))

        @app.agent(scored, name="publish")
        async def publish(results: faust.StreamT[Scored]) -> None:
            async for result in results:
                batch: Batch = result.event.value
                if not batch.withdrawn:
                    # 2. Wait for the broker to acknowledge every flag and dead letter.
                    batch.publishing = True
                    receipt = await self.publisher.publish(result.mail)
                    # 3. Only then may the consumer commit the batch's offsets.
                    result.event.ack()
                    self._account_for(result.tally, receipt)

    def _account_for(self, tally: Tally, receipt: Receipt) -> None:
        tally.count_refusals(receipt)
        self.metrics.record(tally)
        logs.debug("batch", records=tally.outcomes.total(), seconds=round(tally.seconds, 4))
        if tally.reasons:
            logs.warning("dead_letters", reasons=tally.reasons)
        self.guard.judge(tally)

    async def _score(
        self, batch: Batch, thread: ThreadPoolExecutor, consumer: BatchConsumer
    ) -> tuple[Mail, Tally] | None:
        while not batch.withdrawn:
            try:
                mail, tally = await asyncio.get_running_loop().run_in_executor(thread, self._work, batch.records)
            except RegistryUnavailableError as error:
                self.is_awaiting_registry = True
                self.metrics.registry_retries.inc()
                logs.warning("registry_unavailable", cause=str(error))
                await asyncio.sleep(RETRY_SECONDS)
            else:
                self.is_awaiting_registry = False
                consumer.intake.learn(len(batch.records), tally.seconds)
                return mail, tally
        self.is_awaiting_registry = False
        return None

    def _work(self, records: Sequence[Record]) -> tuple[Mail, Tally]:
        started = time.monotonic()
        outcomes = self.process(records) if records else ()
        return address(records, outcomes, self.topology), Tally(records, outcomes, time.monotonic() - started)
