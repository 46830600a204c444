"""One record or row to its posts, through the feeds, with what stands beside each post."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from deadpan.errors import BadRecordError, DeadpanError
from deadpan.feeds.decoding import decode_json
from deadpan.feeds.envelopes import Contents, may_be_envelope, open_envelopes
from deadpan.feeds.paths import first_value, parse_paths
from deadpan.feeds.reader import Reader
from deadpan.feeds.reading import NoTextError, Reading, posts_of
from deadpan.feeds.settings import FeedSettings
from deadpan.files.cells import id_of, number_of, plain_post, text_of
from deadpan.files.columns import Column, TextColumnSettings, locate, paths_for
from deadpan.files.diagnosis import no_text
from deadpan.files.header import POST_DETAILS, Header, TableRecord
from deadpan.records.post import MAX_RECORD_BYTES, Post

Fields = Mapping[str, Any]

_decode_names = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class Entry(msgspec.Struct):
    """A record of a file, or a row of a table."""

    number: int
    """The line on which the record starts, or the row as a spreadsheet numbers it."""
    item: int
    """Its place in an array that was too long to be one record, else 0."""
    reading: Reading | BadRecordError
    beside: Sequence[Fields] = ()
    """For each post, its values in the columns that were asked for, by field."""
    own: Sequence[Fields] = ()
    """If they were asked for, all the fields of each post, or of the record if it has no post."""


class EntryReader:
    def __init__(
        self, settings: TextColumnSettings, columns: Sequence[Column], finds_beside: bool, keeps_fields: bool
    ) -> None:
        feed = settings.file_feed()
        self.is_text = feed.format == "text"
        is_topics = settings.topic is not None and settings.topic_feed().is_mapped
        self.text_name = None if is_topics and settings.text_column == "text" else settings.text_column
        """None if only a topic's mapping says where the text is."""
        self._columns = columns
        self._keeps_fields = keeps_fields
        self._chosen = {field: name for field in ("id", "context") if (name := getattr(settings, f"{field}_column"))}
        self._left_out = [field for field in ("id", "context") if getattr(settings, f"{field}_column") == ""]
        self._finds_beside = bool(finds_beside or self._chosen)
        self._needs_fields = self._finds_beside or keeps_fields
        self._reader = Reader(feed, keeps_origins=True)
        self._plain_reader = Reader(FeedSettings(default_lang=feed.default_lang, polarity_scale=feed.polarity_scale))
        self._paths = [(c.field, parse_paths(paths_for(c.names[0]))) for c in columns if c.is_named]
        self._unseen = {c.field: c for c in columns if c.is_named and c.field != "text"}
        self._names: Sequence[str] | None = None  # Of some record, for a message.
        self._locate = lru_cache(maxsize=256)(self._keys_of_fields)
        self._respelled = lru_cache(maxsize=256)(self._respelled_keys)

    def of_row(self, number: int, cells: Sequence[Any], header: Header) -> Entry:
        own = [header.by_name(cells)] if self._keeps_fields else ()
        try:
            if len(cells) < header.width or any(map(str.strip, cells[len(header.names) :])):
                where = "in the header" if any(header.headings) else "in most rows"
                raise BadRecordError(
                    f"{header.width} columns {where}, but {len(cells)} here; quote cells with a separator or line break"
                )
            fields = header.fields(cells)
            return Entry(number, 0, self._plain(fields, header.escapes_breaks), (fields,), own)
        except BadRecordError as error:
            return Entry(number, 0, error, (), own)

    def of_record(self, number: int, item: int, record: bytes | TableRecord | BadRecordError) -> Entry:
        if isinstance(record, BadRecordError):
            return Entry(number, item, record)
        entry, document = Entry(number, item, []), None
        try:
            if isinstance(record, TableRecord):
                document = record.document
            else:
                if self.is_text or len(record) > MAX_RECORD_BYTES:
                    record = self._reader.unwrap(record)
                document = None if not self._needs_fields and self._read_known(entry, record) else decode_json(record)
            if not entry.reading:
                self._read_whole(entry, document)
            self._finish(entry)
        except BadRecordError as error:
            entry.reading, entry.beside = error, ()
        if self._keeps_fields:
            entry.own = _own_fields(entry, record.own if isinstance(record, TableRecord) else document)
        return entry

    def unseen(self) -> str | None:
        if self._names is None or not self._unseen:
            return None
        return next(iter(self._unseen.values())).missing(self._names)

    def _read_known(self, entry: Entry, record: bytes) -> bool:
        """The quick way, which decodes only what the feeds read. False if the whole record is needed."""
        try:
            if self._respelled(tuple(_decode_names(record))):
                return False
        except (ValueError, RecursionError):  # An array, or not strictly JSON.
            return False
        try:
            entry.reading = self._reader.read(record)
        except NoTextError:
            return False
        return True

    def _read_whole(self, entry: Entry, document: Any) -> None:
        try:
            entry.reading = self._reader.read(document)
        except BadRecordError as error:
            self._read_as_row(entry, document, error)
            return
        posts = posts_of(entry.reading)
        if self.text_name is not None:
            for post in posts:
                self._fill_respelled(post)
        if not self._finds_beside:
            return
        # What stands beside a whole page belongs to none of its posts.
        around = _layers(document) if len(posts) == 1 else ()
        entry.beside = [self._find((post.origin, *around)) for post in posts]
        for post, fields in zip(posts, entry.beside, strict=True) if self._chosen else ():
            if "id" in self._chosen:
                post.id = id_of(fields, "id")
            if "context" in self._chosen:
                post.context = text_of(fields, "context") or None
            self._reader.read(post)

    def _fill_respelled(self, post: Post) -> None:
        """A file's `ID` or `language` does what a table's would."""
        row = post.origin if isinstance(post.origin, dict) else {}
        for field, key in self._respelled(tuple(row)):
            if getattr(post, field) is None and type(row[key]) in (str, int, float):
                setattr(post, field, plain_post({field: row[key]}, escapes_breaks=False)[field])
                self._reader.read(post)

    def _respelled_keys(self, keys: tuple[str, ...]) -> list[tuple[str, str]]:
        with suppress(BadRecordError):
            return [(field, key) for field, key in self._locate(keys) if field in POST_DETAILS and field not in keys]
        return []

    def _read_as_row(self, entry: Entry, document: Any, error: BadRecordError) -> None:
        """What the feeds cannot place may be a table's rows, whose names match in any letter case."""
        if self.text_name is None or not (isinstance(error, NoTextError) or self._chosen):
            raise error
        rows = document if isinstance(document, list) else [document]
        entry.beside = [self._find((row,)) for row in rows]
        if not all(isinstance(fields.get("text", ...), str | None) for fields in entry.beside):
            raise NoTextError(no_text(rows[:20], self.text_name)) if isinstance(error, NoTextError) else error
        posts = [self._plain(fields, escapes_breaks=False) for fields in entry.beside]
        for post, row in zip(posts, rows, strict=True):
            post.origin = row
        entry.reading = posts if rows is document else posts[0]

    def _plain(self, fields: Fields, escapes_breaks: bool) -> Post:
        post = Post(**plain_post(fields, escapes_breaks), polarity=number_of(fields.get("polarity")))
        self._plain_reader.read(post)
        return post

    def _finish(self, entry: Entry) -> None:
        if not (entry.item or self._left_out or self._unseen):
            return
        posts = posts_of(entry.reading)  # type: ignore[arg-type]
        for place, post in enumerate(posts, 1):
            for field in self._left_out:
                setattr(post, field, None)
            if entry.item and post.id is None:
                post.id = f"{entry.number}#{entry.item}" + f".{place}" * (len(posts) > 1)
            if self._names is None:
                self._names = list(post.origin) if isinstance(post.origin, dict) else []
            if post.polarity is not None:
                self._unseen.pop("polarity", None)

    def _find(self, layers: Sequence[Any]) -> Fields:
        """The innermost layer that has a field gives it."""
        fields: dict[str, Any] = {}
        for layer in reversed(layers):
            if isinstance(layer, dict):
                fields |= {field: layer[key] for field, key in self._locate(tuple(layer))}
        for field, paths in self._paths:
            if field not in fields and (value := first_value(layers, paths)) is not None:
                fields[field] = value
            if field in fields:
                self._unseen.pop(field, None)
        return fields

    def _keys_of_fields(self, keys: tuple[str, ...]) -> list[tuple[str, str]]:
        try:
            return [(field, keys[place]) for field, place in locate(self._columns, keys).items()]
        except DeadpanError as error:
            raise BadRecordError(str(error)) from None


def _layers(document: Any) -> Sequence[Any]:
    if isinstance(document, dict) and may_be_envelope(document):
        contents = open_envelopes(document)
        if isinstance(contents, Contents):
            return contents.layers
    return (document,)


def _own_fields(entry: Entry, document: Any) -> Sequence[Fields]:
    record = document if isinstance(document, dict) else {} if document is None else {"record": document}
    posts = () if isinstance(entry.reading, BadRecordError) else posts_of(entry.reading)
    # A record of one field, such as an archive's {"tweet": ...}, only wraps its post.
    if not posts or (isinstance(entry.reading, Post) and len(record) > 1):
        return (record,)
    return [post.origin if isinstance(post.origin, dict) else record for post in posts]
