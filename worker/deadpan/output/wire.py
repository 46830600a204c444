"""Flags in the Confluent wire format."""

import json
import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import orjson
from confluent_kafka.schema_registry import Schema

from deadpan.feeds.decoding import WIRE_HEADER
from deadpan.output import Encode
from deadpan.records.schemas import flag_avro_schema, flag_json_schema
from deadpan.registry.client import Registry


def wire_encoder(registry: Registry, output_format: str, subject: str) -> Encode:
    schema, schema_type = (flag_avro_schema(), "AVRO") if output_format == "avro" else (flag_json_schema(), "JSON")
    header = WIRE_HEADER.pack(registry.register(subject, Schema(json.dumps(schema), schema_type)))
    encode = _avro_encoder(schema) if schema_type == "AVRO" else orjson.dumps
    return lambda flag: header + encode(flag)


def _avro_encoder(schema: Any) -> Callable[[Any], bytes]:
    """For the few types of a flag. fastavro tries each union's branches in turn, which costs as much as scoring."""
    if isinstance(schema, str):
        return _PRIMITIVES[schema]
    if isinstance(schema, list):
        _null, other = schema
        present = _avro_encoder(other)
        return lambda value: b"\0" if value is None else b"\2" + present(value)
    fields = [(field["name"], _avro_encoder(field["type"])) for field in schema["fields"]]
    return lambda record: b"".join([encode(getattr(record, name)) for name, encode in fields])


@lru_cache(maxsize=1024)
def _long(number: int) -> bytes:
    zigzag, encoded = (number << 1) ^ (number >> 63), bytearray()
    while zigzag > 0x7F:
        encoded.append(zigzag & 0x7F | 0x80)
        zigzag >>= 7
    return bytes(encoded) + zigzag.to_bytes()


def _string(text: str) -> bytes:
    encoded = text.encode()
    return _long(len(encoded)) + encoded


_PRIMITIVES: dict[str, Callable[[Any], bytes]] = {
    "boolean": struct.Struct("?").pack,
    "double": struct.Struct("<d").pack,
    "long": _long,
    "string": _string,
}
