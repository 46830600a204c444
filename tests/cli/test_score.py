"""`deadpan score`."""

import json
import subprocess
import sys
import threading

import openpyxl
import pytest

from deadpan import scoring
from deadpan.classify.classifier import Classifier
from deadpan.cli import evaluate
from deadpan.cli.main import main
from deadpan.cli.options import parse_options
from deadpan.files import progress
from feeds.payloads import EVENTS, PAGES, SHAPES, TEXT, plain

COMMAND = [sys.executable, "-m", "deadpan", "score"]


def line(id):
    return json.dumps(plain(id=id))


def summary(result):
    return [one["id"] or (one["status"], one["line"]) for one in result.lines]


def test_one_text_takes_its_language_and_country(score):
    result = score(
        "--text", "Qué bien, otra vez lunes #sarcasmo", "--lang", "ES", "--country", "mx", "--context", "Hola"
    )
    [flag] = result.lines
    assert result.status == 0
    assert (flag["lang"], flag["variant"], flag["lang_source"], flag["action"]) == ("es", "MX", "declared", "invert")


def test_an_empty_text_is_skipped_and_standard_input_is_not_read(score):
    assert [(flag["status"], flag["weight"]) for flag in score("--text", "").lines] == [("skipped", 1)]


def test_every_record_is_answered_in_order_and_a_rejected_one_sets_the_status(score):
    lines = [line("a"), "", "nonsense", json.dumps(EVENTS["bluesky like"]), json.dumps(PAGES["x_v2"]), '{"text": "a"}']
    result = score(content="\n".join(lines))
    assert summary(result) == ["a", ("rejected", 3), ("ignored", 4), "1", "2", "6"]
    assert result.status == 1


def test_an_ignored_event_is_no_failure(score):
    assert score(content=json.dumps(EVENTS["x_v1 delete"])).status == 0


@pytest.mark.parametrize(("indent", "between"), [(2, "\n"), ("\t", ""), (0, "\r\n\r\n")])
def test_laid_out_documents_read_as_their_single_lines_do(score, indent, between):
    documents = [*(shape() for shape in SHAPES.values()), *PAGES.values()]
    laid_out = score(content=between.join(json.dumps(document, indent=indent) for document in documents))
    assert laid_out.lines == score(content="\n".join(map(json.dumps, documents))).lines
    assert laid_out.status == 0


@pytest.mark.parametrize("broken", ["{", "[", '{"data": {', '{"text": "cut', '{"id": 1,', '{"data": {"id": "1"', "]"])
def test_a_broken_line_never_swallows_the_records_after_it(score, broken):
    result = score(content="\n".join([broken, line("a"), "nonsense", line("b"), broken]))
    assert summary(result) == [("rejected", 1), "a", ("rejected", 3), "b", ("rejected", 5)]


def test_a_record_past_the_size_limit_is_rejected_once(score):
    large = plain() | {"likes": [plain()] * 20_000}
    result = score(content="\n".join([json.dumps(large), line("a"), json.dumps(large, indent=1), line("b")]))
    assert summary(result) == [("rejected", 1), "a", ("rejected", 3), "b"]
    assert all("1 MiB" in result.lines[place]["reason"] for place in (0, 2))


@pytest.mark.parametrize(("encoding", "option"), [("utf-8-sig", "utf-8"), ("utf-16", "utf-16"), ("cp1252", "cp1252")])
def test_windows_files_are_read(score, encoding, option):
    content = '{"id": "ñ", "text": "a"}\r\n{"text": "b"}\r\n'.encode(encoding)
    assert summary(score("--file-encoding", option, content=content)) == ["ñ", "2"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("posts.csv", "text;Stars\nGreat /s;5\nGreat /s;2,5\nGreat /s;\nGreat /s;9\nGreat /s;0\n"),
        ("posts.jsonl", "\n".join(json.dumps({"text": "Great /s", "stars": n}) for n in (5, 2.5, None, 9, 0))),
    ],
)
def test_a_sentiment_is_corrected_and_one_off_its_scale_is_reported(score, caplog, name, content):
    result = score("--polarity-field", "stars", "--polarity-scale", "stars", "--lang", "en", content=content, name=name)
    corrected = pytest.approx(3 + 2 * result.lines[0]["weight"])
    assert [flag["polarity"] for flag in result.lines] == [corrected, 2.5, None, None, None]
    assert (result.status, {flag["action"] for flag in result.lines}) == (0, {"invert"})
    [warning] = caplog.messages
    assert warning.startswith(f"line {4 + name.endswith('csv')}: a polarity is outside the stars scale")


def test_a_misspelt_polarity_field_is_noticed(score, caplog):
    assert "--polarity-field" in score("--polarity-field", "strs", content="text,stars\na,1\n", name="a.csv").errors
    assert score("--polarity-field", "strs", content='{"text": "a", "stars": 1}').status == 0
    assert "'strs'" in caplog.text


def test_naming_the_id_leaves_a_feeds_text_to_the_feed(score):
    tweet = {"id_str": "1", "key": 7, "text": "Cut sh…", "extended_tweet": {"full_text": "Cut short again, lovely /s"}}
    [flag] = score("--id-column", "key", content=json.dumps(tweet)).lines
    assert (flag["id"], flag["action"]) == ("7", "invert")


