"""From labelled files to a bundle: read, split, fit, export, check, calibrate, write."""

import shutil
import sys
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deadpan.classify.bundle import GRAPH, Bundle, name_bundle, new_bundle, seal
from deadpan.classify.graph import Graph
from deadpan.classify.manifest import Manifest, RouteSpec, Source, Stage
from deadpan.classify.route import choose_routes
from deadpan.classify.settings import ModelSettings
from deadpan.classify.verdicts import probability
from deadpan.errors import DeadpanError
from deadpan.training.architectures import Start, Trained, fit
from deadpan.training.data import written
from deadpan.training.data.dataset import Dataset
from deadpan.training.data.rehearsal import with_rehearsal
from deadpan.training.papers.bootstrap import bootstrap
from deadpan.training.routes.cascade import second_opinion
from deadpan.training.routes.fitting import adapted_route, fresh_route, fresh_stages, score
from deadpan.training.settings import ESCALATED, TrainSettings
from deadpan.training.terms import sources_of
from deadpan.tuning.card import write_card
from deadpan.tuning.examples import Examples
from deadpan.tuning.thresholds import FEWEST_SINCERE, NEVER

_CHECKED_ROWS = 500


class Opinion(NamedTuple):
    """A finished transformer that looks once more at the close calls on mock praise."""

    name: str
    graph: Start
    routes: Collection[str]
    say: float
    """Its share of the final logit."""
    sources: Sequence[Source]

    def copied_to(self, folder: Path) -> Graph:
        shutil.copy(self.graph.path.with_name(self.graph.spec.encoding_options["tokenizer"]), folder)
        return Graph(shutil.copyfile(self.graph.path, folder / self.name), self.graph.spec)


def train(settings: TrainSettings) -> str:
    """Write the bundle, and return its card."""
    start = name_bundle(settings.start_from, settings.commercial) if settings.start_from else None
    if start and start.manifest.architecture not in ("ngrams", "transformer"):
        raise DeadpanError(f"--start-from needs an ngrams or transformer bundle, and {start.folder} is neither")
    behind = [name_bundle(name, settings.commercial) for name in settings.behind]
    sources = sources_of(settings, [start] if start else behind)
    with new_bundle(settings.out) as folder:
        data = Dataset.read(settings)
        if start:
            return _adapt(start, data, settings, [*sources, written.SOURCE], folder)
        return write_fresh(data, settings, sources, folder, behind)


def write_fresh(
    data: Dataset,
    settings: TrainSettings,
    sources: Iterable[Source],
    folder: Path,
    behind: Sequence[Bundle] = (),
    start: Start | None = None,
    opinions: Sequence[Opinion] = (),
) -> str:
    """Fit a model and all of its routes into the folder. Only its first weights come from `start`."""
    firsts = _first_stages(behind, settings.route)
    graph, notes = _fit_graph(data, settings, start, folder, GRAPH)
    graphs: dict[str, Graph] = {GRAPH: graph}
    for bundle in behind:  # They are copied, so that the bundle stands alone.
        shutil.copyfile(bundle.folder / GRAPH, folder / _borrowed_name(bundle))
        graphs[_borrowed_name(bundle)] = bundle.graph(GRAPH)
    graphs |= {opinion.name: opinion.copied_to(folder) for opinion in opinions}
    sources = [*sources, *(source for opinion in opinions for source in opinion.sources)]
    _report("calibrating")
    routes = {}
    for name in settings.route:
        stages = fresh_stages(name, [firsts[name], GRAPH] if behind else [GRAPH], graphs, data, settings.share_of(name))
        for opinion in (opinion for opinion in opinions if name in opinion.routes):
            stages.append(second_opinion(stages, opinion.name, graphs, data.dev_of(name), opinion.say))
        routes[name] = fresh_route(name, stages, graphs, data)
    return _seal(folder, settings, settings.architecture, sources, graphs, routes, data, notes)


