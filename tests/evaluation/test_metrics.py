"""The metrics agree with scikit-learn and with sums worked by hand, and their intervals cover the truth."""

import math

import numpy as np
import pytest
from sklearn import metrics as reference

from deadpan.evaluation import metrics


@pytest.mark.parametrize("seed", range(10))
def test_metrics_agree_with_scikit_learn_with_ties_and_weights(seed):
    draw = np.random.default_rng(seed)
    scores = draw.random(80).round(1)
    truth, flagged = draw.random(80) < scores, scores >= 0.5
    weights = draw.integers(0, 4, 80) if seed % 2 else None
    classes = draw.integers(0, 3, (2, 80))
    precision, recall, _ = reference.precision_recall_curve(truth, scores, sample_weight=weights)
    pairs = [
        (metrics.precision(truth, flagged, weights), reference.precision_score(truth, flagged, sample_weight=weights)),
        (metrics.recall(truth, flagged, weights), reference.recall_score(truth, flagged, sample_weight=weights)),
        (metrics.positive_f1(truth, flagged, weights), reference.f1_score(truth, flagged, sample_weight=weights)),
        (metrics.macro_f1(*classes, weights, 3), reference.f1_score(*classes, average="macro", sample_weight=weights)),
        (metrics.roc_auc(truth, scores, weights), reference.roc_auc_score(truth, scores, sample_weight=weights)),
        (metrics.recall_at_precision(truth, scores, 0.8, weights), recall[precision >= 0.8].max()),
    ]
    ours, theirs = zip(*pairs, strict=True)
    assert ours == pytest.approx(theirs)


def test_precision_falls_with_the_base_rate():
    truth, flagged = np.arange(20) < 10, np.r_[np.arange(10) < 5, np.arange(10) < 1]
    assert metrics.precision_at_base_rate(truth, flagged, 0.05) == pytest.approx(0.025 / (0.025 + 0.095))


def test_calibration_is_judged_at_the_stated_base_rate():
    truth, stated = np.arange(10) < 5, np.full(10, 0.2)
    assert metrics.calibration_error(truth, stated) == pytest.approx(0.3)
    assert metrics.calibration_error(truth, stated, base_rate=0.2) == pytest.approx(0)


def test_what_the_rows_cannot_give_is_not_a_number():
    none, scores = np.zeros(4, dtype=bool), np.linspace(0, 1, 4)
    for metric in (metrics.roc_auc, metrics.recall_at_precision):
        assert math.isnan(metrics.estimate(metric, none, scores, resamples=5).high)
    assert math.isnan(metrics.precision(none, none))
    assert math.isnan(metrics.calibration_error(none, scores, base_rate=0.3))


def test_intervals_cover_the_true_share_95_times_in_100():
    draw = np.random.default_rng(0)
    intervals = [metrics.estimate(metrics.mean, draw.random(300) < 0.3, resamples=200) for _ in range(200)]
    assert 0.9 <= np.mean([interval.low <= 0.3 <= interval.high for interval in intervals]) <= 0.985


def test_a_mean_over_samples_weighs_each_alike():
    estimate = metrics.estimate_mean(metrics.mean, [[np.arange(1000) < 100], [np.arange(10) < 5]])
    assert estimate.low < estimate.value == pytest.approx(0.3)
    assert estimate.high > 0.4
