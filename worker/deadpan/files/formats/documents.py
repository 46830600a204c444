"""Splits a file or a pipe into records: one to a line, or JSON documents laid out over several."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from deadpan.files.formats.arrays import LongArray
from deadpan.records.post import MAX_RECORD_BYTES

Numbered = tuple[int, bytes]
"""A record, and the number of the line on which it starts."""

Placed = tuple[int, int, Any]
"""A record's line, its place in a long array (else 0), and the record."""

_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?')


def record_batches(chunks: Iterator[bytes], is_json: bool) -> Iterator[list[Placed]]:
    """Each batch is what had arrived: much of a file, or a single line of a slow pipe. Blank lines are no records."""
    first_line = 1
    if is_json:
        array = LongArray(chunks)
        yield from array.batches()
        first_line, chunks = array.line, chain([array.unread], chunks)
    joiner = _Joiner()
    for lines in _line_batches(chunks, first_line):
        if batch := [(number, 0, record) for number, record in (joiner.join(lines) if is_json else lines)]:
            yield batch
    if unfinished := joiner.abandon():
        yield [(number, 0, record) for number, record in unfinished]


def _line_batches(chunks: Iterable[bytes], number: int) -> Iterator[list[Numbered]]:
    rest, after_return = b"", False
    for chunk in filter(None, chunks):
        # A read may end between the two bytes of a Windows line ending.
        data = rest + (chunk.removeprefix(b"\n") if after_return else chunk)
        lines = (data.removeprefix(codecs.BOM_UTF8) if number == 1 else data).splitlines()
        after_return = chunk.endswith(b"\r")
        # Of an endless line, enough is kept for it to be refused.
        rest = lines.pop()[: MAX_RECORD_BYTES + 4] if lines and not chunk.endswith((b"\n", b"\r")) else b""
        yield [(place, line) for place, line in enumerate(lines, number) if line.strip()]
        number += len(lines)
    if rest.strip():
        yield [(number, rest)]


class _Joiner:
    """Gathers the lines of a laid-out document, without letting one broken line swallow the records after it."""

    def __init__(self) -> None:
        self._lines: list[Numbered] = []
        self._bytes = 0
        self._open = bytearray()  # The brackets not yet closed.
        self._last = b""

    def join(self, lines: list[Numbered]) -> Iterator[Numbered]:
        for number, line in lines:
            if self._lines and not self._continues(line):
                yield from self.abandon()
            if not self._lines and not _opens_document(line):
                yield number, line
                continue
            line = line.rstrip()
            # Files joined with no newline between them end one document and open the next on the same line.
            if line.endswith((b"{", b"[")) and line[:-1].strip():
                yield from self._gather(number, line[:-1])
                line = line[-1:]
            yield from self._gather(number, line)

    def abandon(self) -> list[Numbered]:
        """What was gathered of a document that never closed. Lines that start objects at the margin stand alone."""
        lines = self._lines
        if not lines:
            return []
        document = self._document()
        is_lines = len(document[1]) <= MAX_RECORD_BYTES and all(line.startswith(b"{") for _, line in lines[1:])
        return lines if is_lines else [document]

    def _continues(self, line: bytes) -> bool:
        """An indented line always does. One at the margin does if JSON could go on that way."""
        first = line[:1]
        if first.isspace():
            return True
        if self._last in b"{," and self._open.endswith(b"{"):
            return first in b'"}'
        return self._last in b"[,:" or first in b"]},:"

    def _gather(self, number: int, piece: bytes) -> Iterator[Numbered]:
        if self._bytes <= MAX_RECORD_BYTES:
            self._bytes += len(piece)
            is_same_line = self._lines and self._lines[-1][0] == number
            self._lines.append((number, self._lines.pop()[1] + piece if is_same_line else piece))
        self._last = piece[-1:]
        if not _follow_brackets(piece, self._open):
            yield self._document()

    def _document(self) -> Numbered:
        document = self._lines[0][0], b"\n".join(line for _, line in self._lines)
        self._lines, self._bytes, self._open = [], 0, bytearray()
        return document


def _opens_document(line: bytes) -> bool:
    line = line.strip()
    may_go_on = line.endswith((b"{", b"[", b",")) or (line.startswith(b"[") and line.endswith(b"}"))
    return may_go_on and line.startswith((b"{", b"[")) and _follow_brackets(line, bytearray())


def _follow_brackets(line: bytes, unclosed: bytearray) -> bool:
    """Update `unclosed` with this line's brackets, and say whether any are left."""
    for bracket in _STRING.sub(b"", line).translate(None, _NOT_BRACKETS):
        if bracket in b"[{":
            unclosed.append(bracket)
        else:
            del unclosed[-1:]
    return bool(unclosed)
