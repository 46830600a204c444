"""Train the three published systems with `deadpan train`, and print their test scores from `deadpan evaluate`."""

import argparse
import contextlib
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

from corpora import Corpora, write_rows
from deadpan.classify.text import prepare
from deadpan.cli.main import main as run_command
from deadpan.tuning.card import table

SEEDS = (0, 1, 2)
VARIANTS = ("ES", "MX", "CU")


def deadpan(*arguments: object) -> None:
    with contextlib.redirect_stdout(sys.stderr):
        if status := run_command([str(argument) for argument in arguments]):
            raise SystemExit(status)


@dataclass
class Recipes:
    corpora: Corpora
    out: Path

    def courier(self) -> Iterator[str]:
        rows = []
        for name, options in (("courier", ()), ("courier-bootstrap", ("--bootstrap",))):
            bundle = self.train(name, "courier", "en", "en-sarc", "--encoder", "FacebookAI/roberta-base", *options)
            raised = self.out / "raised"
            deadpan("calibrate", self.dev("en-sarc"), "--models", bundle, "--precision", 0.9, "--out", raised)
            scores = self.evaluate(raised / name, "en", self.file("en-sarc.test"))
            balanced, cautious = (scores["points"][point] for point in ("balanced", "cautious"))
            figures = balanced["macro_f1"], cautious["precision"], cautious["recall"], scores["recall_at_precision_90"]
            rows.append([name, *map(spell, figures)])
        yield table(["Bundle", "Macro-F1", "Precision", "Recall", "Recall at precision 0.90"], rows)

    def aspie96(self) -> Iterator[str]:
        bundles = (self.train(f"aspie96-{seed}", "aspie96", "it", "it-ironita", "--seed", seed) for seed in SEEDS)
        points = [self.evaluate(b, "it", self.file("it-ironita.test"))["points"]["balanced"] for b in bundles]
        tasks = ("macro_f1", "three_way_f1")
        rows = [[str(seed), *(spell(point[task]) for task in tasks)] for seed, point in zip(SEEDS, points, strict=True)]
        rows.append(["mean", *(f"{mean(point[task]['value'] for point in points):.3f}" for task in tasks)])
        yield table(["Seed", "Task A", "Task B"], rows)

    def scomodi(self) -> Iterator[str]:
        lexicons = self.corpora.folder / "lexicons"
        options = (
            *("--encoder", "FacebookAI/xlm-roberta-base"),
            *("--emotion-lexicons", lexicons / "SEL.txt"),
            *("--affect-lexicon", lexicons / "sdal.csv"),
            *("--abusive-lexicons", lexicons / "hurtlex_ES.tsv"),
        )
        for variant in VARIANTS:
            route, corpus = f"es-{variant}", f"es-{variant}-irosva"
            bundle = self.train(f"scomodi-{variant}", "scomodi", route, corpus, *options)
            seen = {prepare(row["text"]) for row in self.corpora.read(f"labelled/{corpus}.train")}
            unseen = [row for row in self.corpora.read(f"labelled/{corpus}.test") if prepare(row["text"]) not in seen]
            tests = self.file(f"{corpus}.test"), write_rows(self.out / f"{corpus}.unseen.jsonl", unseen)
            scores = [self.evaluate(bundle, route, test)["points"]["balanced"]["macro_f1"] for test in tests]
            yield table(["Route", "Macro-F1", "Without texts also in training"], [[route, *map(spell, scores)]])
            card = (bundle / "card.md").read_text(encoding="utf-8")
            yield card.partition("## Ablation")[2].partition("\n## ")[0].strip()

    def train(self, name: str, architecture: str, route: str, corpus: str, *options: object) -> Path:
        bundle = self.out / name
        if not bundle.exists():
            data = self.file(f"{corpus}.train"), "--dev", self.dev(corpus)
            deadpan("train", *data, "--architecture", architecture, "--route", route, "--out", bundle, *options)
        return bundle

    def evaluate(self, bundle: Path, route: str, test: Path) -> Any:
        report = self.out / f"{bundle.name}.{test.stem}.json"
        deadpan("evaluate", test, "--models", bundle, "--route", route, "--json-out", report, "--html-out", "")
        return json.loads(report.read_bytes())["routes"][route]

    def dev(self, corpus: str) -> Path:
        """The rows on which the shipped bundles choose too. `train` leaves them out of the fit."""
        return write_rows(self.out / f"{corpus}.dev.jsonl", self.corpora.choosing(corpus[:2])[corpus])

    def file(self, name: str) -> Path:
        return self.corpora.folder / "labelled" / f"{name}.jsonl"


def spell(estimate: dict[str, float]) -> str:
    return "{value:.3f} ({low:.3f} to {high:.3f})".format_map(estimate)


def main() -> None:
    systems = ["courier", "aspie96", "scomodi"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, required=True, help="The folder that holds labelled/ and lexicons/.")
    parser.add_argument("--out", type=Path, required=True, help="For the bundles. Any already there are kept.")
    parser.add_argument("--only", nargs="+", choices=systems, default=systems)
    options = parser.parse_args()
    recipes = Recipes(Corpora(options.corpora), options.out)
    for system in options.only:
        print(f"## {system}", *getattr(recipes, system)(), sep="\n\n", end="\n\n", flush=True)


if __name__ == "__main__":
    main()
