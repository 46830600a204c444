"""A user's sample of posts, and the routes that its rows are sent to."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from deadpan.classify.settings import ModelSettings
from deadpan.errors import DeadpanError
from deadpan.feeds.settings import ReadSettings
from deadpan.files.columns import ColumnSettings
from deadpan.records.tags import parse_tag
from deadpan.settings import POSITIONAL, Unused

if TYPE_CHECKING:
    from deadpan.classify.classifier import Classifier
    from deadpan.files.tables import Labels, Row


class SampleSettings(ColumnSettings, ReadSettings, ModelSettings, title="files and columns"):
    files: Annotated[tuple[Path, ...], POSITIONAL] = Field(min_length=1, description="Any files that `score` reads.")
    route: str | None = Field(None, description="Score every row on this route, whatever its language.")

    def unused(self) -> Unused:
        yield from super().unused()
        yield from self.unused_for(self.files)
        yield ["topic_column"], "outside train"
        if self.route:
            yield ["default_lang"], "with --route"


def read_sample(settings: SampleSettings, classifier: "Classifier", labels: "Labels") -> list["Row"]:
    from deadpan.evaluation.labels import STANDS_FOR
    from deadpan.files.tables import read_rows

    default = settings.default_lang
    own = own_routes(classifier)
    if default is None and len(own) == 1 and classifier.routes[own[0]].bundle.folder == settings.models:
        default = own[0]  # Detection knows no variants, so it would pass over the very bundle that was named.
    route = settings.route and str(parse_tag(settings.route))
    if route and route not in classifier.routes:
        raise DeadpanError(f"no bundle serves the route {settings.route}; choose among {', '.join(classifier.routes)}")
    rows = list(read_rows(settings.files, settings, labels, [STANDS_FOR]))
    for row in rows:
        if route:
            row.post.lang, row.post.country, row.post.lang_is_hint = route, None, False
        else:
            row.post.default_lang = row.post.default_lang or default
    return rows


def own_routes(classifier: "Classifier") -> list[str]:
    folder = classifier.settings.models
    return [name for name, route in classifier.routes.items() if folder and route.bundle.folder.is_relative_to(folder)]
