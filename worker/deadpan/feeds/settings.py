"""The options that say how records are read."""

import json
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from deadpan.feeds.paths import parse_path
from deadpan.records.post import PolarityScale
from deadpan.records.tags import LanguageTag
from deadpan.settings import Settings, Unused

InputFormat = Literal["json", "text"]
MAPPED_FIELDS = ("text", "id", "lang", "country", "parent_id", "context")


def _checked_path(path: str) -> str:
    parse_path(path)
    return path


FieldPath = Annotated[str, AfterValidator(_checked_path)]
FieldPaths = Annotated[tuple[FieldPath, ...], BeforeValidator(lambda paths: [paths] if type(paths) is str else paths)]


class FeedSettings(Settings):
    """How one topic is read. Of several paths to a field, the first that holds a value is used."""

    format: InputFormat | None = None
    posts: FieldPath | None = None
    text: FieldPaths = ()
    id: FieldPaths = ()
    lang: FieldPaths = ()
    country: FieldPaths = ()
    parent_id: FieldPaths = ()
    context: FieldPaths = ()
    deleted: FieldPaths = ()
    polarity: FieldPaths = ()
    polarity_scale: PolarityScale | None = None
    default_lang: LanguageTag | None = None
    output: str | None = None

    @property
    def is_mapped(self) -> bool:
        return self.posts is not None or any(getattr(self, name) for name in MAPPED_FIELDS)

    @model_validator(mode="before")
    @classmethod
    def _allow_hyphens(cls, table: Any) -> Any:
        return {name.replace("-", "_"): value for name, value in table.items()} if type(table) is dict else table

    @model_validator(mode="after")
    def _text_has_no_fields(self) -> Self:
        if self.format == "text" and (self.is_mapped or self.deleted or self.polarity):
            raise ValueError('a plain-text value has no fields; remove the paths or format = "text"')
        return self


class MappingSettings(Settings):
    feeds: dict[str, FeedSettings] = Field(default_factory=dict, description="By topic name or glob.")

    @field_validator("feeds", mode="before")
    @classmethod
    def _from_variable(cls, feeds: Any) -> Any:
        return json.loads(feeds) if isinstance(feeds, str) else feeds

    def feed_table(self, topic: str) -> FeedSettings:
        """The topic's own table, else the first whose glob matches."""
        matches = (feed for glob, feed in self.feeds.items() if fnmatchcase(topic, glob))
        return self.feeds.get(topic) or next(matches, None) or FeedSettings()


class ReadSettings(MappingSettings, title="reading records"):
    input_format: InputFormat = Field("json", description="json, or text to take each whole value as a post's text.")
    default_lang: LanguageTag | None = Field(
        None, description="The language or variant (it, es-MX) of posts that do not declare theirs."
    )
    polarity_field: FieldPath | None = Field(
        None, description="The path to a sentiment that records already hold. Flags then carry it, corrected."
    )
    polarity_scale: PolarityScale = Field(
        "signed", description="That sentiment's scale: signed (0 is neutral), unit (0 to 1), stars (1 to 5) or label."
    )

    def unused(self) -> Unused:
        yield from super().unused()
        if not self.polarity_field and not any(feed.polarity for feed in self.feeds.values()):
            yield ["polarity_scale"], "without --polarity-field"

    def feed(self, topic: str) -> FeedSettings:
        """The topic's table, with the general options filled in."""
        feed = self.feed_table(topic)
        value_format = feed.format or ("json" if feed.is_mapped else self.input_format)
        return feed.model_copy(
            update={
                "format": value_format,
                "default_lang": feed.default_lang or self.default_lang,
                "polarity": feed.polarity or ((self.polarity_field,) if self.polarity_field else ()),
                "polarity_scale": feed.polarity_scale or self.polarity_scale,
            }
        )
