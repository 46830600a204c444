"""What the worker writes for each kind of record."""

import json
import random
import time

from confluent_kafka import murmur2

from servers.process import wait_until

TRACE = ("traceparent", b"00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01")
POST = {"text": "Lovely, the train is late again /s", "lang": "en"}


def test_flags_are_keyed_partitioned_stamped_and_traced(new_flow, kafka):
    flow, stamp = new_flow(5), int(time.time() * 1000) - 60_000
    flow.post(300, timestamp=stamp, headers=[TRACE, ("X-B3-TraceId", b"1"), ("session", b"private")], key=b"author")
    flow.send(POST, key=b"no id", partition=2)
    flow.send(POST, partition=3)
    worker = flow.start()
    flow.wait_done(worker)

    flags = {record.key(): record for record in kafka.read(flow.output)}
    assert flags.keys() == {*map(str.encode, flow.sent), b"no id", None}
    assert all(record.partition() == murmur2(key, 5) for key, record in flags.items() if key)
    assert {flags[id_.encode()].timestamp()[1] for id_ in flow.sent} == {stamp}
    assert flags[b"7"].headers() == [TRACE, ("X-B3-TraceId", b"1")]
    keyless = json.loads(flags[None].value())
    assert (keyless["action"], keyless["source"]["topic"], keyless["source"]["partition"]) == ("invert", flow.input, 3)
    assert worker.stop() == 0


def test_odd_posts_are_flagged_and_bad_records_are_dead_lettered_whole(flow, kafka):
    odd = [{"text": text} for text in ("", "🙃", "https://example.com", "a\nb\0c", "cut \ud83d", "a" * 40_000)]
    odd.append({"id": 2**63 - 1, "text": "hello there"})
    bad = [b"private words", b"", b"\xff\xfe", b'{"text": 5}', b'{"a": 1}', b"[" * 100_000]
    bad.append(json.dumps({"text": "a" * 40_001}).encode())
    headers = [("a", b"1"), ("a", None)]
    flow.send(*bad, None, *odd, key=b"key", headers=headers, timestamp=1_000_000)
    started = time.time() * 1000
    worker = flow.start(log_level="debug")
    flow.wait_done(worker)

    assert len(kafka.read(flow.output)) == len(odd)
    letters = flow.letters()
    assert [letter.value() for letter, _ in letters] == bad
    for offset, (letter, ours) in enumerate(letters):
        assert (letter.key(), letter.headers()[:2]) == (b"key", headers)
        assert letter.timestamp()[1] >= started
        assert (ours["topic"].decode(), int(ours["offset"]), ours["timestamp"]) == (flow.input, offset, b"1000000")
        assert ours["exception.message"]
    counts = [worker.metric("deadpan_records_total", outcome=kind) for kind in ("flagged", "bad", "tombstone")]
    assert counts == [len(odd), len(bad), 1]
    assert "private words" not in worker.log + worker.get("/metrics")[1]


def test_every_codec_is_read_even_with_a_header_name_that_is_not_utf8(flow):
    for codec in ("none", "gzip", "snappy", "lz4", "zstd"):
        config = {"compression.type": codec}
        flow.post(50, config)
        flow.post(50, config, headers=[(b"\xff\xfe", b"value")])
    flow.wait_done(flow.start(compression="lz4"))
    assert flow.flagged_ids() == flow.sent


def test_aborted_records_get_no_flag_and_markers_leave_no_lag(flow, kafka):
    producer = kafka.producer({"transactional.id": kafka.name("producer")})
    producer.init_transactions()
    for number in range(40):
        producer.begin_transaction()
        producer.produce(flow.input, json.dumps(POST | {"id": number}), headers=[(b"\xff", b"")] * (number == 20))
        producer.flush()
        (producer.abort_transaction if number % 2 else producer.commit_transaction)()
    worker = flow.start()
    worker.until(lambda: flow.committed == 80, "the commit past the last marker")
    assert flow.flagged_ids() == [str(number) for number in range(0, 40, 2)]
    assert worker.metric("deadpan_lag_records") == 0


def test_compaction_gaps_are_crossed_and_the_output_outlives_its_input(new_flow, kafka):
    flow = new_flow(config={"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0"})
    flow.post(1, key=b"first")
    flow.post(500, key=b"again")
    flow.post(1, key=b"last", timestamp=int(time.time() * 1000) + 1000)  # Late enough to close the segment.
    wait_until(lambda: len(kafka.read(flow.input)) == 3, "compaction")
    flow.wait_done(flow.start())
    assert flow.flagged_ids() == ["0", "500", "501"]
    assert flow.config_of(flow.output).items() >= {"cleanup.policy": "delete", "retention.ms": "-1"}.items()
    assert flow.config_of(flow.dead_letter)["retention.ms"] == str(7 * 24 * 3600 * 1000)


def test_created_topics_suit_their_input_and_hold_its_largest_record(new_flow, kafka):
    flow = new_flow(4, {"retention.ms": str(10**10), "max.message.bytes": str(3 << 20)})
    large, inflated = random.Random(0).randbytes((3 << 20) - 100), b"a" * (10 << 20)
    flow.send(large, partition=0)
    flow.send(inflated, partition=0, config={"compression.type": "gzip"})
    flow.wait_done(flow.start())
    assert [letter.value() for letter, _ in flow.letters()] == [large, inflated]
    for topic in (flow.output, flow.dead_letter):
        assert (len(kafka.partitions(topic)), flow.config_of(topic)["retention.ms"]) == (4, str(10**10))


