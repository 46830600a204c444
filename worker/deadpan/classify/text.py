"""The one text preparation, shared by training and serving."""

import re
import unicodedata
from functools import lru_cache

from deadpan.classify.markers import without_denied_marker
from deadpan.classify.quotations import without_block_quotes, without_quotations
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
_QUOTES = dict.fromkeys("“”«»‹›„\x93\x94", '"') | dict.fromkeys("‘’\x91\x92", "'")
_SMALL_CAPITALS = "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘꞯʀꜱᴛᴜᴠᴡʏᴢ"
# Text generators borrow an F and a Q from other alphabets.
_AS_LETTERS = str.maketrans(_SMALL_CAPITALS + "ғǫ", "abcdefghijklmnopqrstuvwyz" + "fq")
_SMALL_CAPITAL = re.compile(f"[{_SMALL_CAPITALS}]")
_UNEVEN = re.compile(f"[{''.join(_QUOTES)}{_SMALL_CAPITALS}]")
# Normalising sorts each stack of accents in quadratic time, so stacks are cut to Unicode's "stream-safe" 30.
# The five named here decompose into accents, and the two ranges hold all those beyond the basic plane.
_ACCENT = (
    f"[{''.join(filter(unicodedata.combining, map(chr, range(0x300, 0x10000))))}"
    "\u0f73\u0f75\u0f81\uff9e\uff9f\U000101fd-\U0001d244\U0001e000-\U0001efff]"
)
_TALLEST_STACK = 30
_STACK = re.compile(f"({_ACCENT}{_ACCENT}{{{_TALLEST_STACK - 1}}}){_ACCENT}+")
_MARKER_TAG = re.compile("#(?i:sarc|ir[oó]n)")
_IMAGE = re.compile(r"!\[[^\[\]]*+\]\([^()\s]*+\)")
_LINK_TARGET = re.compile(r"""\]\((?:https?://|www\.|/|\#)(?:[^()\s]|\([^()\s]*+\))*+(?: "[^"()]*+")?\)""")


def prepare(text: str) -> str:
    """The author's own words, without links, mentions or broken characters. Of a long text, both ends."""
    # A search for one character is the cheapest test there is, and most posts fail each of these.
    if len(text) > HEAD_CHARACTERS:
        text = _shortened(text)
    else:
        text = _clean(without_block_quotes(text) if ">" in text or "&" in text or "[" in text else text)
        if len(text) > HEAD_CHARACTERS:
            text = _both_ends(text)
    if '"' in text or ("'" in text and (" '" in text or text[0] == "'")):
        text = without_quotations(text)
    if "/" in text or ("#" in text and _MARKER_TAG.search(text)):
        text = without_denied_marker(text)
    # What a mention leaves of "@ours > @theirs" must not look like a quoted line if it is prepared again.
    return text.lstrip("> ") if ">" in text and text[:2] == "> " else text


@lru_cache(maxsize=16)  # Every reply on a page may have the same long parent.
def _shortened(text: str) -> str:
    text = without_block_quotes(text)
    if len(text) > 2 * _ENOUGH:
        # Cleaning works word by word, so the middle of a very long text need not be cleaned at all.
        head, tail = _clean(text[:_ENOUGH].rpartition(" ")[0]), _clean(text[-_ENOUGH:].partition(" ")[2])
        if len(head) > HEAD_CHARACTERS + _MARGIN and len(tail) > TAIL_CHARACTERS + _MARGIN:
            return _ends(head, tail)
    return _both_ends(_clean(text))


def _both_ends(text: str) -> str:
    return _ends(text, text) if len(text) > HEAD_CHARACTERS + TAIL_CHARACTERS + 1 else text


def _ends(head: str, tail: str) -> str:
    return f"{head[:HEAD_CHARACTERS].rstrip()} {tail[-TAIL_CHARACTERS:].lstrip()}"


def _clean(text: str) -> str:
    if "&" in text:
        text = unescape(text)
    if not text.isascii():
        text = _even_out(text)
    if "]" in text:
        text = _LINK_TARGET.sub("]", _IMAGE.sub(" ", text))
    if "@" in text:
        text = _MENTION.sub(" ", _RETWEET.sub(" ", text) if ":" in text else text)
    if ("/" in text and "://" in text) or "www." in text:
        text = _LINK.sub(" ", text)
    if "/" in text:
        text = _BARE_ADDRESS.sub(" ", text)
    text = text.strip()
    # No space but the plain one is printable.
    return text if "  " not in text and text.isprintable() else " ".join(text.replace("\0", " ").split())


def _even_out(text: str) -> str:
    if not unicodedata.is_normalized("NFKC", text):
        if len(text) - len(text.encode("ascii", "ignore")) > _TALLEST_STACK:
            text = _STACK.sub(r"\1", text)
        # Most often an ellipsis is all that there is to change, and then normalising returns at once.
        text = unicodedata.normalize("NFKC", text.replace("…", "..."))
    if _UNEVEN.search(text):
        for mark, plain in _QUOTES.items():
            if mark in text:
                text = text.replace(mark, plain)
        if _SMALL_CAPITAL.search(text):
            text = unicodedata.normalize("NFC", text.translate(_AS_LETTERS))
    return text if text.isprintable() else _SURROGATE.sub("", text)
