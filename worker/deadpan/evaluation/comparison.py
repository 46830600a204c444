"""Two sets of bundles on the same rows: by how much they differ, on which posts, and whether the new one is worse."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from deadpan.classify.classifier import Scores
from deadpan.classify.verdicts import ACTIONS
from deadpan.evaluation import metrics
from deadpan.evaluation.excerpts import Excerpt, excerpt, printable
from deadpan.evaluation.headline import TITLES, tallies
from deadpan.evaluation.labels import Labels
from deadpan.evaluation.metrics import Column, Estimate, Weights
from deadpan.files.tables import Row
from deadpan.records.flag import Action

Verdict = Literal["better", "worse", "within the limit", "no sure change"]

COMPARED = TITLES | {
    "sincere_inverted": "Sincere posts inverted",
    "sincere_flagged": "Sincere posts flagged",
    "macro_f1": "Macro-F1",
}


class Limits(NamedTuple):
    """The shares of sincere posts that any bundle may touch. Using more of that allowance is no fault."""

    inverted: float
    flagged: float


@dataclass(frozen=True)
class Change:
    rows: int
    old: float
    new: float
    difference: Estimate
    """New less old, with both scored on the same resampled rows."""
    verdict: Verdict


@dataclass(frozen=True)
class Difference(Excerpt):
    label: str | None
    old_action: Action
    new_action: Action
    old_ironic: bool
    new_ironic: bool


@dataclass(frozen=True)
class Comparison:
    old: str
    new: str
    is_worse: bool
    figures: dict[str, Change]
    """By the names in `COMPARED`. One that the rows cannot give is left out."""
    differences: list[Difference]
    """Those in `action` first, and of them the sincere posts that only the new bundles touch."""


def compare(
    rows: Sequence[Row],
    labels: Labels,
    old: Scores,
    new: Scores,
    names: tuple[str, str],
    limits: Limits,
    resamples: int,
) -> Comparison:
    figures: dict[str, Change] = {}

    def add(
        name: str, metric: Callable[..., float], among: Column, pair: Sequence[Column], limit: float | None
    ) -> None:
        if among.any():
            columns = [column[among] for column in (labels.ironic, *pair)]
            figures[name] = _change(metric, columns, labels.stands_for[among], limit, resamples)

    before, after = (tallies(rows, labels, scores) for scores in (old, new))
    for name, limit in (
        ("mock_praise_inverted", None),
        ("sincere_praise_inverted", limits.inverted),
        ("false_praise_left", 0),
    ):
        if name in after:
            add(name, _share, after[name].among, (before[name].hits, after[name].hits), limit)
    inverted = [found["mock_praise_inverted"].hits for found in (before, after)]
    add("sincere_inverted", _share, labels.sincere, inverted, limits.inverted)
    add("sincere_flagged", _share, labels.sincere, (old.ironic, new.ironic), limits.flagged)
    add("macro_f1", metrics.macro_f1, labels.known, (old.ironic, new.ironic), None)
    is_worse = any(change.verdict == "worse" for change in figures.values())
    return Comparison(printable(names[0]), printable(names[1]), is_worse, figures, _differences(rows, labels, old, new))


def _share(truth: Column, hits: Column, weights: Weights) -> float:
    return metrics.mean(hits, weights)


def _change(
    metric: Callable[..., float], columns: Sequence[Column], stands_for: Column, limit: float | None, resamples: int
) -> Change:
    """A figure with a limit is better when lower, and any other when higher."""

    def gain(truth: Column, old: Column, new: Column, weights: Weights) -> float:
        return metric(truth, new, weights=weights) - metric(truth, old, weights=weights)

    old, new = (metric(columns[0], column, weights=stands_for) for column in columns[1:])
    difference = metrics.estimate(gain, *columns, resamples=resamples, stands_for=stands_for)
    verdict: Verdict = "no sure change"
    if difference.low > 0:
        verdict = "better" if limit is None else "worse" if new > limit else "within the limit"
    elif difference.high < 0:
        verdict = "worse" if limit is None else "better"
    return Change(len(stands_for), old, new, difference, verdict)


def _differences(rows: Sequence[Row], labels: Labels, old: Scores, new: Scores) -> list[Difference]:
    differs, harmed = old.action != new.action, labels.sincere & (new.action > old.action)
    places = np.flatnonzero(differs | (old.ironic != new.ironic)).tolist()
    return [
        Difference(
            *excerpt(rows[row]),
            labels.name(row),
            ACTIONS[old.action[row]],
            ACTIONS[new.action[row]],
            bool(old.ironic[row]),
            bool(new.ironic[row]),
        )
        for row in sorted(places, key=lambda row: (not harmed[row], not differs[row]))
    ]
