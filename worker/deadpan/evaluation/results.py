"""Labelled rows through the serving classifier, to everything that the table, the JSON and the report show."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import get_args

import numpy as np

from deadpan.classify.classifier import Classifier, Scores
from deadpan.classify.route import Route
from deadpan.classify.settings import Sensitivity
from deadpan.classify.verdicts import ACTIONS, INVERT, KEEP, Verdicts, judge
from deadpan.evaluation import metrics
from deadpan.evaluation.metrics import CalibrationBin, Column, Estimate
from deadpan.files.tables import Row
from deadpan.records.flag import Action

SENSITIVITIES: tuple[Sensitivity, ...] = get_args(Sensitivity)
BASE_RATES = (0.01, 0.05, 0.15)
WORST_ERRORS = 10
EXCERPT_CHARACTERS = 500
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
class Mistake:
    place: str
    text: str
    context: str | None
    irony: float
    action: Action


@dataclass(frozen=True)
class RouteResult:
    model: str
    rows: int
    ironic_rows: int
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
    files: list[str]
    rows: int
    skipped: dict[str, int]
    sensitivity: Sensitivity
    """The one at which the worst errors are errors."""
    resamples: int
    overall: dict[Sensitivity, Point]
    """Every row, with a skipped one counted as not flagged, which is what a consumer sees."""
    routes: dict[str, RouteResult]
    """The one with most rows first."""


@dataclass(frozen=True)
class _Labels:
    irony: Column
    three_way: Column
    """-1 where the row cannot be put in one of the three classes."""
    praise: Column

    def __getitem__(self, rows: Column) -> "_Labels":
        return _Labels(self.irony[rows], self.three_way[rows], self.praise[rows])


def evaluate(classifier: Classifier, rows: Sequence[Row], resamples: int = metrics.RESAMPLES) -> Evaluation:
    scores, labels = classifier.score([row.post for row in rows]), _labels(rows)
    taken = np.array([destination.route or "" for destination in scores.destinations])
    flags = {sensitivity: np.zeros((2, len(rows)), dtype=bool) for sensitivity in SENSITIVITIES}
    labels.three_way[np.isnan(scores.sarcasm)] = -1
    routes = {}
    for name, route in classifier.routes.items():
        if len(own := np.flatnonzero(scores.scored & (taken == name))):
            verdicts = {sensitivity: _rejudge(scores, own, route, sensitivity) for sensitivity in SENSITIVITIES}
            for sensitivity, verdict in verdicts.items():
                flags[sensitivity][:, own] = verdict.ironic, verdict.sarcastic
            routes[name] = _route_result(
                route,
                [rows[row] for row in own.tolist()],
                labels[own],
                verdicts,
                classifier.settings.sensitivity,
                resamples,
            )
    skipped = classifier.flag([rows[row].post for row in np.flatnonzero(~scores.scored).tolist()])
    return Evaluation(
        files=[_printable(str(file)) for file in dict.fromkeys(row.file for row in rows)],
        rows=len(rows),
        skipped=dict(Counter(flag.reason or "" for flag in skipped)),
        sensitivity=classifier.settings.sensitivity,
        resamples=resamples,
        overall={name: _point(labels, ironic, sarcastic, resamples) for name, (ironic, sarcastic) in flags.items()},
        routes=dict(sorted(routes.items(), key=lambda named: -named[1].rows)),
    )


def _rejudge(scores: Scores, rows: Column, route: Route, sensitivity: Sensitivity) -> Verdicts:
    """One route's verdicts at either sensitivity, without running its graphs again."""
    return judge(scores.logits[rows], route.thresholds, sensitivity, np.flatnonzero(scores.marked[rows]).tolist())


def _labels(rows: Sequence[Row]) -> _Labels:
    irony, sarcasm = np.array([bool(row.irony) for row in rows]), np.array([bool(row.sarcasm) for row in rows])
    # Files often leave sarcasm blank for sincere posts. Those count, but only beside ironic posts that have it.
    graded_files = {row.file for row in rows if row.irony and row.sarcasm is not None}
    graded = np.array([row.file in graded_files and (row.sarcasm is not None or not row.irony) for row in rows])
    praise = np.array([bool(row.praise) for row in rows])
    return _Labels(irony, np.where(graded, metrics.three_way(irony, sarcasm), -1), praise & ~irony)


