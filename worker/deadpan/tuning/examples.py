"""The rows that architectures learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.heads import HEADS


@dataclass(frozen=True)
class Examples:
    """Parallel columns. Texts and contexts have been through `prepare`."""

    texts: list[str]
    contexts: list[str | None]
    labels: NDArray[np.float32]
    """One column for each of `HEADS`: a probability, or NaN where the row does not say."""
    topics: list[str | None]
    langs: list[str | None]
    corpora: list[str] = field(repr=False)

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def irony(self) -> NDArray[np.float32]:
        return self.labels[:, 0]

    @property
    def sarcasm(self) -> NDArray[np.float32]:
        return self.labels[:, 1]

    @property
    def heads(self) -> tuple[str, ...]:
        """The heads for which both answers occur."""
        return tuple(
            head for head, column in zip(HEADS, self.labels.T, strict=True) if any(column > 0.5) and any(column < 0.5)
        )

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
