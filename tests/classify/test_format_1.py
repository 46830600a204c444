"""Bundles that the first release wrote give the flags that it gave, which are in flags.jsonl."""

import json
import shutil
from pathlib import Path

import pytest

from deadpan import DeadpanError, Detector

STORED = Path(__file__).with_name("format_1")


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    folder = shutil.copytree(STORED, tmp_path_factory.mktemp("stored") / "bundles")
    shutil.copyfile(folder / "en-fast/model.onnx", folder / "cascade/first-1.onnx")
    return folder


@pytest.mark.parametrize("name", ["en-fast", "cascade"])
def test_it_gives_the_flags_that_it_gave(bundles, name):
    rows = [row for row in map(json.loads, (STORED / "flags.jsonl").read_bytes().splitlines()) if row["bundle"] == name]
    flags = Detector(models=bundles / name).score_many([row["text"] for row in rows], "en")
    assert {flag.action for flag in flags} == {"keep", "discount", "invert"}
    for row, flag in zip(rows, flags, strict=True):
        assert {field: getattr(flag, field) for field in row["flag"]} == pytest.approx(row["flag"], abs=2e-4)
        assert flag.mock_praise is None


@pytest.mark.parametrize(
    ("options", "cause"), [({"commercial": True}, "terms: unknown"), ({"invert_risk": 0.03}, "leave out --invert-risk")]
)
def test_what_it_did_not_record_is_not_guessed(bundles, options, cause):
    with pytest.raises(DeadpanError, match=cause):
        Detector("fast", models=bundles / "en-fast", **options)


def test_it_can_be_adapted_and_keeps_its_unknown_terms(command, bundles, german, jsonl):
    options = ["--route", "en", "--out", "new", "--start-from", bundles / "en-fast"]
    assert command("train", jsonl(german), *options).status == 0
    assert "unknown" in command("models", "--models", "new").out
    ironic, sincere = Detector(models="new").score_many(
        ["der Zug streikt, na wunderbar", "der Zug läuft pünktlich"], "en"
    )
    assert (ironic.ironic, sincere.ironic) == (True, False)
