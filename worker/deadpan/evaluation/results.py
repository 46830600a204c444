"""Labelled rows through the serving classifier, to everything that the table, the JSON and the report show."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

import numpy as np

from deadpan.classify.classifier import Classifier, Scores
from deadpan.classify.route import Route
from deadpan.classify.settings import Sensitivity
from deadpan.classify.verdicts import ACTIONS, INVERT, KEEP, Verdicts, judge
from deadpan.evaluation import metrics
from deadpan.evaluation.comparison import Comparison
from deadpan.evaluation.excerpts import Excerpt, excerpt, printable
from deadpan.evaluation.headline import Headline, headline, tallies
from deadpan.evaluation.labels import Labels
from deadpan.evaluation.metrics import CalibrationBin, Column, Estimate
from deadpan.files.tables import Row
from deadpan.records.flag import Action

SENSITIVITIES: tuple[Sensitivity, ...] = get_args(Sensitivity)
BASE_RATES = (0.01, 0.05, 0.15)
WORST_ERRORS = 10
CURVE_POINTS = 200


@dataclass(frozen=True)
class Point:
    """`ironic` and `sarcastic` against the labels, at one sensitivity."""

    macro_f1: Estimate
    positive_f1: Estimate
    precision: Estimate
    recall: Estimate
    false_positive_rate: Estimate
    precision_at_base_rate: dict[str, Estimate]
    confusion: list[list[int]]
    """Rows are labels and columns are flags: sincere, then ironic."""
    three_way_f1: Estimate | None
    three_way_confusion: list[list[int]] | None


@dataclass(frozen=True)
class Actions:
    """The shares of a kind of post whose polarity a consumer would change."""

    rows: int
    inverted: Estimate
    inverted_or_discounted: Estimate


@dataclass(frozen=True)
class Mistake(Excerpt):
    irony: float
    action: Action


@dataclass(frozen=True)
class RouteResult:
    headline: Headline
    model: str
    rows: int
    ironic_rows: int
    ironic_share: float
    thresholds: dict[Sensitivity, float]
    points: dict[Sensitivity, Point]
    actions: dict[str, Actions]
    roc_auc: Estimate
    recall_at_precision_90: Estimate
    base_rate: float
    calibration_error: Estimate
    calibration: list[CalibrationBin]
    curve: list[tuple[float, float]]
    """Recall and precision."""
    false_alarms: list[Mistake]
    misses: list[Mistake]


@dataclass(frozen=True)
class Evaluation:
    headline: Headline
    """Of every row."""
    against: Comparison | None
    files: list[str]
    rows: int
    is_weighted: bool
    """Whether rows count as many times as they stand for. Confusion matrices always count each once."""
    skipped: dict[str, int]
    sensitivity: Sensitivity
    """The one at which the worst errors are errors."""
    resamples: int
    overall: dict[Sensitivity, Point]
    """Every row, with a skipped one counted as not flagged, which is what a consumer sees."""
    routes: dict[str, RouteResult]
    """The one with most rows first."""


def evaluate(
    classifier: Classifier,
    rows: Sequence[Row],
    labels: Labels,
    scores: Scores,
    against: Comparison | None,
    resamples: int,
) -> Evaluation:
    taken = np.array([destination.route or "" for destination in scores.destinations])
    flags = {sensitivity: np.zeros((2, len(rows)), dtype=bool) for sensitivity in SENSITIVITIES}
    labels = replace(labels, three_way=np.where(np.isnan(scores.sarcasm), -1, labels.three_way))
    headline_of = partial(headline, tallies(rows, labels, scores), labels, resamples=resamples)
    routes = {}
    for name, route in classifier.routes.items():
        if len(own := np.flatnonzero(chosen := scores.scored & (taken == name))):
            verdicts = {sensitivity: _rejudge(scores, own, route, sensitivity) for sensitivity in SENSITIVITIES}
            for sensitivity, verdict in verdicts.items():
                flags[sensitivity][:, own] = verdict.ironic, verdict.sarcastic
            routes[name] = _route_result(
                route,
                headline_of(chosen),
                [rows[row] for row in own.tolist()],
                labels[own],
                verdicts,
                classifier.settings.sensitivity,
                resamples,
            )
    skipped = classifier.flag([rows[row].post for row in np.flatnonzero(~scores.scored).tolist()])
    return Evaluation(
        headline=headline_of(np.ones(len(rows), dtype=bool)),
        against=against,
        files=[printable(str(file)) for file in dict.fromkeys(row.file for row in rows)],
        rows=len(rows),
        is_weighted=bool((labels.stands_for != 1).any()),
        skipped=dict(Counter(flag.reason or "" for flag in skipped)),
        sensitivity=classifier.settings.sensitivity,
        resamples=resamples,
        overall={name: _point(labels, ironic, sarcastic, resamples) for name, (ironic, sarcastic) in flags.items()},
        routes=dict(sorted(routes.items(), key=lambda named: -named[1].rows)),
    )


def _rejudge(scores: Scores, rows: Column, route: Route, sensitivity: Sensitivity) -> Verdicts:
    """One route's verdicts at either sensitivity, without running its graphs again."""
    return judge(scores.logits[rows], route.thresholds, sensitivity, np.flatnonzero(scores.marked[rows]).tolist())


