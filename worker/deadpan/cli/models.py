"""`deadpan models`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from deadpan.classify.settings import ModelSettings
from deadpan.errors import DeadpanError
from deadpan.records.tags import route_name
from deadpan.settings import POSITIONAL, Unused


class Options(ModelSettings):
    """List the routes and their terms, verify bundles, or import a Hugging Face text classifier as a bundle."""

    task: Annotated[Literal["list", "verify", "import"], POSITIONAL] = Field(
        "list", description="list, verify or import."
    )
    sources: Annotated[tuple[str, ...], POSITIONAL] = Field(
        (), description="verify: folders, by default ours and --models. import: a name on the hub, or a folder."
    )
    route: tuple[Annotated[str, AfterValidator(route_name)], ...] = Field(
        (), description="import: the routes that the bundle serves, such as de or es-AR."
    )
    out: Path | None = Field(None, description="import: the bundle's folder. A bundle that is there is replaced.")
    positive: tuple[str, ...] = Field(
        (), description="import: the labels that mean ironic, by name or number. Default: those named so."
    )
    int8: bool = Field(True, description="import: quantise the graph.")

    def unused(self) -> Unused:
        yield ("sensitivity", "invert_risk"), "to the bundles themselves"
        if self.task != "import":
            yield ("route", "out", "positive", "int8"), f"with {self.task}"
        if self.task != "list":
            yield ("profile", "models" if self.task == "import" else "commercial"), f"with {self.task}"


def main(options: Options) -> int:
    return {"list": _list, "verify": _verify, "import": _import}[options.task](options)


def _list(options: Options) -> int:
    from deadpan.classify.route import choose_routes
    from deadpan.evaluation.table import aligned

    if options.sources:
        raise DeadpanError("list takes no arguments; name your own bundles with --models")
    routes = choose_routes(options)
    rows = [
        [
            "ROUTE",
            "MODEL",
            "ARCHITECTURE",
            "MOCK PRAISE",
            "SARCASM",
            "CONTEXT",
            "COMMERCIAL",
            "BALANCED",
            "CAUTIOUS",
            "BUNDLE",
        ]
    ]
    for name, route in routes.items():
        manifest, heads = route.bundle.manifest, route.spec.heads
        has = "mock_praise" in heads, "sarcasm" in heads, route.uses_context, manifest.commercial
        thresholds = f"{route.thresholds.balanced:.3f}", f"{route.thresholds.cautious:.3f}"
        rows.append([name, route.model, manifest.architecture, *map(_yes, has), *thresholds, str(route.bundle.folder)])
    print(aligned(rows))
    for bundle in {route.bundle.folder: route.bundle for route in routes.values()}.values():
        sources = [[source.name, source.terms, _yes(source.commercial)] for source in bundle.manifest.sources]
        print(f"\n{bundle.folder} learned from:\n{aligned([['SOURCE', 'STATED TERMS', 'COMMERCIAL'], *sources])}")
    return 0


def _yes(answer: bool) -> str:
    return "yes" if answer else "no"


def _verify(options: Options) -> int:
    from deadpan.classify.bundle import Bundle, find_bundles, shipped

    folders = list(map(Path, options.sources)) or [shipped(False), shipped(True), *filter(None, [options.models])]
    status = 0
    for found in (bundle for folder in folders for bundle in find_bundles(folder)):
        try:
            bundle = Bundle.load(found.folder)
        except DeadpanError as error:
            print(f"FAILED  {error}")
            status = 1
        else:
            print(f"ok      {bundle.folder} @{bundle.version} {' '.join(bundle.manifest.routes)}".rstrip())
    return status


def _import(options: Options) -> int:
    if len(options.sources) != 1 or not options.route or options.out is None:
        raise DeadpanError("import needs one model, its routes and a folder: models import NAME --route en --out DIR")
    from deadpan.training.importing import import_classifier

    print(
        import_classifier(
            options.sources[0], options.route, options.out, options.positive, options.int8, options.commercial
        )
    )
    print(
        f"Wrote {options.out}. Fit its thresholds with `deadpan calibrate`, and serve it with --models {options.out}."
    )
    return 0
