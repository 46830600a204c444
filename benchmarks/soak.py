"""One worker's memory over time: under a steady feed, and while it works off a large backlog."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks import corpus, table
from benchmarks.faults.trial import Trial
from kafka_client import KafkaClient
from servers.kafka_broker import KafkaBroker

STEPS = 10
FLAT = 1.10
"""Memory is flat if its peak in the last half is within this factor of its peak in the first."""


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    corpus.add_corpora_option(parser)
    parser.add_argument("--minutes", type=float, default=30, help="Length of the soak; 0 for none.")
    parser.add_argument("--rate", type=int, default=1000, help="Posts a second during the soak.")
    parser.add_argument("--backlog", type=int, default=1_500_000, help="Posts waiting at the start; 0 for none.")
    parser.add_argument("--profile", choices=("fast", "accurate"), default="fast")
    arguments = parser.parse_args()
    posts = corpus.posts(arguments.corpora, ordinary=True)
    next(posts)  # Reads the corpora before any clock runs.
    print(table.machine())

    passed = True
    with tempfile.TemporaryDirectory(prefix="deadpan-soak-") as folder, KafkaBroker(Path(folder, "kafka")) as broker:
        for measure, amount in ((soak, arguments.minutes), (backlog, arguments.backlog)):
            if amount:
                kafka = KafkaClient(broker.address)
                with Trial(kafka, Path(folder), posts, arguments.rate, profile=arguments.profile) as trial:
                    passed &= judge(trial, measure(trial, amount))
    return 0 if passed else 1


def soak(trial, minutes):
    table.heading(f"{minutes:g} minutes at {trial.feed.rate:,} posts a second", "Minute", "Records done", "Peak MB")
    trial.resize(1)
    started = time.monotonic()
    with trial.feed:
        return watch(trial, lambda: (time.monotonic() - started) / 60, minutes)


def backlog(trial, count):
    table.heading(f"A backlog of {count:,} posts", "Percent", "Records done", "Peak MB")
    for sent in range(0, count, 50_000):
        trial.feed.send_mixed(min(50_000, count - sent))
        trial.feed.flush()
    trial.resize(1)
    return watch(trial, lambda: 100 * sum(trial.committed().values()) / count, 100)


def watch(trial, progress, end):
    """The peak resident memory in each of `STEPS` equal steps of progress."""
    worker, peaks = psutil.Process(trial.workers[0].process.pid), []
    for step in range(1, STEPS + 1):
        peak = worker.memory_info().rss
        while progress() < end * step / STEPS:
            trial.sleep(0.5)
            peak = max(peak, worker.memory_info().rss)
        peaks.append(peak)
        table.row(f"{end * step / STEPS:g}", sum(trial.committed().values()), round(peak / 1e6))
    return peaks


def judge(trial, peaks):
    trial.settle()
    audit, growth = trial.checker.audit(), max(peaks[STEPS // 2 :]) / max(peaks[: STEPS // 2])
    print(f"\n{audit.posts:,} posts: {audit.lost} lost, {audit.wrong} wrong, {audit.duplicates} duplicates.")
    print(f"Memory in the last half was {growth:.2f} times that in the first.")
    return growth <= FLAT and not (audit.lost or audit.wrong or audit.duplicates or trial.exits)


if __name__ == "__main__":
    sys.exit(main())
