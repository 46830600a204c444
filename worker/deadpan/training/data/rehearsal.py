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
PRAISE_REPEATS = 4
"""A false alarm costs more than a miss, so the team's sincere praise counts several times."""


def with_rehearsal(data: Dataset, teacher: Graph, routes: Sequence[str]) -> Dataset:
    """The team's rows, and beside them our written posts with the answers that the model gives today."""
    languages = sorted({route.partition("-")[0] for route in routes})
    ours = joined(written("train", language, REHEARSED_ROWS[teacher.spec.encoding]) for language in languages)
    rehearsed = replace(ours, labels=expit(answers(teacher, ours)), taught=np.ones(len(ours), dtype=bool))
    own = data.train.select(~data.train.taught)
    offsets = _offsets(own, answers(teacher, own))
    train, dev = (replace(rows, offsets=np.tile(offsets, (len(rows), 1))) for rows in (own, data.dev))
    train = joined([train, *[train.select(train.labels[:, PRAISE] == 1)] * (PRAISE_REPEATS - 1)])
    return replace(data, train=train + data.train.select(data.train.taught) + rehearsed, dev=dev)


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
