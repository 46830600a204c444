"""The project's model-written posts. They ship with it, as training rehearses on them and is guarded by them."""

import random
from collections.abc import Iterator
from functools import cache
from typing import Literal

import msgspec

from deadpan.classify.bundle import SHIPPED
from deadpan.classify.manifest import Source
from deadpan.records.post import Post
from deadpan.training.data.rows import implied_labels
from deadpan.tuning.examples import Example, Examples

FOLDER = SHIPPED / "data" / "written"
SOURCE = Source(name="deadpan's model-written posts", terms="the project's own", commercial=True)

Split = Literal["train", "later", "dev", "test"]
"""`later` is more to train on, written against the errors of a model that knew `train`. It is not in the wheel."""


class WrittenPost(msgspec.Struct):
    text: str
    lang: str
    kind: Literal["mock praise", "irony", "praise", "complaint", "neutral"]
    group: str
    """Posts about one situation, which share their words."""
    context: str | None = None


_SENTIMENTS = {"praise": "positive", "complaint": "negative", "neutral": "neutral"}


@cache
def written_posts(split: Split, language: str) -> list[WrittenPost]:
    """No subject of `dev` or `test` is in another split. Empty for a language that has none."""
    path = FOLDER / f"{language}.{split}.jsonl"
    return msgspec.json.Decoder(WrittenPost).decode_lines(path.read_bytes()) if path.exists() else []


def written(split: Split, language: str, most: int | None = None) -> Examples:
    posts = written_posts(split, language)
    return Examples.of(_examples(posts if most is None else random.Random(0).sample(posts, min(most, len(posts)))))


def _examples(posts: list[WrittenPost]) -> Iterator[Example]:
    for post in posts:
        mock = post.kind == "mock praise"
        labels = implied_labels(mock or post.kind == "irony", None, None, mock, _SENTIMENTS.get(post.kind))
        yield Example(Post(post.text, lang=post.lang, context=post.context), labels, f"written-{post.lang[:2]}")
