"""Reads records into posts. A topic that has to wait for the schema registry waits alone."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

from deadpan.kafka.monitoring import logs
from deadpan.kafka.protocols import Pipeline
from deadpan.records.exchange import Outcome, Record
from deadpan.registry import RegistryUnavailableError

PATIENCE_SECONDS = 0.5
RETRY_SECONDS = 1
MOST_THREADS = 256
"""Each topic that waits takes one. A thread is started only when none is idle."""


@dataclass(frozen=True, eq=False)
class Read:
    """Of one topic's records, on another thread."""

    records: Sequence[Record]
    outcomes: Future[list[Outcome]]
    is_retry: bool = False

    @property
    def topic(self) -> str:
        return self.records[0].topic


Held = tuple[Read, ...]
"""Reads that outlasted their turn. Their topics are paused, and nothing from their first records on is committed."""


class Reading:
    def __init__(self, pipeline: Pipeline, uses_registry: bool, count_retry: Callable[[], None]) -> None:
        self._pipeline, self._count_retry = pipeline, count_retry
        self._threads = ThreadPoolExecutor(MOST_THREADS, "read") if uses_registry else None

    def turn(self, records: Sequence[Record], held: Held) -> tuple[list[Outcome], Held]:
        """Blocks. Returns the outcomes of all that is now read, and what is left for a later turn."""
        if self._threads is None:
            return self._pipeline.begin(records), ()
        by_topic: defaultdict[str, list[Record]] = defaultdict(list)
        for record in records:
            by_topic[record.topic].append(record)
        fresh = [Read(own, self._threads.submit(self._pipeline.begin, own)) for own in by_topic.values()]
        wait([read.outcomes for read in fresh], PATIENCE_SECONDS)
        outcomes, left = [], []
        for read in (*held, *fresh):
            if not read.outcomes.done():
                left.append(read)
                continue
            try:
                outcomes += read.outcomes.result()
            except RegistryUnavailableError as error:
                self._count_retry()
                logs.warning("registry_unavailable", topic=read.topic, cause=str(error))
                left.append(Read(read.records, self._threads.submit(self._retry, read.records), is_retry=True))
        return outcomes, tuple(left)

    def _retry(self, records: Sequence[Record]) -> list[Outcome]:
        time.sleep(RETRY_SECONDS)
        return self._pipeline.begin(records)