def test_a_batch_that_inflates_without_bound_becomes_a_pointer(flow):
    flow.post(5)
    for codec in ("gzip", "lz4", "zstd"):
        flow.send(bytes(70 << 20), config={"compression.type": codec, "message.max.bytes": 10**8})
        flow.post(5, {"compression.type": codec})
    flow.wait_done(flow.start())
    assert flow.flagged_ids() == flow.sent
    letters = [(int(ours["offset"]), b"inflates" in ours["exception.message"]) for _, ours in flow.letters()]
    assert letters == [(5, True), (11, True), (17, True)]


def test_what_is_too_large_becomes_a_dead_letter_or_a_pointer_and_the_rest_goes_on(flow, kafka):
    for name in (flow.output, flow.dead_letter):
        kafka.topic(name=name, config={"max.message.bytes": "3000"})
    flow.post(100)
    flow.send(POST | {"id": "9" * 900}, headers=[("baggage", b"b" * 1200)])
    flow.send(b"x" * 5000, key=b"k" * 5000)
    flow.send(b"small")
    flow.post(100)
    worker = flow.start()
    flow.wait_done(worker)

    assert flow.flagged_ids() == flow.sent
    letters = {int(ours["offset"]): (letter, ours) for letter, ours in flow.letters()}
    assert letters.keys() == {100, 101, 102}
    assert (letters[100][1]["stage"], json.loads(letters[100][0].value())["text"]) == (b"write", POST["text"])
    assert letters[101][1]["pointer"] == b"true"
    assert json.loads(letters[101][0].value()) == {"topic": flow.input, "partition": 0, "offset": 101}
    assert worker.metric("deadpan_dead_letter_pointers_total") == 1


def test_an_output_that_refuses_a_timestamp_or_a_missing_key_does_not_stop_the_stream(new_flow, kafka):
    flow, now = new_flow(config={"message.timestamp.after.max.ms": str(2**62)}), int(time.time() * 1000)
    kafka.topic(name=flow.output, config={"cleanup.policy": "compact", "message.timestamp.after.max.ms": "60000"})
    flow.post(1, timestamp=now - 5000)
    flow.post(1, timestamp=now + 10**10)
    flow.send(POST)
    flow.post(1, timestamp=now - 4000)
    flow.wait_done(flow.start())

    first, future, last = (record.timestamp()[1] for record in kafka.read(flow.output))
    assert (first, last) == (now - 5000, now - 4000)
    assert now <= future <= time.time() * 1000
    assert [b"compacted" in ours["exception.message"] for _, ours in flow.letters()] == [True]


def test_enrich_keeps_key_headers_timestamp_and_order_and_forwards_deletions(new_flow, kafka):
    flow, headers = new_flow(3), [("session", b"kept"), TRACE]
    delete = {"delete": {"status": {"id": 1, "id_str": "1", "user_id": 3, "user_id_str": "3"}}}
    producer, stamp = kafka.producer(), int(time.time() * 1000) - 60_000
    for number in range(600):
        value = {0: None, 1: json.dumps(delete)}.get(number % 50, json.dumps(POST | {"id": number, "more": [1]}))
        key = None if number % 7 == 3 else str(number)
        producer.produce(flow.input, value, key, number % 3, timestamp=stamp + number, headers=headers)
    producer.flush()
    flow.wait_done(flow.start(mode="enrich"))

    inputs, outputs = (
        sorted(kafka.read(topic), key=lambda record: (record.partition(), record.offset()))
        for topic in (flow.input, flow.output)
    )
    for before, after in zip(inputs, outputs, strict=True):
        for part in ("partition", "key", "headers", "timestamp"):
            assert getattr(after, part)() == getattr(before, part)()
        if b"more" in (before.value() or b""):
            enriched = json.loads(after.value())
            assert enriched.pop("deadpan")["action"] == "invert"
            assert enriched == json.loads(before.value())
        else:
            assert after.value() == before.value()


def test_a_pattern_finds_new_topics_but_never_our_own_and_each_may_have_its_output(kafka, start_worker, tmp_path):
    stem = kafka.name("feed")
    first, output, other, dead = kafka.topic(name=f"{stem}-a"), f"{stem}-out", f"{stem}-other", f"{stem}-dead"
    config = tmp_path / "deadpan.toml"
    config.write_text(f'[feeds."{stem}-b*"]\noutput = "{other}"\n')
    kafka.produce(first, [POST, b"bad"])
    worker = start_worker(topic_pattern=f"{stem}-.*", output=output, dead_letter=dead, group=stem, config=config)
    kafka.read(output, 1)
    second = kafka.topic(name=f"{stem}-b", partitions=2)
    kafka.produce(second, [POST])

    assert [flag["source"]["topic"] for flag in kafka.read_json(other, 1)] == [second]
    assert worker.metric("deadpan_assigned_partitions") == 3
    assert worker.stop() == 0
    assert [kafka.size(topic) for topic in (output, other, dead)] == [1, 1, 1]
