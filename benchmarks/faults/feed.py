"""The producer: a steady trickle of posts, with bursts, and with bad records and tombstones mixed in."""

import itertools
import threading
import time

import msgspec

BAD_RECORDS = (b"not JSON", b'{"text": 42}', b'{"text": "cut sho', b"\xff\xfe\xfd", b"[" * 100 + b"]" * 100)
ONE_ODD_RECORD_IN = 400

# Every record says in a header what must come of it, so the checker needs nothing but the topics.
EXPECT = "expect"
FLAG, DEAD_LETTER, NOTHING = b"flag", b"dead letter", b"nothing"


class Feed:
    """Sends from a thread of its own while inside `with`. `ends` is how far the workers must commit."""

    def __init__(self, kafka, topic, posts, rate):
        self.topic, self.posts, self.rate = topic, posts, rate
        self.partitions = len(kafka.partitions(topic))
        self.ends = {}
        self._producer = kafka.producer({"queue.buffering.max.messages": 0, "reconnect.backoff.max.ms": 200})
        self._numbers = itertools.count()
        self._bursts = []
        self._failures = []
        self._sending = threading.RLock()

    def __enter__(self):
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, failure, *_):
        self._closing.set()
        self._thread.join()
        if not failure:
            self.flush()

    def burst(self, count):
        """Returns at once, so that a fault can strike while the burst is in flight."""
        self._bursts.append(count)

    def send(self, value, expect, *, topic=None, key=None, producer=None, awaited=True):
        """`awaited` is False for a record that no reader will see: one to be aborted, or compacted away."""
        (producer or self._producer).produce(
            topic or self.topic,
            value,
            key,
            partition=-1 if topic else next(self._numbers) % self.partitions,
            headers={EXPECT: expect},
            on_delivery=self._delivered if awaited else None,
        )

    def send_posts(self, count, **where):
        with self._sending:
            for post in itertools.islice(self.posts, count):
                self.send(msgspec.json.encode(post), FLAG, **where)

    def send_mixed(self, count):
        for post in itertools.islice(self.posts, count):
            self.send(msgspec.json.encode(post), FLAG)
            lot, place = divmod(int(post["id"]), ONE_ODD_RECORD_IN)
            if place == 0 and lot % 7 < len(BAD_RECORDS):
                self.send(BAD_RECORDS[lot % 7], DEAD_LETTER, key=b"bad")
            elif place == 0:
                self.send(None, NOTHING, key=b"deleted")

    def flush(self):
        """Returns once the broker has every burst asked for so far."""
        with self._sending:
            self._send_bursts()
            unsent = self._producer.flush(120)
        if unsent or self._failures:
            raise RuntimeError(f"the feed could not write: {unsent} unsent, errors {self._failures[:3]}")

    def grow(self, partitions):
        self._producer.list_topics(self.topic, 30)
        self.partitions = partitions

    def _run(self):
        started, sent = time.monotonic(), 0
        while not self._closing.wait(0.02):
            due = int((time.monotonic() - started) * self.rate) - sent
            sent += due
            with self._sending:
                self.send_mixed(due)
                self._send_bursts()
                self._producer.poll(0)

    def _send_bursts(self):
        while self._bursts:
            self.send_mixed(self._bursts.pop())

    def _delivered(self, error, message):
        if error:
            self._failures.append(error)
        else:
            place = message.topic(), message.partition()
            self.ends[place] = max(self.ends.get(place, 0), message.offset() + 1)
