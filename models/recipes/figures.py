"""Every accuracy, safety and routing figure of the shipped bundles, as Markdown tables.

python models/recipes/figures.py --corpora DIR
"""

import argparse
import random
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from corpora import LANGUAGES, NEVER_FITTED, Corpora, Rows, half, kind_of
from deadpan.classify.classifier import Classifier, Scores
from deadpan.classify.settings import ModelSettings
from deadpan.classify.text import prepare
from deadpan.classify.verdicts import INVERT, KEEP
from deadpan.evaluation import metrics
from deadpan.evaluation.metrics import Column
from deadpan.records.post import Post
from deadpan.training.data.written import written_posts
from deadpan.tuning.card import table

NAMES = {"en": "English", "es": "Spanish", "it": "Italian"}
ROUTES = ("en", "es", "es-ES", "es-MX", "es-CU", "it")
COLUMNS = {
    "`accurate`": {"profile": "accurate"},
    "`fast`": {"profile": "fast"},
    "Commercial `accurate`": {"profile": "accurate", "commercial": True},
    "Commercial `fast`": {"profile": "fast", "commercial": True},
}
BERT = "nlptown/bert-base-multilingual-uncased-sentiment"

Figures = Iterator[tuple[str, str]]


class Bench:
    """One set of bundles, and the rows that it is measured on: `test`, or `dev` while choosing."""

    def __init__(self, corpora: Corpora, split: str = "test", sample: int | None = None, **settings: object) -> None:
        self.corpora, self.split, self._sample = corpora, split, sample
        self._cautious = Classifier(ModelSettings.model_validate(settings))
        self._balanced = cache(lambda: Classifier(ModelSettings.model_validate(settings | {"sensitivity": "balanced"})))

    def sampled(self, rows: Rows) -> Rows:
        return random.Random(0).sample(rows, min(len(rows), self._sample or len(rows)))

    def score(self, rows: Rows, route: str | None = None, balanced: bool = False) -> Scores:
        posts = [Post(row["text"], lang=route or row.get("lang"), context=row.get("context")) for row in rows]
        return (self._balanced() if balanced else self._cautious).score(posts)

    def inverted(self, rows: Rows, route: str | None = None) -> Column:
        return self.score(self.sampled(rows), route).action == INVERT

    def natural(self, lang: str) -> Rows:
        return self.sampled(self.corpora.natural(lang, self.split))

    def written(self, lang: str, kind: str | None = None, replies: bool = False) -> Rows:
        posts = [post for post in written_posts(self.split, lang) if bool(post.context) == replies]
        return [msgspec.to_builtins(post) for post in posts if kind in (None, post.kind)]

    def real_mock_praise(self) -> dict[str, Rows]:
        read, english = self.corpora.read, self.corpora.natural("en", self.split)
        others = [row for name in [*NEVER_FITTED, "labelled/en-besstie.train"] for row in half(read(name), self.split)]
        samples = {
            "English, airline customers": [row for row in english if row["corpus"] == "en-airlines"],
            "English, feeds never trained on": others,
            "English, classic sarcastic tweets": half(read("labelled/en-ptacek.dev"), self.split),
            "Spanish feeds": self.corpora.natural("es", self.split),
            "Italian feeds": self.corpora.natural("it", self.split),
        }
        return {name: _of_kind(rows, "mock praise") for name, rows in samples.items()}


def mock_praise(bench: Bench) -> Figures:
    """Mock praise inverted"""
    for name, rows in bench.real_mock_praise().items():
        yield _share(name, bench.inverted(rows), 0)
    for lang in LANGUAGES:
        yield _share(f"Written, {NAMES[lang]}", bench.inverted(bench.written(lang, "mock praise")), 0)


def sincere(bench: Bench) -> Figures:
    """Sincere posts touched: for Spanish, on the route that touches most"""
    for lang, name in NAMES.items():
        routes, rows = [route for route in ROUTES if route[:2] == lang], bench.corpora.sincere(lang, bench.split)
        praise, neutral = (
            [bench.score(bench.sampled(_of_kind(rows, kind)), r) for r in routes] for kind in ("praise", "neutral")
        )
        yield _share(f"{name} praise, inverted", max((s.action == INVERT for s in praise), key=np.sum))
        yield _share(f"{name} praise, inverted or discounted", max((s.action != KEEP for s in praise), key=np.sum))
        yield _share(f"{name} praise, flagged `ironic`", max((s.ironic for s in praise), key=np.sum))
        yield _share(f"{name} neutral posts, inverted", max((s.action == INVERT for s in neutral), key=np.sum))
        yield _share(f"{name} written praise, inverted", bench.inverted(bench.written(lang, "praise")))


def false_praise(bench: Bench) -> Figures:
    """Real mock praise that a sentiment system reads as positive"""
    samples = bench.real_mock_praise()
    customers, spanish, italian = (samples[name] for name in samples if "customers" in name or name.endswith("feeds"))
    for name, system, rows in (
        ("VADER, airline customers", _vader, customers),
        ("Multilingual BERT, airline customers", _bert, customers),
        ("Multilingual BERT, Spanish and Italian feeds", _bert, spanish + italian),
    ):
        positive = system(tuple(row["text"] for row in rows))
        left = positive & (bench.score(rows).weight > 0)
        yield f"{name} ({len(rows)}): {positive.mean():.0%} alone", f"{left.mean():.0%}"


