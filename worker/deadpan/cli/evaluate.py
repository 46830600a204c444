"""`deadpan evaluate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from deadpan.errors import DeadpanError
from deadpan.evaluation.samples import SampleSettings, own_routes, read_sample

if TYPE_CHECKING:
    from deadpan.evaluation.results import Evaluation

SHIPPED = "shipped"


class Options(SampleSettings):
    """Measure bundles on labelled files through the serving code. Prints a table; writes JSON and an HTML report."""

    against: str | None = Field(
        None, min_length=1, description=f"Compare with these bundles, or `{SHIPPED}`. Exits 1 if --models is worse."
    )
    json_out: str = Field("deadpan-evaluation.json", description="The JSON's file: '' for none, - to print it instead.")
    html_out: str = Field("deadpan-evaluation.html", description="The report's file: '' for none.")
    resamples: int = Field(1000, ge=0, le=100_000, description="Bootstrap resamples behind each interval.")

    @model_validator(mode="after")
    def _a_comparison_has_intervals(self) -> Self:
        if self.against and not self.resamples:
            raise ValueError("--against judges by intervals; leave out --resamples 0")
        return self


def main(options: Options) -> int:
    import msgspec

    from deadpan.evaluation.report.page import render_report
    from deadpan.evaluation.table import render_table

    _check_outputs(options)
    evaluation = _evaluate(options)
    document = msgspec.json.format(msgspec.json.encode(evaluation)) + b"\n"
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
    return int(evaluation.against is not None and evaluation.against.is_worse)


def _evaluate(options: Options) -> "Evaluation":
    from deadpan.classify.classifier import Classifier
    from deadpan.evaluation.comparison import Limits, compare
    from deadpan.evaluation.headline import has_polarity
    from deadpan.evaluation.labels import Labels
    from deadpan.evaluation.results import evaluate
    from deadpan.tuning.thresholds import MOST_FLAGGED

    classifier, old = Classifier(options), None
    if options.against:
        models = None if options.against == SHIPPED else Path(options.against)
        old = Classifier(options.model_copy(update={"models": models}))
    rows = read_sample(options, classifier, "required")
    if options.polarity_field and not any(map(has_polarity, rows)):
        raise DeadpanError(f"no row has a value at {options.polarity_field}; check --polarity-field")
    labels, posts = Labels.of(rows), [row.post for row in rows]
    scores, comparison = classifier.score(posts), None
    if old:
        names = str(options.against), str(options.models or SHIPPED)
        limits = Limits(options.invert_risk, MOST_FLAGGED)
        comparison = compare(rows, labels, old.score(posts), scores, names, limits, options.resamples)
    evaluation = evaluate(classifier, rows, labels, scores, comparison, options.resamples)
    if not evaluation.routes:
        reasons = ", ".join(evaluation.skipped)
        raise DeadpanError(f"every row was skipped ({reasons}); check --text-column, or name a --route")
    for tried in filter(None, (classifier, old)):
        if (own := own_routes(tried)) and not evaluation.routes.keys() & own:
            advice = "send rows there with --route"
            print(f"No row reached {tried.settings.models} ({', '.join(own)}); {advice}.", file=sys.stderr)
    return evaluation


def _check_outputs(options: Options) -> None:
    taken = {file.resolve() for file in options.files}
    for name in filter(None, (options.json_out, options.html_out)):
        if (path := Path(name).resolve()) in taken or path.is_dir():
            raise DeadpanError(f"{name} is a folder, an input or the other output; name a file of its own")
        taken.add(path)
