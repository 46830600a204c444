"""Reads records of any shape through a topic's configured paths."""

from typing import Any

from deadpan.errors import BadRecordError
from deadpan.feeds.paths import follow, parse_path
from deadpan.feeds.reading import EMPTY_PAGE, PostArray, Reading
from deadpan.feeds.settings import MAPPED_FIELDS, FeedSettings
from deadpan.feeds.shapes.plain import read_plain
from deadpan.records.post import Post


class FieldMapping:
    def __init__(self, feed: FeedSettings) -> None:
        self._feed = feed
        self._page = None if feed.posts is None else parse_path(feed.posts)
        self._paths = [(name, parse_path(path)) for name in MAPPED_FIELDS for path in getattr(feed, name) or [name]]

    def read(self, document: Any) -> Reading:
        if self._page is None:
            return self._post(document)
        items = follow(document, self._page)
        if not isinstance(items, list):
            raise BadRecordError(f"no array at `{self._feed.posts}`; check `posts` in the topic's [feeds] table")
        posts = [self._post(item) for item in items]
        return (PostArray(posts) if items is document else posts) or EMPTY_PAGE

    def _post(self, item: Any) -> Post:
        fields: dict[str, Any] = {}
        for name, steps in self._paths:
            if fields.get(name) in (None, "") and (value := follow(item, steps)) is not None:
                fields[name] = value
        if "text" not in fields:
            tried = "` or `".join(self._feed.text or ["text"])
            raise BadRecordError(f"no text at `{tried}`; check `text` in the topic's [feeds] table")
        return read_plain(fields)
