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

from corpora import Corpora, Rows, kind_of, write_rows
from deadpan.tuning.card import table
from figures import Bench
from papers import deadpan

SIZES = (100, 300, 1_000)


def measure(bench: Bench) -> list[str]:
    feed = bench.corpora.read("feeds/en-airlines.dev")
    shares = [
        bench.inverted([row for row in feed if kind_of(row) == kind]).mean() for kind in ("mock praise", "praise")
    ]
    others = bench.inverted(bench.written("en", "mock praise")).mean()
    return [f"{shares[0]:.0%}", f"{shares[1]:.1%}", f"{others:.0%}"]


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
    before, feed = Bench(corpora, commercial=True), corpora.fitting("feeds/en-airlines.train")
    suspect = [feed[row] for row in np.argsort(-np.nan_to_num(before.score(feed).mock_praise))]
    lines = [["0", *measure(before), ""]]
    for size in SIZES:
        chosen = suspect[: size // 2] + random.Random(0).sample(suspect[size // 2 :], size // 2)
        file, out, began = (
            write_rows(options.work / f"{size}.jsonl", labelled(chosen)),
            options.work / str(size),
            time.process_time(),
        )
        deadpan("train", file, "--start-from", "commercial/accurate", "--route", "en", "--out", out)
        seconds = time.process_time() - began
        lines.append([f"{size:,}", *measure(Bench(corpora, models=out)), f"{seconds:.0f}"])
    headings = [
        "Labels",
        "Mock praise inverted",
        "Sincere praise inverted",
        "Written mock praise inverted",
        "CPU seconds",
    ]
    print(table(headings, lines))


if __name__ == "__main__":
    main()
