"""The options that say where a file keeps each field, and how its header is matched to them."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ConfigDict, Field, field_validator

from deadpan.errors import DeadpanError
from deadpan.feeds.paths import parse_path, path_to
from deadpan.feeds.settings import FeedSettings, MappingSettings, ReadSettings
from deadpan.files.formats import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES
from deadpan.settings import Unused

EACH_ITEM = "[]."
"""In `results[].body`, it makes each item of `results` a post."""

_LISTED_COLUMNS = 12
_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])[ _-](?=[^\W_])")
_POST_COLUMNS = {
    "text": ("text",),
    "context": ("context",),
    "id": ("id",),
    "lang": ("lang", "language"),
    "country": ("country",),
    "parent_id": ("parent_id",),
}


class TextColumnSettings(MappingSettings, title="files and columns"):
    """For commands that read no labels."""

    model_config = ConfigDict(coerce_numbers_to_str=True)  # A config file may say `text_column = 6`.

    text_column: str = Field(
        "text", min_length=1, description="The column that holds the post: its name, or with no header its number."
    )
    context_column: str | None = Field(None, description="The parent's text. Default: context, if there is one.")
    id_column: str | None = Field(None, description="The post's id. Default: id, if there is one.")
    sheet: str | None = Field(None, description="The sheet of a workbook. Default: the one with the text column.")
    file_encoding: str = Field("utf-8", description="The encoding of text files, such as cp1252 or utf-16.")
    topic: str | None = Field(None, description="Read the records by this topic's [feeds] table in the config.")

    def topic_feed(self) -> FeedSettings:
        """A command that also inherits `ReadSettings` has its options applied to files."""
        return (self.feed if isinstance(self, ReadSettings) else self.feed_table)(self.topic or "")

    def file_feed(self) -> FeedSettings:
        """The topic's settings, with the text where --text-column says."""
        feed = self.topic_feed()
        if self.text_column == "text":
            return feed
        posts, _, text = self.text_column.rpartition(EACH_ITEM)
        named = {"text": text, "id": self.id_column, "context": self.context_column}
        changes: dict[str, object] = {field: paths_for(name) for field, name in named.items() if name}
        return feed.model_copy(update=changes | ({"posts": paths_for(posts)[-1]} if posts else {}))

    def unused_for(self, paths: Iterable[Path]) -> Unused:
        suffixes = {path.suffix.lower() for path in paths}
        if suffixes.isdisjoint(WORKBOOK_SUFFIXES):
            yield ["sheet"], "without a workbook"
        if suffixes and suffixes <= WORKBOOK_SUFFIXES | PARQUET_SUFFIXES:
            yield ["file_encoding", "input_format"], "with a workbook or Parquet"
        if not self.feeds:
            yield ["topic"], "without a [feeds] table in --config"

    @field_validator("file_encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            b"a".decode(name, "ignore")
        except (LookupError, ValueError):
            raise ValueError("not a known encoding; try utf-8, cp1252 or utf-16") from None
        return name


class ColumnSettings(TextColumnSettings, title="files and columns"):
    label_column: str | None = Field(None, description="Whether the post is ironic. Default: irony, or else label.")
    positive: str | None = Field(None, description="The label that means ironic, where labels are two names.")
    sarcasm_column: str | None = Field(None, description="Whether it is sarcastic. Default: sarcasm, if there is one.")
    topic_column: str | None = Field(None, description="The post's topic. Default: topic, if there is one.")

    def feed_table(self, topic: str) -> FeedSettings:
        """A glob in the worker's config is not meant for labelled files, unless a topic is named."""
        return super().feed_table(topic) if topic else FeedSettings()


@dataclass(frozen=True)
class Column:
    field: str
    names: tuple[str, ...]
    """The headings to look for, best first."""
    is_named: bool = False
    """Whether the user chose the name. Then the column must exist."""
    required: bool = False
    instead: tuple[str, ...] = ()
    """Other fields that will do where a required one is missing."""

    @property
    def number(self) -> int | None:
        name = self.names[0].strip() if self.is_named else ""
        return int(name) if name.isdecimal() and len(name) < 6 else None

    def is_missing(self, fields: Collection[str]) -> bool:
        needed = self.is_named or self.required
        return needed and self.field not in fields and not any(field in fields for field in self.instead)

    def missing(self, headings: Iterable[str]) -> str:
        named = [quote(heading) for heading in headings if heading.strip()]
        found = ", ".join(named[:_LISTED_COLUMNS]) + (", ..." if len(named) > _LISTED_COLUMNS else "")
        wanted = " or ".join(map(quote, self.names))
        option = "--polarity-field" if self.field == "polarity" else f"--{self.field}-column"
        return f"no column named {wanted} among {found or 'none'}; name the right one with {option}"


def post_columns(settings: TextColumnSettings) -> list[Column]:
    feed = settings.topic_feed()
    defaults = {field: (*map(_heading, getattr(feed, field)), *names) for field, names in _POST_COLUMNS.items()}
    columns = choose_columns(settings, defaults, required="text")
    if feed.polarity:
        columns.append(Column("polarity", tuple(map(_heading, feed.polarity)), is_named=True))
    return columns


def choose_columns(
    settings: TextColumnSettings, defaults: dict[str, tuple[str, ...]], required: str = "", instead: Sequence[str] = ()
) -> list[Column]:
    """Each field's column is the one that its option names, else a default. An empty name turns an optional one off."""
    given = {name.removesuffix("_column"): value for name, value in settings if name.endswith("_column")}
    if given["text"] == "text":
        del given["text"]
    taken = {_key(name) for name in given.values() if name}
    # A sentiment that is to be corrected is not the author's, though its column be called `sentiment` or `label`.
    taken |= {_key(_heading(path)) for path in settings.topic_feed().polarity}
    columns = []
    for field, names in defaults.items():
        free = tuple(name for name in names if _key(name) not in taken)
        if name := given.get(field):
            columns.append(Column(field, (name,), is_named=True))
        elif field == required:
            columns.append(Column(field, free or names, required=True, instead=tuple(instead)))
        elif name is None and free:
            columns.append(Column(field, free))
    return columns


def has_header(columns: Sequence[Column]) -> bool:
    """A table has none if its text is picked by number, and no other column by name."""
    return columns[0].number is None or any(column.is_named and column.number is None for column in columns)


def locate(columns: Sequence[Column], headings: Sequence[str], by_number: bool = False) -> dict[str, int]:
    """The position of each field that the headings hold, whatever their letter case and spacing."""
    folded = list(map(_key, headings))
    positions = {}
    for column in columns:
        for name in column.names:
            key = _key(name)
            matches = [i for i, heading in enumerate(folded) if heading == key]
            if len(matches) > 1:
                alike = [i for i in matches if fold(headings[i]) == fold(name)]
                matches = alike if len(alike) == 1 else [i for i in matches if headings[i] == name]
                if len(matches) != 1:
                    raise DeadpanError(f"several columns are named {quote(name)}; rename all but one")
            if matches:
                positions[column.field] = matches[0]
                break
        else:
            if by_number and column.number and column.number <= len(headings):
                positions[column.field] = column.number - 1
    return positions


def header_likeness(columns: Sequence[Column], cells: Sequence[str]) -> tuple[int, int]:
    """How many of the needed columns a row names, and how many in all. It tells the header from notes above it."""
    folded = set(map(_key, cells))
    named = {c.field for c in columns if c.number is None and any(_key(name) in folded for name in c.names)}
    return sum(column.is_missing(()) and not column.is_missing(named) for column in columns), len(named)


def paths_for(name: str) -> tuple[str, ...]:
    """In a record, a column's name is a field's, or else a path such as `review.body`."""
    paths = []
    for path in (path_to(name), name):
        with suppress(ValueError):
            parse_path(path)
            paths.append(path)
    return tuple(paths)


def _key(name: str) -> str:
    """`Mock praise`, `mockPraise` and `mock_praise` are one name. `_id` is not `id`."""
    return _BETWEEN_WORDS.sub("", fold(name))


def _heading(path: str) -> str:
    return ".".join(parse_path(path))


def fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def quote(value: str, limit: int = 40) -> str:
    return repr(value if len(value) <= limit else value[:limit] + "...")
