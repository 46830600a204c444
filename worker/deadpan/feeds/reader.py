"""One topic's values to posts, within the limits."""

import json
import logging
from typing import Any, Protocol

import msgspec

from deadpan.errors import BadRecordError
from deadpan.feeds.decoding import SCHEMA_HEADER, WIRE_PREFIX_BYTES, decode_text, encodable
from deadpan.feeds.documents import DocumentReader
from deadpan.feeds.reading import Event, Reading
from deadpan.feeds.settings import FeedSettings
from deadpan.records.exchange import Headers
from deadpan.records.post import MAX_RECORD_BYTES, MAX_TEXT_CHARACTERS, Post, is_rounded

# Every post of a page may repeat one long text by reference, which would make 1 MiB cost many seconds.
_MAX_PAGE_CHARACTERS = 16_000_000

Value = bytes | dict[str, Any] | list[Any] | Post
"""A record's bytes, or what a caller has already made of them."""


class SchemaDecoder(Protocol):
    def to_json(self, value: bytes) -> bytes: ...


class Reader:
    def __init__(self, feed: FeedSettings, registry: SchemaDecoder | None = None, keeps_origins: bool = False) -> None:
        """`keeps_origins` is for a caller that reads what stands beside a post, such as its labels."""
        self._keeps_origins = keeps_origins
        self._registry = registry
        self._is_text = feed.format == "text"
        self._default_lang = feed.default_lang
        self._polarity_scale = feed.polarity_scale or "signed"
        self._documents = DocumentReader(feed)
        self._has_warned = False

    def unwrap(self, value: bytes, headers: Headers = ()) -> bytes:
        """The record as JSON, whatever its format."""
        if len(value) > MAX_RECORD_BYTES:
            raise BadRecordError("the record is larger than 1 MiB")
        if self._is_text:
            return json.dumps({"text": decode_text(value)}).encode()
        prefix = dict(headers).get(SCHEMA_HEADER) if headers else None
        # JSON under a JSON Schema can be read with no registry.
        if prefix and (self._registry or not value.startswith((b"{", b"["))):
            if not _has_prefix(prefix):
                raise BadRecordError(f"the header {SCHEMA_HEADER} holds no schema id")
            value = prefix + value
        elif value >= b"\2" or not _has_prefix(value):
            return value
        if self._registry is None:
            raise BadRecordError("not JSON; if it is in the Confluent wire format, set --registry")
        return self._registry.to_json(value)

    def read(self, body: Value) -> Reading:
        try:
            if isinstance(body, bytes):
                reading = self._documents.read_json(body)
            else:
                reading = body if isinstance(body, Post) else self._documents.read(body)
        except msgspec.ValidationError as error:
            raise BadRecordError(f"a field is missing or has the wrong type: {error}") from None
        except UnicodeEncodeError:  # What msgspec raises instead, if the misplaced value holds half a surrogate pair.
            raise BadRecordError("a field has the wrong type: text stands where an object or array should") from None
        if isinstance(reading, Post):
            self._finish(reading)
        elif not isinstance(reading, Event):
            if sum(map(_characters, reading)) > _MAX_PAGE_CHARACTERS:
                raise BadRecordError(f"the page's texts and parents add up to over {_MAX_PAGE_CHARACTERS:,} characters")
            for post in reading:
                self._finish(post)
        return reading

    def _finish(self, post: Post) -> None:
        context = post.context
        if len(post.text) - post.title_length > MAX_TEXT_CHARACTERS or (context and len(context) > MAX_TEXT_CHARACTERS):
            raise BadRecordError(f"a text is longer than {MAX_TEXT_CHARACTERS:,} characters")
        post.default_lang = self._default_lang
        post.polarity_scale = self._polarity_scale
        if not self._keeps_origins:
            post.origin = None
        if post.id and not post.id.isalnum():
            post.id = self._exact(encodable(post.id))
        if post.parent_id and not post.parent_id.isalnum():
            post.parent_id = self._exact(post.parent_id)
        # These reach the flag too.
        if post.lang and not post.lang.isascii():
            post.lang = encodable(post.lang)
        if post.country and not post.country.isascii():
            post.country = encodable(post.country)

    def _exact(self, post_id: str) -> str | None:
        if not is_rounded(post_id):
            return post_id
        if not self._has_warned:
            self._has_warned = True
            logging.getLogger(__name__).warning(
                "a spreadsheet or a float has rounded an id, so ids like it are left out; store ids as text"
            )
        return None


def _has_prefix(value: bytes) -> bool:
    return value[:1] in WIRE_PREFIX_BYTES and len(value) >= WIRE_PREFIX_BYTES[value[:1]]


def _characters(post: Post) -> int:
    return len(post.text) + len(post.context or "")
