"""What became of old records, so that putting them through again brings back no post that was deleted since."""

import math
from collections.abc import Callable
from typing import NamedTuple

from aiokafka import TopicPartition

from deadpan.feeds.reading import deleted_ids
from deadpan.kafka.protocols import Pipeline
from deadpan.kafka.tools.reader import Spans, TopicReader
from deadpan.records.exchange import Outcome, Record

Position = tuple[int, int]
"""A partition and an offset."""


class _Deletion(NamedTuple):
    partition: int
    offset: int
    timestamp: float = math.inf
    """Partitions have no order among them, so it erases what the others hold up to this time."""

    def erases(self, record: Record) -> bool:
        if record.partition == self.partition:
            return record.offset < self.offset
        return (record.timestamp or 0) <= self.timestamp


class History:
    """Of one input topic, from the first record that will be put through again to the topic's end."""

    def __init__(self, spans: Spans, is_compacted: bool, skips_edited: bool) -> None:
        """`skips_edited` is for when the records that are not put through again have had their flags."""
        self._spans, self._is_compacted, self._skips_edited = spans, is_compacted, skips_edited
        self._edits: dict[tuple[int, str], int] = {}
        """By partition and id, the offset of a wanted post's last version among the other records, or else -1."""
        self._deletions: dict[str, _Deletion] = {}
        self._tombstones: dict[tuple[int, bytes], int] = {}
        self._restored: set[str] = set()
        self._latest: dict[tuple[int, bytes], int] = {}
        """The last offset of each key that will be put through again, in a compacted topic."""

    async def read(self, reader: TopicReader, pipeline: Pipeline, is_wanted: Callable[[Record], bool]) -> Spans:
        """Returns the spans in which the wanted records lie."""
        stops: dict[tuple[str, int], int] = {}
        async for records, _ in reader.read(self._spans):
            for record in records:
                if wanted := is_wanted(record):
                    stops[record.topic, record.partition] = record.offset + 1
                self._note(pipeline.inspect(record), wanted)
        return {key: range(span.start, stops[key]) for key, span in self._spans.items() if key in stops}

    def _note(self, outcome: Outcome, is_wanted: bool) -> None:
        record = outcome.record
        if record.key is not None:
            key = (record.partition, record.key)
            if self._is_compacted and (is_wanted or key in self._latest):
                self._latest[key] = record.offset
            if record.value is None:
                self._tombstones[key] = record.offset
        for post_id, text in ((post.id, post.text) for post in outcome.posts if post.id):
            deletion = self._deletions.get(post_id)
            if deletion and deletion.partition == record.partition:
                self._restored.add(post_id)
            # Reddit deletes a comment by sending it again with no text.
            if not text and not (deletion and deletion.erases(record)):
                self._deletions[post_id] = _Deletion(record.partition, record.offset, record.timestamp or 0)
            if self._skips_edited and is_wanted:
                self._edits.setdefault((record.partition, post_id), -1)
            elif (record.partition, post_id) in self._edits:
                self._edits[record.partition, post_id] = record.offset
        for post_id in deleted_ids(outcome.reading):
            self._deletions[post_id] = _Deletion(record.partition, record.offset)
            self._restored.discard(post_id)

    def is_stale(self, outcome: Outcome) -> bool:
        """Whether the record was deleted or replaced since."""
        record = outcome.record
        if record.key is not None:
            key, span = (record.partition, record.key), self._spans.get(TopicPartition(record.topic, record.partition))
            if self._tombstones.get(key, -1) > record.offset:
                return True
            # Compaction may have removed both the record and its tombstone.
            if self._is_compacted and span and record.offset in span and self._latest.get(key) != record.offset:
                return True
        if outcome.posts:
            edits = (self._edits.get((record.partition, post.id or ""), -1) for post in outcome.posts)
            return min(edits) > record.offset or len(self.deletions_of(outcome)) == len(outcome.posts)
        return not self._restored.isdisjoint(deleted_ids(outcome.reading))

    def deletions_of(self, outcome: Outcome) -> list[Position]:
        """Where its posts were deleted."""
        found = (self._deletions.get(post.id or "") for post in outcome.posts)
        return [(at.partition, at.offset) for at in found if at and at.erases(outcome.record)]
