"""The fast architecture: a linear model of hashed n-grams, averaged with a word network if an encoder is named."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from deadpan.classify.bundle import GRAPH, Bundle, name_bundle
from deadpan.classify.heads import HEADS
from deadpan.errors import DeadpanError
from deadpan.training.architectures import Exported
from deadpan.training.architectures.linear import LinearProblem, feature_mass
from deadpan.training.architectures.objective import Objective
from deadpan.training.graphs.ngram_graph import GraphBuilder, NgramTable, count_features
from deadpan.training.settings import FitSettings
from deadpan.tuning.corpus_terms import MODEL_LABELLED
from deadpan.tuning.examples import Examples

if TYPE_CHECKING:
    from deadpan.training.architectures.word_network import WordNetwork

BITS = 19
PENALTIES = (3, 1, 0.3, 0.1)
WORD_NETWORK_SHARE = 0.45

# A linear model cannot follow a teacher far, so people's labels keep their say: it takes a sample of the teacher's
# rows, which together count for at most this many times the others.
TAUGHT_ROWS = 150_000
TAUGHT_WEIGHT = 3.0


@dataclass(frozen=True)
class TrainedNgrams:
    table: NgramTable
    words: "WordNetwork | None" = None
    heads: Sequence[str] = HEADS

    def logits(self, texts: Sequence[str], contexts: Sequence[str | None]) -> NDArray[np.float32]:
        linear = self.table.logits(texts)
        return linear if self.words is None else linear + WORD_NETWORK_SHARE * self.words.logits(texts)

    def export(self, folder: Path) -> Exported:
        graph = GraphBuilder()
        logits = graph.table_logits(self.table)
        if self.words is not None:
            logits = graph.op("Add", logits, self.words.add_to(graph, WORD_NETWORK_SHARE))
        graph.save(logits, folder / GRAPH)
        return Exported("ngrams", {"bits": self.table.bits}, tolerance=0.02)


@dataclass(frozen=True)
class AdaptedNgrams:
    """An existing bundle's graph, with a correction added to its table."""

    start: Bundle
    correction: NgramTable
    heads: Sequence[str] = HEADS

    def logits(self, texts: Sequence[str], contexts: Sequence[str | None]) -> NDArray[np.float32]:
        return self.start.graph(GRAPH).logits(texts) + self.correction.logits(texts)

    def export(self, folder: Path) -> Exported:
        model = onnx.load(self.start.folder / GRAPH)
        table = NgramTable.of(model)
        NgramTable(table.weights + self.correction.weights, table.mass, table.bias + self.correction.bias).put(model)
        onnx.save(model, folder / GRAPH)
        return Exported("ngrams", {"bits": table.bits}, tolerance=0.02)


def fit(train: Examples, dev: Examples, settings: FitSettings) -> TrainedNgrams | AdaptedNgrams:
    if settings.start_from:
        start = name_bundle(settings.start_from)
        if start.manifest.architecture != "ngrams":
            raise DeadpanError(f"--start-from needs an ngrams bundle, and {start.folder} is not one; try en-fast")
        mass = NgramTable.of(onnx.load(start.folder / GRAPH)).mass
        return AdaptedNgrams(start, _fit_table(train, dev, start, mass))
    table = _fit_table(train, dev)
    if settings.encoder is None:
        return TrainedNgrams(table)
    from deadpan.training.architectures.word_network import fit_word_network  # It takes seconds to import transformers.

    share = np.float32(1 - WORD_NETWORK_SHARE)
    words = fit_word_network(train, settings.encoder, table.bits, settings)
    return TrainedNgrams(NgramTable(table.weights * share, table.mass, table.bias * share), words)


def _fit_table(
    train: Examples, dev: Examples, start: Bundle | None = None, mass: NDArray[np.int8] | None = None
) -> NgramTable:
    """Weaken the penalty while the held-out loss falls."""

    def starting_logits(examples: Examples) -> torch.Tensor:
        if start is None:
            return torch.zeros(len(examples), len(HEADS))
        return torch.from_numpy(start.graph(GRAPH).logits(examples.texts))

    taught = np.array(train.corpora) == MODEL_LABELLED
    kept = ~taught | (np.random.default_rng(0).random(len(train)) * taught.sum() < TAUGHT_ROWS)
    train, taught = train.select(kept), taught[kept]
    counts = count_features(train.texts, BITS if mass is None else len(mass).bit_length() - 1)
    problem = LinearProblem(counts, feature_mass(counts) if mass is None else mass, len(HEADS))
    objective, held_out = Objective.of(train, problem.device), Objective.of(dev, torch.device("cpu"))
    objective.weights[torch.from_numpy(taught)] *= min(1, TAUGHT_WEIGHT * (~taught).sum() / max(taught.sum(), 1))
    before, dev_before = starting_logits(train).to(problem.device), starting_logits(dev)
    best_table, best_loss = problem.table(), np.inf
    for penalty in tqdm(PENALTIES, desc="n-grams"):
        table = problem.fit(lambda logits: objective(logits + before), penalty, steps=25).table()
        loss = float(held_out(torch.from_numpy(table.logits(dev.texts)) + dev_before))
        if loss > best_loss:
            break
        best_table, best_loss = table, loss
    return best_table
