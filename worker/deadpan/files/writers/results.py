"""Gathers scored rows on disk. A table's columns and their types are known only once its last row has been seen."""

import pickle
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from deadpan.errors import DeadpanError
from deadpan.files.formats import import_parquet
from deadpan.files.writers import parquet, text, workbook
from deadpan.files.writers.table import Table, TableColumn
from deadpan.records.flag import Flag

FLAG_COLUMNS = tuple(field.name for field in fields(Flag) if field.name not in ("schema_version", "source"))

_WRITERS = {
    ".csv": text.write_csv,
    ".tsv": text.write_tsv,
    ".xlsx": workbook.write_workbook,
    ".parquet": parquet.write_parquet,
    ".jsonl": text.write_json_lines,
    ".ndjson": text.write_json_lines,
}
_FLAG_TYPES = dict.fromkeys(("irony", "sarcasm", "mock_praise", "weight"), float) | {"ironic": bool, "sarcastic": bool}
_MOST_COLUMNS = 16_000


class Results:
    def __init__(self, spool: IO[bytes], flag_columns: Sequence[str], is_table: bool) -> None:
        self._spool = spool
        self._is_table = is_table
        self._own: dict[str, TableColumn] = {}
        self._flag = {name: TableColumn(name) for name in flag_columns}
        for name, kind in _FLAG_TYPES.items():
            self._flag[name].kinds.add(kind)

    def declare(self, columns: Mapping[str, Any]) -> None:
        """The input's columns, with their Arrow types where it has them."""
        for name, arrow_type in columns.items():
            self._column(name).arrow_type = arrow_type

    def add(self, rows: Sequence[tuple[Mapping[str, Any], Mapping[str, Any]]]) -> None:
        """Each row's own fields, and its flag's."""
        own = [row for row, _ in rows]
        for name in dict.fromkeys(name for row in own for name in row):
            # JSON Lines has no columns, so only a name that a flag's could meet is kept.
            if self._is_table or name.strip().lower().rpartition("flag_")[2] in self._flag:
                self._column(name).see([row.get(name) for row in own])
        for name, column in self._flag.items():
            column.see([flag.get(name) for _, flag in rows])
        pickle.dump([(row, [flag.get(name) for name in self._flag]) for row, flag in rows], self._spool)

    def table(self) -> Table:
        taken = {name.strip().lower() for name in self._own}
        for column in self._flag.values():
            while column.name in taken:
                column.name = f"flag_{column.name}"
        return Table(list(self._own.values()), list(self._flag.values()), self._batches())

    def _column(self, name: str) -> TableColumn:
        if name not in self._own:
            if len(self._own) == _MOST_COLUMNS:
                raise DeadpanError(f"the records have over {_MOST_COLUMNS:,} different fields; write .jsonl instead")
            self._own[name] = TableColumn(name)
        return self._own[name]

    def _batches(self) -> Iterator[Any]:
        end = self._spool.tell()
        self._spool.seek(0)
        while self._spool.tell() < end:
            yield pickle.load(self._spool)


@contextmanager
def write_results(path: Path, more_columns: Sequence[str] = ()) -> Iterator[Results]:
    """The file appears whole, or not at all. What would stop it being written raises at once."""
    if (write := _WRITERS.get(path.suffix.lower())) is None or path.is_dir():
        raise DeadpanError(f"--out {path}: name a file that ends in .csv, .tsv, .xlsx, .parquet or .jsonl")
    if write is parquet.write_parquet:
        import_parquet()
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".deadpan-") as folder, Path(folder, "rows").open("w+b") as spool:
        results = Results(spool, [*FLAG_COLUMNS, *more_columns], write is not text.write_json_lines)
        yield results
        write(written := Path(folder, path.name), results.table())
        if path.exists():
            written.chmod(path.stat().st_mode)
        written.replace(path)
