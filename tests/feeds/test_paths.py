"""What a topic's [feeds] table finds: fields, deletions and sentiments, in and out of envelopes."""

import json

import pytest

from deadpan.errors import BadRecordError
from deadpan.feeds.reader import Reader
from deadpan.feeds.reading import Event, deleted_ids, posts_of
from deadpan.feeds.settings import FeedSettings, ReadSettings
from deadpan.records.post import Post
from feeds import payloads
from feeds.payloads import EVENTS, SHAPES, TEXT, connect, debezium

ROW = {"key": 91, "body": TEXT, "lang": "en", "score": 0.5}


def read(document, **table):
    return Reader(FeedSettings(**table)).read(json.dumps(document).encode())


@pytest.mark.parametrize("start", ["", "after.", "payload.after."])
def test_paths_may_start_at_the_row_or_at_an_envelope(start):
    table = {name: start + field for name, field in {"text": "body", "id": "key", "polarity": "score"}.items()}
    post = read(connect(debezium("c", after=ROW)), **table)
    assert (post.text, post.id, post.polarity) == (TEXT, "91", 0.5)
    assert read(connect(debezium("d", before=ROW)), **table) == Event("a deletion", "91")


def test_mongodbs_rows_are_json_in_a_string():
    row = json.dumps({"_id": {"$oid": "a1"}, "body": TEXT})
    assert read(debezium("c", after=row), text="body", id="_id.$oid") == Post(TEXT, "a1")
    with pytest.raises(BadRecordError, match="whole rows"):
        read(debezium("u"), text="body")


@pytest.mark.parametrize("mark", [True, 1, "true", "DELETE", "2026-01-04T07:41:00Z", 1767512460, {"by": "ada"}])
def test_a_mapping_names_what_marks_a_deletion(mark):
    assert read({"key": 91, "gone": mark}, text="body", id="key", deleted="gone") == Event("a deletion", "91")
    assert read(payloads.reddit(gone=mark), deleted="gone") == Event("a deletion", "t1_101")


@pytest.mark.parametrize("mark", [False, 0, None, "", "false", "0", "create", "0000-00-00 00:00:00", "1970-01-01"])
def test_any_other_value_there_is_a_live_posts(mark):
    assert read(ROW | {"gone": mark}, text="body", deleted="gone") == Post(TEXT, lang="en")


def test_a_page_keeps_its_deletions():
    table = {"posts": "rows", "text": "body", "id": "key", "deleted": "gone"}
    gone = [{"key": 1, "gone": True}, {"key": 2, "gone": True}]
    page = read({"rows": [*gone, ROW]}, **table)
    assert (page, deleted_ids(page)) == ([Post(TEXT, "91", "en")], ["1", "2"])
    assert deleted_ids(read({"rows": gone}, **table)) == ("1", "2")


def test_null_text_is_an_empty_post_but_a_missing_one_is_refused():
    assert read({"id": 1, "review": {"body": None}}, text="review.body") == Post("", "1")
    with pytest.raises(BadRecordError, match=r"no text at `review\.body`"):
        read({"id": 1, "review": None, "errors": []}, text="review.body")


@pytest.mark.parametrize("name", ["x_v2 empty page", "x_v2 too many", "empty array"])
def test_errors_and_empty_pages_are_passed_over_on_a_mapped_topic(name):
    assert isinstance(read(EVENTS[name], posts="$" if name == "empty array" else "data"), Event)


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_a_sentiment_beside_a_known_shape_is_found(shape):
    feed = ReadSettings(polarity_field="nlp.stars", polarity_scale="stars").feed("posts")
    for document in (shape() | {"nlp": {"stars": 5}}, connect(shape() | {"nlp.stars": 5})):
        post = Reader(feed).read(json.dumps(document).encode())
        assert (post.text, post.polarity, post.polarity_scale) == (TEXT, 5, "stars")


@pytest.mark.parametrize(
    ("shape", "page"),
    [
        (payloads.plain, list),
        (payloads.x_v1, lambda items: {"statuses": items, "score": 9}),
        (payloads.x_v2_tweet, lambda items: {"data": items, "score": 9}),
        (payloads.reddit, lambda items: payloads.reddit_listing(*items)),
        (payloads.bluesky_view, lambda items: {"posts": items}),
        (payloads.mastodon, lambda items: {"statuses": items}),
        (payloads.youtube, lambda items: payloads.youtube_thread(*items)),
    ],
)
def test_each_post_of_a_page_has_its_own_sentiment(shape, page):
    items = [shape() | {"score": 0}, shape(), shape() | {"score": "positive"}]
    assert [post.polarity for post in posts_of(read(page(items), polarity="score"))] == [0, None, "positive"]


def test_a_topics_own_sentiment_wins_over_the_options():
    settings = ReadSettings(polarity_field="a", feeds={"own": {"polarity": "b", "polarity-scale": "unit"}})
    posts = [Reader(settings.feed(topic)).read({"text": TEXT, "a": -1, "b": 1}) for topic in ("own", "other")]
    assert [(post.polarity, post.polarity_scale) for post in posts] == [(1, "unit"), (-1, "signed")]


@pytest.mark.parametrize("rounded", [8.1234567890123e17, 2.0**53, "8.12E+017", "8,12E+17", "1.4E18", "1E+18"])
def test_a_rounded_id_is_left_out_with_one_warning(rounded, caplog):
    assert read([{"text": TEXT, "id": rounded, "parent_id": rounded}] * 2) == [Post(TEXT)] * 2
    assert len(caplog.records) == 1


@pytest.mark.parametrize(("exact", "text"), [(71.0, "71"), (2**70, str(2**70)), ("1e45", "1e45"), ("1.5", "1.5")])
def test_an_exact_id_is_kept(exact, text):
    assert read({"text": TEXT, "id": exact}).id == text


def test_a_scale_with_no_sentiment_to_apply_to_is_refused(score):
    result = score("--polarity-scale", "stars", content=json.dumps({"text": TEXT}))
    assert (result.status, result.lines) == (2, [])
    assert "without --polarity-field" in result.errors
