"""The Faust app and its two agents. The order of delivery is all here."""

import asyncio
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import faust
from mode import CrashingSupervisor

from deadpan.kafka.consuming.ledger import Batch
from deadpan.kafka.consuming.reading import Held, Reading
from deadpan.kafka.consuming.scheduler import Scheduler, Unfinished
from deadpan.kafka.monitoring import logs
from deadpan.kafka.monitoring.mapping_guard import MappingGuard
from deadpan.kafka.monitoring.metrics import Metrics, Tally
from deadpan.kafka.producing.addressing import MessagesByTopic, address
from deadpan.kafka.producing.producer import Producer, Receipt
from deadpan.kafka.producing.reviews import Reviews, Sample
from deadpan.kafka.topology import Topology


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
    messages: MessagesByTopic
    sample: Sample
    tally: Tally
    held: Held
    unfinished: Unfinished


@dataclass
class Delivery:
    reading: Reading
    scheduler: Scheduler
    scoring_thread: ThreadPoolExecutor
    topology: Topology
    producer: Producer
    reviews: Reviews
    guard: MappingGuard
    metrics: Metrics

    def attach(self, app: App) -> None:
        """Two agents, so that one batch is scored while the broker acknowledges the one before it."""
        scored: Any = app.channel(maxsize=1)

        @app.agent(app.batches, name="score")
        async def score(batches: Any) -> None:
            async for event in batches.noack().events():
                batch: Batch = event.value
                if not batch.withdrawn:
                    # 1. Score off the event loop. If that raises, nothing after this batch is ever committed.
                    result = await asyncio.wrap_future(self.scoring_thread.submit(self._score, batch))
                    batch.ledger.note_scored(batch, result.held, result.unfinished)
                    await scored.put((event, result))

        @app.agent(scored, name="publish")
        async def publish(results: faust.StreamT[tuple[Any, Scored]]) -> None:
            async for event, result in results:
                batch: Batch = event.value
                if not batch.withdrawn:
                    # 2. Wait for the broker to acknowledge every flag and dead letter.
                    batch.publishing_to = list(result.messages)
                    receipt = await self.producer.publish(result.messages)
                    await self.reviews.publish(result.sample, self.producer)
                    # 3. Only then may the consumer commit the batch's offsets.
                    event.ack()
                    self._account_for(result.tally, receipt)
                    self.metrics.record_sample(result.sample)

    def _account_for(self, tally: Tally, receipt: Receipt) -> None:
        tally.count_refusals(receipt)
        self.metrics.record(tally)
        logs.debug("batch", records=tally.outcomes.total(), seconds=round(tally.seconds, 4))
        if tally.reasons:
            logs.warning("dead_letters", reasons=tally.reasons)
        if tally.polarity_reasons:
            logs.warning("polarity_out_of_scale", reasons=tally.polarity_reasons)
        self.guard.judge(tally)

    def _score(self, batch: Batch) -> Scored:
        started = time.monotonic()
        read, held = self.reading.turn(batch.records, batch.ledger.held)
        outcomes, unfinished = self.scheduler.turn(read, batch.ledger.unfinished)
        tally = Tally(outcomes, time.monotonic() - started)
        return Scored(address(outcomes, self.topology), self.reviews.sample(outcomes), tally, held, unfinished)
