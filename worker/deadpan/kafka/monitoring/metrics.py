"""Every metric. Labels hold topic names, routes and our own words, never anything from a record."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import permutations
from typing import Any, get_args

import numpy as np
import prometheus_client as prometheus
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from deadpan.kafka.monitoring.histogram import Histogram
from deadpan.kafka.producing.producer import REFUSED, Receipt
from deadpan.kafka.producing.reviews import Reviews, Sample
from deadpan.kafka.protocols import Pipeline
from deadpan.records.exchange import Outcome
from deadpan.records.flag import Action
from deadpan.review.sampling import PER_MINUTE

SCORE_BOUNDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
SECONDS_BOUNDS = (0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0, 3600.0)


class Tally:
    """One batch's counts. They reach the metrics once the batch is acknowledged."""

    def __init__(self, outcomes: Sequence[Outcome], seconds: float) -> None:
        self.seconds = seconds
        self.outcomes = Counter[tuple[str, str]]([(outcome.record.topic, outcome.kind) for outcome in outcomes])
        """By topic and kind, in the order in which each first appears."""
        self.reasons: dict[str, str | None] = {}
        """Why each topic's last bad record was bad."""
        if any(kind == "bad" for _, kind in self.outcomes):
            self.reasons = {outcome.record.topic: outcome.reason for outcome in outcomes if outcome.kind == "bad"}
        self.timestamps = [stamp for outcome in outcomes if (stamp := outcome.record.timestamp)]
        self.scores: defaultdict[tuple[str | None, str], list[float | None]] = defaultdict(list)
        """By model and action."""
        self.out_of_scale = Counter[str]()
        self.polarity_reasons: dict[str, str | None] = {}
        for outcome in outcomes:
            if outcome.out_of_scale:
                self.out_of_scale[outcome.record.topic] += outcome.out_of_scale
                self.polarity_reasons[outcome.record.topic] = outcome.reason
            for flag in outcome.flags:
                self.scores[flag.model, flag.action].append(flag.irony)
        self.pointers = 0

    def count_refusals(self, receipt: Receipt) -> None:
        self.pointers = receipt.pointers
        for record in receipt.refused:
            self.reasons[record.topic] = REFUSED
            self.outcomes[record.topic, "bad"] += 1
            self.outcomes -= Counter({(record.topic, "flagged"): 1})


