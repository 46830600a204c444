"""`deadpan evaluate` reports what `deadpan score` would have flagged."""

import json
import shutil
import xml.etree.ElementTree as ElementTree
from html.parser import HTMLParser
from itertools import product
from pathlib import Path

import pytest
from sklearn.metrics import confusion_matrix, f1_score

from deadpan.classify.bundle import SHIPPED

OPENINGS = [("Oh great,", 1, 1), ("Yeah right, because obviously", 1, 1), ("Funny how", 1, 0), ("I hear that", 0, None)]
ENDINGS = ["the bus is late", "it rains again", "prices rose", "the shop is shut /s", "we lost", "nobody came"]
ROWS = [
    {"text": f"{opening} {ending}", "lang": "en", "irony": irony, "sarcasm": sarcasm}
    for (opening, irony, sarcasm), ending in product(OPENINGS, ENDINGS)
]
QUICK = ("--profile", "fast", "--resamples", "20")
AS_JSON = (*QUICK, "--json-out", "-", "--html-out", "")


def write(rows, name="posts.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("profile", ["fast", "accurate"])
def test_both_operating_points_match_the_flags_that_score_prints(command, profile):
    route = command("evaluate", write(ROWS), *AS_JSON, "--profile", profile).json["routes"]["en"]
    truth = [row["irony"] for row in ROWS]
    for sensitivity, point in route["points"].items():
        printed = command("score", "posts.jsonl", "--profile", profile, "--sensitivity", sensitivity).out
        flags = [json.loads(line) for line in printed.splitlines()]
        flagged = [flag["ironic"] for flag in flags]
        classes = [r["irony"] + (r["sarcasm"] or 0) for r in ROWS], [f["ironic"] + f["sarcastic"] for f in flags]
        assert point["confusion"] == confusion_matrix(truth, flagged).tolist()
        assert point["macro_f1"]["value"] == pytest.approx(f1_score(truth, flagged, average="macro"))
        assert point["three_way_f1"]["value"] == pytest.approx(f1_score(*classes, average="macro"))
        assert point["macro_f1"]["low"] < point["macro_f1"]["high"]
    inverted = sum(flag["action"] == "invert" for flag, irony in zip(flags, truth, strict=True) if irony)
    assert route["actions"]["ironic"]["inverted"]["value"] == pytest.approx(inverted / sum(truth))
    assert route["model"] == flags[0]["model"]
    assert route["false_alarms"][0]["place"] == "posts.jsonl, row 22"


def test_by_default_it_prints_a_table_and_writes_json_and_a_report(command):
    finished = command("evaluate", write(ROWS), *QUICK)
    written = json.loads(Path("deadpan-evaluation.json").read_text())
    score = written["routes"]["en"]["points"]["balanced"]["macro_f1"]
    assert f"{score['value']:.3f} [{score['low']:.3f}, {score['high']:.3f}]" in finished.out
    source = Path("deadpan-evaluation.html").read_text(encoding="utf-8")
    for part in ("Precision against recall", "Calibration", "Confusion matrix", "Worst false alarms", "Worst misses"):
        assert part in Page(source).text
    assert all(f"Precision if {rate}% are ironic" in source for rate in (1, 5, 15))
    chart = ElementTree.fromstring(source[source.index("<svg") : source.index("</svg>") + 6])
    assert [point.get("class") for point in chart.findall("g[circle]")] == ["point cautious", "point balanced"]


def test_the_report_fetches_nothing_and_shows_users_text_as_text(command):
    text = '</p><script>alert(1)</script><img src="x"> &amp; cut \ud83d /s'
    rows = [{"text": text, "context": "<iframe src=x>", "lang": "en", "irony": 0}]
    assert command("evaluate", write(rows, "<u>.jsonl"), *QUICK, "--html-out", "out/report.html").status == 0
    page = Page(Path("out/report.html").read_text(encoding="utf-8"))
    assert not page.tags & {"script", "img", "iframe", "link", "u"}
    assert not [value for name, value in page.attributes if name in ("src", "href")]
    assert text.replace("\ud83d", "?") in page.text
    assert "nan" not in page.text.split()


def test_routes_are_reported_apart_and_skipped_rows_count_as_missed(command):
    others = [("Che bello /s", "it"), ("Qué padre /s", "es-MX"), ("Na toll /s", "de"), ("", "en")]
    rows = [{"text": text, "lang": lang, "label": 1} for text, lang in others]
    result = command("evaluate", write(rows), *AS_JSON).json
    assert {name: route["rows"] for name, route in result["routes"].items()} == {"es-MX": 1, "it": 1}
    assert result["skipped"] == {"unsupported language": 1, "no text": 1}
    assert result["overall"]["cautious"]["recall"]["value"] == 0.5
    assert result["routes"]["it"]["roc_auc"]["value"] is None
    assert result["routes"]["it"]["points"]["cautious"]["three_way_f1"] is None


def test_a_spreadsheet_with_named_labels_goes_to_the_route_asked_for(command):
    Path("a.csv").write_text("Mensaje;Clase;lang\nQué maravilla /s;ironía;es\nBuen día;no;\n", encoding="utf-8")
    columns = ("--text-column", "mensaje", "--label-column", "clase", "--positive", "Ironía")
    forced = command("evaluate", "a.csv", *columns, *AS_JSON, "--route", "es_cu").json["routes"]
    assert {name: (route["rows"], route["ironic_rows"]) for name, route in forced.items()} == {"es-CU": (2, 1)}
    assert list(command("evaluate", "a.csv", *columns, *AS_JSON, "--default-lang", "it").json["routes"]) == ["es", "it"]


def test_a_named_bundle_with_one_route_gets_the_rows_that_declare_no_language(command):
    manifest = shutil.copytree(SHIPPED / "it-fast", Path("bundles/own")) / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"it":', '"en-AU":'))
    file = write(row | {"lang": None} for row in ROWS)
    assert list(command("evaluate", file, *AS_JSON, "--models", "bundles/own").json["routes"]) == ["en-AU"]
    assert "No row reached bundles (en-AU)" in command("evaluate", file, *AS_JSON, "--models", "bundles").err


@pytest.mark.parametrize(
    ("rows", "arguments", "cause"),
    [
        (ROWS, ["--route", "de"], "no bundle serves the route de"),
        (ROWS, ["--default-lang", "Spanish"], "not a language tag"),
        (ROWS, ["--json-out", "posts.jsonl"], "an input"),
        (ROWS, ["missing.csv"], "missing.csv"),
        (ROWS, ["--file-encoding", "ansi-ish"], "not a known encoding"),
        ([*ROWS, {"text": "a", "irony": "maybe"}], [], "posts.jsonl, row 25: the label 'maybe'"),
        ([{"text": "Na toll", "lang": "de", "irony": 1}], [], "every row was skipped (unsupported language)"),
    ],
)
def test_a_mistake_gets_one_line_and_nothing_is_written(command, rows, arguments, cause):
    assert cause in command("evaluate", write(rows), *arguments, *QUICK).refusal
    assert [path.name for path in Path().iterdir()] == ["posts.jsonl"]
