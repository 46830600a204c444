"""Praise joined to complaints: the everyday irony of a feed, of which the corpora hold little."""

import random
import re
from collections import defaultdict

import numpy as np

from deadpan.tuning.examples import Examples

CLASHES = {"en": 60_000, "es": 110_000, "it": 30_000}

_CLAUSE = re.compile(r"[^.,!?:;]+")
_VERDICT = re.compile(r"¡?([^\W\d]+(?: [^\W\d]+){0,2}) ?(?:[.,!]|$)")
_OPENING = re.compile(r"¡?([^\W\d]+ [^\W\d]+) ")
_SYMBOL = re.compile(r"[^\x00-\u024f]+")


def make_clashes(taught: Examples, count: int) -> list[str]:
    """Unlabelled. Two in five join praise to a happy or neutral post, so that the join itself shows nothing."""
    draw, real = random.Random(0), np.isin(np.array(taught.topics), ["labelled", "unlabelled"])
    everyday = np.array(taught.topics) == "unlabelled"
    if everyday.sum() < 10_000:
        everyday = real
    praise, sincere = taught.labels[:, 2], taught.irony < 0.5

    def short(chosen: np.ndarray) -> list[str]:
        texts = (" ".join(_SYMBOL.sub("", taught.texts[row]).split()) for row in np.flatnonzero(chosen))
        return [text for text in texts if 3 <= len(text.split()) <= 18]

    verdicts, openings = (_praise_formulas(taught, pattern, count, draw) for pattern in (_VERDICT, _OPENING))
    complaints, others = short(everyday & sincere & (praise < 0.2)), short(everyday & sincere & (praise > 0.5))

    def clash() -> str:
        verdict, body = draw.choice(verdicts), draw.choice(complaints if draw.random() < 0.6 else others)
        body = draw.choice([body, draw.choice(_CLAUSE.findall(body) or [body]).strip()])
        match draw.choices(["before", "after", "into"], [5, 2, 3])[0]:
            case "before":
                return f"{verdict}{draw.choice(',,.!')} {body[:1].lower()}{body[1:]}"
            case "after":
                return f"{body.rstrip('.')}{draw.choice(',.')} {verdict.lower()}"
        return " ".join([draw.choice(openings), *body.lower().split()[draw.randint(0, 2) :]])

    return list(dict.fromkeys(" ".join(clash().split()) for _ in range(count)))


def _praise_formulas(taught: Examples, pattern: re.Pattern[str], count: int, draw: random.Random) -> list[str]:
    """Ways of starting a post that are praise when sincere, drawn more often the more they are used in irony."""
    uses: defaultdict[str, list[int]] = defaultdict(list)
    for row, text in enumerate(taught.texts):
        if match := pattern.match(text):
            uses[match[1].capitalize()].append(row)
    weights = {}
    for formula, rows in uses.items():
        if len(rows) >= 6:
            ironic, praise = taught.irony[rows] > 0.6, taught.labels[rows, 2]
            if (~ironic).sum() >= 3 and np.median(praise[~ironic]) > 0.8:
                weights[formula] = len(rows) ** 0.6 * (ironic.mean() + 0.02)
    return draw.choices(list(weights), list(weights.values()), k=count)
