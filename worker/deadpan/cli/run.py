"""`deadpan run`: the worker, or with --since or --until a backfill."""

import contextlib
import os
import signal
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from deadpan.kafka.settings import WorkerSettings
from deadpan.pipeline_settings import PipelineSettings

if TYPE_CHECKING:
    from deadpan.kafka.producing.reviews import Reviews
    from deadpan.kafka.topology import Topology


def _moment(given: object) -> datetime:
    if given == "now":
        return datetime.now(UTC)
    try:
        if str(given).isdigit() and len(str(given)) in (10, 13):
            moment = datetime.fromtimestamp(int(str(given).ljust(13, "0")) / 1000, UTC)
        else:
            moment = datetime.fromisoformat(str(given))
    except ValueError:
        raise ValueError("should be a time: 2026-03-01T09:00Z, now, or seconds or milliseconds since 1970") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, BeforeValidator(_moment)]


class WorkerOptions(PipelineSettings, WorkerSettings):
    """What `run` shares with `check` and `replay`."""

    candidate: Path | None = Field(
        None, description="A folder of bundles to try on a sample of the posts. It changes no output."
    )

    def reviews(self) -> "Reviews":
        from deadpan.classify.candidate import Candidate
        from deadpan.kafka.producing.reviews import Reviews

        return Reviews(self.review_topic, Candidate(self, self.candidate) if self.candidate else None)

    def topology(self) -> "Topology":
        from deadpan.kafka.topology import Topology

        output_for = cache(lambda topic: self.feed(topic).output or self.output)
        own_outputs = {feed.output for feed in self.feeds.values() if feed.output}
        return Topology(self, output_for, own_outputs, enrich=self.mode == "enrich")


class Options(WorkerOptions):
    """Consume posts from Kafka and publish their flags. SIGTERM drains and commits. SIGHUP reloads the bundles."""

    since: Moment | None = Field(None, description="Flag the records from this time on (ISO 8601, UTC), then exit.")
    until: Moment | None = Field(None, description="Flag the records before this time, which may be `now`, then exit.")

    @model_validator(mode="after")
    def _range_is_not_empty(self) -> Self:
        if self.since and self.until and self.since >= self.until:
            raise ValueError("--since must be earlier than --until")
        return self


def main(options: Options) -> int:
    if options.since or options.until:
        return _backfill(options)
    # Until the worker takes the signals over, there is nothing to reload and nothing to drain.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))

    from deadpan.kafka import worker
    from deadpan.pipeline import Pipeline

    topology = options.topology()
    with contextlib.closing(Pipeline(options, topology.output_for)) as pipeline:
        return worker.run(options, topology, pipeline, options.reviews())


def _backfill(options: Options) -> int:
    import asyncio

    from deadpan.kafka.monitoring import logs
    from deadpan.kafka.tools.backfill import backfill
    from deadpan.pipeline import Pipeline

    logs.silence()
    topology = options.topology()
    with contextlib.closing(Pipeline(options, topology.output_for)) as pipeline:
        report = asyncio.run(backfill(options, topology, pipeline, options.reviews(), options.since, options.until))
    return 1 if report.bad and not report.done else 0
