"""X (Twitter): API v1.1 and v2, the Activity APIs, twarc's flattened tweets, and an account's archive."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct, convert

from deadpan.feeds.reading import EMPTY_PAGE, Event, Page, Reading
from deadpan.feeds.shapes import Document, Shape, first_at, has_only, object_at, objects_at, read_plain
from deadpan.records.entities import unescape
from deadpan.records.post import Id, Post, id_text

_V1_SIGNS = frozenset({"id_str", "extended_tweet", "retweeted_status"})
_V2_SIGNS = frozenset(
    {"edit_history_tweet_ids", "note_tweet", "referenced_tweets", "__twarc"}
    | {"edit_history_post_ids", "note_post", "referenced_posts"}
)
_PLAIN_ONLY = frozenset({"country", "context", "parent_id"})
_KINDS_OF_REFERENCE = 3  # Retweeted, quoted and replied to, each at most once.

_SUBJECTS = {"status", "tweet", "post", "user", "user_id", "id"}
_NOTICES = {
    "delete": {"status", "tweet", "post", "favorite", "direct_message"},
    "disconnect": {"code"},
    "warning": {"code"},
    "limit": {"track"},
    "like": {"tweetId", "tweet_id"},
    "favorite": {"tweet_id"},
    **dict.fromkeys(("drop", "undrop", "scrub_geo", "status_withheld", "tweet_edit", "withheld"), _SUBJECTS),
    **dict.fromkeys(("user_delete", "user_undelete", "user_protect", "user_unprotect", "user_withheld"), _SUBJECTS),
    **dict.fromkeys(("user_suspend", "user_unsuspend", "user_profile_modification"), _SUBJECTS),
}
"""The one field of each stream or compliance message that is not a post, and what that field holds one of."""
_USER_EVENTS = ("favorite", "unfavorite", "favorited_retweet", "retweeted_retweet", "quoted_tweet")
_OTHER_ACTIVITY = ("block", "broadcast", "chat", "dm", "follow", "like", "mute", "news", "oauth", "profile", "spaces")
_NOT_A_POST = Event("an X notice that is not a post")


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


class Geo(Struct):
    place_id: Id = None
    country_code: str | None = None  # twarc moves it here.


class TweetV2(Struct):
    """Also a reference to one, which has a `type`, and into which twarc copies the tweet's own fields."""

    type: Any = None
    id: Id = None
    text: str | None = None
    note_tweet: LongText | None = None
    note_post: LongText | None = None
    lang: str | None = None
    geo: Geo | None = None
    referenced_tweets: "list[TweetV2] | None" = None
    referenced_posts: "list[TweetV2] | None" = None

    def __post_init__(self) -> None:
        # Once, because every post of a page may name the same included one.
        note = self.note_tweet or self.note_post
        if text := (note and note.text) or self.text:
            self.text = unescape(text)

    def referenced(self, kinds: tuple[str, ...], included: Mapping[Id, "TweetV2"]) -> "TweetV2 | None":
        references = (self.referenced_tweets or self.referenced_posts or [])[:_KINDS_OF_REFERENCE]
        for kind in kinds if references else ():
            for reference in references:
                if reference.type == kind:
                    return included.get(reference.id, reference)
        return None


class Includes(Struct):
    tweets: list[TweetV2] | None = None
    posts: list[TweetV2] | None = None
    places: list[Place] | None = None


class ResponseV2(Struct):
    data: TweetV2 | list[TweetV2]
    includes: Includes | None = None


class Activity(Struct):
    event_type: str
    event_uuid: Id = None
    filter: Any = None
    payload: Any = None
    includes: Any = None


class Deleted(Struct):
    id_str: Id = None
    id: Id = None


class Note(Struct, rename="camel"):
    """The whole text of a long post, which an archive keeps in a file of its own."""

    core: LongText
    note_tweet_id: Id = None


def _read(document: Document) -> Reading | None:
    if document.get("text") is not None:
        return _read_tweet(document)
    data = object_at(document, "data")
    if "text" in data or "text" in first_at(document, "data"):
        return _read_v2(document)
    if "event_type" in data and ("event_uuid" in data or "filter" in data):
        return _read_activity(convert(data, Activity))
    for tweet in (document, object_at(document, "tweet")):
        if _is_v1(tweet):
            return _post_v1(tweet)
    for name in ("statuses", "tweet_create_events"):
        if _is_v1(first_at(document, name)):
            return [_post_v1(tweet) for tweet in objects_at(document, name)]
    if "core" in object_at(document, "noteTweet"):
        note = convert(document["noteTweet"], Note)
        return Post(note.core.text or "", id_text(note.note_tweet_id), origin=document["noteTweet"])
    return None


