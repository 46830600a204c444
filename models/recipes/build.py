"""Rebuilds the shipped bundles from the corpora.

python models/recipes/build.py --corpora DIR --work DIR [STEP ...]

Each step leaves its results in the work folder for the next. `lessons`, `teachers` and `student` want a GPU.
"""

import argparse
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from scipy.special import expit

from clashes import CLASHES, make_clashes
from corpora import LANGUAGES, Corpora, read_work, work_files, write_rows
from deadpan.classify.heads import HEADS
from deadpan.cli.main import main as deadpan
from deadpan.training.architectures.transformer import DEFAULT_ENCODER, load_pretrained
from deadpan.training.data.rows import read_model_labelled
from deadpan.tuning.examples import Examples
from language import train_language_detector
from lessons import write_lessons
from teacher import taught, teach
from translation import Lexicon, dictionary, translate
from vocabulary import cut_vocabulary

HERE = Path(__file__).parent
ROUTES = {"en": "en", "es": "es,es-ES,es-MX,es-CU", "it": "it"}
TRANSLATED = {("en", "es"): 40_000, ("en", "it"): 50_000, ("es", "it"): 80_000}
# Each share comes to about 1.2 ms a post, but Cuba's and Italy's. Their fast models are the worst at telling
# which posts need a second look, and catching irony comes before speed.
ESCALATE = "en=0.13,es=0.12,es-ES=0.14,es-MX=0.08,es-CU=0.12,it=0.55"


