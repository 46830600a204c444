"""What Kafka Connect and Debezium wrap a row in."""

import re
from typing import Any, NamedTuple

from deadpan.errors import BadRecordError
from deadpan.feeds.decoding import decode_embedded
from deadpan.feeds.reading import Event

FIELDS = frozenset({"schema", "payload", "op", "before", "after", "source", "connector", "__deleted"})
UNCHANGED_TEXT = "__debezium_unavailable_value"
"""What Debezium writes for a long value that an update left as it was."""

_ROW_OPERATIONS = ("c", "r", "u", "d")  # Create, a snapshot's read, update and delete.
_OTHER_OPERATIONS = ("t", "m")  # Truncate, and a message in PostgreSQL's log.
# A year that is a real one: some databases write "never" as 0000, 0001 or 1970.
_DELETED = re.compile(r"true|t|yes|y|d|deleted?|removed?|(?!1970-01-01)[1-9][\d:./ tz+-]*", re.IGNORECASE)


class Contents(NamedTuple):
    layers: tuple[Any, ...]
    """The row, then each envelope around it. A path may start at any of them."""
    is_deleted: bool = False


def may_be_envelope(document: dict[str, Any]) -> bool:
    return "payload" in document or "op" in document or "__deleted" in document


def open_envelopes(document: Any) -> Contents | Event:
    outer: tuple[Any, ...] = ()
    if _is_connect(document):
        if document["payload"] is None:
            return Event("a Kafka Connect tombstone")
        outer, document = (document,), _row(document["payload"])
    if type(document) is not dict:
        return Contents((document, *outer))
    if not _is_change(document):
        # Debezium's own flattening marks a deleted row with this field.
        return Contents((document, *outer), marks_deletion(document.get("__deleted")))
    if document["op"] in _OTHER_OPERATIONS:
        return Event("a Debezium event that changes no one row")
    if document["op"] == "d":
        # The old row stands in for the new, so that a path through `after` finds the deleted id.
        change = document | {"after": document.get("before")}
        return Contents((_row(change["after"]), change, *(layer | {"payload": change} for layer in outer)), True)
    if document.get("after") is None:
        raise BadRecordError("a Debezium change with no `after`; have the connector capture whole rows")
    return Contents((_row(document["after"]), document, *outer))


def marks_deletion(value: Any) -> bool:
    """Yes, a word for deleting, or the time of it. Any other word, such as "active" or "create", is a live post's."""
    if isinstance(value, str):
        return _DELETED.fullmatch(value.strip()) is not None
    return isinstance(value, dict) or (isinstance(value, int | float) and value > 0)


def _is_connect(document: dict[str, Any]) -> bool:
    schema = document.get("schema", ...)
    return "payload" in document and (schema is None or type(schema) is dict) and document.get("text") is None


def _is_change(document: dict[str, Any]) -> bool:
    operation, source = document.get("op"), document.get("source")
    if document.get("text") is not None:
        return False
    if type(source) is dict and "connector" in source:
        return operation in _ROW_OPERATIONS or operation in _OTHER_OPERATIONS
    return operation in _ROW_OPERATIONS and ("after" in document or "before" in document)


def _row(value: Any) -> Any:
    """MongoDB's rows, and many connectors' payloads, are JSON in a string. Any other string is the post itself."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("{") and '":' in value:
        return decode_embedded(value)
    return {"text": value}