def _read_exact(document: Document) -> Reading | None:
    if object_at(document, "meta").get("result_count") == 0 and not document.get("data"):
        return EMPTY_PAGE if has_only(document, "meta", "data", "errors", "includes") else None
    if document.get("statuses") == [] and has_only(document, "statuses", "search_metadata"):
        return EMPTY_PAGE
    if document.get("event") in _USER_EVENTS and _is_v1(object_at(document, "target_object")):
        return _NOT_A_POST
    if "for_user_id" in document or "user_event" in document:
        return _read_account_activity(document)
    return _read_notice(object_at(document, "data") if has_only(document, "data") else document)


def _is_v1(document: Document) -> bool:
    has_text = document.get("full_text") is not None or document.get("text") is not None
    return has_text and ("id" in document or "id_str" in document)


def _read_tweet(document: Document) -> Post:
    post = (
        _post_v1(document) if _V2_SIGNS.isdisjoint(document) else _post_v2(convert(document, TweetV2), document, {}, {})
    )
    # A tweet with `text` is a plain post too, and whoever passed it on may have added to it.
    if not _PLAIN_ONLY.isdisjoint(document):
        added = read_plain(document)
        for name in _PLAIN_ONLY:
            setattr(post, name, getattr(added, name) or getattr(post, name))
    return post


def _read_activity(activity: Activity) -> Reading | None:
    if activity.event_type == "post.delete":
        return _deletion(activity.payload)
    if (subject := activity.event_type.partition(".")[0]) != "post":
        return _NOT_A_POST if subject in _OTHER_ACTIVITY else None
    return _read_v2({"data": activity.payload, "includes": activity.includes})


def _read_account_activity(document: Document) -> Reading | None:
    events = [name for name in document if name.endswith(("_events", "_event"))]
    if not events or document.get("tweet_create_events"):
        return None
    if deletions := objects_at(document, "tweet_delete_events"):
        return Page([_deletion(deletion.get("status")) for deletion in deletions]).or_event()
    return _NOT_A_POST if has_only(document, *events, "for_user_id", "users", "apps") else None


def _read_notice(document: Document) -> Event | None:
    for name in _NOTICES.keys() & document.keys():
        notice = object_at(document, name)
        if has_only(document, name) and not _NOTICES[name].isdisjoint(notice):
            deleted = name == "delete" and (notice.get("status") or notice.get("tweet") or notice.get("post"))
            return _deletion(deleted) if deleted else _NOT_A_POST
    return None


def _deletion(document: Any) -> Event:
    deleted = convert(document, Deleted)
    return Event("an X deletion", id_text(deleted.id_str or deleted.id))


def _post_v1(document: Document) -> Post:
    outer = convert(document, TweetV1)
    tweet = outer.retweeted_status or outer
    country = tweet.place.country_code if isinstance(tweet.place, Place) else None
    parent_id, context = tweet.in_reply_to_status_id_str or tweet.in_reply_to_status_id, None
    if not parent_id:
        quoted = tweet.quoted_status
        parent_id = (quoted and quoted.id_str) or tweet.quoted_status_id_str
        context = quoted.whole_text if quoted else None
    post_id, lang = id_text(outer.id_str or outer.id), tweet.lang or outer.lang
    return Post(tweet.whole_text, post_id, lang, country, id_text(parent_id), context, origin=document)


def _read_v2(document: Document) -> Reading:
    response = convert(document, ResponseV2)
    includes = response.includes or Includes()
    included = {tweet.id: tweet for tweet in includes.tweets or includes.posts or ()}
    countries = {place.id: place.country_code for place in includes.places or ()}
    if isinstance(response.data, TweetV2):
        return _post_v2(response.data, document["data"], included, countries)
    tweets = zip(response.data, document["data"], strict=True)
    return [_post_v2(tweet, origin, included, countries) for tweet, origin in tweets] or EMPTY_PAGE


def _post_v2(
    outer: TweetV2, origin: Document, included: Mapping[Id, TweetV2], countries: Mapping[Id, str | None]
) -> Post:
    original = outer.referenced(("retweeted", "reposted"), included)
    tweet = original if original and original.text else outer
    parent = tweet.referenced(("replied_to", "quoted"), included)
    parent_id, context = (id_text(parent.id), parent.text) if parent else (None, None)
    country = tweet.geo.country_code or countries.get(tweet.geo.place_id) if tweet.geo else None
    return Post(
        tweet.text or "", id_text(outer.id), tweet.lang or outer.lang, country, parent_id, context, origin=origin
    )


_SIGNS = {"data", "full_text", "tweet", "statuses", "tweet_create_events", "noteTweet"}
SHAPE = Shape(_read, _SIGNS, _V1_SIGNS | _V2_SIGNS, _read_exact)
