"""Finds the shape that a record has, and decodes only the fields that some shape reads."""

import pkgutil
from functools import lru_cache
from importlib import import_module
from typing import Any, TypedDict

import msgspec

from deadpan.errors import BadRecordError
from deadpan.feeds import envelopes, shapes
from deadpan.feeds.reading import NoTextError, Reading
from deadpan.feeds.shapes import Document, Shape, read_plain

_MODULES = [import_module(f"{shapes.__name__}.{module.name}") for module in pkgutil.iter_modules(shapes.__path__)]
_SHAPES: list[Shape] = [module.SHAPE for module in _MODULES]
_SIGNS = frozenset(sign for shape in _SHAPES for sign in shape.signs)
_SIGNS_BESIDE_TEXT = frozenset(sign for shape in _SHAPES for sign in shape.signs_beside_text)


def read_known(document: Any, is_whole: bool) -> Reading:
    """`is_whole` is false for what `decode_known` gave. After a `NoTextError`, try again with the whole record."""
    if not isinstance(document, dict):
        raise BadRecordError("not a JSON object or an array of objects; for plain text, set --input-format text")
    # `text` is tried first, because a plain post may have any other field.
    has_text = document.get("text") is not None
    if signs := (_SIGNS_BESIDE_TEXT if has_text else _SIGNS).intersection(document):
        for shape in _shapes_with(signs, has_text):
            if shape.read and (reading := shape.read(document)) is not None:
                return reading
    if "text" in document:
        return read_plain(document)
    if is_whole and (reading := read_exact(document)) is not None:
        return reading
    raise NoTextError("no `text` field and no known feed's shape; map the topic's fields in a [feeds] table")


def read_exact(document: Document) -> Reading | None:
    for shape in _SHAPES:
        if shape.read_exact and (reading := shape.read_exact(document)) is not None:
            return reading
    return None


@lru_cache(maxsize=256)
def _shapes_with(signs: frozenset[str], has_text: bool) -> list[Shape]:
    return [shape for shape in _SHAPES if not signs.isdisjoint(shape.signs_beside_text if has_text else shape.signs)]


def _fields_read() -> frozenset[str]:
    members = (member for module in (shapes, *_MODULES) for member in vars(module).values())
    names = {name for member in members for name in getattr(member, "__struct_encode_fields__", ())}
    return _SIGNS | _SIGNS_BESIDE_TEXT | envelopes.FIELDS | names


# Any JSON at all, less the fields that no shape reads. Those (profiles, entities, metrics) are most of a payload,
# and skipping them halves the cost of decoding it.
_Object = TypedDict("_Object", dict.fromkeys(sorted(_fields_read()), "_Value"), total=False)  # type: ignore[misc]
_Scalar = str | int | float | bool | None
_Value = _Object | list[_Object | list[Any] | _Scalar] | _Scalar
decode_known = msgspec.json.Decoder(_Value).decode
