"""Hashed byte n-grams, words and word pairs, for a whole batch at once.

Posts lie end to end, so a long one costs only its own length. No feature reaches across two posts, so a score
does not depend on the batch. Stored bundles rely on every constant here: a change needs a new encoding.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession

from deadpan.classify.encodings import Encoding, Inputs

LONGEST_GRAM = 5
POSTS_PER_RUN = 256  # Keeps a run's arrays in the processor's cache, and its 32-bit sums far from overflow.

_GAP = " " + "\0" * (LONGEST_GRAM - 1)
_MIX = np.uint32(0x9E3779B1)
_PLACE_VALUES = np.cumprod(np.full(32, 0x01000193, dtype=np.uint32), dtype=np.uint32)

_SPACE, _LETTER, _SYMBOL, _CONTINUATION = range(4)
_KIND = np.full(256, _SYMBOL, dtype=np.uint8)
_KIND[[0, ord(" ")]] = _SPACE
_KIND[[byte for byte in range(128) if chr(byte).isalnum()]] = _LETTER
_KIND[0x80:0xC0] = _CONTINUATION
_KIND[0xC3:0xE2] = _LETTER  # Lead bytes of the alphabets, from accented Latin to the Indic scripts.


@dataclass(frozen=True)
class Ngrams:
    bits: int
    """The table has 2**bits rows."""

    def encode(self, texts: Sequence[str], contexts: Sequence[str | None]) -> Iterator[Inputs]:
        for start in range(0, len(texts), POSTS_PER_RUN):
            yield self._encode(texts[start : start + POSTS_PER_RUN])

    def for_graph(self, session: InferenceSession) -> Encoding:
        """A format 1 graph looks up the rows of its own table. Later ones offer the table, and take the sums."""
        shape = {output.name: output.shape for output in session.get_outputs()}.get("table")
        if shape is None:
            return self
        if shape[0] != 1 << self.bits:
            raise ValueError(f"its table has {shape[0]} rows, not 2**{self.bits}")
        [any_post] = TableSums(self, np.ones((1, shape[1]), dtype=np.int8)).encode([""], [None])
        return TableSums(self, session.run(["table"], any_post)[0])

    def _encode(self, texts: Sequence[str]) -> Inputs:
        """`grams` has a column for each byte and `words` one for each word. `*_ends` is each post's last column."""
        written = np.frombuffer(f"{_GAP} ".join(["", *texts, ""]).encode(), dtype=np.uint8)[1:-1]
        lowered = _lower(written)
        body = lowered[LONGEST_GRAM - 1 :]
        gram_ends = (body == 0).nonzero()[0][LONGEST_GRAM - 2 :: LONGEST_GRAM - 1]
        words, starts = _words(body, body != written[LONGEST_GRAM - 1 :], gram_ends)
        return {
            "grams": self._rows(_grams(lowered)),
            "gram_ends": gram_ends,
            "words": self._rows(words),
            "word_ends": starts.searchsorted(gram_ends),
        }

    def _rows(self, hashes: NDArray[np.uint32]) -> NDArray[np.int32]:
        hashes ^= hashes >> np.uint32(15)
        hashes *= _MIX
        hashes >>= np.uint32(32 - self.bits)
        return hashes.view(np.int32)


class TableSums:
    """Adds up the table's rows that each post hits, which numpy does several times faster than onnxruntime."""

    def __init__(self, ngrams: Ngrams, table: NDArray[np.int8]) -> None:
        self._ngrams, self._columns = ngrams, table.shape[1]
        # numpy copies a row fastest when its length is a power of two.
        self._table = np.pad(table, [(0, 0), (0, (1 << (self._columns - 1).bit_length()) - self._columns)])

    def encode(self, texts: Sequence[str], contexts: Sequence[str | None]) -> Iterator[Inputs]:
        for hits in self._ngrams.encode(texts, contexts):
            sums = self._sums(hits["grams"], hits["gram_ends"]) + self._sums(hits["words"], hits["word_ends"])
            yield {"sums": sums[:, : self._columns], "words": hits["words"], "word_ends": hits["word_ends"]}

    def _sums(self, rows: NDArray[np.int32], ends: NDArray[np.intp]) -> NDArray[np.int32]:
        starts = np.zeros(len(ends), dtype=np.intp)
        np.add(ends[:-1], 1, out=starts[1:])
        columns = np.add.reduce(self._table.take(rows, axis=0, mode="clip"), dtype=np.int16)
        return np.add.reduceat(columns, starts, dtype=np.int32)


def _lower(written: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Lower-case ASCII and Latin-1 letters, which keeps every byte in its place."""
    capital = (written - np.uint8(ord("A"))) < 26
    capital[1:] |= (written[:-1] == 0xC3) & ((written[1:] - np.uint8(0x80)) < 0x1F)
    return written | (capital.view(np.uint8) * np.uint8(0x20))


def _grams(lowered: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """The n-grams of 2 to 5 bytes that end at each byte."""
    values = lowered.astype(np.uint32) + np.uint32(1)
    first = LONGEST_GRAM - 1
    grams = np.empty((LONGEST_GRAM - 1, len(values) - first), dtype=np.uint32)
    shorter = values[first:]
    for back, row in enumerate(grams, start=1):
        np.multiply(shorter, _MIX, out=row)
        row += values[first - back : -back]
        shorter = row
    return grams


def _words(
    body: NDArray[np.uint8], capital: NDArray[np.bool_], post_ends: NDArray[np.intp]
) -> tuple[NDArray[np.uint32], NDArray[np.intp]]:
    """For each word: itself, itself with the word before, and its pattern of capitals. Then where each starts.

    Each mark or emoji is a word of its own, and an empty word closes every post.
    """
    kind = _KIND.take(body)
    letter, continuation = kind == _LETTER, kind == _CONTINUATION
    in_word = letter.copy()
    for _ in range(2):
        in_word[1:] |= in_word[:-1] & continuation[1:]
    opens = kind == _SYMBOL
    opens[1:] |= letter[1:] & ~in_word[:-1]
    opens[post_ends] = True
    starts = opens.nonzero()[0]

    edges = np.empty(len(starts) + 2, dtype=np.intp)  # The space that opens the batch comes before any word.
    edges[0], edges[1:-1], edges[-1] = 0, starts, len(body)
    places = np.arange(len(body)) - edges[:-1].repeat(edges[1:] - edges[:-1])
    lasts = edges[1:] - 1
    words = np.empty((3, len(starts)), dtype=np.uint32)
    words[0] = _sums_between(lasts, _PLACE_VALUES.take(places & 31) * (body * (kind != _SPACE)))
    words[1, 0] = 0  # The hash of the empty word that closes the post before.
    words[1, 1:] = words[0, :-1] * _MIX
    words[1] += words[0] + np.uint32(1)
    capitals = np.minimum(_sums_between(lasts, capital), np.uint32(2))
    # Plain words and capitalised ones count as a style; a word in capitals also counts as itself.
    words[2] = (words[0] * (capitals == 2) + capitals + np.uint32(2)) * _PLACE_VALUES[7]
    return words, starts


def _sums_between(lasts: NDArray[np.intp], values: NDArray[np.uint32 | np.bool_]) -> NDArray[np.uint32]:
    """From after each position up to the next. For runs as short as words, it is far faster than `reduceat`."""
    running: NDArray[np.uint32] = values.cumsum(dtype=np.uint32).take(lasts)
    return running[1:] - running[:-1]


def load(folder: Path, bits: int) -> Ngrams:
    return Ngrams(bits)
