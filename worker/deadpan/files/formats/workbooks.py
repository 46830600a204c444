"""Excel's and LibreOffice's workbooks, which are held in memory."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

from deadpan.errors import DeadpanError
from deadpan.files.formats import EXACT_DIGITS, HEADER_SEARCH_ROWS, CellError, Grid, Likeness, cell_text, header_rank
from deadpan.files.formats.streams import Input


@dataclass
class Sheet:
    name: str
    cells: Any
    start: int
    rank: tuple[int, int, bool]

    @property
    def last_row(self) -> int:
        return int(self.cells.end[0]) + 1

    def grid(self) -> Grid:
        """From the header down."""
        for number, row in islice(enumerate(self.cells.iter_rows(preserve_errors=True), 1), self.start, None):
            yield number, list(map(_value, row))


def choose_sheet(source: Input, name: str | None, likeness: Likeness | None) -> Sheet:
    """The named sheet, else the visible one whose header `likeness` rates highest."""
    sheets = _read_sheets(source, name, likeness)
    if not sheets:
        raise DeadpanError(f"{source}: the file is empty; it needs a header row that names its columns")
    best = max(sheet.rank[0] for sheet in sheets)
    holders = [sheet for sheet in sheets if sheet.rank[0] == best]
    if (best or not likeness) and len(holders) > 1:
        names = ", ".join(repr(holder.name) for holder in holders)
        raise DeadpanError(f"{source}: the sheets {names} all have the columns; choose one with --sheet")
    return max(holders, key=lambda holder: holder.rank)


def _read_sheets(source: Input, wanted: str | None, likeness: Likeness | None) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    sheets = []
    try:
        with CalamineWorkbook.from_filelike(source.stream) as workbook:
            if wanted is not None and wanted not in workbook.sheet_names:
                names = ", ".join(map(repr, workbook.sheet_names))
                raise DeadpanError(f"{source}: no sheet named {wanted!r}; choose among {names}")
            for about in workbook.sheets_metadata:
                shown = about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
                if not (shown if wanted is None else about.name == wanted):
                    continue
                cells = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
                top = [list(map(cell_text, row)) for row in islice(cells.iter_rows(), HEADER_SEARCH_ROWS)]
                ranks = [header_rank(top, row, likeness) if likeness else (0, 0, False) for row in range(len(top))]
                if ranks:
                    sheets.append(Sheet(about.name, cells, ranks.index(max(ranks)), max(ranks)))
    except CalamineError as error:
        raise DeadpanError(
            f"{source}: not a readable workbook ({error}); save the table alone, with no password"
        ) from None
    return sheets


def _value(cell: Any) -> Any:
    if type(cell) is float and cell.is_integer() and abs(cell) < 10**EXACT_DIGITS:
        return int(cell)
    return CellError(cell.value) if type(cell).__name__ == "CellError" else cell
