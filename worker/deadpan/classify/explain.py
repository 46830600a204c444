"""Which words moved a post's score. Each is left out in turn, so it works for any architecture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.classifier import Classifier
from deadpan.classify.text import prepare
from deadpan.classify.verdicts import DECIMALS
from deadpan.records.post import Post

SHOWN_WORDS = 10
TRIED_WORDS = 48
SPANS = 24


@dataclass(frozen=True)
class Influence:
    word: str
    effect: float
    """The post's irony, less its irony without the word. Above 0, the word made it look ironic."""


def explain(classifier: Classifier, post: Post) -> list[Influence]:
    """The strongest words first; none for a skipped post. However long the post, it is scored at most 75 times."""
    whole = classifier.score([post])
    route = whole.destinations[0].route
    if route is None or not whole.scored[0]:
        return []
    words = prepare(post.text).split()

    def effects(spans: Sequence[range]) -> NDArray[np.float64]:
        texts = [words, *(words[: span.start] + words[span.stop :] for span in spans)]
        # The route is pinned, or leaving a word out could send the rest to another language's model.
        irony = classifier.score([Post(" ".join(text), lang=route, context=post.context) for text in texts]).irony
        # With its only word gone, a post is as likely to be ironic as any other.
        without = np.nan_to_num(irony[1:], nan=classifier.routes[route].spec.base_rate)
        return np.asarray(irony[0] - without).round(DECIMALS)

    places = list(range(len(words)))
    if len(words) > TRIED_WORDS:
        spans = [range(len(words) * part // SPANS, len(words) * (part + 1) // SPANS) for part in range(SPANS)]
        places = [place for part in _strongest_first(effects(spans)) for place in spans[part]][:TRIED_WORDS]
    moved = effects([range(place, place + 1) for place in places])
    return [Influence(words[places[i]], float(moved[i])) for i in _strongest_first(moved)[:SHOWN_WORDS] if moved[i]]


def _strongest_first(effects: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.argsort(-np.abs(effects), kind="stable")
