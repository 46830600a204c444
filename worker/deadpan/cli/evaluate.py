"""`deadpan evaluate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from deadpan.errors import DeadpanError
from deadpan.feeds.columns import ColumnSettings
from deadpan.settings import POSITIONAL, ModelSettings

if TYPE_CHECKING:
    from deadpan.classify.classifier import Classifier
    from deadpan.feeds.tables import Row


class Options(ColumnSettings, ModelSettings):
    """Measure bundles on labelled files through the serving code. Prints a table; writes JSON and an HTML report."""

    files: Annotated[tuple[Path, ...], POSITIONAL] = Field(min_length=1, description="JSON Lines, CSV, TSV or Excel.")
    route: str | None = Field(None, description="Score every row on this route, whatever its language.")
    default_lang: str | None = Field(None, description="The language or variant of rows that declare none.")
    json_out: str = Field("deadpan-evaluation.json", description="The JSON's file: '' for none, - to print it instead.")
    html_out: str = Field("deadpan-evaluation.html", description="The report's file: '' for none.")
    resamples: int = Field(1000, ge=0, le=100_000, description="Bootstrap resamples behind each interval.")


def main(options: Options) -> int:
    import orjson

    from deadpan.classify.classifier import Classifier
    from deadpan.evaluation.report import render_report
    from deadpan.evaluation.results import evaluate
    from deadpan.evaluation.table import render_table
    from deadpan.feeds.tables import read_rows

    _check_outputs(options)
    rows = list(read_rows(options.files, options))
    classifier = Classifier(options)
    _direct(rows, classifier, options)
    evaluation = evaluate(classifier, rows, options.resamples)
    if not evaluation.routes:
        reasons = ", ".join(evaluation.skipped)
        raise DeadpanError(f"every row was skipped ({reasons}); check --text-column, or name a --route")
    own = _own_routes(classifier)
    if own and not evaluation.routes.keys() & own:
        print(f"No row reached {options.models} ({', '.join(own)}); send rows there with --route.", file=sys.stderr)
    document = orjson.dumps(evaluation, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    outputs = {options.json_out: document, options.html_out: render_report(evaluation).encode()}
    outputs.pop("", None)
    printed = outputs.pop("-", None) or f"{render_table(evaluation)}\n".encode()
    # The files come first, so that they are written even if the table's reader leaves early.
    for name, content in outputs.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)
    sys.stdout.buffer.write(printed)
    sys.stdout.flush()
    for name in outputs:
        print(f"Wrote {name}", file=sys.stderr)
    return 0


def _direct(rows: list["Row"], classifier: "Classifier", options: Options) -> None:
    from deadpan.classify.tags import parse_tag

    default = options.default_lang
    if default is not None and parse_tag(default) is None:
        raise DeadpanError("--default-lang is not a language tag such as it or es-MX")
    own = _own_routes(classifier)
    if default is None and len(own) == 1 and classifier.routes[own[0]].bundle.folder == options.models:
        default = own[0]  # Detection knows no variants, so it would pass over the very bundle that was named.
    route = options.route and str(parse_tag(options.route))
    if route and route not in classifier.routes:
        raise DeadpanError(f"no bundle serves the route {options.route}; choose among {', '.join(classifier.routes)}")
    for row in rows:
        if route:
            row.post.lang, row.post.country = route, None
        else:
            row.post.default_lang = default


def _own_routes(classifier: "Classifier") -> list[str]:
    folder = classifier.settings.models
    return [name for name, route in classifier.routes.items() if folder and route.bundle.folder.is_relative_to(folder)]


def _check_outputs(options: Options) -> None:
    taken = {file.resolve() for file in options.files}
    for name in filter(None, (options.json_out, options.html_out)):
        if (path := Path(name).resolve()) in taken or path.is_dir():
            raise DeadpanError(f"{name} is a folder, an input or the other output; name a file of its own")
        taken.add(path)
