"""The fast architecture: a linear model of hashed n-grams, averaged with a word network if an encoder is named."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from deadpan.classify.bundle import GRAPH
from deadpan.classify.heads import COLUMN, Head
from deadpan.training.architectures import Exported, Start
from deadpan.training.architectures.linear import LinearProblem, feature_mass
from deadpan.training.architectures.objective import Objective, heads_to_learn
from deadpan.training.architectures.word_network import WordNetwork, fit_word_network
from deadpan.training.device import one_thread
from deadpan.training.graphs.ngram_table import GraphBuilder, NgramTable, count_features
from deadpan.training.graphs.word_graph import WordWeights
from deadpan.training.settings import FitSettings
from deadpan.tuning.examples import Examples

BITS = 19
PENALTIES = (3, 1, 0.3, 0.1)
WORD_NETWORK_SHARE = 0.45

# A linear model cannot follow a teacher far, so the other labels keep their say: it takes a sample of the teacher's
# rows, which together count for at most this many times the others.
TAUGHT_ROWS = 150_000
TAUGHT_WEIGHT = 3.0


@dataclass(frozen=True)
class TrainedNgrams:
    """Its logits are the table's, and those of each word network times that network's shares."""

    heads: Sequence[Head]
    table: NgramTable
    networks: Sequence[tuple[WordNetwork, NDArray[np.float32]]] = ()

    def logits(self, texts: Sequence[str], contexts: Sequence[str | None]) -> NDArray[np.float32]:
        return sum((words.logits(texts) @ shares for words, shares in self.networks), self.table.logits(texts))

    def export(self, folder: Path) -> Exported:
        graph = GraphBuilder()
        logits = graph.table_logits(self.table)
        for words, shares in self.networks:
            logits = graph.op("Add", logits, words.weights().with_heads(shares).add_to(graph))
        graph.save(logits, folder / GRAPH)
        return Exported("ngrams", {"bits": self.table.bits}, tolerance=0.02)


@one_thread()
def fit(train: Examples, dev: Examples, settings: FitSettings, start: Start | None = None) -> TrainedNgrams:
    inherited = start.spec.outputs if start else ()
    learned, count = heads_to_learn(train, inherited)
    heads, each = learned[:count], np.eye(count, dtype=np.float32)
    carried = np.array([[old == new for new in heads] for old in inherited], dtype=np.float32)
    old_table, old_words = None, None
    if start:
        model = onnx.load(start.path)
        old_table, old_networks = NgramTable.of(model).with_heads(carried), WordWeights.of(model)
        if set(heads) <= set(inherited):
            kept = [(WordNetwork.of(weights), carried) for weights in old_networks]
            return _adapted(TrainedNgrams(heads, old_table, kept), train, dev)
        old_words = reduce(WordWeights.beside, old_networks) if old_networks else None
    if old_words and old_table:  # Each half was fitted alone, and stored at its share.
        old_table, old_words = old_table.scaled(1 / (1 - WORD_NETWORK_SHARE)), old_words.scaled(1 / WORD_NETWORK_SHARE)
    table = _fit_table(train, dev, heads, old_table)
    if old_words is None and settings.encoder is None:
        return TrainedNgrams(heads, table)
    words = fit_word_network(train, learned, count, table.bits, settings, (old_words, inherited) if old_words else None)
    networks = [(words, each)]
    if old_words and old_table:
        # So small a network cannot take on a head without losing the others, so those keep their old weights.
        new = each * np.isin(heads, inherited, invert=True)
        table = old_table + table.with_heads(new)
        networks = [(WordNetwork.of(old_words), carried), (words, new)]
    shared = [(network, shares * np.float32(WORD_NETWORK_SHARE)) for network, shares in networks]
    return TrainedNgrams(heads, table.scaled(1 - WORD_NETWORK_SHARE), shared)


def _adapted(old: TrainedNgrams, train: Examples, dev: Examples) -> TrainedNgrams:
    """The word networks stay, and the table makes up what they get wrong. A few rows can teach words, and no more."""

    def beside_networks(rows: Examples) -> Examples:
        offsets = rows.offsets.copy()
        for words, shares in old.networks:
            offsets[:, [COLUMN[head] for head in old.heads]] += words.logits(rows.texts) @ shares
        return replace(rows, offsets=offsets)

    return replace(old, table=_fit_table(beside_networks(train), beside_networks(dev), old.heads, old.table))


def _fit_table(train: Examples, dev: Examples, heads: Sequence[Head], start: NgramTable | None) -> NgramTable:
    """Weaken the penalty while the held-out loss falls. With a `start`, the penalty is on the change from it."""
    train = train.select(
        ~train.taught | (np.random.default_rng(0).random(len(train)) * train.taught.sum() < TAUGHT_ROWS)
    )
    counts = count_features(train.texts, start.bits if start else BITS)
    problem = LinearProblem(counts, start.mass if start else feature_mass(counts), len(heads))
    start = start or problem.table()
    objective, held_out = Objective.of(train, heads, problem.device), Objective.of(dev, heads, torch.device("cpu"))
    taught = train.taught
    objective.weights[torch.from_numpy(taught)] *= min(1, TAUGHT_WEIGHT * (~taught).sum() / max(taught.sum(), 1))
    before, dev_counts = torch.from_numpy(start.apply(counts)).to(problem.device), count_features(dev.texts, start.bits)
    best_table, best_loss = start, np.inf
    for penalty in tqdm(PENALTIES, desc="n-grams"):
        table = start + problem.fit(lambda logits: objective(logits + before), penalty, steps=25).table()
        loss = float(held_out(torch.from_numpy(table.apply(dev_counts))))
        if loss > best_loss:
            break
        best_table, best_loss = table, loss
    return best_table
