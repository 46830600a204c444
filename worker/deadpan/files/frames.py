"""Data frames, and numpy's and pandas' values, as the records that the feeds read. No such library is imported."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice
from typing import Any

import numpy as np

from deadpan.errors import BadRecordError, DeadpanError
from deadpan.feeds.paths import parse_path
from deadpan.feeds.reader import Reader
from deadpan.feeds.settings import FeedSettings
from deadpan.files.cells import number_of, plain_post, single_as_rounded
from deadpan.files.columns import Column, TextColumnSettings, post_columns
from deadpan.files.diagnosis import suggestion
from deadpan.files.formats import HEADER_SEARCH_ROWS
from deadpan.files.header import Header
from deadpan.records.post import MAX_NESTING

_BUILTINS = (str, int, dict, list, type(None))
_MISSING = ("NAType", "NaTType")
_BESIDE_A_TWEET = ("id_str", "full_text")


def is_frame(value: Any) -> bool:
    """pandas' or Polars'."""
    return hasattr(type(value), "itertuples") or hasattr(type(value), "iter_rows")


def frame_records(frame: Any, text_column: str, polarity_field: str | None) -> Iterator[dict[str, Any]]:
    """Columns are matched as a table's are. A frame with no text column may hold a feed's records."""
    columns = post_columns(TextColumnSettings.model_validate({"text_column": text_column}))
    steps = parse_path(polarity_field) if polarity_field else ()
    polarity = Column("polarity", (".".join(steps),), is_named=True)
    header = Header.of("the data frame", list(map(str, frame.columns)), [*columns, polarity] if steps else columns)
    rows = frame.itertuples(index=False, name=None) if hasattr(frame, "itertuples") else frame.iter_rows()
    top = [list(map(builtin, row)) for row in islice(rows, HEADER_SEARCH_ROWS)]
    cells = chain(top, (list(map(builtin, row)) for row in rows))
    if "text" not in header.positions:
        _require_known_feed(columns[0], header, [header.by_name(row) for row in top])
        yield from map(header.by_name, cells)
        return
    if steps and "polarity" not in header.positions and steps[0] not in header.names:
        raise _lacks(polarity, header)
    header.doubt_ids(top, list(frame.dtypes))
    # A feed's other fields may hold the whole of a `text` that is cut short. They never replace a named column.
    may_be_feed = not columns[0].is_named
    for number, row in enumerate(cells, 1):
        record = {
            name: value
            for name, value in zip(header.names, row, strict=True)
            if (name,) == steps[:1] or (may_be_feed and (type(value) in (dict, list) or name in _BESIDE_A_TWEET))
        }
        fields = header.fields(row)
        if "polarity" in fields:
            record[polarity.names[0]] = number_of(fields["polarity"])
        try:
            yield record | plain_post(fields, header.escapes_breaks)
        except BadRecordError as error:
            raise BadRecordError(f"post {number}: {error}") from None


def builtin(value: Any) -> Any:
    """None for every kind of missing value."""
    if type(value) in _BUILTINS:
        return value
    if isinstance(value, Decimal):  # As a float, an id would be rounded.
        return str(value) if value.is_finite() else None
    if isinstance(value, np.float32):
        value = single_as_rounded(float(str(value)))
    elif isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    return None if (isinstance(value, float) and value != value) or type(value).__name__ in _MISSING else value


def nested_builtins(value: Any, depth: int = 0) -> Any:
    value = builtin(value)
    if depth < MAX_NESTING and isinstance(value, dict):
        return {name: nested_builtins(inner, depth + 1) for name, inner in value.items()}
    if depth < MAX_NESTING and isinstance(value, list):
        return [nested_builtins(inner, depth + 1) for inner in value]
    return value


def _require_known_feed(text: Column, header: Header, sample: list[dict[str, Any]]) -> None:
    if not text.is_named:
        with suppress(BadRecordError):
            for record in sample[:1]:
                Reader(FeedSettings()).read(nested_builtins(record))
            return
    raise _lacks(text, header, suggestion(sample))


def _lacks(column: Column, header: Header, advice: str = "") -> DeadpanError:
    cause = column.missing(header.headings).rpartition("--")[0]
    argument = "text_column" if column.field == "text" else "polarity_field"
    return DeadpanError(f"the data frame has {cause}{argument}={advice}")
