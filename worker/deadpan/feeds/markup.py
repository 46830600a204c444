"""A feed's markup to the text that its author typed."""

import html
import re

_BREAK = re.compile(r"<br\s*/?>|</(?:p|div|li|blockquote|pre|h[1-6])>", re.IGNORECASE)
_TAG = re.compile(r"<[/!a-zA-Z][^<>]*>")
# No character has so long a number, and `html.unescape` raises on the longest.
_OVERLONG_REFERENCE = re.compile(r"&#\d{100,};?")


def unescape(text: str) -> str:
    if "&" not in text:
        return text
    return html.unescape(_OVERLONG_REFERENCE.sub("", text))


def strip_html(markup: str) -> str:
    return unescape(_TAG.sub("", _BREAK.sub("\n", markup))).strip()
