"""The example consumers, fed by the real worker on the real broker, and the SQL of docs/consumers.md."""

import contextlib
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from deadpan import adjust_polarity
from servers.process import wait_until

ROOT = Path(__file__).parents[2]
POSTS = [
    # No model scores Dutch, so whatever the weights this one is kept.
    {"id": "praise", "text": "Dank je wel, dit cadeau is perfect", "lang": "nl", "polarity": 0.8},
    {"id": 42, "text": "A wonderful way to lose a day, great work /s", "lang": "en", "polarity": 0.7},
    {"id": "complaint", "text": "What a terrible, awful tragedy /s", "lang": "en", "polarity": -0.6},
]


@pytest.fixture
def flow(kafka, start_worker):
    """Start a worker on the posts, a bad record and a tombstone, and return its input and output topics."""

    def start(**options):
        posts, output = kafka.topic("posts", 2), kafka.topic("output", 2)
        kafka.produce(posts, [b"not JSON", None, *POSTS], key=b"not the id")
        start_worker(topics=posts, output=output, dead_letter=kafka.name(), group=kafka.name(), **options)
        return posts, output

    return start


def results_of(command, kafka, topic, folder, **environment):
    log = folder / "consumer.log"
    with log.open("w") as output:
        consumer = subprocess.Popen(command, cwd=folder, env=os.environ | environment, stdout=output, stderr=output)
    try:
        wait_until(lambda: kafka.size(topic) >= len(POSTS) or consumer.poll() is not None, log.read_text, 120)
        assert consumer.poll() is None, log.read_text()
    finally:
        consumer.kill()
        consumer.wait()
    return {result["id"]: result for result in kafka.read_json(topic)}


def assert_only_ironic_praise_is_inverted(results):
    assert results.keys() == {"praise", "42", "complaint"}
    assert results["42"]["literal"] > 0 > results["42"]["polarity"]
    assert results["praise"]["polarity"] == results["praise"]["literal"] > 0
    assert results["complaint"]["polarity"] == results["complaint"]["literal"] < 0


def test_the_faust_consumer_corrects_enriched_posts(kafka, flow, tmp_path):
    (_, enriched), sentiment = flow(mode="enrich"), kafka.topic("sentiment")
    command = [sys.executable, ROOT / "examples/sentiment_consumer.py", "worker"]
    settings = {"BROKERS": kafka.address, "GROUP": kafka.name(), "INPUT": enriched, "OUTPUT": sentiment}
    assert_only_ironic_praise_is_inverted(results_of(command, kafka, sentiment, tmp_path, **settings))


def test_the_kafka_streams_consumer_joins_flags_to_posts(kafka, flow, tmp_path):
    if not (shutil.which("mvn") and shutil.which("javac")):
        pytest.skip("building the Kafka Streams example needs Maven and a JDK")
    (posts, flags), sentiment = flow(), kafka.topic("sentiment")
    project = shutil.copytree(ROOT / "examples/kafka-streams", tmp_path / "project")
    subprocess.run(["mvn", "-B", "-q", "compile"], cwd=project, check=True)
    java = [
        "java",
        "-XX:TieredStopAtLevel=1",
        f"-Djava.io.tmpdir={tmp_path}",
        "-cp",
        "target/classes:target/dependency/*",
    ]
    command = [*java, "example.JoinFlags", kafka.address, posts, flags, sentiment]
    assert_only_ironic_praise_is_inverted(results_of(command, kafka, sentiment, project))


def test_the_documented_sql_is_adjust_polarity_despite_repeats_and_late_flags():
    (query,) = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/consumers.md").read_text(), re.DOTALL)
    cases = {json.dumps([p, w]): (p, w) for p in (-0.9, 0.0, 0.6) for w in (-0.8, 0.0, 0.4, 1.0, None)}
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.executescript(
            "CREATE TABLE posts (topic, id, polarity); CREATE TABLE flags (source_topic, id, weight)"
        )
        for post_id, (polarity, weight) in cases.items():
            database.execute("INSERT INTO posts VALUES ('tweets', ?, ?)", (post_id, polarity))
            database.execute("INSERT INTO flags VALUES ('comments', ?, -1)", (post_id,))
            if weight is not None:
                database.executemany("INSERT INTO flags VALUES ('tweets', ?, ?)", [(post_id, weight)] * 2)
        rows = database.execute(query).fetchall()
    expected = [(name, adjust_polarity(p, 1 if w is None else w)) for name, (p, w) in cases.items()]
    assert sorted(rows) == sorted(expected)
