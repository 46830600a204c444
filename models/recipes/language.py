"""Trains the language detector: the fast architecture's table, with a column for each language."""

import json
import random
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from scipy.special import softmax

from catalogue import CORPORA, sources_of
from corpora import LANGUAGES, Corpora, Row, Rows
from deadpan.classify.bundle import GRAPH, new_bundle, seal
from deadpan.classify.language import LIKELY, OTHER, language_evidence
from deadpan.classify.manifest import GraphSpec, Manifest
from deadpan.classify.text import prepare
from deadpan.training.architectures.linear import LinearProblem, feature_mass
from deadpan.training.data import written
from deadpan.training.data.rows import lot
from deadpan.training.graphs.ngram_table import GraphBuilder, NgramTable, count_features
from deadpan.tuning.card import terms
from lessons import Allowed

NAMED = (*LANGUAGES, "pt", "ca", "gl", "eu", "fr", "de", "nl", "ar", "hi")
BITS = 18
PENALTY = 0.05
MOST_OTHERS = 0.04
WRITTEN_ROWS = 4_000
ROWS = {
    "labelled/other-multipico.train": 6_000,
    "unlabelled/en-tweets": 5_000,
    "unlabelled/es-emoji-tweets": 7_000,
    "unlabelled/it-tweets": 3_000,
    **dict.fromkeys(
        (f"labelled/en-{name}.train" for name in ("ghosh", "isarcasm", "goemotions", "vader-tweets")), 2_500
    ),
    **dict.fromkeys((f"labelled/es-{name}.train" for name in ("CU-irosva", "multipico")), 2_500),
    **dict.fromkeys((f"labelled/it-{name}.train" for name in ("sentipolc", "multipico")), 4_000),
}
ABOUT = """\
# language

Names the language of a post that declares none: a linear model of hashed n-grams with a class each for English,
Spanish, Italian, Portuguese, Catalan, Galician, Basque, French, German, Dutch, Arabic and Hindi, and one for the rest.
It serves no route. It reads the first 160 characters, less links, mentions, hashtags and emoji. Galician is its
commonest confusion with Spanish, and one word alone is often misjudged.

Held-out tweets of TweetLID and TwitUser, which state no terms, chose the threshold for our three languages. Its
scores are in the project's `docs/models.md`.
"""


def train_language_detector(corpora: Corpora, allowed: Allowed, out: Path) -> None:
    rows = _rows(corpora, allowed)
    names, labelled = (*NAMED, OTHER), _samples(rows)
    counts = count_features([text for text, _ in labelled], BITS)
    problem = LinearProblem(counts, feature_mass(counts), len(names))
    classes = np.array([names.index(lang) for _, lang in labelled])
    # The square root goes half way from the corpora's mix of languages to an even one.
    weights = torch.tensor(np.sqrt(len(classes) / len(names) / np.bincount(classes)), dtype=torch.float32)
    targets, weights = torch.from_numpy(classes).to(problem.device), weights.to(problem.device)
    problem.fit(lambda logits: torch.nn.functional.cross_entropy(logits, targets, weights, reduction="sum"), PENALTY)
    table = problem.table()
    table.bias[: len(LANGUAGES)] += _lean(table, corpora)
    manifest = Manifest(
        profile="fast",
        architecture="language",
        sources=(written.SOURCE, *dict.fromkeys(sources_of(r["corpus"] for r in rows if r.get("corpus") in CORPORA))),
        graphs={GRAPH: GraphSpec(encoding="ngrams", encoding_options={"bits": BITS}, outputs=names)},
        routes={},
    )
    with new_bundle(out) as folder:
        graph = GraphBuilder()
        graph.save(graph.table_logits(table), folder / GRAPH)
        seal(folder, manifest, f"{ABOUT}\n{terms(manifest)}\n")


def _rows(corpora: Corpora, allowed: Allowed) -> Rows:
    draw = random.Random(0)
    rows = [
        r
        for sample in corpora.language_fitting().values()
        for r in sample
        if allowed(r["corpus"]) and not _for_choosing(r)
    ]
    for name, most in ROWS.items():
        own = [row for row in corpora.fitting(name) if allowed(row["corpus"])]
        rows += draw.sample(own, min(most, len(own)))
    # Parents double the neighbouring languages, of which there is least.
    rows += [row | {"text": row["context"]} for row in rows if row["corpus"].endswith("multipico")]
    for lang in LANGUAGES:
        rows += [{"text": text, "lang": lang} for text in written.written("train", lang, WRITTEN_ROWS).texts]
    with (written.FOLDER / "other-languages.jsonl").open(encoding="utf-8") as lines:
        return rows + [json.loads(line) for line in lines]


def _samples(rows: Rows) -> list[tuple[str, str]]:
    """Texts with their languages. Each also comes cut to a few words, as short posts are the hard ones."""
    draw = random.Random(0)
    texts: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for row in rows:
        lang = row["lang"].partition("-")[0]
        if text := language_evidence(prepare(row["text"])):
            texts[lang if lang in NAMED else OTHER][text] = None
    labelled = []
    for lang, distinct in texts.items():
        for text in distinct:
            labelled.append((text, lang))
            words, count = text.split(), draw.randint(1, 5)
            if len(words) > count + 1:
                start = draw.randrange(len(words) - count + 1)
                labelled += [(cut, lang)] if (cut := language_evidence(" ".join(words[start : start + count]))) else []
    return labelled


def _lean(table: NgramTable, corpora: Corpora) -> float:
    """How far to favour our languages: as far as lets through `MOST_OTHERS` of the rest, on held-out tweets."""
    rows = [row for sample in corpora.language_fitting().values() for row in sample if _for_choosing(row)]
    logits = table.logits([language_evidence(prepare(r["text"])) for r in rows if r["lang"] not in LANGUAGES])
    ours = np.arange(logits.shape[1]) < len(LANGUAGES)
    leans = np.arange(0, 3, 0.1)
    leaks = np.array([(softmax(logits + lean * ours, axis=1)[:, ours].max(axis=1) >= LIKELY).mean() for lean in leans])
    return float(leans[leaks <= MOST_OTHERS].max(initial=0))


def _for_choosing(row: Row) -> bool:
    return lot(prepare(row["text"]), seed=1) < 0.1
