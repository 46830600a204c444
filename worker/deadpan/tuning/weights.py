"""How hard to discount and invert, from posts that sound positive and what their authors meant."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.manifest import Thresholds
from deadpan.classify.verdicts import INVERT, judge

# In SENTIPOLC one in six literally positive tweets is ironic, and four in five of those are really negative.
# Irony that sounds positive is caught about half as often as the rest, so the share is halved.
IRONIC_SHARE = 0.08
IRONIC_POLARITY = -0.8

_WEAKEST_INVERSION = -0.1
_PRIOR_ROWS = 8  # Few posts are inverted, so SENTIPOLC's mean counts for this many of them.


@dataclass(frozen=True)
class Polarities:
    """Posts with a positive `literal` polarity. Each counts for `weights` rows."""

    logits: NDArray[np.float64]
    literal: NDArray[np.float64]
    intended: NDArray[np.float64]
    weights: NDArray[np.float64]

    @classmethod
    def assumed(cls, ironic: NDArray[np.float64], sincere: NDArray[np.float64]) -> Self:
        """Where no polarities are known: the logits of ironic and sincere posts, mixed as in a feed."""
        counts = [len(ironic), len(sincere)]
        weights = np.repeat([IRONIC_SHARE / (1 - IRONIC_SHARE) * len(sincere) / len(ironic), 1], counts)
        return cls(
            np.concatenate([ironic, sincere]), np.ones(sum(counts)), np.repeat([IRONIC_POLARITY, 1], counts), weights
        )


def fit_weights(thresholds: Thresholds, posts: Polarities) -> Thresholds:
    """The discount with the least absolute error, and for inversion the mean polarity that the inverted posts have."""

    def error(candidate: Thresholds) -> float:
        adjusted = posts.literal * judge(posts.logits, candidate, "cautious").weight
        return float(posts.weights @ np.abs(adjusted - posts.intended))

    inverted = posts.weights * (judge(posts.logits, thresholds, "cautious").action == INVERT)
    mean = (inverted @ posts.intended + _PRIOR_ROWS * IRONIC_POLARITY) / (inverted @ posts.literal + _PRIOR_ROWS)
    inversion = {"invert_weight": round(float(np.clip(mean, -1, _WEAKEST_INVERSION)), 2)}
    # Of equally good discounts the first, which is the lightest, is taken.
    halves = (round(thresholds.invert - step / 4, 2) for step in range(13))
    return min((thresholds.model_copy(update=inversion | {"halve": halve}) for halve in halves), key=error)
