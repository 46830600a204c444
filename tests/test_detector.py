"""The Python interface."""

import dataclasses
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from deadpan import BadRecordError, DeadpanError, Detector, adjust_polarity
from feeds.payloads import EVENTS, PAGES, SHAPES, TEXT


@pytest.fixture(scope="module")
def detector():
    return Detector(profile="fast")


def test_it_gives_what_the_command_gives(detector, score):
    posts = [{"text": TEXT}, *(shape() for shape in SHAPES.values())]
    printed = score(content="\n".join(map(json.dumps, posts))).lines
    assert [dataclasses.asdict(flag) for flag in detector.score_many(posts)] == printed
    assert dataclasses.asdict(detector.score(TEXT)) == printed[0]


def test_a_marked_post_turns_praise_around(detector):
    flag = detector.score("I love waiting in the rain /s", "en")
    assert adjust_polarity(0.8, flag) < 0
    assert adjust_polarity(-0.8, flag) == -0.8


def test_keywords_fill_in_but_never_override_or_alter_a_post(detector):
    post = {"text": "Qué bien, otra vez lunes", "country": "CU"}
    flags = detector.score_many([post, post["text"]], lang="es", country="MX")
    assert [flag.variant for flag in flags] == ["CU", "MX"]
    assert post == {"text": "Qué bien, otra vez lunes", "country": "CU"}


def test_many_takes_any_iterable_and_numbers_it_throughout(detector):
    assert [flag.id for flag in detector.score_many(TEXT for _ in range(1500))] == [str(n) for n in range(1, 1501)]
    assert detector.score_many([]) == []


def test_threads_may_share_it(detector):
    texts = [f"{TEXT} {number}" for number in range(50)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(detector.score, texts)) == list(map(detector.score, texts))


def test_a_record_gives_as_many_flags_as_it_has_posts(detector):
    assert [flag.id for flag in detector.score_record(json.dumps(PAGES["mastodon"]).encode())] == ["1", "2"]
    assert detector.score_record(EVENTS["bluesky like"]) == []
    with pytest.raises(BadRecordError, match="not JSON"):
        detector.score_record(b"{")


@pytest.mark.parametrize(
    ("bad", "cause"), [(None, "text"), (5, "text"), ("a" * 40_001, "40,000"), (PAGES["x_v2"], "score_record")], ids=type
)
def test_a_bad_post_is_named_by_its_position(detector, bad, cause):
    with pytest.raises(BadRecordError, match=f"post 2: .*{cause}"):
        detector.score_many([TEXT, bad])


def test_mistaken_calls_name_the_way_out(detector):
    with pytest.raises(TypeError, match="score_many"):
        detector.score([TEXT])
    with pytest.raises(TypeError, match="call score"):
        detector.score_many(TEXT)
    with pytest.raises(DeadpanError, match="'fast' or 'accurate'"):
        Detector(profile="quick")
