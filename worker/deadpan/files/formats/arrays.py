"""A file that opens with a JSON array too long to be one record is read an item at a time."""

import re
from collections.abc import Iterator
from typing import Any

from deadpan.errors import BadRecordError, DeadpanError
from deadpan.records.post import MAX_RECORD_BYTES

SCRIPT = rb"(?:var\s+)?[\w$]+(?:\.[\w$]+)+\s*=\s*"
"""X's archives make their array a script: `window.YTD.tweets.part0 = [`."""

_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?(\s*)(?:(%b)|(\{\s*"[^"\\]*"\s*:\s*))?\[' % SCRIPT)
_TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+([\[\]{}])', re.DOTALL)
_TO_BRACKET_OR_COMMA = re.compile(rb'(?:[^"\[\]{},]++|"(?:[^"\\]++|\\.)*+")*+([\[\]{},])', re.DOTALL)
_NEXT_RECORD = re.compile(rb"[^,\[:\s]\r?\n\{")
_LONGEST_ITEM = 16 * MAX_RECORD_BYTES


class UnfinishedArrayError(DeadpanError):
    pass


class LongArray:
    """The array may be an object's first field. Then each item comes as such an object, with an array of one."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self.unread = b""
        """What was taken from `chunks`, and is not part of a long array."""
        self.line = 1
        """The line on which that starts."""

    def batches(self) -> Iterator[list[tuple[int, int, Any]]]:
        """Items, with their array's line and their place in it. There are none if the file has no such array."""
        self.unread = next(self._chunks, b"")
        if not (opening := _OPENING.match(self.unread)):
            return
        space, script, field = opening.groups()
        splitter = _Splitter()
        items = splitter.split(self.unread[opening.end() :])
        while not script and len(self.unread) <= MAX_RECORD_BYTES:
            # A line that is cut short must not swallow the records after it.
            if splitter.is_closed or _NEXT_RECORD.search(self.unread) or not (chunk := next(self._chunks, b"")):
                return
            self.unread += chunk
            items += splitter.split(chunk)
        line, count = 1 + space.count(b"\n"), 0
        self.line += self.unread.count(b"\n")
        while True:
            if items:
                records = (b"%b[%b]}" % (field, item) for item in items) if field else items
                yield [(line, place, record) for place, record in enumerate(records, count + 1)]
                count += len(items)
            if splitter.is_closed:
                break
            items = self._more(splitter, count)
        if field:
            others, splitter = splitter.rest, _Splitter()
            items = splitter.split(others)
            while not splitter.is_closed and not any(map(_holds_records, items)):
                items = self._more(splitter, count)
            if any(map(_holds_records, items)):
                cause = "in a record of over 1 MiB, only the first array is read; split the record"
                yield [(line, count + 1, BadRecordError(cause))]
            while not splitter.is_closed:
                self._more(splitter, count)
        self.line -= splitter.rest.count(b"\n")
        self.unread = splitter.rest.removeprefix(b";")

    def _more(self, splitter: "_Splitter", count: int) -> list[bytes]:
        if len(splitter.rest) > _LONGEST_ITEM or not (chunk := next(self._chunks, b"")):
            raise UnfinishedArrayError(f"the JSON is damaged or cut short after item {count:,}; fetch the file again")
        self.line += chunk.count(b"\n")
        return splitter.split(chunk)


def _holds_records(member: bytes) -> bool:
    return member.endswith((b"]", b"}")) and b"[" in member


class _Splitter:
    """Cuts what follows an opening bracket at its commas, until it closes."""

    def __init__(self) -> None:
        self.rest = b""
        self.is_closed = False
        self._scanned = 0
        self._depth = 0

    def split(self, chunk: bytes) -> list[bytes]:
        data, start, place, depth, items = self.rest + chunk, 0, self._scanned, self._depth, []
        while not self.is_closed and (found := (_TO_BRACKET if depth else _TO_BRACKET_OR_COMMA).match(data, place)):
            place, mark = found.end(), found[1]
            if mark in b"[{":
                depth += 1
            elif depth:
                depth -= 1
            else:
                if item := data[start : place - 1].strip():
                    items.append(item)
                start, self.is_closed = place, mark != b","
        self.rest, self._scanned, self._depth = data[start:], place - start, depth
        return items
