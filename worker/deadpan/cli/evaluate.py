"""`deadpan evaluate`."""

import sys
from pathlib import Path

from pydantic import Field

from deadpan.errors import DeadpanError
from deadpan.evaluation.samples import SampleSettings, direct, own_routes


class Options(SampleSettings):
    """Measure bundles on labelled files through the serving code. Prints a table; writes JSON and an HTML report."""

    json_out: str = Field("deadpan-evaluation.json", description="The JSON's file: '' for none, - to print it instead.")
    html_out: str = Field("deadpan-evaluation.html", description="The report's file: '' for none.")
    resamples: int = Field(1000, ge=0, le=100_000, description="Bootstrap resamples behind each interval.")


def main(options: Options) -> int:
    import orjson

    from deadpan.classify.classifier import Classifier
    from deadpan.evaluation.report import render_report
    from deadpan.evaluation.results import evaluate
    from deadpan.evaluation.table import render_table
    from deadpan.files.tables import read_rows

    _check_outputs(options)
    rows = list(read_rows(options.files, options))
    classifier = Classifier(options)
    direct(rows, classifier, options)
    evaluation = evaluate(classifier, rows, options.resamples)
    if not evaluation.routes:
        reasons = ", ".join(evaluation.skipped)
        raise DeadpanError(f"every row was skipped ({reasons}); check --text-column, or name a --route")
    own = own_routes(classifier)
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


def _check_outputs(options: Options) -> None:
    taken = {file.resolve() for file in options.files}
    for name in filter(None, (options.json_out, options.html_out)):
        if (path := Path(name).resolve()) in taken or path.is_dir():
            raise DeadpanError(f"{name} is a folder, an input or the other output; name a file of its own")
        taken.add(path)
