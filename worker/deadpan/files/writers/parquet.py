"""Parquet, a group of rows at a time."""

from collections.abc import Sequence
from datetime import date, datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from deadpan.files.formats import import_parquet
from deadpan.files.writers.table import Table, TableColumn, as_text, is_exact_in_a_spreadsheet

_BATCH_ROWS = 1024
_GROUP_BYTES = 1 << 23


def write_parquet(path: Path, table: Table) -> None:
    arrow, parquet = import_parquet()
    schema = arrow.schema((as_text(column.name), _type(arrow, column)) for column in table.columns)
    rows, group, size = table.rows(), [], 0
    with parquet.ParquetWriter(path, schema) as writer:
        while batch := list(islice(rows, _BATCH_ROWS)):
            columns = zip(zip(*batch, strict=True), schema.types, strict=True)
            group.append(arrow.record_batch([_array(arrow, *column) for column in columns], schema=schema))
            if (size := size + group[-1].nbytes) > _GROUP_BYTES:
                writer.write_table(arrow.Table.from_batches(group))
                group, size = [], 0
        writer.write_table(arrow.Table.from_batches(group, schema))


def _type(arrow: Any, column: TableColumn) -> Any:
    """A column of mixed values is text, and so is one whose numbers no numeric type holds exactly."""
    if column.arrow_type is not None:
        return column.arrow_type
    if column.kinds == {int} and column.largest_integer < 2**63:
        return arrow.int64()
    if column.kinds in ({float}, {int, float}) and is_exact_in_a_spreadsheet(column.largest_integer):
        return arrow.float64()
    if column.kinds in ({datetime}, {date, datetime}):  # A workbook's midnight is a date.
        return arrow.timestamp("us")
    simple = {bool: arrow.bool_(), date: arrow.date32()}
    return next((simple[kind] for kind in simple if column.kinds == {kind}), arrow.string())


def _array(arrow: Any, values: Sequence[Any], kind: Any) -> Any:
    if kind == arrow.string() or (arrow.types.is_timestamp(kind) and kind.unit == "ns"):
        return arrow.array([None if value is None else as_text(value) for value in values], arrow.string()).cast(kind)
    if arrow.types.is_timestamp(kind):
        values = [datetime.combine(value, time()) if type(value) is date else value for value in values]
    if arrow.types.is_primitive(kind):
        values = [None if value == "" else value for value in values]  # A workbook's empty cell.
    return arrow.array(values, kind)
