"""What the feeds' APIs send in place of a page."""

import re

from deadpan.feeds.reading import Event
from deadpan.feeds.shapes import Document, Shape, has_only, string_at

_XRPC_NAME = re.compile(r"(?!No ?Error)(?:[A-Z][a-z]++ ?){2,}+|Forbidden|Unauthorized")


def _read_exact(document: Document) -> Event | None:
    return Event("an API's error message") if _is_from_x(document) or _has_error(document) else None


def _is_from_x(document: Document) -> bool:
    kind, errors = string_at(document, "type"), document.get("errors")
    if "title" in document and kind.startswith(("https://api.x.com/", "https://api.twitter.com/")):
        return "/problems/" in kind
    if "title" in document and (kind == "about:blank" or _is_failure(document.get("status"))):
        return has_only(document, "title", "detail", "type", "status", "instance", "errors")
    if not (isinstance(errors, list) and errors and has_only(document, "errors", "meta")):
        return False
    return all(
        isinstance(error, dict)
        and ({"code", "message"} <= error.keys() or {"title", "type"} <= error.keys() or "parameters" in error)
        for error in errors
    )


def _has_error(document: Document) -> bool:
    error = document.get("error")
    if isinstance(error, dict):  # YouTube's.
        return _is_failure(error.get("code")) and has_only(document, "error")
    if not isinstance(error, str):  # Reddit's.
        return _is_failure(error) and has_only(document, "error", "message", "reason", "explanation")
    if "message" in document:  # Bluesky's.
        return bool(_XRPC_NAME.fullmatch(error)) and has_only(document, "error", "message")
    return bool(error) and has_only(document, "error", "error_description", "details")  # Mastodon's and OAuth's.


def _is_failure(status: object) -> bool:
    return isinstance(status, int) and 400 <= status < 600


SHAPE = Shape(read_exact=_read_exact)
