"""Every accuracy, safety, routing and model-cost figure of the shipped bundles, as Markdown tables.

python models/figures.py --corpora DIR
"""

import argparse
import math
import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from recipes.corpora import LANGUAGES, POLARITY, Corpora, Rows
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from deadpan import adjust_polarity
from deadpan.classify.bundle import SHIPPED, find_bundles
from deadpan.classify.classifier import Classifier, Scores
from deadpan.classify.language import LanguageDetector
from deadpan.classify.settings import ModelSettings, Profile
from deadpan.classify.text import prepare
from deadpan.classify.verdicts import INVERT, KEEP
from deadpan.evaluation import metrics
from deadpan.evaluation.metrics import Column, Estimate, estimate
from deadpan.evaluation.table import SCORE, SHARE, figure
from deadpan.records.post import Post
from deadpan.training.data.rows import duplicate_key
from deadpan.tuning.card import table

PROFILES: tuple[Profile, ...] = ("fast", "accurate")
ROUTES = ("en", "it", "es-ES", "es-MX", "es-CU", "es")
IROSVA = ("es-ES-irosva", "es-MX-irosva", "es-CU-irosva")
TEST_SPLITS = {"en": ("en-sarc", "en-isarcasm"), "it": ("it-ironita",), "es": IROSVA}
ADDITIONS = {"a link": "{} https://t.co/a1B2c3D4e5", "a mention": "@maria_92 {}", "a trailing space": "{} "}
INVARIANCE_POSTS = 150
BATCH = 256
CHANGE, MICROSECONDS = "+.1%", ",.1f"


@dataclass(frozen=True)
class Target:
    low: float = -math.inf
    high: float = math.inf

    def text(self, style: str) -> str:
        return f"≥ {self.low:{style}}" if self.low > -math.inf else f"≤ {self.high:{style}}"

    def verdict(self, measured: Estimate) -> str:
        return "met" if self.low <= measured.value <= self.high else "**missed**"


@dataclass(frozen=True)
class Figure:
    name: str
    style: str
    measured: Estimate
    target: Target | None = None


class Bench:
    """One profile's classifier and the corpora. Each sample is scored once."""

    def __init__(self, corpora: Corpora, profile: Profile, models: Path | None, sample: int | None) -> None:
        self.corpora, self.profile, self._sample = corpora, profile, sample
        # Sensitivity moves only `ironic` and `sarcastic`. At the default one, `ironic` is `action != keep`.
        self.classifier = Classifier(ModelSettings(profile=profile, sensitivity="balanced", models=models))
        self._scores: dict[tuple[tuple[str, str | None, str | None], ...], Scores] = {}

    def sampled(self, rows: Rows, size: int | None = None) -> Rows:
        return random.Random(0).sample(rows, min(len(rows), size or len(rows), self._sample or len(rows)))

    def split(self, name: str) -> Rows:
        return self.sampled(self.corpora.read(f"labelled/{name}"))

    def feed(self, route: str) -> Rows:
        return self.sampled([row for row in self.corpora.feed_for_reporting(route[:2]) if row["lang"] == route])

    def score(self, rows: Rows, route: str | None = None) -> Scores:
        key = tuple((row["text"], route or row.get("lang"), row.get("context")) for row in rows)
        if key not in self._scores:
            self._scores[key] = self.classifier.score([Post(text, lang=lang, context=c) for text, lang, c in key])
        return self._scores[key]

    def target(self, fast: Target | None, accurate: Target | None) -> Target | None:
        return fast if self.profile == "fast" else accurate

    def of_default(self, target: Target) -> Target | None:
        """A target for default settings, which give each route its accurate bundle if it has one."""
        return self.target(None, target)


def sincere_praise(bench: Bench) -> Iterator[Figure]:
    """Sincere praise, with default settings"""
    for route in ROUTES:
        for name, rows in bench.corpora.praise_for_reporting(route[:2]).items():
            action = bench.score(bench.sampled(rows), route).action
            about = f"`{route}`, {name} ({len(action):,})"
            yield Figure(f"Inverted: {about}", SHARE, _share(action == INVERT), Target(high=0.01))
            yield Figure(f"Flagged or discounted: {about}", SHARE, _share(action != KEEP), Target(high=0.05))


