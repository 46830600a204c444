"""Files as one table: a row for each post, with its labels, that knows where it came from."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, Literal

from deadpan.errors import BadRecordError, DeadpanError
from deadpan.feeds.reading import posts_of
from deadpan.files.cells import number_of
from deadpan.files.columns import Column, ColumnSettings, TextColumnSettings, quote
from deadpan.files.labels import LabelReader, label_columns
from deadpan.files.reader import FileReader
from deadpan.files.rows import BadRow, Row

__all__ = ["BadRow", "ColumnSettings", "Labels", "Row", "TextColumnSettings", "read_rows", "scan_rows"]

Labels = Literal["required", "optional", "ignored"]

_NUMBER = "#"  # Before the field of a column that was asked for as a number.


def read_rows(
    paths: Iterable[Path], settings: TextColumnSettings, labels: Labels = "required", numbers: Sequence[str] = ()
) -> Iterator[Row]:
    """Every row of every file. The first bad row, or a file with no text, raises."""
    for path in paths:
        row, has_text = None, False
        for row in scan_rows(path, settings, labels, numbers):
            if isinstance(row, BadRow):
                raise DeadpanError(str(row))
            has_text = has_text or bool(row.post.text.strip())
            yield row
        if row is None:
            raise DeadpanError(f"{path}: the file has no rows")
        if not has_text:
            raise DeadpanError(f"{path}: the column {quote(settings.text_column)} is empty; check --text-column")


def scan_rows(
    path: Path, settings: TextColumnSettings, labels: Labels = "ignored", numbers: Sequence[str] = ()
) -> Iterator[Row | BadRow]:
    """One file's posts, going on past bad rows and a feed's other events. A fault of the whole file raises."""
    required = labels == "required"
    columns = [] if labels == "ignored" else label_columns(settings, required)
    reader = FileReader(path, settings, [*columns, *(Column(_NUMBER + name, (name,)) for name in numbers)])
    label_reader = LabelReader(getattr(settings, "positive", None), required)
    unsure = 0
    for entry in chain.from_iterable(reader.batches()):
        if isinstance(entry.reading, BadRecordError):
            yield BadRow(path, entry.number, str(entry.reading), entry.item)
            continue
        posts = posts_of(entry.reading)
        for place, (post, fields) in enumerate(zip_longest(posts, entry.beside), 1):
            item, post.origin = entry.item or (place if len(posts) > 1 else 0), None
            try:
                row = Row(path, entry.number, post, numbers=_numbers(fields, numbers), item=item)
                if columns:
                    label_reader.fill(row, fields)
            except BadRecordError as error:
                yield BadRow(path, entry.number, str(error), item)
                continue
            if required and row.irony is None and row.mock_praise is None:
                unsure += 1
            else:
                yield row
    if complaint := reader.unseen():
        raise DeadpanError(f"{path}: {complaint}")
    if unsure:
        logging.getLogger(__name__).warning("%s: left out %d rows whose only label is `unsure`", path, unsure)


def _numbers(fields: Mapping[str, Any], names: Sequence[str]) -> dict[str, float]:
    values = {name: number_of(fields.get(_NUMBER + name)) for name in names}
    try:
        return {name: float(value) for name, value in values.items() if value is not None and value == value}
    except (ValueError, TypeError, OverflowError):
        raise BadRecordError(f"{' or '.join(names)} is not a number") from None
