"""The same posts in each payload shape, format and mode, Kafka to Kafka on `fast`."""

import inspect
from functools import partial

import msgspec
from confluent_kafka.schema_registry import SchemaRegistryClient, topic_subject_name_strategy
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from benchmarks import table
from benchmarks.corpus import lengthened
from benchmarks.speed.bench import ROUNDS, encoded
from feeds import payloads
from servers.apicurio import Apicurio
from servers.redis_server import RedisServer

COUNT = 12_000
FIELDS = ("id", "text", "lang")
SHAPES = {
    "X API v1.1": payloads.x_v1,
    "X API v2": payloads.x_v2,
    "Reddit": payloads.reddit,
    "Bluesky": payloads.bluesky,
    "Mastodon": payloads.mastodon,
    "YouTube": payloads.youtube,
}
MAPPING = {"DEADPAN_FEEDS": '{"*": {"text": "review.body", "id": "review.ref", "lang": "author.locale"}}'}


def formats(bench):
    table.heading("Shapes and formats", "Input or option", "Bytes a record", "Posts a CPU-second", "Against plain")
    with (
        Apicurio(bench.folder / "registry") as registry,
        RedisServer(bench.folder / "redis") as redis,
        bench.contestant() as plain,
    ):
        compare = partial(_compare, bench, plain)
        compare("Plain posts")
        for name, shape in SHAPES.items():
            compare(name, partial(_dressed, shape))
        compare("Mapped JSON", _mapped, env=MAPPING)
        compare("Plain text", lambda post: post["text"].encode(), input_format="text")
        client = SchemaRegistryClient({"url": registry.url})
        compare("Avro in", _avro(client), registry=registry.url)
        compare("Protobuf in", _protobuf(client), registry=registry.url)
        compare("Avro out", registry=registry.url, output_format="avro")
        for codec in ("gzip", "snappy", "lz4", "zstd"):
            compare(f"{codec} in", codec=codec)
        compare("`--mode enrich`", mode="enrich")
        compare("`--redis`", redis=redis.url)
        compare("`--redis-parents`, all replies", _reply, redis=redis.url, redis_parents=True)
        compare(
            "40,000 characters each", lambda post: msgspec.json.encode(lengthened(post, bench.feeds.warm_up)), count=500
        )


def _compare(bench, plain, name, encode=msgspec.json.encode, *, codec="none", count=COUNT, **options):
    """Each round is paired with one of plain posts, and the pair with the median ratio is shown."""
    pairs, feed = [], bench.feeds.mixed()
    with bench.contestant(encode, **options) as contestant:
        for _ in range(ROUNDS):
            posts = bench.take(feed, COUNT)
            values = encoded(posts[: bench.scaled(count)], encode)
            rate = contestant.time(values, codec).rate
            pairs.append((rate / plain.time(encoded(posts)).rate, rate))
        if "redis" in options and contestant.workers[0].metric("deadpan_redis_total", event="write_misses"):
            raise RuntimeError("Redis missed writes, so the figure would flatter it")
    ratio, rate = sorted(pairs)[ROUNDS // 2]
    table.row(name, sum(map(len, values)) // len(values), round(rate), f"{ratio:.2f}")


def _dressed(shape, post):
    has_language = "lang" in inspect.signature(shape).parameters
    return msgspec.json.encode(shape(post["text"], post["id"], *([post.get("lang")] if has_language else [])))


def _mapped(post):
    return msgspec.json.encode(
        {"review": {"ref": post["id"], "body": post["text"]}, "author": {"locale": post.get("lang")}}
    )


def _reply(post):
    return msgspec.json.encode(post | {"parent_id": str(int(post["id"]) - 5_000)})


def _avro(client):
    fields = [{"name": name, "type": ["null", "string"], "default": None} for name in FIELDS]
    schema = msgspec.json.encode({"type": "record", "name": "Post", "fields": fields}).decode()
    serialise = AvroSerializer(client, schema, conf={"subject.name.strategy": topic_subject_name_strategy})
    return partial(serialise, ctx=SerializationContext("avro", MessageField.VALUE))


def _protobuf(client):
    fields = [{"name": name, "number": number, "type": "TYPE_STRING"} for number, name in enumerate(FIELDS, 1)]
    pool = descriptor_pool.DescriptorPool()
    pool.Add(
        descriptor_pb2.FileDescriptorProto(
            name="post.proto", syntax="proto3", message_type=[{"name": "Post", "field": fields}]
        )
    )
    message = message_factory.GetMessageClass(pool.FindMessageTypeByName("Post"))
    serialise = ProtobufSerializer(message, client, {"subject.name.strategy": topic_subject_name_strategy})
    return lambda post: serialise(message(**post), SerializationContext("protobuf", MessageField.VALUE))
