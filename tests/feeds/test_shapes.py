"""Each known feed is read with no configuration."""

import json

import pytest

from deadpan.errors import BadRecordError
from deadpan.records.post import Post
from feeds import payloads
from feeds.payloads import CUT, EVENTS, PAGES, PARENT, TEXT, bluesky_uri
from feeds.records import record

RETWEET_V2 = {
    "data": payloads.x_v2_tweet(f"RT @ada: {CUT}", referenced_tweets=[{"type": "retweeted", "id": "99"}]),
    "includes": {"tweets": [payloads.x_v2_tweet(CUT, "99", note_tweet={"text": payloads.escaped(TEXT)})]},
}
MASTODON = Post(TEXT, "101", "en", parent_id="100", lang_is_hint=True)
POSTS = {
    "plain": (payloads.plain(), Post(TEXT, "101", "en")),
    "plain with every field": (
        {"text": "a &amp; b", "id": 5, "lang": "ES_mx", "country": "mx", "parent_id": 4, "context": PARENT},
        Post("a &amp; b", "5", "ES_mx", "mx", "4", PARENT),
    ),
    "plain with other feeds' names": (
        {"text": TEXT, "data": [[1]], "kind": "t1", "body": "b", "place": 1, "delete": {}, "content": "c", "did": 2},
        Post(TEXT),
    ),
    "x_v1": (
        payloads.x_v1(place={"country_code": "GB"}, in_reply_to_status_id_str="100"),
        Post(TEXT, "101", "en", "GB", "100"),
    ),
    "x_v1 with plain fields added": (
        payloads.x_v1(country="MX", context=PARENT, in_reply_to_status_id_str="100"),
        Post(TEXT, "101", "en", "MX", "100", PARENT),
    ),
    "x_v1 classic": ({"id_str": "101", "id": 1e2, "text": "a &lt; b", "lang": "en"}, Post("a < b", "101", "en")),
    "x_v1 rest": ({"id_str": "101", "full_text": payloads.escaped(TEXT)}, Post(TEXT, "101")),
    "x_v1 retweet": (payloads.x_v1(CUT, retweeted_status=payloads.x_v1(id="99")), Post(TEXT, "101", "en")),
    "x_v1 quote": (
        payloads.x_v1(quoted_status=payloads.x_v1(PARENT, "99")),
        Post(TEXT, "101", "en", None, "99", PARENT),
    ),
    "x_v2": (payloads.x_v2(), Post(TEXT, "101", "en", "GB", "100", PARENT)),
    "x_v2 bare": (payloads.x_v2_tweet(), Post(TEXT, "101", "en")),
    "x_v2 retweet of a long post": (RETWEET_V2, Post(TEXT, "101", "en")),
    "reddit": (payloads.reddit(), Post(TEXT, "t1_101", parent_id="t1_100")),
    "reddit wrapped": ({"kind": "t1", "data": payloads.reddit()}, Post(TEXT, "t1_101", parent_id="t1_100")),
    "reddit archive": (payloads.reddit(name=None), Post(TEXT, "101", parent_id="100")),
    "reddit under a title": (
        payloads.reddit(parent_id="t3_9", link_title=PARENT),
        Post(TEXT, "t1_101", parent_id="t3_9", context=PARENT),
    ),
    "reddit deleted": (payloads.reddit("[deleted]"), Post("", "t1_101", parent_id="t1_100")),
    "reddit submission": ({"name": "t3_9", "title": "A", "selftext": "B", "subreddit": "x"}, Post("A\nB", "t3_9")),
    "bluesky": (payloads.bluesky(), Post(TEXT, bluesky_uri("101"), "en", None, bluesky_uri("100"), lang_is_hint=True)),
    "mastodon": (payloads.mastodon(), MASTODON),
    "mastodon boost": (payloads.mastodon("", lang=None, reblog=payloads.mastodon(id="99")), MASTODON),
    "mastodon streamed": ({"event": "update", "payload": json.dumps(payloads.mastodon())}, MASTODON),
    "mastodon markup": (
        {"content": '<p>a<br />b <a href="https://x.example">#<span>c</span></a></p><p>/s</p>', "account": {}},
        Post("a\nb #c\n/s", lang_is_hint=True),
    ),
    "youtube": (payloads.youtube(parentId="100"), Post(TEXT, "101", parent_id="100")),
    "youtube without the original": (payloads.youtube(textOriginal=None), Post(TEXT, "101")),
}


@pytest.mark.parametrize(("payload", "post"), POSTS.values(), ids=POSTS)
def test_a_payload_gives_its_whole_text_and_its_fields(pipeline, payload, post):
    assert pipeline.read(record(payload)) == [post]


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_a_page_gives_a_flag_for_each_post(pipeline, page):
    [outcome] = pipeline.process([record(page)])
    assert [(key, json.loads(value)["id"]) for key, value in outcome.messages] == [(b"1", "1"), (b"2", "2")]
    assert [post.text for post in pipeline.read(record(page))] == [TEXT, TEXT]


@pytest.mark.parametrize("event", EVENTS.values(), ids=EVENTS)
def test_an_event_that_is_no_post_is_passed_over(pipeline, event):
    [outcome] = pipeline.process([record(event)])
    assert (outcome.kind, list(outcome.messages)) == ("ignored", [])


@pytest.mark.parametrize(
    "document",
    [{}, [], [1], "text", None, 5, {"id": 1}, {"body": "hi"}, {"content": "hi"}, {"data": {"a": 1}}, {"delete": True}],
    ids=json.dumps,
)
def test_an_unknown_shape_is_refused_and_never_passed_over(pipeline, document):
    with pytest.raises(BadRecordError, match=r"known feed|JSON object"):
        pipeline.read(record(json.dumps(document).encode()))


def test_an_app_setting_yields_to_detection_but_a_declared_language_does_not(pipeline):
    text = "Qué maravilla, otra vez se ha cancelado el tren de la mañana y me toca esperar bajo la lluvia"
    outcomes = pipeline.process([record(shape(text)) for shape in (payloads.bluesky, payloads.mastodon, payloads.x_v1)])
    assert [outcome.flags[0].lang for outcome in outcomes] == ["es", "es", "en"]
