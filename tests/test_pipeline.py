"""Keys, positions, limits, odd posts and mappings."""

import json

import pytest
from pydantic import ValidationError

from deadpan.pipeline_settings import PipelineSettings
from deadpan.records.post import Post
from feeds.payloads import PARENT, SHAPES, TEXT, plain, youtube, youtube_thread
from feeds.records import record

ODD_TEXTS = ["", " ", "🙃", "https://t.example/a", "a\nb\r\nc", "a\0b", "cut \ud83d", "\ude43", "&#" + "9" * 5000]


def only(pipeline, value, **fields):
    [outcome] = pipeline.process([record(value, **fields)])
    return outcome


def nested(levels, filler=""):
    return b'{"text": %b, "x": %b1%b}' % (json.dumps(filler).encode(), b"[" * (levels - 1), b"]" * (levels - 1))


def test_outcomes_keep_the_order_of_a_mixed_batch(pipeline):
    values = [plain(id="a"), None, b"{", {"limit": {"track": 1}}, plain(id="b")]
    outcomes = pipeline.process([record(value, offset=offset) for offset, value in enumerate(values)])
    assert [outcome.kind for outcome in outcomes] == ["flagged", "tombstone", "bad", "ignored", "flagged"]
    assert [len(outcome.messages) for outcome in outcomes] == [1, 0, 0, 0, 1]
    [message] = outcomes[4].messages
    assert message.key == b"b"
    assert json.loads(message.value)["source"] == {"topic": "posts", "partition": 3, "offset": 4}


@pytest.mark.parametrize("fields", [{}, {"id": None}, {"id": ""}])
def test_without_an_id_the_position_and_the_inputs_key_stand_in(pipeline, fields):
    outcome = only(pipeline, {"text": TEXT, **fields})
    assert (outcome.flags[0].id, outcome.messages[0].key) == ("posts:3:17", b"own-key")


def test_posts_of_one_page_never_share_a_position(pipeline):
    assert [flag.id for flag in only(pipeline, [{"text": TEXT}] * 2).flags] == ["posts:3:17#1", "posts:3:17#2"]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *((str(number), str(number)) for number in (0, -1, 2**53 + 1, 2**63 - 1, 2**64 - 1, 2**64, 10**40 + 1)),
        ("42.0", "42"),
        ("1.5", "1.5"),
        ('"007"', "007"),
        ('"ñ\\u0000"', "ñ\0"),
        ('"\\ud83d"', "\\ud83d"),
    ],
)
@pytest.mark.parametrize("text", ["fine", "cut \\ud83d"])
def test_ids_are_kept_exactly(pipeline, written, expected, text):
    [message] = only(pipeline, f'{{"id": {written}, "text": "{text}"}}'.encode()).messages
    assert message.key.decode() == json.loads(message.value)["id"] == expected


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_odd_but_ordinary_posts_get_a_flag_in_every_shape(pipeline, shape):
    outcomes = pipeline.process([record(shape(text)) for text in [*ODD_TEXTS, "é" * 40_000]])
    assert {json.loads(outcome.messages[0].value)["status"] for outcome in outcomes} == {"scored", "skipped"}


