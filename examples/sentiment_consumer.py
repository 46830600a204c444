"""A Faust sentiment consumer for the topic that deadpan writes with `--mode enrich --enrich-text`.

Each post's flag and text are under `deadpan`, so it needs no join, and knows nothing of any feed's shape.

    BROKERS=localhost:9092 python examples/sentiment_consumer.py worker
"""

import json
import os

import faust
from mode import CrashingSupervisor
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from deadpan import adjust_polarity

app = faust.App(
    os.environ.get("GROUP", "sentiment"),
    broker=[f"kafka://{address}" for address in os.environ.get("BROKERS", "localhost:9092").split(",")],
    store="memory://",
    web_bind="127.0.0.1",  # The `worker` command starts Faust's web server whatever `web_enabled` says.
    topic_disable_leader=True,
    agent_supervisor=CrashingSupervisor,  # By default Faust passes over a record whose agent raised.
)
records = app.topic(os.environ.get("INPUT", "posts-enriched"), value_serializer="raw")
sentiment = app.topic(os.environ.get("OUTPUT", "sentiment"))
vader = SentimentIntensityAnalyzer()


def decode(value):
    """Tombstones and events that are not posts come through as they were, so they need not be JSON."""
    try:
        return json.loads((value or b"").decode(errors="replace"), parse_int=float)
    except ValueError:
        return None


def flags_and_texts(record):
    """A post has one flag, a page a list of them, and an array has them item by item."""
    if isinstance(record, list):
        for item in record:
            yield from flags_and_texts(item)
    elif isinstance(record, dict):
        added = record.get("deadpan")
        for flag in added if isinstance(added, list) else [added]:
            if isinstance(flag, dict) and "weight" in flag:
                yield flag, flag.get("text", record.get("text"))


@app.agent(records)
async def score(stream):
    async for event in stream.noack().events():
        for flag, text in flags_and_texts(decode(event.value)):
            if not isinstance(text, str):
                app.log.warning("post %s gets no result: run deadpan with --enrich-text", flag["id"])
                continue
            literal = vader.polarity_scores(text)["compound"]
            result = {"id": flag["id"], "literal": literal, "polarity": adjust_polarity(literal, flag)}
            # Keyed by the post's id, so that an edited post's result replaces the earlier one.
            sent = await sentiment.send(key=flag["id"].encode(), value=result)
            await sent  # `send` only enqueues. This waits for the broker, so the offset never runs ahead.
        await stream.ack(event)


if __name__ == "__main__":
    app.main()
