"""The Confluent wire format, with Confluent's serialisers on one side and Apicurio Registry behind.

TEST_REGISTRY=URL names a registry that is already running.
"""

import base64
import contextlib
import io
import json
import os
import random
import ssl
import threading
import urllib.error
import urllib.parse
import urllib.request
import uuid
from dataclasses import asdict
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fastavro
import jsonschema
import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient, topic_subject_name_strategy
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.schema_registry.serde import SchemaId
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

from deadpan.errors import DeadpanError
from deadpan.records.post import Post
from deadpan.registry import RegistryUnavailableError
from feeds.payloads import TEXT, plain, x_v2
from feeds.records import record
from fixtures.services import running
from servers.apicurio import Apicurio
from servers.process import HOST

BY_TOPIC = {"subject.name.strategy": topic_subject_name_strategy}
AVRO_POST = {
    "type": "record",
    "name": "Post",
    "fields": [
        {"name": "id", "type": "long"},
        {"name": "text", "type": "string"},
        {"name": "lang", "type": ["null", "string"], "default": None},
        {"name": "at", "type": ["null", {"type": "long", "logicalType": "timestamp-millis"}], "default": None},
        {"name": "image", "type": ["null", "bytes"], "default": None},
        {"name": "quoted", "type": ["null", "Post"], "default": None},
    ],
}
AUTHOR_PROTO = """name: "author.proto" package: "example" syntax: "proto3"
    message_type { name: "Author" field { name: "home" number: 1 type: TYPE_STRING } }"""
POST_PROTO = """name: "post.proto" package: "example" syntax: "proto3"
    dependency: ["author.proto", "google/protobuf/timestamp.proto", "confluent/meta.proto", "google/type/date.proto"]
    message_type { name: "First" field { name: "text" number: 1 type: TYPE_STRING } }
    message_type { name: "Feed" nested_type { name: "Post"
        field { name: "text" number: 1 type: TYPE_STRING }
        field { name: "id" number: 2 type: TYPE_UINT64 }
        field { name: "parent_id" number: 3 type: TYPE_STRING }
        field { name: "author" number: 4 type: TYPE_MESSAGE type_name: ".example.Author" }
        field { name: "at" number: 5 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp" } } }"""


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    if url := os.environ.get("TEST_REGISTRY"):
        yield url
    else:
        with running(Apicurio, tmp_path_factory.mktemp("registry")) as server:
            yield server.url


@pytest.fixture(scope="module")
def client(registry):
    return SchemaRegistryClient({"url": registry})


@pytest.fixture
def gate(registry):
    """A proxy before the registry. It answers `status` itself when that is set, and hangs up when it is 0."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.credentials.append(self.headers["Authorization"])
            body = self.rfile.read(int(self.headers["Content-Length"] or 0)) or None
            status, answer = server.status, b"<html>A proxy's page</html>"
            if status is None:
                request = urllib.request.Request(registry + self.path, body, {"Content-Type": "application/json"})
                try:
                    response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
                except urllib.error.HTTPError as error:
                    response = error
                with response:
                    status, answer = response.status, response.read()
            if status:
                self.send_response_only(status)
                self.end_headers()
                self.wfile.write(answer)

        def do_POST(self):
            self.do_GET()

    with serving(Handler) as server:
        server.status, server.credentials = None, []
        yield server


@contextlib.contextmanager
def serving(handler, tls=None):
    with ThreadingHTTPServer((HOST, 0), handler) as server:
        server.url = f"{'https' if tls else 'http'}://{HOST}:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.shutdown()


def answering(answers):
    """A stand-in for what Apicurio lacks: contexts, GUIDs and TLS. `answers` is by path, with any `subject`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urllib.parse.urlsplit(self.path)
            path, subject = urllib.parse.unquote(url.path), urllib.parse.parse_qs(url.query).get("subject", [""])[0]
            answer = answers.get(f"{path} {subject}", answers.get(path))
            self.send_response_only(404 if answer is None else 200)
            self.end_headers()
            self.wfile.write(json.dumps({"error_code": 40403} if answer is None else answer).encode())

    return Handler


def strings(name, *fields):
    return json.dumps({"type": "record", "name": name, "fields": [{"name": one, "type": "string"} for one in fields]})


def fresh_topic():
    return SerializationContext(f"posts-{uuid.uuid4().hex}", MessageField.VALUE)


def as_avro(client, post):
    return AvroSerializer(client, json.dumps(AVRO_POST), conf=BY_TOPIC)(post, fresh_topic())


def as_json(client, post):
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Post", "type": "object"}
    return JSONSerializer(json.dumps(schema), client, conf=BY_TOPIC)(post, fresh_topic())


