"""The training loop of the small binary networks: seeded minibatches, stopped early on the dev rows."""

import copy
import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.optim.swa_utils import get_ema_multi_avg_fn
from tqdm import tqdm

from deadpan.errors import DeadpanError
from deadpan.training.architectures.device import best_device
from deadpan.training.settings import FitSettings

Rows = Sequence[NDArray[Any]]
"""Encoded texts. They may differ in length, and a batch then pads them with zeros on the right."""


@dataclass(frozen=True)
class Schedule:
    """An architecture's own values. The user's options come first."""

    epochs: int
    patience: int
    """Epochs without a better dev loss before training stops."""
    batch: int
    learning_rate: float
    balance: bool = False
    """Weigh the rows so that both classes count the same."""


def train_network(
    build: Callable[[], nn.Module],
    train: tuple[Rows, NDArray[np.float32]],
    dev: tuple[Rows, NDArray[np.float32]],
    schedule: Schedule,
    settings: FitSettings,
    name: str,
) -> nn.Module:
    """The network at its best dev loss. It maps a batch to a column of logits."""
    epochs, size = settings.epochs or schedule.epochs, settings.batch_size or schedule.batch
    torch.manual_seed(settings.seed)
    torch.backends.cudnn.deterministic = True
    random = np.random.default_rng(settings.seed)
    device = best_device()
    network = build().to(device)
    optimiser = torch.optim.Adam(network.parameters(), lr=settings.learning_rate or schedule.learning_rate, fused=True)
    rows, labels = train[0], torch.tensor(train[1], device=device)
    share = float(labels.mean())
    positive_weight = torch.tensor((1 - share) / share if schedule.balance else 1.0)

    # The weights that are judged and kept are a running mean, which jumps about far less than the last step's.
    # It looks back over about an epoch, and no further than 200 steps.
    steps = math.ceil(len(rows) / size)
    averaged, update_average = copy.deepcopy(network), get_ema_multi_avg_fn(1 - 1 / min(steps, 200))
    best, best_loss, best_epoch = averaged, math.inf, 0
    with tqdm(total=epochs * steps, desc=name, unit="batch", disable=None, leave=False) as progress:
        for epoch in range(epochs):
            for batch in _shuffled_batches(rows, size, random):
                answers = network(_stack(rows, batch).to(device))[:, 0]
                loss = binary_cross_entropy_with_logits(answers, labels[batch], pos_weight=positive_weight)
                optimiser.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimiser.step()
                update_average(list(averaged.parameters()), list(network.parameters()), 0)
                progress.update()
            dev_loss = _loss(averaged, *dev, positive_weight)
            progress.write(f"{name}: epoch {epoch + 1}, dev loss {dev_loss:.4f}", file=sys.stderr)
            if dev_loss < best_loss:
                best, best_loss, best_epoch = copy.deepcopy(averaged), dev_loss, epoch
            elif epoch - best_epoch >= schedule.patience:
                break
    if best_loss == math.inf:
        raise DeadpanError(f"{name}: training diverged; lower --learning-rate")
    return best.eval()


def predict(network: nn.Module, rows: Rows) -> NDArray[np.float32]:
    """A logit for each row."""
    network.eval()
    device = next(network.parameters()).device
    order = np.argsort([len(row) for row in rows], kind="stable")
    logits = np.empty(len(rows), dtype=np.float32)
    with torch.no_grad():
        for start in range(0, len(rows), 256):
            batch = order[start : start + 256]
            logits[batch] = network(_stack(rows, batch).to(device))[:, 0].cpu().numpy()
    return logits


def _loss(network: nn.Module, rows: Rows, labels: NDArray[np.float32], positive_weight: Tensor) -> float:
    logits = torch.from_numpy(predict(network, rows))
    return float(binary_cross_entropy_with_logits(logits, torch.tensor(labels), pos_weight=positive_weight))


def _shuffled_batches(rows: Rows, size: int, random: np.random.Generator) -> list[NDArray[np.intp]]:
    """Rows of about one length share a batch, so that little time goes on padding."""
    lengths = np.array([len(row) for row in rows])
    order = np.argsort(lengths * random.uniform(0.8, 1.2, len(rows)))
    return [order[start : start + size] for start in random.permutation(range(0, len(rows), size))]


def _stack(rows: Rows, batch: NDArray[np.intp]) -> Tensor:
    first = rows[batch[0]]
    stacked = np.zeros((len(batch), max(len(rows[i]) for i in batch), *first.shape[1:]), dtype=first.dtype)
    for place, i in enumerate(batch):
        stacked[place, : len(rows[i])] = rows[i]
    return torch.from_numpy(stacked)
