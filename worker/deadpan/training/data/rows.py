"""From users' files to examples, and their split into rows to fit and rows to choose on."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from deadpan.classify.heads import HEADS, Head
from deadpan.classify.text import prepare
from deadpan.errors import DeadpanError
from deadpan.files.columns import TextColumnSettings
from deadpan.files.tables import Labels, Row, read_rows
from deadpan.tuning.examples import Example, Examples
from deadpan.tuning.weights import Polarities

HELD_OUT_SHARE = 0.2
_NOT_A_WORD = re.compile(r"\W+")


def read_examples(paths: Iterable[Path], columns: TextColumnSettings, labels: Labels = "required") -> Examples:
    rows = read_rows(paths, columns, labels)
    return Examples.of(Example(row.post, _labels(row), str(row.file), row.topic) for row in rows)


def read_taught(paths: Iterable[Path]) -> Examples:
    """Rows whose labels are a teacher's probabilities, which assume even odds."""
    rows = _with_numbers(paths, HEADS, required=("irony",), lowest=0)
    examples = (Example(row.post, {head: row.numbers.get(head) for head in HEADS}, str(row.file)) for row in rows)
    return Examples.of(examples, taught=True)


def read_polarities(paths: Iterable[Path]) -> Polarities:
    """The rows that sound positive."""
    names = ("literal", "intended")
    rows = _with_numbers(paths, names, required=names, lowest=-1)
    kept = [row for row in rows if row.numbers["literal"] > 0 and prepare(row.post.text)]
    literal, intended = (np.array([row.numbers[name] for row in kept]) for name in names)
    return Polarities(Examples.of(Example(row.post, {}) for row in kept), literal, intended)


def implied_labels(
    irony: bool | None, sarcasm: bool | None, praise: bool | None, mock_praise: bool | None, sentiment: str | None
) -> Mapping[Head, float | None]:
    """What a row's labels say of each head, with what they imply of one another."""
    if praise is None and sentiment:
        praise = sentiment == "positive" and not irony
    return {
        "irony": mock_praise or irony,
        "sarcasm": sarcasm if irony else None,
        "praise": False if mock_praise else praise,
        "mock_praise": False if irony is False and mock_praise is None else mock_praise,
        "complaint": mock_praise or (sentiment == "negative" if sentiment else False if praise else None),
    }


def _labels(row: Row) -> Mapping[Head, float | None]:
    return implied_labels(row.irony, row.sarcasm, row.praise, row.mock_praise, row.sentiment)


def _with_numbers(paths: Iterable[Path], names: Sequence[str], required: Sequence[str], lowest: int) -> Iterator[Row]:
    for row in read_rows(paths, TextColumnSettings.model_validate({}), "ignored", names):
        for name in names:
            if not lowest <= row.numbers.get(name, np.nan if name in required else 0) <= 1:
                raise DeadpanError(f"{row.place}: {name} must be a number from {lowest} to 1")
        yield row


def duplicate_key(text: str) -> str:
    """Prepared texts that differ only in case, spacing or punctuation are one text."""
    return _NOT_A_WORD.sub("", text.casefold()) or text


def lot(text: str, seed: int = 0) -> float:
    """A number from 0 to 1 that duplicates share, whatever file or order they come in."""
    digest = hashlib.blake2b(f"{seed} {duplicate_key(text)}".encode(), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48


def split(examples: Examples, seed: int) -> tuple[Examples, Examples]:
    """Hold out the same share of each class, with all copies of a text on one side."""
    lots = np.array([lot(text, seed) for text in examples.texts])
    held = np.zeros(len(examples), dtype=bool)
    for label in (0, 1):
        distinct = np.unique(lots[examples.irony == label])
        held |= np.isin(lots, distinct[: max(2, round(len(distinct) * HELD_OUT_SHARE))])
    return examples.select(~held), examples.select(held)


def without(examples: Examples, others: Iterable[Examples]) -> Examples:
    """The examples less every duplicate of a text in the others."""
    keys = {duplicate_key(text) for other in others for text in other.texts}
    return examples.select(np.array([duplicate_key(text) not in keys for text in examples.texts], dtype=bool))


def require_both_classes(examples: Examples, files: Iterable[Path | str], fewest: int) -> None:
    for label, name in ((1, "ironic"), (0, "sincere")):
        count = len({duplicate_key(examples.texts[row]) for row in np.flatnonzero(examples.irony == label)})
        if count < fewest:
            found = f"only {count} distinct {name} rows" if count else f"one class only: no row is {name}"
            raise DeadpanError(
                f"{', '.join(map(str, files))}: {found}; training needs at least {fewest} of each class "
                "(check --label-column and --positive)"
            )
