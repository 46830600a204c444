"""Aspie96's input: 140 characters, each a vector of 68 flags, padded on the left."""

import string
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.encodings import Inputs

LENGTH = 140
ALPHABET = " !\"#$%&'()*+,-./0123456789:;=?@[]_" + string.ascii_lowercase + "|~"
PROPERTIES = ("upper case", "accented", "in an emoji's name", "starts an emoji's name", "letter", "digit")
FLAGS = len(ALPHABET) + len(PROPERTIES)
RUN = 64

_QUOTES = dict(zip("‘’“”«»", '\'\'""""', strict=True))


def flag_vectors(texts: Sequence[str]) -> NDArray[np.uint8]:
    """An array of texts by `LENGTH` by `FLAGS`."""
    space = _vectors(" ")
    rows = []
    for text in texts:
        # Words are joined again after unknown characters have gone, which may leave a word empty.
        words = (b"".join(map(_vectors, word)) for word in text.split())
        rows.append(space.join(filter(None, words))[: LENGTH * FLAGS].rjust(LENGTH * FLAGS, b"\0"))
    return np.frombuffer(b"".join(rows), dtype=np.uint8).reshape(len(texts), LENGTH, FLAGS)


@lru_cache(maxsize=8192)
def _vectors(character: str) -> bytes:
    """One vector for a known character, one for each letter of an emoji's name, and none for anything else."""
    if unicodedata.category(character) == "So":
        name = unicodedata.name(character).removeprefix("REGIONAL INDICATOR SYMBOL ").lower().replace(" ", "_")
        return b"".join(_vector(letter, emoji=True, first=place == 0) for place, letter in enumerate(name))
    base, *accents = list(unicodedata.normalize("NFD", _QUOTES.get(character, character)))
    if base.lower() not in ALPHABET or (accents and not base.isalpha()):
        return b""
    return _vector(base, accented=bool(accents))


def _vector(character: str, accented: bool = False, emoji: bool = False, first: bool = False) -> bytes:
    identity = [known == character.lower() for known in ALPHABET]
    return bytes([*identity, character.isupper(), accented, emoji, first, character.isalpha(), character.isdigit()])


class Characters:
    def encode(self, texts: Sequence[str], contexts: Sequence[str | None]) -> Iterator[Inputs]:
        for start in range(0, len(texts), RUN):
            yield {"characters": flag_vectors(texts[start : start + RUN])}


def load(folder: Path) -> Characters:
    return Characters()
