"""Tells which known shape a record has, and decodes only the fields that some shape reads."""

from collections.abc import Callable
from typing import Any, TypedDict

import msgspec

from deadpan.errors import BadRecordError
from deadpan.feeds.reading import EMPTY_PAGE, Event, PostArray, Reading
from deadpan.feeds.shapes import bluesky, mastodon, plain, reddit, x, youtube
from deadpan.records.post import Post

_PLAIN_ONLY = frozenset({"country", "context", "parent_id"})
_X_V1 = frozenset({"id_str", "extended_tweet", "retweeted_status"})
_X_V2 = frozenset({"edit_history_tweet_ids", "note_tweet", "referenced_tweets"})
_X = _X_V1 | _X_V2
_REDDIT = frozenset({"link_id", "subreddit", "subreddit_id"})
_MASTODON = frozenset({"account", "reblog", "spoiler_text", "in_reply_to_id"})
_OTHER_SIGNS = frozenset({"errors", "meta", "result_count", "target_object", "time_us"})


def read_known(document: Any) -> Reading:
    if isinstance(document, dict):
        return _shape_of(document)(document)
    if not (isinstance(document, list) and document and all(isinstance(item, dict) for item in document)):
        raise BadRecordError("not a JSON object or an array of objects; for plain text, set --input-format text")
    return PostArray([_shape_of(item)(item) for item in document]) or EMPTY_PAGE


def _shape_of(document: dict[str, Any]) -> Callable[[Any], Reading]:
    # `text` is tried first, because a plain post may have any other field.
    if document.get("text") is not None:
        if _X.isdisjoint(document):
            return mastodon.read_status if "reblog" in document and "content" in document else plain.read_plain
        return _read_tweet
    if shape := _post_shape(document) or _event_shape(document):
        return shape
    if "text" in document:
        return plain.read_plain
    raise BadRecordError("no `text` field and no known feed's shape; map the topic's fields in a [feeds] table")


def _read_tweet(document: dict[str, Any]) -> Post:
    post = x.read_v1(document) if _X_V2.isdisjoint(document) else x.read_bare_v2(document)
    # A tweet with `text` is a plain post too, and whoever passed it on may have added to it.
    if not _PLAIN_ONLY.isdisjoint(document):
        added = plain.read_plain(document)
        for name in _PLAIN_ONLY:
            setattr(post, name, getattr(added, name) or getattr(post, name))
    return post


def _post_shape(document: dict[str, Any]) -> Callable[[Any], Reading] | None:
    kind, data = _string(document, "kind"), document.get("data")
    if "did" in document and ("time_us" in document or kind in ("commit", "identity", "account")):
        return bluesky.read_message
    if kind.startswith("youtube#"):
        return youtube.read_resource
    if kind in reddit.KINDS and isinstance(data, dict):
        return reddit.read_thing
    if document.get("full_text") is not None and ("id" in document or "id_str" in document):
        return x.read_v1
    first = data[0] if isinstance(data, list) and data else data
    if isinstance(first, dict) and "text" in first:
        return x.read_v2
    if "content" in document and not _MASTODON.isdisjoint(document):
        return mastodon.read_status
    if document.get("body") is not None or "selftext" in document:
        named = _string(document, "name").startswith("t1_") or _string(document, "parent_id").startswith(("t1_", "t3_"))
        if named or not _REDDIT.isdisjoint(document):
            return reddit.read_entry
    if isinstance(document.get("statuses"), list):
        return x.read_search_v1
    return None


def _event_shape(document: dict[str, Any]) -> Callable[[Any], Reading] | None:
    event, data, meta = _string(document, "event"), document.get("data"), document.get("meta")
    if event in mastodon.EVENTS and ("payload" in document or event == "filters_changed"):
        return mastodon.read_message
    if "account" in document and _string(document, "type") in mastodon.NOTIFICATIONS:
        return lambda _: mastodon.NOT_A_STATUS
    if _is_notice(document) or (event and "target_object" in document):
        return x.read_notice
    if isinstance(data, dict) and _is_notice(data):
        return lambda _: x.read_notice(data)
    if not data and isinstance(meta, dict) and "result_count" in meta:
        return lambda _: EMPTY_PAGE
    if "data" not in document and isinstance(document.get("errors"), list):
        return lambda _: Event("an X error message")
    return None


def _is_notice(document: dict[str, Any]) -> bool:
    return any(isinstance(document[name], dict) for name in x.NOTICES.intersection(document))


def _string(document: dict[str, Any], name: str) -> str:
    value = document.get(name)
    return value if isinstance(value, str) else ""


def _names_read() -> frozenset[str]:
    members = (member for shape in (plain, x, reddit, bluesky, mastodon, youtube) for member in vars(shape).values())
    names = {name for member in members for name in getattr(member, "__struct_encode_fields__", ())}
    return _X | _REDDIT | _MASTODON | _OTHER_SIGNS | x.NOTICES | names


# Any JSON at all, less the fields that no shape reads. Those (profiles, entities, metrics) are most of a payload,
# and skipping them halves the cost of decoding it.
_Object = TypedDict("_Object", dict.fromkeys(sorted(_names_read()), "_Value"), total=False)  # type: ignore[misc]
_Scalar = str | int | float | bool | None
_Value = _Object | list[_Object | list[Any] | _Scalar] | _Scalar
decode_known = msgspec.json.Decoder(_Value).decode
