"""Trains the language detector: the fast architecture's table, with a column for each language."""

import random
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from scipy.special import softmax

from corpora import LANGUAGES, Corpora
from deadpan.classify.bundle import GRAPH, new_bundle, seal
from deadpan.classify.language import LIKELY, OTHER, language_evidence
from deadpan.classify.manifest import GraphSpec, Manifest
from deadpan.classify.text import prepare
from deadpan.training.architectures.linear import LinearProblem, feature_mass
from deadpan.training.data.rows import lot
from deadpan.training.graphs.ngram_table import GraphBuilder, NgramTable, count_features

NAMED = (*LANGUAGES, "pt", "ca", "gl", "eu", "fr", "de", "nl", "ar", "hi")
BITS = 18
PENALTY = 0.05
MOST_OTHERS = 0.04
ROWS_FROM_A_CORPUS = 2_500


def samples(corpora: Corpora) -> list[tuple[str, str]]:
    """Texts with their languages. Each also comes cut to a few words, as short posts are the hard ones."""
    draw = random.Random(0)
    rows = [row for sample in corpora.language_fitting().values() for row in sample if not _for_choosing(row)]
    rows += corpora.read("labelled/other-multipico.train")
    rows += [row for corpus in corpora.fitting("it").values() for row in corpus]
    for name in (
        "en-ptacek",
        "en-ghosh",
        "en-ghosh",
        "en-sarc",
        "en-isarcasm",
        "es-MX-irosva",
        "es-CU-irosva",
        "es-multipico",
    ):
        rows += draw.choices(corpora.read(f"labelled/{name}.train"), k=ROWS_FROM_A_CORPUS)
    rows += draw.choices(corpora.read("unlabelled/es-emoji-tweets"), k=2 * ROWS_FROM_A_CORPUS)
    rows += draw.choices(corpora.read("unlabelled/en-tweets"), k=2 * ROWS_FROM_A_CORPUS)
    # Parents double the neighbouring languages and Italian, of which there is least.
    for name in ("other-multipico.train", "it-multipico.train"):
        rows += [row | {"text": row["context"]} for row in corpora.read(f"labelled/{name}")]
    texts: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for row in corpora.unseen(rows):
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


def train_language_detector(corpora: Corpora, out: Path, card: str) -> None:
    names, labelled = (*NAMED, OTHER), samples(corpora)
    counts = count_features([text for text, _ in labelled], BITS)
    problem = LinearProblem(counts, feature_mass(counts), len(names))
    classes = np.array([names.index(lang) for _, lang in labelled])
    # The square root goes half way from the corpora's mix of languages to an even one.
    weights = torch.tensor(np.sqrt(len(classes) / len(names) / np.bincount(classes)), dtype=torch.float32)
    targets, weights = torch.from_numpy(classes).to(problem.device), weights.to(problem.device)
    problem.fit(lambda logits: torch.nn.functional.cross_entropy(logits, targets, weights, reduction="sum"), PENALTY)
    table = problem.table()
    table.bias[: len(LANGUAGES)] += _lean(table, corpora)
    with new_bundle(out) as folder:
        graph = GraphBuilder()
        graph.save(graph.table_logits(table), folder / GRAPH)
        spec = GraphSpec(encoding="ngrams", encoding_options={"bits": BITS}, outputs=names)
        seal(folder, Manifest(profile="fast", architecture="language", graphs={GRAPH: spec}, routes={}), card)


def _lean(table: NgramTable, corpora: Corpora) -> float:
    """How far to favour our languages: as far as lets through `MOST_OTHERS` of the rest, on held-out tweets."""
    rows = [row for sample in corpora.language_fitting().values() for row in sample if _for_choosing(row)]
    logits = table.logits([language_evidence(prepare(r["text"])) for r in rows if r["lang"] not in LANGUAGES])
    ours = np.arange(logits.shape[1]) < len(LANGUAGES)
    leans = np.arange(0, 3, 0.1)
    leaks = np.array([(softmax(logits + lean * ours, axis=1)[:, ours].max(axis=1) >= LIKELY).mean() for lean in leans])
    return float(leans[leaks <= MOST_OTHERS].max(initial=0))


def _for_choosing(row: dict[str, str]) -> bool:
    return lot(prepare(row["text"]), seed=1) < 0.1
