"""Moves one route's thresholds until a sample of a feed meets an aim: a precision, a flag rate, or just safety."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from deadpan.classify.heads import MOCK_PRAISE, Logits
from deadpan.classify.manifest import Thresholds
from deadpan.classify.settings import DEFAULT_RISK, RISKS
from deadpan.classify.verdicts import DECIMALS, INVERT, KEEP, Verdicts, evidence, has_head, judge
from deadpan.errors import DeadpanError
from deadpan.evaluation.labels import Labels
from deadpan.evaluation.metrics import Column, mean
from deadpan.tuning.examples import log_odds
from deadpan.tuning.thresholds import (
    FEWEST_SINCERE,
    MOST_DISCOUNTED,
    MOST_FLAGGED,
    NEVER,
    invert_threshold,
    just_above,
)

FEWEST_ROWS = 50
INVERTED_OF_FLAGGED = 0.8
"""With no labels, inversions may take this much of the flag rate. A feed of complaints holds that much mock praise."""

_STEP = 0.1**DECIMALS


class Aim(NamedTuple):
    precision: float | None
    flag_rate: float | None


@dataclass(frozen=True)
class Sample:
    route: str
    logits: Logits
    labels: Labels

    def judge(self, thresholds: Thresholds) -> Verdicts:
        return judge(self.logits, thresholds, "cautious")

    def __getitem__(self, rows: Column) -> "Sample":
        return Sample(self.route, self.logits[rows], self.labels[rows])

    def cut(self, scores: Column, share: float) -> float:
        """The highest score that must be turned away, so that at most this share pass.

        One row may always pass, as one wrong label or odd post should not set a threshold.
        """
        order = np.argsort(-scores, kind="stable")
        passed = self.labels.stands_for[order].cumsum() / self.labels.stands_for.sum()
        return float(scores[order[np.clip(np.searchsorted(passed, share * (1 + 1e-9), "right"), 1, len(order) - 1)]])


def fit(sample: Sample, current: Thresholds, aim: Aim) -> Thresholds:
    """No aim makes a bundle act on more of the sample, unless its inversions were never measured."""
    labels, is_unmeasured = sample.labels, current.invert >= NEVER
    sincere = [sample[rows] for rows in (labels.sincere, labels.praise) if rows.sum() >= FEWEST_SINCERE]
    # Without enough of those, what is not known to be ironic is taken as an ordinary feed.
    limited = sincere or ([sample[~labels.ironic]] if (~labels.ironic).sum() >= FEWEST_ROWS else [])
    thresholds = current
    if aim.precision:
        cautious = _for_precision(sample, current, aim.precision)
        lowest = _lowest_evidence(sample, cautious)
        thresholds = _raised(current.model_copy(update={"cautious": cautious}), lowest, lowest)
    elif not aim.flag_rate:
        if not limited:
            raise DeadpanError(
                f"{sample.route} has too few rows that are not ironic; "
                f"give it {FEWEST_SINCERE} labelled sincere, or {FEWEST_ROWS} with no label"
            )
        if is_unmeasured:
            thresholds = thresholds.model_copy(update={"cautious": thresholds.balanced})
    for part in sincere:
        thresholds = _acting_on_at_most(part, thresholds, DEFAULT_RISK, 1)
    if aim.flag_rate:
        thresholds = _flagging_at_most(sample, thresholds.model_copy(update={"cautious": 0.0}), aim.flag_rate)
    elif not aim.precision:
        for part in limited:
            thresholds = _flagging_at_most(part, thresholds, MOST_FLAGGED)
    if not is_unmeasured:
        thresholds = _acting_no_more(sample, current, thresholds)
    elif limited:
        thresholds = _first_actions(limited, thresholds)
    return thresholds.model_copy(update={"balanced": min(current.balanced, thresholds.cautious)})


def _flagging_at_most(sample: Sample, thresholds: Thresholds, share: float) -> Thresholds:
    """Inversions are the last flags to be given up."""
    if mean(sample.judge(thresholds).ironic, sample.labels.stands_for) <= share:
        return thresholds
    irony = sample.judge(thresholds).irony
    if has_head(sample.logits, MOCK_PRAISE):
        thresholds = _acting_on_at_most(sample, thresholds, share * INVERTED_OF_FLAGGED, 1)
        irony = np.where(sample.judge(thresholds).action == INVERT, 1, irony)
    cautious = max(thresholds.cautious, just_above(sample.cut(irony, share)))
    return _raised(thresholds.model_copy(update={"cautious": cautious}), -np.inf, _lowest_evidence(sample, cautious))


def _lowest_evidence(sample: Sample, cautious: float) -> float:
    """With a mock-praise head, whatever is acted on is flagged, so an action must be as sure as a flag."""
    return log_odds(float(np.clip(cautious, _STEP, 1 - _STEP))) if has_head(sample.logits, MOCK_PRAISE) else -np.inf


def _acting_on_at_most(sample: Sample, thresholds: Thresholds, inverted: float, touched: float) -> Thresholds:
    """Those shares, of posts inverted and of posts inverted or discounted."""
    action, strength = sample.judge(thresholds).action, evidence(sample.logits)
    invert, discount = (
        sample.cut(np.where(acted, strength, -np.inf), share) if share < 1 else -np.inf
        for acted, share in ((action == INVERT, inverted), (action != KEEP, touched))
    )
    return _raised(thresholds, invert, discount)


def _acting_no_more(sample: Sample, before: Thresholds, after: Thresholds) -> Thresholds:
    """With no mock-praise head, every flagged post is open to action, so more flags would mean more discounts."""
    if after.cautious >= before.cautious:
        return after
    action = sample.judge(before).action
    inverted, touched = (mean(acted, sample.labels.stands_for) for acted in (action == INVERT, action != KEEP))
    return _acting_on_at_most(sample, after, inverted, touched)


def _raised(thresholds: Thresholds, invert: float, discount: float) -> Thresholds:
    """So that evidence of `invert` is not inverted, nor that of `discount` discounted. Neither ever falls."""
    if invert >= thresholds.invert:
        thresholds = thresholds.shifted(invert + _STEP - thresholds.invert)
    if discount > (-np.inf if thresholds.discount is None else thresholds.discount):
        lowest = min(round(discount + _STEP, DECIMALS), thresholds.invert)
        return thresholds.model_copy(update={"discount": lowest})
    return thresholds


def _first_actions(sincere: list[Sample], thresholds: Thresholds) -> Thresholds:
    """For a bundle that has inverted nothing so far, such as an imported one."""
    floor = _lowest_evidence(sincere[0], thresholds.cautious)

    def at(risk: float) -> float:
        return max(floor, *(invert_threshold(part.logits, thresholds.cautious, risk) for part in sincere))

    invert, discount = at(DEFAULT_RISK), at(MOST_DISCOUNTED)
    shifts = tuple((risk, round(at(risk) - invert, DECIMALS)) for risk in RISKS)
    return thresholds.model_copy(
        update={"invert": invert, "discount": min(discount, invert), "halve": discount, "risk_shifts": shifts}
    )


def _for_precision(sample: Sample, thresholds: Thresholds, wanted: float) -> float:
    """The lowest threshold that reaches the precision, were the next flag wrong."""
    if not sample.labels.ironic.any() or not sample.labels.sincere.any():
        raise DeadpanError(
            f"--precision needs rows labelled ironic and sincere, and {sample.route} lacks them; "
            "name the --label-column, or use --flag-rate"
        )
    known = sample[sample.labels.known]
    candidates, places = np.unique(known.judge(thresholds).irony, return_inverse=True)
    right, flagged, rows = (
        np.bincount(places, weights)[::-1].cumsum()[::-1]
        for weights in (known.labels.stands_for * known.labels.ironic, known.labels.stands_for, None)
    )
    reached = right / flagged * rows / (rows + 1)
    if reached.max() < wanted:
        raise DeadpanError(
            f"{sample.route} reaches a precision of only {reached.max():.2f} on this sample; "
            "ask for less, label more rows, or adapt the model with `deadpan train --start-from`"
        )
    return float(candidates[np.argmax(reached >= wanted)])
