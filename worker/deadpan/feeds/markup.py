"""A feed's markup to the text that its author typed."""

import re

from deadpan.records.entities import unescape

_BREAK = re.compile(r"<br\s*/?>|</(?:p|div|li|blockquote|pre|h[1-6])>", re.IGNORECASE)
_TAG = re.compile(r"<[/!a-zA-Z][^<>]*>")


def strip_html(markup: str) -> str:
    return unescape(_TAG.sub("", _BREAK.sub("\n", markup))).strip()
