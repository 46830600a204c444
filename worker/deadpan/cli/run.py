"""`deadpan run`: joins the pipeline, which knows nothing of Kafka, to the worker, which knows nothing of models."""

import contextlib
import os
import signal
from functools import cache
from typing import TYPE_CHECKING

from deadpan.kafka.settings import WorkerSettings
from deadpan.pipeline_settings import PipelineSettings

if TYPE_CHECKING:
    from deadpan.kafka.topics import Topology


class Options(PipelineSettings, WorkerSettings):
    """Consume posts from Kafka and publish their flags. SIGTERM drains and commits. SIGHUP reloads the bundles."""

    def topology(self) -> "Topology":
        from deadpan.kafka.topics import Topology

        output_for = cache(lambda topic: self.feed(topic).output or self.output)
        own_outputs = {feed.output for feed in self.feeds.values() if feed.output}
        return Topology(self, output_for, own_outputs, enrich=self.mode == "enrich")


def main(options: Options) -> int:
    # Until the worker takes the signals over, there is nothing to reload and nothing to drain.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))

    from deadpan.classify.classifier import Classifier
    from deadpan.kafka import worker
    from deadpan.kafka.records import Job
    from deadpan.pipeline import Pipeline

    topology = options.topology()
    with contextlib.closing(Pipeline(options, topology.output_for)) as pipeline:

        def reload() -> None:
            pipeline.classifier = Classifier(options)

        def models() -> dict[str, str]:
            return {name: route.model for name, route in pipeline.classifier.routes.items()}

        return worker.run(options, topology, Job(pipeline.process, reload, models, lambda: pipeline.redis_counts))
