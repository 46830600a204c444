"""Batches of posts to batches of flags."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.heads import HEADS, SARCASM, Logits
from deadpan.classify.markers import find_marker
from deadpan.classify.route import Route, choose_routes
from deadpan.classify.router import Destination, Router
from deadpan.classify.settings import ModelSettings
from deadpan.classify.text import prepare
from deadpan.classify.verdicts import ACTIONS, KEEP, Verdicts, judge
from deadpan.records.flag import SCHEMA_VERSION, Flag
from deadpan.records.post import Post

_CERTAIN = 20.0  # A logit whose probability rounds to 1.


@dataclass
class Scores(Verdicts):
    """What flags say, as columns."""

    destinations: list[Destination]
    scored: NDArray[np.bool_]
    marked: NDArray[np.bool_]
    """Whether the author marked the post as ironic."""
    logits: Logits


class _Judged(NamedTuple):
    route: Route
    rows: list[int]
    logits: Logits
    marked: list[int]
    verdicts: Verdicts


class Classifier:
    def __init__(self, settings: ModelSettings) -> None:
        """Verifies and loads every graph now, so that a damaged bundle stops start-up and not the stream."""
        self.settings = settings
        self.routes = choose_routes(settings)
        for route in self.routes.values():
            for stage in route.spec.stages:
                route.bundle.graph(stage.graph)
        self.uses_context = any(route.uses_context for route in self.routes.values())
        self._router = Router(self.routes.keys(), settings.commercial)

    def flag(self, posts: Sequence[Post]) -> list[Flag]:
        texts = [prepare(post.text) for post in posts]
        destinations = self._router.route(posts, texts)
        flags: list[Flag | None] = [None] * len(posts)
        for route, rows, _, _, verdicts in self._judge(posts, texts, destinations):
            model, heads, nulls = route.model, route.spec.heads, [None] * len(rows)
            for row, irony, ironic, sarcasm, sarcastic, mock_praise, action, weight in zip(
                rows,
                verdicts.irony.tolist(),
                verdicts.ironic.tolist(),
                verdicts.sarcasm.tolist() if "sarcasm" in heads else nulls,
                verdicts.sarcastic.tolist() if "sarcasm" in heads else nulls,
                verdicts.mock_praise.tolist() if "mock_praise" in heads else nulls,
                verdicts.action.tolist(),
                verdicts.weight.tolist(),
                strict=True,
            ):
                _, lang, variant, source = destinations[row]
                # Positional, because keywords double the cost of the hottest call in the worker.
                flags[row] = Flag(
                    SCHEMA_VERSION, posts[row].id or "", "scored", None, lang, variant, source, model,
                    irony, ironic, sarcasm, sarcastic, ACTIONS[action], weight, None, mock_praise,
                )  # fmt: skip
        for row, flag in enumerate(flags):
            if flag is None:
                _, lang, variant, source = destinations[row]
                reason = "unsupported language" if texts[row] else "no text"
                flags[row] = Flag(
                    SCHEMA_VERSION, posts[row].id or "", "skipped", reason, lang, variant, source, None,
                    None, None, None, None, "keep", 1.0,
                )  # fmt: skip
        return cast(list[Flag], flags)

    def score(self, posts: Sequence[Post]) -> Scores:
        texts = [prepare(post.text) for post in posts]
        count = len(posts)
        scores = Scores(
            irony=np.full(count, np.nan),
            ironic=np.zeros(count, dtype=bool),
            sarcasm=np.full(count, np.nan),
            sarcastic=np.zeros(count, dtype=bool),
            mock_praise=np.full(count, np.nan),
            action=np.full(count, KEEP),
            weight=np.ones(count),
            destinations=self._router.route(posts, texts),
            scored=np.zeros(count, dtype=bool),
            marked=np.zeros(count, dtype=bool),
            logits=np.full((count, len(HEADS)), np.nan),
        )
        for _, rows, logits, marked, verdicts in self._judge(posts, texts, scores.destinations):
            scores.marked[[rows[place] for place in marked]] = True
            scores.scored[rows], scores.logits[rows] = True, logits
            for column in fields(verdicts):
                getattr(scores, column.name)[rows] = getattr(verdicts, column.name)
        return scores

    def _judge(
        self, posts: Sequence[Post], texts: Sequence[str], destinations: Sequence[Destination]
    ) -> Iterator[_Judged]:
        """Each route that has posts."""
        by_route: defaultdict[str, list[int]] = defaultdict(list)
        for row, destination in enumerate(destinations):
            if destination.route is not None and texts[row]:
                by_route[destination.route].append(row)
        for name, rows in by_route.items():
            route, own_texts = self.routes[name], [texts[row] for row in rows]
            contexts: list[str | None] = [None] * len(rows)
            if route.uses_context:
                contexts = [prepare(context) if (context := posts[row].context) else None for row in rows]
            logits = route.logits(own_texts, contexts)
            markers = {place: marker for place, marker in enumerate(map(find_marker, own_texts)) if marker}
            if sarcastic := [place for place, marker in markers.items() if marker.sarcastic]:
                # NaN, for no such head, stays.
                logits[sarcastic, SARCASM] = np.maximum(logits[sarcastic, SARCASM], _CERTAIN)
            marked = list(markers)
            yield _Judged(
                route, rows, logits, marked, judge(logits, route.thresholds, self.settings.sensitivity, marked)
            )