def as_protobuf(client, name, **fields):
    pool = descriptor_pool.DescriptorPool()
    for file in ("google/protobuf/timestamp", "google/protobuf/descriptor", "confluent/meta", "google/type/date"):
        pool.AddSerializedFile(descriptor_pool.Default().FindFileByName(f"{file}.proto").serialized_pb)
    for text in (AUTHOR_PROTO, POST_PROTO):
        pool.Add(text_format.Parse(text, descriptor_pb2.FileDescriptorProto()))
    message = message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
    return ProtobufSerializer(message, client, BY_TOPIC)(message(**fields), fresh_topic())


def test_each_format_is_read_as_its_json_would_be(make_pipeline, registry, client):
    pipeline = make_pipeline(registry=registry, feeds={"mapped": {"country": "author.home"}})
    avro = as_avro(client, {"id": 2**63 - 1, "text": TEXT, "lang": "en", "at": datetime.now(UTC), "image": b"\xff"})
    assert pipeline.read(record(avro)) == [Post(TEXT, str(2**63 - 1), "en")]
    assert pipeline.read(record(as_json(client, x_v2()))) == pipeline.read(record(x_v2()))
    fields = {"text": TEXT, "id": 2**64 - 1, "parent_id": "4", "author": {"home": "GB"}, "at": {"seconds": 5}}
    nested = as_protobuf(client, "example.Feed.Post", **fields)
    assert pipeline.read(record(nested, topic="mapped")) == [Post(TEXT, str(2**64 - 1), None, "GB", "4")]
    assert pipeline.read(record(as_protobuf(client, "example.First"))) == [Post("")]


def test_an_avro_schema_may_name_others(make_pipeline, registry, client):
    subject = fresh_topic().topic
    client.register_schema(subject, Schema(json.dumps(AVRO_POST), "AVRO"))
    envelope = {"type": "record", "name": "Envelope", "fields": [{"name": "after", "type": "Post"}]}
    schema = Schema(json.dumps(envelope), "AVRO", [SchemaReference("Post", subject, 1)])
    value = AvroSerializer(client, schema, conf=BY_TOPIC)({"after": {"id": 1, "text": TEXT}}, fresh_topic())
    pipeline = make_pipeline(registry=registry, feeds={"posts": {"text": "after.text"}})
    assert pipeline.read(record(value)) == [Post(TEXT)]


def test_a_protobuf_schema_that_comes_only_as_text_is_named_as_the_cause(make_pipeline, registry, client):
    text = 'syntax = "proto3"; message Note { string text = 1; }'
    schema_id = client.register_schema(fresh_topic().topic, Schema(text, "PROTOBUF"))
    [outcome] = make_pipeline(registry=registry).process([record(b"\0" + schema_id.to_bytes(4) + b"\0\n\2hi")])
    assert "format=serialized" in outcome.reason


def test_enrich_writes_an_avro_record_as_json(make_pipeline, registry, client):
    value = as_avro(client, {"id": 1, "text": TEXT, "at": datetime(2021, 1, 4, tzinfo=UTC), "image": b"\xff"})
    [outcome] = make_pipeline(registry=registry, mode="enrich").process([record(value)])
    written = json.loads(outcome.messages[0].value)
    assert (written["at"], written["image"], written["deadpan"]["id"]) == ("2021-01-04T00:00:00Z", "/w==", "1")


@pytest.mark.parametrize("output_format", ["avro", "json-schema"])
def test_confluents_deserialisers_read_our_flags(make_pipeline, registry, client, output_format):
    topic = fresh_topic().topic
    context = SerializationContext(f"{topic}-flags", MessageField.VALUE)
    posts = [plain() | {"mood": 0.25}, plain(""), plain("Qué bien /s", "é" * 100, "es-MX")]
    records = [record(post, topic=topic, offset=at) for post in posts for at in (0, 63, 64, 8192, 2**63 - 1)]
    read = (
        AvroDeserializer(client, conf=BY_TOPIC)
        if output_format == "avro"
        else JSONDeserializer(None, None, client, BY_TOPIC)
    )
    for _ in range(2):  # The second finds the schema registered.
        outcomes = make_pipeline(registry=registry, output_format=output_format, polarity_field="mood").process(records)
        flags = [read(outcome.messages[0].value, context) for outcome in outcomes]
        assert flags == [asdict(outcome.flags[0]) for outcome in outcomes] and flags[0]["polarity"] is not None
    assert client.get_versions(f"{topic}-flags-value") == [1]


