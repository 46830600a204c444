"""The rows that calibrate the shipped bundles and set their thresholds. None is fitted."""

import random

import numpy as np

from corpora import LANGUAGES, Corpora, Rows, half
from deadpan.classify.heads import IRONY, MOCK_PRAISE
from deadpan.training.data.dataset import Dataset
from deadpan.training.data.written import written
from deadpan.tuning.examples import Examples, joined
from lessons import examples

NEWS_ROWS = 500


def dataset(corpora: Corpora, train: Examples, languages: tuple[str, ...] = LANGUAGES) -> Dataset:
    return Dataset(
        train=train,
        dev=joined(_dev(corpora, lang) for lang in languages),
        sincere=[examples(rows) for lang in languages for rows in _sincere(corpora, lang)],
        traffic=[examples(_traffic(corpora, lang)) for lang in languages],
        natural=joined(examples(corpora.natural(lang, "dev")) for lang in languages),
    )


def _dev(corpora: Corpora, lang: str) -> Examples:
    """The benchmarks speak for irony, and the feeds and the written posts for mock praise."""
    benchmarks = examples([row | {"kind": None} for rows in corpora.benchmark_dev(lang).values() for row in rows])
    real = corpora.natural(lang, "dev")
    if lang == "en":
        real += [row for row in half(corpora.read("labelled/en-ptacek.dev"), "dev") if row["kind"]]
    others = examples(real) + written("dev", lang)
    benchmarks.labels[:, MOCK_PRAISE] = others.labels[:, IRONY] = np.nan
    return (benchmarks + others).at_corpus_odds()


def _sincere(corpora: Corpora, lang: str) -> list[Rows]:
    """Each sample keeps within the limits on its own."""
    rows = corpora.sincere(lang, "dev")
    praise, neutral = ([row for row in rows if row["kind"] == kind] for kind in ("praise", "neutral"))
    if lang == "es":  # Few Spanish posts are labelled neutral, but headlines are.
        neutral += [row for row in corpora.feed("es", "dev") if row["corpus"] == "es-MX-news-tweets"][:NEWS_ROWS]
    return [praise, neutral]


def _traffic(corpora: Corpora, lang: str) -> Rows:
    rows = corpora.feed(lang, "dev")
    if lang == "en":
        rows += random.Random(0).sample(corpora.read("unlabelled/en-tweets"), len(rows))
    return rows
