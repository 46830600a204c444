"""Flags and parents' text in a real Redis, which may fail without harm to the stream."""

import signal
import uuid

import pytest
from redis import Redis

from deadpan.errors import DeadpanError
from deadpan.store import FlagStore
from feeds import payloads
from feeds.payloads import EVENTS, PARENT, TEXT, plain
from feeds.records import record
from servers.process import wait_until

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
        keys = redis.keys(f"{prefix}:*")
        assert len(keys) == pipeline.redis_counts["written"] == 3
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