def test_accurate_shares_a_file_among_the_cores_and_keeps_its_order(tmp_path, monkeypatch, capsys):
    posts = [plain(f"{TEXT} {number}", id=str(number)) for number in range(60)]
    (path := tmp_path / "posts.jsonl").write_text(
        "\n".join([json.dumps(posts[:50]), "}", *map(json.dumps, posts[50:]), ""])
    )
    monkeypatch.setattr(scoring, "allowed_cores", lambda: 1)
    assert main(["score", str(path)]) == 1
    alone, together, flag = capsys.readouterr().out, threading.Barrier(3, timeout=60), Classifier.flag

    def flag_together(self, posts):
        if posts:
            together.wait()
        return flag(self, posts)

    monkeypatch.setattr(Classifier, "flag", flag_together)
    monkeypatch.setattr(scoring, "allowed_cores", lambda: 3)
    assert main(["score", str(path)]) == 1
    assert capsys.readouterr().out == alone


def test_only_a_long_run_shows_progress(score, monkeypatch):
    monkeypatch.setattr(progress, "monotonic", lambda: 0)
    assert score(content=line("a")).errors == ""
    monkeypatch.setattr(progress, "monotonic", iter([0, 4]).__next__)
    assert score(content=f"{line('a')}\n" * 8).errors == "8 posts, 2 a second, 100% done, 0:00 left\n"


def test_tables_give_the_flags_that_json_gives(score, tmp_path):
    rows = [["Key", "Tweet", "Lang"], ["a", TEXT, "en"], ["b", "Che bello, piove", "it"]]
    columns = ["--text-column", "Tweet", "--id-column", "Key"]
    expected = score(content="\n".join(json.dumps(plain(text, id, lang)) for id, text, lang in rows[1:])).lines
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "posts.xlsx")
    assert score(tmp_path / "posts.xlsx", *columns).lines == expected
    assert score(*columns, content="\n".join(map("\t".join, rows)), name="posts.tsv").lines == expected
    renamed = [{"Key": id, "Tweet": text, "lang": lang} for id, text, lang in rows[1:]]
    assert score(*columns, content="\n".join(map(json.dumps, renamed))).lines == expected


def test_a_bad_row_is_rejected_in_its_place(score):
    result = score(content="id,text\na,fine\nb,one,too many\nc,fine\n", name="posts.csv")
    assert (summary(result), result.status) == (["a", ("rejected", 3), "c"], 1)


def test_plain_text_is_one_post_to_a_line(score):
    result = score("--input-format", "text", "--lang", "it", content="{\nChe bello\n", name="posts.txt")
    assert [(flag["id"], flag["lang"]) for flag in result.lines] == [("1", "it"), ("2", "it")]


def test_the_workers_config_lends_its_mapping_but_not_its_outputs(score, tmp_path):
    config = tmp_path / "deadpan.toml"
    config.write_text('mode = "enrich"\n[feeds.reviews]\ntext = "review.body"\nid = "key"\n')
    content = json.dumps({"key": "a", "review": {"body": TEXT}})
    assert summary(score("--config", config, "--topic", "reviews", content=content)) == ["a"]


def test_the_out_that_is_meant_for_train_does_not_redirect_score(score, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DEADPAN_OUT", "bundles")
    (config := tmp_path / "deadpan.toml").write_text('out = "bundles"\n')
    assert summary(score("--config", config, content=line("a"))) == ["a"]
    config.write_text('out = "bundles"\n[score]\nout = "flags.jsonl"\n')
    assert score("--config", config, content=line("a")).lines == []
    assert json.loads((tmp_path / "flags.jsonl").read_text())["flag_id"] == "a"


def test_the_topic_that_is_meant_for_score_does_not_change_how_labels_are_read(tmp_path):
    (config := tmp_path / "deadpan.toml").write_text('topic = "a"\ninput_format = "text"\n[feeds.a]\ntext = "b"\n')
    options = parse_options(evaluate.Options, "evaluate", ["labels.csv", "--config", str(config)])
    assert (options.file_feed().format, options.file_feed().text) == ("json", ())


def test_explain_adds_to_the_same_flag(score):
    [flag], [explained] = score("--text", TEXT).lines, score("--text", TEXT, "--explain").lines
    assert explained.pop("explanation")
    assert explained == flag


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.jsonl"], "missing.jsonl"),
        (["--text", "two", "words"], "not both"),
        (["--country", "MX"], "--text"),
        (["--text", "a", "--id-column", "key"], "--id-column does nothing with --text"),
        (["posts.csv", "--sheet", "1"], "--sheet does nothing without a workbook"),
    ],
)
def test_a_wrong_call_gets_one_line(score, arguments, cause):
    result = score(*arguments)
    assert (result.status, result.lines, result.errors.count("\n")) == (2, [], 1)
    assert cause in result.errors


def test_a_slow_pipe_gets_each_answer_before_it_sends_more():
    with subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        for id, text in [("a", line("a")), (None, '{"text": "cut'), ("b", json.dumps(plain(id="b"), indent=2))]:
            process.stdin.write(f"{text}\n".encode())
            assert json.loads(process.stdout.readline())["id"] == id
        process.stdin.close()
        assert process.wait() == 1
