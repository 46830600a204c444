"""SCoMoDI's feature groups. Training and serving both compute them here."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import snowballstemmer
from numpy.typing import ArrayLike, NDArray

from deadpan.classify.encodings import Inputs

LONGEST_PHRASE = 3
RUN = 16

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_MARKS = [re.compile(pattern) for pattern in (r"[!¡]", r"\.{3,}", r"[?¿]", r"[\"'`‘’“”«»]")]

Vector = NDArray[np.float32]


@dataclass(frozen=True)
class Text:
    whole: str
    words: list[str]
    stems: list[str]
    phrases: list[str]
    """Every run of one to `LONGEST_PHRASE` stems."""

    @classmethod
    def of(cls, text: str) -> Self:
        words = _WORD.findall(text.lower())
        stems = [_stem(word) for word in words]
        sizes = range(1, LONGEST_PHRASE + 1)
        return cls(text, words, stems, [" ".join(stems[i : i + n]) for n in sizes for i in range(len(stems) - n + 1)])


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # A stemmer keeps state while it works, so threads cannot share one.
    stem: str = snowballstemmer.stemmer("spanish").stemWord(word)
    return stem


class Table:
    """A row of numbers for each word, stem or phrase."""

    def __init__(self, keys: Iterable[str], values: ArrayLike) -> None:
        self.index = {key: place for place, key in enumerate(keys)}
        self.values = np.asarray(values, dtype=np.float32)

    def places(self, keys: Iterable[str]) -> list[int]:
        return [self.index[key] for key in keys if key in self.index]

    def rows(self, keys: Iterable[str]) -> NDArray[np.float32]:
        return self.values[self.places(keys)]


Tables = Mapping[str, Table]
"""A table for each group that needs one, by the group's name, and the `vocabularies` that `similarity` compares."""


def unit(vector: Vector) -> Vector:
    return vector / np.float32(np.linalg.norm(vector) or 1)


def meaning(words: Iterable[str], vectors: Table) -> Vector:
    """The direction of the mean vector of a vocabulary."""
    return unit(vectors.rows(dict.fromkeys(words)).sum(axis=0))


def _unigrams(text: Text, tables: Tables) -> Vector:
    idf = tables["unigrams"]
    weights = np.zeros(len(idf.values), dtype=np.float32)
    for place, count in Counter(idf.places(text.stems)).items():
        weights[place] = count * idf.values[place]
    return unit(weights)


def _stylistic(text: Text, tables: Tables) -> Vector:
    return np.array([len(mark.findall(text.whole)) for mark in _MARKS], dtype=np.float32)


def _similarity(text: Text, tables: Tables) -> Vector:
    return tables["vocabularies"].values @ meaning(text.words, tables["similarity"])


def _topics(text: Text, tables: Tables) -> Vector:
    """The text's mix of LDA topics, by expectation-maximisation with the topics held fixed."""
    likelihoods = tables["topics"].rows(text.phrases)
    count = likelihoods.shape[1]
    mix = np.full(count, 1 / count, dtype=np.float32)
    for _ in range(10):
        mix = 1 / count + mix * (1 / (likelihoods @ mix) @ likelihoods)
    return np.asarray(mix / mix.sum(), dtype=np.float32)


def _affect(text: Text, tables: Tables) -> Vector:
    """The table is centred, so a text with none of its words gets the dictionary's average."""
    ratings = tables["affect"].rows(text.phrases)
    return np.asarray(ratings.sum(axis=0) / max(len(ratings), 1), dtype=np.float32)


GROUPS: dict[str, Callable[[Text, Tables], Vector]] = {
    "unigrams": _unigrams,
    "stylistic": _stylistic,
    "similarity": _similarity,
    "topics": _topics,
    "emotions": lambda text, tables: tables["emotions"].rows(text.phrases).sum(axis=0),
    "affect": _affect,
    "abusive": lambda text, tables: tables["abusive"].rows(text.phrases).sum(axis=0),
}


@dataclass(frozen=True)
class Features:
    groups: Sequence[str]
    tables: Tables

    def of(self, texts: Sequence[Text]) -> NDArray[np.float32]:
        return np.stack([np.concatenate([GROUPS[name](text, self.tables) for name in self.groups]) for text in texts])

    def encode(self, texts: Sequence[str], contexts: Sequence[str | None]) -> Iterator[Inputs]:
        for start in range(0, len(texts), RUN):
            yield {"features": self.of([Text.of(text) for text in texts[start : start + RUN]])}

    def save(self, folder: Path) -> dict[str, Any]:
        """Write the tables, and return the options with which `load` reads them."""
        arrays: dict[str, Any] = {}
        for name, table in self.tables.items():
            arrays |= {name: table.values, f"{name}.keys": np.frombuffer("\n".join(table.index).encode(), np.uint8)}
        np.savez_compressed(folder / "tables.npz", allow_pickle=False, **arrays)
        return {"groups": list(self.groups), "tables": "tables.npz"}


def load(folder: Path, groups: Sequence[str], tables: str) -> Features:
    with np.load(folder / tables, allow_pickle=False) as arrays:
        names = [name for name in arrays if not name.endswith(".keys")]
        keys = {name: arrays[f"{name}.keys"].tobytes().decode().split("\n") for name in names}
        return Features(groups, {name: Table(keys[name], arrays[name]) for name in names})
