"""Scores in turns of about a quarter of a second, so that no partition, and no page of posts, holds up the others."""

import time
from collections import deque
from collections.abc import Mapping, Sequence

from aiokafka import TopicPartition

from deadpan.kafka.protocols import Pipeline
from deadpan.records.exchange import Outcome, size_of

TURN_SECONDS = 0.25
FEWEST_POSTS = 32
MOST_POSTS = 2048
MOST_WAITING_POSTS = 200_000
MOST_WAITING_BYTES = 32 << 20

Unfinished = Mapping[TopicPartition, Sequence[Outcome]]
"""Records that are read and await their turn, in order. The partition that has waited longest comes first."""


class Scheduler:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._budget = FEWEST_POSTS

    def turn(self, read: list[Outcome], unfinished: Unfinished) -> tuple[list[Outcome], Unfinished]:
        """Blocks. Returns the outcomes that are now finished, and those that are left for the next turn."""
        done = read
        started, posts = time.monotonic(), sum([len(outcome.posts) for outcome in read])
        if unfinished or posts > self._budget:
            queues = {partition: deque(outcomes) for partition, outcomes in unfinished.items()}
            for outcome in read:
                partition = TopicPartition(outcome.record.topic, outcome.record.partition)
                queues.setdefault(partition, deque()).append(outcome)
            done, posts = self._share_out(queues)
            unfinished = {partition: queue for partition, queue in queues.items() if queue}
        self._pipeline.finish(done)
        self._learn(posts, time.monotonic() - started)
        return done, unfinished

    def _share_out(self, queues: dict[TopicPartition, deque[Outcome]]) -> tuple[list[Outcome], int]:
        """Half of the turn goes to the partition that has waited longest, and the rest to those with least to do."""
        done: list[Outcome] = []
        oldest = next(iter(queues))
        posts = self._serve(queues[oldest], self._budget // 2, done)
        if done:
            queues[oldest] = queues.pop(oldest)
        for queue in sorted(queues.values(), key=_posts_to_score):
            posts += self._serve(queue, self._budget - posts, done)
        return done, posts

    def _serve(self, queue: deque[Outcome], allowance: int, done: list[Outcome]) -> int:
        """Returns how much of the allowance was used."""
        left = allowance
        while queue and (needed := len(queue[0].posts) - len(queue[0].flags)) <= left:
            done.append(queue.popleft())
            left -= needed
        if queue and left:
            self._pipeline.advance(queue[0], left)
            left = 0
        return allowance - left

    def _learn(self, posts: int, seconds: float) -> None:
        affordable = int(posts * TURN_SECONDS / max(seconds, 1e-6))
        if seconds > TURN_SECONDS or affordable > self._budget:
            self._budget = max(FEWEST_POSTS, min(affordable, 2 * self._budget, MOST_POSTS))


def has_room(unfinished: Unfinished) -> bool:
    """Whether more records may be read before these are finished."""
    waiting = [outcome for outcomes in unfinished.values() for outcome in outcomes]
    posts, size = sum(len(outcome.posts) for outcome in waiting), sum(size_of(outcome.record) for outcome in waiting)
    return posts < MOST_WAITING_POSTS and size < MOST_WAITING_BYTES


def _posts_to_score(outcomes: Sequence[Outcome]) -> int:
    return sum(len(outcome.posts) - len(outcome.flags) for outcome in outcomes)
