"""`deadpan check`."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pydantic import Field

from deadpan.cli import run
from deadpan.errors import DeadpanError

if TYPE_CHECKING:
    from aiokafka import TopicPartition

    from deadpan.kafka.tools.reader import TopicReader
    from deadpan.kafka.topology import Topology
    from deadpan.pipeline import Pipeline
    from deadpan.records.exchange import Outcome
    from deadpan.records.post import Post

CHARACTERS_SHOWN = 80
RECORDS_SEARCHED = 1000


class Options(run.WorkerOptions):
    """Try what the worker would use with these options, and show how each topic's latest records would be read.

    It creates, writes and commits nothing. The exit status is 1 if anything fails.
    """

    samples: int = Field(3, ge=1, le=1000, description="How many records of each topic to show.")


class _Checklist:
    def __init__(self) -> None:
        self.has_failed = False

    def passed(self, subject: str, detail: str) -> None:
        print(f"ok    {subject}: {detail}", flush=True)

    def doubted(self, subject: str, detail: str) -> None:
        print(f"warn  {subject}: {detail}", flush=True)

    @contextlib.contextmanager
    def trying(self, subject: str) -> Iterator[None]:
        try:
            yield
        except (DeadpanError, OSError) as error:
            self.has_failed = True
            print(f"FAIL  {subject}: {error}", flush=True)


def main(options: Options) -> int:
    import asyncio

    from deadpan.kafka.monitoring import logs
    from deadpan.pipeline import Pipeline

    logs.silence()
    checklist, topology, pipeline = _Checklist(), options.topology(), None
    checklist.passed("config", f"group {options.group}, mode {options.mode}")
    with contextlib.ExitStack() as stack:
        with checklist.trying("start-up"):
            pipeline = stack.enter_context(contextlib.closing(Pipeline(options, topology.output_for)))
            checklist.passed("bundles", ", ".join(pipeline.models.values()))
        if options.candidate:
            with checklist.trying("candidate"):
                if models := options.reviews().candidate_models:
                    checklist.passed("candidate", ", ".join(models.values()))
                else:
                    checklist.doubted("candidate", f"{options.candidate} holds no bundle yet")
        if pipeline and options.registry:
            with checklist.trying("registry"):
                pipeline.check_registry()
                checklist.passed("registry", "it answers")
        if pipeline and options.redis:
            with checklist.trying("redis"):
                pipeline.check_redis()
                checklist.passed("redis", "it answers")
        with checklist.trying("brokers"):
            asyncio.run(_check_kafka(options, topology, pipeline, checklist))
    return int(checklist.has_failed)


async def _check_kafka(
    options: Options, topology: "Topology", pipeline: "Pipeline | None", checklist: _Checklist
) -> None:
    from deadpan.kafka.connecting.cluster import Cluster
    from deadpan.kafka.connecting.connection import connect
    from deadpan.kafka.tools.reader import TopicReader

    connection = await connect(options)
    checklist.passed("brokers", f"{', '.join(options.brokers)} ({connection['security_protocol']})")
    async with Cluster.open(connection) as cluster:
        with checklist.trying("topics"):
            cluster.inputs(topology)
        inputs = topology.inputs_among(cluster.partitions) & cluster.partitions.keys()
        for name in sorted(topology.outputs_of(inputs)):
            with checklist.trying(f"output {name}"):
                exists = name in cluster.partitions
                if exists and (concern := await cluster.examine(name, topology, inputs)):
                    checklist.doubted(f"output {name}", concern)
                else:
                    checklist.passed(f"output {name}", "it exists" if exists else "to be created")
        for name in sorted(inputs):
            with checklist.trying(f"input {name}"):
                if pipeline is None:
                    checklist.doubted(f"input {name}", "it exists, but cannot be read until start-up passes")
                    continue
                async with TopicReader.open(connection) as reader:
                    await _check_input(cluster.partitions_of(name), reader, pipeline, options.samples, checklist)


async def _check_input(
    partitions: "list[TopicPartition]", reader: "TopicReader", pipeline: "Pipeline", samples: int, checklist: _Checklist
) -> None:
    subject, spans = f"input {partitions[0].topic}", await reader.spans(partitions)
    outcomes = [pipeline.inspect(record) for record in await reader.latest(spans, samples)]
    if not outcomes:
        checklist.doubted(subject, "it is empty, so nothing shows whether its records can be read")
        return
    lines = "".join(f"\n        {_describe(outcome)}" for outcome in outcomes)
    if all(outcome.kind == "bad" for outcome in outcomes):
        raise DeadpanError(f"none of its latest records can be read; see its mapping{lines}")
    if not any(map(_has_text, outcomes)):
        # A few deletions or notices in a row are ordinary.
        async for records, _ in reader.read({key: span[-RECORDS_SEARCHED:] for key, span in spans.items()}):
            if earlier := next(filter(_has_text, map(pipeline.inspect, records)), None):
                lines += f"\n        {_describe(earlier)}"
                break
        else:
            raise DeadpanError(f"none of its latest records holds a post with text; see its mapping{lines}")
    checklist.passed(subject, f"{len(partitions)} partitions{lines}")


def _has_text(outcome: "Outcome") -> bool:
    return any(post.text.strip() for post in outcome.posts)


def _describe(outcome: "Outcome") -> str:
    position, posts = f"{outcome.record.partition}:{outcome.record.offset}", outcome.posts
    if outcome.kind != "flagged":
        return f"{position} {'dead letter' if outcome.kind == 'bad' else 'passed over'}: {outcome.reason}"
    first = f", the first {_show(posts[0])}" if posts else ""
    return f"{position} post {_show(posts[0])}" if len(posts) == 1 else f"{position} {len(posts)} posts{first}"


def _show(post: "Post") -> str:
    """`repr` escapes whatever in a post could steer the terminal."""
    values = ((name, getattr(post, name)) for name in ("id", "lang", "country", "parent_id", "context", "text"))
    return " ".join(f"{name}={value[:CHARACTERS_SHOWN]!r}" for name, value in values if value is not None)
