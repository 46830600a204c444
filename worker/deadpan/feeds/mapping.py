"""Reads records of any shape through a topic's configured paths."""

from collections.abc import Sequence
from typing import Any

from deadpan.feeds.paths import ends_in_null, first_value, follow, parse_paths
from deadpan.feeds.reading import NoTextError
from deadpan.feeds.settings import MAPPED_FIELDS, FeedSettings
from deadpan.feeds.shapes import read_plain
from deadpan.records.post import Post


class FieldMapping:
    def __init__(self, feed: FeedSettings) -> None:
        self._feed = feed
        self._page = parse_paths([] if feed.posts is None else [feed.posts])
        self._paths = [(name, steps) for name in MAPPED_FIELDS for steps in parse_paths(getattr(feed, name))]
        self._unmapped = [name for name in MAPPED_FIELDS if not getattr(feed, name)]
        self._text = parse_paths(feed.text or ["text"])
        self.has_pages = bool(self._page)
        self.reads_arrays = self.has_pages or any(steps and steps[0].isdecimal() for steps in self._text)
        """Whether the paths expect the record to be an array. If not, they apply to each of its items."""

    def items(self, layers: Sequence[Any]) -> list[Any]:
        items = first_value(layers, self._page)
        if not isinstance(items, list):
            raise NoTextError(f"no array at `{self._feed.posts}`; check `posts` in the topic's [feeds] table")
        return items

    def read(self, layers: Sequence[Any]) -> Post:
        """All the paths start at the same layer: the innermost that has the text."""
        for layer in layers:
            fields = {name: layer[name] for name in self._unmapped if name in layer} if type(layer) is dict else {}
            for name, steps in self._paths:
                if fields.get(name) in (None, "") and (value := follow(layer, steps)) is not None:
                    fields[name] = value
            if "text" not in fields and any(ends_in_null(layer, steps) for steps in self._text):
                fields["text"] = None
            if "text" in fields:
                post = read_plain(fields)
                post.origin = layer
                return post
        tried = "` or `".join(self._feed.text or ["text"])
        raise NoTextError(f"no text at `{tried}`; check `text` in the topic's [feeds] table")
