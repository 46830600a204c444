"""Scores of a classifier, and their bootstrap intervals.

Each metric takes parallel columns, and `weights` for how often each row counts. One that is undefined, such as
precision where nothing was flagged, is NaN.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Column = NDArray[Any]
Weights = NDArray[Any] | None

RESAMPLES = 1000
CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Curve:
    """Precision and recall of `score >= threshold`, from the highest threshold down."""

    thresholds: Column
    precision: Column
    recall: Column


@dataclass(frozen=True)
class CalibrationBin:
    predicted: float
    observed: float
    share: float


def confusion(truth: Column, predicted: Column, weights: Weights = None, classes: int = 2) -> Column:
    """Counts, with a row for each true class and a column for each predicted one."""
    cells = np.asarray(truth, dtype=np.intp) * classes + np.asarray(predicted, dtype=np.intp)
    return np.bincount(cells, weights, minlength=classes**2).reshape(classes, classes)


def precision(truth: Column, predicted: Column, weights: Weights = None) -> float:
    (_, false), (_, true) = confusion(truth, predicted, weights)
    return _ratio(true, true + false)


def recall(truth: Column, predicted: Column, weights: Weights = None) -> float:
    return precision(predicted, truth, weights)


def false_positive_rate(truth: Column, predicted: Column, weights: Weights = None) -> float:
    return recall(np.logical_not(truth), predicted, weights)


def positive_f1(truth: Column, predicted: Column, weights: Weights = None) -> float:
    (_, false), (missed, true) = confusion(truth, predicted, weights)
    return _ratio(2 * true, 2 * true + false + missed)


def macro_f1(truth: Column, predicted: Column, weights: Weights = None, classes: int = 2) -> float:
    """The mean F1 of the classes that are either true or predicted somewhere."""
    counts = confusion(truth, predicted, weights, classes)
    totals = counts.sum(axis=0) + counts.sum(axis=1)
    return _ratio((2 * counts.diagonal() / np.maximum(totals, 1e-12)).sum(), np.count_nonzero(totals))


def three_way(ironic: Column, sarcastic: Column) -> Column:
    """Classes for `macro_f1(..., classes=3)`: 0 is sincere, 1 ironic without sarcasm, and 2 sarcastic."""
    return np.where(ironic, np.where(sarcastic, 2, 1), 0)


def precision_at_base_rate(truth: Column, predicted: Column, base_rate: float, weights: Weights = None) -> float:
    """Precision on a feed like these rows, but with this share of ironic posts."""
    true = base_rate * recall(truth, predicted, weights)
    return _ratio(true, true + (1 - base_rate) * false_positive_rate(truth, predicted, weights))


def precision_recall_curve(truth: Column, scores: Column, weights: Weights = None) -> Curve:
    thresholds, negatives, positives = _by_score(truth, scores, weights)
    caught, flagged = positives.cumsum(), (positives + negatives).cumsum()
    return Curve(thresholds, caught / flagged, caught / (positives.sum() or np.nan))


def recall_at_precision(truth: Column, scores: Column, wanted: float = 0.9, weights: Weights = None) -> float:
    """The best recall of any threshold that is at least this precise."""
    curve = precision_recall_curve(truth, scores, weights)
    if np.isnan(curve.recall).all():
        return np.nan
    return float(curve.recall[curve.precision >= wanted].max(initial=0))


def roc_auc(truth: Column, scores: Column, weights: Weights = None) -> float:
    """The chance that an ironic post outscores a sincere one. A tie counts as half."""
    _, negatives, positives = _by_score(truth, scores, weights)
    return _ratio(negatives @ (positives.cumsum() - positives / 2), positives.sum() * negatives.sum())


def calibration_bins(
    truth: Column, probabilities: Column, base_rate: float | None = None, weights: Weights = None
) -> list[CalibrationBin]:
    """Bins of equal width that hold a row. With `base_rate`, rows are reweighted so that this share is ironic."""
    truth = np.asarray(truth, dtype=bool)
    mass = np.ones(len(truth)) if weights is None else weights
    if base_rate is not None:
        positives, negatives = mass @ truth, mass @ ~truth
        if not positives or not negatives:
            return []
        mass = mass * np.where(truth, base_rate / positives, (1 - base_rate) / negatives)
    bins = np.minimum((probabilities * CALIBRATION_BINS).astype(np.intp), CALIBRATION_BINS - 1)
    totals, predicted, observed = (np.bincount(bins, mass * part).tolist() for part in (1, probabilities, truth))
    whole = sum(totals)
    return [CalibrationBin(p / n, o / n, n / whole) for n, p, o in zip(totals, predicted, observed, strict=True) if n]


def calibration_error(
    truth: Column, probabilities: Column, base_rate: float | None = None, weights: Weights = None
) -> float:
    """The expected gap between the stated probability and the share that is really ironic."""
    bins = calibration_bins(truth, probabilities, base_rate, weights)
    return sum(part.share * abs(part.predicted - part.observed) for part in bins) if bins else np.nan


def mean(values: Column, weights: Weights = None) -> float:
    mass = np.ones(len(values)) if weights is None else weights
    return _ratio(mass @ values, mass.sum())


def estimate(
    metric: Callable[..., float],
    *columns: Column,
    resamples: int = RESAMPLES,
    stands_for: Weights = None,
    **options: Any,
) -> Estimate:
    """`metric(*columns, **options)`, with the middle 95% of its values over resamplings of the rows.

    Each row counts as many times as it `stands_for`, but is drawn as one.
    """
    return _summarise(_bootstrap(metric, columns, resamples, options, seed=0, stands_for=stands_for))


def estimate_share(hits: Column, stands_for: Column, resamples: int = RESAMPLES) -> Estimate:
    """Resampling cannot doubt a share of none or all, so those get the exact binomial interval."""
    share = estimate(mean, hits, resamples=resamples, stands_for=stands_for)
    if not resamples or not len(hits) or hits.any() != hits.all():
        return share
    effective_rows = stands_for.sum() ** 2 / (stands_for @ stands_for)
    doubt = 1 - 0.025 ** float(1 / effective_rows)
    return Estimate(1.0, 1 - doubt, 1.0) if hits.all() else Estimate(0.0, 0.0, doubt)


def estimate_mean(
    metric: Callable[..., float], samples: Sequence[Sequence[Column]], resamples: int = RESAMPLES
) -> Estimate:
    """The plain mean of a metric over several samples, each resampled on its own."""
    draws = [_bootstrap(metric, columns, resamples, {}, seed) for seed, columns in enumerate(samples)]
    return _summarise(np.mean(draws, axis=0))


def _bootstrap(
    metric: Callable[..., float],
    columns: Sequence[Column],
    resamples: int,
    options: dict[str, Any],
    seed: int,
    stands_for: Weights = None,
) -> Column:
    """The metric on the rows as they are, then on each resampling."""
    if not (size := len(columns[0])):
        return np.full(1 + resamples, np.nan)
    # Equal rows are drawn together, so the cost follows the distinct rows, and the order of the rows does not matter.
    columns = [np.ones(size) if stands_for is None else stands_for, *columns]
    order = np.lexsort(columns)
    columns = [np.asarray(column)[order] for column in columns]
    starts = np.flatnonzero(np.r_[True, np.any([column[1:] != column[:-1] for column in columns], axis=0)])
    (mass, *distinct), counts = [column[starts] for column in columns], np.diff(starts, append=size)
    random = np.random.default_rng(seed)
    values = [metric(*distinct, weights=mass * counts, **options)]
    for _ in range(resamples):
        values.append(metric(*distinct, weights=mass * random.multinomial(size, counts / size), **options))
    return np.array(values)


def _summarise(values: Column) -> Estimate:
    defined = values[1:][~np.isnan(values[1:])]
    low, high = np.quantile(defined, [0.025, 0.975]) if len(defined) else (np.nan, np.nan)
    return Estimate(float(values[0]), float(low), float(high))


def _by_score(truth: Column, scores: Column, weights: Weights) -> tuple[Column, Column, Column]:
    """Each score that occurs, highest first, with its negatives and positives."""
    order = np.argsort(scores, kind="stable")[::-1]  # Stable is quickest on the sorted rows of a bootstrap.
    if weights is not None:
        order = order[weights[order] > 0]
    ranked, mass = scores[order], np.ones(len(order)) if weights is None else weights[order]
    first = np.r_[True, ranked[1:] != ranked[:-1]][: len(ranked)]
    group = first.cumsum() - 1
    positives = np.bincount(group, mass * np.asarray(truth, dtype=bool)[order])
    return ranked[first], np.bincount(group, mass) - positives, positives


def _ratio(part: Any, whole: Any) -> float:
    return float(part / whole) if whole else np.nan
