"""The one loop of gradient descent, and the batching of encoded texts for it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

Rows = Sequence[NDArray[Any]]
"""Encoded texts, which may differ in length."""
Batch = NDArray[np.intp]


def shuffled_batches(rows: Rows, size: int, random: np.random.Generator, slack: float = 0.05) -> list[Batch]:
    """Rows of about one length, give or take `slack`, share a batch, so that little time goes on padding."""
    lengths = np.array([len(row) for row in rows])
    order = np.argsort(lengths * random.uniform(1 - slack, 1 + slack, len(rows)))
    return [order[start : start + size] for start in random.permutation(range(0, len(rows), size))]


def stack(rows: Rows, batch: Batch, padding: int = 0) -> Tensor:
    """Padded on the right."""
    first = rows[batch[0]]
    stacked = np.full((len(batch), max(len(rows[i]) for i in batch), *first.shape[1:]), padding, dtype=first.dtype)
    for place, i in enumerate(batch):
        stacked[place, : len(rows[i])] = rows[i]
    return torch.from_numpy(stacked)


def descend(
    network: nn.Module, batches: Iterable[Batch], loss: Callable[[Batch], Tensor], optimiser: torch.optim.Optimizer
) -> Iterator[None]:
    """Yields after each step, for the caller's schedule."""
    network.train()
    for batch in batches:
        optimiser.zero_grad()
        loss(batch).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        yield


@torch.no_grad()
def predict(network: nn.Module, rows: Rows, size: int = 256, padding: int = 0) -> NDArray[np.float32]:
    """The network's answer for each row, in their order."""
    device = next(network.eval().parameters()).device
    order = np.argsort([len(row) for row in rows], kind="stable")
    batches = (order[start : start + size] for start in range(0, len(rows), size))
    answers = torch.cat([network(stack(rows, batch, padding).to(device)).float() for batch in batches])
    return answers.cpu().numpy()[np.argsort(order)]
