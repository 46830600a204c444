"""Made-up payloads in the shape, and of about the size, of each feed's real ones."""

import html
import json

TEXT = "Oh great, the 7:40 is cancelled again & I <3 standing in the rain"
CUT = "Oh great, the 7:40 is… https://t.example/abc"
PARENT = "All morning trains are running normally"
DID = "did:plc:aaaabbbbccccddddeeeeffff"


def escaped(text):
    return html.escape(text, quote=False)


def plain(text=TEXT, id="101", lang="en"):
    return {"id": id, "text": text, "lang": lang}


def x_user():
    settings = {f"profile_setting_{number}": "https://images.example/profile/0123456789.png" for number in range(16)}
    return {"id": 7, "id_str": "7", "name": "Ada Example", "lang": "fr", "description": 'I say "[hi]"', **settings}


def x_entities():
    sizes = {name: {"w": 680, "h": 383, "resize": "fit"} for name in ("thumb", "small", "medium", "large")}
    link = {"url": "https://t.example/abc", "expanded_url": "https://trains.example/status/today", "indices": [20, 43]}
    mention = {"screen_name": "trains", "name": "Example Trains", "id": 9, "id_str": "9", "indices": [0, 7]}
    media = {**link, "id_str": "55", "type": "photo", "media_url": "https://images.example/55.jpg", "sizes": sizes}
    return {"hashtags": [], "symbols": [], "urls": [link] * 2, "user_mentions": [mention] * 3, "media": [media]}


def x_v1(text=TEXT, id="101", lang="en", **fields):
    """A streamed tweet of about 5 KB, whose `text` is cut."""
    return {
        "created_at": "Mon Jan 04 07:41:00 +0000 2021",
        "id": int(id),
        "id_str": id,
        "text": CUT,
        "truncated": True,
        "source": '<a href="https://app.example" rel="nofollow">Example</a>',
        "in_reply_to_status_id_str": None,
        "user": x_user(),
        "place": None,
        "extended_tweet": {"full_text": escaped(text), "display_text_range": [0, 65], "entities": x_entities()},
        "entities": x_entities(),
        "extended_entities": x_entities(),
        "lang": lang,
        **fields,
    }


def x_v2_tweet(text=TEXT, id="101", lang="en", **fields):
    metrics = {"retweet_count": 0, "reply_count": 0, "like_count": 2, "quote_count": 0}
    tweet = {"id": id, "text": escaped(text), "lang": lang, "edit_history_tweet_ids": [id], "author_id": "7"}
    return {**tweet, "entities": x_entities(), "public_metrics": metrics, **fields}


def x_v2(text=TEXT, id="101", lang="en"):
    """A streamed reply of about 5 KB."""
    fields = {"geo": {"place_id": "p2"}, "referenced_tweets": [{"type": "replied_to", "id": "100"}]}
    places = [{"id": "p1", "country_code": "DE"}, {"id": "p2", "country_code": "GB"}]
    includes = {"users": [x_user()] * 2, "places": places, "tweets": [x_v2_tweet(PARENT, "100")]}
    return {"data": x_v2_tweet(text, id, lang, **fields), "includes": includes, "matching_rules": [{"id": "1"}]}


def reddit(text=TEXT, id="101", **fields):
    comment = {"id": id, "name": f"t1_{id}", "body": escaped(text), "parent_id": "t1_100", "link_id": "t3_9"}
    return {**comment, "subreddit": "example", "author": "ada", "edited": False, "replies": "", **fields}


def reddit_listing(*comments):
    children = [{"kind": "t1", "data": comment} for comment in comments]
    return {"kind": "Listing", "data": {"children": [*children, {"kind": "more", "data": {"children": ["zz"]}}]}}


def bluesky_uri(id):
    return f"at://{DID}/app.bsky.feed.post/{id}"


def bluesky_event(id="101", collection="app.bsky.feed.post", operation="create", **fields):
    commit = {"rev": "3kaaaa", "operation": operation, "collection": collection, "rkey": id, **fields}
    return {"did": DID, "time_us": 1609746060000000, "kind": "commit", "commit": commit}


