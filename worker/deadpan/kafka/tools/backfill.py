"""Flags the records of a range of time. It joins no group and commits nothing, so it can run beside the workers."""

import time
from collections import Counter
from datetime import datetime

from aiokafka import TopicPartition

from deadpan.kafka.monitoring import logs
from deadpan.kafka.producing.reviews import Reviews
from deadpan.kafka.protocols import Pipeline
from deadpan.kafka.settings import WorkerSettings
from deadpan.kafka.tools.reader import TopicReader
from deadpan.kafka.tools.rescoring import Report, Rescoring
from deadpan.kafka.topology import Topology
from deadpan.records.exchange import Record

PROGRESS_SECONDS = 10


async def backfill(
    settings: WorkerSettings,
    topology: Topology,
    pipeline: Pipeline,
    reviews: Reviews,
    since: datetime | None,
    until: datetime | None,
) -> Report:
    """Of the records that the inputs hold now, those with `since <= timestamp < until`."""
    first = round(since.timestamp() * 1000) if since else 0
    timestamps = range(first, round(until.timestamp() * 1000) if until else 2**63)

    def is_wanted(record: Record) -> bool:
        return max(record.timestamp or 0, 0) in timestamps

    async with Rescoring.open(settings, topology, pipeline) as job, TopicReader.open(job.connection) as reader:
        inputs = job.cluster.inputs(topology)
        created, concerns = await job.cluster.prepare_outputs(topology, inputs)
        logs.configure(settings.log_level, settings.log_format, lambda: False)
        logs.info("started", topics=sorted(inputs), since=since, until=until, created=created, models=pipeline.models)
        for name, concern in concerns.items():
            logs.warning("topic_settings", topic=name, cause=concern)
        spans: dict[TopicPartition, range] = {}
        for topic in sorted(inputs):
            # Timestamps need not rise, so the range's last record may be anywhere up to the topic's end.
            to_the_end = await reader.spans(job.cluster.partitions_of(topic), first)
            spans.update(await job.read_history(topic, to_the_end, is_wanted, skips_edited=False))
        logged_at, totals = time.monotonic(), Counter[str]()
        async for records, _ in reader.read(spans):
            sample = reviews.sample(await job.put_through([record for record in records if is_wanted(record)]))
            await reviews.publish(sample, job.producer)
            if settings.review_topic:
                totals.update(for_review=sample.reasons.total() if sample.is_written else 0)
            if reviews.candidate:
                differing = (count for (_, served, own), count in sample.actions.items() if served != own)
                totals.update(candidate_posts=sample.actions.total(), candidate_disagreements=sum(differing))
            if time.monotonic() - logged_at >= PROGRESS_SECONDS:
                logs.info("progress", done=job.report.done, offsets_in_all=sum(map(len, spans.values())))
                logged_at = time.monotonic()
    report = job.report
    if report.bad:
        logs.warning("dead_letters", reasons=dict(report.bad.most_common(5)))
    if report.out_of_scale:
        logs.warning("polarity_out_of_scale", posts=report.out_of_scale)
    if not (report.done or report.bad or report.stale):
        logs.warning("empty_range", cause="no record has a timestamp in the range; a time with no zone is UTC")
    pipeline.close()  # Redis's last writes are made, or counted as missed.
    if misses := pipeline.redis_counts.get("write_misses"):
        logs.warning("redis_missed", writes=misses)
    logs.info("finished", done=report.done, bad=report.bad.total(), deleted_since=report.stale, **totals)
    logs.silence()
    return report
