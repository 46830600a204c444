"""Which route each post takes."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from deadpan.classify.language import LanguageDetector
from deadpan.classify.markers import find_marker
from deadpan.records.flag import LangSource
from deadpan.records.post import Post
from deadpan.records.tags import LONGEST, parse_country, parse_tag


class Destination(NamedTuple):
    route: str | None
    lang: str | None
    variant: str | None
    lang_source: LangSource | None


UNKNOWN = Destination(None, None, None, None)


class Router:
    def __init__(self, routes: Collection[str], commercial: bool) -> None:
        self._routes = routes
        self._detector = LanguageDetector(commercial)
        self._resolve = lru_cache(maxsize=8192)(self._destination)

    def route(self, posts: Sequence[Post], texts: Sequence[str]) -> list[Destination]:
        """`texts` are the posts' prepared texts."""
        resolve, cut = self._resolve, LONGEST
        keys = [(p.lang and p.lang[:cut], p.country and p.country[:cut], p.default_lang) for p in posts]
        destinations = [resolve(*key) for key in keys]
        doubtful = [row for row, post in enumerate(posts) if destinations[row] is UNKNOWN or post.lang_is_hint]
        if not doubtful:
            return destinations
        for row, (lang, confident) in zip(doubtful, self._detector.detect([texts[r] for r in doubtful]), strict=True):
            stated = destinations[row]
            if stated is UNKNOWN and lang is None and (marker := find_marker(texts[row])):
                lang = marker.lang
            # The detector cannot be sure against a language that it has no name for, unless it names another.
            contradicted = confident and lang != stated.lang and (lang or stated.lang in self._detector.names)
            if stated is UNKNOWN or contradicted:
                destinations[row] = resolve(lang, *keys[row][1:], "detected") if lang else UNKNOWN
        return destinations

    def _destination(
        self, written: str | None, country: str | None, configured: str | None, source: LangSource = "declared"
    ) -> Destination:
        tag, default = parse_tag(written), parse_tag(configured)
        if tag is not None:
            # A region of many countries, such as es-419, says less than the post's own country.
            lang, region = tag.lang, None if tag.region is None or tag.region.isdigit() else tag.region
        elif default is not None:
            lang, region, source = default.lang, None, "default"
        else:
            return UNKNOWN
        region = region or parse_country(country) or (tag and tag.region)
        if not region and default is not None and default.lang == lang:
            region = default.region
        if f"{lang}-{region}" in self._routes:
            return Destination(f"{lang}-{region}", lang, region, source)
        return Destination(lang if lang in self._routes else None, lang, None, source)
