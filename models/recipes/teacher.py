"""The large models that the shipped ones learn from."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import expit

from corpora import LANGUAGES, read_work
from deadpan.training.architectures import transformer
from deadpan.training.settings import FitSettings
from deadpan.tuning.corpus_terms import corpus_rows
from deadpan.tuning.examples import Examples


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

    def answers(self, work: Path, lang: str) -> Path:
        return work / "answers" / f"{self.name}-{lang}.npy"

    def fit(self, work: Path) -> transformer.TrainedTransformer:
        rows, draw = read_work(work, *self.corpora), np.random.default_rng(self.settings.seed)
        groups = corpus_rows(rows.corpora).items()
        rows = rows.select(np.concatenate([draw.permutation(r)[: self.most_rows.get(Path(c).stem)] for c, r in groups]))
        paths = {"encoder": str(work / self.encoder), "checkpoint": work / f"teacher-{self.name}.pt"}
        return transformer.fit(rows, rows.select(np.arange(0)), self.settings.model_copy(update=paths))


_GENERAL = {"en-ptacek": 25_000, "en-ghosh": 20_000}
_ROMANCE = {"en-sarc": 4_000, "en-ptacek": 3_000, "en-ghosh": 1_000, "en-iac": 0, "en-figlang": 0}

# Each language's first teacher also saw the mood rows, and alone teaches sarcasm and praise.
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
    *(
        Teacher(f"assistant-{settings.seed}", "xlm-roberta-large", languages, ("fit/*",), caps, settings)
        for languages, caps, settings in (
            (LANGUAGES, _GENERAL, FitSettings(seed=0, epochs=1, batch_size=96, learning_rate=2e-5)),
            (LANGUAGES, _GENERAL, FitSettings(seed=1, epochs=1, batch_size=96, learning_rate=2e-5)),
            (("es", "it"), _ROMANCE, FitSettings(seed=2, epochs=3, batch_size=40, learning_rate=1.2e-5)),
            (("es", "it"), _ROMANCE, FitSettings(seed=3, epochs=3, batch_size=40, learning_rate=1.2e-5)),
        )
    ),
]
FIRST_SHARE, ASSISTANTS_SHARE = 0.55, 0.54
TEMPERATURE = 1.5


def teach(work: Path) -> None:
    """Fit each teacher that has not yet answered, and keep its logits for the lessons."""
    (work / "answers").mkdir(exist_ok=True)
    for teacher in TEACHERS:
        if not all(teacher.answers(work, lang).exists() for lang in teacher.languages):
            trained = teacher.fit(work)
            for lang in teacher.languages:
                lessons = read_work(work, f"lessons/{lang}")
                np.save(teacher.answers(work, lang), trained.logits(lessons.texts, lessons.contexts))


def taught(work: Path, lang: str) -> Examples:
    """A language's lessons with the teachers' probabilities, softened so that their far tails still differ."""
    logits, *assistants = (np.load(t.answers(work, lang)).astype(np.float32) for t in TEACHERS if lang in t.languages)
    logits[:, 0] = FIRST_SHARE * logits[:, 0] + ASSISTANTS_SHARE * np.mean(assistants, axis=0)[:, 0]
    return replace(read_work(work, f"lessons/{lang}"), labels=expit(logits / TEMPERATURE))
