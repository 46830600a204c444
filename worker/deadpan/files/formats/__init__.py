"""Files as numbered records, or as numbered rows of cells. Nothing here knows what a field means."""

from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

from deadpan.errors import DeadpanError

WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"})
PARQUET_SUFFIXES = frozenset({".parquet", ".pq"})
HEADER_SEARCH_ROWS = 30
EXACT_DIGITS = 15
"""A spreadsheet keeps this many digits of a number."""

Grid = Iterator[tuple[int, Sequence[Any]]]
Likeness = Callable[[Sequence[str]], tuple[int, int]]


class CellError(str):
    """A spreadsheet's error value, such as #NAME?, which stands where the cell's content was."""


def cell_text(value: Any) -> str:
    """A cell as a CSV export would spell it."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        if abs(value) >= 10**EXACT_DIGITS:
            return f"{value:.{EXACT_DIGITS - 1}E}"
        return f"{value:.{EXACT_DIGITS}g}" if value == value else ""
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def header_rank(rows: Sequence[Sequence[str]], place: int, likeness: Likeness) -> tuple[int, int, bool]:
    """How well the row at `place` would do as the header.

    Of two that name the same columns, one that heads several is the header, and the other is a title or a post.
    """
    cells, below = rows[place], rows[place + 1 :]
    needed, named = likeness(cells)
    if place and named == 1 and _is_data(rows, place, likeness):
        needed = named = 0
    several_below = sum(len(row) > 1 for row in below) > sum(len(row) == 1 for row in below)
    return needed, named, several_below and _filled(cells) > 1


def _is_data(rows: Sequence[Sequence[str]], place: int, likeness: Likeness) -> bool:
    """A column's name may be only a value, as `text` is in a column of message types."""
    cells, others = rows[place], [row for row in rows if row != rows[place]]
    if _filled(rows[place - 1]) >= _filled(cells) and any(cell[:1].isdecimal() for cell in cells):
        return True
    recurring = [
        cell for i, cell in enumerate(cells) if any(len(row) == len(cells) and row[i] == cell for row in others)
    ]
    return any(likeness(recurring))


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def import_parquet() -> tuple[ModuleType, ModuleType]:
    """`pyarrow` and `pyarrow.parquet`."""
    try:
        return import_module("pyarrow"), import_module("pyarrow.parquet")
    except ModuleNotFoundError:
        raise DeadpanError("Parquet needs deadpan's parquet extra: pip install '.[parquet]' in its checkout") from None
