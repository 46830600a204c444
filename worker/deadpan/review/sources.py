"""Where the posts to label come from: the records of a review topic, or the rows of a file."""

import asyncio
import contextlib
import sys
import time
from collections.abc import AsyncIterator, Container, Iterable, Iterator, Sequence
from itertools import islice

import msgspec

from deadpan.classify.classifier import Classifier
from deadpan.classify.text import prepare
from deadpan.errors import DeadpanError
from deadpan.files.tables import BadRow, Row
from deadpan.records.exchange import Record, size_of
from deadpan.records.polarity import PolarityError, fill_polarity
from deadpan.records.post import Post
from deadpan.review.record import ReviewRecord

Source = AsyncIterator[ReviewRecord | None]
"""None says that there is nothing to label just now."""

_READING_SECONDS = 5
_SECONDS_BETWEEN_READINGS = 60
_MOST_WAITING_BYTES = 32 << 20
_FILE_BATCH = 16
_BAD_ROWS_SHOWN = 5


async def from_topic(batches: AsyncIterator[Sequence[Record]], done: Container[ReviewRecord]) -> Source:
    """Newest first, since a topic may hold days of posts. An empty batch says that the topic has been read."""
    waiting: list[tuple[Record, ReviewRecord]] = []
    has_read_one, has_warned = False, False
    while True:
        stranger, deadline = None, time.monotonic() + _READING_SECONDS
        async for batch in batches:
            for record in batch:
                try:
                    post = ReviewRecord.decode(record.value or b"")
                except (msgspec.DecodeError, UnicodeError, RecursionError):
                    stranger = record
                    continue
                has_read_one = True
                if post not in done:
                    waiting.append((record, post))
            if batch:
                _keep_newest(waiting)
            if not batch or time.monotonic() > deadline:
                break
        if stranger and not has_read_one:
            raise DeadpanError(f"{stranger.topic} holds no review records; name the worker's --review-topic")
        if stranger and not has_warned:
            has_warned = True
            print(f"{stranger.position} is not a review record; those like it are passed over", file=sys.stderr)
        deadline = time.monotonic() + _SECONDS_BETWEEN_READINGS
        while waiting and time.monotonic() < deadline:
            yield waiting.pop()[1]
        if not waiting:
            yield None


def _keep_newest(waiting: list[tuple[Record, ReviewRecord]]) -> None:
    waiting.sort(key=lambda pair: (pair[0].timestamp or 0, pair[0].offset, pair[0].partition))
    room = _MOST_WAITING_BYTES
    for place in reversed(range(len(waiting))):
        if (room := room - size_of(waiting[place][0])) < 0:
            del waiting[:place]
            return


async def from_rows(rows: Iterable[Row | BadRow], classifier: Classifier, done: Container[Post]) -> Source:
    """Every post, in order. One in a language that no bundle serves is shown too, so that one can be trained."""
    posts = (post for post in _posts(rows) if post not in done)
    while batch := await asyncio.to_thread(list, islice(posts, _FILE_BATCH)):
        for post, flag in zip(batch, await asyncio.to_thread(classifier.flag, batch), strict=True):
            with contextlib.suppress(PolarityError):  # The label is as good without it.
                fill_polarity(post, flag)
            yield ReviewRecord.of(post, flag, "file")


def _posts(rows: Iterable[Row | BadRow]) -> Iterator[Post]:
    good = bad = 0
    for row in rows:
        if isinstance(row, BadRow):
            if (bad := bad + 1) <= _BAD_ROWS_SHOWN:
                print(f"passed over {row}", file=sys.stderr)
        elif prepare(row.post.text):
            good += 1
            yield row.post
    if bad > _BAD_ROWS_SHOWN:
        print(f"passed over {bad:,} rows in all", file=sys.stderr)
    if not good:
        raise DeadpanError("the file has no post with any text; check --text-column")
