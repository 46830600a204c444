"""Adds flags to the record that they are about.

The record is spliced, never re-encoded, so its numbers, escapes and order reach consumers as they were written.
"""

import codecs
import json
import re
from collections.abc import Iterator, Sequence

import msgspec

from deadpan.feeds.reading import Event, PostArray, Reading
from deadpan.records.flag import Flag
from deadpan.records.post import Post

_GAP = re.compile(r"[\s,:]*")
_scan = json.JSONDecoder(parse_int=len).raw_decode  # Only where a value ends matters, and `int` refuses long ones.


class Enricher:
    def __init__(self, field: str, with_text: bool = False) -> None:
        self._with_text = with_text
        self._name = msgspec.json.encode(field)
        self._spellings = {self._name, json.dumps(field).encode()}

    def enrich(self, body: bytes, reading: Reading, flags: Sequence[Flag]) -> bytes:
        """One post gets its flag, a page an array of flags, and a record that is an array gets them item by item."""
        return self._enrich(body.removeprefix(codecs.BOM_UTF8).strip(), reading, iter(flags))

    def _enrich(self, record: bytes, reading: Reading, flags: Iterator[Flag]) -> bytes:
        if isinstance(reading, Event):
            return record
        if isinstance(reading, PostArray):
            items = zip(_parts(record), reading.items, strict=True)
            return b"[%b]" % b",".join(self._enrich(item, read, flags) for item, read in items)
        if isinstance(reading, Post):
            added = self._encode(reading, next(flags))
        else:
            added = b"[%b]" % b",".join([self._encode(post, next(flags)) for post in reading])
        if not record.startswith(b"{"):
            record = b'{"value":%b}' % record
        elif any(spelling in record for spelling in self._spellings):
            # The record may have been enriched before, and an object must not hold a name twice.
            parts = _parts(record)
            members = [b"%b:%b," % pair for pair in zip(parts, parts, strict=True) if pair[0] not in self._spellings]
            return b"{%b%b:%b}" % (b"".join(members), self._name, added)
        return b"%b,%b:%b}" % (record[:-1], self._name, added)

    def _encode(self, post: Post, flag: Flag) -> bytes:
        encoded = msgspec.json.encode(flag)
        if not self._with_text:
            return encoded
        # Half a surrogate pair becomes `?`, since strict JSON parsers refuse it.
        return b'%b,"text":%b}' % (encoded[:-1], msgspec.json.encode(post.text.encode(errors="replace").decode()))


def _parts(record: bytes) -> Iterator[bytes]:
    """An array's items, or an object's names and values in turn, each as it was written."""
    text, end = record.decode("latin-1"), 1  # A character for each byte, so that positions carry over.
    while (gap := _GAP.match(text, end)) and gap.end() < len(text) - 1:
        end = _scan(text, gap.end())[1]
        yield record[gap.end() : end]
