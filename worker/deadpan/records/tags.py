"""Language tags, as feeds and people write them."""

import re
from functools import lru_cache
from typing import NamedTuple

# BCP 47's codes for "no one language", with those that X gives to posts of only hashtags, mentions or media.
_UNDETERMINED = {"und", "mul", "mis", "zxx", "art", "qam", "qct", "qht", "qme", "qst"}
_SYNONYMS = {"eng": "en", "spa": "es", "ita": "it"}
_TAG = re.compile(r"([a-z]{2,3})(?:-[a-z]{3})?(?:-[a-z]{4})?(?:-([a-z]{2}|\d{3}))?(?:[-.@].*)?")


class Tag(NamedTuple):
    lang: str
    region: str | None

    def __str__(self) -> str:
        return f"{self.lang}-{self.region}" if self.region else self.lang


def parse_tag(tag: str | None) -> Tag | None:
    """None where the tag is missing, undetermined or no language tag at all."""
    return _parse_tag(tag[:35]) if tag else None


@lru_cache(maxsize=1024)
def _parse_tag(tag: str) -> Tag | None:
    match = _TAG.fullmatch(tag.strip().lower().replace("_", "-"))
    if not match or match[1] in _UNDETERMINED:
        return None
    return Tag(_SYNONYMS.get(match[1], match[1]), match[2] and match[2].upper())


def route_name(tag: str) -> str:
    """A route as a user may spell it, in its one form."""
    if (parsed := parse_tag(tag)) is None:
        raise ValueError("a route is a language tag, such as de or es-AR")
    return str(parsed)
