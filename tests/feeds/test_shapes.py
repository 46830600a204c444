"""Each known feed is read with no configuration."""

import json

import pytest

from deadpan.errors import BadRecordError
from deadpan.records.post import MAX_TEXT_CHARACTERS, Post
from feeds import payloads
from feeds.payloads import CUT, DID, EVENTS, PAGES, PARENT, TEXT, bluesky_uri
from feeds.records import record

RETWEET_V2 = {
    "data": payloads.x_v2_tweet(f"RT @ada: {CUT}", referenced_tweets=[{"type": "retweeted", "id": "99"}]),
    "includes": {"tweets": [payloads.x_v2_tweet(CUT, "99", note_tweet={"text": payloads.escaped(TEXT)})]},
}
MASTODON = Post(TEXT, "101", "en", parent_id="100", lang_is_hint=True)
BLUESKY = Post(TEXT, bluesky_uri("101"), lang_is_hint=True)
QUOTE_LINK = '<a href="https://social.example/@a/1"><span class="invisible">https://</span>social.example/@a/1</a>'
LONGEST = "<&> " * (MAX_TEXT_CHARACTERS // 4 - 1) + "end."


def facet(start, end, **feature):
    return {"index": {"byteStart": start, "byteEnd": end}, "features": [feature or {"uri": "https://trains.example"}]}


POSTS = {
    "null text": ({"id": 1, "text": None, "media": ["photo"]}, Post("", "1")),
    "plain": (payloads.plain(), Post(TEXT, "101", "en")),
    "plain with every field": (
        {"text": "a &amp; b", "id": 5, "lang": "ES_mx", "country": "mx", "parent_id": 4, "context": PARENT},
        Post("a &amp; b", "5", "ES_mx", "mx", "4", PARENT),
    ),
    "plain with other feeds' names": (
        {"text": TEXT, "data": [[1]], "kind": "t1", "body": "b", "place": 1, "delete": {}, "content": "c", "did": 2},
        Post(TEXT),
    ),
    "x_v1": (
        payloads.x_v1(place={"country_code": "GB"}, in_reply_to_status_id_str="100"),
        Post(TEXT, "101", "en", "GB", "100"),
    ),
    "x_v1 with plain fields added": (
        payloads.x_v1(country="MX", context=PARENT, in_reply_to_status_id_str="100"),
        Post(TEXT, "101", "en", "MX", "100", PARENT),
    ),
    "x_v1 classic": ({"id_str": "101", "id": 1e2, "text": "a &lt; b", "lang": "en"}, Post("a < b", "101", "en")),
    "x_v1 rest": ({"id_str": "101", "full_text": payloads.escaped(TEXT)}, Post(TEXT, "101")),
    "x_v1 retweet": (payloads.x_v1(CUT, retweeted_status=payloads.x_v1(id="99")), Post(TEXT, "101", "en")),
    "x_v1 quote": (
        payloads.x_v1(quoted_status=payloads.x_v1(PARENT, "99")),
        Post(TEXT, "101", "en", None, "99", PARENT),
    ),
    "x_v2": (payloads.x_v2(), Post(TEXT, "101", "en", "GB", "100", PARENT)),
    "x_v2 bare": (payloads.x_v2_tweet(), Post(TEXT, "101", "en")),
    "x_v2 retweet of a long post": (RETWEET_V2, Post(TEXT, "101", "en")),
    "x_v2 post spellings": (
        {
            "data": {"id": "101", "text": f"RT {CUT}", "referenced_posts": [{"type": "reposted", "id": "99"}]},
            "includes": {"posts": [{"id": "99", "text": CUT, "note_post": {"text": TEXT}}]},
        },
        Post(TEXT, "101"),
    ),
    "x_v2 bare long post": ({"id": "101", "text": CUT, "note_post": {"text": TEXT}}, Post(TEXT, "101")),
    "x flattened retweet of a reply": (
        payloads.x_v2_tweet(
            f"RT {CUT}",
            referenced_tweets=[
                payloads.x_v2_tweet(
                    id="99",
                    type="retweeted",
                    geo={"place_id": "p", "country_code": "GB"},
                    referenced_tweets=[payloads.x_v2_tweet(PARENT, "98", type="replied_to")],
                )
            ],
        ),
        Post(TEXT, "101", "en", "GB", "98", PARENT),
    ),
    "x activity": (
        payloads.x_activity("post.reply.create", payloads.x_v2()["data"], includes=payloads.x_v2()["includes"]),
        Post(TEXT, "101", "en", "GB", "100", PARENT),
    ),
    "x archive's long post": ({"noteTweet": {"noteTweetId": "101", "core": {"text": TEXT}}}, Post(TEXT, "101")),
    "x connector": (
        payloads.connect({"Id": 2**60 + 1, "Text": TEXT, "Lang": "en", "InReplyToStatusId": -1}),
        Post(TEXT, str(2**60 + 1), "en"),
    ),
    "snscrape": (
        {"id": 101, "rawContent": TEXT, "retweetedTweet": None, "quotedTweet": {"id": 99, "rawContent": PARENT}},
        Post(TEXT, "101", parent_id="99", context=PARENT),
    ),
    "connect with JSON in a string": (payloads.connect(json.dumps(payloads.plain())), Post(TEXT, "101", "en")),
    "connect with a line of text": (payloads.connect(TEXT), Post(TEXT)),
    "debezium update": (
        payloads.connect(payloads.debezium("u", payloads.plain(PARENT), payloads.plain())),
        Post(TEXT, "101", "en"),
    ),
    "debezium flattened": (payloads.plain() | {"__deleted": "false"}, Post(TEXT, "101", "en")),
    "reddit's longest": (
        {"name": "t3_9", "title": "T" * 300, "selftext": payloads.escaped(LONGEST)},
        Post(f"{'T' * 300}\n{LONGEST}", "t3_9"),
    ),
    "reddit numeric parent": (payloads.reddit(name=None, parent_id=int("zz1", 36)), Post(TEXT, "101", parent_id="zz1")),
    "reddit numeric submission": (
        payloads.reddit(parent_id=9, link_title=PARENT),
        Post(TEXT, "t1_101", parent_id="t3_9", context=PARENT),
    ),
    "jetstream": (
        payloads.jetstream(did=DID, collection="app.bsky.feed.post", rkey="101", record={"text": TEXT}),
        BLUESKY,
    ),
    "bluesky search": ({"posts": [payloads.bluesky_view()], "cursor": "1"}, BLUESKY),
    "bluesky feed": (
        {"feed": [{"post": payloads.bluesky_view(), "reply": {"parent": payloads.bluesky_view(PARENT, "100")}}]},
        Post(TEXT, bluesky_uri("101"), context=PARENT, lang_is_hint=True),
    ),
    "bluesky thread": ({"thread": {"post": payloads.bluesky_view(), "replies": [{"notFound": True}]}}, BLUESKY),
    "bluesky links": (
        payloads.bluesky_view(
            "é #a more /s trains.example/t...", facets=[facet(14, 33), facet(3, 5, tag="a"), facet(6, 10)]
        ),
        Post("é #a [more] /s", bluesky_uri("101"), lang_is_hint=True),
    ),
    "bluesky broken facets": (payloads.bluesky_view(facets=[facet(900, 5), facet(-4, 2)]), BLUESKY),
    "mastodon quote": (
        payloads.mastodon(
            content=f'<p class="quote-inline">RE: {QUOTE_LINK}</p><p>At 7:40:00 /s :sigh:</p>',
            in_reply_to_id=None,
            emojis=[{"shortcode": "sigh"}],
            quote={"state": "accepted", "quoted_status": payloads.mastodon(PARENT, "99")},
        ),
        Post("At 7:40:00 /s", "101", "en", None, "99", PARENT, lang_is_hint=True),
    ),
    "mastodon block quote": (
        {"content": "<blockquote><p>a<br>b /s</p></blockquote><p>c</p>", "account": {}},
        Post("> a\n> b /s\nc", lang_is_hint=True),
    ),
    "youtube downloader's reply": ({"cid": "a.b", "text": TEXT, "votes": "3"}, Post(TEXT, "a.b", parent_id="a")),
    "youtube live chat": (
        {"kind": "youtube#liveChatMessage", "id": "101", "snippet": {"displayMessage": TEXT}},
        Post(TEXT, "101"),
    ),
    "reddit": (payloads.reddit(), Post(TEXT, "t1_101", parent_id="t1_100")),
    "reddit wrapped": ({"kind": "t1", "data": payloads.reddit()}, Post(TEXT, "t1_101", parent_id="t1_100")),
    "reddit archive": (payloads.reddit(name=None), Post(TEXT, "101", parent_id="100")),
    "reddit under a title": (
        payloads.reddit(parent_id="t3_9", link_title=PARENT),
        Post(TEXT, "t1_101", parent_id="t3_9", context=PARENT),
    ),
    "reddit deleted": (payloads.reddit("[deleted]"), Post("", "t1_101", parent_id="t1_100")),
    "reddit link in an archive": ({"id": "9", "title": "A", "is_self": False, "subreddit": "x"}, Post("A", "9")),
    "reddit parent as a float": (
        {"id": "b", "body": "B", "subreddit": "x", "parent_id": 46.0},
        Post("B", "b", parent_id="1a"),
    ),
    "plain with the X connector's names": ({"Id": 1, "Text": "A", "Place": "Leeds"}, Post("A", "1")),
    "reddit submission": ({"name": "t3_9", "title": "A", "selftext": "B", "subreddit": "x"}, Post("A\nB", "t3_9")),
    "bluesky": (payloads.bluesky(), Post(TEXT, bluesky_uri("101"), "en", None, bluesky_uri("100"), lang_is_hint=True)),
    "mastodon": (payloads.mastodon(), MASTODON),
    "mastodon boost": (payloads.mastodon("", lang=None, reblog=payloads.mastodon(id="99")), MASTODON),
    "mastodon streamed": ({"event": "update", "payload": json.dumps(payloads.mastodon())}, MASTODON),
    "mastodon markup": (
        {"content": '<p>a<br />b <a href="https://x.example">#<span>c</span></a></p><p>/s</p>', "account": {}},
        Post("a\nb #c\n/s", lang_is_hint=True),
    ),
    "youtube": (payloads.youtube(parentId="100"), Post(TEXT, "101", parent_id="100")),
    "youtube without the original": (payloads.youtube(textOriginal=None), Post(TEXT, "101")),
}


@pytest.mark.parametrize(("payload", "post"), POSTS.values(), ids=POSTS)
def test_a_payload_gives_its_whole_text_and_its_fields(pipeline, payload, post):
    assert pipeline.read(record(payload)) == [post]


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_a_page_gives_a_flag_for_each_post(pipeline, page):
    [outcome] = pipeline.process([record(page)])
    assert [(one.key, json.loads(one.value)["id"]) for one in outcome.messages] == [(b"1", "1"), (b"2", "2")]
    assert [post.text for post in pipeline.read(record(page))] == [TEXT, TEXT]


@pytest.mark.parametrize("event", EVENTS.values(), ids=EVENTS)
def test_an_event_that_is_no_post_is_passed_over(pipeline, event):
    [outcome] = pipeline.process([record(event)])
    assert (outcome.kind, list(outcome.messages)) == ("ignored", [])


@pytest.mark.parametrize(
    "document",
    [
        *({}, [1], "text", None, 5, {"id": 1}, {"body": "hi"}, {"content": "hi"}, {"data": {"a": 1}}, {"delete": True}),
        *({"errors": []}, {"like": {"count": 3}}, {"warning": {"message": "hi"}}, {"error": "none", "message": "hi"}),
        {"event": "notification", "payload": {"message": "hi"}},
        {"did": DID, "time_us": 1, "message": "hi"},
        {"type": "status", "account": {"id": 7}, "message": "hi"},
        {"type": "status", "account": {"id": 7}, "status": "hi"},
        {"did": "555-0100", "kind": "account", "message": "hi"},
        payloads.x_activity("comment.created", {"text": "hi"}),
        {"message": "hi", "comments": [{"text": "a reply"}]},
    ],
    ids=json.dumps,
)
def test_an_unknown_shape_is_refused_and_never_passed_over(pipeline, document):
    with pytest.raises(BadRecordError, match=r"known feed|JSON object"):
        pipeline.read(record(json.dumps(document).encode()))


# These name their feed and their kind, whatever else they hold.
UNMISTAKABLE = ("bluesky like", "bluesky other", "bluesky delete", "bluesky identity", "jetstream delete")
UNMISTAKABLE += ("jetstream info", "reddit more", "reddit empty page", "x activity", "x_v1 like", "x account delete")
UNMISTAKABLE += ("connect", "debezium", "youtube video", "empty array")


@pytest.mark.parametrize("name", [name for name in EVENTS if not name.startswith(UNMISTAKABLE)])
def test_a_post_of_unknown_shape_is_refused_whatever_fields_it_shares_with_a_notice(pipeline, name):
    [outcome] = pipeline.process([record(EVENTS[name] | {"review": TEXT})])
    assert outcome.kind == "bad"


@pytest.mark.parametrize("name", [name for name in EVENTS if "delete" in name])
def test_a_deletion_names_its_post(pipeline, name):
    assert pipeline.read(record(EVENTS[name])).deleted_id in ("100", bluesky_uri("100"))


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (r"Lovely \/s \#sarcasm \[a\]", "Lovely /s #sarcasm [a]"),
        ("*Lovely* ^^/s ^(a b) 2^3 ^_^", "*Lovely* /s a b 2^3 ^_^"),
        (">!Lovely!< >!/s!<\n\n&#x200B;", "Lovely /s"),
        ("> Best\never /s\n\nI liked it", "> Best\n> ever /s\n\nI liked it"),
        (">10/10 /s\n\nI liked it", "> 10/10 /s\n\nI liked it"),
        ("> On time\nSure /s", "> On time\nSure /s"),
        ("[removed] is all I ever see", "[removed] is all I ever see"),
        *((gone, "") for gone in ("[ Removed by Reddit ]", "[deleted by user]", "[ Removed by moderator ]")),
        ("[ Removed by Reddit on account of violating the [content policy](/help/contentpolicy). ]", ""),
    ],
)
def test_reddits_markdown_is_read_as_it_is_shown(pipeline, body, text):
    assert pipeline.read(record(payloads.reddit(body)))[0].text == text


def test_an_app_setting_yields_to_detection_but_a_declared_language_does_not(pipeline):
    text = "Qué maravilla, otra vez se ha cancelado el tren de la mañana y me toca esperar bajo la lluvia"
    outcomes = pipeline.process([record(shape(text)) for shape in (payloads.bluesky, payloads.mastodon, payloads.x_v1)])
    assert [outcome.flags[0].lang for outcome in outcomes] == ["es", "es", "en"]


def test_the_longest_submission_may_hold_a_quote(pipeline):
    body = "&gt;One\ntwo\n\n".ljust(MAX_TEXT_CHARACTERS + len("gt;"), "a")
    [post] = pipeline.read(record({"name": "t3_9", "title": "T" * 300, "selftext": body}))
    assert post.text.startswith("T" * 300 + "\n> One\n> two\n\naaa")
    with pytest.raises(BadRecordError, match="longer than"):
        pipeline.read(record({"name": "t3_9", "title": "T" * 300, "selftext": body + "a"}))
