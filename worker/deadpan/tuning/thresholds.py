"""Operating points, from calibrated logits of rows that the model was not fitted to."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.heads import MOCK_PRAISE, SARCASM, Logits
from deadpan.classify.manifest import Thresholds
from deadpan.classify.settings import DEFAULT_RISK, RISKS
from deadpan.classify.verdicts import DECIMALS, DISCOUNT_SLOPE, evidence, has_head, irony_logits, probability
from deadpan.tuning.examples import Examples, has_both_classes, log_odds

Column = NDArray[np.float64]

MOST_FLAGGED = 0.05
MOST_DISCOUNTED = 0.02
"""With those inverted. A discounted post is also flagged, so this comes out of `MOST_FLAGGED`."""
LIGHTEST_DISCOUNT = 0.6
"""A weight nearer 1 would change no consumer's verdict, and is not worth publishing."""
NEVER = 1000.0
"""Evidence that no post reaches."""
FEWEST_SINCERE = 30

_STEP = 0.1**DECIMALS


class Sincere(NamedTuple):
    """A sample of posts to leave alone."""

    logits: Logits
    allowance: float = 1
    """How many times the usual shares of it may be touched: over 1 for posts that were made to be hard."""


def fit_thresholds(logits: Logits, dev: Examples, samples: Sequence[Sincere]) -> Thresholds:
    """Each sample, on its own, keeps within every limit. The inversion's weight is left for `fit_weight`."""
    balanced = _balanced(irony_logits(logits), dev)
    cautious = max(balanced, *(_cautious(sample) for sample in samples))

    def at(risk: float) -> float:
        return max(invert_threshold(sample.logits, cautious, risk * sample.allowance) for sample in samples)

    invert = at(DEFAULT_RISK)
    discount = min(invert, at(MOST_DISCOUNTED))
    thresholds = Thresholds(
        balanced=balanced,
        cautious=cautious,
        sarcasm=_sarcasm(logits, dev, balanced),
        invert=invert,
        discount=discount,
        halve=round(discount + log_odds(LIGHTEST_DISCOUNT) / DISCOUNT_SLOPE, DECIMALS),
        invert_weight=-1,
        risk_shifts=tuple((risk, round(at(risk) - invert, DECIMALS)) for risk in RISKS),
    )
    if max(len(sample.logits) for sample in samples) < FEWEST_SINCERE:
        return thresholds.model_copy(update={"invert": NEVER, "discount": NEVER})
    return thresholds


def invert_threshold(logits: Logits, cautious: float, risk: float = DEFAULT_RISK) -> float:
    """The evidence that at most `risk` of posts like these reach."""
    every = evidence(logits)
    # With no mock-praise head, only a post past `cautious` is acted on.
    open_to_action = has_head(logits, MOCK_PRAISE) | (probability(irony_logits(logits)) >= cautious)
    return round(_tail(np.where(open_to_action, every, every.min()), every, risk) + _STEP, DECIMALS)


def just_above(chance: float) -> float:
    """The lowest threshold that a post with this published probability does not reach."""
    return min(1.0, round(chance + _STEP, DECIMALS))


def _cautious(sample: Sincere) -> float:
    irony = irony_logits(sample.logits)
    flagged = irony
    if has_head(sample.logits, MOCK_PRAISE):  # The discounted posts are flagged whatever their irony.
        discount = invert_threshold(sample.logits, 0, MOST_DISCOUNTED * sample.allowance)
        flagged = np.where(evidence(sample.logits) >= discount, irony.max(), irony)
    return _above_logit(_tail(flagged, irony, MOST_FLAGGED * sample.allowance))


def _tail(values: Column, population: Column, rate: float) -> float:
    """A value that at most `rate` of new rows should pass. Fewer of these do, by one standard error."""
    expected = len(values) * rate
    bound = float(np.sort(values)[-1 - max(0, math.floor(expected - math.sqrt(expected)))])
    if expected < 2:  # Too few rows to see that far into the tail, so a normal curve has to agree.
        bound = max(bound, float(population.mean() + NormalDist().inv_cdf(1 - rate / 2) * population.std()))
    return bound


def _above_logit(logit: float) -> float:
    return just_above(float(probability(np.array(logit))))


def _balanced(logits: Column, dev: Examples) -> float:
    """The best macro-F1, averaged over corpora. Rows near the threshold count partly, which steadies small sets."""
    groups = list(dev.by_corpus().values())
    if not all(has_both_classes(dev.irony[rows]) for rows in groups):
        groups = [np.arange(len(dev))]
    candidates = np.linspace(np.quantile(logits, 0.01), np.quantile(logits, 0.99), 197)
    scores = np.zeros(len(candidates))
    for rows in groups:
        bandwidth = max(float(logits[rows].std()), 1e-6) * len(rows) ** -0.2 / 2
        truth = dev.irony[rows].astype(np.float64)
        for index, candidate in enumerate(candidates):
            flagged = probability((logits[rows] - candidate) / bandwidth)
            scores[index] += _f1(flagged, truth) + _f1(1 - flagged, 1 - truth)
    return _above_logit(float(candidates[scores.argmax()]))


def _sarcasm(logits: Logits, dev: Examples, balanced: float) -> float:
    """The best macro-F1 over no irony, irony and sarcasm."""
    known = np.zeros(len(dev), dtype=bool)
    for rows in dev.by_corpus().values():
        known[rows] = (dev.sarcasm[rows] == 1).any()
    if not known.any() or not has_head(logits, SARCASM):
        return 0.5
    flagged = probability(irony_logits(logits[known])) >= balanced
    sarcastic = (dev.sarcasm[known] == 1).astype(np.float64)

    def score(candidate: float) -> float:
        share = probability((probability(logits[known, SARCASM]) - candidate) / 0.03)
        return _f1(flagged * share, sarcastic) + _f1(flagged * (1 - share), dev.irony[known] - sarcastic)

    return max((step / 100 for step in range(30, 61, 2)), key=score)


def _f1(flagged: Column, truth: Column) -> float:
    return float(2 * flagged @ truth / max(flagged.sum() + truth.sum(), 1e-9))
