"""Reads the input, output and dead-letter topics with librdkafka, and matches them up. Imports nothing of deadpan."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import msgspec
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition

from benchmarks.faults.feed import DEAD_LETTER, EXPECT, FLAG

READER = {
    "group.id": "checker",
    "enable.auto.commit": False,
    "enable.partition.eof": True,
    "isolation.level": "read_committed",
    "fetch.wait.max.ms": 20,
    "fetch.queue.backoff.ms": 20,
    "reconnect.backoff.max.ms": 200,
    "log_level": 0,
}


@dataclass
class Audit:
    """What came of the records written since the last audit."""

    posts: int = 0
    bad_records: int = 0
    pointers: int = 0
    duplicates: int = 0
    lost: int = 0
    """Inputs with neither a flag nor a dead letter."""
    wrong: int = 0
    """Another post's id, a good post dead-lettered, a letter not whole, or an answer to an aborted record."""
    models: Counter = field(default_factory=Counter)
    times: dict = field(default_factory=lambda: defaultdict(list))
    """For each input partition, when each post was sent and when its first flag reached the broker."""

    def recovery(self, moment):
        """Seconds from that moment until every partition has a flag for a post sent after it."""
        firsts = (
            min((done for sent, done in times if sent >= moment), default=moment) for times in self.times.values()
        )
        return max(firsts) - moment


class Checker:
    def __init__(self, brokers, inputs, output, dead_letter):
        self._consumer = Consumer(READER | {"bootstrap.servers": brokers})
        self._inputs, self._output, self._dead_letter = inputs, output, dead_letter
        self._positions = {}
        self._answered = defaultdict(set)

    def audit(self):
        """Call when the feed is silent and the group has committed all of it."""
        audit, waiting = Audit(), {}
        for record in (record for topic in self._inputs for record in self._read(topic, self._positions)):
            place = record.topic(), record.partition(), record.offset()
            expect = dict(record.headers())[EXPECT]
            if expect == FLAG:
                audit.posts += 1
                waiting[place] = FLAG, msgspec.json.decode(record.value())["id"], record.timestamp()[1] / 1000
            elif expect == DEAD_LETTER:
                audit.bad_records += 1
                waiting[place] = DEAD_LETTER, (record.key(), record.value()), None

        for record in self._read(self._output, self._positions):
            flag = msgspec.json.decode(record.value())
            place = flag["source"]["topic"], flag["source"]["partition"], flag["source"]["offset"]
            if expected := self._claim(place, waiting, audit):
                kind, post_id, sent = expected
                audit.wrong += kind != FLAG or post_id != flag["id"] or record.key() != post_id.encode()
                audit.models[flag["model"]] += 1
                audit.times[place[:2]].append((sent or 0, record.timestamp()[1] / 1000))

        for record in self._read(self._dead_letter, self._positions):
            headers = dict(record.headers())
            topic, partition, offset = (
                headers[f"__deadpan.errors.{part}"] for part in ("topic", "partition", "offset")
            )
            if expected := self._claim((topic.decode(), int(partition), int(offset)), waiting, audit):
                kind, original, _ = expected
                is_pointer = "__deadpan.errors.pointer" in headers
                audit.pointers += is_pointer
                audit.wrong += kind != DEAD_LETTER or not (is_pointer or original == (record.key(), record.value()))

        audit.lost = len(waiting)
        return audit

    def _claim(self, place, waiting, audit):
        """What was expected of that input, if this is the first answer to it."""
        answered = self._answered[place[:2]]
        if place[2] in answered:
            audit.duplicates += 1
            return None
        answered.add(place[2])
        audit.wrong += place not in waiting
        return waiting.pop(place, None)

    def count(self, topic):
        return sum(1 for _ in self._read(topic, {}))

    def close(self):
        self._consumer.close()

    def _read(self, topic, positions):
        """From `positions` to the end of the topic, moving them along."""
        unfinished = set(self._consumer.list_topics(topic, 60).topics[topic].partitions)
        starts = [TopicPartition(topic, n, positions.get((topic, n), OFFSET_BEGINNING)) for n in unfinished]
        self._consumer.assign(starts)
        while unfinished:
            for record in self._consumer.consume(5000, 0.05):
                if not record.error():
                    positions[topic, record.partition()] = record.offset() + 1
                    yield record
                elif record.error().code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(record.partition())
                else:
                    raise RuntimeError(f"cannot read {topic}: {record.error()}")
        self._consumer.unassign()
