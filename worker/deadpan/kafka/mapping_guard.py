"""Stops the worker before a wrong mapping sends a whole topic to the dead-letter topic."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from deadpan.errors import DeadpanError
from deadpan.kafka.metrics import Tally

WINDOW_RECORDS = 1000
PATIENCE_SECONDS = 60


class WrongMappingError(DeadpanError):
    pass


@dataclass
class _Evidence:
    records: int = 0
    bad: int = 0
    has_read_well: bool = False
    bad_since: float | None = None


class MappingGuard:
    """Judges each topic by windows of records.

    A topic that has read well is given time, so that a burst of junk passes. The verdict comes after the window's dead
    letters are acknowledged, and they are committed, so a restarted worker never meets the same records again.
    """

    def __init__(
        self,
        max_bad_share: float,
        stop: Callable[[WrongMappingError], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._max_bad_share, self._stop, self._clock = max_bad_share, stop, clock
        self._topics: defaultdict[str, _Evidence] = defaultdict(_Evidence)

    def judge(self, tally: Tally) -> None:
        for (topic, kind), count in tally.outcomes.items():
            if kind != "tombstone":
                self._topics[topic].records += count
                self._topics[topic].bad += count if kind == "bad" else 0
        for topic in {topic for topic, _ in tally.outcomes}:
            evidence = self._topics[topic]
            if evidence.records < WINDOW_RECORDS:
                continue
            if evidence.bad <= self._max_bad_share * evidence.records:
                evidence.has_read_well, evidence.bad_since = True, None
            else:
                evidence.bad_since = self._clock() if evidence.bad_since is None else evidence.bad_since
                if not evidence.has_read_well or self._clock() - evidence.bad_since >= PATIENCE_SECONDS:
                    self._stop(_verdict(topic, evidence, tally.reasons.get(topic)))
            evidence.records = evidence.bad = 0


def _verdict(topic: str, evidence: _Evidence, reason: str | None) -> WrongMappingError:
    example = f" (the last: {reason})" if reason else ""
    return WrongMappingError(
        f"{evidence.bad} of the last {evidence.records} records of {topic} were dead-lettered{example}, so its mapping "
        "is probably wrong. See how they read with `deadpan check`, put it right, then run `deadpan replay`. "
        "If the records really are bad, start again with --max-bad-share 1"
    )
