"""Platt scaling: a model's outputs to logits that mean what they say at a stated base rate."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from deadpan.classify.heads import HEADS, Head
from deadpan.classify.manifest import Calibration
from deadpan.tuning.corpus_terms import base_rate, corpus_offsets, corpus_rows, log_odds
from deadpan.tuning.examples import Examples

BLEND = (0.7, 0.3)
"""The shares of a later stage and of the logit so far, until the held-out rows say otherwise."""

_BLEND_ROWS = 100  # How many rows' worth of evidence that starting point is.
_LEAST_SLOPE = 0.05  # However poor the held-out rows look, a model's ranking is never flattened or reversed.


def fit_calibration(
    head: Head, dev: Examples, output: NDArray[np.float32], so_far: NDArray[np.float64] | None = None
) -> Calibration:
    """Scale a head's `output`, blended with its logit `so_far` if given, to the base rate of `dev`."""
    labels = dev.labels[:, HEADS.index(head)]
    known = np.isfinite(labels)
    weights = np.empty(len(dev))
    for rows in corpus_rows(dev.corpora).values():
        weights[rows] = max(known[rows].sum(), 1) ** -0.5  # A large corpus counts for more, but not for all.
    offsets = corpus_offsets(labels[:, None], dev.corpora)[known, 0] - log_odds(base_rate(labels))
    inputs = np.column_stack([output, np.zeros(len(dev)) if so_far is None else so_far, np.ones(len(dev))])[known]
    labels, weights = labels[known], weights[known] / weights[known].sum()
    # Platt's softened targets keep the slope finite where a few rows happen to be separable.
    targets = np.where(labels > 0.5, 1 - 1 / (labels.sum() + 2), 1 / ((1 - labels).sum() + 2))

    start = np.array([*BLEND, 0])
    pull = np.array([1, 1, 0]) * (0 if so_far is None else _BLEND_ROWS / 4 / len(labels))

    def loss(terms: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        logits, strayed = inputs @ terms + offsets, terms - start
        value = weights @ (np.logaddexp(0, logits) - targets * logits) + pull @ strayed**2 / 2
        return value, (weights * (expit(logits) - targets)) @ inputs + pull * strayed

    bounds = [(_LEAST_SLOPE, None), (0, None), (None, None)]
    scale, carry, bias = minimize(loss, np.array([1.0, 0, 0]), jac=True, bounds=bounds).x.round(4).tolist()
    return Calibration(output=head, scale=scale, carry=carry, bias=bias)
