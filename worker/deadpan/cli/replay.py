"""`deadpan replay`."""

import contextlib

from deadpan.cli import run

REASONS_SHOWN = 5


class Options(run.Options):
    """Put a group's dead letters through again, once their cause is fixed. Give it the worker's own options.

    It starts where the last replay ended. The exit status is 1 if some records are still bad.
    """


def main(options: Options) -> int:
    import asyncio

    from deadpan.kafka import logs
    from deadpan.kafka.replay import replay
    from deadpan.pipeline import Pipeline

    logs.silence()
    topology = options.topology()
    with contextlib.closing(Pipeline(options, topology.output_for)) as pipeline:
        report = asyncio.run(replay(options, topology, pipeline.process))
    print(f"{report.done} replayed, {report.still_bad.total()} still bad")
    for reason, count in report.still_bad.most_common(REASONS_SHOWN):
        print(f"  {count}: {reason}")
    if report.gone:
        print(f"{report.gone} pointed to records that their topic no longer holds")
    if report.foreign:
        print(f"{report.foreign} passed over, because the group {options.group} did not write them; see --group")
    return 1 if report.still_bad or report.gone else 0
