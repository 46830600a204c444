"""A row's cells as a plain post, whatever types and spellings its table gave them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from deadpan.errors import BadRecordError
from deadpan.files.formats import EXACT_DIGITS, CellError, cell_text

BLANK = frozenset({"", "nan", "na", "n/a", "#n/a", "null"})
"""How tables write a missing label or number."""

_WHOLE_ID = re.compile(r"\d{1,15}\.0+")
_LONG_ID = re.compile(rf"[1-9]\d{{{EXACT_DIGITS},30}}")
_TELLING_ZEROS = 6
_DECIMAL_COMMA = re.compile(r"\s*[-+]?\d*,\d+(?:[eE][-+]?\d+)?\s*")
_ESCAPED_BREAK = re.compile(r"(?P<path>\b[A-Za-z]:\\\S*|\\\\\S*)|(?:\\r)?\\n")


def plain_post(fields: Mapping[str, Any], escapes_breaks: bool) -> dict[str, Any]:
    """`escapes_breaks` is for a table that may write a line break as `\\n`, as twarc-csv's do."""
    text, context = text_of(fields, "text"), text_of(fields, "context")
    if escapes_breaks:
        text, context = _with_breaks(text), _with_breaks(context)
    return {
        "text": text,
        "context": context or None,
        "id": id_of(fields, "id"),
        "parent_id": id_of(fields, "parent_id"),
        "lang": word_of(fields, "lang"),
        "country": word_of(fields, "country"),
    }


def text_of(fields: Mapping[str, Any], field: str) -> str:
    value = fields.get(field, "")
    if type(value) is str:
        return value
    if isinstance(value, CellError):
        raise BadRecordError(f"the {field} is the spreadsheet error {value}; format the column as text, and refill it")
    if isinstance(value, dict | list):
        raise BadRecordError(f"the {field} is not a string")
    return cell_text(value)


def word_of(fields: Mapping[str, Any], field: str) -> str | None:
    """A short value, which may be a number, without the spaces around it."""
    value = fields.get(field)
    return None if value is None or isinstance(value, CellError) else text_of(fields, field).strip() or None


def id_of(fields: Mapping[str, Any], field: str) -> str | None:
    # Data frames turn a column of whole numbers into floats once one is missing.
    word = word_of(fields, field)
    return word.partition(".")[0] if word and "." in word and _WHOLE_ID.fullmatch(word) else word


def number_of(value: Any) -> Any:
    """None for a blank, and a decimal comma as a point. Whoever needs the number judges the rest."""
    if not isinstance(value, str):
        return value
    if value.strip().lower() in BLANK:
        return None
    if not value.isascii():
        value = unicodedata.normalize("NFKC", value).replace("\N{MINUS SIGN}", "-")
    return value.replace(",", ".") if _DECIMAL_COMMA.fullmatch(value) else value


def are_zero_filled(ids: Iterable[Any]) -> bool:
    """Whether a spreadsheet rounded these ids and then wrote them in full, with zeros for the digits that it lost."""
    tails = "".join(text[EXACT_DIGITS:] for one in ids if _LONG_ID.fullmatch(text := cell_text(one).strip()))
    return len(tails) >= _TELLING_ZEROS and not tails.strip("0")


def zero_filled_as_rounded(post_id: Any) -> Any:
    """In the spelling that the feeds know for a rounded id."""
    text = cell_text(post_id).strip()
    return cell_text(float(text)) if _LONG_ID.fullmatch(text) and not text[EXACT_DIGITS:].strip("0") else post_id


def single_as_rounded(post_id: Any) -> Any:
    """The same for a 32-bit float."""
    return f"{post_id:E}" if post_id and abs(post_id) >= 2**24 else post_id


def _with_breaks(text: str) -> str:
    if "\\n" not in text or "\n" in text:
        return text
    return _ESCAPED_BREAK.sub(lambda found: found["path"] or "\n", text)
