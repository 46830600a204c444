"""The rows that models learn from, and that thresholds are set on."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.heads import HEADS, IRONY, MOCK_PRAISE, SARCASM, Head
from deadpan.classify.text import prepare
from deadpan.records.post import Post

Labels = NDArray[np.float32]


class Example(NamedTuple):
    post: Post
    labels: Mapping[Head, float | None]
    corpus: str = ""
    topic: str | None = None


@dataclass(frozen=True)
class Examples:
    """Parallel columns. Texts and contexts have been through `prepare`."""

    texts: list[str]
    contexts: list[str | None]
    labels: Labels
    """One column for each of `HEADS`: a probability, or NaN where the row does not say."""
    offsets: Labels
    """Added to a model's logits in the loss, so that it need learn only the evidence and not the odds."""
    taught: NDArray[np.bool_]
    """Whether the labels are a teacher's probabilities."""
    topics: list[str | None]
    langs: list[str | None]
    corpora: list[str] = field(repr=False)

    @classmethod
    def of(cls, rows: Iterable[Example], taught: bool = False) -> Self:
        """Rows left with no text are dropped, as serving skips them."""
        kept = [(text, row) for row in rows if (text := prepare(row.post.text))]
        labels = np.array([[row.labels.get(h) for h in HEADS] for _, row in kept], np.float32).reshape(-1, len(HEADS))
        return cls(
            texts=[text for text, _ in kept],
            contexts=[prepare(row.post.context or "") or None for _, row in kept],
            labels=labels,
            offsets=np.zeros_like(labels),
            taught=np.full(len(kept), taught),
            topics=[row.topic for _, row in kept],
            langs=[row.post.lang for _, row in kept],
            corpora=[row.corpus for _, row in kept],
        )

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def irony(self) -> Labels:
        return self.labels[:, IRONY]

    @property
    def sarcasm(self) -> Labels:
        return self.labels[:, SARCASM]

    @property
    def mock_praise(self) -> Labels:
        return self.labels[:, MOCK_PRAISE]

    @property
    def heads(self) -> tuple[Head, ...]:
        """The heads for which both answers occur."""
        return tuple(head for head, column in zip(HEADS, self.labels.T, strict=True) if has_both_classes(column, 1))

    def by_corpus(self) -> dict[str, NDArray[np.intp]]:
        rows: defaultdict[str, list[int]] = defaultdict(list)
        for row, corpus in enumerate(self.corpora):
            rows[corpus].append(row)
        return {corpus: np.array(rows[corpus]) for corpus in sorted(rows)}

    def at_corpus_odds(self) -> Self:
        """With each corpus's log odds as its offsets, so that learning where a text came from gains a model nothing.

        A file of nearly one class, such as ironic.csv beside sincere.csv, is no corpus: it takes the odds of all.
        """
        offsets, groups = np.zeros_like(self.labels), self.by_corpus().values()
        for head, column in enumerate(self.labels.T):
            for rows in groups:
                offsets[rows, head] = log_odds(base_rate(column[rows] if has_both_classes(column[rows]) else column))
        return replace(self, offsets=offsets)

    def select(self, rows: Sequence[int] | NDArray[Any]) -> Self:
        """The rows with these indices, or those that a boolean mask keeps."""
        indices = np.arange(len(self))[rows]
        columns = (getattr(self, column.name) for column in fields(self))
        chosen: list[Any] = [c[indices] if isinstance(c, np.ndarray) else [c[i] for i in indices] for c in columns]
        return type(self)(*chosen)

    def __add__(self, other: Self) -> Self:
        pairs = ((getattr(self, column.name), getattr(other, column.name)) for column in fields(self))
        joined: list[Any] = [np.concatenate([a, b]) if isinstance(a, np.ndarray) else a + b for a, b in pairs]
        return type(self)(*joined)


def joined(parts: Iterable[Examples]) -> Examples:
    return sum(parts, Examples.of([]))


def log_odds(share: float) -> float:
    return float(np.log(share / (1 - share)))


def base_rate(labels: Labels) -> float:
    """Smoothed, so that it is never 0 or 1. Rows with no label do not count."""
    return float((np.nansum(labels) + 0.5) / (np.isfinite(labels).sum() + 1))


def has_both_classes(labels: Labels, fewest: int = 10) -> bool:
    return bool(min((labels > 0.5).sum(), (labels < 0.5).sum()) >= fewest)
