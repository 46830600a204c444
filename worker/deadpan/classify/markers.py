"""An author's own closing sign of irony, such as `/s` or `#sarcasmo`."""

import re
from typing import NamedTuple


class Marker(NamedTuple):
    lang: str | None
    """The only language that spells it this way."""
    sarcastic: bool


CUSTOM_EMOJI = r":[\w+-]{2,64}+:(?:\d{6,20}>)?"
"""A shortcode, as on Mastodon and YouTube, or Discord's `<:name:id>` from its first colon."""

_WORD = r"sarcas(?:m|mo|tic|tic[oa])|sarcástic[oa]|irony|iron[ií]a|ir[oó]nic[oa]"
_SIGN = re.compile(
    rf"""
    (?: (?<![^\W_])(?<!/)/(?:s|sarc)
      | (?:[\#/]|\[/?)(?:modo|mode)?(?:{_WORD})(?:mode)?(?:\ ?(?:on|off))?
      | \((?:{_WORD})\\?\)
      | (?:modo\ (?:{_WORD})|(?:{_WORD})\ mod[eo]):?\ (?:on|off)
      | n[oó]tese\ (?:el|la|mi)\ (?:{_WORD})
      | \#not
    )(?!_*+\w)
    """,
    re.VERBOSE | re.IGNORECASE,
)
# What may follow a sign and leave it the author's last word. A question mark may not: it asks about the sign.
_TRAIL = re.compile(
    rf"""
    (?: \b(?:edit(?:ed|o|ado)?|edici[oó]n|eta|update|actualizaci[oó]n|modifica(?:to)?|aggiornamento|p\.?[sd]\.?)
            \ ?\#?\d?[*_\ ]{{0,3}}[:\-–—].*                                            # An afterthought, to its end.
      | \b(?:edit\d?\b|edited\ (?:to|for)|p\.[sd]\.).*
      | \b(?:(?:just\ )?in\ case|if\ (?:it|that)\ (?:wa|i)s(?:n'?t|\ not))\b.*
      | \b(?:por\ si|nel\ caso|se\ non\ (?:si|fosse|era))\b.*
      | \#\w+ | /[a-z]{{1,12}}\b | (?:<a)?{CUSTOM_EMOJI} | \d\ufe0f?\u20e3            # Hashtags, tone tags, emoji.
      | \[[^\[\]]{{1,200}}+\] | [\w-]{{1,63}}+(?:\.[a-z]{{2,24}}+)++(?:/\S*)?          # A link's label, or its address.
      | \br/\w+ | <a\ href=\S* | </?(?:br|p|i|b|em|strong|span|sup|div)\ ?/?>
      | (?: [:;=][-'^]?[bcdopsvx3]+ | </?3+ | x+[dp]+ | d(?=:) | 8(?=-?\)) | [otux0][._][otux0] | [ou]w[ou]
          | [^\0-\u024f\W] | tm | kappa | via | cc
          | l+o+l+(?:ol)*z? | lmf?ao+ | rofl(?:mao)? | kek | smh | j/?k | asd | [hj]a | [aeiou]?[hj][hjaeis]{{3,}}+
          | obv(?:s|i|io|iously|iamente)? | of\ course | ofc | btw | claro | por\ supuesto | ovvi(?:o|amente)
        )(?![^\W_])                                                                    # Emoticons and laughter.
      | [^\w?] | _
    )*+
    """,
    re.VERBOSE | re.IGNORECASE,
)

