"""Enrich mode gives consumers the original record and its flag together."""

import json

import pytest

from feeds.payloads import EVENTS, PAGES, SHAPES, TEXT, plain
from feeds.records import record


def enriched(pipeline, value, **fields):
    [outcome] = pipeline.process([record(value, **fields)])
    [message] = outcome.messages
    assert message.key == b"own-key"
    return message.value


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_the_record_gains_the_flag_that_flags_mode_would_write(pipeline, enriching, shape):
    flag = json.loads(pipeline.process([record(shape())])[0].messages[0].value)
    assert json.loads(enriched(enriching, shape())) == shape() | {"deadpan": flag}


def test_the_records_own_bytes_are_untouched(enriching):
    value = b'{ "n": 1.10000000000000000001, "big": 1e999,\n "text": "cut \\ud83d", "note": "deadpan" }'
    assert enriched(enriching, b"\xef\xbb\xbf" + value.replace(b"deadpan", b"x") + b"\n").startswith(
        value.replace(b"deadpan", b"x")[:-1] + b',"deadpan":{'
    )
    assert enriched(enriching, value).startswith(b'{"n":1.10000000000000000001,"big":1e999,"text":"cut \\ud83d"')


def test_a_stray_byte_in_an_unread_field_is_passed_on(enriching):
    assert enriched(enriching, b'[{"text": "a", "bio": "\xff"}]').startswith(b'[{"text": "a", "bio": "\xff","deadpan":')


def test_enriching_twice_replaces_the_flag(enriching):
    once = enriched(enriching, plain() | {"inner": {"deadpan": 1}})
    twice = enriched(enriching, once, offset=18)
    names = [name for name, _ in json.loads(twice, object_pairs_hook=list)]
    assert names == ["id", "text", "lang", "inner", "deadpan"]
    assert json.loads(twice)["inner"] == {"deadpan": 1}
    assert json.loads(twice)["deadpan"]["source"]["offset"] == 18


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_a_page_keeps_its_shape(enriching, page):
    written = json.loads(enriched(enriching, page))
    flags = [item.pop("deadpan") for item in written] if isinstance(page, list) else written.pop("deadpan")
    assert ([flag["id"] for flag in flags], written) == (["1", "2"], page)


def test_each_item_of_an_array_gets_its_own_flags(enriching):
    event, page, post = json.loads(enriched(enriching, [EVENTS["x_v1 limit"], PAGES["x_v2"], plain(id="3")]))
    assert event == EVENTS["x_v1 limit"]
    assert [flag["id"] for flag in [*page["deadpan"], post["deadpan"]]] == ["1", "2", "3"]


def test_values_that_are_not_objects_become_objects(make_pipeline):
    pipeline = make_pipeline(mode="enrich", enrich_field="irony", feeds={"sms": {"format": "text"}, "s": {"text": "$"}})
    assert json.loads(enriched(pipeline, TEXT.encode(), topic="sms"))["text"] == TEXT
    assert list(json.loads(enriched(pipeline, TEXT, topic="s"))) == ["value", "irony"]


def test_each_flag_can_carry_its_posts_text(make_pipeline):
    pipeline = make_pipeline(mode="enrich", enrich_text=True)
    for shape in SHAPES.values():
        assert json.loads(enriched(pipeline, shape()))["deadpan"]["text"] == TEXT
    page = {"data": [{"id": "1", "text": 'A "cut" \ud83d'}, {"id": "2", "text": "Second"}], "meta": {"result_count": 2}}
    assert [flag["text"] for flag in json.loads(enriched(pipeline, page))["deadpan"]] == ['A "cut" ?', "Second"]


def test_the_worker_forwards_everything_in_order_with_its_envelope(kafka, topics, start_worker):
    values = [plain(id="1"), EVENTS["bluesky delete"], None, b"not JSON", SHAPES["x_v1"](id="2")]
    envelope = {"key": b"k", "headers": [("own", b"header")], "timestamp": 1_790_000_000_000}
    kafka.produce(topics["topics"], values, **envelope)
    start_worker(**topics, mode="enrich").until(lambda: kafka.size(topics["output"]) == 4, "four records")
    written = kafka.read(topics["output"])
    assert [json.loads(written[place].value())["deadpan"]["id"] for place in (0, 3)] == ["1", "2"]
    assert [one.value() for one in written[1:3]] == [json.dumps(values[1]).encode(), None]
    for one in written:
        assert {"key": one.key(), "headers": one.headers(), "timestamp": one.timestamp()[1]} == envelope
    assert [one.value() for one in kafka.read(topics["dead_letter"], 1)] == [b"not JSON"]
