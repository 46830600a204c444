"""A table's header: the names of its columns, and which of them holds each field."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain, islice
from typing import Any, NamedTuple, Self

from deadpan.errors import DeadpanError
from deadpan.files.cells import are_zero_filled, single_as_rounded, zero_filled_as_rounded
from deadpan.files.columns import Column, has_header, locate, quote
from deadpan.files.diagnosis import is_text_name, likely_text, suggestion
from deadpan.files.formats import HEADER_SEARCH_ROWS, Grid, cell_text

_SINGLE_FLOATS = ("float32", "float")  # As numpy and as Arrow name them.
_WORDS_OF_A_POST = 7
POST_DETAILS = ("id", "lang", "country", "parent_id", "context")


class TableRecord(NamedTuple):
    """A row that may hold a feed's record."""

    own: dict[str, Any]
    document: dict[str, Any]
    """With the post's fields under the names that the feeds know, as well."""


@dataclass
class Header:
    place: object
    """For messages."""
    headings: Sequence[str]
    names: Sequence[str]
    """The headings, with a name for each that is empty or repeated."""
    positions: dict[str, int]
    width: int
    """How many cells a row must have."""
    escapes_breaks: bool
    _repairs: dict[str, Callable[[Any], Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, place: object, headings: Sequence[str], columns: Sequence[Column]) -> Self:
        try:
            positions = locate(columns, headings, by_number=True)
        except DeadpanError as error:
            raise DeadpanError(f"{place}: {error}") from None
        names: dict[str, None] = {}
        for number, heading in enumerate(headings, 1):
            name = heading if heading.strip() else _unnamed(number)
            while name in names:
                name += f"_{number}"
            names[name] = None
        width = max((number for number, heading in enumerate(headings, 1) if heading.strip()), default=len(headings))
        is_from_twarc = "conversation_id" in headings
        return cls(place, headings, list(names), positions, width, escapes_breaks=is_from_twarc)

    def require(self, columns: Sequence[Column], sample: Iterable[Sequence[Any]]) -> None:
        for column in columns:
            if not column.is_missing(self.positions):
                continue
            if column.number is not None:
                cause = f"no column {column.number} for --{column.field}-column; they are numbered 1 to {self.width}"
            else:
                cause = self._no_text(column, sample) if column.field == "text" else column.missing(self.headings)
            raise DeadpanError(f"{self.place}: {cause}")

    def fields(self, cells: Sequence[Any]) -> dict[str, Any]:
        found = {name: cells[place] for name, place in self.positions.items()}
        for name, repair in self._repairs.items():
            found[name] = repair(found[name])
        return found

    def doubt_ids(self, sample: Sequence[Sequence[Any]], types: Sequence[object] = ()) -> None:
        """Some rounded ids are known only by their column: by its type, or by the zeros in all of its first rows."""
        for name in self.positions.keys() & {"id", "parent_id"}:
            place = self.positions[name]
            if types and str(types[place]).lower() in _SINGLE_FLOATS:
                self._repairs[name] = single_as_rounded
            elif are_zero_filled(cells[place] for cells in sample if len(cells) > place):
                self._repairs[name] = zero_filled_as_rounded

    def by_name(self, cells: Sequence[Any]) -> dict[str, Any]:
        """Cells past the header get names too."""
        row = dict(zip(self.names, cells, strict=False))
        width = len(self.names)
        return row | {_unnamed(number): cell for number, cell in enumerate(cells[width:], width + 1) if cell != ""}

    def as_record(self, cells: Sequence[Any]) -> TableRecord:
        own, fields = self.by_name(cells), self.fields(cells)
        alike = {name: fields[name] for name in POST_DETAILS if name in fields}
        # The feeds would read a decimal as a float, and round it.
        return TableRecord(own, own | alike | {name: str(one) for name, one in alike.items() if type(one) is Decimal})

    def _no_text(self, column: Column, sample: Iterable[Sequence[Any]]) -> str:
        rows = list(sample)
        numbered = likely_text({str(number): cell for number, cell in enumerate(cells, 1)} for cells in rows)
        likely = f" (likely {numbered[0]})" if numbered else ""
        if len(self.headings) == 1:
            other_way = "or for one text to a line, use --input-format text"
        else:
            other_way = f"or with no header, give its number{likely}"
        if any(len(heading.split()) >= _WORDS_OF_A_POST for heading in self.headings):
            wanted = quote(column.names[0])
            return f"no column named {wanted}, and this row may be a post; name one with --text-column, {other_way}"
        return f"{column.missing(self.headings)}{suggestion(map(self.by_name, rows))}, {other_way}"


def read_header(source: object, grid: Grid, columns: Sequence[Column]) -> tuple[Header, Grid]:
    """The header of a grid that starts with it, if it has one, and the rows that are not empty."""
    rows = (row for row in grid if any(cell_text(cell).strip() for cell in row[1]))
    if (first := next(rows, None)) is None:
        raise DeadpanError(f"{source}: the file is empty; it needs a header row that names its columns")
    number, cells = first
    headings = list(map(cell_text, cells))
    if has_header(columns) or _is_header(headings, columns[0].number or 0):
        header = Header.of(f"{source}, row {number}", headings, columns)
        rest: Grid = (row for row in rows if row[1] != cells)  # Joined exports repeat their header.
    else:
        top = [first, *islice(rows, HEADER_SEARCH_ROWS)]
        [(width, _)] = Counter(len(cells) for _, cells in top).most_common(1)
        header, rest = Header.of(source, [""] * width, columns), chain(top, rows)
    header.require(columns, (cells for _, cells in islice(rest, HEADER_SEARCH_ROWS)))
    return header, rest


def _is_header(cells: Sequence[str], text_number: int) -> bool:
    """Of a table whose text was picked by a number, which may yet be a heading: a year, or one of pandas' 0, 1, 2."""
    named = [cell for cell in cells if cell]
    if len(named) > 1 and named == list(map(str, range(len(named)))):
        return True
    if not 0 < text_number <= len(cells):
        return text_number > 0 and str(text_number) in cells
    return is_text_name(cells[text_number - 1])


def _unnamed(number: int) -> str:
    return f"column_{number}"
