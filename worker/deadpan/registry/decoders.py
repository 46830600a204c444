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
from confluent_kafka.schema_registry import Schema

from deadpan.errors import BadRecordError

Decoder = Callable[[bytes], bytes]
References = dict[str, str]
"""The text of each schema that another one names, in the order of need."""


def make_decoder(schema_id: int, schema: Schema, references: References) -> Decoder:
    if schema.schema_type == "JSON":
        return bytes
    make = _protobuf if schema.schema_type == "PROTOBUF" else _avro
    try:
        return make(schema.schema_str or "", references)
    except binascii.Error:
        cause = f"the registry did not give schema {schema_id} as a descriptor; Protobuf needs its format=serialized"
        raise BadRecordError(cause) from None
    except Exception as error:  # Neither library names one error for a schema that it cannot parse.
        raise BadRecordError(f"schema {schema_id} cannot be parsed ({type(error).__name__})") from None


def _avro(text: str, references: References) -> Decoder:
    named: dict[str, Any] = {}
    for reference in references.values():
        fastavro.parse_schema(json.loads(reference), named)
    schema = fastavro.parse_schema(json.loads(text), named)

    def decode(payload: bytes) -> bytes:
        # A producer that cut a tweet inside a surrogate pair leaves bytes that are not UTF-8.
        document = fastavro.schemaless_reader(io.BytesIO(payload), schema, None, handle_unicode_errors="replace")
        return msgspec.json.encode(document)

    return decode


def _protobuf(text: str, references: References) -> Decoder:
    # `_init_pool` adds the imports that Confluent's serialisers leave unregistered. It has no public equivalent.
    from confluent_kafka.schema_registry.common.protobuf import _init_pool, _is_builtin
    from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

    pool = descriptor_pool.DescriptorPool()
    _init_pool(pool)
    for name, serialized in (references | {"registered": text}).items():
        if not _is_builtin(name):
            file = descriptor_pb2.FileDescriptorProto.FromString(base64.b64decode(serialized.encode(), validate=True))
            file.name = name
            pool.Add(file)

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
