"""The one text preparation, shared by training and serving."""

import html
import re
import unicodedata

HEAD_CHARACTERS = 700
TAIL_CHARACTERS = 300

# Links and mentions say which feed a text came from, not whether it is ironic, so no model sees them.
# The first two open with a literal, which lets the regex engine skip ahead.
_MENTION = re.compile(r"@(?<!\w@)\w(?:[\w.@-]*\w)?")
_LINK = re.compile(r"[hHw](?:(?i:ttps?)://|(?<!\ww)ww\.)\S*")
_BARE_ADDRESS = re.compile(r"(?<!\S)(?:/?u/|[\w-]{1,40}(?:\.[\w-]{1,40}){0,3}\.(?:com|org|net|ly|be|co|io|me)/)\S+")
_RETWEET = re.compile(r"RT @\w+:")
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")
_SURROGATE = re.compile("[\ud800-\udfff]")
# Which quotation marks a text has depends on its author's keyboard. The control codes are Windows-1252's.
_QUOTES = dict.fromkeys("“”«»„\x93\x94", '"') | dict.fromkeys("‘’\x91\x92", "'")
_QUOTE = re.compile(f"[{''.join(_QUOTES)}]")


def prepare(text: str) -> str:
    """Drop links, mentions and broken characters, and even out spacing. Of a long text, keep both ends."""
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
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
    text = " ".join(text.replace("\0", " ").split())
    if len(text) > HEAD_CHARACTERS + TAIL_CHARACTERS + 1:
        text = f"{text[:HEAD_CHARACTERS].rstrip()} {text[-TAIL_CHARACTERS:].lstrip()}"
    return text
