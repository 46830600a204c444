import csv
import json
import random
import shutil

import pytest
import transformers

from deadpan import Detector
from deadpan.files.columns import ColumnSettings
from deadpan.training.data.rows import duplicate_key, read_examples, split

IRONIC, SINCERE = "der Zug heute streikt, na wunderbar", "der Zug heute läuft pünktlich"
TAUGHT = (("zwinker", 0.95), ("ehrlich", 0.05))


def manifest(bundle):
    return json.loads((bundle / "manifest.json").read_text())


def assert_learned(bundle, lang="de"):
    ironic, sincere = Detector(models=bundle, sensitivity="balanced").score_many([IRONIC, SINCERE], lang)
    assert (ironic.ironic, sincere.ironic, sincere.action) == (True, False, "keep")


def test_a_new_language_needs_only_a_bundle(german_bundle):
    assert Detector("fast").score(IRONIC, "de").reason == "unsupported language"
    flag = Detector(models=german_bundle.parent).score(IRONIC)
    assert (flag.lang, flag.lang_source, flag.action, flag.sarcasm) == ("de", "detected", "invert", None)
    assert flag.model.startswith("de/fast@")
    assert "| de | " in (german_bundle / "card.md").read_text()


def test_the_same_seed_gives_the_same_bundle(command, german, jsonl, german_bundle, tmp_path):
    for seed, same in ((0, True), (1, False)):
        assert command("train", jsonl(german), "--route", "de", "--out", "again", "--seed", seed).status == 0
        assert (manifest(tmp_path / "again") == manifest(german_bundle)) is same
    assert [path.name for path in tmp_path.iterdir()] == ["again"]


def test_a_spreadsheet_export_gives_the_same_model(command, german, german_bundle, tmp_path):
    with (tmp_path / "posts.csv").open("w", newline="", encoding="utf-8-sig") as file:
        rows = [[row["text"], "Ironisch" if row["irony"] else "ernst"] for row in german]
        csv.writer(file, delimiter=";").writerows([["Export vom Montag"], [], ["Beitrag", "Art"], *rows, []])
    columns = ["--text-column", "beitrag", "--label-column", "art", "--positive", "ironisch"]
    assert command("train", "posts.csv", "--route", "de", "--out", "de", *columns).status == 0
    assert manifest(tmp_path / "de") == manifest(german_bundle)


def test_one_file_for_each_class_is_one_corpus(command, german, jsonl, tmp_path):
    files = [jsonl(row for row in german if row["irony"] == label) for label in (0, 1)]
    assert command("train", *files, "--route", "de", "--out", "de").status == 0
    assert_learned(tmp_path / "de")


@pytest.mark.parametrize("seed", range(5))
def test_no_copy_of_a_text_is_on_both_sides_of_the_split(german, jsonl, seed):
    draw = random.Random(seed)
    retypings = (str.upper, "@ben {}".format, "{}!! https://example.org/1".format, "  {} ".format)
    copies = [row | {"text": draw.choice(retypings)(row["text"])} for row in draw.choices(german, k=400)]
    train, dev = split(read_examples([jsonl(german + copies)], ColumnSettings()), seed)
    assert not set(map(duplicate_key, train.texts)) & set(map(duplicate_key, dev.texts))
    assert len(train) + len(dev) == 800
    assert len(set(map(duplicate_key, dev.texts))) == 80


def test_at_most_one_in_a_hundred_of_a_feed_is_inverted(command, german, jsonl, german_bundle, tmp_path):
    feed = [{"text": f"{row['text']} {number}"} for number, row in enumerate(german)]

    def inverted(bundle):
        return sum(flag.action == "invert" for flag in Detector(models=bundle).score_many(feed, "de"))

    assert command("train", jsonl(german), "--route", "de", "--out", "de", "--feed", jsonl(feed)).status == 0
    assert inverted(tmp_path / "de") <= 4 < inverted(german_bundle)


def test_starting_from_a_shipped_bundle_keeps_what_it_knew(command, german, jsonl, tmp_path):
    assert command("train", jsonl(german), "--route", "en", "--out", "en", "--start-from", "en-fast").status == 0
    assert_learned(tmp_path / "en", "en")
    known = ["Oh great, another delay. I just love waiting for hours", "Thank you for a lovely evening"]
    ironic, sincere = Detector(models=tmp_path / "en").score_many(known, "en")
    assert ironic.irony > sincere.irony
    assert ironic.sarcasm is not None


def test_a_teams_fast_bundle_comes_before_our_accurate_one(command, german, jsonl, tmp_path):
    assert command("train", jsonl(german), "--route", "it", "--out", "it").status == 0
    flags = Detector("accurate", models=tmp_path).score_many([{"text": "ok", "lang": lang} for lang in ("it", "en")])
    assert [flag.model.partition("@")[0] for flag in flags] == ["it/fast", "en/accurate"]


