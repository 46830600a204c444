"""SCoMoDI: an RBF support vector machine over the feature groups that an ablation keeps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array, vstack
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from torch import Tensor, nn

from deadpan.classify.bundle import GRAPH
from deadpan.classify.encodings.scomodi import GROUPS, Features, Table, Text
from deadpan.errors import DeadpanError
from deadpan.training.architectures import Exported
from deadpan.training.graphs.export import export_module
from deadpan.training.papers.scomodi_ablation import (
    FOLDS,
    GAMMA,
    Ablation,
    Matrix,
    Parts,
    Rows,
    machine,
    without,
)
from deadpan.training.papers.scomodi_lexicons import read_abusive, read_affect, read_emotions
from deadpan.training.papers.scomodi_tables import topic_table, unigram_table, vector_table, vocabulary_table
from deadpan.training.settings import FitSettings
from deadpan.tuning.examples import Examples

MOST_ROWS = 30_000
"""A kernel machine's training time grows with the square of the rows."""
ABLATION_ROWS = 3_000
# Gamma is fixed, so these set how far apart texts lie. Unit-length TF-IDF would barely move the kernel.
UNIGRAM_LENGTH = 3.0
SPREAD = 0.5
DENSE_COLUMNS = 64

NEEDS = {
    "similarity": "--word-vectors or --encoder",
    "emotions": "--emotion-lexicons",
    "affect": "--affect-lexicon",
    "abusive": "--abusive-lexicons",
}


@dataclass(frozen=True)
class Scomodi:
    features: Features
    scales: Matrix
    svm: SVC
    platt: tuple[float, float]
    """The slope and offset that turn a margin into a logit."""
    notes: Sequence[str]
    heads = ("irony",)

    def logits(self, texts: Sequence[str], contexts: Sequence[str | None]) -> NDArray[np.float32]:
        matrix = _sparse(self.features, [Text.of(text) for text in texts]) @ diags_array(self.scales)
        slope, offset = self.platt
        return np.asarray(slope * self.svm.decision_function(matrix)[:, None] + offset, dtype=np.float32)

    def export(self, folder: Path) -> Exported:
        export_module(Graph(self), {"features": torch.zeros(2, len(self.scales))}, folder / GRAPH)
        return Exported("scomodi", self.features.save(folder), tolerance=0.001, notes=self.notes)


class Graph(nn.Module):
    """The machine's decision function. As a dense matrix its support vectors would take tens of megabytes.

    Only the fullest columns are stored so. The others are a list of entries, summed for each support vector.
    """

    def __init__(self, model: Scomodi) -> None:
        super().__init__()
        support = csr_array(model.svm.support_vectors_, dtype=np.float32)
        order = np.argsort(-(support != 0).sum(axis=0), kind="stable")
        full, rest = order[:DENSE_COLUMNS], order[DENSE_COLUMNS:]
        entries = support[:, rest]
        slope, offset = model.platt
        self.scales = torch.tensor(model.scales)
        self.full, self.dense = torch.tensor(full), torch.tensor(support[:, full].toarray().T)
        # The leading zero starts the running sum.
        self.columns = torch.tensor(np.r_[0, rest[entries.indices]])
        self.values = torch.tensor(np.r_[0, entries.data], dtype=torch.float32)
        self.bounds = torch.tensor(entries.indptr, dtype=torch.int64)
        self.squares = torch.tensor(support.power(2).sum(axis=1))
        self.weights = torch.tensor(slope * model.svm.dual_coef_.toarray().T, dtype=torch.float32)
        self.bias = float(slope * model.svm.intercept_[0] + offset)

    def forward(self, features: Tensor) -> Tensor:
        features = features * self.scales
        running = (features.index_select(1, self.columns) * self.values).cumsum(1).index_select(1, self.bounds)
        products = features.index_select(1, self.full) @ self.dense + running[:, 1:] - running[:, :-1]
        distances = (features * features).sum(1, keepdim=True) + self.squares - 2 * products
        return torch.exp(-GAMMA * distances) @ self.weights + self.bias


