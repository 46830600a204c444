import random

import pytest

from deadpan import Detector

OPENINGS = ("Oh great,", "Sadly", "I love that", "Note that", "Wow, so", "Thanks to you", "Today", "Yeah, because")
THINGS = ("the train", "my phone", "the app", "our flight", "the lift", "the shop", "my order", "the wifi")
EVENTS = ("is late again", "arrived early", "broke down", "works well", "got cancelled", "opens at nine")


@pytest.fixture(scope="module")
def feed():
    """Rows whose labels follow the shipped model's ranking, with noise."""
    texts = [f"{opening} {thing} {event}" for opening in OPENINGS for thing in THINGS for event in EVENTS]
    draw, flags = random.Random(0), Detector("fast").score_many(texts, "en")
    ranked = sorted(zip((flag.irony for flag in flags), texts, strict=True))
    return [
        {"text": text, "lang": "en", "irony": int(draw.random() < (rank / len(ranked)) ** 3)}
        for rank, (_, text) in enumerate(ranked)
    ]


@pytest.mark.parametrize("rate", [0.02, 0.2])
def test_an_unlabelled_sample_sets_the_flag_rate(command, feed, jsonl, tmp_path, rate):
    sample = jsonl({"text": row["text"]} for row in feed)
    assert command("calibrate", sample, "--profile", "fast", "--flag-rate", rate, "--out", "ours").status == 0
    flags = Detector(models=tmp_path / "ours").score_many([row["text"] for row in feed])
    assert rate - 0.02 < sum(bool(flag.ironic) for flag in flags) / len(flags) <= rate
    assert sum(flag.action == "invert" for flag in flags) / len(flags) <= 0.01


def test_labels_set_the_precision(command, feed, jsonl, tmp_path):
    assert command("calibrate", jsonl(feed), "--profile", "fast", "--precision", 0.7, "--out", "ours").status == 0
    flags = Detector(models=tmp_path / "ours").score_many(feed)
    flagged = [row["irony"] for row, flag in zip(feed, flags, strict=True) if flag.ironic]
    assert 0.7 <= sum(flagged) / len(flagged) < 0.75


def test_a_teams_bundle_is_calibrated_in_place(command, german, jsonl, tmp_path):
    assert command("train", jsonl(german), "--route", "de,de-AT", "--out", "de").status == 0
    sample = jsonl(row | {"lang": "de"} for row in german)
    assert command("calibrate", sample, "--models", "de", "--flag-rate", 0.1, "--out", "de").status == 0
    detector = Detector(models=tmp_path / "de")
    changed, untouched = (sum(flag.ironic for flag in detector.score_many(german, tag)) for tag in ("de", "de-AT"))
    assert changed <= 40 < untouched


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (lambda feed: [{"text": row["text"]} for row in feed], ["--precision", 0.9], "needs rows labelled"),
        (lambda feed: feed, ["--precision", 0.999], "reaches a precision of only"),
        (lambda feed: feed[:10], [], "no route has 50 rows"),
        (lambda feed: feed, ["--precision", 0.9, "--flag-rate", 0.1], "not both"),
    ],
)
def test_an_aim_that_cannot_be_met_writes_nothing(command, feed, jsonl, tmp_path, rows, options, cause):
    finished = command("calibrate", jsonl(rows(feed)), "--profile", "fast", "--out", "ours", *options)
    assert finished.status == 2
    assert cause in finished.err
    assert not (tmp_path / "ours").exists()
