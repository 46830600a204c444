"""Tweets as snscrape writes them."""

from msgspec import Struct, convert

from deadpan.feeds.shapes import Document, Shape, string_at
from deadpan.records.entities import unescape
from deadpan.records.post import Id, Post, id_text


class Place(Struct, rename="camel"):
    country_code: str | None = None


class Tweet(Struct, rename="camel"):
    id: Id = None
    raw_content: str | None = None
    content: str | None = None  # Its name in older versions.
    lang: str | None = None
    place: Place | None = None
    in_reply_to_tweet_id: Id = None
    retweeted_tweet: "Tweet | None" = None
    quoted_tweet: "Tweet | None" = None

    @property
    def text(self) -> str:
        return unescape(self.raw_content or self.content or "")


def _read(document: Document) -> Post | None:
    is_tweet = "retweetedTweet" in document or string_at(document, "_type") == "snscrape.modules.twitter.Tweet"
    if not (is_tweet and ("rawContent" in document or "content" in document)):
        return None
    outer = convert(document, Tweet)
    tweet = outer.retweeted_tweet if outer.retweeted_tweet and outer.retweeted_tweet.text else outer
    parent_id, context = tweet.in_reply_to_tweet_id, None
    if not parent_id and tweet.quoted_tweet:
        parent_id, context = tweet.quoted_tweet.id, tweet.quoted_tweet.text or None
    country = tweet.place.country_code if tweet.place else None
    return Post(tweet.text, id_text(outer.id), tweet.lang, country, id_text(parent_id), context, origin=document)


SHAPE = Shape(_read, {"_type", "retweetedTweet"})
