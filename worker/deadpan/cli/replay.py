"""`deadpan replay`."""

import contextlib

from deadpan.cli import run

REASONS_SHOWN = 5


class Options(run.WorkerOptions):
    """Put a group's dead letters through again, once their cause is fixed. Give it the worker's own options.

    It starts where the last replay ended. The exit status is 1 if some records are still bad.
    """


def main(options: Options) -> int:
    import asyncio

    from deadpan.kafka.monitoring import logs
    from deadpan.kafka.tools.replay import replay
    from deadpan.pipeline import Pipeline

    logs.silence()
    topology = options.topology()
    with contextlib.closing(Pipeline(options, topology.output_for)) as pipeline:
        report = asyncio.run(replay(options, topology, pipeline))
    print(f"{report.done} replayed, {report.bad.total()} still bad")
    for reason, count in report.bad.most_common(REASONS_SHOWN):
        print(f"  {count}: {reason}")
    if report.out_of_scale:
        print(f"{report.out_of_scale} posts have a polarity outside its scale; see --polarity-scale")
    if report.stale:
        print(f"{report.stale} passed over, because they were deleted or replaced since")
    if misses := pipeline.redis_counts.get("write_misses"):
        print(f"{misses} writes did not reach Redis; see `deadpan check`")
    if report.gone:
        print(f"{report.gone} pointed to records that their topic no longer holds")
    if report.foreign:
        print(f"{report.foreign} passed over, because the group {options.group} did not write them; see --group")
    return 1 if report.bad or report.gone else 0
