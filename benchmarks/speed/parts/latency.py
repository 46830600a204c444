"""From `produce` in one client to the flag's arrival in another, both with librdkafka's default batching."""

import random
import time
from itertools import islice

import msgspec
import numpy as np
from confluent_kafka import TopicPartition

from benchmarks import table
from benchmarks.corpus import lengthened
from benchmarks.speed.bench import PARTITIONS, encoded

IDLE_RATE, SECONDS = 20, 10


def latency(bench):
    table.heading("Latency", "Profile", "Load", "Posts a second", "Median ms", "p99 ms")
    long = msgspec.json.encode(lengthened(bench.feeds.warm_up[0], bench.feeds.warm_up))
    seconds = max(SECONDS * bench.scale, 1)
    for profile, count in (("fast", 30_000), ("accurate", 3_000)):
        feed = bench.feeds.mixed()
        with bench.contestant(profile=profile) as contestant:
            half = round(contestant.time(encoded(bench.take(feed, count))).rate / 2)
            idle, busy = (encoded(islice(feed, int(rate * seconds))) for rate in (IDLE_RATE, half))
            loads = [("Idle", IDLE_RATE, idle), ("Half of peak", half, busy)]
            if profile == "fast":  # It remembers no post, so it may be sent the same ones again.
                with_long = [long if number % 1000 == 999 else value for number, value in enumerate(busy)]
                loads.append(("The same, 1 post in 1,000 at 40,000 characters", half, with_long))
            for load, rate, values in loads:
                delays = _delays(contestant, values, rate)
                table.row(f"`{profile}`", load, rate, *(f"{ms:.0f}" for ms in np.percentile(delays, (50, 99))))


def _delays(contestant, values, rate):
    """Posts arrive at random, as a feed's do. A flag carries its post's timestamp, which is when the post was due."""
    producer, consumer = contestant.kafka.producer(), contestant.kafka.consumer()
    producer.list_topics(contestant.input)
    partitions = contestant.kafka.partitions(contestant.output)
    consumer.assign(
        [TopicPartition(at.topic, at.partition, consumer.get_watermark_offsets(at)[1]) for at in partitions]
    )
    consumer.poll(1.5)  # The producer fetches its id meanwhile.
    chance, delays = random.Random(0), []
    due, count, sent = time.time(), len(values), 0
    deadline = due + count / rate + 120
    while len(delays) < count:
        while sent < count and due <= time.time():
            producer.produce(contestant.input, values[sent], partition=sent % PARTITIONS, timestamp=int(due * 1000))
            due, sent = due + chance.expovariate(rate), sent + 1
        producer.poll(0)
        flags, now = consumer.consume(2000, 0.001), time.time()
        delays += [now * 1000 - flag.timestamp()[1] for flag in flags]
        if now > deadline:
            raise TimeoutError(f"only {len(delays)} of {count} flags came:\n{contestant.workers[0].log}")
    consumer.close()
    return delays
