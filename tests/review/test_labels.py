"""The labels file holds whole rows, and exactly those that stand, whatever happens to it."""

import contextlib
import json
import random
from dataclasses import replace

import pytest

from deadpan.errors import DeadpanError
from deadpan.files.tables import ColumnSettings, read_rows
from deadpan.records.flag import Flag
from deadpan.records.post import Post
from deadpan.review.labels import LabelFile
from deadpan.review.record import ReviewRecord

FLAG = Flag(1, "", "scored", None, "en", None, "declared", "en/fast@0", 0.9, True, None, None, "invert", -0.8)


def record(text):
    return ReviewRecord.of(Post(text), FLAG, "file")


def texts(path):
    return [json.loads(line)["text"] for line in path.read_bytes().splitlines()]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "labels.jsonl"


def test_any_run_of_labels_skips_and_undos_reopens_as_it_was_left(path):
    draw, standing = random.Random(0), []
    with contextlib.closing(LabelFile(path)) as labels:
        for number in range(120):
            if standing and draw.random() < 0.35:
                labels.undo(standing.pop()[2])
            else:
                text, label = f"línea\n\u2028{number}", draw.choice(["mock_praise", "other", "skip"])
                standing.append((text, label, labels.add(record(text), label)))
            assert texts(path) == [text for text, label, _ in standing if label != "skip"]
    with contextlib.closing(LabelFile(path)) as reopened:
        done = [text for number in range(120) if record(text := f"línea\n\u2028{number}") in reopened]
        assert done == [text for text, _, _ in standing]
        assert reopened.counts == labels.counts
        assert reopened.counts["right"] == sum(label == "mock_praise" for _, label, _ in standing)


def test_other_commands_read_each_label_as_it_was_given(path):
    posts = [
        Post(text, "1790000000000000001", "es-MX", context="R&amp;D <b>cerró</b>", polarity=4, polarity_scale="stars")
        for text in ("RT @a: fish &amp; chips", "<p>Qué bien</p>", "[removed]", "=1+1\n> sí")
    ]
    flag = replace(FLAG, id=posts[0].id, lang="es", variant="MX", polarity=2.2)
    with contextlib.closing(LabelFile(path)) as labels:
        for post, label in zip(posts, ("mock_praise", "other_irony", "sincere_praise", "other"), strict=True):
            labels.add(ReviewRecord.of(post, flag, "random", 20), label)
    rows = list(read_rows([path], ColumnSettings(), numbers=["stands_for", "polarity"]))
    assert [row.post for row in rows] == [replace(post, polarity=None, polarity_scale="signed") for post in posts]
    assert [(row.irony, row.mock_praise, row.praise) for row in rows] == [(1, 1, 0), (1, 0, 0), (0, 0, 1), (0, 0, 0)]
    assert rows[0].numbers == {"stands_for": 20, "polarity": 4}


def test_a_line_cut_short_anywhere_costs_no_other(path):
    with contextlib.closing(LabelFile(path)) as labels:
        first, second = (labels.add(record(text), "other").line for text in ("one", "añejo"))
    for length in [*range(1, 14), len(second) - 2, len(second) - 1]:
        path.write_bytes(first + second[:length])
        with contextlib.closing(LabelFile(path)) as labels:
            labels.add(record("three"), "other")
        assert texts(path) == (["one", "añejo", "three"] if length == len(second) - 1 else ["one", "three"])


def test_a_file_that_an_editor_replaced_gets_the_next_label_and_no_blind_undo(path):
    with contextlib.closing(LabelFile(path)) as labels:
        entry = labels.add(record("one"), "other")
        path.with_name("draft").write_text('{"text": "mine", "irony": true}')
        path.with_name("draft").replace(path)
        with pytest.raises(DeadpanError, match="was changed by something else"):
            labels.undo(entry)
        labels.add(record("two"), "other")
    assert texts(path) == ["mine", "two"]
