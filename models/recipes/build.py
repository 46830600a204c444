"""Rebuilds one set of shipped bundles from the corpora, on a CPU.

python models/recipes/build.py --corpora DIR --work DIR [--commercial] [STEP ...]

Each step leaves its results in the work folder for the next.
"""

import argparse
import random
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.special import expit
from transformers import AutoModel

from catalogue import CORPORA, ENCODER, FIRST_RELEASE, MODEL_LABELS, sources_of
from corpora import FEEDS, LANGUAGES, Corpora
from deadpan.classify.bundle import GRAPH, Bundle, new_bundle, shipped
from deadpan.classify.graph import Graph
from deadpan.classify.heads import SARCASM
from deadpan.classify.manifest import Source
from deadpan.training.architectures import Start, fit
from deadpan.training.data import written
from deadpan.training.data.rehearsal import answers
from deadpan.training.graphs.encoder_graph import read_encoder
from deadpan.training.settings import DEFAULT_ENCODER, TrainSettings
from deadpan.training.train import write_fresh
from deadpan.tuning.examples import Examples, joined
from held_out import dataset
from language import train_language_detector
from lessons import SIFTED, examples, lessons, reply_lessons
from vocabulary import cut_vocabulary

HERE = Path(__file__).parent
FIRST_RELEASE_COMMIT = "a717693"
ROUTES = {"en": ("en",), "es": ("es", "es-ES", "es-MX", "es-CU"), "it": ("it",)}
ESCALATE = ("en=0.24", "es=0.17", "es-ES=0.17", "es-MX=0.15", "es-CU=0.17", "it=0.6")
RUNS = {False: (1, 2), True: (3,)}
"""The passes of each run, by whether the set is commercial. That one has half the rows, and no head start."""
SHARE_OF_THE_START = {False: 0.15, True: 0.3}
"""Mixing some of the first weights back in undoes overfitting, and keeps what they knew of irony."""
SHARE_OF_THE_TEACHER = 0.12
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
                text
                for lang in LANGUAGES
                for text in (self._lessons(lang, False, False) + self._unlabelled(lang)).texts
            ]
            cut_vocabulary(DEFAULT_ENCODER, texts, self.work / "encoder")
        else:
            archive = ["git", "-C", HERE.parents[1], "archive", FIRST_RELEASE_COMMIT, "models"]
            subprocess.run(["tar", "-xC", self.work], input=subprocess.check_output(archive), check=True)

    def transformer(self) -> None:
        """Fine-tunes it once for each of `RUNS`, and averages the weights. That is steadier than any one run."""
        runs = {epochs: self.work / f"{epochs}-passes.pt" for epochs in RUNS[self.commercial]}
        for epochs, path in runs.items():
            if not path.exists():
                data = dataset(self.corpora, joined(self._lessons(lang, True, True) for lang in LANGUAGES))
                settings = self._transformer_settings(self.work).model_copy(
                    update={"checkpoint": path, "epochs": epochs}
                )
                fit(data.train, data.dev, settings, self._start("accurate"))
        states = [torch.load(path, weights_only=True) for path in runs.values()]
        mean = {name: torch.stack([state[name] for state in states]).mean(dim=0) for name in states[0]}
        mean = self._towards(mean, self._start("accurate"), SHARE_OF_THE_START[self.commercial])
        torch.save(mean, self.work / "transformer.pt")

    def teacher(self) -> None:
        """The transformer alone, as a bundle."""
        self._write_transformer(self._transformer_settings(self.work / "teacher"), self._start("accurate"), [])

    def fast(self) -> None:
        teacher = Bundle.describe(self.work / "teacher")
        for lang in self.languages:
            name, unlabelled = f"{lang}-fast", self._unlabelled(lang)
            labels = expit(answers(teacher.graph(GRAPH), unlabelled))
            if lang == "es" or (self.commercial and lang == "it"):  # The teacher had no sarcasm labels for these.
                labels[:, SARCASM] = np.nan
            train = self._lessons(lang, False, False) + replace(
                unlabelled, labels=labels, taught=np.ones(len(labels), bool)
            )
            settings = self._settings(
                self.out / name, ROUTES[lang], encoder=DEFAULT_ENCODER, epochs=FAST_PASSES[lang], batch_size=128
            )
            sources = [*teacher.manifest.sources, *self._sources(train)]
            with new_bundle(settings.out) as folder:
                write_fresh(dataset(self.corpora, train, (lang,)), settings, sources, folder, start=self._start(name))

    def replies(self) -> None:
        """The teacher goes on learning, to read a reply by its parent."""
        (settings, start), run = self._after_teacher(self.work), self.work / "replies-run.pt"
        if not run.exists():
            others = joined(self._lessons(lang, True, False) for lang in LANGUAGES)
            data = dataset(self.corpora, reply_lessons(others, Graph(start.path, start.spec)))
            fit(data.train, data.dev, settings.model_copy(update={"checkpoint": run}), start)
        torch.save(
            self._towards(torch.load(run, weights_only=True), start, SHARE_OF_THE_TEACHER), self.work / "replies.pt"
        )

    def accurate(self) -> None:
        behind = [Bundle.describe(self.out / f"{lang}-fast") for lang in LANGUAGES]
        self._write_transformer(*self._after_teacher(self.out / "accurate"), behind)

    def language(self) -> None:
        train_language_detector(self.corpora, self.allowed, self.out / "language")

    def _write_transformer(self, settings: TrainSettings, start: Start | None, behind: list[Bundle]) -> None:
        # The weights come from the checkpoint. The rows are only listed on the card, so they need no teacher.
        data = dataset(self.corpora, joined(self._lessons(lang, True, False) for lang in LANGUAGES))
        sources = [*self._sources(data.train), *(source for bundle in behind for source in bundle.manifest.sources)]
        with new_bundle(settings.out) as folder:
            write_fresh(data, settings, sources, folder, behind, start)

    def _after_teacher(self, out: Path) -> tuple[TrainSettings, Start]:
        changes = {"checkpoint": self.work / "replies.pt", "epochs": 1, "learning_rate": 6e-5}
        spec = Bundle.describe(self.work / "teacher").manifest.graphs[GRAPH]
        return self._transformer_settings(out).model_copy(update=changes), Start(self.work / "teacher" / GRAPH, spec)

    def _transformer_settings(self, out: Path) -> TrainSettings:
        return self._settings(
            out,
            sum(ROUTES.values(), ()),
            architecture="transformer",
            encoder=str(self.work / "encoder") if self.commercial else None,
            checkpoint=self.work / "transformer.pt",
            learning_rate=1e-4,
            escalate=ESCALATE,
        )

    def _towards(self, state: dict[str, torch.Tensor], start: Start | None, share: float) -> dict[str, torch.Tensor]:
        """With a share of the encoder's weights as they were before the fine-tuning."""
        if start:
            first = read_encoder(start.path)[1]
        else:
            first = {
                f"encoder.{k}": v for k, v in AutoModel.from_pretrained(self.work / "encoder").state_dict().items()
            }
        return state | {name: state[name].lerp(first[name], share) for name in first if name.startswith("encoder.")}

    def _settings(self, out: Path, routes: tuple[str, ...], **options: object) -> TrainSettings:
        return TrainSettings.model_validate(
            {"files": ["-"], "route": routes, "out": out, "about": HERE / "about.md", **options}
        )

    def _lessons(self, lang: str, slow: bool, taught: bool) -> Examples:
        teacher = self._first_graph("accurate") if taught else None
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
        graph = self._first_graph(name)
        return graph and Start(self.work / "models" / name / GRAPH, graph.spec)


STEPS = ("start", "transformer", "teacher", "fast", "replies", "accurate", "language")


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
    for step in options.steps or STEPS:
        getattr(build, step)()


if __name__ == "__main__":
    main()