def bluesky(text=TEXT, id="101", lang="en"):
    reply = {"parent": {"uri": bluesky_uri("100")}, "root": {"uri": bluesky_uri("1")}}
    record = {"$type": "app.bsky.feed.post", "text": text, "langs": [lang] if lang else [], "reply": reply}
    return bluesky_event(id, record=record)


def jetstream(kind="commit", **fields):
    return {"$type": "message", "payload": {"$type": f"network.bsky.jetstream.subscribeEvents#{kind}", **fields}}


def bluesky_view(text=TEXT, id="101", **record):
    return {"uri": bluesky_uri(id), "cid": "bafy", "author": {"did": DID}, "record": {"text": text, **record}}


def x_activity(event_type, payload, **fields):
    return {"data": {"event_uuid": "1", "event_type": event_type, "payload": payload, **fields}}


def connect(payload):
    return {"schema": {"type": "struct", "fields": [{"field": "text", "type": "string"}]}, "payload": payload}


def debezium(op, before=None, after=None):
    return {"before": before, "after": after, "source": {"connector": "postgresql", "table": "posts"}, "op": op}


def mastodon(text=TEXT, id="101", lang="en", **fields):
    status = {"id": id, "content": f"<p>{html.escape(text)}</p>", "language": lang, "in_reply_to_id": "100"}
    return {**status, "reblog": None, "spoiler_text": "", "account": {"id": "7", "acct": "ada"}, **fields}


def youtube(text=TEXT, id="101", **snippet):
    snippet = {"textDisplay": html.escape(text), "textOriginal": text, "authorDisplayName": "Ada", **snippet}
    return {"kind": "youtube#comment", "id": id, "snippet": snippet}


def youtube_thread(top, *replies):
    thread = {"kind": "youtube#commentThread", "id": top["id"], "snippet": {"topLevelComment": top}}
    return thread | ({"replies": {"comments": list(replies)}} if replies else {})


SHAPES = {shape.__name__: shape for shape in (plain, x_v1, x_v2, reddit, bluesky, mastodon, youtube)}
"""Each takes a text and an id, and gives a record of one post."""

PAGES = {
    "array": [plain(id="1"), plain(id="2")],
    "x_v1": {"statuses": [x_v1(id="1"), x_v1(id="2")], "search_metadata": {"count": 2}},
    "x_v2": {"data": [x_v2_tweet(id="1"), x_v2_tweet(id="2")], "meta": {"result_count": 2}},
    "reddit": reddit_listing(reddit(id="1", name=None, replies=reddit_listing(reddit(id="2", name=None)))),
    "mastodon": [mastodon(id="1"), mastodon(id="2")],
    "mastodon search": {"accounts": [], "statuses": [mastodon(id="1"), mastodon(id="2")], "hashtags": []},
    "mastodon thread": {"ancestors": [mastodon(id="1")], "descendants": [mastodon(id="2")]},
    "reddit archive": {"data": [reddit(id="1", name=None), reddit(id="2", name=None)]},
    "x archive": [{"tweet": {"id_str": id, "full_text": escaped(TEXT)}} for id in "12"],
    "x account activity": {"for_user_id": "7", "tweet_create_events": [x_v1(id="1"), x_v1(id="2")]},
    "connect": connect([plain(id="1"), plain(id="2")]),
    "debezium": [debezium("c", after=plain(id="1")), debezium("r", after=plain(id="2"))],
    "youtube downloader": {"comments": [{"cid": id, "text": TEXT, "votes": "3"} for id in "12"]},
    "youtube": {"kind": "youtube#commentListResponse", "items": [youtube(id="1"), youtube(id="2")]},
    "youtube threads": {
        "kind": "youtube#commentThreadListResponse",
        "items": [youtube_thread(youtube(id="1"), youtube(id="2", parentId="1"))],
    },
}
"""Each holds two posts, with the ids 1 and 2."""

