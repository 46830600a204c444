"""`check`, `replay`, backfills, and following a topic."""

import asyncio
import json
import time
from datetime import UTC, datetime

from redis import Redis

from deadpan.kafka.producing import producer
from deadpan.kafka.settings import ConnectionSettings
from deadpan.kafka.tools.reader import follow
from deadpan.pipeline import Pipeline
from deadpan.store import FlagStore
from servers.process import HOST, free_ports


def deletion(post_id):
    return {"delete": {"status": {"id": int(post_id), "id_str": post_id, "user_id": 3, "user_id_str": "3"}}}


def test_a_wrong_mapping_pauses_its_topic_and_check_and_replay_put_it_right(flow, kafka, command, tmp_path):
    count = 20_000
    flow.send(*({"id": number, "msg": {"words": "Oh great"}} for number in range(count)), headers=[("b3", b"1")])
    worker = flow.start()
    worker.until(lambda: flow.events(worker, "topic_paused"), "the pause")
    assert worker.stop() == 0
    assert 1000 <= flow.committed == kafka.size(flow.dead_letter) < count
    status, printed = command("check", **flow.options)
    assert status == 1 and f"FAIL  input {flow.input}" in printed

    config = tmp_path / "deadpan.toml"
    config.write_text(f'[feeds."{flow.input}"]\ntext = "msg.words"\nid = "id"\n')
    status, printed = command("check", **flow.options, config=config)
    assert status == 0 and f"id='{count - 1}' text='Oh great'" in printed
    assert command("replay", **flow.options, config=config) == (0, f"{flow.committed} replayed, 0 still bad\n")
    assert command("replay", **flow.options, config=config) == (0, "0 replayed, 0 still bad\n")
    flow.wait_done(flow.start(config=config))
    flags = kafka.read(flow.output)
    assert [json.loads(flag.value())["source"]["offset"] for flag in flags] == list(range(count))
    assert flags[0].headers() == [("b3", b"1")]
    assert kafka.size(flow.input) == count


def test_replay_brings_back_no_post_that_was_deleted_since(new_flow, kafka, command, redis_url):
    def letter(key, value):
        """Leaves the record in the input, and its dead letter as a worker of the first release wrote it."""
        ours = {"topic": flow.input, "partition": 0, "offset": len(sent), "timestamp": now, "group": flow.group}
        headers = [(f"__deadpan.errors.{name}", str(field)) for name, field in ours.items()]
        flow.send(value, key=key, partition=0, timestamp=now)
        kafka.produce(flow.dead_letter, [value], key=key, headers=headers)
        sent.append(key)

    flow, sent, now = new_flow(2), [], int(time.time() * 1000)
    for name in (flow.output, flow.dead_letter):
        kafka.topic(name=name)
    for number in "12347":
        letter(f"key {number}", {"id": number, "text": "Oh great", "lang": "en"})
    letter("page", [{"id": number, "text": "Oh great", "lang": "en"} for number in "56"])
    flow.send(None, key="key 1", partition=0)
    flow.send(deletion("2"), {"id": "7", "text": "Edited"}, partition=0)
    flow.send(deletion("3"), deletion("6"), partition=1, key="notice")

    status, printed = command("replay", **flow.options, mode="enrich", redis=redis_url, redis_parents=True)
    assert (status, printed) == (
        0,
        "2 replayed, 0 still bad\n4 passed over, because they were deleted or replaced since\n",
    )
    written = kafka.read(flow.output)
    assert [record.key() for record in written] == [b"key 4", b"page", b"notice"]
    assert json.loads(written[-1].value()) == deletion("6")
    with FlagStore(redis_url) as store:
        assert [flag.id for flag in store.get_many(flow.input, list("1234567")) if flag] == ["4", "5", "6"]
    with Redis.from_url(redis_url) as redis:
        assert [number for number in "1234567" if redis.get(f"deadpan:text:{flow.input}:{number}")] == ["4", "5"]


def test_a_backfill_brings_back_no_text_that_was_blanked_or_deleted_beside_another_deletion(new_flow, kafka, command):
    def post(post_id, text="Oh great"):
        return {"id": post_id, "text": text, "lang": "en"}

    flow, old = new_flow(2), int(time.time() * 1000) - 60_000
    flow.send(post("1"), post("2"), post("3"), [post("4"), post("5")], partition=0, timestamp=old)
    flow.send(post("3", ""), partition=1, timestamp=old - 1)  # Its text came later.
    flow.send(post("1", ""), partition=1)
    flow.send(post("2", ""), [deletion("5"), post("6")], deletion("6"), partition=0)
    assert command("run", **flow.options, mode="enrich", since=old, until=old + 1)[0] == 0
    written = kafka.read_json(flow.output)
    assert (written[0]["id"], [item["id"] for item in written[1]]) == ("3", ["4", "5"])
    assert (written[2][0], written[3:]) == (deletion("5"), [deletion("6")])


def test_a_backfill_names_an_output_that_is_deleted_under_it(flow, command, monkeypatch):
    def process(pipeline, records):
        flow.delete(flow.output)
        return real(pipeline, records)

    real = Pipeline.process
    monkeypatch.setattr(Pipeline, "process", process)
    monkeypatch.setattr(producer, "TOPIC_CHECK_SECONDS", 0.1)
    flow.post(1)
    status, printed = command("run", **flow.options, since="2000-01-01", stall_timeout=20)
    assert status == 2 and f"{flow.output} was deleted" in printed


