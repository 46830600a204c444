"""The project's own data keeps its splits apart, and holds no public text."""

import re

import pytest

from deadpan.classify.bundle import SHIPPED
from deadpan.training.data.written import written_posts


@pytest.mark.parametrize("lang", ["en", "es", "it"])
def test_no_written_post_or_group_is_in_two_splits(lang):
    splits = [written_posts(split, lang) for split in ("train", "later", "dev", "test")]
    assert all(splits)
    for key in (lambda post: post.group, lambda post: (post.text, post.context)):
        sets = [set(map(key, posts)) for posts in splits]
        assert len(set().union(*sets)) == sum(map(len, sets))


def test_the_labels_name_posts_only_by_hash():
    lines = (SHIPPED / "data" / "labels.tsv").read_text().splitlines()
    assert len(lines) > 40_000
    assert all(re.fullmatch(r"[0-9a-f]{12}\t(mock praise|irony|praise|unsure|other)", line) for line in lines)
