"""What a writer is given, and how a value that its format lacks is spelled."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from deadpan.feeds.decoding import encodable
from deadpan.files.formats import EXACT_DIGITS, cell_text


@dataclass
class TableColumn:
    name: str
    arrow_type: Any = None
    """The input's, if that was Parquet."""
    kinds: set[type] = field(default_factory=set)
    """The types of its values."""
    largest_integer: int = 0

    def see(self, values: Sequence[Any]) -> None:
        values = [value for value in values if value is not None and value != ""]
        self.kinds.update(map(type, values))
        if int in self.kinds:
            self.largest_integer = max([self.largest_integer, *(abs(one) for one in values if type(one) is int)])


class Table(NamedTuple):
    own: Sequence[TableColumn]
    flag: Sequence[TableColumn]
    batches: Iterator[Sequence[tuple[Mapping[str, Any], list[Any]]]]

    @property
    def columns(self) -> list[TableColumn]:
        return [*self.own, *self.flag]

    def rows(self) -> Iterator[list[Any]]:
        names = [column.name for column in self.own]
        return ([*map(own.get, names), *flag] for batch in self.batches for own, flag in batch)


def is_exact_in_a_spreadsheet(number: Any) -> bool:
    return bool(abs(number) < 10**EXACT_DIGITS)


def as_text(value: Any) -> str:
    """Objects and arrays as JSON. Half a surrogate pair, which no file can hold, is spelled out."""
    if isinstance(value, dict | list):
        return as_json(value).decode()
    return encodable(repr(value) if isinstance(value, float) and value == value else cell_text(value))


def as_json(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value, enc_hook=str)
    except UnicodeEncodeError:  # msgspec cannot escape half a surrogate pair.
        return json.dumps(value, default=str, separators=(",", ":")).encode()