def irony_caught(bench: Bench) -> Iterator[Figure]:
    """Ironic test posts, with default settings: the mean over each language's splits"""
    for lang, name, wanted in (("en", "English", 0.25), ("es", "Spanish", 0.25), ("it", "Italian", 0.45)):
        splits = [bench.split(f"{split}.test") for split in TEST_SPLITS[lang]]
        actions = [bench.score(rows).action[_labels(rows)] for rows in splits]
        inverted = metrics.estimate_mean(metrics.mean, [[action == INVERT] for action in actions])
        touched = metrics.estimate_mean(metrics.mean, [[action != KEEP] for action in actions])
        yield Figure(f"Inverted: {name}", SHARE, inverted, bench.of_default(Target(low=wanted)))
        yield Figure(f"Flagged or discounted: {name}", SHARE, touched)
    rows = bench.split("en-sarc.test")
    recall = estimate(metrics.recall_at_precision, *_scored(rows, bench.score(rows)), wanted=0.9)
    yield Figure("Recall at precision 0.90: en-sarc.test", SHARE, recall, bench.of_default(Target(low=0.4)))


def sentiment(bench: Bench) -> Iterator[Figure]:
    """Change in the mean absolute error of polarity, once the flags are applied"""
    vader = SentimentIntensityAnalyzer()
    for name, wanted in (("en-sentiment.dev", 0.0), ("en-besstie.dev", -0.05)):
        rows = bench.split(name)
        change = _error_change(bench, rows, [vader.polarity_scores(row["text"])["compound"] for row in rows])
        yield Figure(f"VADER: {name}", CHANGE, change, bench.of_default(Target(high=wanted)))
    rows = [row for row in bench.split("it-sentipolc.dev") if {row["literal"], row["sentiment"]} <= POLARITY.keys()]
    for about, chosen in (("all", rows), ("literally positive", [r for r in rows if r["literal"] == "positive"])):
        change = _error_change(bench, chosen, [POLARITY[row["literal"]] for row in chosen])
        yield Figure(f"Literal against intended polarity: it-sentipolc.dev, {about}", CHANGE, change)


def calibration(bench: Bench) -> Iterator[Figure]:
    """Calibration error, at the base rate in each route's manifest"""
    for route in ROUTES:
        splits = [split for split in TEST_SPLITS[route[:2]] if split.startswith(route)]
        for name, pooled in ({"IroSvA": splits} if route == "es" else {split: [split] for split in splits}).items():
            rows = [row for split in pooled for row in bench.split(f"{split}.test")]
            base_rate = bench.classifier.routes[route].spec.base_rate
            error = estimate(metrics.calibration_error, *_scored(rows, bench.score(rows, route)), base_rate=base_rate)
            yield Figure(f"`{route}`, {name}.test", SCORE, error, bench.of_default(Target(high=0.05)))


def ordinary_feed(bench: Bench) -> Iterator[Figure]:
    """An ordinary feed, with default settings"""
    for route in ROUTES:
        action = bench.score(bench.feed(route)).action
        yield Figure(f"Flagged: `{route}` ({len(action):,})", SHARE, _share(action != KEEP))
        yield Figure(f"Inverted: `{route}`", SHARE, _share(action == INVERT))


def invariance(bench: Bench) -> Iterator[Figure]:
    """Test posts whose action changes, of which half declare no language"""
    splits = [bench.split(f"{split}.test") for splits in TEST_SPLITS.values() for split in splits]
    rows = [row for split in splits for row in bench.sampled(split, INVARIANCE_POSTS)]
    rows = [row | {"lang": None} if index % 2 else row for index, row in enumerate(rows)]
    for name, form in ADDITIONS.items():
        changed = bench.score([row | {"text": form.format(row["text"])} for row in rows])
        yield Figure(f"Adding {name}", SHARE, _share(changed.action != bench.score(rows).action), Target(high=0))


