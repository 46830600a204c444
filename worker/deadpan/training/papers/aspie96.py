"""Aspie96's character network, twice over: one copy for irony, and one for sarcasm among the ironic."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from deadpan.classify.bundle import GRAPH
from deadpan.classify.encodings.characters import FLAGS, flag_vectors
from deadpan.training.architectures import Exported
from deadpan.training.graphs.export import export_module
from deadpan.training.minibatches import Rows, predict
from deadpan.training.papers.early_stopping import Schedule, train_network
from deadpan.training.settings import FitSettings
from deadpan.tuning.examples import Examples

NOISE = 0.05
DEPTH = 96
KERNELS = (5, 2)
UNITS = 32
DROPOUT = 0.25
RATE = 4e-3
BATCH = 64


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        first, second = nn.Conv1d(FLAGS, DEPTH, KERNELS[0]), nn.Conv1d(DEPTH, DEPTH, KERNELS[1])
        # The second layer starts close to passing its input through, so as not to blur the character n-grams
        # that the first one finds.
        second.weight.data = 0.2 * second.weight.data + nn.init.dirac_(torch.empty_like(second.weight))
        nn.init.zeros_(second.get_parameter("bias"))
        self.convolutions = nn.Sequential(first, nn.ReLU(), nn.Dropout(DROPOUT), second, nn.ReLU(), nn.Dropout(DROPOUT))
        self.gru = nn.GRU(DEPTH, UNITS, batch_first=True, bidirectional=True)
        self.dropout = nn.Dropout(DROPOUT)
        self.dense = nn.Linear(2 * UNITS, 1)

    def forward(self, characters: Tensor) -> Tensor:
        flags = characters.float()
        if self.training:
            flags = flags + NOISE * torch.randn_like(flags)
        states, _ = self.gru(self.convolutions(flags.transpose(1, 2)).transpose(1, 2))
        logits: Tensor = self.dense(self.dropout(states.mean(dim=1)))
        return logits


class SideBySide(nn.Module):
    """Both copies in one graph. The classifier makes the cascade: it asks about sarcasm only given irony."""

    def __init__(self, networks: Iterable[nn.Module]) -> None:
        super().__init__()
        self.networks = nn.ModuleList(networks)

    def forward(self, characters: Tensor) -> Tensor:
        return torch.cat([network(characters) for network in self.networks], dim=1)


@dataclass(frozen=True)
class Aspie96:
    networks: dict[str, nn.Module]

    @property
    def heads(self) -> Sequence[str]:
        return tuple(self.networks)

    def logits(self, texts: Sequence[str], contexts: Sequence[str | None]) -> NDArray[np.float32]:
        rows = list(flag_vectors(texts))
        return np.concatenate([predict(network, rows) for network in self.networks.values()], axis=1)

    def export(self, folder: Path) -> Exported:
        example = {"characters": torch.tensor(flag_vectors([""]))}
        export_module(SideBySide(self.networks.values()), example, folder / GRAPH)
        return Exported("characters", {}, tolerance=0.001)


def fit(train: Examples, dev: Examples, settings: FitSettings) -> Aspie96:
    batch = min(BATCH, 8 + len(train) // 40)
    networks = {}
    for head in ("irony", "sarcasm"):
        rows, labels = _labelled(train, head)
        if any(labels > 0.5) and any(labels < 0.5):
            held_out = _labelled(dev, head)
            # With no dev row for this head, the training loss stands in, and every epoch runs.
            judge = held_out if held_out[0] else (rows, labels)
            # On lopsided classes, as in bootstrapping, the network would learn little but the base rate.
            lopsided = not 1 / 3 < labels.mean() < 2 / 3
            schedule = Schedule(epochs=40, patience=3, batch=batch, learning_rate=RATE, balance=lopsided)
            networks[head] = train_network(Network, (rows, labels), judge, schedule, settings, f"aspie96 {head}")
    return Aspie96(networks)


def _labelled(examples: Examples, head: str) -> tuple[Rows, NDArray[np.float32]]:
    labels = examples.irony if head == "irony" else np.where(examples.irony < 0.5, np.nan, examples.sarcasm)
    known = ~np.isnan(labels)
    return list(flag_vectors(examples.select(known).texts)), labels[known]
