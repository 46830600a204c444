"""Files as people save them give the rows that they hold, or a message with the file, the row and the cause."""

import csv
import io
import json
import random
import re
import tracemalloc
from contextlib import suppress

import openpyxl
import pytest

from deadpan.errors import DeadpanError
from deadpan.files.tables import BadRow, ColumnSettings, read_rows, scan_rows

POSTS = [("Oh great, rain", True), ('Qué día "tan" bonito', False)]
CLEAN = 'text,irony\n"Oh great, rain",1\n"Qué día ""tan"" bonito",0\n'


@pytest.fixture
def read(tmp_path):
    def rows(name, content, labels="required", **settings):
        path = tmp_path / name
        if isinstance(content, openpyxl.Workbook):
            content.save(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_rows([path], ColumnSettings(**settings), labels))

    return rows


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def labelled(rows):
    return [(row.post.text, row.irony) for row in rows]


SAME_ROWS = {
    "clean.csv": CLEAN,
    "windows.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "titled.csv": "Text\nid,4711\n\n" + CLEAN,
    "gaps.csv": CLEAN.replace(",1\n", ",1\n,\n  \ntext,irony\n") + ",\n\n",
    "semicolons.csv": 'sep=;\n LABEL ;Text;\n1,0;Oh great, rain;\nFALSO;"Qué día ""tan"" bonito";\n',
    "spaced.csv": 'label, text\nTRUE, "Oh great, rain"\nno, "Qué día ""tan"" bonito"',
    "raw.tsv": 'text\tirony\nOh great, rain\t1.0\nQué día "tan" bonito\t0e0\n',
    "excel.txt": 'text\tirony\n"Oh great, rain"\t1\n"Qué día ""tan"" bonito"\t0\n',
    "all-quoted.tsv": '"text"\t"irony"\n"Oh great, rain"\t"1"\n"Qué día ""tan"" bonito"\t"0"\n',
    "lines.jsonl": '\ufeff{"Text":"Oh great, rain","irony":true}\n\n{"label":"0","text":"Qué día \\"tan\\" bonito"}',
    "book.xlsx": workbook(
        empty=[],
        notes=[["text", "What the author wrote"]],
        data=[[], [None, "Posts"], [], [None, "Text", "Irony"], [None, POSTS[0][0], True], [], [None, POSTS[1][0], 0]],
    ),
}


@pytest.mark.parametrize("name", SAME_ROWS)
def test_every_way_of_saving_gives_the_same_rows(read, name):
    assert labelled(read(name, SAME_ROWS[name])) == POSTS


@pytest.mark.parametrize(("name", "numbers"), [("titled.csv", [5, 6]), ("lines.jsonl", [1, 3]), ("book.xlsx", [5, 7])])
def test_rows_are_numbered_as_their_editor_shows_them(read, name, numbers):
    assert [row.number for row in read(name, SAME_ROWS[name])] == numbers


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_read_only_when_named(read, encoding):
    with pytest.raises(DeadpanError, match=r"a\.csv, line \d: not utf-8 text.*--file-encoding"):
        read("a.csv", CLEAN.encode(encoding))
    assert labelled(read("a.csv", CLEAN.encode(encoding), file_encoding=encoding)) == POSTS


@pytest.mark.parametrize(
    "texts",
    [
        ['"Experts" agree', "fine"],
        ['"Best day ever"', "fine"],
        ['"An open quote', "a row between", 'and a closing one"'],
        ['"Fast, cheap"', "yes, sure"],
    ],
)
@pytest.mark.parametrize("form", ["{}\t1\n", "1\t{}\n"])
def test_quotes_in_a_raw_tsv_are_text(read, texts, form):
    content = form.replace("1", "irony").format("text") + "".join(map(form.format, texts))
    assert [row.post.text for row in read("a.tsv", content)] == texts


def test_a_lone_column_keeps_its_commas(read):
    rows = read("a.csv", 'text\nFirst\nText, call or write\n"Yes, really"\nLast\n', "ignored")
    assert [row.post.text for row in rows] == ["First", "Text, call or write", "Yes, really", "Last"]


