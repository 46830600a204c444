"""One topic's values to posts, within the limits."""

import json
from typing import TYPE_CHECKING, Any

import msgspec

from deadpan.errors import BadRecordError
from deadpan.feeds.decoding import WIRE_HEADER, Decode, decode_json, decode_text, encodable
from deadpan.feeds.mapping import FieldMapping
from deadpan.feeds.reading import Reading, posts_of
from deadpan.feeds.recognition import decode_known, read_known
from deadpan.feeds.settings import FeedSettings
from deadpan.records.post import MAX_RECORD_BYTES, MAX_TEXT_CHARACTERS, Post

if TYPE_CHECKING:
    from deadpan.registry.client import Registry

# Every post of a page may repeat one long text by reference, which would make 1 MiB cost many seconds.
_MAX_PAGE_CHARACTERS = 16_000_000

Value = bytes | dict[str, Any] | list[Any] | Post
"""A record's bytes, or what a caller has already made of them."""


class Reader:
    def __init__(self, feed: FeedSettings, registry: "Registry | None" = None) -> None:
        self._registry = registry
        self._is_text = feed.format == "text"
        self._default_lang = feed.default_lang
        self._decode: Decode = msgspec.json.decode if feed.is_mapped else decode_known
        self._read = FieldMapping(feed).read if feed.is_mapped else read_known

    def unwrap(self, value: bytes) -> bytes:
        """The record as JSON, whatever its format."""
        if len(value) > MAX_RECORD_BYTES:
            raise BadRecordError("the record is larger than 1 MiB")
        if self._is_text:
            return json.dumps({"text": decode_text(value)}).encode()
        if value[:1] != b"\0" or len(value) < WIRE_HEADER.size:
            return value
        if self._registry is None:
            raise BadRecordError("not JSON; if it is in the Confluent wire format, set --registry")
        return self._registry.to_json(value)

    def read(self, body: Value) -> Reading:
        try:
            if isinstance(body, bytes):
                reading = self._read(decode_json(body, self._decode))
            else:
                reading = body if isinstance(body, Post) else self._read(body)
        except msgspec.ValidationError as error:
            raise BadRecordError(f"a field is missing or has the wrong type: {error}") from None
        except UnicodeEncodeError:  # What msgspec raises instead, if the misplaced value holds half a surrogate pair.
            raise BadRecordError("a field has the wrong type: text stands where an object or array should") from None
        if isinstance(reading, list) and sum(map(_characters, reading)) > _MAX_PAGE_CHARACTERS:
            raise BadRecordError(f"the page's texts and parents add up to over {_MAX_PAGE_CHARACTERS:,} characters")
        for post in posts_of(reading):
            self._finish(post)
        return reading

    def _finish(self, post: Post) -> None:
        if len(post.text) > MAX_TEXT_CHARACTERS or (post.context and len(post.context) > MAX_TEXT_CHARACTERS):
            raise BadRecordError(f"a text is longer than {MAX_TEXT_CHARACTERS:,} characters")
        post.default_lang = self._default_lang
        # These reach the flag.
        post.id = post.id and encodable(post.id)
        post.lang = post.lang and encodable(post.lang)
        post.country = post.country and encodable(post.country)


def _characters(post: Post) -> int:
    return len(post.text) + len(post.context or "")
