"""The one reader of users' files: JSON Lines, CSV, TSV and workbooks, as rows that know where they came from."""

import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal, cast, get_args

from deadpan.errors import BadRecordError, DeadpanError
from deadpan.files.columns import (
    Column,
    ColumnSettings,
    TextColumnSettings,
    fold,
    header_likeness,
    locate,
    quote,
    wanted_columns,
)
from deadpan.files.grids import CellError, Grid, delimited_grid, lines, workbook_grid
from deadpan.records.post import MAX_TEXT_CHARACTERS, Post

__all__ = ["BadRow", "ColumnSettings", "Row", "TextColumnSettings", "is_table", "read_rows", "scan_rows"]

Labels = Literal["required", "optional", "ignored"]
Sentiment = Literal["positive", "neutral", "negative"]

_DELIMITED = {".csv", ".tsv", ".tab", ".txt"}
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_TRUE = {"true", "yes", "verdadero", "vero"}
_FALSE = {"false", "no", "falso"}
_BLANK = {"", "nan", "na", "n/a", "#n/a", "null"}
_ROUNDED_ID = re.compile(r"\d[.,]\d+[eE]\+\d\d")
_WHOLE_ID = re.compile(r"\d+\.0")

_Fields = Iterator[tuple[int, Mapping[str, Any] | BadRecordError]]


@dataclass(slots=True)
class Row:
    file: Path
    number: int
    """The row as a spreadsheet numbers it, or the line of a JSON Lines file."""
    post: Post
    irony: bool | None = None
    sarcasm: bool | None = None
    praise: bool | None = None
    topic: str | None = None
    """In one spelling, as it only groups rows."""
    mock_praise: bool | None = None
    sentiment: Sentiment | None = None
    """What the author meant."""
    numbers: Mapping[str, float] = field(default_factory=dict)
    """The values that it has in the columns that were asked for as `numbers`."""

    @property
    def place(self) -> str:
        return f"{self.file}, row {self.number}"


@dataclass(slots=True)
class BadRow:
    file: Path
    number: int
    cause: str

    def __str__(self) -> str:
        return f"{self.file}, row {self.number}: {self.cause}"


def is_table(path: Path) -> bool:
    """Whether the file's name says that it is a table. Every other file is read as JSON Lines."""
    return path.suffix.lower() in _DELIMITED | _WORKBOOKS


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
    """One file's rows, going on past bad ones. A fault of the whole file, such as a missing column, raises."""
    columns = wanted_columns(settings, labelled=labels != "ignored", label_required=labels == "required")
    columns += [Column(f"#{name}", (name,), required=False) for name in numbers]
    likeness = partial(header_likeness, columns)
    if path.suffix.lower() in _WORKBOOKS:
        records = _table_fields(path, workbook_grid(path, settings.sheet, likeness), columns)
    elif path.suffix.lower() in _DELIMITED:
        records = _table_fields(path, delimited_grid(path, settings.file_encoding, likeness), columns)
    else:
        records = _json_fields(path, settings.file_encoding, columns)
    builder = _RowBuilder(path, getattr(settings, "positive", None), labels)
    for number, fields in records:
        try:
            if isinstance(fields, BadRecordError):
                raise fields
            yield builder.build(number, fields)
        except BadRecordError as error:
            yield BadRow(path, number, str(error))


def _table_fields(path: Path, grid: Grid, columns: Sequence[Column]) -> _Fields:
    header_number, headings = next(grid, (1, []))
    if not "".join(headings).strip():
        raise DeadpanError(f"{path}: the file is empty; it needs a header row that names its columns")
    try:
        positions = locate(columns, headings)
        for column in columns:
            if column.required and column.field not in positions:
                raise DeadpanError(column.missing(headings))
    except DeadpanError as error:
        raise DeadpanError(f"{path}, row {header_number}: {error}") from None
    width = max(index for index, heading in enumerate(headings, 1) if heading.strip())
    for number, cells in grid:
        if not any(map(str.strip, cells)) or cells == headings:  # Joined exports repeat their header.
            continue
        if len(cells) < width or any(map(str.strip, cells[len(headings) :])):
            cause = f"{width} columns in the header, but {len(cells)} here; quote cells with a separator or line break"
            yield number, BadRecordError(cause)
        else:
            yield number, {field: cells[index] for field, index in positions.items()}


def _json_fields(path: Path, encoding: str, columns: Sequence[Column]) -> _Fields:
    unseen = {column.field: column for column in columns if column.required}
    keys: tuple[str, ...] = ()

    @lru_cache(maxsize=64)
    def keys_of_fields(keys: tuple[str, ...]) -> dict[str, str]:
        found = {field: keys[index] for field, index in locate(columns, keys).items()}
        for name in found:
            unseen.pop(name, None)
        return found

    for number, line in enumerate(lines(path, encoding), 1):
        if line.isspace() or not line:
            continue
        try:
            record = _json_object(line)
            found = keys_of_fields(keys := tuple(record))
            # Rows may leave out their context or topic, so those are only missed once the file has ended.
            if "text" not in found:
                raise BadRecordError(columns[0].missing(keys))
            if "label" in unseen:
                raise BadRecordError(unseen["label"].missing(keys))
        except DeadpanError as error:
            yield number, BadRecordError(str(error))
        else:
            yield number, {field: record[key] for field, key in found.items()}
    if keys and unseen:
        raise DeadpanError(f"{path}: {next(iter(unseen.values())).missing(keys)}")


