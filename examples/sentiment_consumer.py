"""A Faust sentiment consumer for the topic that deadpan writes in enrich mode.

Each record there is the original post with its flag under `deadpan`, so no join is needed.

    BROKERS=localhost:9092 python examples/sentiment_consumer.py worker
"""

import os

import faust
from mode import CrashingSupervisor
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from deadpan import adjust_polarity

app = faust.App(
    os.environ.get("GROUP", "sentiment"),
    broker=[f"kafka://{address}" for address in os.environ.get("BROKERS", "localhost:9092").split(",")],
    store="memory://",
    web_enabled=False,
    topic_disable_leader=True,
    agent_supervisor=CrashingSupervisor,  # By default Faust passes over a record whose agent raised.
)
posts = app.topic(os.environ.get("INPUT", "posts-enriched"))
sentiment = app.topic(os.environ.get("OUTPUT", "sentiment"))
vader = SentimentIntensityAnalyzer()


@app.agent(posts)
async def score(stream):
    async for event in stream.noack().events():
        post = event.value
        if post and "deadpan" in post:  # Tombstones and events that are not posts carry no flag.
            flag = post["deadpan"]
            literal = vader.polarity_scores(post["text"])["compound"]
            result = {"id": flag["id"], "literal": literal, "polarity": adjust_polarity(literal, flag)}
            sent = await sentiment.send(key=flag["id"].encode(), value=result)
            await sent  # `send` only enqueues. This waits for the broker, so the offset never runs ahead.
        await stream.ack(event)


if __name__ == "__main__":
    app.main()
