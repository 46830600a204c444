"""What the worker keeps in Redis: flags, and on request the text that replies are scored with."""

from collections.abc import Iterable, Mapping

import orjson

from deadpan.feeds.reading import Event, Reading, posts_of
from deadpan.records.flag import Flag
from deadpan.records.post import Post
from deadpan.store.flags import key_for
from deadpan.store.link import Link
from deadpan.store.settings import RedisSettings


class Recorder:
    def __init__(self, settings: RedisSettings) -> None:
        self._settings = settings
        self._link = Link(settings)
        self._parents = {"parents_found": 0, "parents_unknown": 0, "parent_misses": 0}
        self.check = self._link.check
        self.close = self._link.close

    @property
    def counts(self) -> Mapping[str, int]:
        return {"written": self._link.written, "write_misses": self._link.write_misses, **self._parents}

    def store(self, flags: Iterable[tuple[str, Flag]]) -> None:
        prefix = self._settings.redis_prefix
        entries = [(key_for(prefix, "flag", topic, flag.id), orjson.dumps(flag)) for topic, flag in flags]
        self._link.write(entries, self._settings.redis_ttl)

    def join_parents(self, readings: Iterable[tuple[str, Reading]], look_up: bool) -> None:
        """Give each reply its parent's text, then keep this batch's texts and forget its deleted ones."""
        prefix = self._settings.redis_prefix
        texts: dict[bytes, bytes] = {}  # Empty where the post is gone.
        replies: list[tuple[bytes, Post]] = []
        for topic, reading in readings:
            if isinstance(reading, Event) and reading.deleted_id:
                texts[key_for(prefix, "text", topic, reading.deleted_id)] = b""
            for post in posts_of(reading):
                if post.id:
                    texts[key_for(prefix, "text", topic, post.id)] = post.text.encode(errors="replace")
                if look_up and post.parent_id and not post.context:
                    replies.append((key_for(prefix, "text", topic, post.parent_id), post))

        earlier = list({key for key, _ in replies} - texts.keys())
        values = self._link.look_up(earlier) if earlier else []
        known = texts | dict(zip(earlier, values, strict=True)) if values else texts
        for key, post in replies:
            if text := known.get(key):
                post.context = text.decode(errors="replace")
            self._parents["parents_found" if text else "parents_unknown" if key in known else "parent_misses"] += 1

        self._link.write([entry for entry in texts.items() if entry[1]], self._settings.redis_parent_ttl)
        self._link.delete([key for key, text in texts.items() if not text])