def _json_object(line: str) -> dict[str, Any]:
    advice = "write one JSON object on each line, or end the name of a table in .csv, .tsv or .xlsx"
    try:
        # Not orjson, which refuses the half of a surrogate pair that a cut tweet ends in.
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise BadRecordError(f"not JSON ({getattr(error, 'msg', 'too long or too deep')}); {advice}") from None
    if not isinstance(record, dict):
        raise BadRecordError(f"not a JSON object; {advice}")
    return record


class _RowBuilder:
    """Gives one file's cells their types. It remembers the label that means sincere, so that a third is noticed."""

    def __init__(self, path: Path, positive: str | None, labels: Labels) -> None:
        self._path = path
        self._positive = None if positive is None else _label_name(positive)
        self._negative: str | None = None
        self._label_required = labels == "required"
        self._warn_of_ids = labels == "ignored"  # Nothing that reads labels uses ids.

    def build(self, number: int, fields: Mapping[str, Any]) -> Row:
        text = _text(fields, "text")
        if text is None:
            raise BadRecordError("the text is null; fill it in, or remove the row")
        if len(text) > MAX_TEXT_CHARACTERS:
            raise BadRecordError(f"the text is longer than the limit of {MAX_TEXT_CHARACTERS:,} characters")
        post = Post(
            text,
            id=self._id(number, _word(fields, "id")),
            lang=_word(fields, "lang"),
            country=_word(fields, "country"),
            parent_id=self._id(number, _word(fields, "parent_id")),
            context=_text(fields, "context") or None,
        )
        irony, sarcasm = self._irony(fields.get("label")), _boolean(fields, "sarcasm")
        if sarcasm and irony is False:
            raise BadRecordError(
                "marked sarcastic but not ironic, though sarcasm is a kind of irony; "
                "correct the row, or leave the column out with --sarcasm-column ''"
            )
        topic = fold(_word(fields, "topic") or "").rstrip(".") or None
        sentiment = fold(_word(fields, "sentiment") or "")
        try:
            numbers = {name[1:]: float(word) for name in fields if name[0] == "#" and (word := _word(fields, name))}
        except ValueError:
            raise BadRecordError("a probability or a polarity is not a number") from None
        return Row(
            self._path,
            number,
            post,
            irony,
            sarcasm,
            _boolean(fields, "praise"),
            topic,
            _boolean(fields, "mock_praise"),
            cast(Sentiment, sentiment) if sentiment in get_args(Sentiment) else None,
            numbers,
        )

    def _irony(self, value: Any) -> bool | None:
        name = _label_name(value)
        if name is None:
            if self._label_required:
                raise BadRecordError("no label; fill it in, remove the row, or choose another --label-column")
            return None
        if self._positive is None:
            if name not in ("0", "1"):
                raise BadRecordError(
                    f"the label {quote(str(value))} is not 0, 1, true or false; "
                    "if the labels are two names, give the ironic one with --positive"
                )
            return name == "1"
        if name == self._positive:
            return True
        self._negative = self._negative or name
        if name != self._negative:
            raise BadRecordError(
                f"the label {quote(name)} is neither {quote(self._positive)} (--positive) nor {quote(self._negative)}, "
                "which came earlier; a file may use only two labels"
            )
        return False

    def _id(self, number: int, value: str | None) -> str | None:
        if value is None or ("." not in value and "," not in value):
            return value
        if _ROUNDED_ID.fullmatch(value):
            if self._warn_of_ids:
                logging.getLogger(__name__).warning(
                    "%s, row %d: a spreadsheet has rounded an id, so ids like it are left out; store ids as text",
                    self._path,
                    number,
                )
            self._warn_of_ids = False
            return None
        return value.removesuffix(".0") if _WHOLE_ID.fullmatch(value) else value


def _text(fields: Mapping[str, Any], field: str) -> str | None:
    value = fields.get(field)
    if value is None or type(value) is str:
        return value
    if isinstance(value, CellError):
        raise BadRecordError(f"the {field} is the spreadsheet error {value}; format the column as text, and refill it")
    if isinstance(value, float) and value != value:  # pandas writes a missing value as NaN.
        return None
    raise BadRecordError(f"the {field} is not a string")


def _word(fields: Mapping[str, Any], field: str) -> str | None:
    """A short value, which may be a number, without the spaces around it."""
    value = fields.get(field)
    if value is None or isinstance(value, CellError) or value != value:
        return None
    if isinstance(value, dict | list | bool):
        raise BadRecordError(f"the {field} is not a string or a number")
    return str(value).strip() or None


def _boolean(fields: Mapping[str, Any], field: str) -> bool | None:
    name = _label_name(fields.get(field))
    if name not in (None, "0", "1"):
        raise BadRecordError(f"the {field} label {quote(str(fields[field]))} is not 0, 1, true, false or empty")
    return None if name is None else name == "1"


def _label_name(value: Any) -> str | None:
    """One spelling for each label: TRUE, 1.0 and 1 are all "1". None for a missing one."""
    return None if value is None or isinstance(value, CellError) else _spelled_once(str(value))


@lru_cache(maxsize=256)
def _spelled_once(value: str) -> str | None:
    name = fold(value)
    if name in _BLANK:
        return None
    if name in _TRUE or name in _FALSE:
        return "1" if name in _TRUE else "0"
    try:
        return f"{float(name.replace(',', '.')) + 0.0:.15g}"
    except ValueError:
        return name
