"""Chooses the posts that are worth a person's time, at about the rate at which one person can label them.

Every scored post has some chance of being chosen, and that chance is known, so labels can be weighted back to the feed.
"""

import random
import time
from collections.abc import Callable, Mapping, Sequence

from deadpan.records.flag import Flag
from deadpan.records.post import Post
from deadpan.review.record import Reason, ReviewRecord

PER_MINUTE: Mapping[Reason, float] = {"random": 3, "disagreement": 3, "inversion": 3, "close_call": 6}
SAVED_MINUTES = 10
"""How much unused allowance is kept. A worker starts with all of it, so that there is something to label at once."""
MOST_AT_RANDOM = 0.05
"""Of a quiet feed."""

_SUSPECT = 0.1  # Mock praise is rare, so this is already several times a post's usual chance.
_UNSURE_FROM, _UNSURE_TO = 0.3, 0.7  # Of irony, where a bundle has no mock-praise head.


class Sampler:
    def __init__(self, clock: Callable[[], float] = time.monotonic, seed: int | None = None) -> None:
        self._clock, self._draw = clock, random.Random(seed)
        self._quotas = {reason: _Quota(rate, clock(), self._draw) for reason, rate in PER_MINUTE.items()}

    def choose(
        self, posts: Sequence[Post], flags: Sequence[Flag], candidate_flags: Mapping[int, Flag] | None = None
    ) -> dict[int, ReviewRecord]:
        """By row, in order. `candidate_flags` holds the rows on which a candidate's action differs."""
        now, differing = self._clock(), candidate_flags or {}
        scored = [row for row, flag in enumerate(flags) if flag.irony is not None or row in differing]
        kinds: dict[Reason, list[int]] = {"disagreement": list(differing), "inversion": [], "close_call": []}
        for row in scored:
            if (kind := _kind(flags[row])) and row not in differing:
                kinds[kind].append(row)
        chosen: dict[int, Reason] = {}
        chances: dict[Reason | None, float] = {None: 0}
        # The random draw is last, so that it keeps its name on a post that is chosen twice.
        for reason, rows in (*kinds.items(), ("random", scored)):
            most = len(rows) * (MOST_AT_RANDOM if reason == "random" else 1)
            expected, count = self._quotas[reason].spend(most, now)
            chances[reason] = expected / len(rows) if rows else 0
            chosen |= dict.fromkeys(self._draw.sample(rows, count), reason)
        records = {}
        for row in sorted(chosen):
            own = chances["disagreement" if row in differing else _kind(flags[row])]
            stands_for = max(1.0, round(1 / (own + (1 - own) * chances["random"]), 2))
            records[row] = ReviewRecord.of(posts[row], flags[row], chosen[row], stands_for, differing.get(row))
        return records


def _kind(flag: Flag) -> Reason | None:
    if flag.action != "keep":
        return "inversion" if flag.action == "invert" else "close_call"
    if flag.mock_praise is not None:
        return "close_call" if flag.mock_praise >= _SUSPECT else None
    return "close_call" if flag.irony is not None and _UNSURE_FROM <= flag.irony <= _UNSURE_TO else None


class _Quota:
    """A token bucket that thins a busy feed evenly, where a plain one would take its first posts and no others."""

    def __init__(self, per_minute: float, now: float, draw: random.Random) -> None:
        self._per_second, self._filled = per_minute / 60, now
        self._tokens = self._capacity = per_minute * SAVED_MINUTES
        self._fraction = draw.random()

    def spend(self, most: float, now: float) -> tuple[float, int]:
        """How many of a batch to take on average, and how many this time."""
        self._tokens = min(self._capacity, self._tokens + (now - self._filled) * self._per_second)
        self._filled = now
        expected = min(most, self._tokens / 2)
        self._tokens -= expected
        count, self._fraction = divmod(self._fraction + expected, 1)
        return expected, int(count)
