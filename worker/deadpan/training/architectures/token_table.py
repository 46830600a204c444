"""Minibatches of token ids, for networks that learn from hundreds of thousands of posts."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from deadpan.tuning.corpus_terms import corpus_rows

SMALL_CORPUS_PASSES = 3
"""How often each epoch visits a corpus under a tenth the size of the largest."""


class TokenTable:
    """Many texts' token ids, padded once and kept on the device."""

    def __init__(self, ids: Sequence[Sequence[int] | NDArray[np.uint16]], padding: int, device: torch.device) -> None:
        self.lengths = np.array([len(row) for row in ids], dtype=np.int64)
        table = np.full((len(ids), self.lengths.max(initial=1)), padding, dtype=np.int32)
        for row, values in zip(table, ids, strict=True):
            row[: len(values)] = values
        self._table, self._lengths = torch.from_numpy(table).to(device), torch.from_numpy(self.lengths).to(device)

    def batches(self, rows: NDArray[np.intp], size: int) -> list[NDArray[np.intp]]:
        """Rows of like length together, which spares padding."""
        ordered = rows[np.argsort(self.lengths[rows], kind="stable")]
        return [ordered[start : start + size] for start in range(0, len(ordered), size)]

    def take(self, batch: NDArray[np.intp]) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The rows' indices on the device, their ids and their attention mask."""
        rows = torch.from_numpy(batch).to(self._table.device, non_blocking=True)
        ids = self._table[rows, : self.lengths[batch].max()].long()
        return rows, ids, torch.arange(ids.shape[1], device=ids.device) < self._lengths[rows, None]

    def epoch(self, corpora: Sequence[str], size: int, random: np.random.Generator) -> Iterator[NDArray[np.intp]]:
        groups = corpus_rows(corpora).values()
        largest = max(map(len, groups))
        shares = [
            [rows] * SMALL_CORPUS_PASSES
            if len(rows) * 10 < largest
            else np.array_split(random.permutation(rows), SMALL_CORPUS_PASSES)
            for rows in groups
        ]
        for parts in zip(*shares, strict=True):
            rows = random.permutation(np.concatenate(parts))
            # Sorting by length only within a pool keeps each batch a mix of corpora.
            for start in range(0, len(rows), size * 24):
                batches = self.batches(rows[start : start + size * 24], size)
                yield from (batches[index] for index in random.permutation(len(batches)))