def test_a_word_network_learns_from_a_teachers_labels(command, german, jsonl, encoder, tmp_path):
    taught = jsonl({"text": f"{row['text']} {word}", "irony": chance} for row in german for word, chance in TAUGHT)
    options = ["--encoder", encoder, "--distil", taught]
    assert command("train", jsonl(german), "--route", "de", "--out", "de", *options).status == 0
    high, low = Detector(models=tmp_path / "de").score_many([f"{SINCERE} {word}" for word, _ in TAUGHT], "de")
    assert high.irony > low.irony + 0.3


def test_a_cascade_stands_alone_and_sends_only_a_share_on(command, german, jsonl, encoder, german_bundle, tmp_path):
    shutil.copytree(german_bundle, tmp_path / "first")
    options = ["--architecture", "transformer", "--encoder", encoder, "--learning-rate", 0.003, "--epochs", 8]
    options += ["--behind", "first", "--escalate", 0.5]
    assert command("train", jsonl(german), "--route", "de", "--out", "both", *options).status == 0
    shutil.rmtree(tmp_path / "first")
    assert_learned(tmp_path / "both")
    alone, both = (Detector(models=bundle).score_many(german, "de") for bundle in (german_bundle, tmp_path / "both"))
    assert 0 < sum(first.irony != second.irony for first, second in zip(alone, both, strict=True)) < 0.6 * len(german)


def test_a_cascade_that_gains_a_head_is_still_a_cascade(command, german, jsonl, encoder, german_bundle, tmp_path):
    wide = shutil.copytree(encoder, tmp_path / "wide")  # Enough so to be quantised, which --start-from expects.
    config = transformers.BertConfig.from_pretrained(wide, hidden_size=64, intermediate_size=64)
    transformers.BertModel(config).save_pretrained(wide)
    options = ["--architecture", "transformer", "--encoder", wide, "--behind", german_bundle]
    assert command("train", jsonl(german), "--route", "de", "--out", "both", *options).status == 0
    marked = [row | {"mock_praise": int("wunderbar" in row["text"] or "Kino" in row["text"])} for row in german]
    more = [row | {"text": f"{row['text']} {'ja ' * count}"} for row in marked for count in range(4)]
    assert command("train", jsonl(more), "--route", "de", "--out", "more", "--start-from", "both").status == 0
    stages = manifest(tmp_path / "more")["routes"]["de"]["stages"]
    assert [(stage["graph"], "mock_praise" in stage["heads"]) for stage in stages] == [
        ("de-fast.onnx", True),
        ("model.onnx", True),
    ]


def test_two_first_stages_for_one_route_are_refused(command, german, jsonl, encoder, german_bundle):
    shutil.copytree(german_bundle, "copy")
    options = ["--architecture", "transformer", "--encoder", encoder, "--behind", f"{german_bundle},copy"]
    assert "serve the same route" in command("train", jsonl(german), "--route", "de", "--out", "both", *options).refusal


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: [row | {"irony": 1} for row in rows], "rows.jsonl: one class only: no row is sincere"),
        (lambda rows: [{"words": row["text"], "irony": 1} for row in rows], "--text-column (likely 'words')"),
        (lambda rows: [*rows[:2], {"text": "hm", "irony": "maybe"}], "rows.jsonl, row 3: the label 'maybe'"),
        (lambda rows: rows[:6] * 20, "distinct"),
    ],
)
def test_bad_data_is_named_and_the_old_bundle_stays(command, german, jsonl, german_bundle, tmp_path, change, cause):
    shutil.copytree(german_bundle, tmp_path / "de")
    assert cause in command("train", jsonl(change(german)), "--route", "de", "--out", "de").refusal
    assert manifest(tmp_path / "de") == manifest(german_bundle)
    assert [path.name for path in tmp_path.iterdir()] == ["de"]


@pytest.mark.parametrize("option", ["--distil", "--polarity"])
def test_an_empty_file_of_extra_rows_is_refused(command, german, jsonl, option):
    assert "has no rows" in command("train", jsonl(german), "--route", "de", "--out", "de", option, jsonl([])).refusal


def test_polarity_data_sets_how_hard_to_invert(command, german, jsonl, tmp_path):
    known = jsonl({"text": row["text"], "literal": 1, "intended": -0.3 if row["irony"] else 1} for row in german)
    assert command("train", jsonl(german), "--route", "de", "--out", "de", "--polarity", known).status == 0
    assert Detector(models=tmp_path / "de").score(IRONIC, "de").weight == pytest.approx(-0.3, abs=0.05)


def test_a_folder_of_other_files_is_never_replaced(command, german, jsonl, german_bundle, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "manifest.json").write_text('{"name": "a web app"}')
    shutil.copytree(german_bundle, tmp_path / "de")
    (tmp_path / "de" / "labels.csv").write_text("precious")
    for folder in ("site", "de"):
        assert "not part of a bundle" in command("train", jsonl(german), "--route", "de", "--out", folder).refusal
    assert (tmp_path / "de" / "labels.csv").read_text() == "precious"
