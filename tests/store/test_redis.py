"""Flags and parents' text in a real Redis, which may fail without harm to the stream."""

import json
import logging
import random
import signal
import uuid
from dataclasses import asdict

import pytest
from redis import Redis

from deadpan.errors import DeadpanError
from deadpan.store import FlagStore
from feeds import payloads
from feeds.payloads import EVENTS, PARENT, TEXT, plain
from feeds.records import record
from fixtures.services import running
from servers.process import wait_until
from servers.redis_server import RedisServer

REPLY = plain() | {"parent_id": 100}


@pytest.fixture
def prefix():
    return uuid.uuid4().hex


@pytest.fixture
def with_parents(make_pipeline, prefix):
    def make(url, **options):
        pipeline = make_pipeline(redis=url, redis_prefix=prefix, redis_parents=True, **options)
        pipeline.classifier.uses_context = True  # Whether or not today's weights do.
        return pipeline

    return make


def contexts(pipeline, *records):
    return [outcome.reading.context for outcome in pipeline.process(records) if outcome.flags]


def test_flags_are_kept_by_topic_and_id_for_a_while_and_text_is_not(make_pipeline, redis_url, prefix):
    pipeline = make_pipeline(redis=redis_url, redis_prefix=prefix, redis_ttl=600)
    batch = [
        record(plain(id=7), topic="a"),
        record(plain("", id="7"), topic="b"),
        record(plain(id="ñ:\r\n%d"), topic="a"),
    ]
    first, second, third = (outcome.flags[0] for outcome in pipeline.process(batch))
    pipeline.close()
    with FlagStore(redis_url, prefix) as store, Redis.from_url(redis_url) as redis:
        assert store.get_many("a", [7, "8", "ñ:\r\n%d", b"7"]) == [first, None, third, first]
        assert (store.get("b", "7"), store.get_many("a", [])) == (second, [])
        assert len(redis.keys(f"{prefix}:flag:*")) == pipeline.redis_counts["written"] == 3
        keys = redis.keys(f"{prefix}:*")
        assert all(0 < redis.ttl(key) <= 600 and b"rain" not in redis.get(key) for key in keys)


def test_a_reply_meets_its_parent_from_any_batch_or_worker_of_its_topic(with_parents, redis_url, prefix):
    pipeline = with_parents(redis_url, redis_parent_ttl=60)
    assert contexts(pipeline, record(plain(PARENT, "100")), record(REPLY)) == [None, PARENT]
    later = [record(REPLY), record(REPLY, topic="other"), record(REPLY | {"context": "own"})]
    assert contexts(pipeline, *later) == [PARENT, None, "own"]
    assert contexts(with_parents(redis_url), record(REPLY)) == [PARENT]
    assert [pipeline.redis_counts[name] for name in ("parents_found", "parents_unknown", "parent_misses")] == [2, 1, 0]
    with Redis.from_url(redis_url) as redis:
        assert 0 < redis.ttl(f"{prefix}:text:posts:100") <= 60


@pytest.mark.parametrize(
    ("shape", "deletion"),
    [
        (payloads.x_v1, record(EVENTS["x_v1 delete"])),
        (payloads.x_v2, record(EVENTS["x_v2 delete"])),
        (payloads.bluesky, record(EVENTS["bluesky delete"])),
        (payloads.mastodon, record(EVENTS["mastodon delete"])),
        (payloads.reddit, record(payloads.reddit("[deleted]", "100"))),
        (plain, record(None, key=b"100")),
    ],
    ids=["x_v1", "x_v2", "bluesky", "mastodon", "reddit", "tombstone"],
)
def test_text_is_removed_when_the_feed_deletes_the_post(with_parents, redis_url, prefix, shape, deletion):
    pipeline = with_parents(redis_url)
    with Redis.from_url(redis_url) as redis:
        pipeline.process([record(shape(PARENT + "\ud83d", "100"))])
        wait_until(lambda: redis.keys(f"{prefix}:text:*"), "the text")
        pipeline.process([deletion])
        pipeline.process([record(shape(PARENT, "100")), deletion])
        pipeline.close()
        assert redis.keys(f"{prefix}:text:*") == []


def test_a_deletion_outlasts_a_time_when_redis_refuses_writes(with_parents, own_redis, prefix):
    pipeline = with_parents(own_redis.url)
    with Redis.from_url(own_redis.url) as redis:
        pipeline.process([record(plain(PARENT, "100"))])
        wait_until(lambda: pipeline.redis_counts["written"] == 2, "the text and the flag")
        redis.config_set("min-replicas-to-write", 1)
        pipeline.process([record(EVENTS["x_v1 delete"]), record(plain())])
        wait_until(lambda: pipeline.redis_counts["write_misses"] == 2, "the misses")
        assert contexts(pipeline, record(REPLY)) == [None]
        redis.config_set("min-replicas-to-write", 0)
        wait_until(lambda: not redis.exists(f"{prefix}:text:posts:100"), "the deletion")