@pytest.mark.parametrize("level", ["BACKWARD", "FORWARD", "FULL"])
@pytest.mark.parametrize("output_format", ["avro", "json-schema"])
def test_flags_of_both_releases_share_a_subject(make_pipeline, registry, client, first_flags, output_format, level):
    topic, is_avro = fresh_topic().topic, output_format == "avro"
    subject, first = f"{topic}-flags-value", first_flags.avro_schema if is_avro else first_flags.json_schema
    first_id = client.register_schema(subject, Schema(json.dumps(first), "AVRO" if is_avro else "JSON"))
    client.set_compatibility(subject, level)
    feeds = {topic: {"polarity": "mood", "polarity_scale": "label"}}
    pipeline = make_pipeline(registry=registry, output_format=output_format, feeds=feeds)
    [outcome] = pipeline.process([record(plain("Lovely /s") | {"mood": "positive"}, topic=topic)])
    assert client.get_versions(subject) == ([1, 2] if is_avro or level == "FORWARD" else [1])

    new, context = outcome.messages[0].value, SerializationContext(f"{topic}-flags", MessageField.VALUE)
    read = AvroDeserializer(client, conf=BY_TOPIC) if is_avro else JSONDeserializer(None, None, client, BY_TOPIC)
    old = b"\0" + first_id.to_bytes(4) + (first_flags.avro if is_avro else first_flags.json)[0]
    assert (read(old, context), read(new, context)["polarity"]) == (json.loads(first_flags.json[0]), "negative")
    if is_avro:
        written = json.loads(client.get_schema(int.from_bytes(new[1:5])).schema_str)
        assert fastavro.schemaless_reader(io.BytesIO(new[5:]), written, first)["action"] == "invert"
    else:
        jsonschema.validate(json.loads(new[5:]), first)


def test_a_schema_id_may_come_in_a_header(make_pipeline, pipeline, registry, client):
    avro, as_text = as_avro(client, {"id": 1, "text": TEXT}), as_json(client, plain(id="1", lang=None))
    protobuf = as_protobuf(client, "example.Feed.Post", text=TEXT, id=1)  # Its prefix ends with 3 bytes of indexes.
    records = [
        record(value[length:], headers=[("other", None), ("__value_schema_id", value[:length])])
        for value, length in ((avro, 5), (as_text, 5), (protobuf, 8))
    ]
    reading = make_pipeline(registry=registry)
    assert [reading.read(one) for one in records] == [[Post(TEXT, "1")]] * 3
    assert "holds no schema id" in reading.inspect(record(avro[5:], headers=[("__value_schema_id", b"\0\1")])).reason
    assert "set --registry" in pipeline.inspect(records[0]).reason
    assert pipeline.read(records[1]) == [Post(TEXT, "1")]


def test_a_guid_names_a_schema_in_a_header_or_before_the_value(make_pipeline):
    guid = uuid.uuid4()
    prefix = SchemaId("AVRO", guid=str(guid)).guid_to_bytes()
    with serving(answering({f"/schemas/guids/{guid}": {"schema": strings("Post", "text")}})) as server:
        pipeline = make_pipeline(registry=server.url)
        assert pipeline.read(record(b"\4hi", headers=[("__value_schema_id", prefix)])) == [Post("hi")]
        assert pipeline.read(record(prefix + b"\4hi")) == [Post("hi")]
        assert "has no schema" in pipeline.inspect(record(b"\1" * 17 + b"\4hi")).reason


def test_each_topic_finds_its_schema_and_references_in_its_own_context(make_pipeline):
    envelope = json.dumps({"type": "record", "name": "Envelope", "fields": [{"name": "post", "type": "Post"}]})
    reference = {"name": "Post", "subject": "post", "version": 1}
    answers = {
        "/schemas/ids/1": {"schema": strings("Post", "text", "id")},
        "/schemas/ids/1 team-value": {"subject": ":.team:team-value", "schema": envelope, "references": [reference]},
        "/schemas/ids/1 strict-value": None,
        "/subjects/post/versions/1": {"schema": strings("Post", "text", "id")},
        "/subjects/:.team:post/versions/1": {"schema": strings("Post", "id", "text")},
        "/contexts/.other/schemas/ids/1": {"schema": strings("Post", "id", "text")},
    }
    value = b"\0\0\0\0\1\2a\2b"
    with serving(answering(answers)) as server:
        pipeline = make_pipeline(registry=server.url, feeds={"team": {"text": "post.text", "id": "post.id"}})
        read = [pipeline.read(record(value, topic=topic)) for topic in ("posts", "team", "strict")]
        assert read == [[Post("a", "b")], [Post("b", "a")], [Post("a", "b")]]
        assert make_pipeline(registry=f"{server.url}/contexts/.other").read(record(value)) == [Post("b", "a")]


