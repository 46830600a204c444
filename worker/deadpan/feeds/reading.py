"""What a record can turn out to be."""

from collections.abc import Sequence
from dataclasses import dataclass

from deadpan.records.post import Post


@dataclass(frozen=True, slots=True)
class Event:
    """Something in a known feed that is not a post."""

    reason: str
    """Our own words, never the record's."""
    deleted_id: str | None = None


Reading = Post | list[Post] | Event
"""One post, a page of them, or an event."""


class PostArray(list[Post]):
    """The posts of a record that is an array, and what each of its items was."""

    def __init__(self, items: Sequence[Reading]) -> None:
        self.items = items
        super().__init__(post for item in items for post in posts_of(item))


def posts_of(reading: Reading) -> Sequence[Post]:
    if isinstance(reading, Post):
        return (reading,)
    return () if isinstance(reading, Event) else reading


EMPTY_PAGE = Event("a page with no posts")
