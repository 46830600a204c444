"""Which rows of the public corpora are fitted, which choose thresholds, and which are only reported on.

A row's role follows from a hash of its text, so all copies of a text share one role in every corpus.
"""

import json
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from deadpan.classify.text import prepare
from deadpan.files.columns import ColumnSettings
from deadpan.training.data.rows import duplicate_key, lot, read_examples
from deadpan.tuning.examples import Examples

Rows = list[dict[str, Any]]

LANGUAGES = ("en", "es", "it")
TRAINING = {
    "en": ["sarc", "isarcasm", "figlang", "iac", "besstie", "multipico", "ptacek", "ghosh"],
    "es": ["ES-irosva", "MX-irosva", "CU-irosva", "multipico"],
    "it": ["ironita", "sentipolc", "multipico"],
}
UNLABELLED = {
    "en": ["en-tweets"],
    "es": ["es-emoji-tweets", "es-ES-tweets", "es-MX-news-tweets", "es-CU-comments"],
    "it": [],
}
POLARITY = {"positive": 1.0, "negative": -1.0, "neutral": 0.0}
CHOOSING_SHARE = 1 / 8
FEED_SHARE = 0.06
MOOD_ROWS = {"fond": 5_000, "upset": 5_000, "check-in": 2_000}
LANGUAGE_REPORT_SHARE = 0.25

# What the corpora's makers left in place of handles, numbers and pictures.
_PLACEHOLDER = re.compile(r"\bUSER\b|\bHASHTAG\b|\bURL\b|<URL>|_num\b|emoticonX\w+")
_SPLIT_CONTRACTION = re.compile(r" (?=n't\b)")
_FOND = re.compile(r"[😍😻😘🤗😊☺😀😃😄😁😋👌❤♥♡💜💙💕💖]\ufe0f?|:-?[)D](?!\w)|<3")
_UPSET = re.compile(r"[😠😡😤😓😭😞😢😥😔😪😫😩😣😰😕😒😑💔]|:'?-?\(")
_CHECK_IN = re.compile(r"\(?@ [^@]*$")


