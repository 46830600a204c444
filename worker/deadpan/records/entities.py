"""HTML entities, which feeds leave in their text."""

import html
import re
from functools import lru_cache

# Only whole entities: alone, `html.unescape` also rewrites "&not" in "R&nothing", and raises on a very long number.
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});")
_character = lru_cache(maxsize=1024)(html.unescape)


def unescape(text: str) -> str:
    return _ENTITY.sub(lambda entity: _character(entity[0]), text) if "&" in text else text
