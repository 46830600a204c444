"""One sitting: the post on show, the next few with their explanations ready, and the labels that can be undone."""

import asyncio
import contextlib
import re
from collections import deque
from itertools import groupby
from typing import Any, NamedTuple

from deadpan.classify.classifier import Classifier
from deadpan.classify.explain import explain
from deadpan.classify.text import prepare
from deadpan.records.flag import Flag
from deadpan.review.labels import Entry, Label, LabelFile, digest, opinion
from deadpan.review.record import ReviewRecord
from deadpan.review.sources import Source

_READY_AHEAD = 4
_UNDOABLE = 1000
_WAIT_SECONDS = 1
_SHOWN_WORDS = 6
_FAINTEST = 0.1
"""Of the strongest word's effect."""


class StaleError(Exception):
    """The page acted on a post that is no longer the one on show, as a second tab would."""


class _Card(NamedTuple):
    record: ReviewRecord
    shown: dict[str, Any]


class Session:
    def __init__(self, labels: LabelFile, classifier: Classifier) -> None:
        self.has_started = asyncio.Event()
        """Set once the source has proved readable."""
        self._labels, self._classifier = labels, classifier
        self._cards: deque[_Card] = deque()
        self._history: deque[tuple[_Card, Label, Entry]] = deque(maxlen=_UNDOABLE)
        self._changed = asyncio.Condition()
        self._is_finished = False

    async def fill(self, source: Source) -> None:
        async for record in source:
            if record is None:
                self.has_started.set()
            elif record not in self._labels and digest(record) not in (card.shown["key"] for card in self._cards):
                card = _Card(record, await asyncio.to_thread(_shown, record, self._classifier))
                async with self._changed:
                    self._cards.append(card)
                    self.has_started.set()
                    self._changed.notify_all()
                    await self._changed.wait_for(lambda: len(self._cards) < _READY_AHEAD)
        async with self._changed:
            self._is_finished = True
            self.has_started.set()
            self._changed.notify_all()

    async def label(self, key: str, label: Label) -> None:
        async with self._changed:
            if not self._cards or self._cards[0].shown["key"] != key:
                raise StaleError
            entry = self._labels.add(self._cards[0].record, label)
            self._history.append((self._cards.popleft(), label, entry))
            self._changed.notify_all()

    async def undo(self, key: str) -> None:
        async with self._changed:
            if not self._history or self._history[-1][2].digest != key:
                raise StaleError
            self._labels.undo(self._history[-1][2])
            self._cards.appendleft(self._history.pop()[0])
            self._changed.notify_all()

    async def state(self) -> dict[str, Any]:
        """All that the page shows. With no post ready, it waits a moment for one."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_WAIT_SECONDS), self._changed:
                await self._changed.wait_for(lambda: self._cards or self._is_finished)
        last, counts = None, self._labels.counts
        if self._history:
            card, label, entry = self._history[-1]
            last = {"key": entry.digest, "label": label, "outcome": entry.outcome, "text": card.record.text[:200]}
        return {
            "post": self._cards[0].shown if self._cards else None,
            "finished": self._is_finished,
            "last": last,
            "file": self._labels.path.name.encode(errors="replace").decode(),
            "labelled": len(self._labels),
            **{name: counts[name] for name in ("right", "wrong", "skipped")},
        }


def _shown(record: ReviewRecord, classifier: Classifier) -> dict[str, Any]:
    influences = explain(classifier, record.post)[:_SHOWN_WORDS]
    strongest = abs(influences[0].effect) if influences else 0
    words = {each.word: each.effect for each in reversed(influences) if abs(each.effect) >= _FAINTEST * strongest}
    # Explanations are of prepared text, and the page shows the author's own.
    runs = groupby(re.split(r"(\s+)", record.text), lambda piece: words.get(prepare(piece), 0))
    pieces = [("".join(run), round(effect / (strongest or 1), 2)) for effect, run in runs]
    return {
        "key": digest(record),
        "pieces": pieces,
        "context": record.context,
        "lang": record.post.lang,
        "reason": record.reason,
        "words": sorted(words.items(), key=lambda pair: -abs(pair[1])),
        "model": _said(record.flag),
        "candidate": record.candidate and _said(record.candidate),
    }


def _said(flag: Flag) -> dict[str, Any]:
    return {"opinion": opinion(flag), "action": flag.action, "irony": flag.irony, "mock_praise": flag.mock_praise}