class Corpora:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._files: dict[str, Rows] = {}

    def read(self, name: str) -> Rows:
        """A file, such as `labelled/en-sarc.dev`, as it stands."""
        if name not in self._files:
            with (self.folder / f"{name}.jsonl").open(encoding="utf-8") as lines:
                self._files[name] = [json.loads(line) for line in lines]
        return self._files[name]

    def fitting(self, lang: str) -> dict[str, Rows]:
        """Labelled rows to learn from, by corpus. Where a corpus has sentiment, it gives the `praise` label."""
        corpora = {}
        for corpus in TRAINING[lang]:
            rows = self.read(f"labelled/{lang}-{corpus}.train")
            said_plainly = [row["rephrase"] for row in self.unseen(rows) if "rephrase" in row]
            rephrased = [{"text": text, "lang": lang, "irony": 0, "praise": 0} for text in said_plainly]
            corpora[f"{lang}-{corpus}"] = [_cleaned(row) for row in self.unseen(rows + rephrased)]
        return corpora

    def moods(self, lang: str) -> Rows:
        """Everyday posts labelled by their emoji or check-in, which teach what sincere praise sounds like.

        The labels are distant, not annotators'. Most rows lose their emoji, so that the words have to carry the mood.
        """
        rows = self._ordinary(lang)
        if lang == "en":
            rows = rows + [
                r for c in ("ptacek", "ghosh") for r in self.read(f"labelled/en-{c}.train") if not r["irony"]
            ]
        kinds: dict[str, Rows] = {"fond": [], "upset": [], "check-in": []}
        for row in self.unseen(rows):
            text = row["text"]
            fond, upset = bool(_FOND.search(text)), bool(_UPSET.search(text))
            kind = ("fond" if fond else "upset") if fond != upset else "check-in" if _CHECK_IN.search(text) else None
            text = _CHECK_IN.sub("", text if lot(text, 1) < 0.3 else _UPSET.sub("", _FOND.sub("", text)))
            if kind and len(prepare(text).split()) >= 3:
                labels = {"praise": 0} if kind == "upset" else {"praise": 1, "irony": 0}
                kinds[kind].append(_cleaned({"text": text, "lang": lang} | labels))
        return [
            row
            for kind, most in MOOD_ROWS.items()
            for row in sorted(kinds[kind], key=lambda r: lot(r["text"], 2))[:most]
        ]

    def choosing(self, lang: str) -> dict[str, Rows]:
        """Labelled rows for calibration and the balanced threshold."""
        held_out = {"en": ["isarcasm"], "es": ["ES-irosva", "MX-irosva", "CU-irosva"], "it": ["ironita"]}[lang]
        dev = {"en": ["sarc"], "es": ["multipico"], "it": []}[lang]
        return {
            f"{lang}-{corpus}": _drawn(self.read(f"labelled/{lang}-{corpus}.train"), 0, CHOOSING_SHARE)
            for corpus in held_out
        } | {f"{lang}-{corpus}": self.read(f"labelled/{lang}-{corpus}.dev") for corpus in dev}

    def praise_for_choosing(self, lang: str) -> dict[str, Rows]:
        """Sincere praise that sets the cautious thresholds."""
        shares = {
            "en": {"en-sentiment.dev": 0.5, "en-besstie.train": 0.35},
            "es": {"es-emoevent.train": 1, "es-emoevent.dev": 1},
            "it": {"it-sentipolc.train": 0.35},
        }
        return {name: _drawn(_praise(self.read(f"labelled/{name}")), 0, share) for name, share in shares[lang].items()}

    def polarity_for_choosing(self, lang: str) -> Rows:
        """Half of each split with sentiment labels, for the weights. In English, VADER gives the literal polarity."""
        vader = SentimentIntensityAnalyzer()
        names = {"en": ["en-sentiment.dev", "en-besstie.dev"], "es": [], "it": ["it-sentipolc.dev"]}[lang]
        return [
            {
                "text": row["text"],
                "lang": lang,
                "literal": POLARITY[row["literal"]] if lang == "it" else vader.polarity_scores(row["text"])["compound"],
                "intended": POLARITY[row["sentiment"]],
            }
            for name in names
            for row in _drawn(self.read(f"labelled/{name}"), 0, 0.5)
            if "mixed" not in (row["sentiment"], row.get("literal"))
        ]

    def praise_for_reporting(self, lang: str) -> dict[str, Rows]:
        """Sincere praise that no model was fitted to. Of these, only es-emoevent.dev helps to set a threshold.

        No row of TweetEval's sentiment task or of EmoEvent is fitted. SENTIPOLC is the only Italian source of
        sentiment, so its other split is fitted, as are BESSTIE's and the rest of the emoji tweets.
        """
        names = {"en": ["en-sentiment.dev", "en-besstie.dev"], "es": ["es-emoevent.dev"], "it": ["it-sentipolc.dev"]}
        samples = {
            name: _drawn(_praise(self.read(f"labelled/{name}")), 0.5 if name == "en-sentiment.dev" else 0, 1)
            for name in names[lang]
        }
        if lang == "es":
            fond = [
                row for row in self._feed(lang, 0, 1) if _FOND.search(row["text"]) and not _UPSET.search(row["text"])
            ]
            samples["tweets with a fond emoji, less the emoji"] = [r | {"text": _FOND.sub("", r["text"])} for r in fond]
        return samples

    def feed_for_choosing(self, lang: str) -> Rows:
        """Ordinary posts that set how many the cascade passes on."""
        return self._feed(lang, 0, 0.5)

    def feed_for_reporting(self, lang: str) -> Rows:
        return self._feed(lang, 0.5, 1)

    def unlabelled(self, lang: str) -> Rows:
        """Posts for a teacher to label: the unlabelled corpora, parents, and the language samples."""
        rows = [row | {"text": _CHECK_IN.sub("", row["text"])} for row in self.unseen(self._ordinary(lang))]
        rows += [
            {"text": r["context"], "lang": lang} for c in self.fitting(lang).values() for r in c if r.get("context")
        ]
        rows += [row for sample in self.language_fitting().values() for row in sample if row["lang"] == lang]
        return [_cleaned(row) for row in self.unseen(rows)]

    def language_fitting(self) -> dict[str, Rows]:
        return self._language(LANGUAGE_REPORT_SHARE, 1)

    def language_reporting(self) -> dict[str, Rows]:
        return self._language(0, LANGUAGE_REPORT_SHARE)

    def unseen(self, rows: Iterable[dict[str, Any]]) -> Rows:
        """The rows that are not held out for choosing or reporting."""
        return [row for row in rows if duplicate_key(prepare(row["text"])) not in self._held_out]

    @cached_property
    def _held_out(self) -> set[str]:
        samples = [self.read(f"labelled/{path.stem}") for path in self.folder.glob("labelled/*.dev.jsonl")]
        samples += self.language_reporting().values()
        for lang in LANGUAGES:
            samples += [*self.choosing(lang).values(), *self.praise_for_choosing(lang).values(), self._feed(lang, 0, 1)]
        return {duplicate_key(prepare(row["text"])) for rows in samples for row in rows}

    def _ordinary(self, lang: str) -> Rows:
        return [row for name in UNLABELLED[lang] for row in self.read(f"unlabelled/{name}")]

    def _feed(self, lang: str, start: float, end: float) -> Rows:
        if lang == "it":  # There is no unlabelled Italian, and this split is the nearest to a natural mix.
            return _drawn(self.read("labelled/it-sentipolc.dev"), start, end)
        return _drawn(self._ordinary(lang), start * FEED_SHARE, end * FEED_SHARE)

    def _language(self, start: float, end: float) -> dict[str, Rows]:
        return {name: _drawn(self.read(f"langid/{name}"), start, end) for name in ("tweetlid", "twituser")}


def write_rows(path: Path, rows: Iterable[dict[str, Any]]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return path


def work_files(work: Path, *patterns: str) -> list[Path]:
    """The files that `write_rows` left in the work folder, less any that are empty."""
    return [path for pattern in patterns for path in sorted(work.glob(f"{pattern}.jsonl")) if path.stat().st_size]


def read_work(work: Path, *patterns: str) -> Examples:
    return read_examples(work_files(work, *patterns), ColumnSettings(), "optional")


def _drawn(rows: Rows, start: float, end: float) -> Rows:
    return [row for row in rows if start <= lot(prepare(row["text"])) < end]


def _praise(rows: Rows) -> Rows:
    return [row for row in rows if row["sentiment"] == "positive" and not row.get("irony")]


def _cleaned(row: dict[str, Any]) -> dict[str, Any]:
    kept = {field: row[field] for field in ("lang", "irony", "sarcasm", "praise", "context") if field in row}
    if "sentiment" in row:
        kept["praise"] = int(row["sentiment"] == "positive" and not row["irony"])
    return {"text": _SPLIT_CONTRACTION.sub("", _PLACEHOLDER.sub(" ", row["text"]))} | kept
