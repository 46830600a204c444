"""Text files and workbooks as numbered rows of cells, from the header down. Nothing here knows what a cell means."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from deadpan.errors import DeadpanError
from deadpan.records.post import MAX_RECORD_BYTES

HEADER_SEARCH_ROWS = 30
EXACT_DIGITS = 15
"""A spreadsheet keeps this many digits of a number."""

Grid = Iterator[tuple[int, list[str]]]
Likeness = Callable[[Sequence[str]], int]

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\udfff"  # `lines` lets no surrogate through.
_UNDECODED = re.compile("[\ud800-\udfff]")
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')


class CellError(str):
    """A spreadsheet's error value, such as #NAME?, which stands where the cell's content was."""


def lines(path: Path, encoding: str) -> Iterator[str]:
    """The lines of a text file, with their endings."""
    with path.open(encoding=encoding, errors="surrogateescape", newline="") as file:
        number = 0
        try:
            while line := file.readline(MAX_RECORD_BYTES + 3):
                if not line.isascii() and _UNDECODED.search(line):
                    raise UnicodeError
                number += 1
                if len(line) > MAX_RECORD_BYTES + 2:
                    raise DeadpanError(f"{path}, row {number}: longer than the limit of 1 MiB; shorten or remove it")
                yield line.removeprefix("\ufeff") if number == 1 else line
        except UnicodeError:
            raise DeadpanError(
                f"{path}, line {number + 1}: not {encoding} text; save the file as UTF-8, or name its encoding with "
                "--file-encoding (Excel's plain CSV is usually cp1252, and its Unicode text utf-16)"
            ) from None


def delimited_grid(path: Path, encoding: str = "utf-8", likeness: Likeness | None = None) -> Grid:
    """The header is the row that `likeness` rates highest. Without it, the grid starts at the first row."""
    source = lines(path, encoding)
    top = list(islice(source, HEADER_SEARCH_ROWS if likeness else 1))
    if not top:
        return
    likeness = likeness or (lambda cells: 0)
    splits = [{separator: _split(line, separator) for separator in _SEPARATORS} for line in top]
    start = max(range(len(top)), key=lambda row: max(_rank(cells, likeness) for cells in splits[row].values()))
    separator = max(_SEPARATORS, key=lambda choice: (likeness(splits[start][choice]), len(splits[start][choice])))
    header = top[start]
    width = len(splits[start][separator])
    if width == 1:
        separator = "\t" if path.suffix.lower() == ".tsv" else _NO_SEPARATOR
    quoted = separator != "\t" or _quotes_are_syntax(islice(lines(path, encoding), start, None), width)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    reader = csv.reader(
        chain(top[start:], source),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=f"{separator} " in header,
        strict=True,
    )
    number = start
    try:
        for number, cells in enumerate(reader, start + 1):
            yield number, cells
    except csv.Error as error:
        raise DeadpanError(
            f"{path}, row {number + 1}: a quoted cell does not close properly ({error}); "
            'put the whole cell in quotes and write each quote inside it as ""'
        ) from None


def workbook_grid(path: Path, sheet: str | None, likeness: Likeness) -> Grid:
    sheets = _read_sheets(path, sheet, likeness)
    if not sheets:
        return
    best = max(candidate.rank[0] for candidate in sheets)
    holders = [candidate for candidate in sheets if candidate.rank[0] == best]
    if best and len(holders) > 1:
        names = ", ".join(repr(holder.name) for holder in holders)
        raise DeadpanError(f"{path}: the sheets {names} all have the columns; choose one with --sheet")
    chosen = max(holders, key=lambda holder: holder.rank)
    for number, row in enumerate(chosen.rows[chosen.start :], chosen.start + 1):
        yield number, list(map(_cell_text, row))


@dataclass
class _Sheet:
    name: str
    rows: list[list[Any]]
    start: int
    rank: tuple[int, int]


def _read_sheets(path: Path, wanted: str | None, likeness: Likeness) -> list[_Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    sheets = []
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            if wanted is not None and wanted not in workbook.sheet_names:
                names = ", ".join(map(repr, workbook.sheet_names))
                raise DeadpanError(f"{path}: no sheet named {wanted!r}; choose among {names}")
            for about in workbook.sheets_metadata:
                shown = about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
                if not (shown if wanted is None else about.name == wanted):
                    continue
                cells = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
                rows = cells.to_python(skip_empty_area=False, preserve_errors=True)
                if ranks := [_rank(list(map(_cell_text, row)), likeness) for row in rows[:HEADER_SEARCH_ROWS]]:
                    sheets.append(_Sheet(about.name, rows, ranks.index(max(ranks)), max(ranks)))
    except CalamineError as error:
        raise DeadpanError(f"{path}: not a readable workbook ({error}); save it again, without a password") from None
    return sheets


def _cell_text(value: Any) -> str:
    """A cell as a CSV export would spell it."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        if abs(value) >= 10**EXACT_DIGITS:
            return f"{value:.{EXACT_DIGITS - 1}E}"
        return f"{value:.{EXACT_DIGITS}g}"
    if type(value).__name__ == "CellError":
        return CellError(value.value)
    return str(value)


def _rank(cells: Sequence[str], likeness: Likeness) -> tuple[int, int]:
    """Where no row names a wanted column, the first row of several cells is the one to show in the error."""
    return likeness(cells), min(2, sum(bool(cell.strip()) for cell in cells))


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _quotes_are_syntax(table: Iterable[str], width: int) -> bool:
    """Whether a tab-separated table quotes its cells, as spreadsheets do, or holds them raw, as corpora do.

    Read the wrong way, a post that opens with a quote loses it, or swallows the rows below.
    """
    table = iter(table)
    if any(_QUOTED_CELL.fullmatch(cell) for cell in next(table).rstrip("\r\n").split("\t")):
        return True
    escaped = needless = quoted_comma = bare_comma = False
    for line in table:
        cells = line.rstrip("\r\n").split("\t")
        for cell in cells:
            if '"' not in cell:
                bare_comma |= "," in cell
            elif not _QUOTED_CELL.fullmatch(cell):
                # Only a quoted tab or line break gives a line the wrong width. Any other stray quote is text.
                return (cell.startswith('"') and len(cells) != width) or _ends_mid_cell(cell, cells, table, width)
            elif '"' in cell[1:-1]:
                escaped = True
            elif "," in cell:
                quoted_comma = True
            else:
                needless |= cell != '""'
    return escaped or (quoted_comma and not bare_comma and not needless)


def _ends_mid_cell(cell: str, cells: list[str], rest: Iterator[str], width: int) -> bool:
    """A line break in the last column leaves the first line whole, and the lines after it short."""
    if cell is not cells[-1] or not _QUOTED_CELL.fullmatch(cell + '"'):
        return False
    following = next((line for line in rest if line.strip()), None)
    return following is not None and (width == 1 or following.count("\t") + 1 != width)
