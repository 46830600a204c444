import json
import sys
from pathlib import Path

import pytest
from confluent_kafka.admin import ConfigResource

from deadpan.kafka.producing.dead_letters import PREFIX
from servers.process import wait_until

FAULTY_WORKER = [sys.executable, str(Path(__file__).with_name("faulty_worker.py"))]


class Flow:
    """An input topic, with the names of its output, dead-letter topic and group."""

    def __init__(self, kafka, start_worker, partitions, config):
        self.kafka, self._start_worker = kafka, start_worker
        self.input = kafka.topic("posts", partitions, config)
        self.output, self.dead_letter, self.group = map(kafka.name, ("flags", "dead", "group"))
        self.sent = []

    @property
    def options(self):
        names = {"topics": self.input, "output": self.output, "dead_letter": self.dead_letter, "group": self.group}
        return names | {"brokers": self.kafka.address, "profile": "fast"}

    def start(self, fault=None, **options):
        """`fault` is one of faulty_worker.py's."""
        if fault:
            options |= {"program": FAULTY_WORKER, "env": {"FAULT": fault}}
        return self._start_worker(**self.options | {"commit_interval": 0.1} | options)

    def post(self, count, config=None, **fields):
        """Send that many posts with new ids, spread over the partitions."""
        ids = [str(number) for number in range(len(self.sent), len(self.sent) + count)]
        posts = [{"id": id_, "text": f"Oh great, delay number {id_}", "lang": "en"} for id_ in ids]
        self.kafka.produce(self.input, posts, {"sticky.partitioning.linger.ms": 0} | (config or {}), **fields)
        self.sent += ids

    def send(self, *values, **fields):
        self.kafka.produce(self.input, values, **fields)

    @property
    def committed(self):
        return self.kafka.committed(self.group, self.input)

    def wait_done(self, worker, timeout=60):
        end = self.kafka.size(self.input)
        worker.until(lambda: self.committed >= end, "the commit of every record", timeout)

    def config_of(self, topic):
        (answer,) = self.kafka.admin.describe_configs([ConfigResource("topic", topic)]).values()
        return {name: entry.value for name, entry in answer.result().items()}

    def delete(self, topic):
        self.kafka.admin.delete_topics([topic])[topic].result()
        wait_until(lambda: not self.kafka.partitions(topic), f"the deletion of {topic}")

    def flagged_ids(self):
        return sorted((flag["id"] for flag in self.kafka.read_json(self.output)), key=int)

    def letters(self):
        """Each dead letter, with our headers by their short names."""
        return [
            (letter, {name.removeprefix(PREFIX): value for name, value in letter.headers() if name.startswith(PREFIX)})
            for letter in self.kafka.read(self.dead_letter)
        ]

    @staticmethod
    def events(worker, name):
        return [event for event in map(json.loads, worker.log.splitlines()) if event["event"] == name]


@pytest.fixture
def new_flow(kafka, start_worker):
    return lambda partitions=1, config=None, client=kafka: Flow(client, start_worker, partitions, config)


@pytest.fixture
def flow(new_flow):
    return new_flow()


@pytest.fixture
def command(capsys):
    """Run a command that ends by itself in this process, and return its status and all that it printed."""
    from deadpan.cli.main import main
    from servers.worker import as_arguments

    def run(name, **options):
        status = main([name, *as_arguments(options)])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run