def stored_offset(pipeline, url, prefix):
    pipeline.close()
    with FlagStore(url, prefix) as store:
        return store.get("posts", "101").source.offset


@pytest.mark.parametrize(
    ("arrivals", "winner"),
    [
        pytest.param([(0, 5, 1000), (0, 9, 2000)], 9, id="an edit"),
        pytest.param([(0, 9, 1000), (0, 5, 1000)], 9, id="a replayed record"),
        pytest.param([(0, 5, 2000), (0, 9, 1000)], 9, id="an edit from a slow clock"),
        pytest.param([(1, 2, 2000), (0, 9, 1000)], 2, id="a partition that lags"),
        pytest.param([(0, 9, 1000), (0, 2, 2000)], 2, id="a topic made again"),
    ],
)
def test_the_latest_records_flag_wins_in_any_order_of_arrival(make_pipeline, redis_url, prefix, arrivals, winner):
    for partition, offset, timestamp in arrivals:
        pipeline = make_pipeline(redis=redis_url, redis_prefix=prefix)
        pipeline.process([record(plain(), partition=partition, offset=offset, timestamp=timestamp)])
        offset = stored_offset(pipeline, redis_url, prefix)
    assert offset == winner


def test_a_record_that_is_scored_again_replaces_its_flag(make_pipeline, redis_url, prefix):
    for options in ({}, {"polarity_field": "mood"}):
        pipeline = make_pipeline(redis=redis_url, redis_prefix=prefix, **options)
        pipeline.process([record(plain() | {"mood": -1})])
        pipeline.close()
    with FlagStore(redis_url, prefix) as store:
        assert store.get("posts", "101").polarity == -1


def test_edits_and_deletions_in_any_order_leave_each_posts_last_state(with_parents, redis_url, prefix):
    seeded, last, records = random.Random(3), {}, []
    for moment in range(1, 1500):
        post_id = str(seeded.randrange(200))
        last[post_id] = text = seeded.choice([f"Version {moment}", None])
        place = {"partition": seeded.randrange(3), "offset": moment, "timestamp": moment}
        records.append(record(text and plain(text, post_id), key=post_id.encode(), **place))
    seeded.shuffle(records)
    pipeline = with_parents(redis_url)
    pipeline.process(records[:900])
    pipeline.process(records[900:])
    pipeline.close()
    with Redis.from_url(redis_url, decode_responses=True) as redis:
        assert redis.mget([f"{prefix}:text:posts:{post_id}" for post_id in last]) == list(last.values())


def test_a_full_redis_erases_serves_and_says_truly_how_it_is(with_parents, own_redis, prefix, caplog):
    caplog.set_level(logging.INFO, "deadpan.store")
    pipeline = with_parents(own_redis.url)
    with Redis.from_url(own_redis.url) as redis, FlagStore(redis, prefix) as store:
        pipeline.process([record(plain(PARENT, post_id)) for post_id in ("100", "kept", "edited")])
        wait_until(lambda: pipeline.redis_counts["written"] == 6, "the texts and the flags")
        redis.config_set("maxmemory", 1)
        edit, deletion = record(plain("Lovely /s", "edited"), offset=18), record(EVENTS["x_v1 delete"], offset=19)
        pipeline.process([edit, deletion, record(plain(PARENT, "kept"))])
        wait_until(lambda: pipeline.redis_counts["write_misses"] == 4, "the misses")
        assert redis.keys(f"{prefix}:text:*") == [f"{prefix}:text:posts:kept".encode()]
        assert [flag and flag.id for flag in store.get_many("posts", ["kept", "edited"])] == ["kept", None]
        wait_until(lambda: contexts(pipeline, record(plain() | {"parent_id": "kept"})) == [PARENT], "a look-up", 5)

        for limit, count in [(0, "written"), (1, "write_misses")] * 2 + [(0, "written")]:
            assert [line.levelname for line in caplog.records] == ["WARNING"]
            redis.config_set("maxmemory", limit)
            before = pipeline.redis_counts[count]
            pipeline.process([record(plain())])
            wait_until(lambda count=count, before=before: pipeline.redis_counts[count] >= before + 2, count)
        wait_until(lambda: caplog.messages[1:] == ["Redis takes writes again"], "the recovery")
        redis.config_set("maxmemory", 1)
        pipeline.process([record(plain())])
        wait_until(lambda: len(caplog.messages) == 3 and "maxmemory" in caplog.messages[2], "the second warning")


def test_a_flag_whose_replacement_was_missed_is_erased(make_pipeline, own_redis):
    pipeline = make_pipeline(redis=own_redis.url)
    with Redis.from_url(own_redis.url) as redis, FlagStore(redis) as store:
        pipeline.process([record(plain())])
        wait_until(lambda: store.get("posts", "101"), "the flag")
        redis.save()
        own_redis.kill()
        pipeline.process([record(plain("Lovely /s"), offset=18)])
        wait_until(lambda: pipeline.redis_counts["write_misses"] == 1, "the miss")
        own_redis.start()
        assert "keys loaded: 2" in own_redis.log.read_text()
        wait_until(lambda: store.get("posts", "101") is None, "the erasure")