class Metrics(Collector):
    def __init__(self, pipeline: Pipeline, reviews: Reviews) -> None:
        prometheus.disable_created_metrics()
        self.registry = prometheus.CollectorRegistry()
        self._pipeline, self._reviews = pipeline, reviews
        self.lags: Callable[[], Mapping[Any, int]] = dict
        self._records = self._counter("records", "Input records whose outcome the broker holds.", "topic", "outcome")
        self._flags = self._counter("flags", "Flags written. A skipped post's route is none.", "route", "action")
        self._pointers = self._counter("dead_letter_pointers", "Dead letters too large to be written whole.")
        self._out_of_scale = self._counter("polarity_out_of_scale", "Posts whose polarity was off its scale.", "topic")
        self._reviewed = self._counter("review_posts", "Posts written to the review topic.", "reason")
        self._unreviewed = self._counter("review_dropped", "Posts chosen for review that the topic did not take.")
        self._compared = self._counter("candidate_posts", "Posts that the candidate also scored.", "route")
        self._disagreements = self._counter(
            "candidate_disagreements", "Those to which it gave another action.", "route", "action", "candidate_action"
        )
        self._candidate_failures = self._counter("candidate_failures", "Batches on which the candidate raised.")
        self.rebalances = self._counter("rebalances", "Assignments of partitions received.")
        self.commit_failures = self._counter("commit_failures", "Commits that were refused or timed out.")
        self.reloads = self._counter("reloads", "Reloads of the bundles.", "result")
        retries = self._counter("outage_retries", "Tries that failed because a service was unreachable.", "service")
        self.kafka_retries, self.registry_retries = retries.labels("kafka"), retries.labels("registry")
        self.seconds_since_progress = prometheus.Gauge(
            "deadpan_seconds_since_progress", "Time with work to do and none committed.", registry=self.registry
        )
        self.paused = prometheus.Gauge(
            "deadpan_topic_paused", "1 while an input is not being read.", ["topic", "reason"], registry=self.registry
        )
        self._scores = self._histogram("irony_score", "Probability of irony.", SCORE_BOUNDS, "route")
        self._latency = self._histogram(
            "latency_seconds", "From a record's timestamp to its outcome's acknowledgement.", SECONDS_BOUNDS
        )
        self._batch_seconds = self._histogram("batch_seconds", "Time to score one batch.", SECONDS_BOUNDS)
        for result in ("ok", "failed"):  # A series that first appears at 1 shows no increase to an alert.
            self.reloads.labels(result)
        for reason in PER_MINUTE:
            self._reviewed.labels(reason)
        self.registry.register(self)
        prometheus.ProcessCollector(registry=self.registry)

    def _counter(self, name: str, meaning: str, *labels: str) -> prometheus.Counter:
        return prometheus.Counter(f"deadpan_{name}", meaning, labels, registry=self.registry)

    def _histogram(self, name: str, meaning: str, bounds: Sequence[float], *labels: str) -> Histogram:
        self.registry.register(histogram := Histogram(f"deadpan_{name}", meaning, bounds, labels))
        return histogram

    def record(self, tally: Tally) -> None:
        if not tally.outcomes:
            return
        for (topic, kind), count in tally.outcomes.items():
            self._records.labels(topic, kind).inc(count)
        for topic in {topic for topic, _ in tally.outcomes}:
            self._out_of_scale.labels(topic).inc(tally.out_of_scale[topic])
        for (model, action), scores in tally.scores.items():
            route = model.partition("/")[0] if model else "none"
            self._flags.labels(route, action).inc(len(scores))
            if model:
                self._scores.observe([score or 0 for score in scores], route)
        self._pointers.inc(tally.pointers)
        self._latency.observe(np.maximum(time.time() - np.array(tally.timestamps, float) / 1000, 0))
        self._batch_seconds.observe([tally.seconds])

    def record_sample(self, sample: Sample) -> None:
        for route in {route for route, _, _ in sample.actions}:
            for served, own in permutations(get_args(Action), 2):
                self._disagreements.labels(route, served, own).inc(sample.actions[route, served, own])
        for (route, _, _), count in sample.actions.items():
            self._compared.labels(route).inc(count)
        if sample.has_candidate_failed:
            self._candidate_failures.inc()
        for reason, count in sample.reasons.items():
            (self._reviewed.labels(reason) if sample.is_written else self._unreviewed).inc(count)

    def collect(self) -> Iterator[Metric]:
        lags = self.lags()
        lag = GaugeMetricFamily("deadpan_lag_records", "Records still to be done.", labels=["topic", "partition"])
        for (topic, partition), count in lags.items():
            lag.add_metric([topic, str(partition)], count)
        yield lag
        yield GaugeMetricFamily("deadpan_assigned_partitions", "Partitions that this worker reads.", len(lags))

        models = GaugeMetricFamily("deadpan_model_info", "The model that serves each route.", labels=["route", "model"])
        for route, model in self._pipeline.models.items():
            models.add_metric([route, model], 1)
        yield models
        trials = GaugeMetricFamily("deadpan_candidate_info", "The candidate for each route.", labels=["route", "model"])
        for route, model in self._reviews.candidate_models.items():
            trials.add_metric([route, model], 1)
        yield trials
        redis = CounterMetricFamily("deadpan_redis", "Redis writes, look-ups and misses.", labels=["event"])
        for event, count in self._pipeline.redis_counts.items():
            redis.add_metric([event], count)
        yield redis
