"""The fast architecture: a linear model of hashed n-grams, averaged with a word network if an encoder is named."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from deadpan.classify.bundle import GRAPH
from deadpan.classify.heads import Head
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
    heads: Sequence[str]
    table: NgramTable
    words: WordNetwork | None = None

    def logits(self, texts: Sequence[str], contexts: Sequence[str | None]) -> NDArray[np.float32]:
        linear = self.table.logits(texts)
        return linear if self.words is None else linear + WORD_NETWORK_SHARE * self.words.logits(texts)

    def export(self, folder: Path) -> Exported:
        graph = GraphBuilder()
        logits = graph.table_logits(self.table)
        if self.words is not None:
            logits = graph.op("Add", logits, self.words.weights().scaled(WORD_NETWORK_SHARE).add_to(graph))
        graph.save(logits, folder / GRAPH)
        return Exported("ngrams", {"bits": self.table.bits}, tolerance=0.02)


@one_thread()
def fit(train: Examples, dev: Examples, settings: FitSettings, start: Start | None = None) -> TrainedNgrams:
    inherited = start.spec.outputs if start else ()
    heads, served = heads_to_learn(train, inherited)
    old_table, old_words = None, None
    if start:
        model = onnx.load(start.path)
        old_table, old_words = NgramTable.of(model).with_columns(inherited, heads[:served]), WordWeights.of(model)
    if old_words and old_table:  # Each half was fitted alone, and stored at its share.
        old_table, old_words = old_table.scaled(1 / (1 - WORD_NETWORK_SHARE)), old_words.scaled(1 / WORD_NETWORK_SHARE)
    table = _fit_table(train, dev, heads[:served], old_table)
    if old_words is None and settings.encoder is None:
        return TrainedNgrams(heads[:served], table)
    words = fit_word_network(train, heads, served, table.bits, settings, (old_words, inherited) if old_words else None)
    return TrainedNgrams(heads[:served], table.scaled(1 - WORD_NETWORK_SHARE), words)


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
