"""The posts that the teachers label: real ones, replies with their parents, and rewritten ones."""

import random
from pathlib import Path

import torch

from corpora import LANGUAGES, read_work, write_rows
from deadpan.tuning.corpus_terms import corpus_rows
from rewriting import Rewriter, recombine

REWRITTEN = {"en": (110_000, 40_000), "es": (170_000, 90_000), "it": (300_000, 0)}
"""How many posts are made from each language's labelled rows, and how many from its unlabelled ones."""


def write_lessons(work: Path, encoder: Path) -> None:
    """Each post's kind is written as its topic."""
    torch.manual_seed(0)
    draw, rewriter = random.Random(0), Rewriter(str(encoder))
    for lang in LANGUAGES:
        labelled, unlabelled = read_work(work, f"fit/{lang}-*"), read_work(work, f"unlabelled/{lang}")
        # Each corpus seeds in proportion to the square root of its size, so that the small ones are heard.
        seeds = [
            labelled.texts[row]
            for rows in corpus_rows(labelled.corpora).values()
            for row in draw.choices(rows.tolist(), k=int(len(rows) ** 0.5 * 400))
        ]
        from_labelled = recombine(seeds, REWRITTEN[lang][0], draw)
        from_unlabelled = recombine(unlabelled.texts, REWRITTEN[lang][1], draw)
        from_labelled[::3] = rewriter.rewrite(
            from_labelled[::3], draw
        )  # These go twice, so further from any real post.
        kinds = {
            "labelled": labelled.texts,
            "unlabelled": unlabelled.texts,
            "from labelled": rewriter.rewrite(from_labelled, draw),
            "from unlabelled": rewriter.rewrite(from_unlabelled, draw),
        }
        lessons: dict[tuple[str, str | None], str] = {}
        for kind, texts in kinds.items():
            for text in texts:
                lessons.setdefault((text, None), kind)
        lessons |= {pair: "reply" for pair in zip(labelled.texts, labelled.contexts, strict=True) if pair[1]}
        rows = ({"text": text, "context": context, "topic": kind} for (text, context), kind in lessons.items())
        write_rows(work / "lessons" / f"{lang}.jsonl", rows)
