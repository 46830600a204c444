"""The one text preparation, shared by training and serving."""

import re
import unicodedata

from deadpan.records.entities import unescape

HEAD_CHARACTERS = 700
TAIL_CHARACTERS = 300
_ENOUGH = 1200
_MARGIN = 4  # Room for an "RT" whose handle was cut off.

# Links and mentions say which feed a text came from, not whether it is ironic, so no model sees them.
# The first two open with a literal, which lets the regex engine skip ahead.
_MENTION = re.compile(r"@(?<!\w@)\w(?:[\w.@-]*\w)?")
_LINK = re.compile(r"[hHw](?:(?i:ttps?)://|(?<!\ww)ww\.)\S*")
_BARE_ADDRESS = re.compile(r"(?<!\S)(?:/?u/|[\w-]{1,40}(?:\.[\w-]{1,40}){0,3}\.(?:com|org|net|ly|be|co|io|me)/)\S+")
_RETWEET = re.compile(r"RT @\w+:")
_SURROGATE = re.compile("[\ud800-\udfff]")
# Which quotation marks a text has depends on its author's keyboard. The control codes are Windows-1252's.
_QUOTES = dict.fromkeys("“”«»„\x93\x94", '"') | dict.fromkeys("‘’\x91\x92", "'")
_QUOTE = re.compile(f"[{''.join(_QUOTES)}]")


def prepare(text: str) -> str:
    """Drop links, mentions and broken characters, and even out spacing. Of a long text, keep both ends."""
    if len(text) > 2 * _ENOUGH:
        # Cleaning works word by word, so the middle of a very long text need not be cleaned at all.
        head, tail = _clean(text[:_ENOUGH].rpartition(" ")[0]), _clean(text[-_ENOUGH:].partition(" ")[2])
        if len(head) > HEAD_CHARACTERS + _MARGIN and len(tail) > TAIL_CHARACTERS + _MARGIN:
            return _ends(head, tail)
    text = _clean(text)
    return _ends(text, text) if len(text) > HEAD_CHARACTERS + TAIL_CHARACTERS + 1 else text


def _ends(head: str, tail: str) -> str:
    return f"{head[:HEAD_CHARACTERS].rstrip()} {tail[-TAIL_CHARACTERS:].lstrip()}"


def _clean(text: str) -> str:
    text = unescape(text)
    if not text.isascii():
        text = _QUOTE.sub(lambda quote: _QUOTES[quote[0]], unicodedata.normalize("NFKC", text))
        if not text.isprintable():
            text = _SURROGATE.sub("", text)
    if "@" in text:
        text = _MENTION.sub(" ", _RETWEET.sub(" ", text))
    if "://" in text or "www." in text:
        text = _LINK.sub(" ", text)
    if "/" in text:
        text = _BARE_ADDRESS.sub(" ", text)
    return " ".join(text.replace("\0", " ").split())
