"""Made-up files in the shapes of real exports, through `deadpan score`. `expected.json` says what each should give."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).with_name("inputs")
CASES = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["args"][0])
def test_the_file_gives_its_flags(case, score, monkeypatch, caplog):
    monkeypatch.chdir(FOLDER)
    asks_the_model = any("ironic" in line or line.get("action") == "keep" for line in case["lines"])
    result = score(*case["args"], profile="accurate" if asks_the_model else "fast")
    assert (result.status, len(result.lines)) == (case.get("exit", 0), len(case["lines"])), result.errors
    for line, expected in zip(result.lines, case["lines"], strict=True):
        fields = {name: value for name, value in expected.items() if name != "action_not"}
        assert {name: line[name] for name in fields} == fields
        assert "action_not" not in expected or line["action"] != expected["action_not"]
    assert len(caplog.messages) == case.get("warns", False)
    assert case["error"] in result.errors if "error" in case else not result.errors
