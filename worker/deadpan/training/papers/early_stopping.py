"""How the papers' small binary networks are trained: until the dev rows stop gaining."""

import copy
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.optim.swa_utils import get_ema_multi_avg_fn
from tqdm import tqdm

from deadpan.errors import DeadpanError
from deadpan.training.device import best_device
from deadpan.training.minibatches import Batch, Rows, descend, predict, shuffled_batches, stack
from deadpan.training.settings import FitSettings

_SLACK = 0.2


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

    def loss(batch: Batch) -> Tensor:
        answers = network(stack(rows, batch).to(device))[:, 0]
        return binary_cross_entropy_with_logits(answers, labels[batch], pos_weight=positive_weight)

    # The weights that are judged and kept are a running mean, which jumps about far less than the last step's.
    # It looks back over about an epoch, and no further than 200 steps.
    steps = math.ceil(len(rows) / size)
    averaged, update_average = copy.deepcopy(network), get_ema_multi_avg_fn(1 - 1 / min(steps, 200))
    best, best_loss, best_epoch = averaged, math.inf, 0
    with tqdm(total=epochs * steps, desc=name, unit="batch", disable=None, leave=False) as progress:
        for epoch in range(epochs):
            for _ in descend(network, shuffled_batches(rows, size, random, _SLACK), loss, optimiser):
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


def _loss(network: nn.Module, rows: Rows, labels: NDArray[np.float32], positive_weight: Tensor) -> float:
    logits = torch.from_numpy(predict(network, rows)[:, 0])
    return float(binary_cross_entropy_with_logits(logits, torch.tensor(labels), pos_weight=positive_weight))
