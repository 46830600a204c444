"""Rebuilds one set of shipped bundles from the corpora, on a CPU.

python models/recipes/build.py --corpora DIR --work DIR [--commercial] [STEP ...]

Each step leaves its results in the work folder for the next.
"""

import argparse
import random
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.special import expit
from transformers import AutoModel

from catalogue import CORPORA, ENCODER, ENGLISH_ENCODER, FIRST_RELEASE, MODEL_LABELS, sources_of
from corpora import FEEDS, LANGUAGES, Corpora
from deadpan.classify.bundle import GRAPH, Bundle, new_bundle, shipped
from deadpan.classify.graph import Graph
from deadpan.classify.heads import SARCASM
from deadpan.classify.manifest import Source
from deadpan.training.architectures import Start, Trained, fit
from deadpan.training.data import written
from deadpan.training.data.rehearsal import answers
from deadpan.training.graphs.encoder_graph import read_encoder
from deadpan.training.settings import DEFAULT_ENCODER, TrainSettings
from deadpan.training.train import Opinion, write_fresh
from deadpan.tuning.examples import Examples, joined
from held_out import dataset
from language import train_language_detector
from lessons import SIFTED, examples, lessons, student_lessons
from students import first_layers, read_start, write_pruned, write_start
from vocabulary import cut_vocabulary

HERE = Path(__file__).parent
FIRST_RELEASE_COMMIT = "a717693"
ROUTES = {"en": ("en",), "es": ("es", "es-ES", "es-MX", "es-CU"), "it": ("it",)}
ESCALATE = ("en=0.24", "es=0.17", "es-ES=0.17", "es-MX=0.15", "es-CU=0.17", "it=0.6")
ENGLISH_ENCODER_NAME = "intfloat/e5-small-v2"
SHARE_OF_THE_START = {False: 0.15, True: 0.3}
"""By whether the set is commercial. Mixing some of a run's first weights back in undoes overfitting."""
SHARE_OF_THE_PRUNED = 0.3
STUDENT_RATE = 7e-5
STUDENT_REPEATS = {
    False: {"written-en": 0.5, "written": 1.3, "en-airlines": 0.7, "en-isarcasm": 1, "en-sarc": 0.7, "en-": 0.3}
    | {"es-emoji": 0.5, "es-multipico": 0.6, "it-sanremo": 0.6},
    True: {"written-en": 1, "written": 1.5, "es-emoji": 0.6},
}
"""By whether the set is commercial. In the default one, English has a model of its own."""
ENGLISH_REPEATS = (
    {"en-sarc": 0.6, "en-isarcasm": 0.5},
    {"written": 1.2, "en-airlines": 1, "en-support": 1, "en-tweets": 1, "en-": 0.55},
)
FAST_PASSES = {"en": 5, "es": 8, "it": 8}
TAUGHT_ROWS = 25_000
"""How many unlabelled posts of each language the transformer labels for the fast model."""