def _route_result(
    route: Route,
    headline: Headline,
    rows: Sequence[Row],
    labels: Labels,
    verdicts: dict[Sensitivity, Verdicts],
    sensitivity: Sensitivity,
    resamples: int,
) -> RouteResult:
    verdict, base_rate = verdicts[sensitivity], route.spec.base_rate
    truth, irony, stands_for = (column[labels.known] for column in (labels.ironic, verdict.irony, labels.stands_for))
    estimate = partial(metrics.estimate, resamples=resamples, stands_for=stands_for)
    kinds = {"ironic": labels.ironic, "sincere": labels.sincere, "praise": labels.praise}
    surest_first = np.argsort(-verdict.irony, kind="stable")
    false_alarms = surest_first[(labels.sincere & verdict.ironic)[surest_first]]
    misses = surest_first[(labels.ironic & ~verdict.ironic)[surest_first]][::-1]
    return RouteResult(
        headline=headline,
        model=route.model,
        rows=len(rows),
        ironic_rows=int(truth.sum()),
        ironic_share=metrics.mean(truth, stands_for),
        thresholds={name: getattr(route.spec.thresholds, name) for name in SENSITIVITIES},
        points={name: _point(labels, at.ironic, at.sarcastic, resamples) for name, at in verdicts.items()},
        actions={
            kind: _actions(verdict.action[chosen], labels.stands_for[chosen], resamples)
            for kind, chosen in kinds.items()
            if chosen.any()
        },
        roc_auc=estimate(metrics.roc_auc, truth, irony),
        recall_at_precision_90=estimate(metrics.recall_at_precision, truth, irony, wanted=0.9),
        base_rate=base_rate,
        calibration_error=estimate(metrics.calibration_error, truth, irony, base_rate=base_rate),
        calibration=metrics.calibration_bins(truth, irony, base_rate, stands_for),
        curve=_thinned(metrics.precision_recall_curve(truth, irony, stands_for)) if truth.any() else [],
        false_alarms=[_mistake(rows[row], verdict, row) for row in false_alarms[:WORST_ERRORS]],
        misses=[_mistake(rows[row], verdict, row) for row in misses[:WORST_ERRORS]],
    )


def _point(labels: Labels, ironic: Column, sarcastic: Column, resamples: int) -> Point:
    graded = labels.three_way >= 0
    classes = labels.three_way[graded], metrics.three_way(ironic, sarcastic)[graded]
    truth, flagged, stands_for = (column[labels.known] for column in (labels.ironic, ironic, labels.stands_for))
    estimate = partial(metrics.estimate, resamples=resamples, stands_for=stands_for)
    three_way_f1 = estimate(metrics.macro_f1, *classes, classes=3, stands_for=labels.stands_for[graded])
    return Point(
        macro_f1=estimate(metrics.macro_f1, truth, flagged),
        positive_f1=estimate(metrics.positive_f1, truth, flagged),
        precision=estimate(metrics.precision, truth, flagged),
        recall=estimate(metrics.recall, truth, flagged),
        false_positive_rate=estimate(metrics.false_positive_rate, truth, flagged),
        precision_at_base_rate={
            str(rate): estimate(metrics.precision_at_base_rate, truth, flagged, base_rate=rate) for rate in BASE_RATES
        },
        confusion=metrics.confusion(truth, flagged).tolist(),
        three_way_f1=three_way_f1 if graded.any() else None,
        three_way_confusion=metrics.confusion(*classes, classes=3).tolist() if graded.any() else None,
    )


def _actions(action: Column, stands_for: Column, resamples: int) -> Actions:
    shares = (metrics.estimate_share(part, stands_for, resamples) for part in (action == INVERT, action != KEEP))
    return Actions(len(action), *shares)


def _thinned(curve: metrics.Curve) -> list[tuple[float, float]]:
    chosen = np.unique(np.linspace(0, len(curve.recall) - 1, CURVE_POINTS).round().astype(np.intp))
    return list(zip(curve.recall[chosen].round(4).tolist(), curve.precision[chosen].round(4).tolist(), strict=True))


def _mistake(row: Row, verdicts: Verdicts, index: int) -> Mistake:
    return Mistake(*excerpt(row), float(verdicts.irony[index]), ACTIONS[verdicts.action[index]])