@pytest.mark.parametrize(
    "rights",
    [
        "~* +set +del +mget +ping",
        "~* +set +del +mget +ping +eval",
        "~*:flag:* ~*:text:* +@all",
    ],
)
def test_a_user_that_may_not_run_the_script_still_stores_and_erases(with_parents, own_redis, prefix, rights, caplog):
    with Redis.from_url(own_redis.url) as redis, FlagStore(redis, prefix) as store:
        redis.execute_command(f"ACL SETUSER worker on >word {rights}")
        pipeline = with_parents(own_redis.url.replace("//", "//worker:word@"))
        pipeline.process([record(plain(PARENT, "100"))])
        assert contexts(pipeline, record(REPLY)) == [PARENT]
        pipeline.process([record(EVENTS["x_v1 delete"])])
        pipeline.close()
        assert [flag.id for flag in store.get_many("posts", ["100", "101"])] == ["100", "101"]
        assert redis.keys(f"{prefix}:text:*") == [f"{prefix}:text:posts:101".encode()]
    assert (pipeline.redis_counts["written"], pipeline.redis_counts["write_misses"]) == (4, 0)
    (warning,) = caplog.messages
    assert "EVAL" in warning and PARENT not in warning


def test_a_flag_of_the_first_release_is_read_whole_and_replaced(make_pipeline, redis_url, prefix, first_flags):
    with Redis.from_url(redis_url) as redis, FlagStore(redis, prefix) as store:
        for written in first_flags.json:
            redis.set(f"{prefix}:flag:posts:101", written, ex=60)
            assert asdict(store.get("posts", 101)) == json.loads(written) | {"mock_praise": None, "polarity": None}
    pipeline = make_pipeline(redis=redis_url, redis_prefix=prefix)
    pipeline.process([record(plain(), offset=99)])
    assert stored_offset(pipeline, redis_url, prefix) == 99


def test_tls_takes_a_bare_private_authority_and_no_other(make_pipeline, private_ca, tmp_path):
    with running(RedisServer, tmp_path, tls=private_ca.server) as server:
        trusting = f"{server.url}?ssl_ca_certs={private_ca.file}"
        pipeline = make_pipeline(redis=trusting)
        pipeline.process([record(plain())])
        assert stored_offset(pipeline, trusting, "deadpan") == 17
        for url in (server.url, trusting.replace("127.0.0.1", "localhost")):
            with pytest.raises(DeadpanError, match="CERTIFICATE_VERIFY_FAILED"):
                make_pipeline(redis=url).check_redis()


def test_a_frozen_redis_costs_only_misses(with_parents, own_redis):
    pipeline = with_parents(own_redis.url)
    pipeline.process([record(plain(PARENT, "100"))])
    wait_until(lambda: pipeline.redis_counts["written"] == 2, "the text and the flag")
    own_redis.process.send_signal(signal.SIGSTOP)
    assert [contexts(pipeline, record(REPLY)) for _ in range(200)] == [[None]] * 200
    assert pipeline.redis_counts["parent_misses"] == 200
    own_redis.process.send_signal(signal.SIGCONT)
    wait_until(lambda: contexts(pipeline, record(REPLY)) == [PARENT], "look-ups to resume")


def test_check_tries_the_password_and_never_shows_it(make_pipeline, own_redis, tmp_path):
    with Redis.from_url(own_redis.url) as redis:
        redis.config_set("requirepass", "right")
    (tmp_path / "password").write_text("right\n")
    make_pipeline(redis=own_redis.url, redis_password_file=tmp_path / "password").check_redis()
    for url in (own_redis.url.replace("//", "//:hunter2@"), "hunter2"):
        with pytest.raises(DeadpanError, match="--redis") as raised:
            make_pipeline(redis=url).check_redis()
        assert "hunter2" not in str(raised.value)


def test_the_worker_goes_on_without_redis_and_finds_it_again(kafka, topics, start_worker, own_redis):
    topic = topics["topics"]
    worker = start_worker(**topics, redis=own_redis.url, redis_parents=True)
    with FlagStore(own_redis.url) as store:
        kafka.produce(topic, [plain(id="before")])
        assert worker.until(lambda: store.get(topic, "before"), "a stored flag").source.offset == 0

        own_redis.kill()
        kafka.produce(topic, [plain(id="during") | {"parent_id": "before"}])
        assert [flag["id"] for flag in kafka.read_json(topics["output"], 2)] == ["before", "during"]
        worker.until(lambda: worker.metric("deadpan_redis_total", event="write_misses") == 2, "the misses")

        own_redis.start()
        kafka.produce(topic, [plain(id="after")])
        worker.until(lambda: store.get(topic, "after"), "a flag stored after the outage")
    assert worker.stop() == 0
    assert TEXT not in worker.log
