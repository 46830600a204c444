"""`deadpan score --out`."""

import csv
import json
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from deadpan.files.writers import workbook
from feeds.payloads import EVENTS, PAGES

FORMATS = ["csv", "tsv", "xlsx", "parquet", "jsonl"]


def read_back(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    if path.suffix == ".jsonl":
        return list(map(json.loads, path.read_bytes().splitlines()))
    if path.suffix == ".xlsx":
        sheets = [list(sheet.values) for sheet in openpyxl.load_workbook(path)]
        return [dict(zip(names, row, strict=True)) for names, *rows in sheets for row in rows]
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


@pytest.fixture
def written(score, tmp_path):
    def rows(suffix, content, *arguments, name="posts.jsonl", status=0):
        result = score("--out", out := tmp_path / f"out/flags.{suffix}", *arguments, content=content, name=name)
        assert (result.status, result.lines) == (status, []), result.errors
        assert list(out.parent.iterdir()) == [out]
        return read_back(out)

    return rows


def lines(*records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize("suffix", FORMATS)
def test_the_inputs_columns_are_kept_with_the_flags_beside_them(score, written, suffix):
    content = 'id,Text,Lang,irony,,note,note\n811156813181841408,"Qué ""día"",\ngenial /s",Spanish,1,a,007,b\n'
    [flag], [row] = score(content=content, name="posts.csv").lines, written(suffix, content, name="posts.csv")
    own = {"id": "811156813181841408", "Text": 'Qué "día",\ngenial /s', "Lang": "Spanish", "irony": "1"}
    assert dict(list(row.items())[:7]) == own | {"column_5": "a", "note": "007", "note_7": "b"}
    assert (row["flag_id"], row["flag_lang"], row["action"]) == (flag["id"], "es", "invert")
    assert (float(row["flag_irony"]), float(row["weight"])) == (flag["irony"], flag["weight"])


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_post_and_every_other_record_has_a_row(written, suffix):
    late = {"text": "cut \ud83d", "late": {"a": [1]}, "status": "open"}
    content = lines(*[{"text": "a" * 300}] * 1100, PAGES["x_v2"], EVENTS["x_v1 delete"], late) + "\nnonsense"
    rows = written(suffix, content, status=1)[1100:]
    assert [row["flag_status"] for row in rows[:3]] == ["scored", "scored", "ignored"]
    assert [row["text"] for row in rows[:2]] == [tweet["text"] for tweet in PAGES["x_v2"]["data"]]
    assert (rows[3]["status"], rows[3]["late"]) == ("open", {"a": [1]} if suffix == "jsonl" else '{"a":[1]}')
    assert (len(rows), rows[4]["flag_status"], rows[4]["reason"][:19]) == (5, "rejected", "line 1104: not JSON")


def test_a_row_with_too_many_cells_keeps_them(written):
    [row] = written("csv", "id,text\n1,Oh,great\n", name="posts.csv", status=1)
    assert (row["text"], row["column_3"], row["status"]) == ("Oh", "great", "rejected")


FORMULAS = ["=1+1", ' =HYPERLINK("x")', "+A1", "-2+3", "@SUM(A1)", "\t=1"]
HARMLESS = ["@ann thanks :(", "-0.5", "a=b", "http://example.com", "<r><t>a</t></r>", "#N/A", "{=1}"]


def test_a_post_stays_text_in_a_workbook(written, tmp_path):
    rows = written("xlsx", lines(*({"text": text, "=id": 2**60 + 1} for text in FORMULAS + HARMLESS)))
    assert [(row["text"], row["=id"]) for row in rows] == [(text, str(2**60 + 1)) for text in FORMULAS + HARMLESS]
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "out/flags.xlsx").active["A:B"] for cell in row]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}


def test_a_post_stays_text_in_a_csv(written):
    rows = written("csv", lines(*({"text": text, "=a": -1} for text in FORMULAS + HARMLESS)))
    assert [row["text"] for row in rows] == [f"'{text}" for text in FORMULAS] + HARMLESS
    assert rows[0]["'=a"] == "-1"


