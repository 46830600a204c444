"""The command behind the published figures, on made-up corpora whose answers are known."""

import json
import subprocess
import sys
from pathlib import Path

FIGURES = Path(__file__).parents[2] / "models" / "figures.py"
LABELLED = """en-sarc.test en-isarcasm.test it-ironita.test es-ES-irosva.test es-MX-irosva.test es-CU-irosva.test
    es-ES-irosva.train en-sentiment.dev en-besstie.dev es-emoevent.dev it-sentipolc.dev
    en-sarc.dev en-multipico.dev es-multipico.dev it-multipico.dev""".split()  # noqa: SIM905
OTHERS = {
    "unlabelled/en-tweets": "en",
    "unlabelled/es-emoji-tweets": "es",
    "unlabelled/es-ES-tweets": "es-ES",
    "unlabelled/es-MX-news-tweets": "es-MX",
    "unlabelled/es-CU-comments": "es-CU",
    "langid/tweetlid": "es",
    "langid/twituser": "ko",
}
TEXTS = {
    "en": "I love it",
    "it": "Lo adoro",
    "es": "Hoy hemos comido en casa de mis padres",
    "ko": "오늘 날씨가 좋아요",
}


def test_each_figure_is_printed_with_its_interval_and_verdict(tmp_path):
    """Every post ends in a marker, so every post is inverted, whatever the weights."""
    langs = OTHERS | {f"labelled/{name}": name.rpartition("-")[0] for name in LABELLED}
    for name, lang in langs.items():
        labels = {"lang": lang, "sarcasm": 0, "sentiment": "positive", "literal": "positive", "variety": "mx"}
        rows = [{"text": f"{TEXTS[lang[:2]]} {n} /s", "irony": n % 2, **labels} for n in range(200)]
        (path := tmp_path / f"{name}.jsonl").parent.mkdir(exist_ok=True)
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    arguments = [sys.executable, FIGURES, "--corpora", tmp_path, "--profile", "fast", "--sample", "20"]
    printed = subprocess.run(arguments, capture_output=True, encoding="utf-8", check=True).stdout
    table = {cells[0]: cells[1:] for line in printed.splitlines() if (cells := line.strip("| ").split(" | "))}
    assert table["Inverted: `es-CU`, es-emoevent.dev (20)"] == ["100.0% [100.0%, 100.0%]", "≤ 1.0% **missed**"]
    assert table["Inverted: Italian"][0] == "100.0% [100.0%, 100.0%]"
    assert table["Adding a link"] == ["0.0% [0.0%, 0.0%]", "≤ 0.0% met"]
    assert table["VADER: en-besstie.dev"][0].startswith("+")
    assert table["IroSvA Spain, less the 20 texts also in training"] == ["-"]
    assert printed.count("### ") == 12
