"""Terms travel with the weights."""

import json
from pathlib import Path

import pytest

from deadpan import DeadpanError, Detector
from deadpan.classify.bundle import SHIPPED, find_bundles


def test_the_commercial_set_is_whole_and_learned_from_nothing_closed():
    default, commercial = (find_bundles(folder) for folder in (SHIPPED, SHIPPED / "commercial"))
    assert [(b.folder.name, set(b.manifest.routes)) for b in default] == [
        (b.folder.name, set(b.manifest.routes)) for b in commercial
    ]
    assert not any(bundle.manifest.commercial for bundle in default)
    for source in (source for bundle in commercial for source in bundle.manifest.sources):
        assert source.commercial and "NC" not in source.terms and "none" not in source.terms


@pytest.mark.parametrize("profile", ["fast", "accurate"])
def test_commercial_opens_no_other_graph(profile, monkeypatch):
    import onnxruntime

    opened, session = [], onnxruntime.InferenceSession
    monkeypatch.setattr(
        onnxruntime, "InferenceSession", lambda path, *a, **k: opened.append(path) or session(path, *a, **k)
    )
    flag = Detector(profile, commercial=True).score("Mañana vamos todos a la playa con los niños")
    assert (flag.lang, flag.lang_source) == ("es", "detected")
    assert opened and all(path.is_relative_to(SHIPPED / "commercial") for path in opened)


def test_a_bundle_inherits_the_terms_of_the_one_that_it_starts_from(command, german, jsonl):
    assert command("train", jsonl(german), "--route", "en", "--out", "ours", "--start-from", "en-fast").status == 0
    assert (
        "CC BY-NC-SA" in Path("ours/card.md").read_text() and "CC BY-NC-SA" in command("models", "--models", "ours").out
    )
    with pytest.raises(DeadpanError, match="--commercial refuses"):
        Detector(models="ours", commercial=True)
    again = command("train", jsonl(german), "--route", "en", "--out", "again", "--start-from", "ours", "--commercial")
    assert "--commercial refuses" in again.refusal


def test_a_teams_own_files_count_once_it_vouches_for_them(command, german, jsonl, german_bundle):
    with pytest.raises(DeadpanError, match="not stated"):
        Detector("fast", models=german_bundle, commercial=True)
    options = ["--start-from", "en-fast", "--commercial", "--terms", "our own"]
    assert command("train", jsonl(german), "--route", "en", "--out", "ours", *options).status == 0
    assert Detector(models="ours", commercial=True).score("Thank you", "en").model.startswith("en/fast@")
    assert json.loads(Path("ours/manifest.json").read_text())["sources"][0]["terms"] == "our own"
