"""A feed's markup to the text that its author typed. Quoted lines keep a `>`, so that no model takes them as theirs."""

import re

from deadpan.records.entities import unescape

_BREAK = re.compile(r'<br\s*/?>|</(?:p|div|li|pre|h[1-6])>|<span class="quote-inline">', re.IGNORECASE)
_BLOCKQUOTE = re.compile(r"<(/?)blockquote\b[^<>]*>")
_TAG = re.compile(r"<[/!a-zA-Z][^<>]*>")

_SPOILER = re.compile(r">!((?:[^>!\n]|>(?!!)|!(?!<))*+)!<")
_SUPERSCRIPT = re.compile(r"\^(?<![\\\w^]\^)\^*+(?:\(([^()]*+)\)|(?=[/#]|[^\W_]))")
_ESCAPE = re.compile(r"\\([!-/:-=?@\[-`{-~])")  # Not `\>`, which is the author's way to say that a line is no quote.
_QUOTED_PARAGRAPH = re.compile(r"^ {0,3}>(?!!).*(?:\n[^\S\n]*\S.*)*", re.MULTILINE)
_LINE_START = re.compile(r"^(?: *>)* ?", re.MULTILINE)


def strip_html(markup: str) -> str:
    if "</blockquote" not in markup:
        return _text_of(markup)
    pieces = _BLOCKQUOTE.split(markup)
    lines, depth = [_text_of(pieces[0])], 0
    for closes, piece in zip(pieces[1::2], pieces[2::2], strict=True):
        depth = max(depth - 1, 0) if closes else depth + 1
        lines += [f"> {line}" if depth else line for line in _text_of(piece).splitlines()]
    return "\n".join(lines).strip()


def strip_markdown(markup: str) -> str:
    """Reddit's kind. Emphasis stays, as it is often the irony, and links are left to the text's preparation."""
    text = markup.replace("&#x200B;", "").replace("&nbsp;", " ") if "&" in markup else markup
    if ">" in text:
        text = _SPOILER.sub(r"\1", text)
        # A quote runs to the next blank line, unless that leaves nothing: then the author forgot the blank line.
        if _QUOTED_PARAGRAPH.sub("", text).strip():
            text = _QUOTED_PARAGRAPH.sub(lambda quote: _LINE_START.sub("> ", quote[0]), text)
    if "^" in text:
        text = _SUPERSCRIPT.sub(r"\1", text)
    return (_ESCAPE.sub(r"\1", text) if "\\" in text else text).strip()


def _text_of(markup: str) -> str:
    return unescape(_TAG.sub("", _BREAK.sub("\n", markup))).strip()
