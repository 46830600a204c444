"""A feed's markup to the text that its author typed."""

import html
import re
from functools import lru_cache

_BREAK = re.compile(r"<br\s*/?>|</(?:p|div|li|blockquote|pre|h[1-6])>", re.IGNORECASE)
_TAG = re.compile(r"<[/!a-zA-Z][^<>]*>")
# Only whole entities: alone, `html.unescape` also rewrites "&not" in "R&nothing", and raises on a very long number.
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});")
_character = lru_cache(maxsize=1024)(html.unescape)


def unescape(text: str) -> str:
    return _ENTITY.sub(lambda entity: _character(entity[0]), text) if "&" in text else text


def strip_html(markup: str) -> str:
    return unescape(_TAG.sub("", _BREAK.sub("\n", markup))).strip()
