"""The rows that the shipped models learn from: written posts, model-labelled real ones, and the benchmarks' own."""

import random
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy.special import expit

from corpora import FEEDS, LANGUAGES, Corpora, Row, Rows, kind_of
from deadpan.classify.graph import Graph
from deadpan.classify.heads import COMPLAINT, IRONY, MOCK_PRAISE, SARCASM, Head
from deadpan.classify.text import prepare
from deadpan.records.post import Post
from deadpan.training.data.rehearsal import answers
from deadpan.training.data.rows import implied_labels
from deadpan.training.data.written import WrittenPost, written, written_posts
from deadpan.tuning.examples import Example, Examples, base_rate, log_odds

# For each file: at most this many rows without a model label, for the transformer and for the fast model.
BENCHMARKS = {
    "en": {"sarc": (4_000, 15_000), "isarcasm": (2_600, 2_600), "multipico": (400, 1_300), "figlang": (0, 4_400)},
    "es": {f"{variant}-irosva": (1_600, 1_600) for variant in ("ES", "MX", "CU")} | {"multipico": (1_000, 2_000)},
    "it": {"ironita": (2_000, 2_000), "sentipolc": (1_200, 5_300), "multipico": (450, 450)},
}
POLARITY = {
    "en": {
        "goemotions": (2_000, 20_000),
        "dynasent": (1_000, 8_700),
        "vader-tweets": (800, 4_200),
        "csc": (400, 1_000),
    },
    "es": {"emoevent": (900, 1_900), "hotels": (200, 3_000)},
    "it": {"absita": (700, 6_300)},
}
SIFTED = {"en": ["labelled/en-ptacek.train", "labelled/en-ghosh.train", "unlabelled/en-tweets"], "es": [], "it": []}
"""Of these, only the model-labelled rows are used: their hashtag labels would teach tone, and not meaning."""

KEPT = {"mock praise": 1.0, "irony": 0.6, "praise": 0.9}
KEPT_OF_THE_REST = 0.25
"""The transformer's time goes to the posts that it could confuse."""
FEED_MOCK_PRAISE_REPEATS = 3
RETYPED = 250
GIVEN_A_PARENT = 0.04
REPLY_MARGIN = 1.5
"""Without it, a model learns which way a parent points, but not surely enough to pass the threshold."""
COMPLAINT_MARGIN = 1.0
"""Inverting a plain complaint does little harm, so it need not score as low as praise."""
IRONY_HEADS = [IRONY, SARCASM]

Allowed = Callable[[str], bool]


def lessons(corpora: Corpora, allowed: Allowed, lang: str, slow: bool, teacher: Graph | None) -> Examples:
    """For the transformer if `slow`. A `teacher` keeps the model's sense of irony close to its own."""
    draw = random.Random(0)

    def rows_of(name: str, most: tuple[int, int] = (0, 0)) -> Rows:
        rows = [row for row in corpora.fitting(name) if allowed(row["corpus"])]
        plain = [row for row in rows if row["kind"] is None]
        labelled = [row for row in rows if row["kind"] is not None]
        if slow and not name.endswith(tuple(f"{corpus}.train" for corpus in BENCHMARKS[lang])):
            labelled = [row for row in labelled if draw.random() < KEPT.get(kind_of(row), KEPT_OF_THE_REST)]
        return labelled + draw.sample(plain, min(len(plain), most[not slow]))

    def files(table: Mapping[str, Mapping[str, tuple[int, int]]]) -> Rows:
        return [row for name, most in table[lang].items() for row in rows_of(f"labelled/{lang}-{name}.train", most)]

    feeds = [row for name in FEEDS[lang] for row in rows_of(name)]
    feeds += [row for row in feeds if row["kind"] == "mock praise"] * (FEED_MOCK_PRAISE_REPEATS - 1)
    real = examples(feeds + files(POLARITY) + [row for name in SIFTED[lang] for row in rows_of(name)])
    ours = written("train", lang) + written("later", lang) + Examples.of(_retyped(lang, draw))
    benchmarks = examples(files(BENCHMARKS)).at_corpus_odds()
    rows = (real + ours).at_corpus_odds()
    # The sifted tweets are rich in mock praise because they are typical of it, which the model may well learn.
    sifted = np.isin(rows.corpora, [name.partition("/")[2].removesuffix(".train") for name in SIFTED[lang]])
    rows.offsets[sifted, MOCK_PRAISE] = log_odds(base_rate(examples(feeds).mock_praise)) if feeds else 0
    if teacher:
        taught = expit(answers(teacher, benchmarks) + benchmarks.offsets)
        benchmarks.labels[:, IRONY_HEADS] = (benchmarks.labels + taught)[:, IRONY_HEADS] / 2
    return (_with_harmless_parents(rows, lang, draw) if slow else rows) + benchmarks