@pytest.mark.parametrize(
    "value",
    [
        b'\xef\xbb\xbf{"text": "a"}',
        b'{"text": "a", "lang": NaN, "score": Infinity}',
        b'{"text": "a", "size": 1e999, "data": 1e999}',
        b'{"text": "a\xed\xa0\xbd"}',
        b'{"text": "a", "lang": "\\ud83d", "country": "\\ud83d", "context": "\\ud83d", "parent_id": "\\ud83d"}',
        b'{"text": "a", "lang": "es-\\ud83d"}',
        b'{"text": "a", "\\ud83d": 1}',
    ],
)
def test_what_ordinary_producers_write_is_read(pipeline, value):
    assert json.loads(only(pipeline, value).messages[0].value)["id"] == "posts:3:17"


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (b"", "not JSON"),
        (b"secret words", "not JSON"),
        (b'{"text": "secret"} {}', "not JSON"),
        (b'{"text": "secret \xff"}', "not UTF-8"),
        (b"\0\0\0\0\1secret", "--registry"),
        ({"text": ["secret"]}, "$.text"),
        ({"text": "secret", "id": True}, "$.id"),
        ({"text": "secret", "id": {"secret": 1}}, "$.id"),
        ({"text": "secret", "lang": 5}, "$.lang"),
        ({"data": {"id": "1", "text": 5}}, "$.data.text"),
        (b'{"text": "secret", "id": %b}' % (b"9" * 5000), "digits"),
        ({"text": "s" * 40_001}, "40,000"),
        ({"text": "secret", "context": "s" * 40_001}, "40,000"),
        (nested(65), "64 levels"),
        (nested(65, '\\"]]]}}}\\'), "64 levels"),
        ({"kind": "youtube#comment", "snippet": "secret \ud83d"}, "wrong type"),
        (youtube_thread(youtube("s" * 40_000), *[youtube("secret")] * 400), "16,000,000"),
        (b"[" * 1_000_000, "64 levels"),
        (b'{"text": "secret"}'.ljust(2**20 + 1), "1 MiB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_record_gets_a_reason_that_does_not_quote_it(pipeline, value, cause):
    outcome = only(pipeline, value)
    assert outcome.kind == "bad"
    assert cause in outcome.reason
    assert "secret" not in outcome.reason


@pytest.mark.parametrize(
    "value",
    [nested(64), nested(64, '\\"[[[{{{\\' * 50), {"text": "a", "x": [[]] * 500}, b'{"text": "a"}'.ljust(2**20)],
    ids=["deep", "brackets in text", "wide", "large"],
)
def test_a_record_at_a_limit_is_read(pipeline, value):
    assert only(pipeline, value).kind == "flagged"


def test_each_topic_is_read_by_its_own_table(make_pipeline):
    reviews = {
        "text": ["review.long", "review.parts[0].body"],
        "id": "$.key",
        "lang": 'meta["user.lang"]',
        "country": "meta.places.0",
        "parent-id": "thread.id",
        "context": "thread.title",
    }
    feeds = {"reviews.*": reviews, "reviews.sms": {"format": "text", "default_lang": "it"}, "pages": {"posts": "rows"}}
    pipeline = make_pipeline(feeds=feeds, default_lang="es-MX")
    review = {
        "key": 2**70,
        "review": {"long": "", "parts": [{"body": TEXT}]},
        "meta": {"user.lang": "en", "places": ["GB"]},
        "thread": {"id": 4, "title": PARENT},
    }
    assert pipeline.read(record(review, topic="reviews.eu")) == [
        Post(TEXT, str(2**70), "en", "GB", "4", PARENT, default_lang="es-MX")
    ]
    assert pipeline.read(record(b'{"text": 1}', topic="reviews.sms")) == [Post('{"text": 1}', default_lang="it")]
    assert len(pipeline.read(record({"rows": [plain(), plain()]}, topic="pages"))) == 2
    assert "no text at `review.long` or `review.parts[0].body`" in only(pipeline, plain(), topic="reviews.eu").reason
    assert "no array at `rows`" in only(pipeline, plain(), topic="pages").reason
    flag = only(pipeline, {"text": "Qué bien, otra vez lunes", "lang": "es"}).flags[0]
    assert (flag.lang, flag.variant) == ("es", "MX")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"feeds": {"t": {"text": "a..b"}}}, "should be a path"),
        ({"feeds": {"t": {"txet": "a"}}}, "txet"),
        ({"feeds": {"t": {"format": "text", "id": "a"}}}, "no fields"),
        ({"default_lang": "Spanish"}, "language tag"),
        ({"output_format": "avro"}, "needs --registry"),
        ({"output_format": "avro", "mode": "enrich"}, "plain JSON"),
        ({"redis_parents": True}, "needs --redis"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_record(options, cause):
    with pytest.raises(ValidationError, match=cause):
        PipelineSettings(**options)
