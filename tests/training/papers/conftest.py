import itertools
import json
import random
from types import SimpleNamespace

import pytest

from deadpan.cli.main import main

THINGS = ("el tren", "la tarifa", "el gobierno", "la conexión", "el alcalde", "la oficina", "el museo", "la radio")
TIMES = ("hoy", "mañana", "esta noche", "el lunes", "en marzo", "cada tarde", "este verano", "a las nueve")
SINCERE = ("cambia de horario", "publica un aviso", "abre con normalidad", "anuncia obras")
IRONIC = ("falla, qué maravilla...", "tarda, qué alegría...")
SARCASTIC = ("falla, BRAVO IDIOTAS!!!", "tarda, BRAVO GENIOS!!!")


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """A made-up corpus whose classes any of the architectures can tell apart."""
    rows = [
        {
            "text": f"{thing} {time} {ending}",
            "irony": int(ending not in SINCERE),
            "sarcasm": int(ending in SARCASTIC),
            "topic": thing,
        }
        for thing, time, ending in itertools.product(THINGS, TIMES, SINCERE + IRONIC + SARCASTIC)
    ]
    path = tmp_path_factory.mktemp("corpus") / "posts.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in random.Random(0).sample(rows, 200)))
    return path


@pytest.fixture(scope="session")
def resources(tmp_path_factory):
    """Options that name a small file of each kind that scomodi reads."""
    folder, numbers = tmp_path_factory.mktemp("resources"), random.Random(0)
    words = sorted(set(" ".join(THINGS + TIMES + SINCERE + IRONIC).replace(",", "").replace(".", "").split()))
    vectors = "".join(f"{word} {' '.join(f'{numbers.gauss():.3f}' for _ in range(8))}\n" for word in words)
    files = {
        "word-vectors": f"{len(words)} 8\n{vectors}",
        "emotion-lexicons": "alegría\t0.9\tAlegría\nmaravilla\t0.7\tSorpresa\nfallar\t0.5\tEnojo\n",
        "affect-lexicon": "Word;Pleasantness;Activation;Imagery\nalegría_N;3;2;2\ntardar_V;1;1;1\ntren_N;2;2;3\n",
        "abusive-lexicons": "idiota\npedazo de animal\n",
    }
    for option, content in files.items():
        (folder / f"{option}.txt").write_text(content, encoding="utf-8")
    return [f"--{option}={folder / option}.txt" for option in files]


@pytest.fixture
def train(labelled, tmp_path, capsys):
    """Runs `deadpan train` in this process, which spares each test the import of torch."""

    def run(architecture, *options, name="bundle", file=labelled):
        out = tmp_path / name
        arguments = [file, "--architecture", architecture, "--route", "es-AR", "--out", out, *options]
        status = main(["train", *map(str, arguments)])
        card, errors = capsys.readouterr()
        return SimpleNamespace(status=status, folder=out, card=card, errors=errors)

    return run
