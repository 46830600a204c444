"""X (Twitter), API v1.1 and v2."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct, convert

from deadpan.feeds.reading import EMPTY_PAGE, Event, Reading
from deadpan.feeds.shapes.plain import Id, id_text
from deadpan.records.entities import unescape
from deadpan.records.post import Post

NOTICES = frozenset(
    {
        "delete",
        "disconnect",
        "drop",
        "favorite",
        "like",
        "limit",
        "scrub_geo",
        "status_withheld",
        "tweet_edit",
        "undrop",
        "user_delete",
        "user_profile_modification",
        "user_protect",
        "user_suspend",
        "user_undelete",
        "user_unprotect",
        "user_unsuspend",
        "user_withheld",
        "warning",
        "withheld",
    }
)
"""The one field of each stream or compliance message that is not a post."""
_KINDS_OF_REFERENCE = 3  # Retweeted, quoted and replied to, each at most once.


class Place(Struct):
    id: Id = None
    country_code: str | None = None


class LongText(Struct):
    full_text: str | None = None
    text: str | None = None


class TweetV1(Struct):
    id_str: Id = None
    id: Id = None
    text: str | None = None
    full_text: str | None = None
    extended_tweet: LongText | None = None
    lang: str | None = None
    place: Place | str | None = None
    in_reply_to_status_id_str: Id = None
    in_reply_to_status_id: Id = None
    quoted_status_id_str: Id = None
    quoted_status: "TweetV1 | None" = None
    retweeted_status: "TweetV1 | None" = None

    @property
    def whole_text(self) -> str:
        return unescape((self.extended_tweet and self.extended_tweet.full_text) or self.full_text or self.text or "")


class SearchV1(Struct):
    statuses: list[TweetV1]


class Reference(Struct):
    type: str
    id: Id


class Geo(Struct):
    place_id: Id = None


class TweetV2(Struct):
    text: str
    id: Id = None
    note_tweet: LongText | None = None
    lang: str | None = None
    geo: Geo | None = None
    referenced_tweets: list[Reference] | None = None

    def __post_init__(self) -> None:
        # Once, because every post of a page may name the same included one.
        self.text = unescape((self.note_tweet and self.note_tweet.text) or self.text)

    @property
    def references(self) -> dict[str, Id]:
        return {reference.type: reference.id for reference in (self.referenced_tweets or [])[:_KINDS_OF_REFERENCE]}


class Includes(Struct):
    tweets: list[TweetV2] | None = None
    places: list[Place] | None = None


class ResponseV2(Struct):
    data: TweetV2 | list[TweetV2]
    includes: Includes | None = None


class Deleted(Struct):
    id_str: Id = None
    id: Id = None


class Deletion(Struct):
    status: Deleted | None = None
    tweet: Deleted | None = None


def read_v1(document: Any) -> Post:
    return _post_v1(convert(document, TweetV1))


def read_search_v1(document: Any) -> Reading:
    return [_post_v1(tweet) for tweet in convert(document, SearchV1).statuses] or EMPTY_PAGE


def read_v2(document: Any) -> Reading:
    response = convert(document, ResponseV2)
    includes = response.includes or Includes()
    tweets = {tweet.id: tweet for tweet in includes.tweets or ()}
    countries = {place.id: place.country_code for place in includes.places or ()}
    if isinstance(response.data, TweetV2):
        return _post_v2(response.data, tweets, countries)
    return [_post_v2(tweet, tweets, countries) for tweet in response.data] or EMPTY_PAGE


def read_bare_v2(document: Any) -> Post:
    return _post_v2(convert(document, TweetV2), {}, {})


def read_notice(document: dict[str, Any]) -> Event:
    if "delete" not in document:
        return Event("an X notice that is not a post")
    deletion = convert(document["delete"], Deletion)
    deleted = deletion.status or deletion.tweet or Deleted()
    return Event("an X deletion", id_text(deleted.id_str or deleted.id))


def _post_v1(outer: TweetV1) -> Post:
    tweet = outer.retweeted_status or outer
    country = tweet.place.country_code if isinstance(tweet.place, Place) else None
    parent_id, context = tweet.in_reply_to_status_id_str or tweet.in_reply_to_status_id, None
    if not parent_id:
        quoted = tweet.quoted_status
        parent_id = (quoted and quoted.id_str) or tweet.quoted_status_id_str
        context = quoted.whole_text if quoted else None
    post_id = id_text(outer.id_str or outer.id)
    return Post(tweet.whole_text, post_id, tweet.lang or outer.lang, country, id_text(parent_id), context)


def _post_v2(outer: TweetV2, tweets: Mapping[Id, TweetV2], countries: Mapping[Id, str | None]) -> Post:
    retweeted = outer.references.get("retweeted")
    tweet = tweets.get(retweeted, outer) if retweeted else outer
    references = tweet.references
    parent_id = references.get("replied_to") or references.get("quoted")
    context = tweets[parent_id].text if parent_id and parent_id in tweets else None
    country = countries.get(tweet.geo.place_id) if tweet.geo else None
    return Post(tweet.text, id_text(outer.id), tweet.lang or outer.lang, country, id_text(parent_id), context)
