"""deadpan's own post."""

from typing import Annotated, Any

from msgspec import Struct, convert
from pydantic import Field

from deadpan.records.post import Post

Id = str | int | float | None


class PlainPost(Struct):
    """A post. Other fields are allowed."""

    text: str
    id: Annotated[Id, Field(description="Default: the record's position.")] = None
    lang: Annotated[str | None, Field(description="A BCP 47 tag, in any case, with - or _.")] = None
    country: Annotated[str | None, Field(description="An ISO 3166 code, in any case.")] = None
    parent_id: Annotated[Id, Field(description="The id of the post that this one answers.")] = None
    context: Annotated[str | None, Field(description="The text of the post that this one answers.")] = None


def read_plain(document: Any) -> Post:
    post = convert(document, PlainPost)
    return Post(post.text, id_text(post.id), post.lang, post.country, id_text(post.parent_id), post.context)


def id_text(value: Id) -> str | None:
    # Data frames turn a column of whole numbers into floats once one is missing. Past 2**53 digits were lost.
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    return None if value is None else str(value) or None
