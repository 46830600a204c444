"""TF-IDF logistic regression over hashed features, fitted to convergence."""

import warnings
from collections.abc import Callable
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse

from deadpan.training.device import best_device
from deadpan.training.graphs.ngram_table import NgramTable

Loss = Callable[[torch.Tensor], torch.Tensor]

# A bias touches every row, so unscaled it would be far steeper than any weight and slow them all.
_BIAS_STEP = 0.1


def feature_mass(counts: sparse.csr_array) -> NDArray[np.int8]:
    """Squared inverse document frequency, scaled to fit a byte."""
    idf = np.log((counts.shape[0] + 1) / (np.bincount(counts.indices, minlength=counts.shape[1]) + 1)) + 1
    return np.asarray(np.rint(127 * (idf / idf.max()) ** 2).clip(min=1), dtype=np.int8)


class LinearProblem:
    """Holds its weights between fits, so that each weaker penalty starts from the last one's answer."""

    def __init__(self, counts: sparse.csr_array, mass: NDArray[np.int8], columns: int) -> None:
        self._mass, self.device = mass, best_device()
        self._used = np.flatnonzero(np.bincount(counts.indices, minlength=counts.shape[1]))
        renumbered = np.zeros(counts.shape[1], dtype=np.int32)
        renumbered[self._used] = np.arange(len(self._used))
        lengths = np.sqrt(counts @ mass.astype(np.float32))
        values = counts.data * np.sqrt(mass, dtype=np.float32)[counts.indices]
        values /= np.repeat(lengths, np.diff(counts.indptr))
        shape = (counts.shape[0], len(self._used))
        features = sparse.csr_array((values, renumbered[counts.indices], counts.indptr), shape=shape)
        self._features, self._transposed = self._on_device(features), self._on_device(features.T.tocsr())
        self._weights = torch.zeros(len(self._used), columns, device=self.device, requires_grad=True)
        self._bias = torch.zeros(columns, device=self.device, requires_grad=True)

    def fit(self, loss: Loss, penalty: float, steps: int = 60) -> Self:
        """Minimise `loss(logits)`, a sum over rows, plus `penalty / 2` times the squared weights."""
        optimiser = torch.optim.LBFGS(
            [self._weights, self._bias], max_iter=steps, history_size=8, line_search_fn="strong_wolfe"
        )

        @torch.no_grad()
        def evaluate() -> torch.Tensor:
            logits = (self._features @ self._weights + self._bias * _BIAS_STEP).requires_grad_()
            with torch.enable_grad():
                value = loss(logits)
                (slope,) = torch.autograd.grad(value, logits)
            self._weights.grad = (self._transposed @ slope + penalty * self._weights).contiguous()
            self._bias.grad = slope.sum(dim=0) * _BIAS_STEP
            return value + penalty / 2 * self._weights.square().sum()

        optimiser.step(evaluate)
        return self

    def table(self) -> NgramTable:
        weights = np.zeros((len(self._mass), self._weights.shape[1]), dtype=np.float32)
        idf = np.sqrt(self._mass[self._used], dtype=np.float32)
        weights[self._used] = self._weights.detach().cpu().numpy() * idf[:, None]
        return NgramTable(weights, self._mass, self._bias.detach().cpu().numpy() * _BIAS_STEP)

    def _on_device(self, matrix: sparse.csr_array) -> torch.Tensor:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # torch calls its CSR support beta.
            parts = (matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data)
            pointers, indices, values = map(torch.from_numpy, parts)
            return torch.sparse_csr_tensor(pointers, indices, values, matrix.shape).to(self.device)
