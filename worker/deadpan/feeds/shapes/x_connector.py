"""Tweets as Kafka Connect's Twitter source writes them."""

from msgspec import Struct, convert

from deadpan.feeds.shapes import Document, Shape
from deadpan.records.entities import unescape
from deadpan.records.post import Id, Post, id_text

_NO_PARENT = -1


class Place(Struct, rename="pascal"):
    country_code: str | None = None


class Status(Struct, rename="pascal"):
    text: str | None
    id: Id
    lang: str | None = None
    place: Place | str | None = None
    in_reply_to_status_id: Id = None


def _read(document: Document) -> Post | None:
    if "Id" not in document:
        return None
    status = convert(document, Status)
    parent_id = None if status.in_reply_to_status_id == _NO_PARENT else id_text(status.in_reply_to_status_id)
    country = status.place.country_code if isinstance(status.place, Place) else None
    return Post(unescape(status.text or ""), id_text(status.id), status.lang, country, parent_id, origin=document)


SHAPE = Shape(_read, {"Text"})
