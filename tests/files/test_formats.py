"""Compressed files, long arrays and Parquet, and the one line that a wholly wrong file gets."""

import bz2
import gzip
import io
import json
import lzma
import random
import subprocess
import sys
import tracemalloc
import zipfile
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deadpan.errors import DeadpanError
from deadpan.files.formats.documents import record_batches
from deadpan.files.formats.streams import zstd
from deadpan.files.tables import BadRow, TextColumnSettings, scan_rows
from feeds.payloads import SHAPES, TEXT

LINES = b'{"id": "a", "text": "Lovely /s"}\n{"id": "b", "text": "Fine"}\n'
TABLE = b"id\ttext\na\tLovely /s\nb\tFine\n"


def long_window(data):
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    return compressor.compress(data) + compressor.flush()


def parquet(table):
    pq.write_table(table, file := io.BytesIO())
    return file.getvalue()


def zipped(data):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("posts.jsonl", data)
    return file.getvalue()


def ids(result):
    return [one["id"] or one["reason"] for one in result.lines]


@pytest.fixture
def scan(tmp_path):
    def rows(content, name="a.json", **options):
        (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(scan_rows(path, TextColumnSettings(**options)))

    return rows


@pytest.mark.parametrize(
    ("suffix", "compress"), [("gz", gzip.compress), ("ZST", long_window), ("bz2", bz2.compress), ("xz", lzma.compress)]
)
@pytest.mark.parametrize(("name", "content"), [("a.{}", LINES), ("a.jsonl", LINES), ("a.tsv.{}", TABLE)])
def test_compressed_files_are_read_in_all_their_parts(scan, suffix, compress, name, content):
    rows = scan(compress(content[:20]) + compress(content[20:]), name.format(suffix))
    assert [(row.post.id, row.post.text) for row in rows] == [("a", "Lovely /s"), ("b", "Fine")]


def test_standard_input_may_be_compressed():
    command = [sys.executable, "-m", "deadpan", "score", "--profile", "fast"]
    done = subprocess.run(command, input=gzip.compress(LINES), capture_output=True, check=True)
    assert [json.loads(line)["id"] for line in done.stdout.splitlines()] == ["a", "b"]


@pytest.mark.parametrize("compress", [gzip.compress, long_window])
def test_a_file_that_is_cut_short_gives_what_it_holds_and_then_fails(score, compress):
    whole = compress(LINES) + compress(LINES)
    result = score(content=whole[: len(whole) * 3 // 4])
    assert (result.status, ids(result)[:2], result.errors.count("\n")) == (2, ["a", "b"], 1)
    assert "cut short" in result.errors


def long_posts(count=600):
    draw = random.Random(0)
    return [{"text": "".join(draw.choices('a ,"\\[]{}\né', k=40)), "pad": [{"a": "b" * 2000}]} for _ in range(count)]


@pytest.mark.parametrize("indent", [None, 0, 2])
@pytest.mark.parametrize(
    ("layout", "column"),
    [
        ("\ufeff{}", "text"),
        ("window.YTD.tweets.part0 = {};", "text"),
        ('{{"all": {}, "next": {{"page": 2}}\n}}', "all[].text"),
    ],
)
def test_an_array_of_any_length_is_read_and_so_is_what_follows_it(scan, indent, layout, column):
    posts = long_posts()
    posts[300] = {"text": 5}
    content = layout.format(json.dumps(posts, indent=indent))
    *rows, last = scan(f'{content}\n{{"text": "last", "all": [{{"text": "last"}}]}}', text_column=column)
    bad = rows.pop(300)
    assert (type(bad), bad.item) == (BadRow, 301)
    assert [row.post.text for row in rows] == [post["text"] for post in posts if post["text"] != 5]
    assert (rows[-1].post.id, last.post.text, last.number) == ("1#600", "last", content.count("\n") + 2)


def test_one_bad_item_does_not_cost_a_file_that_is_a_short_array_the_others(score):
    result = score(content='[{"text": "a"}\n, {"text": 5}\n, {"text": "b"}\n]')
    assert (result.status, [one[:7] for one in ids(result)]) == (1, ["1#1", "item 2:", "1#3"])


def test_what_a_long_record_holds_past_its_first_array_is_not_dropped_quietly(scan):
    rows = scan(json.dumps({"data": [post | {"id": "1"} for post in long_posts()], "includes": {"tweets": [{}]}}))
    assert (len(rows), "only the first array" in rows[-1].cause) == (601, True)


@pytest.mark.parametrize("broken", ["[", '{"data": [{"text": "cut', '{"data": [{"id": 1},'])
def test_a_broken_first_line_is_not_taken_for_a_long_array(scan, broken):
    posts = long_posts()
    rows = scan("\n".join([broken, *map(json.dumps, posts)]))
    assert [row.post.text for row in rows[-599:]] == [post["text"] for post in posts[1:]]
    assert isinstance(rows[0], BadRow)


def test_a_long_array_that_is_cut_short_gives_its_whole_items(score):
    result = score(content=json.dumps(long_posts())[:-10])
    assert (result.status, len(result.lines)) == (2, 599)
    assert "cut short after item 599" in result.errors


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.sampled_from([b"{", b"}", b"[", b"]", b",", b'"a"', b" ", b"\n", b"\r\n", b"\r"])), st.integers(1, 5)
)
def test_records_do_not_depend_on_how_a_pipe_delivers_them(pieces, size):
    def records(size):
        chunks = (content[start : start + size] for start in range(0, len(content), size))
        return [one for batch in record_batches(chunks, is_json=True) for one in batch]

    content = b"".join(pieces)
    assert records(size) == records(len(content) + 1)
    assert b"".join(b"".join(value for _, _, value in records(size)).split()) == b"".join(content.split())


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        (pa.int64(), [2**60 + 1, None], [str(2**60 + 1), None]),
        (pa.float64(), [71, 2.0**60], ["71", None]),
        (pa.float32(), [71, 2.0**25], ["71", None]),
        (pa.decimal128(20), [Decimal(2**60 + 1), None], [str(2**60 + 1), None]),
    ],
)
@pytest.mark.parametrize("more", [{}, {"tags": [["a"], []]}])
def test_parquets_ids_are_exact_or_left_out(scan, kind, values, expected, more):
    language = pa.array(["Spanish", None]).dictionary_encode()
    table = pa.table({"ID": pa.array(values, kind), "text": ["a", None], "Language": language} | more)
    posts = [row.post for row in scan(parquet(table), "part-0")]
    assert [post.id for post in posts] == expected
    assert [(post.text, post.lang) for post in posts] == [("a", "Spanish"), ("", None)]


