"""A small convolution over word vectors, which lets the fast model see a pretrained encoder's likenesses."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from onnx import TensorProto
from tqdm import tqdm

from deadpan.classify.encodings.ngrams import Ngrams
from deadpan.classify.heads import HEADS
from deadpan.training.architectures.device import best_device
from deadpan.training.architectures.objective import Objective
from deadpan.training.architectures.token_table import TokenTable
from deadpan.training.architectures.transformer import load_pretrained
from deadpan.training.graphs.ngram_graph import GraphBuilder
from deadpan.training.settings import FitSettings
from deadpan.tuning.examples import Examples

VOCABULARY = 40_000
WIDTH = 32
FILTERS = 96
HIDDEN = 64

_UNKNOWN, _BOUNDARY = 0, 1
_CEILING = 6.0
_FIXED_POINT = 256.0
_WORD = re.compile(r"[^\W_]+|\S")


class _Network(torch.nn.Module):
    pretrained: torch.Tensor

    def __init__(self, pretrained: torch.Tensor) -> None:
        super().__init__()
        self.register_buffer("pretrained", pretrained)
        self.projection = torch.nn.Linear(pretrained.shape[1], WIDTH, bias=False)
        self.own = torch.nn.Parameter(torch.zeros(len(pretrained), WIDTH))
        self.window = torch.nn.Linear(3 * WIDTH, FILTERS)
        self.hidden = torch.nn.Linear(FILTERS, HIDDEN)
        self.heads = torch.nn.Linear(HIDDEN, len(HEADS))

    def vectors(self, slots: torch.Tensor) -> torch.Tensor:
        distinct, places = slots.unique(return_inverse=True)
        return torch.nn.functional.embedding(places, self.projection(self.pretrained[distinct]) + self.own[distinct])

    def forward(self, slots: torch.Tensor) -> torch.Tensor:
        vectors = self.vectors(torch.nn.functional.pad(slots, (1, 1), value=_BOUNDARY))
        vectors = torch.nn.functional.dropout(vectors, 0.05, self.training)
        windows = torch.cat([vectors[:, :-2], vectors[:, 1:-1], vectors[:, 2:]], dim=2)
        active = self.window(windows).clamp(0, _CEILING) * (slots != _BOUNDARY)[..., None]
        # The log of a sum of squares acts like a maximum, yet needs only sums, which posts laid end to end allow.
        logits: torch.Tensor = self.heads(self.hidden(active.square().sum(dim=1).log1p()).relu())
        return logits


@dataclass(frozen=True)
class WordNetwork:
    slots: NDArray[np.uint16]
    """For each row of the n-gram table, the vector of the word that hashes there."""
    network: _Network

    def table(self, texts: Sequence[str]) -> TokenTable:
        posts = _word_rows(texts, len(self.slots).bit_length() - 1)
        return TokenTable([self.slots[rows] for rows in posts], _BOUNDARY, best_device())

    @torch.no_grad()
    def logits(self, texts: Sequence[str]) -> NDArray[np.float32]:
        table, logits = self.table(texts), np.empty((len(texts), len(HEADS)), dtype=np.float32)
        for batch in table.batches(np.arange(len(texts)), 1024):
            logits[batch] = self.network.eval()(table.take(batch)[1]).cpu().numpy()
        return logits

    @torch.no_grad()
    def add_to(self, graph: GraphBuilder, share: float) -> str:
        """The same network over posts laid end to end. Returns `share` times its logits."""
        op, constant, network = graph.op, graph.constant, self.network

        def dense(value: str, weight: torch.Tensor, bias: torch.Tensor) -> str:
            return op("Gemm", value, constant(weight.T.cpu(), np.float32), constant(bias.cpu(), np.float32))

        vectors = network.vectors(torch.arange(len(network.own), device=network.own.device))
        scale = vectors.abs().amax(dim=0) / 127
        words = op("Gather", "words", constant(0))
        slots = op("Cast", op("Gather", constant(self.slots, np.uint16), words), to=TensorProto.INT32)
        padded = op("Pad", slots, constant([1, 1]), constant(_BOUNDARY, np.int32))
        neighbours = [graph.slice(padded, start, end, axis=0) for start, end in ((0, -2), (1, -1), (2, 2**31))]
        windows = op("Concat", *(op("Unsqueeze", part, constant([1])) for part in neighbours), axis=1)
        gathered = op("Gather", constant((vectors / scale).round().cpu(), np.int8), windows)
        inputs = op("Flatten", op("Cast", gathered, to=TensorProto.FLOAT))
        root = _FIXED_POINT**0.5
        active = dense(inputs, network.window.weight * scale.repeat(3) * root, network.window.bias * root)
        active = op("Clip", active, constant(0, np.float32), constant(_CEILING * root, np.float32))
        squares = op("Cast", op("Mul", active, active), to=TensorProto.INT32)
        # The window around a post's closing word reaches into the next post, so it is taken out again.
        sums = op("Sub", graph.sum_by_post(squares, "word_ends"), op("Gather", squares, "word_ends"))
        pooled = op("Div", op("Cast", sums, to=TensorProto.FLOAT), constant(_FIXED_POINT, np.float32))
        pooled = op("Log", op("Add", pooled, constant(1, np.float32)))
        hidden = op("Relu", dense(pooled, network.hidden.weight, network.hidden.bias))
        return dense(hidden, network.heads.weight * share, network.heads.bias * share)


def fit_word_network(train: Examples, encoder: str, bits: int, settings: FitSettings) -> WordNetwork:
    torch.manual_seed(settings.seed)
    device, random = best_device(), np.random.default_rng(settings.seed)
    slots, words = _vocabulary(train.texts, bits)
    pretrained = pretrained_vectors(words, encoder)
    model = WordNetwork(slots, _Network(torch.cat([pretrained.new_zeros(2, pretrained.shape[1]), pretrained])))
    network, table, objective = model.network.to(device).train(), model.table(train.texts), Objective.of(train, device)
    size = settings.batch_size or 64
    batches = [batch for _ in range(settings.epochs or 3) for batch in table.epoch(train.corpora, size, random)]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, settings.learning_rate or 4e-3, len(batches), pct_start=0.1
    )
    for batch in tqdm(batches, desc="word network", mininterval=5):
        rows, ids, _ = table.take(batch)
        (objective(network(ids), rows) / size).backward()
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    return model


def _word_rows(texts: Sequence[str], bits: int) -> list[NDArray[np.int32]]:
    """Each text's words as table rows, ending with the empty word."""
    runs = Ngrams(bits).encode(texts, [None] * len(texts))
    return [post for inputs in runs for post in np.split(inputs["words"][0], inputs["word_ends"][:-1] + 1)]


