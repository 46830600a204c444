"""The published contracts are current, and real records obey them."""

import io
import json
from dataclasses import asdict
from pathlib import Path

import fastavro
import jsonschema
import pytest

from deadpan import Flag
from deadpan.records.schemas import write_schemas
from feeds.payloads import plain
from feeds.records import record

SCHEMAS = Path(__file__).parents[2] / "schemas"


def published(name):
    return json.loads((SCHEMAS / name).read_text())


def test_the_committed_schemas_are_current(tmp_path):
    write_schemas(tmp_path)
    generated = {path.name: json.loads(path.read_text()) for path in tmp_path.iterdir()}
    committed = {path.name: published(path.name) for path in SCHEMAS.iterdir()}
    assert committed == generated, "run: python -m deadpan.records.schemas schemas"


@pytest.mark.parametrize("post", [plain(), plain("Qué bien /s", lang="es-MX"), plain(""), plain(lang="ja")])
def test_written_flags_obey_every_schema(pipeline, post):
    flag = json.loads(pipeline.process([record(post)])[0].messages[0].value)
    jsonschema.validate(flag, published("flag.schema.json"))
    jsonschema.validate(flag, published("asyncapi.json")["channels"]["flags"]["messages"]["flag"]["payload"])
    assert fastavro.validate(flag, published("flag.avsc"), strict=True)


@pytest.mark.parametrize(
    "post", [plain(), {"text": "a", "id": 5, "x": []}, {"id": "a"}, {"text": None}, {"text": "a", "parent_id": True}]
)
def test_the_post_schema_accepts_what_the_reader_accepts(pipeline, post):
    is_valid = jsonschema.Draft7Validator(published("post.schema.json")).is_valid(post)
    assert is_valid == (pipeline.process([record(post)])[0].kind == "flagged")


def test_flags_of_the_first_release_open_whole(first_flags):
    for text, binary in zip(first_flags.json, first_flags.avro, strict=True):
        jsonschema.validate(json.loads(text), published("flag.schema.json"))
        read = fastavro.schemaless_reader(io.BytesIO(binary), first_flags.avro_schema, published("flag.avsc"))
        assert read == asdict(Flag(**json.loads(text))) == json.loads(text) | {"mock_praise": None, "polarity": None}
