"""Turns a registered schema into a function from a value's payload to JSON.

Confluent's deserialisers rework the schema for every message, and its Protobuf one needs generated classes.
"""

import base64
import binascii
import io
import json
from collections.abc import Callable
from functools import cache
from typing import Any

import fastavro
import msgspec

from deadpan.errors import BadRecordError
from deadpan.registry.client import Schema, SchemaId

Decoder = Callable[[bytes], bytes]

_OWN_FILE = "registered"
_WELL_KNOWN = ("confluent/", "google/protobuf/", "google/type/")


def make_decoder(schema_id: SchemaId, schema: Schema) -> Decoder:
    if schema.kind == "JSON":
        return bytes
    make = _protobuf if schema.kind == "PROTOBUF" else _avro
    try:
        return make(schema.text, schema.references)
    except binascii.Error:
        cause = f"the registry did not give schema {schema_id} as a descriptor; Protobuf needs its format=serialized"
        raise BadRecordError(cause) from None
    except Exception as error:  # Neither library names one error for a schema that it cannot parse.
        raise BadRecordError(f"schema {schema_id} cannot be parsed ({type(error).__name__})") from None


def _avro(text: str, references: dict[str, str]) -> Decoder:
    named: dict[str, Any] = {}
    for reference in references.values():
        fastavro.parse_schema(json.loads(reference), named)
    schema = fastavro.parse_schema(json.loads(text), named)

    def decode(payload: bytes) -> bytes:
        # A producer that cut a tweet inside a surrogate pair leaves bytes that are not UTF-8.
        document = fastavro.schemaless_reader(io.BytesIO(payload), schema, None, handle_unicode_errors="replace")
        return msgspec.json.encode(document)

    return decode


def _protobuf(text: str, references: dict[str, str]) -> Decoder:
    # Importing it fills the default pool with the well-known files, which Confluent's serialisers leave unregistered.
    import confluent_kafka.schema_registry.protobuf  # noqa: F401
    from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

    pool, registered = descriptor_pool.DescriptorPool(), references | {_OWN_FILE: text}

    @cache
    def add(name: str) -> Any:
        if name in registered and not name.startswith(_WELL_KNOWN):
            serialized = base64.b64decode(registered[name].encode(), validate=True)
        else:
            serialized = descriptor_pool.Default().FindFileByName(name).serialized_pb
        described = descriptor_pb2.FileDescriptorProto.FromString(serialized)
        described.name = name
        for dependency in described.dependency:
            add(dependency)
        pool.Add(described)
        return described

    file = add(_OWN_FILE)

    @cache
    def message_class(indexes: tuple[int, ...]) -> Any:
        names, choices = [file.package] if file.package else [], file.message_type
        for index in indexes:
            names.append(choices[index].name)
            choices = choices[index].nested_type
        return message_factory.GetMessageClass(pool.FindMessageTypeByName(".".join(names)))

    def decode(payload: bytes) -> bytes:
        # The payload opens with the message's path within its file, as Avro-style integers. An empty one means (0,).
        stream = io.BytesIO(payload)
        length = _read_integer(stream) if payload[0] else stream.read(1)[0]
        indexes = tuple(_read_integer(stream) for _ in range(length)) or (0,)
        document = json_format.MessageToDict(
            message_class(indexes).FromString(stream.read()),
            always_print_fields_with_no_presence=True,
            preserving_proto_field_name=True,
            descriptor_pool=pool,
        )
        return msgspec.json.encode(document)

    return decode


def _read_integer(stream: io.BytesIO) -> Any:
    return fastavro.schemaless_reader(stream, "int", None)