EVENTS = {
    "x_v1 delete": {"delete": {"status": {"id": 100, "id_str": "100", "user_id": 7}, "timestamp_ms": "1"}},
    "x_v1 limit": {"limit": {"track": 12}},
    "x_v1 like": {"event": "favorite", "source": x_user(), "target_object": x_v1()},
    "x_v2 delete": {"data": {"delete": {"tweet": {"id": "100", "author_id": "7"}, "event_at": "2021-01-04"}}},
    "x_v2 error": {"errors": [{"title": "operational-disconnect", "type": "https://api.example/problems/1"}]},
    "x_v2 empty page": {"meta": {"result_count": 0}},
    "reddit more": {"kind": "more", "data": {"children": ["zz"]}},
    "reddit empty page": reddit_listing(),
    "bluesky like": bluesky_event(collection="app.bsky.feed.like", record={"subject": {"uri": bluesky_uri("100")}}),
    "bluesky other text": bluesky_event(collection="example.notes", record={"text": 5, "langs": "en"}),
    "bluesky delete": bluesky_event("100", operation="delete"),
    "bluesky identity": {"did": DID, "time_us": 1, "kind": "identity", "identity": {"did": DID}},
    "mastodon delete": {"stream": ["public"], "event": "delete", "payload": "100"},
    "mastodon like": {"id": "5", "type": "favourite", "account": {"id": "7"}, "status": mastodon()},
    "mastodon sign-up": {"id": "5", "type": "admin.sign_up", "account": {"id": "7"}},
    "mastodon collected": {"id": "5", "type": "added_to_collection", "account": {"id": "7"}, "collection": {"id": "1"}},
    "mastodon quoted": {"id": "5", "type": "quoted_update", "account": {"id": "7"}, "status": mastodon()},
    "mastodon streamed follow": {
        "event": "notification",
        "payload": json.dumps({"type": "follow", "account": {"id": 7}}),
    },
    "mastodon empty search": {"accounts": [{"id": "7"}], "statuses": [], "hashtags": []},
    "mastodon error": {"error": "Record not found"},
    "empty array": [],
    "x_v1 empty search": {"statuses": [], "search_metadata": {"count": 0}},
    "x_v1 error": {"errors": [{"code": 88, "message": "Rate limit exceeded"}]},
    "x_v1 warning": {"warning": {"code": "FALLING_BEHIND", "message": "Too slow", "percent_full": 60}},
    "x_v2 too many": {"title": "Too Many Requests", "detail": "Too Many", "type": "about:blank", "status": 429},
    "x activity delete": x_activity("post.delete", {"id": "100", "author_id": "7"}),
    "x activity in beta": {"data": {"filter": {"user_id": "7"}, "event_type": "profile.update.bio", "payload": {}}},
    "x activity message": x_activity("dm.received", {"text": TEXT}),
    "x account delete": {"for_user_id": "7", "tweet_delete_events": [{"status": {"id": "100"}}]},
    "x account like": {"for_user_id": "7", "favorite_events": [{"favorited_status": x_v1()}]},
    "reddit error": {"message": "Too Many Requests", "error": 429},
    "reddit empty archive page": {"data": []},
    "jetstream delete": jetstream(did=DID, operation="delete", collection="app.bsky.feed.post", rkey="100"),
    "jetstream info": jetstream("info", name="OutdatedCursor"),
    "jetstream error": {"$type": "error", "error": "ConsumerTooSlow"},
    "bluesky empty feed": {"feed": [], "cursor": "1"},
    "bluesky error": {"error": "RateLimitExceeded", "message": "Rate Limit Exceeded"},
    "connect tombstone": {"schema": None, "payload": None},
    "debezium delete": connect(debezium("d", plain(id="100"))),
    "debezium delete of a key": debezium("d", {"id": 100}),
    "debezium flattened delete": plain(id="100") | {"__deleted": "true"},
    "debezium truncate": debezium("t"),
    "debezium unchanged text": debezium("u", after=plain("__debezium_unavailable_value")),
    "youtube error": {"error": {"code": 403, "message": "quota", "errors": [{"reason": "quotaExceeded"}]}},
    "youtube video": {"kind": "youtube#video", "id": "v1", "snippet": {"title": "Trains"}},
}
