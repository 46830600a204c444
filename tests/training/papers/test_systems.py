"""Each published system through the commands: trained, exported and served."""

import json
import subprocess
import sys

import pytest

from deadpan import Detector

QUICK = {"courier": ["--epochs", 6], "aspie96": ["--epochs", 4], "scomodi": []}
SYSTEMS = ["courier", "aspie96", "scomodi"]
NEW_POSTS = [
    "el museo este lunes publica un aviso",
    "el tren esta tarde falla, qué maravilla...",
    "la radio este lunes falla, BRAVO IDIOTAS!!!",
]
ODD_POSTS = ["🙃", "漢字", "12", "palabra " * 4000]
SCORE_WITHOUT_TRAINING_LIBRARIES = """
import sys
sys.modules.update(dict.fromkeys(["torch", "sklearn", "scipy", "transformers", "onnx"]))
from deadpan.cli.main import main
sys.exit(main())
"""


def score(bundle, texts):
    posts = "".join(json.dumps({"text": text, "lang": "es-AR"}) + "\n" for text in texts)
    command = [sys.executable, "-c", SCORE_WITHOUT_TRAINING_LIBRARIES, "score", "--models", bundle]
    done = subprocess.run([*command, "--sensitivity", "balanced"], input=posts, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize("architecture", SYSTEMS)
def test_trains_exports_and_serves(architecture, train, resources, kafka, start_worker):
    bundle = train(architecture, *(QUICK[architecture] or resources))
    assert bundle.status == 0, bundle.errors
    texts = NEW_POSTS + ODD_POSTS
    flags = score(bundle.folder, texts)
    assert [flag["ironic"] for flag in flags[:3]] == [False, True, True]
    expected = [False, False, True] if architecture == "aspie96" else [None] * 3
    assert [flag["sarcastic"] for flag in flags[:3]] == expected
    assert all(0 <= flag["irony"] <= 1 and flag["model"].startswith("es-AR/") for flag in flags)

    # The worker gets the posts in another order, so a score that depended on its neighbours would show.
    posts, output = kafka.topic("posts"), kafka.name("flags")
    kafka.produce(posts, [{"id": i, "text": text, "lang": "es-AR"} for i, text in enumerate(texts)][::-1])
    names = {"topics": posts, "output": output, "dead_letter": kafka.name("dead"), "group": kafka.name("group")}
    start_worker(models=bundle.folder, **names).wait_ready()
    served = sorted(kafka.read_json(output, len(texts)), key=lambda flag: flag["id"])
    assert [flag["irony"] for flag in served] == pytest.approx([flag["irony"] for flag in flags], abs=1e-3)


@pytest.mark.parametrize("architecture", SYSTEMS)
def test_a_seed_repeats_the_bundle(architecture, train, resources):
    def files(name):
        folder = train(
            architecture, "--seed", 7, *(resources if architecture == "scomodi" else ["--epochs", 1]), name=name
        ).folder
        return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".md"}

    first, second = files("one/bundle"), files("two/bundle")
    assert "model.onnx" in first
    assert first == second


def test_courier_starts_from_word_vectors(train, resources):
    vectors = next(option for option in resources if "word-vectors" in option)
    plain, started = (train("courier", "--epochs", 1, *more, name=f"{len(more)}") for more in ([], [vectors]))
    assert (plain.folder / "model.onnx").read_bytes() != (started.folder / "model.onnx").read_bytes()


@pytest.mark.parametrize("architecture", [*SYSTEMS, "ngrams"])
def test_any_architecture_bootstraps(architecture, train):
    bundle = train(architecture, "--bootstrap", *(["--epochs", 4] if QUICK.get(architecture) else []))
    assert bundle.status == 0, bundle.errors
    assert "Self-bootstrapped" in bundle.card
    sincere, *ironic = Detector(models=bundle.folder).score_many(
        [{"text": text, "lang": "es-AR"} for text in NEW_POSTS]
    )
    assert max(flag.irony for flag in ironic) > sincere.irony + 0.1


def test_scomodi_reports_each_group_and_names_those_that_lack_a_file(train, resources):
    card = train("scomodi", *resources).card
    for group in ("unigrams", "stylistic", "similarity", "topics", "emotions", "affect", "abusive"):
        assert f"| without {group} |" in card
    assert "Not tried" not in card
    assert "emotions (--emotion-lexicons)" in train("scomodi", name="bare").card


def test_a_rate_that_diverges_is_named(train):
    bundle = train("courier", "--learning-rate", 1e38, "--epochs", 1)
    assert bundle.status == 2
    assert "--learning-rate" in bundle.errors
    assert not bundle.folder.exists()
