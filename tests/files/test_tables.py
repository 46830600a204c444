"""Files as people save them give the rows that they hold, or a message with the file, the row and the cause."""

import csv
import io
import json
import random
import re
from contextlib import suppress

import openpyxl
import pytest

from deadpan.errors import DeadpanError
from deadpan.feeds.settings import ReadSettings
from deadpan.files.tables import BadRow, ColumnSettings, read_rows, scan_rows
from deadpan.records.exchange import Record
from deadpan.records.post import Post
from feeds.payloads import EVENTS, PAGES, SHAPES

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


@pytest.mark.parametrize(
    ("name", "content", "column", "texts"),
    [
        ("a.tsv", "Lovely, late again /s\nYes, sure\n", "1", ["Lovely, late again /s", "Yes, sure"]),
        ("a.csv", "1,thanks @the_post\n2,Fine\n", "2", ["thanks @the_post", "Fine"]),
        ("a.csv", "Exported on Monday, March 3, 2025\nday,type,text\n3,text,Fine\n", "text", ["Fine"]),
        ("a.csv", "Query,trains\n\ntext,2025\nFine,1\n", "text", ["Fine"]),
    ],
)
def test_posts_and_notes_are_not_taken_for_a_tables_layout(read, name, content, column, texts):
    assert [row.post.text for row in read(name, content, "ignored", text_column=column)] == texts


def test_a_feeds_own_fields_are_not_taken_for_labels(tmp_path):
    class Settings(ColumnSettings, ReadSettings):
        pass

    (path := tmp_path / "a.jsonl").write_text('{"text": "a", "irony": 0, "sentiment": "positive", "topic": {"id": 1}}')
    [plain] = read_rows([path], Settings())
    [rated] = read_rows([path], Settings(polarity_field="sentiment", polarity_scale="label"))
    assert (plain.sentiment, plain.topic, rated.sentiment, rated.post.polarity) == ("positive", None, None, "positive")


def test_a_lone_column_keeps_its_commas(read):
    rows = read("a.csv", 'text\nFirst\nText, call or write\n"Yes, really"\nLast\n', "ignored")
    assert [row.post.text for row in rows] == ["First", "Text, call or write", "Yes, really", "Last"]


def test_a_workbooks_numbers_keep_their_spelling_and_a_rounded_id_is_never_used(read, caplog):
    cells = [["id", "text"], [7, 2024], ["811156813181841408", 0.1], [811156813181841408, "a"], ["007", "b\nc"]]
    rows = read("a.xlsx", workbook(data=cells), "ignored")
    posts = [(row.post.id, row.post.text) for row in rows]
    assert posts == [("7", "2024"), ("811156813181841408", "0.1"), (None, "a"), ("007", "b\nc")]
    assert caplog.text.count("has rounded an id") == 1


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
    ("a.csv", f"text,label\n{'a' * 40_001},1\n", {}, "row 2: a text is longer than 40,000 characters"),
    ("a.csv", f"text,label\n{'a' * (2 << 20)}", {}, "row 2: longer than the limit of 1 MiB"),
    ("a.csv", "", {}, "the file is empty"),
    ("a.csv", "text,label\n", {}, "the file has no rows"),
    ("a.csv", "text,label\n,1\n ,0\n", {}, "the column 'text' is empty"),
    ("a.jsonl", '{"text":"a","label":1}\n{"text":', {}, "row 2: not JSON"),
    ("a.jsonl", "[" * 100_000, {}, "the record is nested more than 64 levels deep"),
    ("a.json", '[{"text":"a","label":1},{"text":"b"}]', {}, "row 1, item 2: no label"),
    ("a.csv", "text,irony,mock_praise\na,0,1\n", {}, "row 2: marked as mock praise but not ironic"),
    ("a.csv", "text,model_label\na,maybe\n", {}, "row 2: the model_label 'maybe' is not one of"),
    ("a.csv", "a,1\nb,0\n", {"text_column": "1", "label_column": "3"}, "no column 3 for --label-column"),
    ("a.jsonl", '{"text":["a"],"label":1}', {}, "row 1: a field is missing or has the wrong type"),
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


def test_every_feed_is_read_as_the_worker_reads_it(read, pipeline):
    documents = [*(shape() for shape in SHAPES.values()), *PAGES.values(), *EVENTS.values()]
    records = [json.dumps(document).encode() for document in documents]
    posts = [post for record in records for post in pipeline.inspect(Record(1, record)).posts]
    assert [row.post for row in read("a.jsonl", b"\n".join(records), "optional")] == posts
    assert [row.post for row in read("a.jsonl", b"\n".join(records), "ignored")] == posts


@pytest.mark.parametrize("shape", SHAPES)
def test_a_label_may_stand_beside_any_feeds_post(read, pipeline, shape):
    [row] = read("a.jsonl", json.dumps(SHAPES[shape]() | {"irony": 1}))
    assert ([row.post], row.irony) == (pipeline.read(Record(1, SHAPES[shape]())), True)


