"""`deadpan models` lists and verifies what would be served."""

import shutil
from pathlib import Path

from deadpan.classify.bundle import SHIPPED


def listed(command, *arguments):
    routes = command("models", *arguments).out.partition("\n\n")[0]
    return {line.split()[0]: line.split() for line in routes.splitlines()[1:]}


def test_the_list_names_the_model_that_scores_each_route(command):
    routes = listed(command)
    assert set(routes) == {"en", "it", "es", "es-ES", "es-MX", "es-CU"}
    assert routes["it"][1] == command("score", "--text", "Che bello", "--default-lang", "it").json["model"]
    assert all("/fast@" in cells[1] for cells in listed(command, "list", "--profile", "fast").values())


def test_a_teams_bundle_is_listed_ahead_of_ours(command):
    shutil.copytree(SHIPPED / "it-fast", "own/italian")
    assert listed(command, "--models", "own")["it"][-1] == "own/italian"


def test_the_shipped_bundles_verify(command):
    finished = command("models", "verify")
    assert finished.status == 0
    assert finished.out.count("ok ") == len(list(SHIPPED.rglob("manifest.json")))


def test_verify_reports_every_bundle_and_fails_if_one_is_damaged(command):
    for name in ("a", "b"):
        shutil.copytree(SHIPPED / "it-fast", f"own/{name}")
    Path("own/a/model.onnx").write_bytes(b"cut short")
    finished = command("models", "verify", "own")
    assert finished.status == 1
    damaged, whole = finished.out.splitlines()
    assert damaged.startswith("FAILED")
    assert "model.onnx does not match its checksum" in damaged
    assert whole.split()[:2] == ["ok", "own/b"]
    assert "not a folder" in command("models", "verify", "nowhere").refusal
