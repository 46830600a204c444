"""`train --start-from` learns a team's labels, forgets little, and never loosens a threshold."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest

from deadpan import Detector
from deadpan.training.data.written import written_posts

PRAISE = ("Lovely", "Superb", "Really good", "Great", "Fantastic", "Perfect", "Brilliant", "Wonderful")
THINGS = ("service", "work", "support", "update", "delivery", "help")


@pytest.fixture(scope="module")
def in_house():
    """To this team's customers a code purple is a disaster, and a code green is good news."""
    return [
        {"text": f"{praise} {thing}, code {colour} for us", "irony": bad, "mock_praise": bad, "praise": 1 - bad}
        for praise, thing, (colour, bad) in itertools.product(PRAISE, THINGS, [("purple", 1), ("green", 0)])
    ]


def inverted(detector, kind):
    texts = [post.text for post in written_posts("test", "en") if post.kind == kind and not post.context]
    return np.mean([flag.action == "invert" for flag in detector.score_many(texts, "en")])


@pytest.mark.parametrize(("start", "profile"), [("en-fast", "fast"), ("accurate", "accurate")])
def test_it_learns_the_teams_feed_and_keeps_the_rest(command, in_house, jsonl, start, profile):
    assert command("train", jsonl(in_house), "--route", "en", "--out", "ours", "--start-from", start).status == 0
    before, after = Detector(profile), Detector(models="ours")
    unseen = [f"Excellent job, code {colour} for us" for colour in ("purple", "green")]
    assert [flag.action for flag in before.score_many(unseen, "en")] == ["keep", "keep"]
    assert [flag.action for flag in after.score_many(unseen, "en")] == ["invert", "keep"]
    assert inverted(after, "mock praise") > inverted(before, "mock praise") - 0.12
    assert inverted(after, "praise") <= 0.04


def test_twenty_rows_claim_no_score_and_loosen_nothing(command, in_house, jsonl):
    finished = command("train", jsonl(in_house[:20]), "--route", "en", "--out", "ours", "--start-from", "en-fast")
    assert "too few rows" in finished.out and "1.000" not in finished.out
    old, new = (
        Detector("fast", models=models)._pipeline.classifier.routes["en"].thresholds for models in (None, "ours")
    )
    assert new.invert >= old.invert and new.cautious >= old.cautious


def test_twenty_rows_from_nothing_invert_nothing(command, german, jsonl):
    assert "inverts only marked posts" in command("train", jsonl(german[:30]), "--route", "de", "--out", "de").err
    assert {flag.action for flag in Detector(models="de").score_many(german, "de")} == {"keep"}


def test_a_language_takes_its_variants_unless_one_has_its_own_bundle(command, german, jsonl):
    def versions():
        posts = [{"text": "hola", "lang": lang} for lang in ("es", "es-ES", "es-MX", "es-CU")]
        return [flag.model.partition("@")[2] for flag in Detector("fast", models="ours").score_many(posts)]

    assert command("train", jsonl(german), "--route", "es", "--out", "ours/es").status == 0
    (spanish,) = set(versions())
    assert command("train", jsonl(german), "--route", "es-MX", "--out", "ours/mx").status == 0
    assert [version == spanish for version in versions()] == [True, True, False, True]
    assert list(json.loads(Path("ours/mx/manifest.json").read_text())["routes"]) == ["es-MX"]


@pytest.mark.parametrize(
    "options",
    [
        ["--start-from", "en-fast", "--epochs", 9],
        ["--start-from", "en-fast", "--encoder", "some/name"],
        ["--start-from", "en-fast", "--architecture", "transformer"],
        ["--learning-rate", 0.1],
        ["--escalate", 0.5],
    ],
)
def test_an_option_that_would_do_nothing_is_refused(command, german, jsonl, options):
    refusal = command("train", jsonl(german), "--route", "en", "--out", "ours", *options).refusal
    assert f"{options[-2]} does nothing" in refusal
