"""A sentiment is corrected in its own scale, and one outside its scale is reported."""

import json
import math
import random
from decimal import Decimal

import numpy as np
import pytest

from deadpan import PolarityError, adjust_polarity
from feeds.payloads import plain
from feeds.records import record

MOCKING = "Great work, thank you /s"
UNSCORED = {"text": "Dank je wel", "lang": "nl"}
OUTSIDE = {
    "signed": ["positive", "", True, [1], {"score": 1}, 10**400],
    "unit": [-0.01, 1.01, 5, "high", math.inf],
    "stars": [0, 0.9, 5.5, 10, "five", False],
    "label": ["mixed", "LABEL_2", 1, True, ["positive"]],
}


@pytest.mark.parametrize(
    ("scale", "value", "weight", "corrected"),
    [
        ("signed", 0.5, -0.8, -0.4),
        ("signed", 5, -0.5, -2.5),
        ("signed", -0.5, -0.8, -0.5),
        ("signed", np.float32(0.5), 0.5, 0.25),
        ("unit", 0.9, -0.8, 0.18),
        ("unit", 1, 0.5, 0.75),
        ("unit", 0.3, -0.8, 0.3),
        ("stars", 5, -0.8, 1.4),
        ("stars", "4", 0.25, 3.25),
        ("stars", Decimal("4.5"), -1, 1.5),
        ("stars", np.int64(3), -1, 3),
        ("stars", 1, -1, 1),
        ("label", "positive", -0.1, "negative"),
        ("label", "POSITIVE", -0.8, "NEGATIVE"),
        ("label", "Positive", 0.3, "Neutral"),
        ("label", "positive", 0.7, "positive"),
        ("label", "neutral", -1, "neutral"),
        ("label", "Negative", -1, "Negative"),
    ],
)
def test_only_praise_moves_and_it_moves_about_the_scales_middle(scale, value, weight, corrected):
    assert adjust_polarity(value, weight, scale=scale) == corrected
    assert adjust_polarity(value, {"weight": weight}, scale) == corrected


def test_calls_without_a_scale_follow_the_plain_rule():
    seeded = random.Random(1)
    for _ in range(1000):
        value, weight = seeded.uniform(-100, 100), seeded.uniform(-1, 1)
        assert adjust_polarity(polarity=value, flag=weight) == (value * weight if value > 0 else value)
    assert math.isnan(adjust_polarity(math.nan, -1))


@pytest.mark.parametrize(("scale", "lowest", "highest"), [("unit", 0, 1), ("stars", 1, 5)])
def test_a_result_stays_in_its_scale_and_a_kept_value_is_exact(scale, lowest, highest):
    seeded = random.Random(2)
    for _ in range(1000):
        value = seeded.choice([seeded.uniform(lowest, highest), highest])
        assert lowest <= adjust_polarity(value, seeded.choice([seeded.uniform(-1, 1), -1]), scale) <= value
        assert adjust_polarity(value, 1.0, scale) == value


@pytest.mark.parametrize("scale", OUTSIDE)
def test_a_value_outside_its_scale_is_refused(scale):
    for value in OUTSIDE[scale]:
        with pytest.raises(PolarityError, match=f"outside the {scale} scale"):
            adjust_polarity(value, 1.0, scale)
    with pytest.raises(ValueError, match="signed, unit, stars, label"):
        adjust_polarity(1, 1.0, scale + "s")


def test_a_flag_carries_its_records_sentiment_corrected_or_says_why_not(make_pipeline):
    pipeline = make_pipeline(polarity_field="stars", polarity_scale="stars")
    posts = [plain(MOCKING) | {"stars": stars} for stars in (5, 2, None, " ", 7, "secret", "Infinity")]
    outcomes = pipeline.process([record(post) for post in [*posts, plain(MOCKING), UNSCORED | {"stars": 5}]])
    flags = [json.loads(outcome.messages[0].value) for outcome in outcomes]
    assert flags[0]["polarity"] == pytest.approx(3 + 2 * flags[0]["weight"]) and flags[0]["polarity"] < 3
    assert [flag["polarity"] for flag in flags[1:]] == [2, None, None, None, None, None, None, 5]
    assert [outcome.out_of_scale for outcome in outcomes] == [0, 0, 0, 0, 1, 1, 1, 0, 0]
    assert {flag["action"] for flag in flags[:-1]} == {"invert"}
    assert "from 1 to 5" in outcomes[5].reason and "secret" not in outcomes[5].reason