@pytest.mark.parametrize("shape", SHAPES)
def test_parquet_may_hold_a_feeds_records(scan, shape):
    def without_empty_objects(node):
        return {name: value for name, value in node.items() if value != {}}

    record = json.loads(json.dumps(SHAPES[shape]()), object_hook=without_empty_objects)
    assert scan(parquet(pa.Table.from_pylist([record])), "a.parquet")[0].post == scan(json.dumps(record))[0].post


def test_parquet_names_its_extra(score, monkeypatch):
    content = parquet(pa.table({"text": ["a"]}))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "parquet extra" in score(content=content, name="a.parquet").errors
    assert "parquet extra" in score("--text", "a", "--out", "a.parquet").errors


SAID = json.dumps({"user": "ann", "review": {"said": TEXT}}) + "\n"
WRONG_AS_A_WHOLE = [
    ("a.jsonl", SAID * 2, "--text-column (likely 'review.said')"),
    ("a.json", f"[{SAID},{SAID}]", "--text-column (likely 'review.said')"),
    ("a.json", f'{{"results": [{SAID.strip()}]}}', "--text-column (likely 'results[].review.said')"),
    ("a.jsonl", "".join(f'{{"body": "Hi", "f{n}": 1}}\n' for n in range(3000)), "--text-column (likely 'body')"),
    ("a.jsonl", '{"op": "d", "before": {"id": 1}}\n' + SAID * 10, "--text-column (likely 'review.said')"),
    ("a.csv", f'id,type,said\n1,text,"{TEXT}"\n2,image,A cat\n', "--text-column (likely 'said')"),
    ("a.csv", f'type,said\ntext,"{TEXT}"\ntext,Fine\n', "--text-column (likely 'said')"),
    ("a.json", '{"id": [1, 2], "text": ["a", "b"]}', 'orient="records"'),
    ("a.jsonl", '{"text": ["a"]}\n' * 20, "none of the first 20 records can be read"),
    ("a.csv", f'user,said\nann,"{TEXT}"\n', "--text-column (likely 'said')"),
    ("a.csv", f'0,ann,"{TEXT}"\n4,bob,"{TEXT}"\n', "with no header, give its number (likely 3)"),
    ("a.txt", "Lovely\nFine\n", "--input-format text"),
    ("a.dat", "id,text\n1,a\n", "end the name of a table in .csv"),
    ("a.gz", gzip.compress(b"Lovely\nFine\n"), "--input-format text"),
    ("a.jsonl", LINES.decode().encode("utf-16"), "--file-encoding"),
    ("a.jsonl", LINES.decode().encode("utf-16-le"), "--file-encoding"),
    ("a.jsonl", '{"text": "é"}\n'.encode("cp1252") * 2, "--file-encoding"),
    ("a.zip", zipped(LINES), "a zip archive; unpack it"),
    ("a.csv", zipped(LINES), "ends in .xlsx"),
    ("a.avro", b"Obj\x01\x04\x16avro.schema", "export it as JSON Lines"),
    ("a.parquet", LINES, "not readable as Parquet"),
    ("a.parquet", parquet(pa.table({"user": ["ann"], "said": [TEXT]})), "--text-column (likely 'said')"),
    ("a.json", '{"columns": ["text"], "index": [0], "data": [["a"]]}', 'orient="records"'),
    ("a.json", '{"0": {"text": "a"}, "1": {"text": "b"}}', 'orient="records"'),
    ("a.json", json.dumps({"a": "b" * (1 << 20)}), "larger than 1 MiB; write one post to a line"),
]