def test_a_backfill_flags_its_range_of_time_and_leaves_the_group_alone(new_flow, kafka, command):
    flow, noon = new_flow(3), int(time.time() // 60 - 60) * 60_000
    minutes = {"early": -1, "first": 0, "late": 10, "straggler": 5, "deleted": 6, "stray": -5, "last": 9}
    for name, minute in minutes.items():
        post = {"id": name, "text": "Oh great", "lang": "en"}
        flow.send(post, key=name, partition=int(name == "last"), timestamp=noon + 60_000 * minute)
    flow.send(None, key="deleted", partition=0)
    flow.send(b"bad", partition=2, timestamp=noon)

    since = datetime.fromtimestamp(noon / 1000, UTC).isoformat()
    status, printed = command("run", **flow.options, since=since, until=noon + 600_000)
    assert status == 0
    assert json.loads(printed.splitlines()[-1]).items() >= {"done": 3, "bad": 1, "deleted_since": 1}.items()
    assert sorted(flag["id"] for flag in kafka.read_json(flow.output)) == ["first", "last", "straggler"]
    assert (flow.committed, len(flow.letters())) == (0, 1)

    for bound, expected in ({"until": since}, ["early", "stray"]), ({"since": noon // 1000 + 600}, ["late"]):
        output = kafka.name()
        assert command("run", **flow.options | bound | {"output": output})[0] == 0
        assert sorted(flag["id"] for flag in kafka.read_json(output)) == expected
    assert "earlier than --until" in command("run", **flow.options, since=since, until=since)[1]
    assert "should be a time" in command("run", **flow.options, since="2026")[1]


def test_a_topic_can_be_followed_from_its_beginning(new_flow, kafka):
    async def read():
        values = []
        async for records in follow(ConnectionSettings(brokers=[kafka.address]), flow.input):
            values += [record.value for record in records]
            if values == [b"old"] and records:
                flow.send(b"new", partition=1)
            if len(values) == 2:
                break
        return values

    flow = new_flow(2)
    flow.send(b"old", partition=0)
    assert asyncio.run(asyncio.wait_for(read(), 30)) == [b"old", b"new"]


def test_replay_follows_pointers_and_keeps_what_is_still_bad_for_next_time(flow, kafka, command):
    kafka.topic(name=flow.dead_letter, config={"max.message.bytes": "2000"})
    kafka.produce(flow.dead_letter, [b"from elsewhere"])
    flow.send(b"plain words " * 500, b"more words", headers=[("__deadpan.errors.topic", b"forged")])
    flow.wait_done(flow.start())

    status, printed = command("replay", **flow.options)
    assert status == 1 and printed.startswith("0 replayed, 2 still bad") and "1 passed over" in printed
    options = flow.options | {"input_format": "text", "redis": f"redis://{HOST}:{free_ports(1)[0]}"}
    missed = "2 writes did not reach Redis; see `deadpan check`\n"
    assert command("replay", **options) == (0, f"2 replayed, 0 still bad\n{missed}")
    sources = [flag["source"] for flag in kafka.read_json(flow.output)]
    assert sorted((source["topic"], source["offset"]) for source in sources) == [(flow.input, 0), (flow.input, 1)]
    assert '"event":"redis_missed","writes":2' in command("run", **options, since="2000-01-01")[1]


def test_check_tries_everything_and_changes_nothing(new_flow, kafka, command, redis_url):
    flow = new_flow(2)
    flow.send({"text": "old"}, partition=0, timestamp=1000)
    flow.send({"text": "\x1b[2Jnew", "lang": "it"}, None, b"bad", partition=1)
    status, printed = command("check", **flow.options, redis=redis_url)
    assert status == 0 and "ok    redis" in printed and "'old'" not in printed
    assert "1:0 post lang='it' text='\\x1b[2Jnew'" in printed
    assert "1:1 passed over" in printed and "1:2 dead letter" in printed
    assert (flow.committed, kafka.partitions(flow.output)) == (0, [])

    nowhere = f"{HOST}:{free_ports(1)[0]}"
    wrong = {"topics": kafka.name(), "redis": f"redis://{nowhere}", "registry": f"http://{nowhere}"}
    status, printed = command("check", **flow.options | wrong)
    assert status == 1 and all(f"FAIL  {subject}" in printed for subject in wrong)


def test_check_says_ok_only_of_a_topic_that_yields_a_post(flow, command):
    status, printed = command("check", **flow.options)
    assert status == 0 and f"warn  input {flow.input}: it is empty" in printed
    flow.send(deletion("1"), None, {"text": " "})
    status, printed = command("check", **flow.options)
    assert status == 1 and f"FAIL  input {flow.input}: none of its latest records holds a post" in printed
    flow.send({"text": "at last"}, *[deletion("1")] * 50)
    status, printed = command("check", **flow.options)
    assert status == 0 and f"ok    input {flow.input}" in printed and "0:3 post text='at last'" in printed