def _route_result(
    route: Route,
    rows: Sequence[Row],
    labels: _Labels,
    verdicts: dict[Sensitivity, Verdicts],
    sensitivity: Sensitivity,
    resamples: int,
) -> RouteResult:
    truth, verdict, base_rate = labels.irony, verdicts[sensitivity], route.spec.base_rate
    estimate = partial(metrics.estimate, resamples=resamples)
    kinds = {"ironic": truth, "sincere": ~truth, "praise": labels.praise}
    surest_first = np.argsort(-verdict.irony, kind="stable")
    false_alarms = surest_first[(verdict.ironic & ~truth)[surest_first]]
    misses = surest_first[(truth & ~verdict.ironic)[surest_first]][::-1]
    return RouteResult(
        model=route.model,
        rows=len(rows),
        ironic_rows=int(truth.sum()),
        thresholds={name: getattr(route.spec.thresholds, name) for name in SENSITIVITIES},
        points={name: _point(labels, at.ironic, at.sarcastic, resamples) for name, at in verdicts.items()},
        actions={kind: _actions(verdict.action[chosen], resamples) for kind, chosen in kinds.items() if chosen.any()},
        roc_auc=estimate(metrics.roc_auc, truth, verdict.irony),
        recall_at_precision_90=estimate(metrics.recall_at_precision, truth, verdict.irony, wanted=0.9),
        base_rate=base_rate,
        calibration_error=estimate(metrics.calibration_error, truth, verdict.irony, base_rate=base_rate),
        calibration=metrics.calibration_bins(truth, verdict.irony, base_rate),
        curve=_thinned(metrics.precision_recall_curve(truth, verdict.irony)) if truth.any() else [],
        false_alarms=[_mistake(rows[row], verdict, row) for row in false_alarms[:WORST_ERRORS]],
        misses=[_mistake(rows[row], verdict, row) for row in misses[:WORST_ERRORS]],
    )


def _point(labels: _Labels, ironic: Column, sarcastic: Column, resamples: int) -> Point:
    estimate, truth = partial(metrics.estimate, resamples=resamples), labels.irony
    graded = labels.three_way >= 0
    classes = labels.three_way[graded], metrics.three_way(ironic, sarcastic)[graded]
    return Point(
        macro_f1=estimate(metrics.macro_f1, truth, ironic),
        positive_f1=estimate(metrics.positive_f1, truth, ironic),
        precision=estimate(metrics.precision, truth, ironic),
        recall=estimate(metrics.recall, truth, ironic),
        false_positive_rate=estimate(metrics.false_positive_rate, truth, ironic),
        precision_at_base_rate={
            str(rate): estimate(metrics.precision_at_base_rate, truth, ironic, base_rate=rate) for rate in BASE_RATES
        },
        confusion=metrics.confusion(truth, ironic).tolist(),
        three_way_f1=estimate(metrics.macro_f1, *classes, classes=3) if graded.any() else None,
        three_way_confusion=metrics.confusion(*classes, classes=3).tolist() if graded.any() else None,
    )


def _actions(action: Column, resamples: int) -> Actions:
    shares = (metrics.estimate(metrics.mean, part, resamples=resamples) for part in (action == INVERT, action != KEEP))
    return Actions(len(action), *shares)


def _thinned(curve: metrics.Curve) -> list[tuple[float, float]]:
    chosen = np.unique(np.linspace(0, len(curve.recall) - 1, CURVE_POINTS).round().astype(np.intp))
    return list(zip(curve.recall[chosen].round(4).tolist(), curve.precision[chosen].round(4).tolist(), strict=True))


def _mistake(row: Row, verdicts: Verdicts, index: int) -> Mistake:
    context = row.post.context and _excerpt(row.post.context)
    action = ACTIONS[verdicts.action[index]]
    return Mistake(_printable(row.place), _excerpt(row.post.text), context, float(verdicts.irony[index]), action)


def _excerpt(text: str) -> str:
    return _printable(text if len(text) <= EXCERPT_CHARACTERS else text[:EXCERPT_CHARACTERS] + "…")


def _printable(text: str) -> str:
    """Half a surrogate pair, from a cut tweet or an odd file name, cannot be written as UTF-8."""
    return text.encode(errors="replace").decode()
