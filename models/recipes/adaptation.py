"""What `train --start-from accurate` gains from 100, 300 and 1,000 labels on a feed that the model never saw.

python models/recipes/adaptation.py --corpora DIR --work DIR

The commercial bundles never saw either feed. Half the labelled posts are its most suspect, as in a review, and
half are drawn at random.
"""

import argparse
import random
import time
from pathlib import Path

import numpy as np

from corpora import BUCKETS, Corpora, Rows, half, kind_of, write_rows
from deadpan.tuning.card import table
from figures import Bench
from papers import deadpan

SIZES = (100, 300, 1_000)
FEEDS = {"airline": "feeds/en-airlines", "everyday": "labelled/en-ptacek"}
FEED_ROWS = 4_500


def held_out(corpora: Corpora, feed: str) -> tuple[Rows, Rows]:
    """The feed's mock praise and its sincere praise, of which none was fitted or set a threshold."""
    rows = corpora.read(f"{feed}.dev")
    if "ptacek" in feed:  # Few of its sincere tweets have a model label, so other everyday tweets stand in.
        rows, praise = half(rows, "test"), half(corpora.read("labelled/en-sentiment.dev"), "test")
    else:
        rows, praise = rows + [row for row in corpora.read(f"{feed}.train") if row["bucket"] in BUCKETS["test"]], rows
    return [row for row in rows if row["kind"] == "mock praise"], [row for row in praise if kind_of(row) == "praise"]


def measure(bench: Bench, mock: Rows, praise: Rows) -> list[str]:
    shares = [bench.inverted(rows).mean() for rows in (mock, praise, bench.written("en", "mock praise"))]
    return [f"{shares[0]:.0%}", f"{shares[1]:.1%}", f"{shares[2]:.0%}"]


def labelled(rows: Rows) -> Rows:
    return [
        {"text": row["text"], "lang": "en", "irony": int(kind in ("mock praise", "irony"))}
        | {"mock_praise": int(kind == "mock praise"), "praise": int(kind == "praise")}
        for row in rows
        if (kind := kind_of(row)) != "unsure"
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpora", type=Path, required=True, help="The folder with feeds/, labelled/ and the rest.")
    parser.add_argument("--work", type=Path, required=True, help="For the label files and the bundles.")
    parser.add_argument("--feed", choices=FEEDS, default="airline")
    options = parser.parse_args()
    corpora, name = Corpora(options.corpora), FEEDS[options.feed]
    before, (mock, praise) = Bench(corpora, commercial=True), held_out(corpora, name)
    feed = [row for row in corpora.fitting(f"{name}.train") if row["kind"]]
    feed = random.Random(0).sample(feed, min(len(feed), FEED_ROWS))
    suspect = [feed[row] for row in np.argsort(-np.nan_to_num(before.score(feed).mock_praise))]
    lines = [["0", *measure(before, mock, praise), ""]]
    for size in SIZES:
        chosen = suspect[: size // 2] + random.Random(0).sample(suspect[size // 2 :], size // 2)
        file, out = write_rows(options.work / f"{size}.jsonl", labelled(chosen)), options.work / str(size)
        began = time.process_time()
        deadpan("train", file, "--start-from", "commercial/accurate", "--route", "en", "--out", out)
        seconds = time.process_time() - began
        lines.append([f"{size:,}", *measure(Bench(corpora, models=out), mock, praise), f"{seconds:.0f}"])
    inverted = [f"Mock praise inverted ({len(mock)})", f"Sincere praise inverted ({len(praise)})"]
    print(table(["Labels", *inverted, "Written mock praise inverted", "CPU seconds"], lines))


if __name__ == "__main__":
    main()
