"""What the worker keeps in Redis: flags, and on request the text that replies are scored with."""

from collections.abc import Mapping, Sequence

import msgspec

from deadpan.feeds.reading import deleted_ids
from deadpan.records.exchange import Outcome, Record
from deadpan.records.post import Post
from deadpan.store.connection import key_for
from deadpan.store.settings import RedisSettings
from deadpan.store.writer import Entry, Writer

_POSITION_KINDS = {"flag": "scored", "text": "edited"}


class Recorder:
    def __init__(self, settings: RedisSettings) -> None:
        self._settings = settings
        self._writer = Writer(settings)
        self._parents = {"parents_found": 0, "parents_unknown": 0, "parent_misses": 0}
        self.check = self._writer.check
        self.close = self._writer.close

    @property
    def counts(self) -> Mapping[str, int]:
        return {"written": self._writer.written, "write_misses": self._writer.write_misses, **self._parents}

    def store(self, outcomes: Sequence[Outcome]) -> None:
        entries = [
            self._entry("flag", outcome.record, flag.id, msgspec.json.encode(flag))
            for outcome in outcomes
            for flag in outcome.flags
        ]
        self._writer.write(entries, self._settings.redis_ttl)

    def join_parents(self, outcomes: Sequence[Outcome], look_up: bool) -> None:
        """Give each reply its parent's text, then keep this batch's texts and erase its deleted ones."""
        entries: list[Entry] = []
        replies: list[tuple[bytes, Post]] = []
        for outcome in outcomes:
            record = outcome.record
            for post in outcome.posts:
                if post.id:
                    entries.append(self._entry("text", record, post.id, post.text.encode(errors="replace")))
                if look_up and post.parent_id and not post.context:
                    replies.append((key_for(self._settings.redis_prefix, "text", record.topic, post.parent_id), post))
            if outcome.reading is not None:
                entries += [self._entry("text", record, post_id, b"") for post_id in deleted_ids(outcome.reading)]

        texts: dict[bytes, bytes | None] = {key: text for key, _, text, _ in entries}
        if (earlier := list({key for key, _ in replies} - texts.keys())) and (found := self._writer.look_up(earlier)):
            texts.update(zip(earlier, found, strict=True))
        for key, post in replies:
            if text := texts.get(key):
                post.context = text.decode(errors="replace")
            self._parents["parents_found" if text else "parents_unknown" if key in texts else "parent_misses"] += 1
        self._writer.write(entries, self._settings.redis_parent_ttl)

    def _entry(self, kind: str, record: Record, post_id: str, value: bytes) -> Entry:
        prefix, topic = self._settings.redis_prefix, record.topic
        position = b"%d %d %d" % (record.timestamp or 0, record.partition, record.offset)
        position_key = key_for(prefix, _POSITION_KINDS[kind], topic, post_id)
        return key_for(prefix, kind, topic, post_id), position_key, value, position
