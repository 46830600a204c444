"""CSV, TSV and JSON Lines."""

import csv
import re
from pathlib import Path
from typing import Any

from deadpan.files.writers.table import Table, as_json, as_text

# A spreadsheet runs a cell that starts like a formula. After @, that takes a function or a link to another program.
_FORMULA = re.compile(r"\s*(?:=|[-+](?![\d.,]+(?:[eE][-+]?\d+)?\s*\Z)|@.*?(?:\w\(|\|))", re.DOTALL)


def write_csv(path: Path, table: Table, separator: str = ",") -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(_cell(column.name) for column in table.columns)
        writer.writerows(map(_cell, row) for row in table.rows())


def write_tsv(path: Path, table: Table) -> None:
    write_csv(path, table, "\t")


def write_json_lines(path: Path, table: Table) -> None:
    names = [column.name for column in table.flag]
    with path.open("wb") as file:
        for batch in table.batches:
            file.writelines(as_json({**own, **dict(zip(names, flag, strict=True))}) + b"\n" for own, flag in batch)


def _cell(value: Any) -> str:
    if value is None:
        return ""
    text = value if type(value) is str and value.isascii() else as_text(value)
    return f"'{text}" if _FORMULA.match(text) else text