def _adapt(start: Bundle, data: Dataset, settings: TrainSettings, sources: Iterable[Source], folder: Path) -> str:
    """Every graph of the routes goes on learning, and the routes keep their stages."""
    known = start.manifest.routes
    olds = {name: known.get(name) or known.get(name.partition("-")[0]) for name in settings.served_routes(known)}
    stages = [stage for old in olds.values() for stage in (old.stages if old else [Stage(graph=GRAPH, heads={})])]
    graphs: dict[str, Graph] = {}
    for name in sorted({stage.graph for stage in stages}, key=GRAPH.__eq__):  # Each is first written as GRAPH.
        spec = start.manifest.graphs[name]
        own = settings.for_graph(spec)
        routes_of = [route for route, old in olds.items() if not old or any(s.graph == name for s in old.stages)]
        rehearsed = with_rehearsal(data, start.graph(name), routes_of)
        graphs[name], _ = _fit_graph(rehearsed, own, Start(start.path(name), spec), folder, name)
    routes = {}
    for name, old in olds.items():
        if old and all(graphs[s.graph].spec.outputs == start.manifest.graphs[s.graph].outputs for s in old.stages):
            routes[name] = adapted_route(name, old, start, graphs, data)
        else:
            names = [stage.graph for stage in old.stages] if old else [GRAPH]
            fresh = fresh_stages(name, names[:2], graphs, data, ESCALATED)
            for stage in old.stages[2:] if old and "mock_praise" in fresh[0].heads else ():
                say = 1 - stage.heads["mock_praise"].carry
                fresh.append(second_opinion(fresh, stage.graph, graphs, data.dev_of(name), say))
            routes[name] = fresh_route(name, fresh, graphs, data)
    return _seal(folder, settings, start.manifest.architecture, sources, graphs, routes, data, ())


def _fit_graph(
    data: Dataset, settings: TrainSettings, start: Start | None, folder: Path, name: str
) -> tuple[Graph, Sequence[str]]:
    """The graph, and what the card should say of it."""
    _report(f"fitting {settings.architecture} to {len(data.train):,} rows, with {len(data.dev):,} held out")
    trained = (
        bootstrap(data.train, data.dev, settings) if settings.bootstrap else fit(data.train, data.dev, settings, start)
    )
    exported = trained.export(folder)
    if any(data.train.contexts) and not exported.uses_context and not start:
        _report(f"{settings.architecture} does not read the parent's text; --architecture transformer does")
    graph = Graph((folder / GRAPH).rename(folder / name), exported.spec(trained.heads))
    _check(graph, trained, exported.tolerance, data.dev)
    return graph, exported.notes


def _check(graph: Graph, trained: Trained, tolerance: float, dev: Examples) -> None:
    rows = dev.select(np.arange(0, len(dev), -(-len(dev) // _CHECKED_ROWS)))
    served, fitted = (probability(m.logits(rows.texts, rows.contexts).astype(np.float64)) for m in (graph, trained))
    gap = float(np.abs(served - fitted).mean())
    if not gap <= tolerance:
        raise DeadpanError(f"the exported graph strays from the trained model by {gap:.3f}, so no bundle was written")
    _report(f"the graph agrees with the trained model to {gap:.4f}")


def _first_stages(behind: Sequence[Bundle], routes: Sequence[str]) -> dict[str, str]:
    """Each route's fast graph."""
    for bundle in behind:
        if list(bundle.manifest.checksums) != [GRAPH]:
            raise DeadpanError(f"--behind needs ngrams bundles, and {bundle.folder} is not one")
    firsts = {route: _borrowed_name(bundle) for bundle in behind for route in bundle.manifest.routes}
    if len(firsts) < sum(len(bundle.manifest.routes) for bundle in behind):
        raise DeadpanError("two --behind bundles serve the same route; name only one of them")
    if behind and (missing := sorted(set(routes) - firsts.keys())):
        raise DeadpanError(f"no --behind bundle serves {missing[0]}; name one that does")
    return firsts


def _borrowed_name(bundle: Bundle) -> str:
    return f"{min(bundle.manifest.routes)}-fast.onnx"


def _seal(
    folder: Path,
    settings: TrainSettings,
    architecture: str,
    sources: Iterable[Source],
    graphs: dict[str, Graph],
    routes: dict[str, RouteSpec],
    data: Dataset,
    notes: Sequence[str],
) -> str:
    held_out = {name: (score(routes[name].stages, graphs, dev := data.dev_of(name)), dev) for name in settings.route}
    for name in settings.route:
        if routes[name].thresholds.invert >= NEVER:
            _report(f"{name} inverts only marked posts: it needs {FEWEST_SINCERE} held-out sincere rows, or --sincere")
    for name in settings.served_routes(choose_routes(ModelSettings.model_validate({}))):
        spec = routes.get(name) or routes[name.partition("-")[0]]
        routes[name] = spec.model_copy(update={"implied": name not in settings.route})
    manifest = Manifest(
        profile="fast" if architecture == "ngrams" else "accurate",
        architecture=architecture,
        sources=tuple(dict.fromkeys(sources)),
        graphs={name: graph.spec for name, graph in graphs.items()},
        routes=routes,
    )
    about = [settings.about.read_text(encoding="utf-8-sig").strip()] if settings.about else []
    card = write_card(settings.out.name, manifest, held_out, [*about, data.summary(), *notes])
    seal(folder, manifest, card)
    return card


def _report(message: str) -> None:
    print(message, file=sys.stderr)
