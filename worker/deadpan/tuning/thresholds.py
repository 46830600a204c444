"""Operating points, from calibrated logits of rows that the model was not fitted to."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.manifest import Thresholds
from deadpan.classify.verdicts import DECIMALS, margins, probability
from deadpan.tuning.corpus_terms import corpus_rows, has_both_classes
from deadpan.tuning.examples import Examples

Logits = NDArray[np.float64]

MOST_INVERTED = 0.01
MOST_FLAGGED = 0.05
NEVER = 1000.0
"""An inversion margin that no post reaches."""

_STEP = 0.1**DECIMALS


def fit_thresholds(logits: Logits, dev: Examples, sincere: Sequence[Logits]) -> Thresholds:
    """Each of the `sincere` samples, on its own, keeps under `MOST_INVERTED` and `MOST_FLAGGED`.

    The weights are left for `fit_weights`.
    """
    balanced = _balanced(logits[:, 0], dev)
    cautious = max(balanced, *(_above_logit(_tail(s[:, 0], s[:, 0], MOST_FLAGGED)) for s in sincere))
    invert = max(invert_threshold(sample, cautious) for sample in sincere)
    sarcasm = _sarcasm(logits, dev, balanced)
    return Thresholds(
        balanced=balanced, cautious=cautious, sarcasm=sarcasm, invert=invert, halve=invert, invert_weight=-1
    )


def invert_threshold(logits: Logits, cautious: float) -> float:
    """The margin that at most `MOST_INVERTED` of posts like these reach, of those that pass `cautious`."""
    every = margins(logits)
    flagged = np.where(probability(logits[:, 0]) >= cautious, every, every.min())
    return round(_tail(flagged, every, MOST_INVERTED) + _STEP, DECIMALS)


def _tail(values: Logits, population: Logits, rate: float) -> float:
    """A value that at most `rate` of new rows should pass, with one standard error to spare."""
    expected = len(values) * rate
    bound = float(np.sort(values)[-1 - max(0, math.floor(expected - math.sqrt(expected)))])
    if expected < 2:  # Too few rows to see that far into the tail, so a normal curve has to agree.
        bound = max(bound, float(population.mean() + NormalDist().inv_cdf(1 - rate / 2) * population.std()))
    return bound


def just_above(chance: float) -> float:
    """The lowest threshold that a post with this published probability does not reach."""
    return min(1.0, round(chance + _STEP, DECIMALS))


def _above_logit(logit: float) -> float:
    return just_above(float(probability(np.array(logit))))


def _balanced(logits: Logits, dev: Examples) -> float:
    """The best macro-F1, averaged over corpora. Rows near the threshold count partly, which steadies small sets."""
    groups = list(corpus_rows(dev.corpora).values())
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
    for rows in corpus_rows(dev.corpora).values():
        known[rows] = (dev.sarcasm[rows] == 1).any()
    if not known.any() or np.isnan(logits[:, 1]).any():
        return 0.5
    flagged = probability(logits[known, 0]) >= balanced
    sarcastic = (dev.sarcasm[known] == 1).astype(np.float64)

    def score(candidate: float) -> float:
        share = probability((probability(logits[known, 1]) - candidate) / 0.03)
        return _f1(flagged * share, sarcastic) + _f1(flagged * (1 - share), dev.irony[known] - sarcastic)

    return max((step / 100 for step in range(30, 61, 2)), key=score)


def _f1(flagged: Logits, truth: Logits) -> float:
    return float(2 * flagged @ truth / max(flagged.sum() + truth.sum(), 1e-9))
