"""The example consumers, fed by the real worker on the real broker, and the SQL of docs/consumers.md."""

import contextlib
import json
import os
import random
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from deadpan import adjust_polarity
from feeds.payloads import EVENTS, PAGES, SHAPES
from servers.process import free_ports, spawn, wait_until

ROOT = Path(__file__).parents[2]
DAY = 86_400_000
MOCKING = {"text": "A wonderful way to lose a day, great work /s", "lang": "en", "polarity": 0.7}
# No model scores Dutch, so whatever the weights this one is kept.
PRAISE = {"text": "Dank je wel, dit cadeau is perfect", "lang": "nl", "polarity": 0.8}
COMPLAINT = {"text": "What a terrible, awful tragedy /s", "lang": "en", "polarity": -0.6}


@contextlib.contextmanager
def consumer(command, folder, **environment):
    """Yields a function that waits for a condition while the consumer lives, and returns the consumer's log."""
    log = folder / "consumer.log"
    process = spawn(command, log, cwd=folder, env=os.environ | environment)

    def until(condition):
        wait_until(lambda: process.poll() is not None or condition(), log.read_text, 120)
        assert process.poll() is None, log.read_text()
        listening = [c.laddr.ip for c in psutil.Process(process.pid).net_connections() if c.status == "LISTEN"]
        assert set(listening) <= {"127.0.0.1"}
        return log.read_text()

    try:
        yield until
    finally:
        process.kill()
        process.wait()


def latest(kafka, topic):
    return {result["id"]: result for result in kafka.read_json(topic)}


def is_inverted(result):
    return result["literal"] > 0 > result["polarity"]


def test_the_faust_consumer_corrects_the_posts_of_every_feed(kafka, topics, start_worker, tmp_path):
    shaped = [shape(MOCKING["text"], str(number)) for number, shape in enumerate(SHAPES.values(), 100)]
    odd = [
        b"not JSON",
        None,
        b'{"id": "odd", "text": "A stray byte", "bio": "\xff"}',
        *EVENTS.values(),
        *PAGES.values(),
    ]
    last = [PRAISE | {"id": "praise"}, [COMPLAINT | {"id": "complaint"}]]
    enriched, sentiment = kafka.topic(name=topics["output"]), kafka.topic("sentiment")
    # An event in Avro, and records from a worker without --enrich-text.
    unchanged = {"deadpan": {"id": "no text", "weight": 1}}, MOCKING | {"deadpan": {"id": "own text", "weight": -1}}
    kafka.produce(enriched, [b"\0\0\0\0\1\xff", *unchanged])
    kafka.produce(topics["topics"], [*odd, *shaped, *last], key=b"not the id")
    start_worker(**topics, mode="enrich", enrich_text=True)

    command = [sys.executable, ROOT / "examples/sentiment_consumer.py", "worker", f"--web-port={free_ports(1)[0]}"]
    settings = {"BROKERS": kafka.address, "GROUP": kafka.name(), "INPUT": enriched, "OUTPUT": sentiment}
    with consumer(command, tmp_path, **settings) as until:
        log = until(lambda: kafka.size(sentiment) > len(SHAPES) and "complaint" in latest(kafka, sentiment))
    results = kafka.read_json(sentiment)
    assert len(results) == 2 + 2 * len(PAGES) + len(SHAPES) + 2
    *_, praise, complaint = results
    assert all(map(is_inverted, [results[0], *results[-2 - len(SHAPES) : -2]]))
    assert praise["polarity"] == praise["literal"] > 0 > complaint["polarity"] == complaint["literal"]
    assert "post no text gets no result" in log


