"""Bytes to a JSON document, within the limits."""

import json
import re
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import msgspec

from deadpan.errors import BadRecordError
from deadpan.records.post import MAX_NESTING

Decode = Callable[[bytes], Any]
WIRE_PREFIX_BYTES = {b"\0": 5, b"\1": 17}
"""The Confluent wire format puts before a value either 0 and its schema's id, or 1 and its schema's GUID."""
SCHEMA_HEADER = "__value_schema_id"
"""Where a producer may put that prefix instead."""
TOO_DEEP = f"the record is nested more than {MAX_NESTING} levels deep"

_ESCAPED = re.compile(rb'\\[\\"]')
_AS_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # As signed bytes, 1 and -1.
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


def decode_json(value: bytes, decode: Decode = msgspec.json.decode) -> Any:
    """`decode` may be one that skips the fields that nobody reads."""
    if _is_too_deep(value):
        raise BadRecordError(TOO_DEEP)
    try:
        return decode(value)
    except ValueError:
        pass
    # msgspec refuses three things that ordinary producers write: half a surrogate pair, NaN and a byte order mark.
    try:
        return json.loads(decode_text(value), parse_constant=lambda _: None, object_hook=_with_encodable_names)
    except json.JSONDecodeError as error:
        raise BadRecordError(f"not JSON: {error.msg.removesuffix(' at')} at character {error.pos + 1}") from None
    except ValueError:
        raise BadRecordError("the record holds a number with thousands of digits") from None


def decode_embedded(text: str) -> Any:
    """JSON that a record holds as a string."""
    return decode_json(text.encode("utf-8", "surrogatepass"))


def decode_text(value: bytes) -> str:
    try:
        return value.decode("utf-8", "surrogatepass").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise BadRecordError(f"not UTF-8 text: byte {error.start + 1} is invalid") from None


def encodable(text: str) -> str:
    """The text with any half of a surrogate pair, which has no UTF-8, spelled out as an escape."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def _with_encodable_names(fields: dict[str, Any]) -> dict[str, Any]:
    return {encodable(name): value for name, value in fields.items()}


def _is_too_deep(value: bytes) -> bool:
    # Most records have too few brackets to nest that deep. `replace` counts them three times faster than `count`.
    if 2 * len(value) - len(value.replace(b"{", b"")) - len(value.replace(b"[", b"")) <= MAX_NESTING:
        return False
    # Dropping adjacent quotes removes the many strings without brackets, and keeps the rest inside their quotes.
    skeleton = _ESCAPED.sub(b"", value).translate(_AS_STEPS, _NOT_STRUCTURE).replace(b'""', b"")
    steps = b"".join(skeleton.split(b'"')[::2])
    # Most brackets hold no others, and without those the record is at most one level less deep.
    if steps.count(b"\x01") - steps.count(b"\x01\xff") < MAX_NESTING:
        return False
    return MAX_NESTING + 1 in accumulate(memoryview(steps).cast("b"))