def _vocabulary(texts: Sequence[str], bits: int) -> tuple[NDArray[np.uint16], list[str]]:
    """The commonest words, in the order of their slots. Of two that share a row, the commoner keeps it."""
    common = [word for word, _ in Counter(_WORD.findall(" ".join(texts).lower())).most_common(VOCABULARY)]
    slots, words = np.full(1 << bits, _UNKNOWN, dtype=np.uint16), list[str]()
    slots[_word_rows([""], bits)[0]] = _BOUNDARY
    for word, rows in zip(common, _word_rows(common, bits), strict=True):
        if len(rows) == 2 and slots[rows[0]] == _UNKNOWN:
            slots[rows[0]] = len(words) + 2
            words.append(word)
    return slots, words


@torch.no_grad()
def pretrained_vectors(words: Sequence[str], encoder: str) -> torch.Tensor:
    """What the encoder makes of each word alone, at its input and at its output."""
    pretrained = load_pretrained(encoder)
    table, model = pretrained.tokens(words, [None] * len(words)), pretrained.network.encoder.to(best_device()).eval()
    vectors = torch.empty(len(words), 2 * model.config.hidden_size, device=best_device())
    for batch in tqdm(table.batches(np.arange(len(words)), 512), desc="word vectors", mininterval=5):
        rows, ids, mask = table.take(batch)
        states = torch.cat([model.get_input_embeddings()(ids), model(ids, mask).last_hidden_state], dim=2)
        inner = mask & mask.roll(-1, 1) & (torch.arange(ids.shape[1], device=ids.device) % (ids.shape[1] - 1) > 0)
        vectors[rows] = (states * inner[..., None]).sum(dim=1) / inner.sum(dim=1, keepdim=True).clamp(min=1)
    return (vectors - vectors.mean(dim=0)) / vectors.std(dim=0).clamp(min=1e-6)
