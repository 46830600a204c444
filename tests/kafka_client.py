"""A Kafka client for tests. It is librdkafka, so it shares no code with the worker's own."""

import json
import time
import uuid

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic, OffsetSpec

from servers.process import wait_until

ROOMY = 32 << 20


class KafkaClient:
    def __init__(self, address):
        self.address = address
        self._connection = {"bootstrap.servers": address, "log_level": 0}
        self.admin = AdminClient(self._connection)

    def name(self, stem="topic"):
        """A topic or group name that no other test uses."""
        return f"{stem}-{uuid.uuid4().hex[:10]}"

    def topic(self, stem="posts", partitions=1, config=None, name=None):
        """Create a topic, and return its name."""
        name = name or self.name(stem)
        self.admin.create_topics([NewTopic(name, partitions, config=config or {})])[name].result()
        wait_until(lambda: self.partitions(name), f"the topic {name}")
        return name

    def partitions(self, topic):
        # Asking for one topic by name would make the broker create it.
        found = self.admin.list_topics(timeout=30).topics.get(topic)
        return [TopicPartition(topic, number) for number in sorted(found.partitions)] if found else []

    def producer(self, config=None):
        return Producer(self._connection | {"message.max.bytes": ROOMY, "enable.idempotence": True} | (config or {}))

    def consumer(self, group=None):
        limits = {"fetch.wait.max.ms": 20, "max.partition.fetch.bytes": ROOMY}
        return Consumer(self._connection | limits | {"group.id": group or "reader", "enable.auto.commit": False})

    def produce(self, topic, values, config=None, **fields):
        """Send bytes and None as they are, and anything else as JSON. `fields` go to `Producer.produce`."""
        # One request at a time keeps the order too, and an idempotent producer often waits half a second for its id.
        in_order = {"enable.idempotence": False, "max.in.flight": 1}
        producer, failures = self.producer(in_order | (config or {})), []
        for value in values:
            encoded = value if value is None or isinstance(value, bytes) else json.dumps(value).encode()
            producer.produce(topic, encoded, on_delivery=lambda error, _: error and failures.append(error), **fields)
        assert producer.flush(60) == 0 and not failures, failures[:1]

    def read(self, topic, count=None, timeout=60):
        """Every record in the topic, once it holds at least `count`."""
        deadline = time.monotonic() + timeout
        if count:
            wait_until(lambda: self.size(topic) >= count, lambda: f"{count} in {topic}: {self.size(topic)}", timeout)
        consumer, records = self.consumer(), []
        try:
            spans = {place.partition: consumer.get_watermark_offsets(place, 30) for place in self.partitions(topic)}
            unread = {number: end for number, (start, end) in spans.items() if end > start}
            consumer.assign([TopicPartition(topic, number, spans[number][0]) for number in unread])
            while unread:
                assert time.monotonic() < deadline + 30, f"could not read {topic} to its end"
                for record in consumer.consume(10_000, 0.05):
                    assert not record.error(), record.error()
                    records.append(record)
                    if record.offset() + 1 >= unread.get(record.partition(), 0):
                        unread.pop(record.partition(), None)
        finally:
            consumer.close()
        return records

    def read_json(self, topic, count=None, timeout=60):
        return [json.loads(record.value()) for record in self.read(topic, count, timeout)]

    def size(self, topic):
        """The sum of the topic's end offsets."""

        def ends():
            wanted = dict.fromkeys(self.partitions(topic), OffsetSpec.latest())
            try:
                return [end.result().offset for end in self.admin.list_offsets(wanted).values()] if wanted else [0]
            except KafkaException as error:
                if error.args[0].code() != KafkaError.NOT_LEADER_FOR_PARTITION:  # The topic was only just created.
                    raise
                return None

        return sum(wait_until(ends, f"a leader for {topic}"))

    def committed(self, group, topic):
        """The sum of the group's committed offsets in the topic."""
        consumer = self.consumer(group)
        try:
            return sum(max(place.offset, 0) for place in consumer.committed(self.partitions(topic), 30))
        finally:
            consumer.close()