def test_the_kafka_streams_consumer_joins_a_backlog_of_days_and_follows_edits(kafka, topics, start_worker, tmp_path):
    if not (shutil.which("mvn") and shutil.which("javac")):
        pytest.skip("building the Kafka Streams example needs Maven and a JDK")
    posts, flags, sentiment = kafka.topic("posts", 3), kafka.topic("flags", 2), kafka.topic("sentiment")
    count, start, producer = 3000, int(time.time() * 1000) - 5 * DAY, kafka.producer()
    backlog = [(PRAISE, MOCKING, COMPLAINT)[number % 7 % 3] | {"id": number} for number in range(count)]
    # Each edit is in another partition than its first version, so either may arrive first.
    edits = [MOCKING | {"id": 0}, PRAISE | {"id": 1}, PRAISE | {"id": "last"}]
    for number, post in enumerate([*backlog, PRAISE | {"id": "no polarity", "polarity": None}, *edits]):
        producer.produce(posts, json.dumps(post), partition=number % 3, timestamp=start + number * 4 * DAY // count)
    assert producer.flush(60) == 0
    kafka.produce(posts, [b"not JSON", None, {"text": "No id, and no key"}])
    start_worker(**topics | {"topics": posts, "output": flags})

    def is_right(post, result):
        return result["literal"] == post["polarity"] and (
            is_inverted(result) if post["text"] == MOCKING["text"] else result["polarity"] == post["polarity"]
        )

    def all_are_right():
        wanted, results = {str(post["id"]): post for post in backlog + edits}, latest(kafka, sentiment)
        return results.keys() == wanted.keys() and all(is_right(wanted[key], results[key]) for key in wanted)

    project = shutil.copytree(ROOT / "examples/kafka-streams", tmp_path / "project")
    subprocess.run(["mvn", "-B", "-q", "compile"], cwd=project, check=True)
    java = [
        "java",
        "-XX:TieredStopAtLevel=1",
        f"-Djava.io.tmpdir={tmp_path}",
        "-cp",
        "target/classes:target/dependency/*",
    ]
    with consumer([*java, "example.JoinFlags", kafka.address, posts, flags, sentiment], project) as until:
        log = until(lambda: kafka.size(sentiment) > count and all_are_right())
        assert log.count("it needs an id and a polarity") == 3

        # Scoring a record again replaces its flag. Replaying one from before an edit does not.
        first = sorted(kafka.read(flags), key=lambda flag: flag.timestamp()[1])[:9]
        for old in first:
            again = json.loads(old.value()) | {"weight": 0}
            kafka.produce(flags, [again], key=old.key(), partition=old.partition(), timestamp=old.timestamp()[1])
        rescored = [first[number] for number in (3, 4, 6, 7, 8)]
        assert {flag.partition() for flag in rescored} == {0, 1}  # So the replayed ones were read before them.
        until(lambda: all(latest(kafka, sentiment)[flag.key().decode()]["polarity"] == 0 for flag in rescored))
    results = latest(kafka, sentiment)
    assert is_inverted(results["0"]) and results["1"]["polarity"] == PRAISE["polarity"]


def test_the_documented_sql_applies_each_posts_latest_flag():
    (query,) = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/consumers.md").read_text(), re.DOTALL)
    cases = {json.dumps([p, w]): (p, w) for p in (-0.9, 0.0, 0.6) for w in (-0.8, 0.0, 0.4, 1.0, None)}
    flags = []
    for post_id, (_, weight) in cases.items():
        flags.append(("comments", post_id, -1, 9000, 99, 99))
        if weight is not None:
            flags += [("tweets", post_id, weight, 2000, 7, offset) for offset in (20, 21)]
            # Scored before by another model; edited since, twice; and of those, one replayed last.
            for stale in (-0.9, 0.9):
                flags += [
                    ("tweets", post_id, stale, *place) for place in ((2000, 7, 19), (2000, 6, 30), (1000, 50, 31))
                ]
    random.Random(1).shuffle(flags)
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE posts (topic, id, polarity)")
        database.execute("CREATE TABLE flags (source_topic, id, weight, kafka_timestamp, source_offset, kafka_offset)")
        database.executemany("INSERT INTO posts VALUES ('tweets', ?, ?)", [(name, p) for name, (p, _) in cases.items()])
        database.executemany("INSERT INTO flags VALUES (?, ?, ?, ?, ?, ?)", flags)
        rows = database.execute(query).fetchall()
    expected = [(name, adjust_polarity(p, 1 if w is None else w)) for name, (p, w) in cases.items()]
    assert sorted(rows) == sorted(expected)
