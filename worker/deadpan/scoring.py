"""A file's entries to their outcomes, in order, on every core that the process is allowed."""

import os
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

from deadpan.classify.explain import Influence, explain
from deadpan.errors import BadRecordError, DeadpanError
from deadpan.feeds.reading import Event, posts_of
from deadpan.files.entries import Entry
from deadpan.pipeline import Pipeline
from deadpan.records.exchange import Outcome, Record
from deadpan.records.flag import Flag
from deadpan.records.post import Post

_LARGEST_SHARE = 128  # Posts that one thread takes at a time.


class Batch(NamedTuple):
    entries: Sequence[Entry]
    share_read: float | None = None
    is_urgent: bool = False
    """Whether the next batch may be long in coming, as a pipe's may."""


class Scored(NamedTuple):
    batch: Batch
    outcomes: Sequence[Outcome]
    explanations: Iterator[list[Influence]]
    """One for each post, if they were asked for."""


class _Started(NamedTuple):
    batch: Batch
    outcomes: Sequence[Outcome]
    shares: Sequence[Future[tuple[list[Flag], list[list[Influence]]]]]


def allowed_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def score_batches(pipeline: Pipeline, batches: Iterator[Batch], explains: bool) -> Generator[Scored, None, None]:
    """What was read before a fault of the file is scored before it is raised."""
    classifier = pipeline.classifier

    def score(posts: Sequence[Post]) -> tuple[list[Flag], list[list[Influence]]]:
        return classifier.flag(posts), [explain(classifier, post) for post in posts if explains]

    # A transformer spends its time in onnxruntime, which frees the interpreter's lock. The `fast` models do not.
    threads = allowed_cores() if any(route.profile == "accurate" for route in classifier.routes.values()) else 1
    if threads == 1:
        for batch in batches:
            outcomes = list(map(_unscored, batch.entries))
            yield _finish(pipeline, batch, outcomes, [score(_posts(outcomes))])
        return
    pool, started = ThreadPoolExecutor(threads), deque[_Started]()

    def finished(keep: int) -> Iterator[Scored]:
        while len(started) > keep:
            batch, outcomes, shares = started.popleft()
            yield _finish(pipeline, batch, outcomes, [share.result() for share in shares])

    try:
        for batch in batches:
            posts = _posts(outcomes := list(map(_unscored, batch.entries)))
            size = 1 if explains else min(_LARGEST_SHARE, len(posts) // threads + 1)
            shares = [pool.submit(score, posts[start : start + size]) for start in range(0, len(posts), size)]
            started.append(_Started(batch, outcomes, shares))
            yield from finished(0 if batch.is_urgent else 1 + threads // 4)
        yield from finished(0)
    except DeadpanError:
        yield from finished(0)
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _unscored(entry: Entry) -> Outcome:
    record, reading = Record(entry.number, None), entry.reading
    if isinstance(reading, BadRecordError):
        return Outcome(record, "bad", str(reading))
    if isinstance(reading, Event):
        return Outcome(record, "ignored", reading.reason)
    return Outcome(record, "flagged", None, posts_of(reading), reading)


def _posts(outcomes: Sequence[Outcome]) -> list[Post]:
    return [post for outcome in outcomes for post in outcome.posts]


def _finish(
    pipeline: Pipeline,
    batch: Batch,
    outcomes: Sequence[Outcome],
    shares: Sequence[tuple[list[Flag], list[list[Influence]]]],
) -> Scored:
    flags = (flag for flags, _ in shares for flag in flags)
    for outcome in outcomes:
        outcome.flags = list(islice(flags, len(outcome.posts)))
    pipeline.finish(outcomes)
    return Scored(batch, outcomes, (one for _, explanations in shares for one in explanations))
