"""YouTube: the Data API's comments, threads, live chat and pages of each, and youtube-comment-downloader's files."""

from msgspec import Struct, convert

from deadpan.feeds.markup import strip_html
from deadpan.feeds.reading import EMPTY_PAGE, Event, Page, Reading
from deadpan.feeds.shapes import Document, Shape, first_at, has_only, objects_at, read_plain, string_at
from deadpan.records.post import Post


class CommentSnippet(Struct, rename="camel"):
    text_original: str | None = None
    text_display: str | None = None
    display_message: str | None = None
    parent_id: str | None = None


class Comment(Struct):
    snippet: CommentSnippet
    id: str | None = None


class ThreadSnippet(Struct, rename="camel"):
    top_level_comment: Document


class Replies(Struct):
    comments: list[Document] | None = None


class Thread(Struct):
    snippet: ThreadSnippet
    replies: Replies | None = None


class ListResponse(Struct):
    items: list[Document] | None = None


class Downloaded(Struct):
    cid: str
    text: str


def _read(document: Document) -> Reading | None:
    if document.get("text") is not None:
        return _read_downloaded(document) if "cid" in document and "id" not in document else None
    kind = string_at(document, "kind")
    if kind == "youtube#comment":
        return _post(document)
    if not kind.startswith("youtube#"):
        return None
    resource = kind.removeprefix("youtube#").removesuffix("ListResponse")
    if resource not in ("comment", "commentThread", "liveChatMessage"):
        return Event("a YouTube resource that is not a comment")
    read = _posts if resource == "commentThread" else _post
    if kind.endswith("ListResponse"):
        return Page([read(item) for item in convert(document, ListResponse).items or ()]).or_event()
    return read(document)


def _read_exact(document: Document) -> Reading | None:
    if not has_only(document, "comments"):
        return None
    if "text" in first_at(document, "comments"):
        return [_read_downloaded(comment) for comment in objects_at(document, "comments")]
    return EMPTY_PAGE if document.get("comments") == [] else None


def _read_downloaded(document: Document) -> Post:
    if "cid" not in document and "text" in document:
        return read_plain(document)
    comment = convert(document, Downloaded)
    parent_id, is_reply, _ = comment.cid.partition(".")
    return Post(comment.text, comment.cid, parent_id=parent_id if is_reply else None, origin=document)


def _posts(document: Document) -> list[Post]:
    thread = convert(document, Thread)
    top = _post(thread.snippet.top_level_comment)
    replies = (thread.replies and thread.replies.comments) or ()
    return [top, *(_post(reply, top.text) for reply in replies)]


def _post(document: Document, context: str | None = None) -> Post:
    comment = convert(document, Comment)
    snippet = comment.snippet
    # The API may hold back `textOriginal` from anyone but the author.
    text = snippet.text_original or snippet.display_message or strip_html(snippet.text_display or "")
    return Post(text, comment.id, parent_id=snippet.parent_id, context=context, origin=document)


SHAPE = Shape(_read, {"kind"}, {"votes"}, _read_exact)