@pytest.mark.parametrize(("name", "content", "advice"), WRONG_AS_A_WHOLE, ids=range(len(WRONG_AS_A_WHOLE)))
def test_a_file_that_is_wrong_as_a_whole_gets_one_line(score, name, content, advice):
    result = score(content=content, name=name)
    assert (result.status, result.lines, result.errors.count("\n")) == (2, [], 1)
    assert advice in result.errors


def test_one_sound_record_shows_that_the_file_is_not_wrong(score):
    result = score(content=SAID.encode() * 500 + LINES)
    assert (result.status, ids(result)[499:]) == (1, [result.lines[0]["reason"], "a", "b"])
    assert result.lines[0]["reason"].endswith("--text-column (likely 'review.said')")


WORDS = "word " * 400
STREAMED = {
    "a.tsv": lambda count: f"text\tlabel\n{f'{WORDS}{chr(9)}1{chr(10)}' * count}".encode(),
    "a.jsonl": lambda count: f'{{"text": "{WORDS}"}}\n'.encode() * count,
    "a.json": lambda count: json.dumps([{"text": WORDS}] * count).encode(),
    "a.json.gz": lambda count: gzip.compress(STREAMED["a.json"](count)),
    "a.parquet": lambda count: parquet(pa.table({"text": [WORDS] * count})),
}


@pytest.mark.parametrize("name", STREAMED)
def test_memory_does_not_grow_with_the_file(tmp_path, name):
    def peak(count):
        (path := tmp_path / name).write_bytes(STREAMED[name](count))
        tracemalloc.start()
        assert sum(row.post.text == WORDS for row in scan_rows(path, TextColumnSettings())) == count
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak(9000) < 1.3 * peak(3000)


@pytest.mark.parametrize(
    ("name", "whole"),
    [
        ("a.gz", gzip.compress(LINES, mtime=0)),
        ("a.csv.zst", long_window(TABLE)),
        ("a.js", b"window.YTD.tweets.part0 = [" + LINES.replace(b"\n", b",\n", 1) + b"]"),
        ("a.parquet", parquet(pa.table({"id": [1, 2], "text": ["a", "b"], "tags": [["a"], []]}))),
    ],
    ids=["gzip", "zstd", "archive", "parquet"],
)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(scan, name, whole):
    draw, refused = random.Random(name), 0
    for _ in range(200):
        damaged, place = bytearray(whole), draw.randrange(len(whole))
        damaged[place : place + draw.randrange(3)] = draw.choices(b'",[]{}\\\0\xff1', k=1)
        try:
            rows = scan(bytes(damaged), name)
        except DeadpanError:
            refused += 1
        else:
            assert all(isinstance(row, BadRow) or isinstance(row.post.text, str) for row in rows)
    assert refused > 10
