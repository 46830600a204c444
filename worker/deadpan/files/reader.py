"""The one reader of users' files. It hands their records to the feeds, so every command reads as the worker does."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from deadpan.errors import BadRecordError, DeadpanError
from deadpan.feeds.decoding import decode_json
from deadpan.feeds.reading import Event, NoTextError
from deadpan.files.columns import Column, TextColumnSettings, has_header, header_likeness, post_columns
from deadpan.files.diagnosis import TELLING_RECORDS, whole_file_fault
from deadpan.files.entries import Entry, EntryReader
from deadpan.files.formats import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, Grid, delimited, parquet, workbooks
from deadpan.files.formats.arrays import SCRIPT, UnfinishedArrayError
from deadpan.files.formats.documents import Placed, record_batches
from deadpan.files.formats.streams import Input, open_input
from deadpan.files.header import Header, TableRecord, read_header

_BATCH_ROWS = 1024
_BATCH_CHARACTERS = 1 << 18
_MOST_HELD_RECORDS = 1000
_MOST_HELD_BYTES = 1 << 24
_JSON = re.compile(rf'\ufeff?\s*(?:{SCRIPT.decode()}\[|(?:\[\s*)?\{{\s*")')


class FileReader:
    def __init__(
        self, path: Path | None, settings: TextColumnSettings, beside: Sequence[Column] = (), keeps_fields: bool = False
    ) -> None:
        """No path is standard input. `beside` are more columns to find for each post, such as its labels."""
        self._path = path
        self._settings = settings
        self._columns = [*post_columns(settings), *beside]
        self._keeps_fields = keeps_fields
        self._entries = EntryReader(settings, self._columns, bool(beside), keeps_fields)
        self._number = 0
        self.is_pipe = False
        self.share_read: Callable[[], float | None] = lambda: None
        self.columns: dict[str, Any] = {}
        """Those of a table, each with its Arrow type if it has one."""

    def batches(self) -> Iterator[list[Entry]]:
        """An entry for every record, readable or not. A fault of the whole file raises."""
        with open_input(self._path, self._settings.file_encoding) as source:
            self.is_pipe, self.share_read = source.is_pipe, source.share_read
            for batch in self._read(source):
                self._number = batch[-1].number
                yield batch

    def unseen(self) -> str | None:
        """Once the file has ended, the complaint about a named field that no record had."""
        return self._entries.unseen()

    def _read(self, source: Input) -> Iterator[list[Entry]]:
        likeness = partial(header_likeness, self._columns) if has_header(self._columns) else None
        if source.suffix in PARQUET_SUFFIXES or source.head.startswith(parquet.SIGNATURE + b"\x15"):
            return self._read_parquet(source)
        if source.suffix in WORKBOOK_SUFFIXES:
            sheet = workbooks.choose_sheet(source, self._settings.sheet, likeness)
            self.share_read = lambda: self._number / sheet.last_row
            return self._read_table(*read_header(source, sheet.grid(), self._columns))
        source.require_text()
        is_json = _JSON.match(source.head[:256].decode(source.encoding, "ignore"))
        if source.suffix in delimited.SUFFIXES and not self._entries.is_text and not is_json:
            header, rows = read_header(source, delimited.delimited_grid(source, likeness), self._columns)
            header.escapes_breaks = True
            return self._read_table(header, rows)
        return self._read_records(source, record_batches(source.chunks(), not self._entries.is_text))

    def _read_parquet(self, source: Input) -> Iterator[list[Entry]]:
        table = parquet.ParquetTable(source)
        self.columns, names = table.types, list(table.types)
        self.share_read = lambda: self._number / max(table.last_row, 1)
        header = Header.of(source, names, self._columns)
        header.doubt_ids([], list(table.types.values()))
        if "text" in header.positions and not table.is_nested:
            header.require(self._columns, [])
            wanted = names if self._keeps_fields else {names[place] for place in header.positions.values()}
            return self._read_table(header, table.grid(wanted))
        # Its rows may be a feed's records.
        batches = ([(n, 0, header.as_record(cells)) for n, cells in rows] for rows in _in_batches(table.grid(names)))
        return map(self._retyped, self._read_records(source, batches))

    def _retyped(self, entries: list[Entry]) -> list[Entry]:
        """The posts inside a row have fields of their own, whose types are not the file's columns'."""
        if any(isinstance(entry.reading, list) for entry in entries):
            self.columns = dict.fromkeys(self.columns)
        return entries

    def _read_table(self, header: Header, rows: Grid) -> Iterator[list[Entry]]:
        self.columns = self.columns or dict.fromkeys(header.names)
        for count, batch in enumerate(_in_batches(rows)):
            if count == 0:
                header.doubt_ids([cells for _, cells in batch])
            yield [self._entries.of_row(number, cells, header) for number, cells in batch]

    def _read_records(self, source: Input, batches: Iterator[list[Placed]]) -> Iterator[list[Entry]]:
        """While nothing has been readable, entries are held back, as the whole file may be wrong."""
        held: list[Entry] = []
        records: list[Any] = []
        try:
            for batch in batches:
                held += [self._entries.of_record(*placed) for placed in batch]
                records += [record.own if isinstance(record, TableRecord) else record for _, _, record in batch]
                size = sum(len(record) for record in records if isinstance(record, bytes))
                is_enough = source.is_pipe or len(held) >= _MOST_HELD_RECORDS or size > _MOST_HELD_BYTES
                if is_enough or not all(isinstance(entry.reading, BadRecordError) for entry in held):
                    break
            failures = [(r, e.reading) for r, e in zip(records, held, strict=True) if isinstance(e.reading, Exception)]
            # A pipe's next line may be sound.
            is_judged = len(failures) == len(held) >= (TELLING_RECORDS if source.is_pipe else 1)
            if is_judged and len(held) == 1 and (items := self._by_item(held[0].number, records[0])):
                held = items
            elif (is_judged or _lacks_text(held)) and (
                fault := whole_file_fault(source, failures, self._entries.text_name)
            ):
                raise fault
            del records, failures
            rest = ([self._entries.of_record(*placed) for placed in batch] for batch in batches)
            yield from chain([held] if held else [], rest)
        except UnfinishedArrayError as error:
            raise DeadpanError(f"{source}: {error}") from None

    def _by_item(self, number: int, record: Any) -> list[Entry]:
        """A file that is one array does not lose its sound items to a bad one. Empty if it has none."""
        with suppress(BadRecordError):
            if isinstance(record, bytes) and isinstance(items := decode_json(record), list):
                records = enumerate((json.dumps(item).encode() for item in items), 1)
                entries = [self._entries.of_record(number, *placed) for placed in records]
                return [] if all(isinstance(entry.reading, BadRecordError) for entry in entries) else entries
        return []


def _lacks_text(entries: Sequence[Entry]) -> bool:
    """A few deletions or notices among them do not show that the other records are read in the right way."""
    readings = [entry.reading for entry in entries if not isinstance(entry.reading, Event)]
    is_most = len(readings) >= max(TELLING_RECORDS, len(entries) / 2)
    return is_most and all(isinstance(reading, NoTextError) for reading in readings)


def _in_batches(rows: Grid) -> Iterator[list[tuple[int, Sequence[Any]]]]:
    """What was read before a fault comes out before it."""
    batch, size = [], 0
    try:
        for row in rows:
            batch.append(row)
            size += sum([len(cell) for cell in row[1] if type(cell) is str])
            if len(batch) == _BATCH_ROWS or size > _BATCH_CHARACTERS:
                yield batch
                batch, size = [], 0
    except Exception:
        if batch:
            yield batch
        raise
    if batch:
        yield batch
