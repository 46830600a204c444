"""Measure the worker, its rivals and its limit side by side, on a broker of their own. Needs Linux and two cores."""

import argparse
import itertools
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks import corpus, table
from benchmarks.speed.bench import WARM_UP, Bench, share_cores
from benchmarks.speed.formats import formats
from benchmarks.speed.latency import latency
from benchmarks.speed.library import library
from benchmarks.speed.race import ROUND, ROUNDS, race, scaling
from kafka_client import KafkaClient
from servers.kafka_broker import KafkaBroker

PARTS = {part.__name__: part for part in (race, scaling, latency, formats, library)}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    corpus.add_corpora_option(parser)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument(
        "--scale", type=float, default=1, help="Multiplies every count. Below 1 is quicker and noisier."
    )
    arguments = parser.parse_args()
    started, cores = time.monotonic(), share_cores()
    count = int(ROUNDS * ROUND * max(arguments.scale, 1)) + WARM_UP
    posts = list(itertools.islice(corpus.posts(arguments.corpora, ordinary=True), count))
    print(table.machine())
    characters = sum(len(post["text"]) for post in posts) / count
    print(f"{count:,} distinct posts, of {characters:.0f} characters on average")
    tags = Counter(post["lang"] for post in posts if "lang" in post)
    print("Languages:", ", ".join(f"{tag} {number / tags.total():.0%}" for tag, number in tags.most_common()))

    with tempfile.TemporaryDirectory(prefix="deadpan-speed-") as folder, KafkaBroker(Path(folder, "kafka")) as broker:
        bench = Bench(KafkaClient(broker.address), Path(folder), cores, posts, arguments.scale)
        for name in arguments.only:
            PARTS[name](bench)
    print(f"\nMeasured in {(time.monotonic() - started) / 60:.1f} minutes.")


if __name__ == "__main__":
    main()