@pytest.mark.parametrize(
    ("wrap", "settings"),
    [
        (lambda rows: [rows], {}),
        (lambda rows: [{"data": [row | {"id": "1"} for row in rows], "irony": 0}], {}),
        (lambda rows: [{"schema": None, "payload": row} for row in rows], {}),
        (lambda rows: [{"op": "c", "after": row} for row in rows], {"text_column": "after.text"}),
        (lambda rows: [{"results": rows}], {"text_column": "results[].text"}),
        (lambda rows: [{"a": row} for row in rows], {"text_column": "a.text", "label_column": "a.irony"}),
        (
            lambda rows: [{"a": row, "irony": row["irony"]} for row in rows],
            {"topic": "t", "feeds": {"t": {"text": "a.text"}}},
        ),
    ],
)
def test_each_post_of_a_page_an_envelope_or_a_mapping_has_its_own_label(read, wrap, settings):
    records = wrap([{"text": text, "irony": irony} for text, irony in POSTS])
    rows = read("a.jsonl", "\n".join(map(json.dumps, records)), **settings)
    assert labelled(rows) == POSTS
    assert rows[0].place != rows[1].place


@pytest.mark.parametrize("labels", ["required", "ignored"])
@pytest.mark.parametrize("layout", ["{}", "[{}]"])
@pytest.mark.parametrize(("text", "lang"), [("text", "language"), ("text", "Lang"), ("Text", "LANGUAGE")])
def test_a_json_files_names_match_as_a_tables_do(read, labels, layout, text, lang):
    record = {text: "a", "ID": 7, lang: "es", "Country": "MX", "Context": "b", "Irony": 1}
    [row] = read("a.jsonl", layout.format(json.dumps(record)), labels)
    assert row.post == Post("a", "7", "es", "MX", context="b")


def test_the_workers_own_names_come_first(read):
    [row] = read("a.jsonl", '{"text": "a", "lang": "it", "language": "es", "ID": {"a": 1}, "irony": 1}')
    assert row.post == Post("a", lang="it")


def test_a_glob_in_the_workers_config_leaves_labelled_files_alone(read):
    assert labelled(read("a.csv", CLEAN, feeds={"*": {"format": "text"}})) == POSTS


def test_mock_praise_alone_is_a_label(read):
    rows = read("a.csv", "text,Mock Praise\na,1\nb,0\n")
    assert [(row.irony, row.mock_praise) for row in rows] == [(True, True), (None, False)]


def test_a_models_label_fills_in_what_people_left_open(read, caplog):
    content = "text,irony,model_label\na,,mock praise\nb,,irony\nc,,none\nd,,unsure\ne,0,mock praise\nf,1,unsure\n"
    labels = {row.post.text: (row.irony, row.mock_praise) for row in read("a.csv", content)}
    assert labels == {"a": (True, True), "b": (True, False), "c": (False, False), "e": (False, None), "f": (True, None)}
    assert "left out 1 rows" in caplog.text
    assert len(read("a.csv", content, "optional")) == 6


def test_a_tables_polarity_and_numbers_take_a_decimal_comma(tmp_path):
    class Options(ColumnSettings, ReadSettings):
        pass

    (path := tmp_path / "a.csv").write_text("text;NLP.Score;share\na;0,8;−２,5\nb;NA;\n")
    rows = read_rows([path], Options(polarity_field="nlp.score", polarity_scale="unit"), "ignored", ["share"])
    found = [(row.post.polarity, row.post.polarity_scale, row.numbers) for row in rows]
    assert found == [("0.8", "unit", {"share": -2.5}), (None, "unit", {})]


HEADERLESS = {
    "a.csv": '1,"Oh great, rain"\n0,"Qué día ""tan"" bonito"\n',
    "semicolons.csv": '\ufeff1;Oh great, rain\r\n\r\n0;"Qué día ""tan"" bonito"\r\n',
    "raw.tsv": '1\tOh great, rain\n0\tQué día "tan" bonito\n',
    "quoted.tsv": '"1"\t"Oh great, rain"\n"0"\t"Qué día ""tan"" bonito"\n',
    "has-one-after-all.csv": 'class,tweet\n1,"Oh great, rain"\n0,"Qué día ""tan"" bonito"\n',
    "book.xlsx": workbook(data=[row[::-1] for row in POSTS]),
}


@pytest.mark.parametrize("name", HEADERLESS)
def test_numbers_pick_the_columns_of_a_table_with_no_header(read, name):
    assert labelled(read(name, HEADERLESS[name], text_column=2, label_column="1")) == POSTS


@pytest.mark.parametrize(("header", "text", "label"), [("0,1", "0", "1"), ("2024,irony", "2024", None)])
def test_a_heading_may_be_a_number(read, header, text, label):
    assert labelled(read("a.csv", CLEAN.replace("text,irony", header), text_column=text, label_column=label)) == POSTS


def test_an_escaped_line_break_is_one_except_in_a_path(read):
    rows = read("a.csv", "text\nGreat\\n\\n/s\nIt is in C:\\new\\notes\n", "ignored")
    assert [row.post.text for row in rows] == ["Great\n\n/s", "It is in C:\\new\\notes"]


@pytest.mark.parametrize(
    ("written", "ids"),
    [
        (["811156813181841000", "811156813181842000", "7.0"], [None, None, "7"]),
        (["811156813181841000", "811156813181841408"], ["811156813181841000", "811156813181841408"]),
        (["8,11157E+17", "8.1e+17", "811156813181841408.0", "1e5"], [None, None, None, "1e5"]),
    ],
)
def test_a_rounded_id_is_left_out_however_it_is_written(read, written, ids):
    content = "id;text\n" + "".join(f"{one};a\n" for one in written)
    assert [row.post.id for row in read("a.csv", content, "ignored")] == ids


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
