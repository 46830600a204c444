"""Measure the worker, its rivals and its limit side by side, on a broker of their own. Needs Linux and two cores."""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks import corpus, table
from benchmarks.speed.bench import Bench, share_cores
from benchmarks.speed.feeds import Feeds, describe
from benchmarks.speed.parts.features import features
from benchmarks.speed.parts.formats import formats
from benchmarks.speed.parts.latency import latency
from benchmarks.speed.parts.library import library
from benchmarks.speed.parts.race import race, scaling
from benchmarks.speed.parts.traffic import releases, routes
from kafka_client import KafkaClient
from servers.kafka_broker import KafkaBroker

PARTS = {part.__name__: part for part in (race, releases, routes, latency, scaling, library, formats, features)}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    corpus.add_corpora_option(parser)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), help="These parts, in this order.")
    parser.add_argument(
        "--scale", type=float, default=1, help="Multiplies every count. Below 1 is quicker and noisier."
    )
    arguments = parser.parse_args()
    started, cores = time.monotonic(), share_cores()
    feeds = Feeds(arguments.corpora)
    print(f"{table.machine()}, scale {arguments.scale:g}")
    for name, feed in feeds.distinct().items():
        print(f"{name}: {describe(feed)}")

    with tempfile.TemporaryDirectory(prefix="deadpan-speed-") as folder, KafkaBroker(Path(folder, "kafka")) as broker:
        bench = Bench(KafkaClient(broker.address), Path(folder), cores, feeds, arguments.scale)
        for name in arguments.only:
            began = time.monotonic()
            PARTS[name](bench)
            print(f"\n`{name}` took {time.monotonic() - began:.0f} seconds.")
    print(f"\nMeasured in {(time.monotonic() - started) / 60:.1f} minutes.")


if __name__ == "__main__":
    main()