def benchmarks(bench: Bench) -> Iterator[Figure]:
    """Benchmarks: macro-F1 with `--sensitivity balanced`"""

    def measure(name: str, rows: Rows, *wanted: float, metric: Any = metrics.macro_f1, route: str = "") -> Figure:
        target = bench.target(Target(low=wanted[0]), Target(low=wanted[1])) if wanted else None
        return Figure(name, SCORE, estimate(metric, _labels(rows), bench.score(rows, route).ironic), target)

    spain, mexico, cuba = (bench.split(f"{name}.test") for name in IROSVA)
    yield measure("IroSvA Spain", spain, 0.73, 0.75)
    trained = {duplicate_key(prepare(row["text"])) for row in bench.corpora.read("labelled/es-ES-irosva.train")}
    unseen = [row for row in spain if duplicate_key(prepare(row["text"])) not in trained]
    yield measure(f"IroSvA Spain, less the {len(spain) - len(unseen)} texts also in training", unseen)
    yield measure("IroSvA Mexico", mexico, 0.69, 0.72)
    yield measure("IroSvA Cuba", cuba, 0.70, 0.73)
    yield measure("IroSvA, all three, on the plain `es` route", spain + mexico + cuba, route="es")
    italian = bench.split("it-ironita.test")
    yield measure("IronITA A", italian, 0.735, 0.77)
    scores = bench.score(italian)
    truth = metrics.three_way(_labels(italian), _labels(italian, "sarcasm"))
    task_b = estimate(metrics.macro_f1, truth, metrics.three_way(scores.ironic, scores.sarcastic), classes=3)
    yield Figure("IronITA B", SCORE, task_b, bench.target(Target(low=0.50), Target(low=0.54)))
    sarc = bench.split("en-sarc.test")
    yield measure("SARC, our split", sarc, 0.72, 0.75)
    if bench.classifier.routes["en"].uses_context:
        yield measure("SARC, without the parent's text", [row | {"context": None} for row in sarc])
    tweets = bench.split("en-isarcasm.test")
    yield measure("iSarcasmEval (F1 of ironic)", tweets, 0.45, 0.52, metric=metrics.positive_f1)


def parents(bench: Bench) -> Iterator[Figure]:
    """Replies with and without their parent's text: area under the ROC curve"""
    for name in ("en-sarc.dev", "en-multipico.dev", "es-multipico.dev", "it-multipico.dev"):
        replies = bench.split(name)
        for about, rows in (("with", replies), ("without", [row | {"context": None} for row in replies])):
            yield Figure(f"{name}, {about}", SCORE, estimate(metrics.roc_auc, *_scored(rows, bench.score(rows))))


def variants(bench: Bench) -> Iterator[Figure]:
    """Spanish and Mexican replies of es-multipico.dev: balanced macro-F1"""
    rows = [row for row in bench.split("es-multipico.dev") if row["variety"] in ("es", "mx")]
    known = [row | {"lang": f"es-{row['variety'].upper()}"} for row in rows]
    for name, routed in (("On the plain `es` route", rows), ("On their true variant's route", known)):
        yield Figure(name, SCORE, estimate(metrics.macro_f1, _labels(rows), bench.score(routed).ironic))


def cost(bench: Bench) -> Iterator[Figure]:
    """CPU time in the model, in µs a post of an ordinary feed"""
    spent, sizes, target = [], [], bench.target(Target(high=30), Target(high=1300))
    for route in ROUTES:
        texts = [text for row in bench.feed(route) if (text := prepare(row["text"]))]
        logits = partial(_logits_without_parents, bench.classifier, route)
        spent.append(_time(logits, texts))
        sizes.append(len(texts))
        yield Figure(f"`{route}` ({len(texts):,})", MICROSECONDS, spent[-1], target)
    mean = float(np.average([each.value for each in spent], weights=sizes))
    yield Figure("All of those posts", MICROSECONDS, Estimate(mean, math.nan, math.nan), target)


def routing(bench: Bench) -> Iterator[Figure]:
    """Routing of tweets that declare no language"""
    samples = {name: bench.sampled(rows) for name, rows in bench.corpora.language_reporting().items()}
    everything = [row for rows in samples.values() for row in rows]
    for name, rows in {"both corpora": everything, **samples}.items():
        scores = bench.score([{"text": row["text"]} for row in rows])
        truth = np.array([row["lang"] for row in rows])
        right = scores.scored & (truth == [destination.lang or "" for destination in scores.destinations])
        supported = np.isin(truth, LANGUAGES)
        reach, leak = (Target(low=0.95), Target(high=0.05)) if rows is everything else (None, None)
        yield Figure(f"Ours that reach their language: {name}", SHARE, _share(right[supported]), reach)
        for lang in LANGUAGES if rows is everything else ():
            yield Figure(f"… `{lang}` ({(truth == lang).sum():,})", SHARE, _share(right[truth == lang]))
        yield Figure(f"Others that are scored: {name}", SHARE, _share(scores.scored[~supported]), leak)
    seconds = _time(LanguageDetector().detect, [prepare(row["text"]) for row in everything])
    yield Figure("CPU time, in µs a post", MICROSECONDS, seconds, Target(high=25))


def size(bench: Bench) -> Iterator[Figure]:
    """Size"""
    files = [file for bundle in find_bundles(SHIPPED) for file in bundle.folder.iterdir()]
    megabytes = sum(file.stat().st_size for file in files) / 1e6
    yield Figure("All shipped bundles, in MB", ".1f", Estimate(megabytes, math.nan, math.nan), Target(high=95))


