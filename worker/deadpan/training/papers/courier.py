"""Courier's sarcasm classifier: word embeddings, an LSTM, attention over its states and a dense layer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors
from torch import Tensor, nn

from deadpan.classify.bundle import GRAPH
from deadpan.training.architectures import Exported
from deadpan.training.graphs.export import export_module
from deadpan.training.minibatches import Rows, predict
from deadpan.training.papers.early_stopping import Schedule, train_network
from deadpan.training.papers.word_vectors import word_vectors
from deadpan.training.settings import FitSettings
from deadpan.tuning.examples import Examples

WORDS = 20_000
LONGEST = 48
EMBEDDING = 128
SPREAD = 1.0
WIDTH = 64
DROPOUT = 0.3
WORD_DROPOUT = 0.08
PAD, UNKNOWN, END = "[PAD]", "[UNK]", "[END]"


class Network(nn.Module):
    def __init__(self, embeddings: NDArray[np.float32]) -> None:
        super().__init__()
        self.embedding = nn.Embedding.from_pretrained(torch.tensor(embeddings), freeze=False)
        self.lstm = nn.LSTM(embeddings.shape[1], WIDTH, batch_first=True)
        self.attention = nn.Linear(WIDTH, 1)
        self.dropout = nn.Dropout(DROPOUT)
        self.dense = nn.Linear(WIDTH, 1)

    def forward(self, input_ids: Tensor) -> Tensor:
        words = self.embedding(input_ids)
        if self.training:
            words = words * (torch.rand_like(words[..., :1]) >= WORD_DROPOUT) / (1 - WORD_DROPOUT)
        states, _ = self.lstm(words)
        scores = self.attention(states).masked_fill(input_ids[..., None] == 0, -1e9)
        logits: Tensor = self.dense(self.dropout((scores.softmax(dim=1) * states).sum(dim=1)))
        return logits


@dataclass(frozen=True)
class Courier:
    tokenizer: Tokenizer
    network: nn.Module
    heads = ("irony",)

    def logits(self, texts: Sequence[str], contexts: Sequence[str | None]) -> NDArray[np.float32]:
        return predict(self.network, _encode(self.tokenizer, texts))

    def export(self, folder: Path) -> Exported:
        export_module(self.network, {"input_ids": torch.ones(1, 3, dtype=torch.int64)}, folder / GRAPH)
        self.tokenizer.save(str(folder / "tokenizer.json"))
        return Exported("tokens", {"tokenizer": "tokenizer.json"}, tolerance=0.001)


def fit(train: Examples, dev: Examples, settings: FitSettings) -> Courier:
    train, dev = (part.select(~np.isnan(part.irony)) for part in (train, dev))
    tokenizer = _word_tokenizer(train.texts)
    # Small files get small batches, or an epoch would be only a handful of steps.
    schedule = Schedule(epochs=12, patience=1, batch=min(128, 16 + len(train) // 200), learning_rate=2e-3, balance=True)
    network = train_network(
        lambda: Network(_first_embeddings(tokenizer, settings)),
        (_encode(tokenizer, train.texts), train.irony),
        (_encode(tokenizer, dev.texts), dev.irony),
        schedule,
        settings,
        "courier",
    )
    return Courier(tokenizer, network)


def _word_tokenizer(texts: Sequence[str]) -> Tokenizer:
    """Lower-cased words and punctuation. The vocabulary is sorted here, so that it is the same on every run."""
    splitter = pre_tokenizers.Split(Regex(r"\w+(?:'\w+)?|\.{2,}|[!?]{2}|\S"), "removed", invert=True)
    # Capitals are a cue of their own, so a word in capitals leaves a mark before it is lower-cased.
    shouting = normalizers.Replace(Regex(r"(?<=\s)(?=\p{Lu}{2,}\b)"), "⇧ ")
    normalizer = normalizers.Sequence([normalizers.Prepend(" "), shouting, normalizers.Lowercase()])
    counts = Counter(word for text in texts for word, _ in splitter.pre_tokenize_str(normalizer.normalize_str(text)))
    common = [word for word, count in counts.most_common(WORDS) if count > 1]
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate([PAD, UNKNOWN, END, *common])}, UNKNOWN))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = splitter
    # The end mark also gives an empty text something to attend to.
    tokenizer.post_processor = processors.TemplateProcessing(single=f"$A {END}", special_tokens=[(END, 2)])
    tokenizer.enable_truncation(LONGEST)
    return tokenizer


def _first_embeddings(tokenizer: Tokenizer, settings: FitSettings) -> NDArray[np.float32]:
    """Pretrained vectors along their main axes, where there are any. The rest start near zero."""
    ids = tokenizer.get_vocab()
    table = np.random.default_rng(settings.seed).uniform(-0.05, 0.05, (len(ids), EMBEDDING)).astype(np.float32)
    if vectors := word_vectors(ids, settings):
        known = sorted(vectors.keys() & ids.keys())
        matrix = np.stack([vectors[word] for word in known])
        matrix -= matrix.mean(axis=0)
        matrix = matrix @ np.linalg.eigh(matrix.T @ matrix).eigenvectors[:, -EMBEDDING:]
        table[[ids[word] for word in known], : matrix.shape[1]] = matrix * SPREAD / (matrix.std() or 1)
    return table


def _encode(tokenizer: Tokenizer, texts: Sequence[str]) -> Rows:
    return [np.array(tokenizer.encode(text).ids, dtype=np.int64) for text in texts]
