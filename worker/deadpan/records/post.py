"""A post, whatever feed it came from, and the limits on its size."""

from dataclasses import dataclass
from typing import Literal

MAX_RECORD_BYTES = 1 << 20
MAX_TEXT_CHARACTERS = 40_000
MAX_NESTING = 64

PolarityScale = Literal["signed", "unit", "stars", "label"]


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
