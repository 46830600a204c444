"""From `produce` in one client to the flag's arrival in another, both with librdkafka's default batching."""

import itertools
import random
import time

import msgspec
import numpy as np
from confluent_kafka import TopicPartition

from benchmarks import table
from benchmarks.corpus import lengthened
from benchmarks.speed.bench import PARTITIONS, WARM_UP

IDLE_RATE, SECONDS = 20, 12


def latency(bench):
    table.heading("Latency", "Profile", "Load", "Posts a second", "Median ms", "p99 ms")
    values = [msgspec.json.encode(post) for post in bench.posts]
    long = msgspec.json.encode(lengthened(bench.posts[0], bench.posts))
    with_long = [long if number % 1000 == 999 else value for number, value in enumerate(values)]
    for profile, count in (("fast", 40_000), ("accurate", 3_000)):
        with bench.lane(values[-WARM_UP:], profile=profile) as lane:
            timing = lane.time(values[: len(bench.take(count))])
            half = round(timing.rate / 2)
            loads = [("Idle", IDLE_RATE, values), ("Half of peak", half, values)]
            if profile == "fast":
                loads.append(("The same, 1 post in 1,000 at 40,000 characters", half, with_long))
            for load, rate, feed in loads:
                delays = _delays(lane, feed, rate, max(SECONDS * bench.scale, 1))
                table.row(f"`{profile}`", load, rate, *(f"{ms:.0f}" for ms in np.percentile(delays, (50, 99))))


def _delays(lane, values, rate, seconds):
    """Posts arrive at random, as a feed's do. A flag carries its post's timestamp, which is when the post was due."""
    producer, consumer = lane.kafka.producer(), lane.kafka.consumer()
    producer.list_topics(lane.input)
    places = lane.kafka.partitions(lane.output)
    consumer.assign([TopicPartition(at.topic, at.partition, consumer.get_watermark_offsets(at)[1]) for at in places])
    consumer.poll(1.5)  # The producer fetches its id meanwhile.
    chance, feed, delays = random.Random(0), itertools.cycle(values), []
    due, count, sent = time.time(), int(rate * seconds), 0
    deadline = due + seconds + 120
    while len(delays) < count:
        while sent < count and due <= time.time():
            producer.produce(lane.input, next(feed), partition=sent % PARTITIONS, timestamp=int(due * 1000))
            due, sent = due + chance.expovariate(rate), sent + 1
        producer.poll(0)
        flags, now = consumer.consume(2000, 0.001), time.time()
        delays += [now * 1000 - flag.timestamp()[1] for flag in flags]
        if now > deadline:
            raise TimeoutError(f"only {len(delays)} of {count} flags came:\n{lane.workers[0].log}")
    consumer.close()
    return delays
