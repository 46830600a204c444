"""From users' files to examples, and their split into rows to fit and rows to choose on."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from deadpan.classify.heads import HEADS
from deadpan.classify.manifest import Probability
from deadpan.classify.text import prepare
from deadpan.errors import DeadpanError
from deadpan.files.columns import TextColumnSettings
from deadpan.files.grids import lines
from deadpan.files.tables import Labels, Row, read_rows
from deadpan.records.post import Post
from deadpan.settings import describe
from deadpan.tuning.corpus_terms import MODEL_LABELLED
from deadpan.tuning.examples import Examples

HELD_OUT_SHARE = 0.2
_NOT_A_WORD = re.compile(r"\W+")


class _Row(BaseModel):
    text: str
    context: str | None = None
    lang: str | None = None

    def post(self) -> Post:
        return Post(self.text, lang=self.lang, context=self.context)


RowT = TypeVar("RowT", bound=_Row)


class PolarityRow(_Row):
    literal: float = Field(ge=-1, le=1)
    intended: float = Field(ge=-1, le=1)


class ModelLabelledRow(_Row):
    irony: Probability
    sarcasm: Probability | None = None
    praise: Probability | None = None


def read_examples(paths: Iterable[Path], columns: TextColumnSettings, labels: Labels = "required") -> Examples:
    return _examples((row.post, _labels(row), row.topic, str(row.file)) for row in read_rows(paths, columns, labels))


def read_model_labelled(paths: Iterable[Path]) -> Examples:
    rows = _read_lines(paths, ModelLabelledRow)
    return _examples((row.post(), [row.irony, row.sarcasm, row.praise], None, MODEL_LABELLED) for row in rows)


def read_polarities(paths: Iterable[Path]) -> Examples:
    """The rows that sound positive. Their first two labels are their literal and intended polarities."""
    rows = _read_lines(paths, PolarityRow)
    return _examples((row.post(), [row.literal, row.intended, None], None, "") for row in rows if row.literal > 0)


def _read_lines(paths: Iterable[Path], model: type[RowT]) -> Iterator[RowT]:
    for path in paths:
        row = None
        for number, line in enumerate(lines(path, "utf-8"), 1):
            try:
                if line.strip():
                    yield (row := model.model_validate_json(line))
            except ValidationError as error:
                raise DeadpanError(f"{path}, row {number}: {describe(error)}") from None
        if row is None:
            raise DeadpanError(f"{path}: the file has no rows")


def _labels(row: Row) -> list[float | None]:
    return [row.irony, row.sarcasm if row.irony else None, row.praise]


def _examples(rows: Iterable[tuple[Post, list[float | None], str | None, str]]) -> Examples:
    """Rows left with no text are dropped, as serving skips them."""
    kept = [(text, *row) for row in rows if (text := prepare(row[0].text))]
    return Examples(
        texts=[row[0] for row in kept],
        contexts=[prepare(row[1].context or "") or None for row in kept],
        labels=np.array([row[2] for row in kept], dtype=np.float32).reshape(-1, len(HEADS)),
        topics=[row[3] for row in kept],
        langs=[row[1].lang for row in kept],
        corpora=[row[4] for row in kept],
    )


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
