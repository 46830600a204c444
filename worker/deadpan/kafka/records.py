"""What the worker reads, what it writes, and the work that it is given to do in between."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from deadpan.records.exchange import Headers, Message, Outcome, Record, size_of

__all__ = ["Headers", "Job", "Message", "Outcome", "Process", "Record", "size_of"]

Process = Callable[[Sequence[Record]], Sequence[Outcome]]
"""Blocks, and gives one outcome for each record. After `RegistryUnavailableError` it is called again."""


@dataclass(frozen=True)
class Job:
    process: Process
    reload: Callable[[], None]
    """Blocks. If it raises, `process` goes on as before."""
    models: Callable[[], Mapping[str, str]]
    """By route, for logs and metrics."""
    redis_counts: Callable[[], Mapping[str, int]]
