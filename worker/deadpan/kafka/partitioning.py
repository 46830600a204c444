"""The hash by which Java clients choose a key's partition, for a whole batch at once."""

from collections.abc import Sequence

import numpy as np
from aiokafka.partitioner import murmur2

_SEED = np.uint32(0x9747B28C)
_MULTIPLIER = np.uint32(0x5BD1E995)
_POSITIVE = 0x7FFFFFFF
_FEWEST_KEYS = 16  # Below this, numpy's overhead costs more than it saves.
_LONGEST_KEY = 256  # Keys are padded to the longest, so one that is longer is hashed on its own.


def key_hashes(keys: Sequence[bytes]) -> list[int]:
    """`toPositive(murmur2(key))` for each key."""
    if len(keys) < _FEWEST_KEYS:
        return [murmur2(key) & _POSITIVE for key in keys]
    lengths = np.fromiter(map(len, keys), np.uint32, len(keys))
    whole_words = lengths // 4
    columns = min(int(lengths.max()), _LONGEST_KEY) // 4 + 1
    words = np.array(keys, dtype=f"S{4 * columns}").view("<u4").reshape(len(keys), columns)
    mixed = words * _MULTIPLIER
    mixed = (mixed ^ (mixed >> 24)) * _MULTIPLIER
    state = lengths ^ _SEED
    for column in range(columns - 1):
        state = np.where(column < whole_words, (state * _MULTIPLIER) ^ mixed[:, column], state)
    tails = words[np.arange(len(keys)), np.minimum(whole_words, columns - 1)]
    state = np.where(lengths % 4, (state ^ tails) * _MULTIPLIER, state)
    state = (state ^ (state >> 13)) * _MULTIPLIER
    hashes: list[int] = ((state ^ (state >> 15)) & _POSITIVE).tolist()
    for row in np.flatnonzero(lengths > _LONGEST_KEY).tolist():
        hashes[row] = murmur2(keys[row]) & _POSITIVE
    return hashes
