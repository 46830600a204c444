"""Without Kafka: the `score` command as a whole process, and `Detector` inside this one."""

import statistics
import subprocess
import time
from functools import partial
from itertools import islice

from benchmarks import table
from benchmarks.corpus import lengthened
from benchmarks.speed.bench import encoded
from deadpan import Detector

BATCH = 256
TEXT = "Oh great, the train is late again. Just what I needed."


def library(bench):
    table.heading("Without Kafka", "What", "`fast`", "`accurate`")
    columns = [_measure(bench, profile, count) for profile, count in (("fast", 100_000), ("accurate", 5_000))]
    for what in columns[0]:
        table.row(what, *(column[what] for column in columns))


def _measure(bench, profile, count):
    feed, file, detector = bench.feeds.mixed(), bench.folder / "posts.jsonl", Detector(profile)
    posts = bench.take(feed, count)
    file.write_bytes(b"\n".join(encoded(posts)))
    detector.score_many(bench.feeds.warm_up)

    def command(arguments, cores=None):
        score = bench.python("-m", "deadpan", "score", "--profile", profile, *arguments, cores=cores)
        subprocess.run(score, check=True, stdout=subprocess.DEVNULL)

    def batches():
        return [list(islice(feed, BATCH)) for _ in range(3)]

    one_text, one_core = _seconds(command, [("--text", TEXT)] * 3), _seconds(command, [[file]])
    every_core = _seconds(partial(command, cores=bench.cores), [[file]])
    singly = _seconds(lambda batch: [detector.score(post) for post in batch], batches()) / BATCH
    together = _seconds(detector.score_many, [posts]) / len(posts)
    plain = _seconds(detector.score_many, batches())
    with_long = _seconds(detector.score_many, [[lengthened(first, rest), *rest] for first, *rest in batches()])
    return {
        "`deadpan score --text`, whole process": f"{one_text:.2f} s",
        "`deadpan score FILE`, whole process, one core": f"{len(posts):,} posts in {one_core:.1f} s",
        f"The same, {len(bench.cores)} cores": f"{every_core:.1f} s",
        "`Detector.score`, one post": f"{1e6 * singly:,.0f} µs",
        "`Detector.score_many`, each post": f"{1e6 * together:,.0f} µs",
        f"A batch of {BATCH}": f"{1e3 * plain:.1f} ms",
        "The same, one of them at 40,000 characters": f"{1e3 * with_long:.1f} ms",
    }


def _seconds(work, inputs):
    """The median over the inputs."""
    times = []
    for given in inputs:
        started = time.perf_counter()
        work(given)
        times.append(time.perf_counter() - started)
    return statistics.median(times)