class Build:
    def __init__(self, corpora: Corpora, work: Path, out: Path, commercial: bool, languages: list[str]) -> None:
        self.corpora, self.work, self.out, self.commercial, self.languages = corpora, work, out, commercial, languages

    def allowed(self, corpus: str) -> bool:
        return CORPORA[corpus].commercial or not self.commercial

    def start(self) -> None:
        """The default set starts from the first release, which large teachers taught. That is non-commercial."""
        self.work.mkdir(parents=True, exist_ok=True)
        if self.commercial:
            texts = [
                text for lang in LANGUAGES for text in (self._lessons(lang, False, None) + self._unlabelled(lang)).texts
            ]
            cut_vocabulary(DEFAULT_ENCODER, texts, self.work / "encoder")
        else:
            archive = ["git", "-C", HERE.parents[1], "archive", FIRST_RELEASE_COMMIT, "models"]
            subprocess.run(["tar", "-xC", self.work], input=subprocess.check_output(archive), check=True)

    def teacher(self) -> None:
        """The whole multilingual encoder, fine-tuned, as a bundle."""
        run, checkpoint, start = self.work / "teacher.run.pt", self.work / "teacher.pt", self._start("accurate")
        if not run.exists():
            rows = joined(self._lessons(lang, True, self._first_graph("accurate")) for lang in LANGUAGES)
            _fit(rows, self._teacher_settings(self.work, run), start)
        if start:
            first = read_encoder(start.path)[1]
        else:
            first = AutoModel.from_pretrained(self.work / "encoder").state_dict(prefix="encoder.")
        encoder = {name: values for name, values in first.items() if name.startswith("encoder.")}
        torch.save(_towards(run, encoder, SHARE_OF_THE_START[self.commercial]), checkpoint)
        self._write_transformer(self._teacher_settings(self.work / "teacher", checkpoint), start)

    def fast(self) -> None:
        teacher = Bundle.describe(self.work / "teacher")
        for lang in self.languages:
            name, unlabelled = f"{lang}-fast", self._unlabelled(lang)
            labels = expit(answers(teacher.graph(GRAPH), unlabelled))
            if lang == "es" or (self.commercial and lang == "it"):  # The teacher had no sarcasm labels for these.
                labels[:, SARCASM] = np.nan
            train = self._lessons(lang, False, None) + replace(
                unlabelled, labels=labels, taught=np.ones(len(labels), bool)
            )
            settings = self._settings(
                self.out / name, ROUTES[lang], encoder=DEFAULT_ENCODER, epochs=FAST_PASSES[lang], batch_size=128
            )
            sources = [*teacher.manifest.sources, *self._sources(train)]
            with new_bundle(settings.out) as folder:
                write_fresh(dataset(self.corpora, train, (lang,)), settings, sources, folder, start=self._start(name))

    def student(self) -> None:
        """The teacher is pruned, and goes on learning with its own answers on irony beside the labels."""
        teacher, pruned = Bundle.describe(self.work / "teacher"), self.work / "pruned"
        rows = joined(
            self._lessons(lang, True, None if self.commercial else teacher.graph(GRAPH)) for lang in LANGUAGES
        )
        if not pruned.exists():
            write_pruned(_start_of(teacher), rows, pruned)
        self._go_on(
            read_start(pruned), student_lessons(rows, STUDENT_REPEATS[self.commercial]), self.work / "student.pt"
        )

    def english_teacher(self) -> None:
        """An encoder that knows only English knows it far better. The wheel has no room for a commercial one too."""
        encoder = first_layers(ENGLISH_ENCODER_NAME, self.work / "english-encoder")
        rows = self._english_lessons(ENGLISH_REPEATS[0])
        settings = self._transformer_settings(self.work, self.work / "english-teacher.pt", encoder=str(encoder))
        write_start(_fit(rows, settings), self.work / "english-teacher")
        write_pruned(read_start(self.work / "english-teacher"), rows, self.work / "english-pruned")

    def english(self) -> None:
        """It sees only close calls, so it needs no exits."""
        start, checkpoint = read_start(self.work / "english-pruned"), self.work / "english.pt"
        rows = self._english_lessons(ENGLISH_REPEATS[1])
        self._go_on(start, rows, checkpoint)
        write_start(_fit(rows, self._transformer_settings(self.work, checkpoint), start), self.work / "english")

    def accurate(self) -> None:
        """Build the commercial set first: it gives the default one its second opinion on Spanish and Italian."""
        behind, opinions = [Bundle.describe(self.out / f"{lang}-fast") for lang in LANGUAGES], []
        if not self.commercial:
            other = Bundle.describe(self.out / "commercial" / "accurate")
            start = _start_of(other)
            opinions = [
                Opinion("english.onnx", read_start(self.work / "english"), ROUTES["en"], 0.5, [ENGLISH_ENCODER]),
                Opinion("commercial.accurate.onnx", start, ROUTES["es"] + ROUTES["it"], 0.3, other.manifest.sources),
            ]
        settings = self._transformer_settings(self.out / "accurate", self.work / "student.pt")
        self._write_transformer(settings, read_start(self.work / "pruned"), behind, opinions)

    def language(self) -> None:
        train_language_detector(self.corpora, self.allowed, self.out / "language")

    def _write_transformer(
        self,
        settings: TrainSettings,
        start: Start | None,
        behind: Sequence[Bundle] = (),
        opinions: Sequence[Opinion] = (),
    ) -> None:
        # The weights come from the checkpoint. The rows are only listed on the card, so they need no teacher.
        data = dataset(self.corpora, joined(self._lessons(lang, True, None) for lang in LANGUAGES))
        sources = [*self._sources(data.train), *(source for bundle in behind for source in bundle.manifest.sources)]
        with new_bundle(settings.out) as folder:
            write_fresh(data, settings, sources, folder, behind, start, opinions)

    def _go_on(self, start: Start, rows: Examples, checkpoint: Path) -> None:
        run = checkpoint.with_suffix(".run.pt")
        if not run.exists():
            settings = self._transformer_settings(self.work, run, learning_rate=STUDENT_RATE)
            _fit(rows, settings, start)
        torch.save(_towards(run, read_encoder(start.path)[1], SHARE_OF_THE_PRUNED), checkpoint)

    def _english_lessons(self, repeats: Mapping[str, float]) -> Examples:
        rows = self._lessons("en", True, None)
        return student_lessons(rows.select(np.isfinite(rows.mock_praise)), repeats, earlier_rounds=1)

    def _transformer_settings(self, out: Path, checkpoint: Path, **options: object) -> TrainSettings:
        options = {"epochs": 1, "learning_rate": 1e-4, "checkpoint": checkpoint, "escalate": ESCALATE} | options
        return self._settings(out, sum(ROUTES.values(), ()), architecture="transformer", **options)

    def _teacher_settings(self, out: Path, checkpoint: Path) -> TrainSettings:
        encoder = str(self.work / "encoder") if self.commercial else None
        return self._transformer_settings(out, checkpoint, encoder=encoder)

    def _settings(self, out: Path, routes: tuple[str, ...], **options: object) -> TrainSettings:
        return TrainSettings.model_validate(
            {"files": ["-"], "route": routes, "out": out, "about": HERE / "about.md", **options}
        )

    def _lessons(self, lang: str, slow: bool, teacher: Graph | None) -> Examples:
        return lessons(self.corpora, self.allowed, lang, slow, teacher)

    def _unlabelled(self, lang: str) -> Examples:
        names = [*FEEDS[lang], *SIFTED[lang], *(["labelled/en-goemotions.train"] if lang == "en" else [])]
        rows = [
            r for name in names for r in self.corpora.fitting(name) if r["kind"] is None and self.allowed(r["corpus"])
        ]
        rows = [row for row in rows if row["corpus"] != "es-MX-news-tweets" or row["bucket"] >= 90]
        return examples(random.Random(0).sample(rows, min(len(rows), TAUGHT_ROWS)))

    def _sources(self, train: Examples) -> list[Source]:
        public = sources_of(corpus for corpus in train.corpora if corpus in CORPORA)
        return [*([] if self.commercial else FIRST_RELEASE), ENCODER, written.SOURCE, MODEL_LABELS, *public]

    def _first_graph(self, name: str) -> Graph | None:
        return None if self.commercial else Bundle.describe(self.work / "models" / name).graph(GRAPH)

    def _start(self, name: str) -> Start | None:
        return None if self.commercial else _start_of(Bundle.describe(self.work / "models" / name))


