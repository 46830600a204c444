"""The large models that the shipped ones learn from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from corpora import read_work
from deadpan.training.architectures import transformer
from deadpan.training.corpus_terms import corpus_rows
from deadpan.training.settings import FitSettings


@dataclass(frozen=True)
class Teacher:
    name: str
    encoder: str
    languages: tuple[str, ...]
    """The languages that it labels."""
    corpora: tuple[str, ...]
    most_rows: dict[str, int]
    """Caps on the corpora that would otherwise drown the rest."""
    settings: FitSettings

    def fit(self, work: Path) -> transformer.TrainedTransformer:
        rows, draw = read_work(work, *self.corpora), np.random.default_rng(self.settings.seed)
        groups = corpus_rows(rows.corpora).items()
        rows = rows.select(np.concatenate([draw.permutation(r)[: self.most_rows.get(Path(c).stem)] for c, r in groups]))
        paths = {"encoder": str(work / self.encoder), "checkpoint": work / f"teacher-{self.name}.pt"}
        return transformer.fit(rows, rows.select(np.arange(0)), self.settings.model_copy(update=paths))


TEACHERS = [
    Teacher(
        "english",
        "roberta-large",
        ("en",),
        ("fit/en-*", "moods/en"),
        {"en-ptacek": 25_000, "en-ghosh": 15_000},
        FitSettings(seed=4, epochs=1, batch_size=112, learning_rate=2e-5),
    ),
    Teacher(
        "romance",
        "xlm-roberta-large",
        ("es", "it"),
        ("fit/*", "moods/es"),
        {"en-sarc": 56_000, "en-ptacek": 10_000, "en-ghosh": 0, "en-iac": 0, "en-figlang": 0},
        FitSettings(seed=5, epochs=1, batch_size=64, learning_rate=1.6e-5),
    ),
]
