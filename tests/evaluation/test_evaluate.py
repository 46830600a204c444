"""`deadpan evaluate` reports what `deadpan score` would have flagged."""

import json
import re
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
# A marked post is always inverted, and one in German never is.
PRAISE = [
    {"text": text, "lang": "en" if "/s" in text else "de", "irony": irony, "mock_praise": mock, "praise": 1 - irony}
    for irony, mock, texts in (
        (1, 1, ("Great /s", "Superb /s", "Lovely /s", "Na toll")),
        (0, 0, ("Thanks /s", "Danke", "Sehr gut", "Prima")),
        (1, 0, ("Ach was",)),
    )
    for text in texts
]
QUICK = ("--profile", "fast", "--resamples", "20")
AS_JSON = (*QUICK, "--json-out", "-", "--html-out", "")


def write(rows, name="posts.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def values(headline):
    return {name: (share["value"], share["rows"]) for name, share in headline.items()}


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


def test_both_operating_points_match_the_flags_that_score_prints(command):
    route = command("evaluate", write(ROWS), *AS_JSON).json["routes"]["en"]
    truth = [row["irony"] for row in ROWS]
    for sensitivity, point in route["points"].items():
        printed = command("score", "posts.jsonl", "--profile", "fast", "--sensitivity", sensitivity).out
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


def test_the_headline_comes_first_in_every_view(command):
    finished = command("evaluate", write(PRAISE), *QUICK)
    assert re.match(
        r"Mock praise inverted +75.0% \[.*\] +of 4 rows\nSincere praise inverted +25.0% \[.*\] +of 4 rows\n\n",
        finished.out,
    )
    written = json.loads(Path("deadpan-evaluation.json").read_text())
    assert next(iter(written)) == next(iter(written["routes"]["en"])) == "headline"
    assert values(written["headline"]) == {"mock_praise_inverted": (0.75, 4), "sincere_praise_inverted": (0.25, 4)}
    assert values(written["routes"]["en"]["headline"])["mock_praise_inverted"] == (1, 3)
    assert written["routes"]["en"]["headline"]["mock_praise_inverted"]["low"] == pytest.approx(0.2924, abs=1e-4)
    report = Page(Path("deadpan-evaluation.html").read_text(encoding="utf-8")).text
    assert report.index("Mock praise inverted75.0%") < report.index("Macro-F1")


@pytest.mark.parametrize(
    ("scale", "high", "low"),
    [("signed", 0.8, -0.2), ("unit", 0.9, 0.5), ("stars", 5, "3"), ("label", "Positive", "neutral")],
)
def test_false_praise_is_counted_in_any_scale(command, scale, high, low):
    scores = [high, low, None, high, *[high] * 5]
    file = write(row | {"nlp": {"score": score}} for row, score in zip(PRAISE, scores, strict=True))
    options = ("--polarity-field", "nlp.score", "--polarity-scale", scale)
    found = values(command("evaluate", file, *AS_JSON, *options).json["headline"])
    assert found["false_praise_left"] == (0.5, 2)
    assert (found["mock_praise_positive_before"], found["mock_praise_positive_after"]) == ((2 / 3, 3), (1 / 3, 3))


def test_a_row_counts_as_many_times_as_it_stands_for(command):
    counts = [1, 2, 1, 6, 1, 9, 20, 10, 3]
    weighted = write(row | {"stands_for": count} for row, count in zip(PRAISE, counts, strict=True))
    repeated = write([row for row, count in zip(PRAISE, counts, strict=True) for _ in range(count)], "feed.jsonl")
    sample, feed = (command("evaluate", file, *AS_JSON).json for file in (weighted, repeated))
    assert values(sample["headline"]) == {"mock_praise_inverted": (0.4, 4), "sincere_praise_inverted": (0.025, 4)}
    for name in ("macro_f1", "precision", "recall", "false_positive_rate"):
        assert sample["overall"]["cautious"][name]["value"] == pytest.approx(feed["overall"]["cautious"][name]["value"])
    for name in ("roc_auc", "calibration_error"):
        assert sample["routes"]["en"][name]["value"] == pytest.approx(feed["routes"]["en"][name]["value"])
    assert (sample["rows"], sample["is_weighted"], feed["is_weighted"]) == (9, True, False)


def extreme_bundle(name, evidence):
    """The shipped English bundle, made to invert every post or only the marked ones."""
    manifest = shutil.copytree(SHIPPED / "en-fast", name) / "manifest.json"
    stored = json.loads(manifest.read_text())
    thresholds, chance = stored["routes"]["en"]["thresholds"], float(evidence > 0)
    thresholds |= {"balanced": chance, "cautious": chance, "invert": evidence}
    thresholds |= {"discount": evidence} if "discount" in thresholds else {}
    manifest.write_text(json.dumps(stored))
    return name


def test_a_comparison_gives_intervals_and_posts_and_fails_only_a_worse_bundle(command):
    bold, shy = extreme_bundle(Path("bold"), -1000), extreme_bundle(Path("shy"), 1000)
    mock = [{"text": f"Lovely \x1b[2J<i>delay {n}", "lang": "en", "irony": 1, "mock_praise": 1} for n in range(9)]
    mock.append(mock[0] | {"text": "Lovely /s"})
    sincere = [{"text": f"Lovely crew {n}", "lang": "en", "irony": 0, "praise": 1} for n in range(12)]

    def compare(rows, new, old):
        return command("evaluate", write(rows), "--profile", "fast", "--models", new, "--against", old)

    better = compare(mock, bold, shy)
    assert better.status == 0
    assert "The new bundles are better: mock praise inverted" in better.out
    assert "keep -> invert  mock praise  'Lovely \\x1b[2J<i>delay 0'" in better.out
    against = json.loads(Path("deadpan-evaluation.json").read_text())["against"]
    change = against["figures"]["mock_praise_inverted"]
    assert (change["old"], change["new"], change["difference"]) == (0.1, 1, {"value": 0.9, "low": 0.7, "high": 1})
    assert [post["text"] for post in against["differences"]] == [row["text"] for row in mock[:9]]
    page = Page(Path("deadpan-evaluation.html").read_text(encoding="utf-8"))
    assert ("<i>delay 8" in page.text, "i" in page.tags) == (True, False)

    assert compare(mock, shy, bold).status == 1
    harmful = compare(mock + sincere, bold, shy)
    assert harmful.status == 1
    assert "The new bundles are worse: sincere praise inverted" in harmful.out
    assert compare([mock[0], *[mock[9]] * 9], shy, bold).status == 0, "one post proves nothing"
    same = compare(mock + sincere, shutil.copytree(SHIPPED / "en-fast", "copy"), "shipped")
    assert (same.status, "They differ on no post." in same.out) == (0, True)


def test_more_sincere_praise_inverted_is_no_fault_within_the_limit(command):
    bold, shy = extreme_bundle(Path("bold"), -1000), extreme_bundle(Path("shy"), 1000)
    rows = [{"text": "Lovely", "lang": lang, "irony": 0, "praise": 1} for lang in ["en"] * 8 + ["de"] * 392]
    options = (write(rows), *AS_JSON, "--models", bold, "--against", shy)
    verdicts = [
        json.loads(command("evaluate", *options, *more).out)["against"]["figures"]["sincere_praise_inverted"]["verdict"]
        for more in ([], [write(rows[8:] * 2, "more.jsonl")])
    ]
    assert verdicts == ["worse", "within the limit"]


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
        (ROWS, ["--default-lang", "Spanish"], "should be a language tag"),
        (ROWS, ["--json-out", "posts.jsonl"], "an input"),
        (ROWS, ["--against", "nowhere"], "nowhere is not a folder"),
        (ROWS, ["--topic-column", "lang"], "--topic-column does nothing"),
        (ROWS, ["--polarity-field", "vader"], "vader"),
        ([ROWS[0] | {"score": 7}], ["--polarity-field", "score", "--polarity-scale", "stars"], "row 1: a polarity is"),
        ([ROWS[0] | {"stands_for": -2}], [], "row 1: stands_for must be"),
        (ROWS, ["missing.csv"], "missing.csv"),
        (ROWS, ["--file-encoding", "ansi-ish"], "not a known encoding"),
        ([*ROWS, {"text": "a", "irony": "maybe"}], [], "posts.jsonl, row 25: the label 'maybe'"),
        ([{"text": "Na toll", "lang": "de", "irony": 1}], [], "every row was skipped (unsupported language)"),
    ],
)
def test_a_mistake_gets_one_line_and_nothing_is_written(command, rows, arguments, cause):
    assert cause in command("evaluate", write(rows), *arguments, *QUICK).refusal
    assert [path.name for path in Path().iterdir()] == ["posts.jsonl"]
