"""The speed benchmark's figures are honest only if no contestant meets a text twice by accident."""

import json
from itertools import islice

import pytest

from benchmarks.speed.feeds import Feeds, with_repeats
from deadpan.classify.text import prepare


def write(path, texts):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps({"text": text, "lang": "en"}) + "\n" for text in texts))


def test_feeds_hold_real_posts_and_share_none(tmp_path):
    write(tmp_path / "unlabelled/en-tweets.jsonl", [f"@u{copy} news {n}" for n in range(500) for copy in range(2)])
    write(tmp_path / "unlabelled/en-support-tweets.jsonl", [f"help {n}" for n in range(50)])
    write(tmp_path / "feeds/en-airlines.jsonl", [f"{word} {n}" for n in range(50) for word in ("late", "news")])
    write(tmp_path / "written/en.jsonl", [f"invented {n}" for n in range(500)])

    feeds = Feeds(tmp_path)
    mixed, customers = ([prepare(post["text"]) for post in islice(feed, 400)] for feed in feeds.distinct().values())

    assert len({*mixed, *customers, *(prepare(post["text"]) for post in feeds.warm_up)}) == 800 + len(feeds.warm_up)
    assert {text.split()[0] for text in mixed} == {"news"}
    assert {text.split()[0] for text in customers[:100]} == {"help", "late"}


def test_half_of_the_feed_with_repeats_is_repeats():
    posts = with_repeats(list(islice(Feeds(None).mixed(), 200)))

    assert len({post["id"] for post in posts}) == 200
    assert len({prepare(post["text"]) for post in posts}) == 100


def test_corpora_that_run_out_are_refused(tmp_path):
    write(tmp_path / "few.jsonl", ["one", "two"])

    with pytest.raises(SystemExit, match="too few distinct posts"):
        Feeds(tmp_path)
