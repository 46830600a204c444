"""Which posts are chosen for review, how many, and that their weights lead back to the feed."""

import itertools
import json
import random
from collections import Counter

import pytest

from deadpan.records.flag import Flag
from deadpan.records.post import MAX_RECORD_BYTES, Post
from deadpan.review.record import ReviewRecord
from deadpan.review.sampling import Sampler


def flag(action="keep", mock_praise=0.01):
    weight = {"keep": 1.0, "discount": 0.5, "invert": -0.8}[action]
    verdict = (mock_praise, action != "keep", None, None, action, weight)
    return Flag(1, "7", "scored", None, "es", "MX", "declared", "es-MX/fast@0", *verdict, mock_praise=mock_praise)


PLAIN, UNSURE, DISCOUNTED, INVERTED = flag(), flag("keep", 0.5), flag("discount", 0.8), flag("invert", 0.99)
SKIPPED = Flag(1, "8", "skipped", "no text", None, None, None, None, None, None, None, None, "keep", 1.0)
POST = Post("Qué padre", context="Se canceló")


def test_each_kind_of_post_is_chosen_for_its_own_reason():
    flags = [UNSURE, DISCOUNTED, INVERTED, PLAIN, *[PLAIN, SKIPPED] * 200]
    chosen = Sampler(seed=0).choose([POST] * len(flags), flags, {3: INVERTED})
    assert [chosen.pop(row).reason for row in range(3)] == ["close_call", "close_call", "inversion"]
    assert (chosen[3].reason, chosen.pop(3).candidate) == ("disagreement", INVERTED)
    assert len(chosen) in (10, 11)
    assert {(record.reason, record.flag.status, record.stands_for) for record in chosen.values()} == {
        ("random", "scored", 20)
    }


def test_a_flood_of_every_kind_gives_fifteen_posts_a_minute():
    sampler, flags = Sampler(itertools.count().__next__, seed=0), [INVERTED, DISCOUNTED, PLAIN] * 50
    minutes = [
        Counter(r.reason for _ in range(60) for r in sampler.choose([POST] * 150, flags, {2: INVERTED}).values())
        for _ in range(11)
    ]
    assert 150 <= minutes[0].total() <= 169
    later = sum(minutes[1:], Counter())
    assert later == pytest.approx({"close_call": 60, "inversion": 30, "random": 30, "disagreement": 30}, abs=2)


def test_weights_give_back_the_feeds_own_shares():
    draw, feed, weighted = random.Random(0), Counter(), Counter()
    sampler = Sampler(itertools.count(step=20).__next__, seed=0)
    for _ in range(1000):
        flags = draw.choices([PLAIN, DISCOUNTED, INVERTED], [90, 7, 3], k=draw.randint(20, 200))
        feed.update(flag.action for flag in flags)
        differing = {row: PLAIN for row in range(10) if flags[row] is INVERTED}
        for record in sampler.choose([POST] * len(flags), flags, differing).values():
            weighted[record.flag.action] += record.stands_for
    assert weighted == pytest.approx(feed, rel=0.05)


def test_a_record_holds_the_text_its_parent_its_flag_and_the_reason():
    record = ReviewRecord.of(POST, INVERTED, "inversion")
    written = json.loads(record.encode())
    assert (written["text"], written["context"], written["reason"]) == ("Qué padre", "Se canceló", "inversion")
    assert Flag(**written["flag"]) == INVERTED
    assert ReviewRecord.decode(record.encode()).post == Post("Qué padre", "7", "es-MX", context="Se canceló")


def test_the_largest_and_oddest_post_still_fits_in_a_record():
    record = ReviewRecord.of(Post("\x01" * 40_300 + "cut \ud83d", context="\x01" * 900_000), PLAIN, "random")
    assert len(record.encode()) < MAX_RECORD_BYTES / 2
    assert record.text.endswith("cut ?")