# The words before a sign can deny it, or show that it is a unit ("30 m /s") or just a word of the sentence.
_LOOK_BACK = 48
_DENIAL = re.compile(
    r"""
    \b(?: no|not|non|(?:is|was|ai|do|does)n'?t|without|w/o|zero
        | sin|nada\ de|cero|ning[uú]n|senza|niente|nessuna?
      )
    (?:\ (?: even|being|meant|as|needs?|needed|for|using|adding|a|an|any|the
           | es|era|va|lleva|con|hay|hace|falta|necesidad|de|el|un|ning[uú]n
           | è|e'|c'è|serve|bisogno|di|del|dello|lo|il|uno|alcuna?|nessuna?))*
    [\ *_^\\(-]*$
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Here the "no" ends the sentence that the sign is about.
_ANSWER = re.compile(
    r"""
    (?: \b(?:oh+|yeah|um+|hell|why|course|surely|certainly|hope|guess|or
            |que|c[oó]mo|pues|che|come|perch[eéè]|di)\ | \?\ )not?
      | \b(?:para|per|di|a|fa)\ niente
      | \b(?:do|does|it\ is|it\ was)n'?t
    """,
    re.VERBOSE | re.IGNORECASE,
)
_IN_THE_SENTENCE = re.compile(
    r"(?:\b(?:of|or|the|a|an|is|use|love|hate|es|el|la|del|de|con|è|il|di|della)|\bl') ?$", re.IGNORECASE
)
_UNIT = re.compile(r"\d ?(?:[kcmgt]?(?:m|b|ib|bit|bits|l|g)|ft|rad|req|requests|frames|ops|tokens)\.? ?$", re.I)
_OPEN_QUOTE = re.compile(r"""(?<!\w)(["'])(?=[^\s.,;:!?)])""")
_ENGLISH = re.compile(r"sarcasm(?!o)|sarcastic(?![oa])|irony|#not")


def find_marker(text: str) -> Marker | None:
    """`text` has been through `prepare`, so it is short, and a link or mention after the sign does not hide it."""
    if not (match := closing_sign(text)) or _denial(match) or _is_quoted(match):
        return None
    sign, start = match[0].lower(), match.start()
    if (_UNIT if sign == "/s" else _IN_THE_SENTENCE).search(text, max(start - _LOOK_BACK, 0), start):
        return None
    return Marker("en" if sign == "/s" or _ENGLISH.search(sign) else None, sarcastic="ir" not in sign)


def closing_sign(text: str) -> re.Match[str] | None:
    """The sign that ends the text, whoever wrote it and whatever they meant."""
    lower = text.lower()
    # A search for one character is far cheaper than one for several.
    if not (
        "sarc" in lower
        or "iron" in lower
        or ("ó" in lower and "irón" in lower)
        or ("/" in lower and "/s" in lower)
        or ("#" in lower and "#not" in lower)
    ):
        return None
    position = 0
    while match := _SIGN.search(text, position):
        position = _trail(match).end()
        if position == len(text):
            return match
    return None


def without_denied_marker(text: str) -> str:
    """A model would take the "/s" of "no /s" for what it usually is."""
    if not (match := closing_sign(text)) or not (denial := _denial(match)):
        return text
    before, after = text[: denial.start()], text[match.end() :]
    if before.endswith(("(", "[")) and after.startswith((")", "]")):
        before, after = before[:-1], after[1:]
    return (before.rstrip(" ,") + after).strip() if before.strip() else text


def _trail(sign: re.Match[str]) -> re.Match[str]:
    trail = _TRAIL.match(sign.string, sign.end())
    assert trail  # It may be empty.
    return trail


def _denial(sign: re.Match[str]) -> re.Match[str] | None:
    text, end = sign.string, sign.start()
    start = max(end - _LOOK_BACK, 0)
    if not (denial := _DENIAL.search(text, start, end)):
        return None
    words_end = denial.start() + len(denial[0].rstrip(" *_^\\(-"))
    is_answer = any(answer.end() == words_end for answer in _ANSWER.finditer(text, start, end))
    return None if is_answer or denial[0].endswith("(") or text[:end].lower() == "no " else denial


def _is_quoted(sign: re.Match[str]) -> bool:
    before, after = sign.string[: sign.start() + 1], sign.string[sign.end() :][:4]
    for mark in "\"'":
        if mark in after and (opened := [quote.end() for quote in _OPEN_QUOTE.finditer(before) if quote[1] == mark]):
            return not re.search(rf"{mark}(?!\w)", before[opened[-1] :])
    return False
