"""Without Kafka: the `score` command as a whole process, and `Detector` inside this one."""

import statistics
import subprocess
import time

import msgspec

from benchmarks import table
from benchmarks.corpus import lengthened
from deadpan import Detector

TEXT = "Oh great, the train is late again. Just what I needed."


def library(bench):
    table.heading("Without Kafka", "What", "`fast`", "`accurate`")
    columns = [_measure(bench, profile, count) for profile, count in (("fast", 100_000), ("accurate", 5_000))]
    for what in columns[0]:
        table.row(what, *(column[what] for column in columns))


def _measure(bench, profile, count):
    posts, file = bench.take(count), bench.folder / "posts.jsonl"
    file.write_bytes(b"".join(msgspec.json.encode(post) + b"\n" for post in posts))
    few, long = posts[:256], lengthened(posts[0], bench.posts)
    detector = Detector(profile)

    def command(*arguments):
        score = bench.python("-m", "deadpan", "score", "--profile", profile, *arguments)
        subprocess.run(score, check=True, stdout=subprocess.DEVNULL)

    def each(seconds, posts):
        return f"{1e6 * seconds / len(posts):,.0f} µs"

    one_text, whole_file = _seconds(lambda: command("--text", TEXT), 5), _seconds(lambda: command(file))
    singly = _seconds(lambda: [detector.score(post) for post in few], 3)
    together = _seconds(lambda: detector.score_many(posts))
    batch, with_long = (_seconds(lambda b=b: detector.score_many(b), 5) for b in (few, [*few[1:], long]))
    return {
        "`deadpan score --text`, whole process": f"{one_text:.2f} s",
        "`deadpan score FILE`, whole process": f"{len(posts):,} posts in {whole_file:.1f} s",
        "`Detector.score`, one post": each(singly, few),
        "`Detector.score_many`": f"{len(posts):,} posts at {each(together, posts)}",
        "A batch of 256": f"{1e3 * batch:.1f} ms",
        "The same, one of them at 40,000 characters": f"{1e3 * with_long:.1f} ms",
    }


def _seconds(work, repeats=1):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)
