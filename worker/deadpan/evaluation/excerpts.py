"""A row, as results quote it."""

from dataclasses import dataclass

from deadpan.files.tables import Row

EXCERPT_CHARACTERS = 500


@dataclass(frozen=True)
class Excerpt:
    place: str
    id: str | None
    text: str
    context: str | None


def excerpt(row: Row) -> tuple[str, str | None, str, str | None]:
    """The fields of an `Excerpt`."""
    post = row.post
    return printable(row.place), post.id and _cut(post.id), _cut(post.text), post.context and _cut(post.context)


def printable(text: str) -> str:
    """Half a surrogate pair, from a cut tweet or an odd file name, cannot be written as UTF-8."""
    return text.encode(errors="replace").decode()


def _cut(text: str) -> str:
    return printable(text if len(text) <= EXCERPT_CHARACTERS else text[:EXCERPT_CHARACTERS] + "…")
