"""A post, whatever feed it came from, and the limits on its size."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from msgspec import Struct
from pydantic import Field

MAX_RECORD_BYTES = 1 << 20
MAX_TEXT_CHARACTERS = 40_000
MAX_NESTING = 64

PolarityScale = Literal["signed", "unit", "stars", "label"]
Id = str | int | float | None

_EXACT_IN_A_FLOAT = 2**53
_FLOAT = re.compile(r"-?\d(?:[.,]\d+[eE]\+?|[eE]\+)\d+|-?(?P<whole>\d{16,40})\.0+")


@dataclass(slots=True)
class Post:
    text: str
    id: str | None = None
    lang: str | None = None
    country: str | None = None
    parent_id: str | None = None
    context: str | None = None
    lang_is_hint: bool = False
    """`lang` may be only the author's app setting, so a confident detection overrides it."""
    default_lang: str | None = None
    """The topic's configured language or variant (`it`, `es-MX`), for posts that do not declare theirs."""
    polarity: object = None
    """The sentiment that the record already holds, as it was written there."""
    polarity_scale: PolarityScale = "signed"
    title_length: int = field(default=0, compare=False, repr=False)
    """How much of `text` is a title, which does not count towards the limit."""
    origin: Any = field(default=None, compare=False, repr=False)
    """While a record is being read, the object in it that held this post."""


class PlainPost(Struct):
    """A post. Other fields are allowed."""

    text: Annotated[str | None, Field(description="A post whose text is null is skipped.")]
    id: Annotated[Id, Field(description="Default: the record's position.")] = None
    lang: Annotated[str | None, Field(description="A BCP 47 tag, in any case, with - or _, or a name.")] = None
    country: Annotated[str | None, Field(description="An ISO 3166 code, in any case, or a name.")] = None
    parent_id: Annotated[Id, Field(description="The id of the post that this one answers.")] = None
    context: Annotated[str | None, Field(description="The text of the post that this one answers.")] = None


def id_text(value: Id) -> str | None:
    if value is None or isinstance(value, str):
        return value or None
    # Data frames turn a column of whole numbers into floats once one is missing.
    if isinstance(value, float):
        if value != value:
            return None
        if value.is_integer() and abs(value) < _EXACT_IN_A_FLOAT:
            value = int(value)
    return str(value)


def is_rounded(post_id: str) -> bool:
    """Whether a spreadsheet or a float has lost the id's last digits, so that it may now be another post's."""
    written = _FLOAT.fullmatch(post_id)
    return written is not None and (written["whole"] is None or int(written["whole"]) >= _EXACT_IN_A_FLOAT)
