"""An author's own closing sign of irony, such as `/s` or `#sarcasmo`."""

import re
from typing import NamedTuple


class Marker(NamedTuple):
    lang: str | None
    """The only language that spells it this way."""
    sarcastic: bool


_TAIL_CHARACTERS = 160
_WORD = r"sarcas(?:m|mo|tic|tic[oa])|sarcástic[oa]|irony|iron[ií]a|ir[oó]nic[oa]"
_CLOSING = re.compile(
    rf"""
    (?P<marker>
        (?<![\w/])/(?:s|sarc)
      | (?:[\#/]|\[/?)(?:modo|mode)?(?:{_WORD})(?:mode)?(?:\ ?(?:on|off))?
      | \((?:{_WORD})\)
      | (?:modo\ (?:{_WORD})|(?:{_WORD})\ mod[eo]):?\ (?:on|off)
      | n[oó]tese\ (?:el|la|mi)\ (?:{_WORD})
      | \#not
    )
    (?!\w)(?:\#\w+(?!\w)|[^\w?])*$    # Only hashtags, emoji and punctuation may follow.
    """,
    re.VERBOSE,
)
# What comes before can show that the sign is a unit ("30 m /s"), is denied, or is just a word of the sentence.
_NOT_A_SIGN = re.compile(
    r"(?:\b(?:not|without|non-|of|or|the|a|an|is|use|love|hate|sin|es|el|la|del|de|con|senza|è|il|di|della|zero|cero)"
    r"|(?<!oh\ )\bno|\bl['’]) ?$"
)
_UNIT = re.compile(r"\d ?(?:[kcmgt]?(?:m|b|ib|bit|bits|l|g)|ft|rad|req|requests|frames|ops|tokens)\.? ?$")
_ENGLISH = re.compile(r"sarcasm(?!o)|sarcastic(?![oa])|irony|#not")


def find_marker(text: str) -> Marker | None:
    """`text` has been through `prepare`, so a link or mention after the sign does not hide it."""
    tail = text[-_TAIL_CHARACTERS:].lower()
    if not ("/s" in tail or "sarc" in tail or "iron" in tail or "irón" in tail or "#not" in tail):
        return None
    if not (match := _CLOSING.search(tail)):
        return None
    sign, before = match["marker"], tail[: match.start()]
    if (_UNIT if sign == "/s" else _NOT_A_SIGN).search(before):
        return None
    return Marker("en" if sign == "/s" or _ENGLISH.search(sign) else None, sarcastic="ir" not in sign)