class Build:
    def __init__(self, corpora: Corpora, work: Path, out: Path, languages: Iterable[str]) -> None:
        self.corpora, self.work, self.out, self.languages = corpora, work, out, languages
        self.encoder, self.checkpoint = str(work / "minilm"), work / "student.pt"

    def rows(self) -> None:
        corpora = self.corpora
        for lang in LANGUAGES:
            files = {"fit": corpora.fitting(lang), "dev": corpora.choosing(lang)}
            files |= {"sincere": corpora.praise_for_choosing(lang), "traffic": {lang: corpora.feed_for_choosing(lang)}}
            files |= {"unlabelled": {lang: corpora.unlabelled(lang)}, "moods": {lang: corpora.moods(lang)}}
            files |= {"polarity": {lang: corpora.polarity_for_choosing(lang)}}
            for role, by_name in files.items():
                for name, rows in by_name.items():
                    write_rows(self.work / role / f"{name}.jsonl", rows)
        others = corpora.read("labelled/other-multipico.train")
        write_rows(
            self.work / "fit/other-multipico.jsonl", (r for r in others if r["lang"] in ("pt", "fr", "de", "nl"))
        )

    def encoders(self) -> None:
        texts = read_work(self.work, "fit/*", "unlabelled/*").texts
        cut_vocabulary("FacebookAI/xlm-roberta-large", texts, self.work / "xlm-roberta-large")
        cut_vocabulary(DEFAULT_ENCODER, texts, Path(self.encoder))
        wanted = ["*.json", "*.txt", "model.safetensors"]
        snapshot_download("FacebookAI/roberta-large", local_dir=self.work / "roberta-large", allow_patterns=wanted)

    def lessons(self) -> None:
        write_lessons(self.work, self.work / "xlm-roberta-large")

    def teachers(self) -> None:
        teach(self.work)
        for lang in LANGUAGES:
            _write_taught(self.work / f"taught/{lang}.jsonl", taught(self.work, lang), lang)

    def student(self) -> None:
        """Fine-tunes the transformer, which then labels the clashes."""
        self._train_transformer(self.work / "student")
        trained = load_pretrained(self.encoder, self.checkpoint)
        for lang, count in CLASHES.items():
            texts = make_clashes(taught(self.work, lang), count)
            nothing = [None] * len(texts)
            clashes = Examples(
                texts, nothing, expit(trained.logits(texts, nothing)), nothing, nothing, [""] * len(texts)
            )
            _write_taught(self.work / f"clashes/{lang}.jsonl", clashes, lang)

    def translations(self) -> None:
        lessons = {lang: read_model_labelled(self._files(f"taught/{lang}", f"clashes/{lang}")) for lang in LANGUAGES}
        lexicons = {lang: Lexicon(rows.texts, self.encoder) for lang, rows in lessons.items()}
        for (source, target), count in TRANSLATED.items():
            rows, words = lessons[source], dictionary(lexicons[source], lexicons[target])
            # Short posts with a clear verdict come through best.
            clear = (np.array([len(text) for text in rows.texts]) < 90) & (np.abs(rows.irony - 0.5) > 0.25)
            ironic, sincere = (np.flatnonzero(clear & side) for side in (rows.irony > 0.5, rows.irony < 0.5))
            draw = np.random.default_rng(0)
            rows = rows.select(np.concatenate([draw.permutation(side)[: count // 2] for side in (ironic, sincere)]))
            rows = replace(rows, texts=[translate(text, words) for text in rows.texts], contexts=[None] * len(rows))
            _write_taught(self.work / f"translated/{target}-from-{source}.jsonl", rows, target)

    def fast(self) -> None:
        for lang in self.languages:
            self._train(
                self._files(f"fit/{lang}-*"),
                lang,
                route=ROUTES[lang],
                out=self.out / f"{lang}-fast",
                distil=self._files(f"taught/{lang}", f"clashes/{lang}", f"translated/{lang}-*"),
                encoder=self.encoder,
                epochs=2,
                batch_size=256,
            )

    def accurate(self) -> None:
        self._train_transformer(
            self.out / "accurate",
            behind=[self.out / f"{lang}-fast" for lang in LANGUAGES],
            traffic=self._files("traffic/*"),
            escalate=ESCALATE,
        )

    def language(self) -> None:
        card = (HERE / "language.md").read_text(encoding="utf-8")
        train_language_detector(self.corpora, self.out / "language", card)

    def _train_transformer(self, out: Path, **options: object) -> None:
        self._train(
            self._files("fit/es-*", "fit/it-*", "fit/en-isarcasm", "fit/en-multipico"),
            "",
            route=",".join(ROUTES.values()),
            out=out,
            distil=self._files("taught/*"),
            architecture="transformer",
            encoder=self.encoder,
            checkpoint=self.checkpoint,
            epochs=3,
            batch_size=640,
            learning_rate=2.5e-4,
            **options,
        )

    def _train(self, files: list[Path], lang: str, **options: object) -> None:
        options |= {role: self._files(f"{role}/{lang}*") for role in ("dev", "sincere", "polarity")}
        options["about"] = HERE / "credits.md"
        arguments = [
            f"--{name.replace('_', '-')}={value}"
            for name, values in options.items()
            for value in (values if isinstance(values, list) else [values])
        ]
        if status := deadpan(["train", *map(str, files), *arguments]):
            sys.exit(status)

    def _files(self, *patterns: str) -> list[Path]:
        return work_files(self.work, *patterns)


def _write_taught(path: Path, rows: Examples, lang: str) -> None:
    answers = (dict(zip(HEADS, labels, strict=True)) for labels in rows.labels.astype(float).round(4).tolist())
    posts = zip(rows.texts, rows.contexts, answers, strict=True)
    write_rows(path, ({"text": text, "context": context, "lang": lang} | labels for text, context, labels in posts))


STEPS = ("rows", "encoders", "lessons", "teachers", "student", "translations", "fast", "accurate", "language")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"Default: all of {', '.join(STEPS)}.")
    parser.add_argument("--corpora", type=Path, required=True, help="The folder with labelled/, unlabelled/, langid/.")
    parser.add_argument("--work", type=Path, required=True, help="A folder outside the checkout, with 15 GB free.")
    parser.add_argument("--out", type=Path, default=HERE.parent, help="Default: models/.")
    parser.add_argument("--languages", nargs="+", choices=LANGUAGES, default=LANGUAGES, help="For the fast step.")
    options = parser.parse_args()
    if unknown := set(options.steps) - set(STEPS):
        parser.error(f"there is no step named {min(unknown)}")
    build = Build(Corpora(options.corpora), options.work, options.out, options.languages)
    for step in options.steps or STEPS:
        getattr(build, step)()


if __name__ == "__main__":
    main()
