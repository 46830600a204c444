"""How hard to invert, from posts that sound positive and what their authors meant."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.heads import Logits
from deadpan.classify.manifest import Thresholds
from deadpan.classify.verdicts import INVERT, judge
from deadpan.tuning.examples import Examples

IRONIC_POLARITY = -0.8
"""In SENTIPOLC, four in five of the ironic tweets that sound positive are really negative."""

_WEAKEST_INVERSION = -0.1
_PRIOR_ROWS = 8  # Few posts are inverted, so SENTIPOLC's mean counts for this many of them.


@dataclass(frozen=True)
class Polarities:
    """Posts whose `literal` polarity is positive."""

    posts: Examples
    literal: NDArray[np.float64]
    intended: NDArray[np.float64]


def fit_weight(thresholds: Thresholds, logits: Logits, known: Polarities) -> Thresholds:
    """The inversion's weight becomes the mean polarity that the inverted posts really have."""
    inverted = judge(logits, thresholds, "cautious").action == INVERT
    mean = (inverted @ known.intended + _PRIOR_ROWS * IRONIC_POLARITY) / (inverted @ known.literal + _PRIOR_ROWS)
    return thresholds.model_copy(update={"invert_weight": round(float(np.clip(mean, -1, _WEAKEST_INVERSION)), 2)})
