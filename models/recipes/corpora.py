"""The public corpora with their model labels, and which rows are fitted, choose thresholds or are only reported on.

A row's role follows from a hash of its text, and a text that is held out anywhere is fitted nowhere.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from deadpan.classify.text import prepare
from deadpan.training.data.rows import duplicate_key, lot

Row = dict[str, Any]
"""As in its file, with its `corpus`, its `bucket` from 0 to 99, and a `kind` if it is model-labelled."""
Rows = list[Row]
Split = Literal["dev", "test"]

LABELS = Path(__file__).parents[1] / "data" / "labels.tsv"
LANGUAGES = ("en", "es", "it")

FEEDS = {
    "en": ["feeds/en-airlines.train", "unlabelled/en-support-tweets"],
    "es": ["feeds/es-airlines.train", "feeds/es-MX-banamex.train", "unlabelled/es-emoji-tweets"],
    "it": ["feeds/it-uniba-pa.train", "feeds/it-multiemotions.train", "unlabelled/it-tweets"],
}
"""Posts in their natural mix. In the held-out buckets, those that were labelled were drawn at random."""
FEEDS["es"] += ["unlabelled/es-ES-tweets", "unlabelled/es-MX-news-tweets", "unlabelled/es-CU-comments"]
BUCKETS = {"test": range(20), "dev": range(20, 40)}
NEVER_FITTED = ["labelled/en-sentiment.dev", "labelled/en-besstie.dev"]
"""English feeds of which no row is fitted with a mock-praise label."""

BENCHMARK_SHARE = 1 / 8
LANGUAGE_REPORT_SHARE = 0.25

_INAIL_ROWS = 2_994  # it-tweets joins two sources with different terms.
_KINDS = {"positive": "praise", "negative": "complaint", "neutral": "neutral"}
# What the corpora's makers left in place of handles, numbers and pictures, and a search and replace gone wrong.
_PLACEHOLDER = re.compile(r"\bUSER\b|\bHASHTAG\b|\bURL\b|<URL>|_num\b|emoticonX\w+")
_REPAIRS = {
    re.compile(r" (?=n't\b)"): "",
    re.compile(r"Cancelled Flight"): "cancel",
    re.compile(r"Late Flight"): "late",
    re.compile(r"Flight Booking Problems"): "booking",
}


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


class Corpora:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._files: dict[str, Rows] = {}
        self._labels = dict(line.split("\t") for line in LABELS.read_text(encoding="utf-8").splitlines())

    def read(self, name: str) -> Rows:
        """A file, such as `labelled/en-sarc.dev`."""
        if name not in self._files:
            with (self.folder / f"{name}.jsonl").open(encoding="utf-8") as lines:
                self._files[name] = [self._row(name, number, json.loads(line)) for number, line in enumerate(lines)]
        return self._files[name]

    def feed(self, lang: str, split: Split) -> Rows:
        """Held-out posts in their natural mix, labelled or not."""
        rows = [row for name in FEEDS[lang] for row in self.read(name) if row["bucket"] in BUCKETS[split]]
        if lang == "en" and split == "test":  # The airline feed has a held-out file of its own.
            return self.read("feeds/en-airlines.dev") + [row for row in rows if row["corpus"] != "en-airlines"]
        return rows

    def natural(self, lang: str, split: Split) -> Rows:
        return [row for row in self.feed(lang, split) if row["kind"] not in (None, "unsure")]

    def sincere(self, lang: str, split: Split) -> Rows:
        """Praise and neutral posts. People's labels count only where no model label doubts them."""
        halves = {"en": NEVER_FITTED, "es": ["labelled/es-emoevent.dev"], "it": ["labelled/it-sentipolc.dev"]}[lang]
        rows = self.natural(lang, split) + [row for name in halves for row in half(self.read(name), split)]
        if lang == "en" and split == "dev":
            rows += [row for row in self.read("feeds/en-airlines.train") if row["bucket"] in BUCKETS["test"]]
        return [row | {"kind": kind} for row in rows if (kind := kind_of(row)) in ("praise", "neutral")]

    def benchmark_dev(self, lang: str) -> dict[str, Rows]:
        """Rows with people's irony labels, for blending the stages and for the balanced threshold."""
        held_out = {"en": ["isarcasm"], "es": ["ES-irosva", "MX-irosva", "CU-irosva"], "it": ["ironita"]}[lang]
        dev = {"en": ["sarc"], "es": ["multipico"], "it": []}[lang]
        return {
            f"{lang}-{corpus}": drawn(self.read(f"labelled/{lang}-{corpus}.train"), 0, BENCHMARK_SHARE)
            for corpus in held_out
        } | {f"{lang}-{corpus}": self.read(f"labelled/{lang}-{corpus}.dev") for corpus in dev}

    def language_fitting(self) -> dict[str, Rows]:
        return self._language(LANGUAGE_REPORT_SHARE, 1)

    def language_reporting(self) -> dict[str, Rows]:
        return self._language(0, LANGUAGE_REPORT_SHARE)

    def fitting(self, name: str) -> Rows:
        """A file's rows that are not held out, there or anywhere."""
        return [row for row in self.read(name) if _key(row) not in self._held_out]

    @cached_property
    def _held_out(self) -> set[str]:
        samples = [self.read(f"{path.parent.name}/{path.stem}") for path in self.folder.glob("*/*.dev.jsonl")]
        samples += self.language_reporting().values()
        for lang in LANGUAGES:
            samples += [*self.benchmark_dev(lang).values(), self.sincere(lang, "dev")]
            samples += [self.feed(lang, "dev"), self.feed(lang, "test")]
        return {_key(row) for rows in samples for row in rows}

    def _language(self, start: float, end: float) -> dict[str, Rows]:
        return {name: drawn(self.read(f"langid/{name}"), start, end) for name in ("tweetlid", "twituser")}

    def _row(self, name: str, number: int, row: Row) -> Row:
        corpus, digest = name.partition("/")[2].partition(".")[0], text_hash(row["text"])
        if corpus == "it-tweets":
            corpus = "it-inail" if number < _INAIL_ROWS else "it-sanremo"
        kind = row.get("model_label") or self._labels.get(digest)
        row |= {"corpus": corpus, "bucket": int(digest[:8], 16) % 100, "kind": "other" if kind == "none" else kind}
        if corpus == "en-airlines" or not name.endswith(".test"):
            row["text"] = _PLACEHOLDER.sub(" ", row["text"])
            for damage, repair in _REPAIRS.items():
                row["text"] = damage.sub(repair, row["text"])
        return row


def kind_of(row: Row) -> str | None:
    """The model label, with people's sentiment where that finds no irony."""
    if row["kind"] in (None, "other") and not row.get("irony"):
        return _KINDS.get(row.get("sentiment"), row["kind"])
    return None if row["kind"] == "praise" and row.get("irony") else row["kind"]


def half(rows: Rows, split: Split) -> Rows:
    return [row for row in rows if (row["bucket"] < 50) == (split == "test")]


def drawn(rows: Rows, start: float, end: float) -> Rows:
    return [row for row in rows if start <= lot(prepare(row["text"])) < end]


def write_rows(path: Path, rows: Iterable[Row]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return path


def _key(row: Row) -> str:
    return duplicate_key(prepare(row["text"]))