def test_tls_takes_a_bare_private_authority_and_no_other(make_pipeline, private_ca):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*private_ca.server)
    tls.load_verify_locations(private_ca.file)
    tls.verify_mode = ssl.CERT_REQUIRED
    own = dict(zip(("registry_cert_file", "registry_key_file"), private_ca.client, strict=True))
    with serving(answering({"/schemas/ids/1": {"schema": strings("Post", "text")}}), tls) as server:
        trusting = make_pipeline(registry=server.url, registry_ca_file=private_ca.file, **own)
        assert trusting.read(record(b"\0\0\0\0\1\4hi")) == [Post("hi")]
        for url, ca_file in ((server.url, None), (server.url.replace(HOST, "localhost"), private_ca.file)):
            with pytest.raises(RegistryUnavailableError, match="CERTIFICATE_VERIFY_FAILED"):
                make_pipeline(registry=url, registry_ca_file=ca_file, **own).check_registry()


def test_a_subject_that_refuses_the_flag_stops_the_worker(make_pipeline, registry, client):
    topic = fresh_topic().topic
    client.register_schema(f"{topic}-flags-value", Schema(json.dumps(AVRO_POST), "AVRO"))
    client.set_compatibility(f"{topic}-flags-value", "FULL")
    with pytest.raises(DeadpanError, match="refuses") as raised:
        make_pipeline(registry=registry, output_format="avro").process([record(plain(), topic=topic)])
    assert not isinstance(raised.value, RegistryUnavailableError)


def test_damaged_values_are_bad_records(make_pipeline, gate, client):
    pipeline = make_pipeline(registry=gate.url)
    unknown = pipeline.process([record(b"\0\x7f\xff\xff\xff{}")] * 50)
    assert {outcome.reason[:37] for outcome in unknown} == {"the registry has no schema 2147483647"}
    assert len(gate.credentials) == 2  # Under the topic's subject, and under none.
    impossible = pipeline.process([record(b"\0" + first + b"\xff" * 20) for first in (b"\x80", b"\xff")])
    assert all("no schema can have the id" in outcome.reason for outcome in impossible)
    assert len(gate.credentials) == 2
    # This registry has no GUIDs, and no schema 0.
    assert [outcome.kind for outcome in pipeline.process([record(b"\1" * 40), record(b"\0" * 40)])] == ["bad"] * 2

    avro = as_avro(client, {"id": 1, "text": "secret"})
    deep = [avro[:5] + b"\2\0\0\0\0\2" * levels + b"\2\0\0\0\0\0" for levels in (64, 100_000)]
    assert all("64 levels" in outcome.reason for outcome in pipeline.process(list(map(record, deep))))

    seeded = random.Random(1)
    for good in (avro, as_protobuf(client, "example.Feed.Post", text="secret", at={"seconds": 5})):
        cuts = [seeded.randrange(5, len(good)) for _ in range(1000)]
        values = [
            good[:cut] + seeded.randbytes(seeded.randrange(6)) + good[cut + seeded.randrange(20) :] for cut in cuts
        ]
        outcomes = pipeline.process(list(map(record, values)))
        assert {outcome.kind for outcome in outcomes} == {"flagged", "bad"}
        assert not any("secret" in (outcome.reason or "") for outcome in outcomes)


def test_no_failure_of_the_registry_is_blamed_on_a_record(make_pipeline, gate, client, tmp_path):
    (tmp_path / "password").write_text("hunter2\n")
    pipeline = make_pipeline(registry=gate.url, registry_username="ada", registry_password_file=tmp_path / "password")
    batch = [record(as_avro(client, {"id": 1, "text": TEXT}))]
    for gate.status in (0, 200, 401, 403, 404, 429, 500, 503):
        for call in (pipeline.check_registry, lambda: pipeline.process(batch)):
            with pytest.raises(RegistryUnavailableError) as raised:
                call()
            assert "hunter2" not in str(raised.value)
    gate.status = None
    assert pipeline.process(batch)[0].kind == "flagged"
    assert set(gate.credentials) == {"Basic " + base64.b64encode(b"ada:hunter2").decode()}
    gate.status = 503
    assert pipeline.process(batch)[0].kind == "flagged"


def test_the_worker_waits_out_an_outage_and_then_writes_avro(kafka, topics, start_worker, gate, client):
    worker = start_worker(**topics, registry=gate.url, output_format="avro").wait_ready()
    gate.status = 503
    values = [as_avro(client, {"id": 1, "text": TEXT}), as_json(client, plain(id="2")), plain(id="3")]
    kafka.produce(topics["topics"], [*values, as_protobuf(client, "example.Feed.Post", text=TEXT, id=4)])
    worker.until(lambda: worker.metric("deadpan_outage_retries_total", service="registry") >= 2, "two tries")
    assert kafka.committed(topics["group"], topics["topics"]) == 0
    gate.status = None
    flags = [AvroDeserializer(client)(one.value()) for one in kafka.read(topics["output"], 4)]
    assert [flag["id"] for flag in flags] == ["1", "2", "3", "4"]
    assert client.get_versions(f"{topics['output']}-value") == [1]
    assert (worker.stop(), kafka.size(topics["dead_letter"])) == (0, 0)
