"""The Python interface."""

import dataclasses
import json
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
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
    ("bad", "cause"), [(5, "text"), ("a" * 40_001, "40,000"), (PAGES["x_v2"], "score_record")], ids=type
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


@pytest.mark.parametrize("nullable", [False, True])
def test_a_data_frame_gives_the_flags_of_its_rows(detector, nullable):
    frame = pd.DataFrame(
        {"ID": [7, None, 9], "Tweet": ["Lovely /s", "Che bello, piove", None], "Language": ["English", None, "en"]},
        index=[5, 5, 1],
    )
    posts = [{"id": 7, "text": "Lovely /s", "lang": "en"}, "Che bello, piove", {"id": 9, "text": "", "lang": "en"}]
    flags = detector.score_many(frame.convert_dtypes() if nullable else frame, text_column="tweet")
    assert flags == detector.score_many(posts)
    assert [(flag.id, flag.status) for flag in flags] == [("7", "scored"), ("2", "scored"), ("9", "skipped")]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_data_frame_may_hold_a_feeds_payloads(detector, shape):
    assert detector.score_many(pd.DataFrame([SHAPES[shape]()])) == [detector.score(SHAPES[shape]())]


def test_a_data_frame_with_no_text_names_the_likely_column(detector):
    with pytest.raises(DeadpanError, match=r"no column named 'text'.*text_column= \(likely 'said'\)"):
        detector.score_many(pd.DataFrame({"user": ["ann"], "said": [TEXT]}))
    with pytest.raises(TypeError, match="score_many"):
        detector.score(pd.DataFrame({"text": [TEXT]}))


def test_every_way_to_walk_a_data_frame_works(detector):
    frame = pd.DataFrame({"id": [2**60 + 1, 2], "text": ["Lovely /s", np.nan], "lang": ["en", np.nan]})
    flags = detector.score_many(frame)
    assert [(flag.id, flag.action) for flag in flags] == [(str(2**60 + 1), "invert"), ("2", "keep")]
    assert list(frame.apply(detector.score, axis=1)) == flags
    assert detector.score_many(frame.to_dict("records")) == detector.score_many(frame.itertuples()) == flags
    for texts in (frame["text"], frame["text"].convert_dtypes(), np.array(["Lovely /s", ""])):
        assert [flag.status for flag in detector.score_many(texts, "en")] == ["scored", "skipped"]


def test_numpys_ids_are_exact_or_left_out(detector):
    ids = [np.int64(2**60 + 1), np.uint8(3), np.float64(8), np.float64(2**60), np.float32(2**25), np.nan, pd.NA]
    flags = detector.score_many({"id": one, "text": TEXT} for one in ids)
    assert [flag.id for flag in flags] == [str(2**60 + 1), "3", "8", "4", "5", "6", "7"]
    assert detector.score({"data": {"id": np.int64(5), "text": TEXT, "lang": np.nan}}).id == "5"
    assert detector.score_many(pd.DataFrame({"id": np.float32([2**25]), "text": TEXT}))[0].id == "1"


def test_it_corrects_a_sentiment_and_warns_of_one_off_its_scale():
    detector = Detector("fast", polarity_field="stars", polarity_scale="stars")
    with pytest.warns(UserWarning, match="outside the stars scale"):
        flags = detector.score_many(pd.DataFrame({"text": "Lovely /s", "stars": [5, 2, None, 9]}), "en")
    assert [flag.polarity for flag in flags] == [pytest.approx(3 + 2 * flags[0].weight), 2, None, None]


def test_it_travels_to_another_process_without_its_models(detector):
    pickled = pickle.dumps(detector)
    assert len(pickled) < 2000
    assert pickle.loads(pickled) is pickle.loads(pickled)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(detector.score, [TEXT, "Lovely /s"]) == [detector.score(TEXT), detector.score("Lovely /s")]


def test_a_data_frames_sentiment_is_found_as_a_tables_is():
    detector = Detector(profile="fast", polarity_field="review.stars", polarity_scale="stars")
    for column in ({"Review.Stars": [2]}, {"review": [{"stars": 2}]}):
        [flag] = detector.score_many(pd.DataFrame({"said": [TEXT]} | column), text_column="said")
        assert flag.polarity == 2
    with pytest.raises(DeadpanError, match=r"no column named 'review\.stars' among 'text', 'rating'.*polarity_field=$"):
        detector.score_many(pd.DataFrame({"text": [TEXT], "rating": [2]}))


def test_a_frame_of_tweets_gives_whole_texts_and_exact_ids_but_a_named_column_wins(detector):
    tweets = [
        {"id": 1.3e18, "id_str": "1300000000000000081", "text": "Oh…", "extended_tweet": {"full_text": "Oh good /s"}},
        {"id": 1.3e18, "id_str": "1300000000000000082", "full_text": "Oh good /s"},
    ]
    frame = pd.DataFrame(tweets).assign(cleaned="")
    assert [(flag.id, flag.action) for flag in detector.score_many(frame)] == [(t["id_str"], "invert") for t in tweets]
    assert [flag.reason for flag in detector.score_many(frame, text_column="cleaned")] == ["no text"] * 2