def _labels(rows: Rows, field: str = "irony") -> Column:
    return np.array([bool(row[field]) for row in rows], dtype=bool)


def _scored(rows: Rows, scores: Scores) -> tuple[Column, Column]:
    """A skipped post is never flagged, so it ranks last."""
    return _labels(rows), np.nan_to_num(scores.irony)


def _share(happened: Column) -> Estimate:
    return estimate(metrics.mean, happened)


def _error_change(bench: Bench, rows: Rows, polarities: Sequence[float]) -> Estimate:
    truth = np.array([POLARITY[row["sentiment"]] for row in rows])
    adjusted = list(map(adjust_polarity, polarities, bench.score(rows).weight.tolist()))

    def change(before: Column, after: Column, weights: Column) -> float:
        return metrics.mean(after, weights) / (metrics.mean(before, weights) or math.nan) - 1

    return estimate(change, np.abs(truth - polarities), np.abs(truth - adjusted))


def _logits_without_parents(classifier: Classifier, route: str, texts: Sequence[str]) -> Column:
    return classifier.routes[route].logits(texts, [None] * len(texts))


def _time(work: Callable[[Sequence[str]], object], texts: Sequence[str]) -> Estimate:
    """Each batch is run once, as in serving. The interval is over batches."""
    work(texts[:8])
    spent, sizes = [], []
    for start in range(0, len(texts), BATCH):
        batch = texts[start : start + BATCH]
        began = time.process_time()
        work(batch)
        spent.append((time.process_time() - began) * 1e6)
        sizes.append(len(batch))

    def per_post(spent: Column, sizes: Column, weights: Column) -> float:
        return metrics.mean(spent, weights) / metrics.mean(sizes, weights)

    return estimate(per_post, np.array(spent), np.array(sizes))


def _markdown(columns: dict[str, Iterable[Figure]]) -> str:
    """Each column is a profile's figures, with their targets beside them."""
    by_name = [{part.name: part for part in figures} for figures in columns.values()]
    targeted = any(part.target for figures in by_name for part in figures.values())

    def cells(part: Figure | None) -> list[str]:
        goal = f"{part.target.text(part.style)} {part.target.verdict(part.measured)}" if part and part.target else ""
        return [figure(part.measured, part.style) if part else "", goal][: 1 + targeted]

    names = dict.fromkeys(name for figures in reversed(by_name) for name in figures)
    headings = [heading for name in columns for heading in [name, "Target"][: 1 + targeted]]
    return table(["", *headings], ([name, *(c for f in by_name for c in cells(f.get(name)))] for name in names))


SECTIONS = (sincere_praise, irony_caught, sentiment, calibration, ordinary_feed, invariance)
SECTIONS += (benchmarks, parents, variants, cost)
SHARED_SECTIONS = (routing, size)


def main() -> None:
    sections = {section.__name__: section for section in SECTIONS + SHARED_SECTIONS}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpora", type=Path, required=True, help="The folder with labelled/, unlabelled/, langid/.")
    parser.add_argument("--models", type=Path, help="Bundles to put ahead of the shipped ones.")
    parser.add_argument("--profile", choices=PROFILES, help="Only this profile.")
    parser.add_argument("--only", choices=sections, nargs="+", default=sections, help="Only these tables.")
    parser.add_argument("--sample", type=int, help="For a quick look: at most this many rows of each file.")
    options = parser.parse_args()
    if not (options.corpora / "labelled").is_dir():
        parser.error(f"{options.corpora} has no folder named labelled")
    corpora = Corpora(options.corpora)
    profiles = [options.profile] if options.profile else PROFILES
    benches = [Bench(corpora, profile, options.models, options.sample) for profile in profiles]
    sample = f" **On samples of at most {options.sample:,} rows.**" if options.sample else ""
    print(f"Brackets hold 95% intervals from {metrics.RESAMPLES:,} bootstrap resamples.{sample}\n")
    served = [[f"`{route}`", *(f"`{bench.classifier.routes[route].model}`" for bench in benches)] for route in ROUTES]
    print(table(["Route", *(f"`{profile}`" for profile in profiles)], served))
    for section in map(sections.__getitem__, options.only):
        columns = {f"`{bench.profile}`": section(bench) for bench in benches}
        if section in SHARED_SECTIONS:
            columns = {"Measured": section(benches[0])}
        print(f"\n### {section.__doc__}\n\n{_markdown(columns)}", flush=True)


if __name__ == "__main__":
    main()
