"""The options that say where a file keeps each field, and how its header is matched to them."""

import io
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field, field_validator

from deadpan.errors import DeadpanError
from deadpan.settings import Settings

_LISTED_COLUMNS = 12


class TextColumnSettings(Settings):
    """For commands that read no labels."""

    text_column: str = Field("text", min_length=1, description="The column that holds the post.")
    context_column: str | None = Field(None, description="The parent's text. Default: context, if there is one.")
    id_column: str | None = Field(None, description="The post's id. Default: id, if there is one.")
    sheet: str | None = Field(None, description="The sheet of a workbook. Default: the one with the text column.")
    file_encoding: str = Field("utf-8", description="The encoding of text files, such as cp1252 or utf-16.")

    @field_validator("file_encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), name)
        except LookupError:
            raise ValueError("not a known encoding; try utf-8, cp1252 or utf-16") from None
        return name


class ColumnSettings(TextColumnSettings):
    label_column: str | None = Field(None, description="Whether the post is ironic. Default: irony, or else label.")
    positive: str | None = Field(None, description="The label that means ironic, where labels are two names.")
    sarcasm_column: str | None = Field(None, description="Whether it is sarcastic. Default: sarcasm, if there is one.")
    topic_column: str | None = Field(None, description="The post's topic. Default: topic, if there is one.")


@dataclass(frozen=True)
class Column:
    field: str
    names: tuple[str, ...]
    """The headings to look for, best first."""
    required: bool

    def missing(self, headings: Sequence[str]) -> str:
        named = [quote(heading) for heading in headings if heading.strip()]
        found = ", ".join(named[:_LISTED_COLUMNS]) + (", ..." if len(named) > _LISTED_COLUMNS else "")
        wanted = " or ".join(map(quote, self.names))
        return f"no column named {wanted} among {found or 'none'}; name the right one with --{self.field}-column"


def wanted_columns(settings: TextColumnSettings, labelled: bool, label_required: bool) -> list[Column]:
    """A column that the user names must exist. An empty name turns an optional column off."""
    defaults = {"text": ("text",), "context": ("context",), "id": ("id",), "lang": ("lang", "language")}
    defaults |= {"country": ("country",), "parent_id": ("parent_id",)}
    if labelled:
        defaults |= {"label": ("irony", "label"), "sarcasm": ("sarcasm",), "praise": ("praise",), "topic": ("topic",)}
        defaults |= {"mock_praise": ("mock_praise",), "sentiment": ("sentiment",)}
    given = {field: getattr(settings, f"{field}_column", None) for field in defaults}
    taken = {fold(name) for name in given.values() if name}
    columns = []
    for field, names in defaults.items():
        required = field == "label" and label_required
        if name := given[field]:
            columns.append(Column(field, (name,), required=True))
        elif name is None or required:
            columns.append(Column(field, tuple(n for n in names if n not in taken) or names * required, required))
    return columns


def locate(columns: Sequence[Column], headings: Sequence[str]) -> dict[str, int]:
    """The position of each field that the headings hold, whatever their letter case and spacing."""
    folded = [fold(heading) for heading in headings]
    positions = {}
    for column in columns:
        for name in column.names:
            key = fold(name)
            matches = [i for i, heading in enumerate(folded) if heading == key]
            if len(matches) > 1:
                matches = [i for i in matches if headings[i] == name]
                if len(matches) != 1:
                    raise DeadpanError(f"several columns are named {quote(name)}; rename all but one")
            if matches:
                positions[column.field] = matches[0]
                break
    return positions


def header_likeness(columns: Sequence[Column], cells: Sequence[str]) -> tuple[int, int]:
    """How many required columns a row names, and how many in all. It tells the header from notes above it."""
    folded = set(map(fold, cells))
    named = [column for column in columns if any(fold(name) in folded for name in column.names)]
    return sum(column.required for column in named), len(named)


def fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def quote(value: str, limit: int = 40) -> str:
    return repr(value if len(value) <= limit else value[:limit] + "...")