def test_a_workbooks_numbers_keep_their_spelling_and_a_rounded_id_is_never_used(read, caplog):
    cells = [["id", "text"], [7, 2024], ["811156813181841408", 0.1], [811156813181841408, "a"], ["007", "b\nc"]]
    rows = read("a.xlsx", workbook(data=cells), "ignored")
    posts = [(row.post.id, row.post.text) for row in rows]
    assert posts == [("7", "2024"), ("811156813181841408", "0.1"), (None, "a"), ("007", "b\nc")]
    assert "row 4: a spreadsheet has rounded an id" in caplog.text


def test_two_sheets_with_the_columns_need_a_choice(read):
    book = workbook(train=[["text", "label", "topic"], ["a", 1, "x"]], test=[["text", "label"], ["b", 0]])
    with pytest.raises(DeadpanError, match=r"'train', 'test'.*--sheet"):
        read("a.xlsx", book)
    assert labelled(read("a.xlsx", book, sheet="test")) == [("b", False)]


@pytest.mark.parametrize(
    ("labels", "positive"),
    [(["Ironic ", "none", "IRONIC"], "ironic"), (["2.0", "1", "2"], "2"), (["1", "-1", "1"], "1"), ("010", "false")],
)
def test_two_names_with_the_positive_one_given(read, labels, positive):
    content = "text,label\n" + "".join(f"a,{label}\n" for label in labels)
    assert [row.irony for row in read("a.csv", content, positive=positive)] == [True, False, True]


def test_optional_columns_may_have_gaps(read):
    header = "Tweet,sarcastic,irony,sarcasm,praise,Topic,parent,id,lang,country\n"
    content = header + "a,1,0,1,,Rain.,p,1.0,en,NA\n,0,,,1,,,,,\n"
    full, bare = read("a.csv", content, text_column="tweet", label_column="sarcastic", context_column="parent")
    assert (full.irony, full.sarcasm, full.praise, full.topic) == (True, True, None, "rain")
    assert (full.post.context, full.post.id, full.post.lang, full.post.country) == ("p", "1", "en", "NA")
    assert (bare.post.text, bare.sarcasm, bare.praise, bare.topic, bare.post.context) == ("", None, True, None, None)


def test_labels_may_be_optional_or_ignored(read):
    assert [row.irony for row in read("a.csv", "text,label\na,\nb,1\n", "optional")] == [None, True]
    assert [row.irony for row in read("a.csv", "text,label\na,whatever\n", "ignored")] == [None]


REFUSALS = [
    ("a.csv", "Posts\nid,tweet,label\n1,a,1\n", {}, "row 2: no column named 'text' among 'id', 'tweet', 'label'"),
    ("a.csv", "text,class\na,1\n", {}, "row 1: no column named 'irony' or 'label'"),
    ("a.csv", CLEAN, {"topic_column": "theme"}, "row 1: no column named 'theme'"),
    ("a.csv", "Text,TEXT,label\na,b,1\n", {}, "row 1: several columns are named 'text'"),
    ("a.csv", "text,label\na,1\nb,\n", {}, "row 3: no label"),
    ("a.csv", "text,label\na,0.7\n", {}, "row 2: the label '0.7' is not 0, 1"),
    ("a.csv", "text,label\na,x\nb,y\nc,z\n", {"positive": "x"}, "row 4: the label 'z' is neither 'x'"),
    ("a.csv", "text,label,sarcasm\na,0,1\n", {}, "row 2: marked sarcastic but not ironic"),
    ("a.csv", "label,text\n1,Oh great, rain\n", {}, "row 2: 2 columns in the header, but 3 here"),
    ("a.csv", 'label,text\n1,"a\nb"\n1,"never closed\n0,c\n', {}, "row 3: a quoted cell does not close"),
    ("a.csv", f"text,label\n{'a' * 40_001},1\n", {}, "row 2: the text is longer than the limit"),
    ("a.csv", f"text,label\n{'a' * (2 << 20)}", {}, "row 2: longer than the limit of 1 MiB"),
    ("a.csv", "", {}, "the file is empty"),
    ("a.csv", "text,label\n", {}, "the file has no rows"),
    ("a.csv", "text,label\n,1\n ,0\n", {}, "the column 'text' is empty"),
    ("a.jsonl", '{"text":"a","label":1}\n{"text":', {}, "row 2: not JSON"),
    ("a.jsonl", "[" * 100_000, {}, "row 1: not JSON"),
    ("a.json", '[{"text":"a","label":1}]', {}, "row 1: not a JSON object"),
    ("a.jsonl", '{"text":["a"],"label":1}', {}, "row 1: the text is not a string"),
    ("a.jsonl", '{"text":"a","label":1}', {"context_column": "parent"}, "no column named 'parent'"),
    ("a.xlsx", CLEAN, {}, "not a readable workbook"),
    ("a.xlsx", workbook(data=[["text", "label"], ["#NAME?", 1]]), {}, "row 2: the text is the spreadsheet error"),
]


