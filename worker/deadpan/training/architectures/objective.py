"""The loss that our own architectures share."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from deadpan.classify.heads import HEADS
from deadpan.tuning.corpus_terms import corpus_offsets
from deadpan.tuning.examples import Examples

_HEAD_WEIGHTS = {"irony": 1.0, "sarcasm": 0.5, "praise": 0.5}


@dataclass(frozen=True)
class Objective:
    """Cross-entropy over whichever heads each row has a label for, with its corpus's odds added to the logits."""

    targets: torch.Tensor
    weights: torch.Tensor
    offsets: torch.Tensor

    @classmethod
    def of(cls, examples: Examples, device: torch.device) -> Self:
        weights = np.isfinite(examples.labels) * np.array([_HEAD_WEIGHTS[head] for head in HEADS], dtype=np.float32)
        columns = np.nan_to_num(examples.labels), weights, corpus_offsets(examples.labels, examples.corpora)
        return cls(*(torch.from_numpy(column).to(device) for column in columns))

    def __call__(self, logits: torch.Tensor, rows: torch.Tensor | slice = slice(None)) -> torch.Tensor:
        """The sum over `rows`, given their logits with a column for each of `HEADS`."""
        return torch.nn.functional.binary_cross_entropy_with_logits(
            logits.float() + self.offsets[rows], self.targets[rows], self.weights[rows], reduction="sum"
        )
