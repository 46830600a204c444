"""Calibrated logits to probabilities, flags and actions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.heads import IRONY, MOCK_PRAISE, PRAISE, SARCASM, Logits
from deadpan.classify.manifest import Thresholds
from deadpan.classify.settings import Sensitivity
from deadpan.records.flag import Action

ACTIONS: tuple[Action, ...] = ("keep", "discount", "invert")
KEEP, DISCOUNT, INVERT = range(3)
DECIMALS = 4

DISCOUNT_SLOPE = 1.5
_LIGHTEST_DISCOUNT = 0.95  # Only a format 1 bundle, whose discounts have no lower end, comes near it.


@dataclass
class Verdicts:
    """Parallel columns. A probability is NaN where the post was skipped or its route lacks the head."""

    irony: NDArray[np.float64]
    ironic: NDArray[np.bool_]
    sarcasm: NDArray[np.float64]
    sarcastic: NDArray[np.bool_]
    mock_praise: NDArray[np.float64]
    action: NDArray[np.intp]
    """Indices into `ACTIONS`."""
    weight: NDArray[np.float64]


def probability(logits: Logits) -> NDArray[np.float64]:
    """Rounded as published, so that a flag agrees with the number beside it."""
    return (0.5 + 0.5 * np.tanh(0.5 * logits)).round(DECIMALS)


def has_head(logits: Logits, column: int) -> bool:
    """For the logits of one route."""
    return len(logits) > 0 and bool(logits[0, column] == logits[0, column])


def irony_logits(logits: Logits) -> NDArray[np.float64]:
    """Mock praise is a kind of irony, so irony is at least as likely."""
    return np.fmax(logits[:, IRONY], logits[:, MOCK_PRAISE])


def evidence(logits: Logits) -> NDArray[np.float64]:
    """What `action` follows. With no `mock_praise` head: how much more like irony than like praise a post is."""
    if has_head(logits, MOCK_PRAISE):
        return logits[:, MOCK_PRAISE]
    return logits[:, IRONY] - logits[:, PRAISE] if has_head(logits, PRAISE) else logits[:, IRONY]


def judge(
    logits: Logits, thresholds: Thresholds, sensitivity: Sensitivity, marked: list[int] | None = None
) -> Verdicts:
    """For the posts of one route. The `marked` rows are those that their authors called ironic."""
    chances = probability(logits)
    mock_praise, sarcasm_if_ironic = chances[:, MOCK_PRAISE], chances[:, SARCASM]
    irony, strength = np.fmax(chances[:, IRONY], mock_praise), evidence(logits)
    lowest = -np.inf if thresholds.discount is None else min(thresholds.discount, thresholds.invert)
    action = (strength >= lowest).astype(np.intp) + (strength >= thresholds.invert)
    asks_of_mock_praise = has_head(logits, MOCK_PRAISE)
    if not asks_of_mock_praise:
        action[irony < thresholds.cautious] = KEEP
    if marked:
        irony[marked], action[marked] = 1.0, INVERT
        mock_praise[marked] = 1.0 if asks_of_mock_praise else np.nan
    ironic, weight = irony >= getattr(thresholds, sensitivity), np.ones(len(logits))
    if len(acted_on := (action != KEEP).nonzero()[0]):  # Seldom, for a single post.
        discount = np.minimum(probability(DISCOUNT_SLOPE * (thresholds.halve - strength[acted_on])), _LIGHTEST_DISCOUNT)
        weight[acted_on] = np.where(action[acted_on] == DISCOUNT, discount, thresholds.invert_weight)
        ironic[acted_on] = True
    return Verdicts(
        irony=irony,
        ironic=ironic,
        sarcasm=(irony * sarcasm_if_ironic).round(DECIMALS),
        sarcastic=ironic & (sarcasm_if_ironic >= thresholds.sarcasm),
        mock_praise=mock_praise,
        action=action,
        weight=weight,
    )
