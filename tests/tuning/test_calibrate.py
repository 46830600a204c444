import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

from deadpan import Detector
from deadpan.classify.bundle import SHIPPED, Bundle
from deadpan.classify.heads import IRONY
from deadpan.classify.route import run_stages
from deadpan.classify.verdicts import probability
from deadpan.tuning.thresholds import NEVER

OPENINGS = ("Oh great,", "Sadly", "I love that", "Note that", "Wow, so", "Thanks to you", "Today", "Yeah, because")
THINGS = ("the train", "my phone", "the app", "our flight", "the lift", "the shop", "my order", "the wifi")
EVENTS = ("is late again", "arrived early", "broke down", "works well", "got cancelled", "opens at nine")
TEXTS = [f"{opening} {thing} {event}" for opening in OPENINGS for thing in THINGS for event in EVENTS]

either_head = pytest.mark.parametrize("head", ["irony", "mock_praise"])


@pytest.fixture(scope="module")
def logits():
    bundle = Bundle.load(SHIPPED / "en-fast")
    return run_stages(bundle.manifest.routes["en"].stages, bundle.graph, TEXTS, [None] * len(TEXTS))[:, IRONY]


@pytest.fixture(scope="module")
def feed(logits):
    """From the least ironic to the most, with labels that follow that order, with noise."""
    draw = random.Random(0)
    return [
        {"text": TEXTS[row], "lang": "en", "irony": int(draw.random() < (rank / len(TEXTS)) ** 3)}
        for rank, row in enumerate(np.argsort(logits))
    ]


@pytest.fixture
def bundle(logits, tmp_path):
    """Makes `start`: the shipped English graph, with thresholds that touch these shares of the feed."""

    def make(head, flagged, touched, inverted):
        folder = shutil.copytree(SHIPPED / "en-fast", tmp_path / "start")
        manifest = Bundle.describe(folder).manifest.model_dump(mode="json")
        route, mean, spread = manifest["routes"]["en"], logits.mean(), logits.std()
        irony = route["stages"][0]["heads"]["irony"]
        irony |= {"scale": irony["scale"] / spread, "bias": (irony["bias"] - mean) / spread}
        route["stages"][0]["heads"] = {"irony": irony, head: irony}
        cautious, discount, invert = (
            (np.quantile(logits, 1 - share) - mean) / spread if share else NEVER
            for share in (flagged, touched, inverted)
        )
        route["thresholds"] |= {"balanced": 0.5, "cautious": float(probability(np.array(cautious)))}
        route["thresholds"] |= {"discount": discount, "halve": discount, "invert": invert}
        (folder / "manifest.json").write_text(json.dumps(manifest))

    return make


@pytest.fixture
def calibrate(command, jsonl):
    def run(rows, *options):
        finished = command(
            "calibrate", jsonl(rows), "--profile", "fast", "--models", "start", "--out", "ours", *options
        )
        assert finished.status == 0, finished.err
        return Bundle.describe(Path("ours/start")).manifest.routes["en"].thresholds

    return run


def unlabelled(rows):
    return [{"text": row["text"], "lang": "en"} for row in rows]


def shares(rows, models="ours"):
    """Flagged, inverted or discounted, and inverted."""
    flags = Detector("fast", models=Path(models)).score_many(rows)
    return np.mean([(flag.ironic, flag.action != "keep", flag.action == "invert") for flag in flags], axis=0).tolist()


@either_head
def test_by_default_a_feed_with_little_irony_loosens_nothing(bundle, calibrate, feed, head):
    bundle(head, 0.2, 0.15, 0.1)
    before = Bundle.describe(Path("start")).manifest
    assert calibrate(unlabelled(feed[:200])) == before.routes["en"].thresholds
    assert Bundle.describe(Path("ours/start")).manifest.sources == before.sources


@either_head
def test_by_default_too_many_flags_are_cut_to_5_percent_and_inversions_go_last(bundle, calibrate, feed, head):
    bundle(head, 0.3, 0.2, 0.03)
    calibrate(unlabelled(feed))
    flagged, _, inverted = shares(feed)
    assert 0.045 < flagged <= 0.05
    assert inverted == shares(feed, "start")[2]


@either_head
def test_by_default_labels_spare_the_flags_that_are_right(bundle, calibrate, feed, head):
    bundle(head, 0.5, 0.4, 0.3)
    calibrate(feed)
    flagged, _, inverted = shares([row for row in feed if not row["irony"]])
    assert (0.04 < flagged <= 0.05, 0 < inverted <= 0.01) == (True, True)
    assert shares(feed)[0] > 0.12


def test_sincere_praise_is_held_to_the_limits_on_its_own(bundle, calibrate, feed):
    bundle("mock_praise", 0.02, 0.02, 0.0125)
    rows = [row | {"irony": 0, "praise": int(rank >= 284)} for rank, row in enumerate(feed)]
    calibrate(rows)
    assert shares(feed[284:])[2] == 0.01


