"""Per-corpus terms, so that a model need not learn which corpus a text came from in order to fit its base rate."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

MODEL_LABELLED = "model-labelled"
"""The corpus of a teacher's rows. Their probabilities already assume even odds."""


def log_odds(share: float) -> float:
    return float(np.log(share / (1 - share)))


def base_rate(labels: NDArray[np.float32]) -> float:
    """Smoothed, so that it is never 0 or 1. Rows with no label do not count."""
    return float((np.nansum(labels) + 0.5) / (np.isfinite(labels).sum() + 1))


def has_both_classes(labels: NDArray[np.float32], fewest: int = 10) -> bool:
    return bool(min((labels > 0.5).sum(), (labels < 0.5).sum()) >= fewest)


def corpus_rows(corpora: Sequence[str]) -> dict[str, NDArray[np.intp]]:
    rows: defaultdict[str, list[int]] = defaultdict(list)
    for row, corpus in enumerate(corpora):
        rows[corpus].append(row)
    return {corpus: np.array(rows[corpus]) for corpus in sorted(rows)}


def corpus_offsets(labels: NDArray[np.float32], corpora: Sequence[str]) -> NDArray[np.float32]:
    """The log odds of each row's corpus, for each column. Added to a logit in the loss, they leave it the evidence.

    A file of nearly one class, such as ironic.csv beside sincere.csv, is no corpus: it takes the odds of all.
    """
    offsets = np.zeros_like(labels)
    groups = corpus_rows(corpora)
    groups.pop(MODEL_LABELLED, None)
    for head, column in enumerate(labels.T):
        pooled = column[np.concatenate(list(groups.values()))] if groups else column
        for rows in groups.values():
            offsets[rows, head] = log_odds(base_rate(column[rows] if has_both_classes(column[rows]) else pooled))
    return offsets
