"""YouTube Data API v3: comments, comment threads and pages of either."""

from typing import Any

from msgspec import Struct, convert

from deadpan.feeds.markup import strip_html
from deadpan.feeds.reading import EMPTY_PAGE, Event, Reading
from deadpan.records.post import Post


class CommentSnippet(Struct, rename="camel"):
    text_original: str | None = None
    text_display: str | None = None
    parent_id: str | None = None


class Comment(Struct):
    snippet: CommentSnippet
    id: str | None = None


class ThreadSnippet(Struct, rename="camel"):
    top_level_comment: Comment


class Replies(Struct):
    comments: list[Comment] | None = None


class Thread(Struct):
    snippet: ThreadSnippet
    replies: Replies | None = None


class CommentPage(Struct):
    items: list[Comment] | None = None


class ThreadPage(Struct):
    items: list[Thread] | None = None


def read_resource(document: dict[str, Any]) -> Reading:
    match document["kind"]:
        case "youtube#comment":
            return _post(convert(document, Comment))
        case "youtube#commentThread":
            return _posts(convert(document, Thread))
        case "youtube#commentListResponse":
            return [_post(comment) for comment in convert(document, CommentPage).items or ()] or EMPTY_PAGE
        case "youtube#commentThreadListResponse":
            threads = convert(document, ThreadPage).items or ()
            return [post for thread in threads for post in _posts(thread)] or EMPTY_PAGE
    return Event("a YouTube resource that is not a comment")


def _posts(thread: Thread) -> list[Post]:
    top = _post(thread.snippet.top_level_comment)
    replies = (thread.replies and thread.replies.comments) or ()
    return [top, *(_post(reply, top.text) for reply in replies)]


def _post(comment: Comment, context: str | None = None) -> Post:
    snippet = comment.snippet
    # The API may hold back `textOriginal` from anyone but the author.
    text = snippet.text_original or strip_html(snippet.text_display or "")
    return Post(text, comment.id, parent_id=snippet.parent_id, context=context)