def test_what_a_sheet_or_a_cell_cannot_hold_is_not_lost_quietly(written, monkeypatch, caplog):
    monkeypatch.setattr(workbook, "SHEET_ROWS", 3)
    rows = written("xlsx", lines(*({"text": text} for text in [*"abcd", "🙃" * 20_000])))
    assert [row["text"] for row in rows] == [*"abcd", "🙃" * 16_383]
    assert "1 cells were cut" in caplog.text


def test_parquet_keeps_its_types(written, tmp_path):
    columns = {
        "text": pa.array(["a", None], pa.large_string()),
        "at": pa.array([1_700_000_000_123_456_789, None], pa.timestamp("ns", "Europe/Rome")),
        "day": [date(2024, 3, 1), None],
        "price": [Decimal("1.10"), None],
        "kind": pa.array(["x", "y"]).dictionary_encode(),
        "tags": [[{"a": 1}], []],
        "raw": [b"\xff", b""],
        "small": pa.array([1, None], pa.int8()),
        "half": pa.array([0.5, None]).cast(pa.float16()),
        "key": pa.array([bytes(16), None], pa.uuid()),
        "pairs": pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int64())),
        "took": pa.array([1000, None], pa.duration("ns")),
        "clock": pa.array([1000, None], pa.time64("us")),
        "edits": pa.array([[1_700_000_000_123_456_789], None], pa.list_(pa.timestamp("ns"))),
        "nothing": pa.nulls(2),
    }
    pq.write_table(pa.table(columns), source := tmp_path / "posts.parquet")
    written("parquet", None, source)
    assert pq.read_table(tmp_path / "out/flags.parquet", columns=list(columns)) == pq.read_table(source)
    for suffix in ("csv", "xlsx", "jsonl"):
        next((tmp_path / "out").iterdir()).unlink()
        assert written(suffix, None, source)[0]["at"].startswith("2023-11-14 23:13:20.123456789")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_a_workbook_keeps_its_numbers_and_dates(written, tmp_path, suffix):
    book = openpyxl.Workbook()
    for row in (
        ["text", "stars", "at"],
        ["a", 5, datetime(2024, 3, 1, 9)],
        ["b", None, None],
        ["c", 1, date(2024, 3, 2)],
    ):
        book.active.append(row)
    book.save(source := tmp_path / "posts.xlsx")
    rows = written(suffix, None, source)
    assert [(row["stars"], row["at"]) for row in rows] == [
        (5, datetime(2024, 3, 1, 9)),
        (None, None),
        (1, datetime(2024, 3, 2)),
    ]


def test_a_parquet_column_of_mixed_values_loses_no_digit(written):
    rows = written("parquet", lines({"text": "a", "n": 2**60 + 1, "x": 1}, {"text": "b", "n": 0.5, "x": 0.5}))
    assert [(row["n"], row["x"]) for row in rows] == [(str(2**60 + 1), 1.0), ("0.5", 0.5)]


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_table_with_no_rows_gives_a_file_with_none(written, suffix):
    assert written(suffix, "id,text\n", name="posts.csv") == []


def test_explanations_are_a_column(score, written):
    content = lines({"text": "Oh great, more rain", "lang": "en"})
    [flag], [row] = score("--explain", content=content).lines, written("csv", content, "--explain")
    assert json.loads(row["explanation"]) == flag["explanation"] != []


@pytest.mark.parametrize(
    ("out", "cause"), [("posts.csv", "--out is the input"), ("a.doc", "ends in .csv"), ("old.csv", "does not close")]
)
def test_a_run_that_fails_changes_no_file(score, tmp_path, out, cause):
    (tmp_path / "old.csv").write_text("old")
    result = score("--out", tmp_path / out, content=(content := 'id,text\n1,a\n2,"b\n'), name="posts.csv")
    assert (result.status, cause in result.errors) == (2, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.csv": "old", "posts.csv": content}


def test_the_posts_inside_a_parquet_row_keep_their_own_types(written, tmp_path):
    pq.write_table(pa.table({"id": [5], "replies": [[{"id": "a", "text": "Fine"}]]}), path := tmp_path / "a.parquet")
    [row] = written("parquet", path.read_bytes(), "--text-column", "replies[].text", name="a.parquet")
    assert (row["id"], row["text"], row["flag_id"]) == ("a", "Fine", "a")
