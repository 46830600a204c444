"""Flags in the Confluent wire format."""

import io
import json

import fastavro
import orjson
from confluent_kafka.schema_registry import Schema

from deadpan.feeds.decoding import WIRE_HEADER
from deadpan.output import Encode
from deadpan.output.schemas import flag_avro_schema, flag_json_schema
from deadpan.records.flag import Flag
from deadpan.registry.client import Registry


def wire_encoder(registry: Registry, output_format: str, subject: str) -> Encode:
    schema, schema_type = (flag_avro_schema(), "AVRO") if output_format == "avro" else (flag_json_schema(), "JSON")
    header = WIRE_HEADER.pack(registry.register(subject, Schema(json.dumps(schema), schema_type)))
    if schema_type == "JSON":
        return lambda flag: header + orjson.dumps(flag)
    parsed = fastavro.parse_schema(schema)

    def encode(flag: Flag) -> bytes:
        stream = io.BytesIO()
        fastavro.schemaless_writer(stream, parsed, vars(flag) | {"source": flag.source and vars(flag.source)})
        return header + stream.getvalue()

    return encode
