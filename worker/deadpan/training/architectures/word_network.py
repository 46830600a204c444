"""A small convolution over word vectors, which lets the fast model see a pretrained encoder's likenesses."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from deadpan.classify.encodings.ngrams import Ngrams
from deadpan.classify.heads import Head
from deadpan.training.architectures.objective import Objective, inherit_heads, lean_on_mood
from deadpan.training.device import best_device
from deadpan.training.graphs.word_graph import BOUNDARY, CEILING, UNKNOWN, WordWeights
from deadpan.training.minibatches import Batch, descend, predict, shuffled_batches, stack
from deadpan.training.settings import FitSettings
from deadpan.tuning.examples import Examples

VOCABULARY = 44_000
WIDTH = 32
FILTERS = 96
HIDDEN = 64

_WORD = re.compile(r"[^\W_]+|\S")


class _Network(torch.nn.Module):
    pretrained: torch.Tensor

    def __init__(self, pretrained: torch.Tensor, heads: int, like: WordWeights | None) -> None:
        super().__init__()
        width, (hidden, filters) = (like.vectors.shape[1], like.hidden[0].shape) if like else (WIDTH, (HIDDEN, FILTERS))
        self.register_buffer("pretrained", pretrained)
        self.projection = torch.nn.Linear(pretrained.shape[1], width, bias=False)
        self.own = torch.nn.Parameter(torch.zeros(len(pretrained), width))
        self.window = torch.nn.Linear(3 * width, filters)
        self.hidden = torch.nn.Linear(filters, hidden)
        self.heads = torch.nn.Linear(hidden, heads)

    def vectors(self, slots: torch.Tensor) -> torch.Tensor:
        distinct, places = slots.unique(return_inverse=True)
        return torch.nn.functional.embedding(places, self.projection(self.pretrained[distinct]) + self.own[distinct])

    def forward(self, slots: torch.Tensor) -> torch.Tensor:
        vectors = self.vectors(torch.nn.functional.pad(slots, (1, 1), value=BOUNDARY))
        vectors = torch.nn.functional.dropout(vectors, 0.05, self.training)
        windows = torch.cat([vectors[:, :-2], vectors[:, 1:-1], vectors[:, 2:]], dim=2)
        active = self.window(windows).clamp(0, CEILING) * (slots != BOUNDARY)[..., None]
        # The log of a sum of squares acts like a maximum, yet needs only sums, which posts laid end to end allow.
        logits: torch.Tensor = self.heads(self.hidden(active.square().sum(dim=1).log1p()).relu())
        return logits

    @torch.no_grad()
    def inherit(self, old: WordWeights, heads: Sequence[str], old_heads: Sequence[str]) -> None:
        """It then answers as the old network did, to which the new words were unknown."""
        self.projection.weight.zero_()
        self.own[:] = torch.tensor(old.vectors[UNKNOWN])
        self.own[: len(old.vectors)] = torch.tensor(old.vectors)
        for layer, stored in ((self.window, old.window), (self.hidden, old.hidden)):
            layer.weight[:], layer.bias[:] = map(torch.tensor, stored)
        inherit_heads(self.heads, heads, old_heads, *map(torch.tensor, old.heads))


@dataclass(frozen=True)
class WordNetwork:
    slots: NDArray[np.uint16]
    network: _Network
    served: int

    @classmethod
    def of(cls, weights: WordWeights) -> Self:
        names = [str(row) for row in range(len(weights.heads[1]))]
        network = _Network(torch.zeros(len(weights.vectors), 1), len(names), weights)
        network.inherit(weights, names, names)
        return cls(weights.slots, network, len(names))

    def encode(self, texts: Sequence[str]) -> list[NDArray[np.int64]]:
        return [self.slots[rows].astype(np.int64) for rows in _word_rows(texts, len(self.slots).bit_length() - 1)]

    def logits(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return predict(self.network, self.encode(texts), padding=BOUNDARY)[:, : self.served]

    @torch.no_grad()
    def weights(self) -> WordWeights:
        network = self.network.cpu()
        window, hidden, heads = (
            (layer.weight.numpy()[:rows], layer.bias.numpy()[:rows])
            for layer, rows in ((network.window, None), (network.hidden, None), (network.heads, self.served))
        )
        return WordWeights(self.slots, network.vectors(torch.arange(len(network.own))).numpy(), window, hidden, heads)


def fit_word_network(
    train: Examples,
    heads: Sequence[Head],
    served: int,
    bits: int,
    settings: FitSettings,
    start: tuple[WordWeights, Sequence[str]] | None = None,
) -> WordNetwork:
    """`start` is an earlier network, with the names of its heads."""
    torch.manual_seed(settings.seed)
    device, random = best_device(), np.random.default_rng(settings.seed)
    slots, words = _vocabulary(train.texts, bits, start and start[0].slots)
    pretrained = torch.zeros(max(slots.max(), BOUNDARY) + 1, 1)
    if settings.encoder:
        from deadpan.training.architectures.transformer import word_vectors  # transformers takes seconds to import.

        vectors = word_vectors(list(words.values()), settings.encoder)
        pretrained = pretrained.repeat(1, vectors.shape[1]).index_copy(0, torch.tensor(list(words)), vectors)
    network = _Network(pretrained, len(heads), start[0] if start else None)
    if start:
        network.inherit(start[0], heads, start[1])
    model = WordNetwork(slots, network.to(device), served)
    rows, objective, size = model.encode(train.texts), Objective.of(train, heads, device), settings.batch_size or 64
    batches = [batch for _ in range(settings.epochs or 3) for batch in shuffled_batches(rows, size, random, 0.2)]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0 if start else 0.05, fused=True)
    rate = settings.learning_rate or 4e-3
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, len(batches), pct_start=0.1)

    def loss(batch: Batch) -> torch.Tensor:
        return objective(network(stack(rows, batch, BOUNDARY).to(device)), batch) / size

    for _ in descend(network, tqdm(batches, desc="word network", mininterval=5), loss, optimiser):
        schedule.step()
    lean_on_mood(network.heads, heads, start[1] if start else ())
    return model


def _word_rows(texts: Sequence[str], bits: int) -> list[NDArray[np.int32]]:
    """Each text's words as table rows, ending with the empty word."""
    runs = Ngrams(bits).encode(texts, [None] * len(texts))
    return [post for inputs in runs for post in np.split(inputs["words"][0], inputs["word_ends"][:-1] + 1)]


def _vocabulary(
    texts: Sequence[str], bits: int, inherited: NDArray[np.uint16] | None
) -> tuple[NDArray[np.uint16], dict[int, str]]:
    """Each table row's slot, and the word in each slot. Of two words that share a row, the commoner keeps it."""
    common = [word for word, _ in Counter(_WORD.findall(" ".join(texts).lower())).most_common(VOCABULARY)]
    slots = np.full(1 << bits, UNKNOWN, dtype=np.uint16) if inherited is None else inherited.copy()
    slots[_word_rows([""], bits)[0]] = BOUNDARY
    words, free = dict[int, str](), int(slots.max()) + 1
    for word, rows in zip(common, _word_rows(common, bits), strict=True):
        if len(rows) == 2 and slots[rows[0]] == UNKNOWN and free < VOCABULARY:
            slots[rows[0]], free = free, free + 1
        if len(rows) == 2 and slots[rows[0]] > BOUNDARY:
            words.setdefault(int(slots[rows[0]]), word)
    return slots, words