def test_rows_chosen_for_being_hard_do_not_tighten_a_bundle_that_is_safe(bundle, calibrate, feed):
    bundle("mock_praise", 0.2, 0.15, 0.1)
    rows = [row | {"irony": 0, "stands_for": 1 if rank > 300 else 50} for rank, row in enumerate(feed)]
    assert calibrate(rows) == Bundle.describe(Path("start")).manifest.routes["en"].thresholds


@pytest.mark.parametrize("aim", [[], ["--flag-rate", 0.1]])
@pytest.mark.parametrize(
    "flood",
    [
        lambda feed, n: feed[-1]["text"],
        lambda feed, n: f"@user{n} {feed[-1]['text'].upper()} {n}!",
        lambda feed, n: f"{feed[-1]['text']} {chr(97 + n % 26)}{chr(97 + n // 26)}",
        lambda feed, n: f"{feed[n]['text']} for sure /s",
        lambda feed, n: "hello there",
    ],
    ids=["copies", "numbered copies", "copies with a tag", "markers", "bland copies"],
)
def test_a_flood_does_not_set_the_thresholds(bundle, calibrate, feed, flood, aim):
    bundle("mock_praise", 0.3, 0.2, 0.1)
    calibrate(unlabelled(feed), *aim)
    clean = shares(feed)
    calibrate(unlabelled([*feed, *({"text": flood(feed, n)} for n in range(200))]), *aim)
    assert shares(feed) == pytest.approx(clean, abs=0.006)


@either_head
@pytest.mark.parametrize("rate", [0.02, 0.2])
def test_a_flag_rate_is_met_and_no_more_posts_are_acted_on(bundle, calibrate, feed, head, rate):
    bundle(head, 0.08, 0.3 if head == "irony" else 0.06, 0.03)
    calibrate(unlabelled(feed), "--flag-rate", rate)
    before, (flagged, touched, inverted) = shares(feed, "start"), shares(feed)
    assert rate - 0.01 < flagged <= rate
    assert (0 < touched <= before[1], 0 < inverted <= before[2]) == (True, True)


@either_head
def test_labels_set_the_precision(bundle, calibrate, feed, head):
    bundle(head, 0.6, 0.6, 0.5)
    calibrate(feed, "--precision", 0.7)
    flags = Detector(models=Path("ours")).score_many(feed)
    flagged = [row["irony"] for row, flag in zip(feed, flags, strict=True) if flag.ironic]
    assert 0.7 <= sum(flagged) / len(flagged) < 0.75


def test_a_bundle_that_never_inverted_gets_its_first_thresholds(bundle, calibrate, feed):
    bundle("irony", 0, 0, 0)
    thresholds = calibrate(unlabelled(feed))
    flagged, touched, inverted = shares(feed)
    assert (0.045 < flagged <= 0.05, 0 < inverted <= 0.01, inverted < touched <= 0.025) == (True, True, True)
    assert thresholds.at_risk(0.05).invert < thresholds.invert < thresholds.at_risk(0.002).invert


def test_a_copy_of_a_shipped_bundle_serves_only_the_routes_that_were_sampled(command, feed, jsonl):
    sample = jsonl(unlabelled(feed))
    assert command("calibrate", sample, "--profile", "fast", "--route", "es-MX", "--out", "ours").status == 0
    ours, shipped = (Bundle.describe(folder / "es-fast").manifest for folder in (Path("ours"), SHIPPED))
    assert (list(ours.routes), ours.sources) == (["es-MX"], shipped.sources)


def test_a_teams_bundle_is_calibrated_in_place(command, bundle, feed, jsonl):
    bundle("mock_praise", 0.3, 0.2, 0.03)
    manifest = json.loads(Path("start/manifest.json").read_text())
    manifest["routes"]["en-AU"] = manifest["routes"]["en"]
    Path("start/manifest.json").write_text(json.dumps(manifest))
    options = ("--profile", "fast", "--models", "start", "--flag-rate", 0.1, "--out", "start")
    assert command("calibrate", jsonl(unlabelled(feed)), *options).status == 0
    changed, untouched = (shares([row | {"lang": tag} for row in feed], "start")[0] for tag in ("en", "en-AU"))
    assert (changed, untouched) == pytest.approx((0.1, 0.3), abs=0.005)


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (unlabelled, ["--precision", 0.9], "needs rows labelled"),
        (list, ["--precision", 0.999], "reaches a precision of only"),
        (lambda feed: feed[:10] * 50, [], "no route has 50 rows"),
        (lambda feed: [row for row in feed if row["irony"]], [], "too few rows that are not ironic"),
        (list, ["--precision", 0.9, "--flag-rate", 0.1], "not both"),
        (list, ["--invert-risk", 0.02], "--invert-risk does nothing"),
    ],
)
def test_an_aim_that_cannot_be_met_writes_nothing(command, feed, jsonl, tmp_path, rows, options, cause):
    finished = command("calibrate", jsonl(rows(feed)), "--profile", "fast", "--out", "ours", *options)
    assert finished.status == 2
    assert cause in finished.err
    assert not (tmp_path / "ours").exists()