def parents(bench: Bench) -> Figures:
    """Written replies inverted, and real praise under a video's title"""
    replies = [row for lang in LANGUAGES for row in bench.written(lang, replies=True)]
    mock, praise = (_of_kind(replies, kind) for kind in ("mock praise", "praise"))
    twins = {row["text"] for row in mock} & {row["text"] for row in praise}
    yield _share("A reply, after bad news", bench.inverted([row for row in mock if row["text"] in twins]), 0)
    yield _share("The same, after good news", bench.inverted([row for row in praise if row["text"] in twins]), 0)
    comments = _of_kind(bench.corpora.sincere("it", bench.split), "praise")
    titled = [row | {"context": "Luna Ferri - Tutta l'estate (Video ufficiale)"} for row in comments]
    yield _share("Italian praise, under a title", bench.inverted(titled))


def calibration(bench: Bench) -> Figures:
    """Mean probability over a feed"""
    for lang, name in NAMES.items():
        rows = bench.natural(lang)
        scores = bench.score(rows)
        for field, kinds in (("irony", ("irony", "mock praise")), ("mock_praise", ("mock praise",))):
            truth = np.mean([row["kind"] in kinds for row in rows])
            yield f"{name} `{field}`, where labels give {truth:.3f}", f"{np.nanmean(getattr(scores, field)):.3f}"


def benchmarks(bench: Bench) -> Figures:
    """Benchmarks: macro-F1 with `--sensitivity balanced`"""
    for name, corpus in {
        "IroSvA Spain": "es-ES-irosva",
        "IroSvA Mexico": "es-MX-irosva",
        "IroSvA Cuba": "es-CU-irosva",
        "IronITA A": "it-ironita",
        "SARC, our split": "en-sarc",
        "iSarcasmEval, F1 of ironic": "en-isarcasm",
    }.items():
        official = bench.split == "test"
        rows = bench.sampled(
            bench.corpora.read(f"labelled/{corpus}.test")
            if official
            else bench.corpora.benchmark_dev(corpus[:2])[corpus]
        )
        scores, ironic = bench.score(rows, balanced=True), np.array([bool(row["irony"]) for row in rows])
        metric = metrics.positive_f1 if corpus == "en-isarcasm" else metrics.macro_f1
        yield f"{name} ({len(rows):,})", f"{metric(ironic, scores.ironic):.3f}"
        if corpus == "it-ironita":
            truth = metrics.three_way(ironic, np.array([bool(row["sarcasm"]) for row in rows]))
            yield (
                "IronITA B",
                f"{metrics.macro_f1(truth, metrics.three_way(scores.ironic, scores.sarcastic), classes=3):.3f}",
            )


def routing(bench: Bench) -> Figures:
    """Tweets that declare no language"""
    rows = bench.sampled([row for sample in bench.corpora.language_reporting().values() for row in sample])
    scores, truth = bench.score([{"text": row["text"]} for row in rows]), np.array([row["lang"] for row in rows])
    right = scores.scored & (truth == [destination.lang or "" for destination in scores.destinations])
    yield _share("Ours that reach their route", right[np.isin(truth, LANGUAGES)])
    yield _share("Others that are scored", scores.scored[~np.isin(truth, LANGUAGES)])


def _of_kind(rows: Rows, kind: str) -> Rows:
    return [row for row in rows if row["kind"] == kind or (row["kind"] is None and kind_of(row) == kind)]


def _share(name: str, happened: Column, decimals: int = 1) -> tuple[str, str]:
    return f"{name} ({len(happened):,})", f"{happened.mean():.{decimals}%}" if len(happened) else "-"


@cache
def _vader(texts: tuple[str, ...]) -> Column:
    vader = SentimentIntensityAnalyzer()
    return np.array([vader.polarity_scores(text)["compound"] >= 0.05 for text in texts])


@cache
def _bert(texts: tuple[str, ...]) -> Column:
    from transformers import pipeline

    answers = pipeline("text-classification", BERT)([prepare(text) for text in texts], truncation=True)
    return np.array([answer["label"] in ("4 stars", "5 stars") for answer in answers])


SECTIONS: tuple[Callable[[Bench], Figures], ...] = (
    mock_praise,
    sincere,
    false_praise,
    parents,
    calibration,
    benchmarks,
    routing,
)


def main() -> None:
    sections = {section.__name__: section for section in SECTIONS}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpora", type=Path, required=True, help="The folder with feeds/, labelled/ and the rest.")
    parser.add_argument("--models", type=Path, help="Bundles to put ahead of the shipped ones.")
    parser.add_argument("--columns", type=int, nargs="+", default=range(1, 5), help="Only these, counting from 1.")
    parser.add_argument("--only", choices=sections, nargs="+", default=sections, help="Only these tables.")
    parser.add_argument("--split", choices=("test", "dev"), default="test", help="dev, while choosing a model.")
    parser.add_argument("--sample", type=int, help="For a quick look: at most this many rows of each sample.")
    options = parser.parse_args()
    if not (options.corpora / "labelled").is_dir():
        parser.error(f"{options.corpora} has no folder named labelled")
    corpora = Corpora(options.corpora)
    benches = {
        name: Bench(corpora, options.split, options.sample, models=options.models, **settings)
        for number, (name, settings) in enumerate(COLUMNS.items(), 1)
        if number in options.columns
    }
    for section in map(sections.__getitem__, options.only):
        columns = [dict(section(bench)) for bench in benches.values()]
        rows = ([name, *(column[name] for column in columns)] for name in columns[0])
        print(f"### {section.__doc__}\n\n{table(['', *benches], rows)}\n", flush=True)


if __name__ == "__main__":
    main()
