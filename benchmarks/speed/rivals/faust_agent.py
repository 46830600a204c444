"""A plain Faust agent, a message at a time. It is spared Faust's JSON decoding, and never waits for delivery."""

import faust

from benchmarks.speed.rivals import fast_pipeline, run_options
from deadpan.records.exchange import Record

options, pipeline = run_options(), fast_pipeline()
app = faust.App(
    options.group,
    broker=f"kafka://{options.brokers}",
    value_serializer="raw",
    web_enabled=False,
    topic_disable_leader=True,
)
flags = app.topic(options.output)


@app.agent(app.topic(options.topics))
async def flag(stream):
    async for event in stream.events():
        read = event.message
        for message in pipeline.process([Record(read.offset, read.value, read.topic, read.partition)])[0].messages:
            await flags.send(key=message.key, value=message.value)


faust.Worker(app, loglevel="error", quiet=True).execute_from_commandline()
