"""What labelled rows say, as columns."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from deadpan.errors import DeadpanError
from deadpan.evaluation.metrics import Column, three_way
from deadpan.files.tables import Row

STANDS_FOR = "stands_for"
"""The column in which `deadpan review` says how many posts of its feed a row stands for."""

_MOST_STOOD_FOR = 1e15


@dataclass(frozen=True)
class Labels:
    ironic: Column
    sincere: Column
    """A row may be neither, if it has no label or says only that it is not mock praise."""
    mock_praise: Column
    feigned: Column
    """Whether praise in the row is false: it is mock praise, or ironic with no word on that."""
    praise: Column
    """Sincere praise."""
    three_way: Column
    """-1 where the row cannot be put in one of the three classes."""
    stands_for: Column

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        mock_praise = np.array([bool(row.mock_praise) for row in rows])
        ironic = mock_praise | [bool(row.irony) for row in rows]
        praise = ~ironic & [row.sentiment == "positive" if row.praise is None else row.praise for row in rows]
        sincere = ~ironic & [row.irony is False or bool(row.praise) for row in rows]
        # Files often leave sarcasm blank for sincere posts. Those count, but only beside ironic posts that have it.
        graded_files = {row.file for row in rows if row.irony and row.sarcasm is not None}
        graded = (sincere | [row.sarcasm is not None for row in rows]) & [row.file in graded_files for row in rows]
        return cls(
            ironic=ironic,
            sincere=sincere,
            mock_praise=mock_praise,
            feigned=ironic & [row.mock_praise is not False for row in rows],
            praise=praise,
            three_way=np.where(graded, three_way(ironic, np.array([bool(row.sarcasm) for row in rows])), -1),
            stands_for=np.array([_stands_for(row) for row in rows]),
        )

    def __getitem__(self, rows: Column) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    @property
    def known(self) -> Column:
        return np.asarray(self.ironic | self.sincere)

    def name(self, row: int) -> str | None:
        kinds = {"mock praise": self.mock_praise, "ironic": self.ironic, "sincere praise": self.praise}
        return next((name for name, kind in (*kinds.items(), ("sincere", self.sincere)) if kind[row]), None)


def _stands_for(row: Row) -> float:
    count = row.numbers.get(STANDS_FOR, 1.0)
    if not 0 < count < _MOST_STOOD_FOR:
        raise DeadpanError(f"{row.place}: {STANDS_FOR} must be a number of posts, above 0")
    return count
