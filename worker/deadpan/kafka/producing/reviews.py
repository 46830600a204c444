"""What follows from a batch beside its outputs: a candidate's verdicts, and posts for review.

Neither may change or hold up an output, so what fails here is counted and logged, and the stream goes on.
"""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from deadpan.errors import DeadpanError
from deadpan.kafka.monitoring import logs
from deadpan.kafka.producing.producer import Producer
from deadpan.kafka.protocols import Candidate
from deadpan.records.exchange import Message, Outcome
from deadpan.records.flag import Flag
from deadpan.records.post import Post
from deadpan.review.sampling import Sampler

PATIENCE_SECONDS = 2


@dataclass
class Sample:
    actions: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    """The posts that the candidate scored, by route, served action and its own."""
    has_candidate_failed: bool = False
    messages: list[Message] = field(default_factory=list)
    reasons: Counter[str] = field(default_factory=Counter)
    is_written: bool = True


class Reviews:
    def __init__(self, topic: str | None, candidate: Candidate | None) -> None:
        self.candidate = candidate
        self._topic, self._sampler = topic, Sampler()
        self._sending: asyncio.Task[bool] | None = None

    @property
    def candidate_models(self) -> Mapping[str, str]:
        return self.candidate.models if self.candidate else {}

    def sample(self, outcomes: Sequence[Outcome]) -> Sample:
        """Blocks."""
        sample = Sample()
        if not (self._topic or self.candidate):
            return sample
        posts = [post for outcome in outcomes for post in outcome.posts]
        flags = [flag for outcome in outcomes for flag in outcome.flags]
        differing = self._compare(posts, flags, sample)
        if self._topic and (chosen := self._sampler.choose(posts, flags, differing)):
            origins = [outcome.record for outcome in outcomes for _ in outcome.posts]
            sample.messages = [Message(review.key, review.encode(), origins[row]) for row, review in chosen.items()]
            sample.reasons.update(review.reason for review in chosen.values())
        return sample

    def _compare(self, posts: Sequence[Post], flags: Sequence[Flag], sample: Sample) -> dict[int, Flag]:
        try:
            own = self.candidate.sample(posts, flags) if self.candidate else {}
        except Exception as error:
            sample.has_candidate_failed = True
            logs.warning("candidate_failed", cause=type(error).__name__)
            return {}
        for row, flag in own.items():
            sample.actions[(flag.model or "").partition("/")[0], flags[row].action, flag.action] += 1
        return {row: flag for row, flag in own.items() if flag.action != flags[row].action}

    async def publish(self, sample: Sample, producer: Producer) -> None:
        """While the review topic takes no writes, one sample waits for it and the rest are dropped."""
        if not (self._topic and sample.messages):
            return
        if self._sending and not self._sending.done():
            logs.warning("review_failed", topic=self._topic, cause="it takes no writes; check that it exists")
            sample.is_written = False
            return
        self._sending = asyncio.create_task(_send(self._topic, sample.messages, producer))
        await asyncio.wait([self._sending], timeout=PATIENCE_SECONDS)
        sample.is_written = self._sending.done() and self._sending.result()


async def _send(topic: str, messages: Sequence[Message], producer: Producer) -> bool:
    try:
        if await producer.missing({topic}):
            raise DeadpanError("it was deleted; create it again, or restart the worker")
        causes = [refusal.reason for refusal in await producer.send(topic, messages)]
    except DeadpanError as error:
        causes = [str(error)]
    if causes:
        logs.warning("review_failed", topic=topic, cause=causes[0])
    return not causes
