"""The demo's sentiment consumer: VADER's polarity, before and after the flag."""

from collections.abc import Mapping, Sequence
from typing import Any

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from deadpan.records.polarity import adjust_polarity

# VADER knows only English. These words stand in for a Spanish and an Italian sentiment model.
_PRAISE = ("complimenti", "gentilissimo", "grazie", "ottimo", "encanta", "excelente", "gracias", "maravilla")
_ROW = "{:<6} {:>5}  {:<8} {:>6} {:>6}  {:<7}  {}"
_LEGEND = """
mock    The flag's mock_praise: how likely it is that the praise means the opposite.
before  VADER's polarity, from -1 to 1. VADER was lent a few Spanish and Italian words of praise.
after   polarity * weight if polarity > 0 else polarity: all that a consumer has to do.
meant   What the writer meant. The posts are made up. Real feeds are harder: see docs/models.md."""


def report(posts: Sequence[Mapping[str, str]], flags: Sequence[Mapping[str, Any]]) -> str:
    vader = SentimentIntensityAnalyzer()
    vader.lexicon.update(dict.fromkeys(_PRAISE, 2.5))
    del vader.lexicon["sin"]  # In Spanish it only means "without".
    lines = [_ROW.format("route", "mock", "action", "before", "after", "meant", "post")]
    for post, flag in zip(posts, flags, strict=True):
        before = vader.polarity_scores(post["text"])["compound"]
        after = adjust_polarity(before, flag)
        route = "-".join(filter(None, (flag["lang"], flag["variant"])))
        mock = "-" if flag["mock_praise"] is None else f"{flag['mock_praise']:.2f}"
        action = "skipped" if flag["status"] == "skipped" else flag["action"]
        lines.append(_ROW.format(route, mock, action, f"{before:+.2f}", f"{after:+.2f}", post["meant"], post["text"]))
    return "\n".join([*lines, _LEGEND])
