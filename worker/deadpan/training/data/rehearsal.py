"""What keeps a model that learns a few new labels from forgetting the rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from deadpan.classify.graph import Graph
from deadpan.classify.heads import COLUMN, HEADS, PRAISE
from deadpan.training.data.dataset import Dataset
from deadpan.training.data.written import written
from deadpan.tuning.examples import Examples, base_rate, joined

REHEARSED_ROWS = {"ngrams": 4_000, "tokens": 900}
"""For each language, by how dear a row is to the model."""
PRAISE_REPEATS, PRAISE_MARGIN = 3, 1.5
"""Learning a feed's mock praise lifts all of its praise. So the team's counts several times, at a lower logit."""
_ACTED_ON = ("irony", "mock_praise")


def with_rehearsal(data: Dataset, teacher: Graph, routes: Sequence[str]) -> Dataset:
    """The team's rows, and beside them posts that are anchored to the answers that the model gives today."""
    languages = sorted({route.partition("-")[0] for route in routes})
    ours = joined(written("train", language, REHEARSED_ROWS[teacher.spec.encoding]) for language in languages)
    own = data.train.select(~data.train.taught)
    logits = answers(teacher, own)
    offsets = _offsets(own, logits)
    train, dev = (replace(rows, offsets=np.tile(offsets, (len(rows), 1))) for rows in (own, data.dev))
    lowered = np.where(np.isin(HEADS, _ACTED_ON), np.minimum(logits, 0) - PRAISE_MARGIN, logits)
    praise = _anchored(own, lowered).select(own.labels[:, PRAISE] == 1)
    taught = [data.train.select(data.train.taught), _anchored(ours, answers(teacher, ours)), *[praise] * PRAISE_REPEATS]
    return replace(data, train=joined([train, *taught]), dev=dev)


def _anchored(rows: Examples, logits: np.ndarray) -> Examples:
    """Even odds, offset by those logits. Labelled with its probability, a row that the model is sure of drifts."""
    labels = np.where(np.isnan(logits), logits, np.float32(0.5))
    return replace(rows, labels=labels, offsets=-np.nan_to_num(logits), taught=np.ones(len(rows), dtype=bool))


def answers(graph: Graph, rows: Examples) -> np.ndarray:
    """Its own logits, with a column for each of `HEADS`, and NaN for those that it lacks."""
    logits = np.full((len(rows), len(HEADS)), np.nan, dtype=np.float32)
    columns = [column for name in graph.spec.outputs for head, column in COLUMN.items() if head == name]
    logits[:, columns] = graph.logits(rows.texts, rows.contexts)
    return logits


def _offsets(rows: Examples, logits: np.ndarray) -> np.ndarray:
    """Those at which the model already expects the rows' own mix, so that it learns a ranking and keeps its scale."""
    offsets = np.zeros(len(HEADS), dtype=np.float32)
    for column, (labels, scores) in enumerate(zip(rows.labels.T, np.nan_to_num(logits).T, strict=True)):
        if (known := np.isfinite(labels)).any():
            offsets[column] = brentq(
                lambda b, s, rate: expit(s + b).mean() - rate, -99, 99, (scores[known], base_rate(labels))
            )
    return offsets
