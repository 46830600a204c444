"""Each feature on `fast`, through its own interface, on a small input and on one ten times as large."""

import gzip
import resource
import shutil
import subprocess
import time

import pandas as pd

from benchmarks import table
from benchmarks.speed.bench import encoded, peak_megabytes
from deadpan.classify.bundle import SHIPPED

SMALL, GROWTH = 10_000, 10
SCORE = ("-m", "deadpan", "score", "--profile", "fast")
FRAME = "import sys, deadpan, pandas; deadpan.Detector('fast').score_many(pandas.read_parquet(sys.argv[1]))"


def features(bench):
    feed, small = bench.feeds.mixed(), bench.scaled(SMALL)
    posts = [next(feed) | {"sentiment": number % 3 - 1} for number in range(small + GROWTH * small)]
    sizes = posts[:small], posts[small:]
    seconds = (f"CPU seconds, {small:,} posts", f"CPU seconds, {GROWTH * small:,}", "µs for each further post")
    table.heading("Features", "What", *seconds, "Peak MB, small", "Peak MB, large")

    def show(name, measures):
        (few_seconds, few_peak), (many_seconds, many_peak) = measures
        further = 1e6 * (many_seconds - few_seconds) / (len(sizes[1]) - small)
        table.row(
            name, f"{few_seconds:.2f}", f"{many_seconds:.2f}", f"{further:.0f}", round(few_peak), round(many_peak)
        )

    folders = [_write(bench.folder / f"{len(posts)}-posts", posts) for posts in sizes]
    for name, arguments in {
        "`score`, JSON Lines": (*SCORE, "posts.jsonl"),
        "`score`, gzip": (*SCORE, "posts.jsonl.gz"),
        "`score`, Parquet": (*SCORE, "posts.parquet"),
        "`score --out`, CSV": (*SCORE, "posts.jsonl", "--out", "flags.csv"),
        "`score --out`, Parquet": (*SCORE, "posts.jsonl", "--out", "flags.parquet"),
        "`score --out`, Excel": (*SCORE, "posts.jsonl", "--out", "flags.xlsx"),
        "`score_many`, a data frame": ("-c", FRAME, "posts.parquet"),
    }.items():
        show(name, [_run(bench.python(*arguments), folder) for folder in folders])

    candidate = bench.folder / "candidate"
    shutil.copytree(SHIPPED / "en-fast", candidate / "en")
    for name, options in {
        "`run`": {},
        "`run --polarity-field`": {"polarity_field": "sentiment"},
        "`run --review-topic`": {"review_topic": bench.kafka.topic("reviews")},
        "`run --candidate`": {"candidate": candidate},
        "`run --commercial`": {"commercial": True},
    }.items():
        with bench.contestant(**options) as contestant:
            show(name, [(contestant.time(encoded(posts)).cpu, contestant.peak_megabytes()) for posts in sizes])


def _write(folder, posts):
    folder.mkdir()
    lines = b"\n".join(encoded(posts))
    (folder / "posts.jsonl").write_bytes(lines)
    (folder / "posts.jsonl.gz").write_bytes(gzip.compress(lines, compresslevel=6))
    pd.DataFrame(posts).to_parquet(folder / "posts.parquet")
    return folder


def _run(command, folder):
    """The whole process's CPU seconds and peak MB. A child inherits `ru_maxrss`, so its peak is read as it runs."""
    before, peak, log = _children_seconds(), 0, folder / "log"
    with log.open("w") as errors:
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors)
    while process.poll() is None:
        peak = max(peak, peak_megabytes(process.pid))
        time.sleep(0.02)
    if process.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{log.read_text()[-2000:]}")
    return _children_seconds() - before, peak


def _children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
