"""Platt scaling: a model's outputs to logits that mean what they say at a stated base rate."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from deadpan.classify.heads import COLUMN, Head, Logits
from deadpan.classify.manifest import Calibration, Stage
from deadpan.tuning.examples import Examples, base_rate, has_both_classes, log_odds

Floats = NDArray[np.float64]

BLEND = (0.7, 0.3)
"""The shares of a later stage and of the logit so far, until the held-out rows say otherwise."""

_BLEND_ROWS = 100  # How many rows' worth of evidence that starting point is.
_LEAST_SLOPE = 0.05  # However poor the held-out rows look, a model's ranking is never flattened or reversed.


def fit_calibration(
    head: Head, dev: Examples, output: NDArray[np.float32], so_far: Floats | None = None
) -> Calibration:
    """Scale a head's `output`, blended with its logit `so_far` if given, to the base rate of `dev`."""
    labels = dev.labels[:, COLUMN[head]]
    known = np.isfinite(labels)
    weights = np.empty(len(dev))
    for rows in dev.by_corpus().values():
        weights[rows] = max(known[rows].sum(), 1) ** -0.5  # A large corpus counts for more, but not for all.
    offsets = dev.at_corpus_odds().offsets[known, COLUMN[head]] - log_odds(base_rate(labels))
    inputs = np.column_stack([output, np.zeros(len(dev)) if so_far is None else so_far])[known]
    prior_rows = 0 if so_far is None else _BLEND_ROWS
    scale, carry, bias = _platt(inputs, labels[known].astype(np.float64), weights[known], offsets, prior_rows)
    return Calibration(output=head, scale=scale, carry=carry, bias=bias)


def on_feed_scale(stages: Sequence[Stage], logits: Logits, feed: Examples) -> list[Stage]:
    """The same stages, with the probabilities that are true of a feed. `logits` are theirs for its rows."""
    for head in ("irony", "mock_praise"):
        labels = feed.labels[:, COLUMN[head]].astype(np.float64)
        if head in stages[0].heads and has_both_classes(feed.labels[:, COLUMN[head]]):
            known = np.isfinite(labels)
            inputs = np.column_stack([logits[known, COLUMN[head]], np.zeros(known.sum())])
            slope, _, shift = _platt(inputs, labels[known], np.ones(known.sum()), 0, 0)
            stages = [_rescaled(stage, head, slope, shift) if head in stage.heads else stage for stage in stages]
    return list(stages)


def _softened(labels: Floats) -> Floats:
    """Platt's targets, which keep a fit finite where a few rows happen to be separable."""
    return np.asarray(np.where(labels > 0.5, 1 - 1 / (labels.sum() + 2), 1 / ((1 - labels).sum() + 2)))


def _platt(inputs: Floats, labels: Floats, weights: Floats, offsets: object, prior_rows: int) -> list[float]:
    """The factors of the two columns of `inputs`, and the bias."""
    inputs, weights, targets = (
        np.column_stack([inputs, np.ones(len(inputs))]),
        weights / weights.sum(),
        _softened(labels),
    )
    start, pull = np.array([*BLEND, 0]), np.array([1, 1, 0]) * prior_rows / 4 / len(labels)

    def loss(terms: Floats) -> tuple[float, Floats]:
        logits, strayed = inputs @ terms + np.asarray(offsets), terms - start
        value = weights @ (np.logaddexp(0, logits) - targets * logits) + pull @ strayed**2 / 2
        return value, (weights * (expit(logits) - targets)) @ inputs + pull * strayed

    bounds = [(_LEAST_SLOPE, None), (0, None), (None, None)]
    fitted: list[float] = minimize(loss, np.array([1.0, 0, 0]), jac=True, bounds=bounds).x.round(4).tolist()
    return fitted


def _rescaled(stage: Stage, head: Head, slope: float, shift: float) -> Stage:
    """The head's logit becomes `slope * logit + shift`, and the gates admit the same posts as before."""
    old = stage.heads[head]
    new = {"scale": round(old.scale * slope, 4), "bias": round(old.bias * slope + shift * (1 - old.carry), 4)}
    gates = [
        gate.model_copy(
            update={
                "between": tuple(round(end * slope + shift, 4) for end in gate.between),
                "length_penalty": round(gate.length_penalty * slope, 4),
                "reply_bonus": round(gate.reply_bonus * slope, 4),
            }
        )
        if gate.head == head
        else gate
        for gate in stage.gates
    ]
    return stage.model_copy(update={"heads": stage.heads | {head: old.model_copy(update=new)}, "gates": tuple(gates)})
