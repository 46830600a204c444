"""Calibrated logits to probabilities, flags and actions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.manifest import Thresholds
from deadpan.records.flag import Action
from deadpan.settings import Sensitivity

ACTIONS: tuple[Action, ...] = ("keep", "discount", "invert")
KEEP, DISCOUNT, INVERT = range(3)
DECIMALS = 4

_DISCOUNT_SLOPE = 1.5
_LIGHTEST_DISCOUNT = 0.95


@dataclass
class Verdicts:
    """Parallel columns. A probability is NaN where the post was skipped or its route lacks the head."""

    irony: NDArray[np.float64]
    ironic: NDArray[np.bool_]
    sarcasm: NDArray[np.float64]
    sarcastic: NDArray[np.bool_]
    action: NDArray[np.intp]
    """Indices into `ACTIONS`."""
    weight: NDArray[np.float64]


def probability(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rounded as published, so that a flag agrees with the number beside it."""
    return (0.5 + 0.5 * np.tanh(0.5 * logits)).round(DECIMALS)


def margins(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    """How much more like irony than like sincere praise each post is. With no praise head, irony alone counts."""
    return logits[:, 0] if np.isnan(logits[:1, 2]).all() else logits[:, 0] - logits[:, 2]


def judge(
    logits: NDArray[np.float64], thresholds: Thresholds, sensitivity: Sensitivity, marked: list[int] | None = None
) -> Verdicts:
    """The `marked` rows are those that their authors called ironic."""
    irony, sarcasm_if_ironic = probability(logits[:, :2]).T
    margin = margins(logits)
    discount = np.minimum(probability(_DISCOUNT_SLOPE * (thresholds.halve - margin)), _LIGHTEST_DISCOUNT)
    action = np.where(margin >= thresholds.invert, INVERT, DISCOUNT)
    action[irony < thresholds.cautious] = KEEP
    if marked:
        irony[marked], action[marked] = 1.0, INVERT
    ironic = irony >= getattr(thresholds, sensitivity)
    return Verdicts(
        irony=irony,
        ironic=ironic,
        sarcasm=(irony * sarcasm_if_ironic).round(DECIMALS),
        sarcastic=ironic & (sarcasm_if_ironic >= thresholds.sarcasm),
        action=action,
        weight=np.where(action == DISCOUNT, discount, np.where(action == KEEP, 1.0, thresholds.invert_weight)),
    )
