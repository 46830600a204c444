"""Someone else's words in a post. They say nothing of whether its author is sincere."""

import re

from deadpan.classify.markers import closing_sign

# Fewer quoted words than these are often the irony itself: what a "great" service.
_PASSAGE_WORDS = 8
_REPORTED_WORDS = 3

# Not a spoiler (>!), an emoticon (>.<, >:( or >_>), an arrow (>>> here) or a comparison (>50%).
_QUOTED_LINE = re.compile(
    r"""^[ \t]{0,3}(?:>|&gt;)(?:[ \t]?(?:>|&gt;))?(?:[ \t](?:>|&gt;))*+
    (?:[ \t\xa0]|(?=[^\W\d_](?!<|&lt;)|["“«'‘*\[(¿¡@\#.]{1,3}\w|\r?$)).*""",
    re.MULTILINE | re.VERBOSE,
)
_QUOTE_TAG = re.compile(r"<(/?)(?:blockquote|q)\b[^<>]*+>|\[(/?)quote(?:[= ][^\[\]]*+)?\]", re.IGNORECASE)
_QUOTATION = re.compile(
    r"""
      "(?<!\w")(?:(?<!\S")|(?=[\w¿¡]))([^"]++)"(?!\w)
    | '(?<!\w')(?=[\w¿¡])((?:[^']|(?<=\w)'(?=\w))++)'(?!\w)
    """,
    re.VERBOSE,
)
_SAYS = (
    r"said|(?<!nothing )says|wr(?:ote|ites)|(?:tweet|post|comment|text|complain|claim)ed|replied|told"
    r"|dij[oe]|dijeron|(?<!nada )dice|dec[ií]an?|escribi(?:ó|eron)|escribe|comentó|puso|tuiteó"
    r"|(?:ha|hanno) (?:detto|scritto|commentato|twittato|dicho|escrito)|diceva(?:no)?|disse|scrive|scriveva"
)
_SAID_BEFORE = re.compile(rf"\b(?<!\bi )(?:{_SAYS})(?: \w+){{0,2}} ?[:,]? ?$", re.IGNORECASE)
_SAID_AFTER = re.compile(rf"[ ,.—–-]*+(?:[\w']+ ){{0,4}}(?:{_SAYS})\b", re.IGNORECASE)
_LOOK_BACK = 48
_OWN_WORD = re.compile(r"(?<![\w#/])[^\W\d_]")


def without_block_quotes(text: str) -> str:
    """Markdown's and email's `>` lines, HTML's blockquote, and a forum's [quote]."""
    if ">" in text or "&gt;" in text:
        text = _QUOTED_LINE.sub("", _without_quote_tags(text) if "</" in text else text)
    return _without_quote_tags(text) if "[/" in text else text


def without_quotations(text: str) -> str:
    """Passages in quotation marks. A post with hardly another word stays whole: the quotation is its point."""
    own = _QUOTATION.sub(lambda quotation: " " if _is_anothers(quotation) else quotation[0], text)
    return " ".join(own.split()) if own != text and len(_OWN_WORD.findall(own)) > 1 else text


def _without_quote_tags(text: str) -> str:
    """An opening tag that is never closed is only text."""
    opened: list[int] = []
    quotes: list[tuple[int, int]] = []
    for tag in _QUOTE_TAG.finditer(text):
        if not (tag[1] or tag[2]):
            opened.append(tag.start())
        elif opened:
            start = opened.pop()
            while quotes and quotes[-1][0] > start:
                quotes.pop()
            quotes.append((start, tag.end()))
    edges = [0, *(edge for quote in quotes for edge in quote), len(text)]
    return "\n".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _is_anothers(quotation: re.Match[str]) -> bool:
    text, start, passage = quotation.string, quotation.start(), (quotation[1] or quotation[2]).strip()
    words = passage.count(" ") + 1
    if words > 1 and closing_sign(passage):
        return True
    # Single marks may be two apostrophes, and a phrase woven into the author's sentence is part of what it says.
    stands_alone = passage.lstrip("¿¡")[:1].isupper() or not text[:start].rstrip()[-1:].isalnum()
    if quotation[1] and words >= _PASSAGE_WORDS and stands_alone:
        return True
    return words >= _REPORTED_WORDS and bool(
        _SAID_BEFORE.search(text, max(start - _LOOK_BACK, 0), start) or _SAID_AFTER.match(text, quotation.end())
    )
