"""`deadpan check`."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pydantic import Field

from deadpan.cli import run
from deadpan.errors import BadRecordError, DeadpanError

if TYPE_CHECKING:
    from deadpan.kafka.records import Record
    from deadpan.kafka.topics import Topology
    from deadpan.pipeline import Pipeline
    from deadpan.records.post import Post

CHARACTERS_SHOWN = 80


class Options(run.Options):
    """Try what the worker would use with these options, and show how each topic's latest records would be read.

    It creates, writes and commits nothing. The exit status is 1 if anything fails.
    """

    samples: int = Field(3, ge=1, le=1000, description="How many records of each topic to show.")


class _Checklist:
    def __init__(self) -> None:
        self.has_failed = False

    def passed(self, subject: str, detail: str) -> None:
        print(f"ok    {subject}: {detail}", flush=True)

    @contextlib.contextmanager
    def trying(self, subject: str) -> Iterator[None]:
        try:
            yield
        except (DeadpanError, OSError) as error:
            self.has_failed = True
            print(f"FAIL  {subject}: {error}", flush=True)


def main(options: Options) -> int:
    import asyncio

    from deadpan.kafka import logs
    from deadpan.pipeline import Pipeline

    logs.silence()
    checklist, topology, pipeline = _Checklist(), options.topology(), None
    checklist.passed("config", f"group {options.group}, mode {options.mode}")
    with contextlib.ExitStack() as stack:
        with checklist.trying("start-up"):
            pipeline = stack.enter_context(contextlib.closing(Pipeline(options, topology.output_for)))
            checklist.passed("bundles", ", ".join(route.model for route in pipeline.classifier.routes.values()))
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
    from deadpan.kafka.browser import Browser
    from deadpan.kafka.connection import connect
    from deadpan.kafka.topics import Cluster

    connection = await connect(options)
    checklist.passed("brokers", f"{', '.join(options.brokers)} ({connection['security_protocol']})")
    async with Cluster.open(connection) as cluster:
        with checklist.trying("topics"):
            cluster.inputs(topology)
        inputs = topology.inputs_among(cluster.partitions) & cluster.partitions.keys()
        for name in sorted(topology.outputs_of(inputs)):
            with checklist.trying(f"output {name}"):
                if name == options.dead_letter:
                    await cluster.check_dead_letter(name)
                checklist.passed(f"output {name}", "it exists" if name in cluster.partitions else "to be created")
        for name in sorted(inputs):
            with checklist.trying(f"input {name}"):
                async with Browser.open(connection) as browser:
                    records = await browser.latest(name, cluster.partitions[name], options.samples)
                readings = [_read(pipeline, record) for record in records] if pipeline else []
                lines = "".join(f"\n        {line}" for _, line in readings)
                if readings and not any(is_readable for is_readable, _ in readings):
                    raise DeadpanError(f"none of its latest records can be read; see its mapping{lines}")
                checklist.passed(f"input {name}", f"{cluster.partitions[name]} partitions{lines}")


def _read(pipeline: "Pipeline", record: "Record") -> tuple[bool, str]:
    place = f"{record.partition}:{record.offset}"
    try:
        reading = pipeline.read(record)
    except BadRecordError as error:
        return False, f"{place} dead letter: {error}"
    if not isinstance(reading, list):
        return True, f"{place} passed over: {reading.reason}"
    first = f", the first {_show(reading[0])}" if reading else ""
    return True, f"{place} post {_show(reading[0])}" if len(reading) == 1 else f"{place} {len(reading)} posts{first}"


def _show(post: "Post") -> str:
    """`repr` escapes whatever in a post could steer the terminal."""
    values = ((name, getattr(post, name)) for name in ("id", "lang", "country", "parent_id", "context", "text"))
    return " ".join(f"{name}={value[:CHARACTERS_SHOWN]!r}" for name, value in values if value is not None)
