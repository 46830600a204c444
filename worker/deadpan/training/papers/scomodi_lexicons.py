"""The lexicon files that a user names, as tables keyed by stems."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from deadpan.classify.encodings.scomodi import LONGEST_PHRASE, Table, Text
from deadpan.errors import DeadpanError
from deadpan.files.columns import fold, quote
from deadpan.files.formats import Grid
from deadpan.files.formats.delimited import delimited_grid
from deadpan.files.formats.streams import open_input

DIMENSIONS = ("pleasantness", "imagery")

ValueT = TypeVar("ValueT")

_NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d\d?)?")
_PART_OF_SPEECH = re.compile(r"_[A-Za-z]$")


def read_emotions(paths: Sequence[Path]) -> tuple[list[str], Table]:
    """The emotions' names, and a table that marks each entry's. A row is a word, then an emotion and a strength."""
    entries = [entry for path in paths for entry in _keyed(path, _emotion_entries(path))]
    names = sorted({emotion for _, emotion in entries})
    marks: dict[str, list[float]] = defaultdict(lambda: [0.0] * len(names))
    for key, emotion in entries:
        marks[key][names.index(emotion)] = 1.0
    return names, Table(marks, list(marks.values()))


def read_affect(path: Path) -> Table:
    """Each entry's `DIMENSIONS`, less the dictionary's mean. Words with one stem share their mean rating."""
    ratings: dict[str, list[list[float]]] = defaultdict(list)
    for key, rating in _keyed(path, _affect_entries(path)):
        ratings[key].append(rating)
    means = np.array([np.mean(rows, axis=0) for rows in ratings.values()])
    return Table(ratings, means - means.mean(axis=0))


def read_abusive(paths: Sequence[Path]) -> Table:
    keys = sorted({key for path in paths for key, _ in _keyed(path, _abusive_entries(path))})
    return Table(keys, np.ones((len(keys), 1)))


def _emotion_entries(path: Path) -> Iterator[tuple[str, str]]:
    rows = list(_rows(path, lambda cells: sum(bool(cell.strip()) for cell in cells) > 1 and len(cells) > 2))
    # A header is optional. Unlike a damaged first entry, it holds no number and no emotion of the rows below.
    below = {fold(cell) for _, cells in rows[1:] for cell in cells[1:3] if cell}
    if rows and not any(_NUMBER.fullmatch(cell) or fold(cell) in below for cell in rows[0][1][1:3]):
        del rows[0]
    for number, cells in rows:
        if not _is_emotion_entry(cells):
            raise DeadpanError(f"{path}, row {number}: expected a word, then its emotion and a number in either order")
        strength, emotion = cells[1:3] if _NUMBER.fullmatch(cells[1]) else cells[2:0:-1]
        if _number(strength) > 0:  # EmoLex lists every emotion for every word, with 0 where it does not apply.
            yield cells[0], fold(emotion)


def _is_emotion_entry(cells: Sequence[str]) -> bool:
    filled = [cell.strip() for cell in cells[1:3] if cell.strip()]
    return len(filled) == 2 and not any(cells[3:]) and sum(bool(_NUMBER.fullmatch(cell)) for cell in filled) == 1


def _affect_entries(path: Path) -> Iterator[tuple[str, list[float]]]:
    rows = _rows(path, lambda cells: any(fold(cell) in DIMENSIONS for cell in cells))
    number, header = next(rows, (1, []))
    headings = [fold(cell) for cell in header]
    if not set(DIMENSIONS) <= set(headings):
        raise DeadpanError(f"{path}, row {number}: expected a header with the columns word, pleasantness and imagery")
    word = next((place for place, heading in enumerate(headings) if heading.startswith("word")), 0)
    for number, cells in _under(path, header, rows):
        values = [cells[headings.index(name)] for name in DIMENSIONS]
        for name, value in zip(DIMENSIONS, values, strict=True):
            if not _NUMBER.fullmatch(value):
                raise DeadpanError(f"{path}, row {number}: the {name} {quote(value)} is not a number; correct the row")
        yield _PART_OF_SPEECH.sub("", cells[word]), [_number(value) for value in values]


def _abusive_entries(path: Path) -> Iterator[tuple[str, None]]:
    rows = list(_rows(path, lambda cells: "lemma" in map(fold, cells)))
    headings = [fold(cell) for cell in rows[0][1]] if rows else []
    if "lemma" in headings:
        for _, cells in _under(path, rows[0][1], iter(rows[1:])):
            entry = dict(zip(headings, cells, strict=False))
            if fold(entry.get("level", "")) != "inclusive":  # That level holds words that are mostly harmless.
                yield entry["lemma"], None
        return
    for number, cells in rows:
        if any(cells[1:]):
            raise DeadpanError(f"{path}, row {number}: expected one word a line, or a header with a `lemma` column")
        yield cells[0], None


def _rows(path: Path, is_first: Callable[[Sequence[str]], bool]) -> Grid:
    """The rows that are not empty, less any title above the first."""
    try:
        with open_input(path) as source:
            for number, cells in delimited_grid(source, lambda cells: (is_first(cells), 0)):
                if any(cells := [cell.strip() for cell in cells]):
                    yield number, cells
    except DeadpanError as error:  # --file-encoding is for the labelled files, so it is no way out here.
        raise DeadpanError(str(error).partition(", or name its encoding")[0]) from None


def _under(path: Path, header: Sequence[str], rows: Grid) -> Grid:
    width = max(place for place, heading in enumerate(header, 1) if heading)
    for number, cells in rows:
        if len(cells) < width or any(cells[width:]):
            raise DeadpanError(f"{path}, row {number}: {len(cells)} cells under a header of {width}; correct the row")
        if cells != header:
            yield number, cells


def _keyed(path: Path, entries: Iterator[tuple[str, ValueT]]) -> list[tuple[str, ValueT]]:
    stemmed = ((Text.of(unicodedata.normalize("NFKC", entry)).stems, value) for entry, value in entries)
    keyed = [(" ".join(stems), value) for stems, value in stemmed if 0 < len(stems) <= LONGEST_PHRASE]
    if not keyed:
        raise DeadpanError(f"{path}: the lexicon has no words; name another file, or leave the option out")
    return keyed


def _number(cell: str) -> float:
    return float(cell.replace(",", "."))