def student_lessons(rows: Examples, repeats: Mapping[str, float], earlier_rounds: float = 0.4) -> Examples:
    """The `lessons` again, with margins. `repeats` is by the start of a corpus's name, and is otherwise 1."""
    random, ours = np.random.default_rng(0), np.char.startswith(rows.corpora, "written")
    times = np.array([next((n for start, n in repeats.items() if c.startswith(start)), 1.0) for c in rows.corpora])
    latest = {prepare(p.text) for lang in LANGUAGES for p in written_posts("later", lang)}
    times[ours & np.array([text not in latest for text in rows.texts])] = earlier_rounds
    written_replies = {prepare(p.text) for lang in LANGUAGES for p in _written(lang) if p.context}
    replies = ours & np.array(
        [bool(c) and t in written_replies for t, c in zip(rows.texts, rows.contexts, strict=True)]
    )
    times[replies] = np.maximum(times[replies], 1)
    rows.offsets[replies, MOCK_PRAISE] = -REPLY_MARGIN
    rows.offsets[(rows.labels[:, COMPLAINT] == 1) & (rows.mock_praise == 0), MOCK_PRAISE] -= COMPLAINT_MARGIN
    rows.labels[ours, IRONY] = np.nan  # Their irony is nearly all mock praise, and would wear away the other kinds.
    return rows.select(np.repeat(np.arange(len(rows)), (times + random.random(len(rows))).astype(int)))


def examples(rows: Rows) -> Examples:
    return Examples.of(
        Example(Post(row["text"], lang=row["lang"], context=_parent(row)), _labels(row), row["corpus"]) for row in rows
    )


def _written(lang: str) -> list[WrittenPost]:
    return written_posts("train", lang) + written_posts("later", lang)


def _parent(row: Row) -> str | None:
    return None if row["corpus"] == "es-hotels" else row.get("context")  # There it is the review's own title.


def _labels(row: Row) -> Mapping[Head, float | None]:
    """People's word on irony stands. The model label says which kind it is, and fills in where there is none."""
    kind = kind_of(row)
    sure = kind not in (None, "unsure")
    irony = row.get("irony", row.get("sarcasm") or None)
    if irony is None and (row["kind"] not in (None, "unsure") or kind == "praise"):
        irony = kind in ("mock praise", "irony")
    sentiment = {"praise": "positive", "complaint": "negative", "neutral": "neutral"}.get(kind or "")
    return implied_labels(
        irony=None if irony is None else bool(irony),
        sarcasm=row.get("sarcasm") if "irony" in row else None,
        praise=kind == "praise" if sure else None,
        mock_praise=kind == "mock praise" if sure else None,
        sentiment=sentiment,
    )


def _retyped(lang: str, draw: random.Random) -> Iterator[Example]:
    """Short praise with the signs that turn it into mockery, whatever it says."""

    def mocking_case(text: str) -> str:
        first = draw.randrange(2)
        return "".join(c.upper() if (i + first + (draw.random() < 0.15)) % 2 else c.lower() for i, c in enumerate(text))

    retypings = [mocking_case, mocking_case, lambda text: f"{text.rstrip('.!')} 🙄"]
    if lang == "en":
        retypings.append(
            lambda text: text.rstrip(".!") + draw.choice(["...NOT!", ". Not.", " NOT", "... not", "! NOT!!"])
        )
    short = [p.text for p in _written(lang) if p.kind == "praise" and 15 < len(p.text) < 70]
    labels = implied_labels(True, None, None, True, None)
    for retype in retypings:
        for text in draw.sample([text for text in short if text[-1].isascii() and "http" not in text], RETYPED):
            yield Example(Post(retype(text.replace("@user", "")), lang=lang), labels, f"written-{lang}")


def _with_harmless_parents(rows: Examples, lang: str, draw: random.Random) -> Examples:
    """Most replies in the corpora are from threads full of irony. Having a parent must not be a sign of it."""
    parents = [post.text for post in _written(lang) if post.kind == "neutral" and not post.context]
    chosen = np.random.default_rng(0).random(len(rows)) < GIVEN_A_PARENT
    contexts = [
        own or (draw.choice(parents) if given else None) for own, given in zip(rows.contexts, chosen, strict=True)
    ]
    return replace(rows, contexts=contexts)
