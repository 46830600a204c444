"""What `train --start-from accurate` gains from 100, 300 and 1,000 labels on a feed that the model never saw.

python models/recipes/adaptation.py --corpora DIR --work DIR

The commercial bundles never saw the airline feed. Half the labelled posts are its most suspect, as in a review, and
half are drawn at random.
"""

import argparse
import random
import time
from pathlib import Path

import numpy as np

from corpora import BUCKETS, Corpora, Rows, kind_of, write_rows
from deadpan.tuning.card import table
from figures import Bench
from papers import deadpan

SIZES = (100, 300, 1_000)
FEED = "feeds/en-airlines"
FEED_ROWS = 4_500


def held_out(corpora: Corpora) -> tuple[Rows, Rows]:
    """The feed's mock praise and its sincere praise, of which none was fitted or set a threshold."""
    rows = corpora.read(f"{FEED}.dev")
    more = [row for row in corpora.read(f"{FEED}.train") if row["bucket"] in BUCKETS["test"]]
    mock = [row for row in rows + more if row["kind"] == "mock praise"]
    return mock, [row for row in rows if kind_of(row) == "praise"]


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
    options = parser.parse_args()
    corpora = Corpora(options.corpora)
    before, (mock, praise) = Bench(corpora, commercial=True), held_out(corpora)
    feed = [row for row in corpora.fitting(f"{FEED}.train") if row["kind"]]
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
