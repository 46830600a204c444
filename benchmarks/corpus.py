"""Endless distinct posts in English, Spanish and Italian, half of which declare no language."""

import itertools
import random
from collections import defaultdict
from pathlib import Path

import msgspec

from deadpan.demo import sample_posts
from deadpan.records.post import MAX_TEXT_CHARACTERS

LANGUAGES = ("en", "es", "it")
FEW = 10_000
CUSTOMERS = ("feeds/*.jsonl", "*-support-tweets.jsonl")
"""The files of posts to and about companies."""


def add_corpora_option(parser):
    parser.add_argument(
        "--corpora",
        type=Path,
        help="A folder searched for *.jsonl with `text` and `lang`. Default: the demo's few posts, numbered, "
        "which will do to try the command but not to quote its figures.",
    )


def posts(corpora, *, ordinary=False, seed=0):
    """Every real text of the corpora once, shuffled, and then random pairs of them.

    `ordinary` leaves out the irony corpora and the customers' posts, which keep a cascade's second stage far busier
    than a mixed feed does. A language that has little other text keeps its rows that are labelled sincere.
    """
    chance = random.Random(seed)
    if corpora is None:
        samples = [(post["text"], post.get("lang", "und")) for post in sample_posts()]
        texts = ((f"{number} {text}", lang) for number, (text, lang) in enumerate(itertools.cycle(samples)))
        return _as_posts(texts, chance)
    files = [path for path in _files(corpora) if not (ordinary and _is_of_customers(path))]
    by_language = _read(files, ordinary)
    if not any(by_language.values()):
        raise SystemExit(f"{corpora} holds no *.jsonl with `text` and a `lang` among {', '.join(LANGUAGES)}")
    return _as_posts(_shuffled(by_language, chance), chance)


def customer_posts(corpora, *, seed=0):
    """The same for the customers' posts, ironic ones included. None if the corpora hold none."""
    chance = random.Random(seed)
    by_language = _read(filter(_is_of_customers, _files(corpora) if corpora else ()), ordinary=False)
    return _as_posts(_shuffled(by_language, chance), chance) if any(by_language.values()) else None


def _files(corpora):
    """Not `written/`, whose posts are a model's, and neater than real ones."""
    return [path for path in sorted(corpora.rglob("*.jsonl")) if "written" not in path.relative_to(corpora).parts]


def _is_of_customers(path):
    return any(map(path.match, CUSTOMERS))


def _as_posts(texts, chance):
    # An id as long as a tweet's.
    for number, (text, lang) in enumerate(texts, 1_800_000_000_000_000_000):
        yield {"id": str(number), "text": text} | ({"lang": lang} if chance.random() < 0.5 else {})


def _read(files, ordinary):
    unlabelled, labelled, seen = defaultdict(list), defaultdict(list), set()
    for path in files:
        for row in map(msgspec.json.decode, path.read_bytes().splitlines()):
            lang = row.get("lang") or ""
            if lang.partition("-")[0] not in LANGUAGES or (ordinary and row.get("irony")):
                continue
            for text in (row["text"], None if ordinary else row.get("context")):
                if text and text not in seen:
                    seen.add(text)
                    (labelled if "irony" in row else unlabelled)[lang[:2]].append((text, lang))
    topped_up = [lang for lang in LANGUAGES if not ordinary or len(unlabelled[lang]) < FEW]
    return {lang: unlabelled[lang] + (labelled[lang] if lang in topped_up else []) for lang in LANGUAGES}


def _shuffled(by_language, chance):
    real = [row for rows in by_language.values() for row in rows]
    chance.shuffle(real)
    return itertools.chain(real, _pairs(real, by_language))


def _pairs(real, by_language):
    """Each text followed by another of its language: a different one on each pass."""
    for shift in itertools.count(1):
        for number, (text, lang) in enumerate(real):
            others = by_language[lang[:2]]
            yield f"{text} {others[(number + shift) % len(others)][0]}", lang


def lengthened(post, others):
    """The post with others' texts added, up to the longest that deadpan takes."""
    texts = (other["text"] for other in itertools.islice(itertools.cycle(others), 1000))
    return post | {"text": " ".join([post["text"], *texts])[:MAX_TEXT_CHARACTERS]}