@pytest.mark.parametrize(("name", "content", "settings", "cause"), REFUSALS, ids=[case[3] for case in REFUSALS])
def test_a_refusal_names_the_file_the_row_and_the_cause(read, name, content, settings, cause):
    with pytest.raises(DeadpanError, match=f"{name}[,:] {re.escape(cause)}"):
        read(name, content, **settings)


def test_scanning_goes_on_past_a_bad_row(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,text\n1,a\n2,b,c\n3,d\n")
    rows = list(scan_rows(path, ColumnSettings()))
    assert [(row.number, isinstance(row, BadRow)) for row in rows] == [(2, False), (3, True), (4, False)]


@pytest.mark.parametrize(("name", "line"), [("a.tsv", "{}\t1\n"), ("a.jsonl", '{{"text":"{}","label":1}}\n')])
def test_text_files_are_streamed(tmp_path, name, line):
    (path := tmp_path / name).write_text("text\tlabel\n" * (name == "a.tsv") + line.format("word " * 400) * 2500)
    tracemalloc.start()
    count = sum(1 for _ in read_rows([path], ColumnSettings()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2500
    assert peak < path.stat().st_size / 4


@pytest.mark.parametrize("separator", ",;\t")
def test_whatever_a_spreadsheet_writes_is_read_back_exactly(read, separator):
    draw = random.Random(separator)
    pieces = ["a", "text", " ", '"', '"', ",", ";", "\t", "\n", "\r\n", "é", "🙃", "'", "\\", "\0", "\u2028", "1"]
    for _ in range(300):
        posts = [("".join(draw.choices(pieces, k=draw.randrange(6))), draw.random() < 0.5) for _ in range(3)]
        posts.append(("a", True))
        order, quoting = draw.choice([1, -1]), draw.choice([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL])
        writer = csv.writer(file := io.StringIO(), delimiter=separator, quoting=quoting)
        writer.writerows(row[::order] for row in [("text", "label"), *posts])
        if separator == "\t" and any("\t" in text and "\n" in text for text, _ in posts):
            continue  # Such a cell can be the very bytes of two raw rows.
        assert labelled(read("a.csv", file.getvalue())) == posts, file.getvalue()


@pytest.mark.parametrize("name", ["gaps.csv", "excel.txt", "lines.jsonl", "book.xlsx"])
def test_damaged_files_never_crash_the_reader(read, tmp_path, name):
    read(name, SAME_ROWS[name])
    whole, draw, survived = (tmp_path / name).read_bytes(), random.Random(name), 0
    for _ in range(400):
        damaged = bytearray(whole)
        for _ in range(draw.randint(1, 3)):
            place = draw.randrange(len(damaged))
            damaged[place : place + draw.randrange(3)] = bytes(draw.choices(b'",\t\r\n{}[]:\\\0\xff1e.', k=1))
        with suppress(DeadpanError):
            rows = read(name, bytes(damaged))
            assert all(isinstance(row.post.text, str) and isinstance(row.irony, bool) for row in rows)
            survived += 1
    assert 0 < survived < 400


def test_half_a_surrogate_pair_and_a_long_id_survive_json(read):
    (row,) = read("a.jsonl", json.dumps({"text": "cut \ud83d", "id": 2**70, "label": 0, "context": float("nan")}))
    assert (row.post.text, row.post.id, row.post.context) == ("cut \ud83d", str(2**70), None)
