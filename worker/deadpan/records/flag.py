"""A flag: the verdict on one post, as consumers read it."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

SCHEMA_VERSION = 1

Action = Literal["keep", "discount", "invert"]
LangSource = Literal["declared", "default", "detected"]


@dataclass
class Source:
    """Where the post's record sits in Kafka."""

    topic: str
    partition: int
    offset: int


# A standard dataclass with pydantic's annotations: pydantic derives the schemas from it and validates what is
# read back, while the worker builds and serialises millions without paying for validation of its own output.
@dataclass
class Flag:
    """The verdict on one post."""

    schema_version: Annotated[int, Field(description="Rises only with a change that old consumers cannot read.")]
    id: Annotated[str, Field(description="The post's id, or its record's position if it has none.")]
    status: Literal["scored", "skipped"]
    reason: Annotated[str | None, Field(description="Why the post was skipped.")]
    lang: Annotated[str | None, Field(description="The primary language subtag, in lower case.")]
    variant: Annotated[str | None, Field(description="The region of the route, such as MX.")]
    lang_source: LangSource | None
    model: Annotated[str | None, Field(description="route/profile@checksum of the bundle that scored the post.")]
    irony: Annotated[float | None, Field(ge=0, le=1, description="Calibrated probability of irony.")]
    ironic: bool | None
    sarcasm: Annotated[float | None, Field(ge=0, le=1, description="Null where the route has no sarcasm head.")]
    sarcastic: Annotated[bool | None, Field(description="Implies ironic.")]
    action: Action
    weight: Annotated[float, Field(ge=-1, le=1, description="Multiply positive polarity by this. Leave the rest.")]
    source: Source | None = None
    mock_praise: Annotated[
        float | None, Field(ge=0, le=1, description="Calibrated probability of praise that means the opposite.")
    ] = None
    polarity: Annotated[
        float | str | None, Field(description="The post's own sentiment after the rule, in its own scale.")
    ] = None
