"""The questions that a model answers about a post. Arrays of logits and of labels have a column for each."""

from collections.abc import Collection
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

Head = Literal["irony", "sarcasm", "praise", "mock_praise", "complaint"]
"""
- `irony`: does it mean something other than it says?
- `sarcasm`: given that it is ironic, is it aimed at someone?
- `praise`: is it sincerely positive?
- `mock_praise`: does it praise, thank or cheer in words while meaning the opposite?
- `complaint`: is its author unhappy? Never served: learning it teaches a network what bad news is.
"""

HEADS: tuple[Head, ...] = get_args(Head)
COLUMN = {head: column for column, head in enumerate(HEADS)}
IRONY, SARCASM, PRAISE, MOCK_PRAISE, COMPLAINT = range(len(HEADS))

Logits = NDArray[np.float64]
"""Calibrated, with NaN in the columns of the heads that a route lacks."""


def served_heads(learned: Collection[str]) -> tuple[Head, ...]:
    """`praise` holds back inversions where there is no `mock_praise`, and is of no use beside it."""
    unused = ("complaint", "praise") if "mock_praise" in learned else ("complaint",)
    return tuple(head for head in HEADS if head in learned and head not in unused)
