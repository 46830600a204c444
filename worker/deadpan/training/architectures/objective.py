"""The loss that our own architectures share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from deadpan.classify.heads import COLUMN, Head, served_heads
from deadpan.training.minibatches import Batch
from deadpan.tuning.examples import Examples, has_both_classes

_HEAD_WEIGHTS: dict[Head, float] = {"irony": 1.0, "sarcasm": 0.4, "praise": 0.5, "mock_praise": 1.5, "complaint": 0.3}
_FEWEST_FOR_A_NEW_HEAD = 200
_MOOD_SHARE = 0.5
_MOOD_OF_A_CLOSE_CALL = 2.0  # Taking it off again leaves the close calls near 0.


@dataclass(frozen=True)
class Objective:
    """Cross-entropy over whichever heads each row has a label for, with its offsets added to the logits."""

    targets: torch.Tensor
    weights: torch.Tensor
    offsets: torch.Tensor

    @classmethod
    def of(cls, examples: Examples, heads: Sequence[Head], device: torch.device) -> Self:
        chosen = [COLUMN[head] for head in heads]
        labels = examples.labels[:, chosen]
        weights = np.isfinite(labels) * np.array([_HEAD_WEIGHTS[head] for head in heads], dtype=np.float32)
        columns = np.nan_to_num(labels), weights, examples.offsets[:, chosen]
        return cls(*(torch.from_numpy(column).to(device) for column in columns))

    def __call__(self, logits: torch.Tensor, rows: Batch | slice = slice(None)) -> torch.Tensor:
        """The sum over `rows`, given their logits with a column for each of the heads."""
        return torch.nn.functional.binary_cross_entropy_with_logits(
            logits.float() + self.offsets[rows], self.targets[rows], self.weights[rows], reduction="sum"
        )


def heads_to_learn(train: Examples, inherited: Sequence[str] = ()) -> tuple[tuple[Head, ...], int]:
    """The heads, and how many of the first are served. A model that is adapted gains a head only from many labels."""
    fewest = _FEWEST_FOR_A_NEW_HEAD if inherited else 1
    learned = [h for h, column in COLUMN.items() if h in inherited or has_both_classes(train.labels[:, column], fewest)]
    served = served_heads(learned)
    return (*served, *(head for head in learned if head not in served)), len(served)


@torch.no_grad()
def inherit_heads(layer: torch.nn.Linear, heads: Sequence[str], old: Sequence[str], *stored: torch.Tensor) -> None:
    """Give each head that the old layer had its `stored` weights and bias."""
    for row, head in enumerate(heads):
        if head in old:
            layer.weight[row], layer.bias[row] = (values[old.index(head)] for values in stored)


@torch.no_grad()
def lean_on_mood(layer: torch.nn.Linear, heads: Sequence[str], inherited: Sequence[str]) -> None:
    """Inverting a plain complaint does little harm and inverting praise does much, so mood counts as evidence.

    An inherited mock-praise head already leans.
    """
    if {"mock_praise", "praise", "complaint"} <= set(heads) and "mock_praise" not in inherited:
        mock, praise, complaint = map(heads.index, ("mock_praise", "praise", "complaint"))
        for values in (layer.weight, layer.bias):
            values[mock] += _MOOD_SHARE * (values[complaint] - values[praise])
        layer.bias[mock] -= _MOOD_OF_A_CLOSE_CALL
