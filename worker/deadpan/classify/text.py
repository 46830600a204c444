"""The one text preparation, shared by training and serving."""

import html
import re
import unicodedata

HEAD_CHARACTERS = 700
TAIL_CHARACTERS = 300

# Links and mentions say which feed a text came from, not whether it is ironic, so no model sees them.
# Each branch opens with a literal, which lets the regex engine skip ahead.
_ADDRESS = re.compile(
    r"@(?<!\w@)\w(?:[\w.@-]*\w)?|[hH](?i:ttps?://)\S*|[wW](?<!\w[wW])(?i:ww\.)\S+|pic\.(?:twitter|x)\.com/\S+"
)
_RETWEET = re.compile(r"\ART @\w+:")
_SURROGATE = re.compile("[\ud800-\udfff]")


def prepare(text: str) -> str:
    """Drop links, mentions and broken characters, and even out spacing. Of a long text, keep both ends."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        if not text.isprintable():
            text = _SURROGATE.sub("", text)
    if "&" in text:
        text = html.unescape(text)
    if "@" in text or "/" in text or "ww." in text:
        text = _ADDRESS.sub(" ", _RETWEET.sub("", text))
    text = " ".join(text.replace("\0", " ").split())
    if len(text) > HEAD_CHARACTERS + TAIL_CHARACTERS + 1:
        text = f"{text[:HEAD_CHARACTERS].rstrip()} {text[-TAIL_CHARACTERS:].lstrip()}"
    return text
