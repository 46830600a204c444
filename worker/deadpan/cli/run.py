"""`deadpan run`: the worker, or with --since or --until a backfill."""

import contextlib
import os
import signal
from functools import cache
from typing import TYPE_CHECKING

from deadpan.kafka.settings import BackfillSettings, WorkerSettings
from deadpan.pipeline_settings import PipelineSettings

if TYPE_CHECKING:
    from deadpan.kafka.producing.reviews import Reviews
    from deadpan.kafka.topology import Topology


class WorkerOptions(PipelineSettings, WorkerSettings):
    """What `run` shares with `check` and `replay`."""

    def reviews(self) -> "Reviews":
        from deadpan.classify.candidate import Candidate
        from deadpan.kafka.producing.reviews import Reviews

        return Reviews(self.review_topic, Candidate(self, self.candidate) if self.candidate else None)

    def topology(self) -> "Topology":
        from deadpan.kafka.topology import Topology

        output_for = cache(lambda topic: self.feed(topic).output or self.output)
        own_outputs = {feed.output for feed in self.feeds.values() if feed.output}
        return Topology(self, output_for, own_outputs, enrich=self.mode == "enrich")


class Options(BackfillSettings, WorkerOptions):
    """Consume posts from Kafka and publish their flags. SIGTERM drains and commits. SIGHUP reloads the bundles."""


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