def fit(train: Examples, dev: Examples, settings: FitSettings) -> Scomodi:
    """Cross-validation makes every choice, so the dev rows are left for calibration."""
    train = train.select(~np.isnan(train.irony))
    ironic = train.irony > 0.5
    if len(train) > MOST_ROWS:
        raise DeadpanError(f"scomodi takes at most {MOST_ROWS:,} training rows; use a sample or another --architecture")
    if min(ironic.sum(), (~ironic).sum()) < FOLDS:
        raise DeadpanError(f"scomodi's ablation needs {FOLDS} training rows of each class; add more rows")
    texts = [Text.of(text) for text in train.texts]
    tables, emotions = _tables(texts, train, settings)
    groups: dict[str, Parts] = {name: (name,) for name in GROUPS if name in tables or name == "stylistic"}
    if emotions:
        groups["emotions"] = tuple(f"emotions:{name}" for name in emotions)

    sample = _ablation_sample(ironic, settings.seed)
    ablation = _ablation([texts[row] for row in sample], train.select(sample), groups, tables, settings.seed)
    everything = tuple(part for parts in groups.values() for part in parts)
    kept = ablation.eliminate(everything, list(groups.values()))
    kept = ablation.eliminate(kept, [(part,) for part in groups.get("emotions", ())])

    chosen = [name for name, parts in groups.items() if set(parts) & set(kept)]
    tables = {name: table for name, table in tables.items() if name in chosen}
    if "emotions" in chosen:
        relevant = [part in kept for part in groups["emotions"]]
        tables["emotions"] = Table(tables["emotions"].index, tables["emotions"].values[:, relevant])
    if "similarity" in chosen:
        tables["vocabularies"] = vocabulary_table(texts, train, tables["similarity"])
    features = Features(chosen, tables)
    matrix = _sparse(features, texts)
    unigrams = len(tables["unigrams"].index) if "unigrams" in chosen else 0
    scales = np.r_[np.full(unigrams, UNIGRAM_LENGTH), _scales(matrix[:, unigrams:].toarray())].astype(np.float32)
    svm = machine("rbf").fit(matrix @ diags_array(scales), ironic)
    platt = LogisticRegression().fit(ablation.margins(kept)[:, None], ironic[sample])
    # On a few rows, chance can give a negative slope, which would turn the ranking over.
    slope = max(float(platt.coef_[0, 0]), 0.1)
    notes = list(_notes(ablation, groups, everything, kept, len(sample)))
    return Scomodi(features, scales, svm, (slope, float(platt.intercept_[0])), notes)


def _tables(texts: Sequence[Text], train: Examples, settings: FitSettings) -> tuple[dict[str, Table], list[str]]:
    """The tables that owe nothing to the labels, and the emotions' names. Files come first, to fail early."""
    emotions, emotion_table = read_emotions(settings.emotion_lexicons)
    tables = {
        "emotions": emotion_table if emotions else None,
        "affect": read_affect(settings.affect_lexicon) if settings.affect_lexicon else None,
        "abusive": read_abusive(settings.abusive_lexicons) if settings.abusive_lexicons else None,
        "similarity": vector_table(texts, settings),
        "unigrams": unigram_table(texts),
        "topics": topic_table(texts, train, settings.seed),
    }
    return {name: table for name, table in tables.items() if table}, emotions


def _ablation_sample(ironic: NDArray[np.bool_], seed: int) -> Rows:
    """At most about `ABLATION_ROWS` rows, in the classes' own proportions, with enough of each for the folds."""
    order = np.random.default_rng(seed).permutation(len(ironic))
    classes = (order[ironic[order] == label] for label in (False, True))
    return np.sort(np.concatenate([rows[: max(FOLDS, len(rows) * ABLATION_ROWS // len(order))] for rows in classes]))


def _ablation(
    texts: Sequence[Text], train: Examples, groups: Mapping[str, Parts], tables: Mapping[str, Table], seed: int
) -> Ablation:
    fixed = {name: Features([name], tables).of(texts) for name in groups if name not in ("unigrams", "similarity")}
    if "emotions" in fixed:
        fixed |= zip(groups["emotions"], fixed.pop("emotions").T[..., None], strict=True)

    def columns(fitted: Rows) -> dict[str, Matrix]:
        found = dict(fixed)
        if "similarity" in groups:
            vocabularies = vocabulary_table([texts[row] for row in fitted], train.select(fitted), tables["similarity"])
            found["similarity"] = Features(["similarity"], {**tables, "vocabularies": vocabularies}).of(texts)
        return {name: values * _scales(values[fitted]) for name, values in found.items()}

    unigrams = UNIGRAM_LENGTH * _sparse(Features(["unigrams"], tables), texts) if "unigrams" in groups else None
    return Ablation(unigrams, columns, train.irony > 0.5, seed)


def _scales(columns: Matrix) -> Matrix:
    deviations = columns.std(axis=0)
    return np.asarray(SPREAD / np.where(deviations > 1e-6, deviations, np.inf), dtype=np.float32)


def _sparse(features: Features, texts: Sequence[Text]) -> csr_array:
    return vstack([csr_array(features.of(texts[start : start + 256])) for start in range(0, len(texts), 256)], "csr")


def _notes(ablation: Ablation, groups: Mapping[str, Parts], everything: Parts, kept: Parts, rows: int) -> Iterator[str]:
    trials = {"all groups": everything}
    trials |= {f"without {name}": rest for name, parts in groups.items() if (rest := without(everything, parts))}
    trials["chosen"] = kept
    yield f"## Ablation\n\nBy {FOLDS}-fold cross-validation on {rows:,} training rows:"
    lines = [f"| {name} | {ablation.macro_f1(parts):.3f} |" for name, parts in trials.items()]
    yield "\n".join(["| Features | Macro-F1 |", "|---|---|", *lines])
    yield f"Chosen: {', '.join(kept)}."
    if untried := [f"{name} ({option})" for name, option in NEEDS.items() if name not in groups]:
        yield f"Not tried, as no file was named: {', '.join(untried)}."
    if NEEDS.keys() & {part.partition(":")[0] for part in kept}:
        yield "The bundle holds entries from the chosen lexicons and word vectors, so their terms apply to it."
