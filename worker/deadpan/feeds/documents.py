"""A JSON record to what it holds, by its topic's settings."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from deadpan.errors import BadRecordError
from deadpan.feeds.decoding import decode_json
from deadpan.feeds.envelopes import UNCHANGED_TEXT, marks_deletion, may_be_envelope, open_envelopes
from deadpan.feeds.mapping import FieldMapping
from deadpan.feeds.paths import first_value, parse_paths
from deadpan.feeds.reading import Event, NoTextError, Page, PostArray, Reading, posts_of
from deadpan.feeds.recognition import decode_known, read_exact, read_known
from deadpan.feeds.settings import FeedSettings
from deadpan.records.post import Id, Post, id_text


class DocumentReader:
    def __init__(self, feed: FeedSettings) -> None:
        self._mapping = FieldMapping(feed) if feed.is_mapped else None
        self._id = parse_paths(feed.id or ["id"])
        self._deleted = parse_paths(feed.deleted)
        self._polarity = parse_paths(feed.polarity)
        self._has_paths = bool(self._mapping or self._deleted or self._polarity)

    def read_json(self, body: bytes) -> Reading:
        if not self._has_paths:
            try:
                return self.read(decode_json(body, decode_known), is_whole=False)
            except NoTextError:
                pass  # Only with every field in view is it sure that this is a notice, and no post of unknown shape.
        return self.read(decode_json(body))

    def read(self, document: Any, is_whole: bool = True) -> Reading:
        if isinstance(document, dict):
            if not (self._has_paths or may_be_envelope(document)):
                return read_known(document, is_whole)
        elif isinstance(document, list) and not (self._mapping and self._mapping.reads_arrays):
            return PostArray([self._read_record(item, is_whole) for item in document]).or_event()
        return self._read_record(document, is_whole)

    def _read_record(self, document: Any, is_whole: bool) -> Reading:
        layers: Sequence[Any] = (document,)
        if isinstance(document, dict) and may_be_envelope(document):
            contents = open_envelopes(document)
            if isinstance(contents, Event):
                return contents
            if contents.is_deleted:
                return self._deletion(contents.layers)
            layers = contents.layers
        mapping = self._mapping
        try:
            if mapping and mapping.has_pages:
                items = mapping.items(layers)
                page = PostArray if items is document else Page
                return page([self._read_row((item,), is_whole) for item in items]).or_event()
            if len(layers) > 1 and isinstance(layers[0], list) and not mapping:
                return Page([self._read_row((item,), is_whole) for item in layers[0]]).or_event()
            return self._read_row(layers, is_whole)
        except NoTextError:
            # An API's errors and empty pages reach a mapped topic too.
            if mapping and isinstance(layers[0], dict) and isinstance(event := read_exact(layers[0]), Event):
                return event
            raise

    def _read_row(self, layers: Sequence[Any], is_whole: bool) -> Reading:
        if self._deleted and marks_deletion(first_value(layers, self._deleted)):
            return self._deletion(layers)
        reading = self._mapping.read(layers) if self._mapping else read_known(layers[0], is_whole)
        if isinstance(reading, Post) and reading.text == UNCHANGED_TEXT:
            return Event("a Debezium update that left the text as it was")
        if self._polarity:
            posts = posts_of(reading)
            # A sentiment beside a whole page belongs to none of its posts.
            around = layers if len(posts) == 1 else ()
            for post in posts:
                post.polarity = first_value((post.origin, *around), self._polarity)
        return reading

    def _deletion(self, layers: Sequence[Any]) -> Event:
        """The row may be whole, or only its key."""
        deleted_id = first_value(layers, self._id)
        if not self._mapping:
            with suppress(BadRecordError, msgspec.ValidationError):
                if isinstance(post := read_known(layers[0], is_whole=False), Post):
                    deleted_id = post.id
        return Event("a deletion", id_text(deleted_id) if isinstance(deleted_id, Id) else None)
