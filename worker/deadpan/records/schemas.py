"""The contracts, generated from the records' types. `python -m deadpan.records.schemas schemas` writes them."""

import json
import sys
from pathlib import Path
from typing import Any

import msgspec
from pydantic import TypeAdapter, create_model

from deadpan.records.flag import SCHEMA_VERSION, Flag
from deadpan.records.post import PlainPost

Document = dict[str, Any]

_DRAFT = {"$schema": "http://json-schema.org/draft-07/schema#"}  # The draft that every registry and AsyncAPI read.
_LATER_FIELDS = ("mock_praise", "polarity")
_AVRO_TYPES = {"null": "null", "boolean": "boolean", "integer": "long", "number": "double", "string": "string"}


def flag_json_schema() -> Document:
    return _json_schema(Flag)


def first_flag_json_schema() -> Document:
    """Without the later fields. It allows any further field, so today's flags obey it too.

    For the same reason a registry takes a version that names those fields for a narrower one, and may refuse it.
    """
    schema = flag_json_schema()
    for name in _LATER_FIELDS:
        del schema["properties"][name]
    return schema


def post_json_schema() -> Document:
    fields: dict[str, Any] = {
        field.name: (PlainPost.__annotations__[field.name], ... if field.required else field.default)
        for field in msgspec.structs.fields(PlainPost)
    }
    return _json_schema(create_model("Post", __doc__=PlainPost.__doc__, **fields))


def flag_avro_schema() -> Document:
    return {"namespace": "deadpan", **_avro_type(flag_json_schema())}


def asyncapi() -> Document:
    def channel(address: str | None, description: str, name: str, payload: Document) -> Document:
        return {"address": address, "description": description, "messages": {name: {"payload": payload}}}

    def operation(action: str, name: str) -> Document:
        return {"action": action, "channel": {"$ref": f"#/channels/{name}"}}

    return {
        "asyncapi": "3.0.0",
        "info": {"title": "deadpan", "version": str(SCHEMA_VERSION), "description": "Irony flags for posts on Kafka."},
        "defaultContentType": "application/json",
        "channels": {
            "posts": channel(None, "--topics. Known feeds' payloads are read too.", "post", post_json_schema()),
            "flags": channel(None, "--output. Keyed by the post's id. At least once.", "flag", flag_json_schema()),
            "deadLetters": channel(None, "--dead-letter. The bad record whole, with error headers.", "record", {}),
        },
        "operations": {
            "readPosts": operation("receive", "posts"),
            "publishFlags": operation("send", "flags"),
            "publishDeadLetters": operation("send", "deadLetters"),
        },
    }


def write_schemas(folder: Path) -> None:
    documents = {
        "post.schema.json": post_json_schema(),
        "flag.schema.json": flag_json_schema(),
        "flag.avsc": flag_avro_schema(),
        "asyncapi.json": asyncapi(),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, document in documents.items():
        (folder / name).write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")


def _json_schema(record: type) -> Document:
    schema = TypeAdapter(record).json_schema()
    definitions = schema.pop("$defs", {})

    # Written out in place, so that the schema means the same inside another document.
    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return [inline(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return inline(definitions[node["$ref"].rpartition("/")[2]])
        return {name: inline(value) for name, value in node.items() if name != "title" or "properties" in node}

    return _DRAFT | dict(sorted(inline(schema).items(), key=lambda item: item[0] == "properties"))


def _avro_type(node: Document) -> Any:
    if "anyOf" in node:
        return sorted(map(_avro_type, node["anyOf"]), key=lambda branch: branch != "null")
    if node["type"] != "object":
        # A fixed set of words is a string too: a new symbol in an Avro enum would break old readers.
        return _AVRO_TYPES[node["type"]]
    fields = []
    for name, field in node["properties"].items():
        avro = {"name": name, "type": _avro_type(field)}
        fields.append(avro | ({"default": None} if "anyOf" in field else {}) | _doc(field))
    return {"type": "record", "name": node["title"], **_doc(node), "fields": fields}


def _doc(node: Document) -> Document:
    return {"doc": node["description"]} if "description" in node else {}


if __name__ == "__main__":
    write_schemas(Path(sys.argv[1]))
