"""Excel, a row at a time."""

import logging
from datetime import date, datetime
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any

from deadpan.errors import DeadpanError, first_line
from deadpan.files.writers.table import Table, as_text, is_exact_in_a_spreadsheet

SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767
_FIRST_YEAR = 1900


def write_workbook(path: Path, table: Table) -> None:
    """Rows that one sheet cannot hold go on in the next."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import XlsxFileError

    rows, names, cut = table.rows(), [column.name for column in table.columns], 0
    try:
        with Workbook(path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}) as book:
            times: dict[type, str] = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss"}
            formats = {kind: book.add_format({"num_format": spelling}) for kind, spelling in times.items()}
            first = list(islice(rows, 1))
            while True:
                sheet = book.add_worksheet()
                sheet.freeze_panes(1, 0)
                for number, row in enumerate(chain([names], first, islice(rows, SHEET_ROWS - 2))):
                    for place, value in enumerate(row):
                        if value is not None and value != "" and value == value:
                            cut += not _write_cell(sheet, number, place, value, formats)
                if not (first := list(islice(rows, 1))):
                    break
    except XlsxFileError as error:
        raise DeadpanError(f"cannot write the workbook: {first_line(error)}") from None
    if cut:
        logging.getLogger(__name__).warning(
            "%d cells were cut to Excel's limit of %d characters; the other formats keep them", cut, _CELL_CHARACTERS
        )


def _write_cell(sheet: Any, row: int, column: int, value: Any, formats: dict[type, Any]) -> bool:
    """Whether it fitted. Text is never a formula or a link, and a long id is text, which keeps its digits."""
    kind = type(value)
    if kind is bool:
        sheet.write_boolean(row, column, value)
    elif kind in (int, float, Decimal) and is_exact_in_a_spreadsheet(value):
        sheet.write_number(row, column, value)
    elif kind in formats and value.year > _FIRST_YEAR and getattr(value, "tzinfo", None) is None:
        sheet.write_datetime(row, column, value, formats[kind])
    else:
        text = as_text(value)
        units = text.encode("utf-16-le") if 2 * len(text) > _CELL_CHARACTERS else b""  # Excel counts these.
        fits = len(units) <= 2 * _CELL_CHARACTERS
        sheet.write_string(row, column, text if fits else units[: 2 * _CELL_CHARACTERS].decode("utf-16-le", "ignore"))
        return fits
    return True
