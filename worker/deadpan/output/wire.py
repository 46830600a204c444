"""Flags in the Confluent wire format."""

import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec

from deadpan.output import Encode
from deadpan.records.schemas import first_flag_json_schema, flag_avro_schema, flag_json_schema
from deadpan.registry.client import Registry


def wire_encoder(registry: Registry, output_format: str, subject: str) -> Encode:
    encode: Encode
    if output_format == "avro":
        schema_id, encode = registry.register(subject, "AVRO", flag_avro_schema()), _avro_encoder(flag_avro_schema())
    else:
        schema_id = registry.register(subject, "JSON", flag_json_schema(), first_flag_json_schema())
        encode = msgspec.json.encode
    prefix = b"\0" + schema_id.to_bytes(4)
    return lambda flag: prefix + encode(flag)


def _avro_encoder(schema: Any) -> Callable[[Any], bytes]:
    """For the few types of a flag. It takes 3 µs, where fastavro's 15 would cost the worker a fifth of its speed."""
    if isinstance(schema, str):
        return _PRIMITIVES[schema]
    if isinstance(schema, list):
        if schema == ["null", "double", "string"]:
            return _number_or_string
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


def _number_or_string(value: float | str | None) -> bytes:
    if value is None:
        return b"\0"
    return b"\4" + _string(value) if isinstance(value, str) else b"\2" + _PRIMITIVES["double"](value)


_PRIMITIVES: dict[str, Callable[[Any], bytes]] = {
    "boolean": struct.Struct("?").pack,
    "double": struct.Struct("<d").pack,
    "long": _long,
    "string": _string,
}
