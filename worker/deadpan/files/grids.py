"""Text files and workbooks as numbered rows of cells, from the header down. Nothing here knows what a cell means."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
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
Likeness = Callable[[Sequence[str]], tuple[int, int]]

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
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    source = lines(path, encoding)
    top = list(islice(source, HEADER_SEARCH_ROWS if likeness else 1))
    if not top:
        return
    likeness = likeness or (lambda cells: (0, 0))
    splits = {separator: [_split(line, separator) for line in top] for separator in _SEPARATORS}
    start = max(range(len(top)), key=lambda row: max(_rank(rows[row:], likeness) for rows in splits.values()))
    separator = max(splits, key=lambda choice: (likeness(splits[choice][start]), len(splits[choice][start])))
    header, width = top[start], len(splits[separator][start])
    if width == 1:
        separator = "\t" if path.suffix.lower() == ".tsv" else _NO_SEPARATOR
    quoted = separator != "\t" or _quotes_are_syntax(lambda: islice(lines(path, encoding), start, None), width)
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
    for number, row in islice(enumerate(chosen.cells.iter_rows(preserve_errors=True), 1), chosen.start, None):
        yield number, list(map(_cell_text, row))


@dataclass
class _Sheet:
    name: str
    cells: Any
    start: int
    rank: tuple[int, int, bool]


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
                top = [list(map(_cell_text, row)) for row in islice(cells.iter_rows(), HEADER_SEARCH_ROWS)]
                if ranks := [_rank(top[row:], likeness) for row in range(len(top))]:
                    sheets.append(_Sheet(about.name, cells, ranks.index(max(ranks)), max(ranks)))
    except CalamineError as error:
        raise DeadpanError(
            f"{path}: not a readable workbook ({error}); save the table alone, with no password"
        ) from None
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


def _rank(rows: Sequence[Sequence[str]], likeness: Likeness) -> tuple[int, int, bool]:
    """How well the first of these rows would do as their header.

    Of two that name the same columns, one that heads several is the header, and the other is a title or a post.
    """
    several_below = sum(len(cells) > 1 for cells in rows[1:]) > sum(len(cells) == 1 for cells in rows[1:])
    return *likeness(rows[0]), several_below and sum(bool(cell.strip()) for cell in rows[0]) > 1


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _quotes_are_syntax(table: Callable[[], Iterator[str]], width: int) -> bool:
    """Whether a tab-separated table quotes its cells, as spreadsheets do, or holds them raw, as corpora do.

    Read the wrong way, a post that opens with a quote loses it, or swallows the rows below.
    """
    if '"' in next(table()):
        return True
    misfits, stray, escaped, needless, quoted_comma, bare_comma = 0, False, False, False, False, False
    for line in table():
        cells = line.rstrip("\r\n").split("\t")
        misfits += _misfit(cells, width)
        for cell in cells:
            if '"' not in cell:
                bare_comma |= "," in cell
            elif not _QUOTED_CELL.fullmatch(cell):
                stray = True
            elif '"' in cell[1:-1]:
                escaped = True
            elif "," in cell:
                quoted_comma = True
            else:
                needless |= cell != '""'
    if not stray:  # Excel also quotes every cell that holds a comma. No program quotes for no reason.
        return escaped or (quoted_comma and not bare_comma and not needless)
    # A stray quote is text, unless it opens a cell with a tab or line break, which shows in the rows' widths.
    try:
        when_quoted = sum(_misfit(cells, width) for cells in csv.reader(table(), delimiter="\t", strict=True))
    except csv.Error:
        return False
    return when_quoted < misfits or width == 1


def _misfit(cells: Sequence[str], width: int) -> bool:
    return len(cells) != width and any(map(str.strip, cells))
