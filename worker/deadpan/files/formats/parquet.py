"""Parquet, a few rows at a time."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from deadpan.errors import DeadpanError, first_line
from deadpan.files.formats import Grid, import_parquet
from deadpan.files.formats.streams import Input

SIGNATURE = b"PAR1"

_BATCH_ROWS = 1024
_BUFFER_BYTES = 1 << 18


class ParquetTable:
    def __init__(self, source: Input) -> None:
        if source.is_pipe or source.stream is not source.file:
            raise DeadpanError(f"{source}: Parquet cannot be piped or compressed again; give the plain file as FILE")
        self._source = source
        self._arrow, parquet = import_parquet()
        with self._reading():
            self._file = parquet.ParquetFile(source.file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
            self.types: dict[str, Any] = {field.name: field.type for field in self._file.schema_arrow}
            """Arrow's, by column."""
        self.last_row: int = self._file.metadata.num_rows
        self.is_nested = any(map(self._arrow.types.is_nested, self.types.values()))

    def grid(self, wanted: Collection[str]) -> Grid:
        """The rows, from 1. Cells outside the wanted columns are not read, and are None."""
        done = 0
        with self._reading():
            for batch in self._file.iter_batches(_BATCH_ROWS, columns=list(wanted), use_threads=False):
                empty = [None] * len(batch)
                columns = [self._values(batch[name]) if name in wanted else empty for name in self.types]
                yield from enumerate(zip(*columns, strict=True), done + 1)
                done += len(batch)

    def _values(self, column: Any) -> list[Any]:
        if getattr(column.type, "unit", None) == "ns" and self._arrow.types.is_timestamp(column.type):
            column = column.cast("string")  # Python's own times have no nanoseconds.
        return list(column.to_pylist())

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (self._arrow.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
            cause = first_line(error)
            raise DeadpanError(f"{self._source}: not readable as Parquet ({cause}); export it again") from None
