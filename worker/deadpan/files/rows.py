"""A file's post, with its labels and the place that it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from deadpan.records.post import Post

Sentiment = Literal["positive", "neutral", "negative"]


@dataclass(slots=True)
class Row:
    file: Path
    number: int
    """The row as a spreadsheet numbers it, or the line on which a record starts."""
    post: Post
    irony: bool | None = None
    """Even where labels are required, None for a row that says only that it is not mock praise."""
    sarcasm: bool | None = None
    praise: bool | None = None
    topic: str | None = None
    """In one spelling, as it only groups rows."""
    mock_praise: bool | None = None
    sentiment: Sentiment | None = None
    """What the author meant."""
    numbers: Mapping[str, float] = field(default_factory=dict)
    """The values that it has in the columns that were asked for as `numbers`."""
    item: int = 0
    """Its place among several posts that start on one line, else 0."""

    @property
    def place(self) -> str:
        return _place(self.file, self.number, self.item)


@dataclass(slots=True)
class BadRow:
    file: Path
    number: int
    cause: str
    item: int = 0

    def __str__(self) -> str:
        return f"{_place(self.file, self.number, self.item)}: {self.cause}"


def _place(file: Path, number: int, item: int) -> str:
    return f"{file}, row {number}" + f", item {item}" * bool(item)
