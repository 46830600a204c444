"""Languages and countries, as feeds and people write them."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

LONGEST = 48
"""Longer values are no tags or names, and must not fill a cache's memory."""

# BCP 47's codes for "no one language", with those that X gives to posts of only hashtags, mentions or media.
_UNDETERMINED = {"und", "mul", "mis", "zxx", "art", "qam", "qct", "qht", "qme", "qst"}
_TAG = re.compile(r"([a-z]{2,3})(?:-[a-z]{3})?(?:-[a-z]{4})?(?:-([a-z]{2}|\d{3}))?(?:[-.@].*)?")
_NAME_AND_COUNTRY = re.compile(r"(.+?)(?: ?\(|, | - )(.+?)\)?")
_NAMED_IN = ("de", "fr", "pt", "it", "es", "en")  # Where two give the same name, the later wins.


class Tag(NamedTuple):
    lang: str
    region: str | None

    def __str__(self) -> str:
        return f"{self.lang}-{self.region}" if self.region else self.lang


def parse_tag(written: str | None) -> Tag | None:
    """From a tag (es-MX) or a name (Spanish, español). None where it is missing, undetermined or neither."""
    return _parse_language(written[:LONGEST]) if written else None


def parse_country(written: str | None) -> str | None:
    """The two-letter code, from any ISO 3166 code or a name (Mexico, Messico)."""
    code = (written or "")[:LONGEST].strip().upper()
    if len(code) < 3:
        return code or None
    if len(code) == 3:
        from babel.core import get_global

        return str(get_global("territory_aliases").get(code, [code])[0])
    return _codes_by_name("territories").get(_fold(code))


def route_name(tag: str) -> str:
    """A tag from an option or a manifest, in its one form."""
    if (parsed := _parse_code(tag)) is None:
        raise ValueError("should be a language tag, such as it or es-MX")
    return str(parsed)


LanguageTag = Annotated[str, AfterValidator(route_name)]


@lru_cache(maxsize=1024)
def _parse_language(written: str) -> Tag | None:
    if len(written) <= 3 or _TAG.fullmatch(_as_code(written)):
        return _parse_code(written)
    codes, name = _codes_by_name("languages"), _fold(written)
    if name in codes:
        return _parse_code(codes[name])
    if (both := _NAME_AND_COUNTRY.fullmatch(name)) and (tag := _parse_code(codes.get(both[1], ""))):
        return Tag(tag.lang, parse_country(both[2]))
    return None


def _parse_code(tag: str) -> Tag | None:
    match = _TAG.fullmatch(_as_code(tag))
    if not match or match[1] in _UNDETERMINED:
        return None
    lang = match[1]
    if len(lang) == 3:
        from babel.core import get_global

        lang = get_global("language_aliases").get(lang, lang).partition("_")[0]
    return Tag(lang, match[2] and match[2].upper())


def _as_code(tag: str) -> str:
    return tag.strip().lower().replace("_", "-")


@cache
def _codes_by_name(table: str) -> dict[str, str]:
    """Unicode's tables take a tenth of a second to load, and most feeds never need them."""
    from babel import Locale

    names = (entry for locale in _NAMED_IN for entry in getattr(Locale(locale), table).items())
    return {_fold(name): code for code, name in names if code != "ZZ"}


def _fold(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.strip().casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
