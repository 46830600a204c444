"""Quix Streams, at least once, on raw bytes: `quix.py apply ...` a message at a time, or `quix.py batched ...`."""

import gc
import sys

from quixstreams import Application, message_context
from quixstreams.models import Serializer
from quixstreams.sinks import BatchingSink

from benchmarks.speed.rivals import BATCH, fast_pipeline, run_options
from deadpan.records.exchange import Record

options, pipeline = run_options(), fast_pipeline()
app = Application(
    options.brokers,
    consumer_group=options.group,
    auto_offset_reset="earliest",
    commit_interval=1,
    consumer_poll_timeout=0.1,
    producer_extra_config={"linger.ms": 100},
    auto_create_topics=False,
    loglevel="ERROR",
)
frame = app.dataframe(app.topic(options.topics, value_deserializer="bytes"))


class MessageValue(Serializer):
    def __call__(self, message, ctx=None):
        return message.value


class FlagSink(BatchingSink):
    """A sink is the one place where Quix Streams hands over many records and commits only after they are written."""

    def setup(self):
        self._producer = app.get_producer()

    def write(self, batch):
        produce = self._producer._producer.produce  # librdkafka's own, as Quix's wrapper polls after each message.
        items = list(batch)
        size = len(items) // max(round(len(items) / BATCH), 1) + 1  # Even parts, with no small one left over.
        for start in range(0, len(items), size):
            chunk = items[start : start + size]
            records = [Record(item.offset, item.value, batch.topic, batch.partition, item.key) for item in chunk]
            for item, outcome in zip(chunk, pipeline.process(records), strict=True):
                for message in outcome.messages:
                    produce(options.output, message.value, message.key, timestamp=item.timestamp)
        if self._producer.flush():
            raise RuntimeError("flags were not delivered")


def flag(value):
    context = message_context()
    return pipeline.process([Record(context.offset, value, context.topic, context.partition)])[0].messages[0]


if sys.argv[1] == "batched":
    frame.sink(FlagSink())
else:
    frame.apply(flag).to_topic(
        app.topic(options.output, value_serializer=MessageValue()), key=lambda message: message.key
    )
gc.freeze()
gc.set_threshold(50_000)
app.run()
