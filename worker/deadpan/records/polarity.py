"""The rule by which a flag corrects a sentiment, in the sentiment's own scale.

Only what lies above neutral changes: an ironic complaint is still a complaint.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, SupportsFloat, overload

from deadpan.errors import DeadpanError
from deadpan.records.flag import Flag
from deadpan.records.post import PolarityScale, Post

FlagLike = Flag | Mapping[str, Any] | float


class PolarityError(DeadpanError, ValueError):
    """A sentiment is outside its scale. The message never quotes it, since a wrong path may lead to a post's text."""


class _Range(NamedTuple):
    lowest: float
    neutral: float
    highest: float


_RANGES = {"unit": _Range(0, 0.5, 1), "stars": _Range(1, 3, 5)}
_LABELS = ("positive", "neutral", "negative")
_EXPECTED = {
    "signed": "a number",
    "unit": "a number from 0 to 1",
    "stars": "a number from 1 to 5",
    "label": "positive, neutral or negative",
}


@overload
def adjust_polarity(polarity: float, flag: FlagLike, scale: PolarityScale = "signed") -> float: ...
@overload
def adjust_polarity(polarity: str, flag: FlagLike, scale: PolarityScale = "signed") -> float | str: ...
def adjust_polarity(polarity: float | str, flag: FlagLike, scale: PolarityScale = "signed") -> float | str:
    """Correct a sentiment, given the post's flag, that flag's decoded JSON, or its weight alone.

    The scale is `signed` (0 is neutral), `unit` (0 to 1), `stars` (1 to 5) or `label`. Outside it, `PolarityError`.
    """
    if scale not in _EXPECTED:
        raise ValueError(f"scale should be one of {', '.join(_EXPECTED)}")
    if isinstance(flag, Flag):
        weight = flag.weight
    elif isinstance(flag, Mapping):
        weight = flag["weight"]
    else:
        weight = flag
    return _adjust(polarity, weight, scale)


def fill_polarity(post: Post, flag: Flag) -> None:
    """Give the flag its post's own sentiment, corrected. Raises `PolarityError`, and then the flag's stays null."""
    value = post.polarity
    if value is None or (isinstance(value, str) and not value.strip()) or (isinstance(value, float) and value != value):
        return  # No value, as JSON, a table and a data frame write that.
    corrected = _adjust(value, flag.weight, post.polarity_scale)
    if isinstance(corrected, float) and not math.isfinite(corrected):
        raise _outside(post.polarity_scale)
    flag.polarity = corrected


def _adjust(value: object, weight: float, scale: PolarityScale) -> float | str:
    if scale == "label":
        return _adjust_label(value, weight)
    if isinstance(value, bool) or not isinstance(value, float | int | str | SupportsFloat):
        raise _outside(scale)
    try:
        number = float(value)
    except (ValueError, TypeError, OverflowError):
        raise _outside(scale) from None
    if scale == "signed":
        return number * weight if number > 0 else number
    lowest, neutral, highest = _RANGES[scale]
    if not lowest <= number <= highest:
        raise _outside(scale)
    return round(neutral + (number - neutral) * weight, 12) if number > neutral and weight != 1 else number


def _adjust_label(value: object, weight: float) -> str:
    """Praise that keeps less than half of its weight is nearer to neutral. The label's capitals are kept."""
    if not isinstance(value, str) or (label := value.strip()).lower() not in _LABELS:
        raise _outside("label")
    if label.lower() != "positive" or weight >= 0.5:
        return label
    corrected = "negative" if weight < 0 else "neutral"
    return corrected.upper() if label.isupper() else corrected.title() if label.istitle() else corrected


def _outside(scale: PolarityScale) -> PolarityError:
    return PolarityError(f"a polarity is outside the {scale} scale: it should be {_EXPECTED[scale]}, or name its scale")
