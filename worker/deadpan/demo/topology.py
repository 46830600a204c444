"""Posts in and flags out, by way of librdkafka's embedded broker and the real worker in a process of its own."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any

import msgspec
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

from deadpan.classify.settings import ModelSettings
from deadpan.errors import DeadpanError

POSTS, FLAGS, DEAD_LETTERS = "posts", "flags", "dead-letters"
PATIENCE_SECONDS = 90


def flag_through_kafka(posts: Sequence[Mapping[str, str]], settings: ModelSettings) -> list[dict[str, Any]]:
    """The flag of each post, in the posts' order."""
    # The broker lives as long as this producer. It creates a topic when first asked about it.
    producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    metadata = {topic: producer.list_topics(topic, timeout=10) for topic in (POSTS, FLAGS, DEAD_LETTERS)}
    (broker,) = metadata[POSTS].brokers.values()
    address = f"{broker.host}:{broker.port}"
    for post in posts:
        producer.produce(POSTS, msgspec.json.encode(post))
    producer.flush()

    flags: dict[str, dict[str, Any]] = {}
    deadline = time.monotonic() + PATIENCE_SECONDS
    consumer = Consumer({"bootstrap.servers": address, "group.id": "sentiment", "enable.auto.commit": False})
    with closing(consumer), _worker(address, settings) as worker:
        consumer.assign([TopicPartition(FLAGS, p, OFFSET_BEGINNING) for p in metadata[FLAGS].topics[FLAGS].partitions])
        while len(flags) < len(posts) and worker.poll() is None and time.monotonic() < deadline:
            if (message := consumer.poll(0.1)) is not None and not message.error():
                flag = msgspec.json.decode(message.value() or b"")
                flags[flag["id"]] = flag
        if len(flags) < len(posts):
            raise _UnfinishedError(f"the worker flagged {len(flags)} of {len(posts)} posts")
    return [flags[post["id"]] for post in posts]


class _UnfinishedError(Exception):
    pass


@contextmanager
def _worker(address: str, settings: ModelSettings) -> Iterator[subprocess.Popen[bytes]]:
    options = {"brokers": address, "topics": POSTS, "output": FLAGS, "dead_letter": DEAD_LETTERS, "group": "demo"}
    options["http_port"] = "0"
    options |= settings.model_dump(exclude_none=True)
    # The user's own DEADPAN_* settings would point the demo at their Redis or ask the embedded broker for TLS.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("DEADPAN_")}
    environment |= {f"DEADPAN_{name.upper()}": str(value) for name, value in options.items()}
    command = [sys.executable, "-m", "deadpan", "run"]
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, env=environment, stdout=log, stderr=log) as worker:
        try:
            yield worker
        except _UnfinishedError as error:
            log.seek(0)
            last_line = log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise DeadpanError(f"{error}. It last said: {last_line}") from None
        finally:
            worker.kill()  # Its broker is about to vanish, so there is nothing worth draining.
