"""A user's sample of posts, and the routes that its rows are sent to."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from deadpan.classify.settings import ModelSettings
from deadpan.errors import DeadpanError
from deadpan.files.columns import ColumnSettings
from deadpan.records.tags import parse_tag
from deadpan.settings import POSITIONAL

if TYPE_CHECKING:
    from deadpan.classify.classifier import Classifier
    from deadpan.files.tables import Row


class SampleSettings(ColumnSettings, ModelSettings):
    files: Annotated[tuple[Path, ...], POSITIONAL] = Field(min_length=1, description="JSON Lines, CSV, TSV or Excel.")
    route: str | None = Field(None, description="Score every row on this route, whatever its language.")
    default_lang: str | None = Field(None, description="The language or variant of rows that declare none.")


def direct(rows: Sequence["Row"], classifier: "Classifier", settings: SampleSettings) -> None:
    default = settings.default_lang
    if default is not None and parse_tag(default) is None:
        raise DeadpanError("--default-lang is not a language tag such as it or es-MX")
    own = own_routes(classifier)
    if default is None and len(own) == 1 and classifier.routes[own[0]].bundle.folder == settings.models:
        default = own[0]  # Detection knows no variants, so it would pass over the very bundle that was named.
    route = settings.route and str(parse_tag(settings.route))
    if route and route not in classifier.routes:
        raise DeadpanError(f"no bundle serves the route {settings.route}; choose among {', '.join(classifier.routes)}")
    for row in rows:
        if route:
            row.post.lang, row.post.country = route, None
        else:
            row.post.default_lang = default


def own_routes(classifier: "Classifier") -> list[str]:
    folder = classifier.settings.models
    return [name for name, route in classifier.routes.items() if folder and route.bundle.folder.is_relative_to(folder)]