def _start_of(bundle: Bundle) -> Start:
    return Start(bundle.path(GRAPH), bundle.manifest.graphs[GRAPH])


def _fit(rows: Examples, settings: TrainSettings, start: Start | None = None) -> Trained:
    """With no held-out rows to place them, it takes no early exits."""
    return fit(rows, rows.select([0]), settings, start)


def _towards(run: Path, first: Mapping[str, torch.Tensor], share: float) -> dict[str, torch.Tensor]:
    """A run's weights, with a share of those that it began with. The heads that it added come last, and are kept."""
    state: dict[str, torch.Tensor] = torch.load(run, weights_only=True)
    for name, values in first.items():
        state[name][: len(values)].lerp_(values, share)
    return state


STEPS = ("start", "teacher", "fast", "student", "english_teacher", "english", "accurate", "language")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"Default: all of {', '.join(STEPS)}.")
    parser.add_argument("--corpora", type=Path, required=True, help="The folder with feeds/, labelled/ and the rest.")
    parser.add_argument("--work", type=Path, required=True, help="A folder outside the checkout, one for each set.")
    parser.add_argument("--commercial", action="store_true", help="Learn only from what allows commercial use.")
    parser.add_argument("--out", type=Path, help="Default: models/, or models/commercial/.")
    parser.add_argument("--languages", nargs="+", choices=LANGUAGES, default=LANGUAGES, help="For the fast step.")
    options = parser.parse_args()
    if unknown := set(options.steps) - set(STEPS):
        parser.error(f"there is no step named {min(unknown)}")
    out = options.out or shipped(options.commercial)
    build = Build(Corpora(options.corpora), options.work, out, options.commercial, options.languages)
    for step in options.steps or [step for step in STEPS if not (options.commercial and "english" in step)]:
        getattr(build, step)()


if __name__ == "__main__":
    main()
