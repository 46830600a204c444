"""Rebuilds one set of shipped bundles from the corpora, on a CPU.

python models/recipes/build.py --corpora DIR --work DIR [--commercial] [STEP ...]

Each step leaves its results in the work folder for the next.
"""

import argparse
import random
import subprocess
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import expit

from catalogue import CORPORA, ENCODER, FIRST_RELEASE, MODEL_LABELS, sources_of
from corpora import FEEDS, LANGUAGES, Corpora
from deadpan.classify.bundle import GRAPH, Bundle, new_bundle, shipped
from deadpan.classify.graph import Graph
from deadpan.classify.heads import IRONY, SARCASM
from deadpan.classify.manifest import Source
from deadpan.training.architectures import Start
from deadpan.training.data import written
from deadpan.training.data.dataset import Dataset
from deadpan.training.data.rehearsal import answers
from deadpan.training.settings import DEFAULT_ENCODER, TrainSettings
from deadpan.training.train import write_fresh
from deadpan.tuning.examples import Examples, joined
from held_out import dataset
from language import train_language_detector
from lessons import SIFTED, examples, lessons
from vocabulary import cut_vocabulary

HERE = Path(__file__).parent
FIRST_RELEASE_COMMIT = "a717693"
ROUTES = {"en": ("en",), "es": ("es", "es-ES", "es-MX", "es-CU"), "it": ("it",)}
ESCALATE = ("en=0.2", "es=0.2", "es-ES=0.2", "es-MX=0.15", "es-CU=0.15", "it=0.45")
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
            texts = [text for lang in LANGUAGES for text in (self._lessons(lang, False) + self._unlabelled(lang)).texts]
            cut_vocabulary(DEFAULT_ENCODER, texts, self.work / "encoder")
        else:
            archive = ["git", "-C", HERE.parents[1], "archive", FIRST_RELEASE_COMMIT, "models"]
            subprocess.run(["tar", "-xC", self.work], input=subprocess.check_output(archive), check=True)

    def transformer(self) -> None:
        """Fine-tunes it, or takes the work folder's checkpoint, and leaves it as a bundle to teach the fast models."""
        self._write_transformer(self.work / "transformer", self._slow_data, [])

    def fast(self) -> None:
        teacher = Bundle.describe(self.work / "transformer")
        for lang in self.languages:
            name, unlabelled = f"{lang}-fast", self._unlabelled(lang)
            labels = expit(answers(teacher.graph(GRAPH), unlabelled))
            if earlier := self._first_graph(name):  # Two teachers of irony are better than either.
                labels[:, [IRONY, SARCASM]] += expit(answers(earlier, unlabelled))[:, [IRONY, SARCASM]]
                labels[:, [IRONY, SARCASM]] /= 2
            if lang == "es" or (self.commercial and lang == "it"):  # The teacher had no sarcasm labels for these.
                labels[:, SARCASM] = np.nan
            train = self._lessons(lang, False) + replace(unlabelled, labels=labels, taught=np.ones(len(labels), bool))
            settings = self._settings(self.out / name, ROUTES[lang], encoder=DEFAULT_ENCODER, epochs=3, batch_size=128)
            sources = [*teacher.manifest.sources, *self._sources(train)]
            with new_bundle(settings.out) as folder:
                write_fresh(dataset(self.corpora, train, (lang,)), settings, sources, folder, start=self._start(name))

    def accurate(self) -> None:
        behind = [Bundle.describe(self.out / f"{lang}-fast") for lang in LANGUAGES]
        self._write_transformer(self.out / "accurate", self._slow_data, behind)

    def language(self) -> None:
        train_language_detector(self.corpora, self.allowed, self.out / "language")

    @cached_property
    def _slow_data(self) -> Dataset:
        return dataset(self.corpora, joined(self._lessons(lang, True) for lang in LANGUAGES))

    def _write_transformer(self, out: Path, data: Dataset, behind: list[Bundle]) -> None:
        settings = self._settings(
            out,
            sum(ROUTES.values(), ()),
            architecture="transformer",
            encoder=str(self.work / "encoder") if self.commercial else None,
            checkpoint=self.work / "transformer.pt",
            epochs=3 if self.commercial else 2,  # It has half the rows, and no head start.
            learning_rate=1e-4,
        ).model_copy(update={"escalate": ESCALATE})
        sources = [*self._sources(data.train), *(source for bundle in behind for source in bundle.manifest.sources)]
        with new_bundle(out) as folder:
            write_fresh(data, settings, sources, folder, behind, self._start("accurate"))

    def _settings(self, out: Path, routes: tuple[str, ...], **options: object) -> TrainSettings:
        return TrainSettings.model_validate(
            {"files": ["-"], "route": routes, "out": out, "about": HERE / "about.md", **options}
        )

    def _lessons(self, lang: str, slow: bool) -> Examples:
        # Once the checkpoint exists the rows are only listed on the card, and need no teacher.
        needed = not (slow and (self.work / "transformer.pt").exists())
        teacher = self._first_graph("accurate" if slow else f"{lang}-fast") if needed else None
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


STEPS = ("start", "transformer", "fast", "accurate", "language")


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
