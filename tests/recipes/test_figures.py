"""The command behind the published figures, on made-up corpora whose answers are known."""

import json
import subprocess
import sys
from pathlib import Path

RECIPES = Path(__file__).parents[2] / "models" / "recipes"
FILES = """labelled/en-sarc.test labelled/en-isarcasm.test labelled/it-ironita.test labelled/es-ES-irosva.test
    labelled/es-MX-irosva.test labelled/es-CU-irosva.test labelled/en-sentiment.dev labelled/en-besstie.dev
    labelled/en-besstie.train labelled/en-ptacek.dev labelled/es-emoevent.dev labelled/it-sentipolc.dev
    feeds/en-airlines.train feeds/en-airlines.dev feeds/es-airlines.train feeds/es-MX-banamex.train
    feeds/it-uniba-pa.train feeds/it-multiemotions.train unlabelled/en-support-tweets unlabelled/es-emoji-tweets
    unlabelled/es-ES-tweets unlabelled/es-MX-news-tweets unlabelled/es-CU-comments unlabelled/it-tweets""".split()  # noqa: SIM905
TEXTS = {"en": "I love it, thank you", "it": "Lo adoro, grazie di cuore", "es": "Me encanta, muchas gracias"}


def test_each_figure_counts_the_right_rows(tmp_path):
    """The mock praise ends in a marker and the rest is plain thanks, so the answers hold whatever the weights."""
    for name in FILES:
        lang = name.partition("/")[2][:2]
        sincere = {"model_label": "none", "irony": 0, "sarcasm": 0, "sentiment": "positive", "lang": lang}
        mock = sincere | {"model_label": "mock praise", "irony": 1, "sentiment": "negative"}
        rows = [
            labels | {"text": f"{TEXTS[lang]} https://example.org/{n}{end}"}
            for n in range(50)
            for labels, end in ((sincere, ""), (mock, " /s"))
        ]
        (path := tmp_path / f"{name}.jsonl").parent.mkdir(exist_ok=True)
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    options = ["--corpora", tmp_path, "--columns", "2", "--only", "mock_praise", "sincere", "calibration"]
    printed = subprocess.check_output([sys.executable, RECIPES / "figures.py", *options], encoding="utf-8")
    table = {
        cells[0].partition(" (")[0]: cells[1:]
        for line in printed.splitlines()
        if (cells := line.strip("| ").split(" | "))
    }
    assert "| English, airline customers (50) | 100% |" in printed
    assert table["Italian feeds"] == ["100%"]
    assert table["Spanish praise, inverted"] == ["0.0%"]
