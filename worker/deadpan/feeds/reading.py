"""What a record can turn out to be."""

from collections.abc import Sequence
from dataclasses import dataclass

from deadpan.errors import BadRecordError
from deadpan.records.post import Post


class NoTextError(BadRecordError):
    """Nothing says where the record keeps its text."""


@dataclass(frozen=True, slots=True)
class Event:
    """Something in a known feed that is surely not a post."""

    reason: str
    """Our own words, never the record's."""
    deleted_id: str | None = None
    more_deleted_ids: tuple[str, ...] = ()


Reading = Post | list[Post] | Event
"""One post, a page of them, or an event."""

EMPTY_PAGE = Event("a page with no posts")


class Page(list[Post]):
    """The posts among some items, and what each item was."""

    def __init__(self, items: Sequence[Reading]) -> None:
        self.items = items
        super().__init__(post for item in items for post in posts_of(item))

    def or_event(self) -> Reading:
        if self:
            return self
        deleted = deleted_ids(self)
        return Event("a page of deletions", deleted[0], tuple(deleted[1:])) if deleted else EMPTY_PAGE


class PostArray(Page):
    """A page whose record is the array of its items."""


def posts_of(reading: Reading) -> Sequence[Post]:
    if isinstance(reading, Post):
        return (reading,)
    return () if isinstance(reading, Event) else reading


def deleted_ids(reading: Reading) -> Sequence[str]:
    if isinstance(reading, Event):
        return (reading.deleted_id, *reading.more_deleted_ids) if reading.deleted_id else ()
    return [one for item in reading.items for one in deleted_ids(item)] if isinstance(reading, Page) else ()
