"""The shapes of record that need no configuration. Each file here is one, and names it `SHAPE`."""

from collections.abc import Callable, Set
from dataclasses import dataclass
from typing import Any

from msgspec import ValidationError, convert

from deadpan.errors import BadRecordError
from deadpan.feeds.reading import Reading
from deadpan.records.post import PlainPost, Post, id_text

Document = dict[str, Any]
Read = Callable[[Document], Reading | None]
"""Gives None for a record of another shape."""

_ADDED_IN_TRANSIT = frozenset({"__twarc", "@timestamp", "@version", "timestamp_ms"})
_TEXT_IS_AN_OBJECT = '`$.text` is an object; map the path to the text, or if pandas wrote this, use orient="records"'


@dataclass(frozen=True)
class Shape:
    read: Read | None = None
    """Sees only the fields that are signs, or that a `Struct` in its file has."""
    signs: Set[str] = frozenset()
    """`read` is tried on a record that has any of these fields, and no `text`."""
    signs_beside_text: Set[str] = frozenset()
    """The same for a record with `text`, which is otherwise a plain post."""
    read_exact: Read | None = None
    """Tried last, and sees every field. For what is known by having nothing else: notices, errors and empty pages."""


def read_plain(document: Document) -> Post:
    """deadpan's own post."""
    try:
        post = convert(document, PlainPost)
    except ValidationError:
        if isinstance(document["text"], dict):
            raise BadRecordError(_TEXT_IS_AN_OBJECT) from None
        raise
    read = Post(post.text or "", id_text(post.id), post.lang, post.country, id_text(post.parent_id), post.context)
    read.origin = document
    return read


def has_only(document: Document, *names: str) -> bool:
    return document.keys() <= _ADDED_IN_TRANSIT.union(names)


def string_at(document: Document, name: str) -> str:
    value = document.get(name)
    return value if isinstance(value, str) else ""


def object_at(document: Document, name: str) -> Document:
    value = document.get(name)
    return value if isinstance(value, dict) else {}


def first_at(document: Document, name: str) -> Document:
    """The first object of an array, which shows what kind of page this is."""
    items = document.get(name)
    return items[0] if isinstance(items, list) and items and isinstance(items[0], dict) else {}


def objects_at(document: Document, name: str) -> list[Document]:
    return convert(document.get(name) or [], list[Document])
