"""From labelled files to a bundle: read, split, fit, export, check, calibrate, write."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.bundle import GRAPH, name_bundle, new_bundle, seal
from deadpan.classify.graph import Graph
from deadpan.classify.heads import HEADS, Head
from deadpan.classify.manifest import Calibration, GraphSpec, Manifest, RouteSpec, Stage
from deadpan.classify.route import run_stages
from deadpan.classify.verdicts import probability
from deadpan.errors import DeadpanError
from deadpan.training.architectures import Exported, Trained, fit
from deadpan.training.cascade import add_first_stages
from deadpan.training.data.dataset import Dataset
from deadpan.training.papers.bootstrap import bootstrap
from deadpan.training.train_settings import TrainSettings
from deadpan.tuning.calibration import fit_calibration
from deadpan.tuning.card import HeldOut, write_card
from deadpan.tuning.corpus_terms import base_rate, has_both_classes
from deadpan.tuning.examples import Examples
from deadpan.tuning.thresholds import fit_thresholds
from deadpan.tuning.weights import Polarities, fit_weights

_CHECKED_ROWS = 500


class _RememberingGraph(Graph):
    """Calibration asks about the same rows several times, and a transformer is slow to answer."""

    def __init__(self, path: Path, spec: GraphSpec) -> None:
        super().__init__(path, spec)
        self._known: dict[tuple[str, str | None], NDArray[np.float32]] = {}

    def logits(self, texts: Sequence[str], contexts: Sequence[str | None] | None = None) -> NDArray[np.float32]:
        posts = list(zip(texts, contexts or [None] * len(texts), strict=True))
        new = list(dict.fromkeys(post for post in posts if post not in self._known))
        answers = super().logits([text for text, _ in new], [context for _, context in new])
        self._known.update(zip(new, answers, strict=True))
        return np.array([self._known[post] for post in posts], dtype=np.float32).reshape(-1, len(self.spec.outputs))


def train(settings: TrainSettings) -> str:
    """Write the bundle, and return its card."""
    with new_bundle(settings.out) as folder:
        data = Dataset.read(settings)
        _report(f"fitting {settings.architecture} to {len(data.train):,} rows, with {len(data.dev):,} held out")
        trained = (bootstrap if settings.bootstrap else fit)(data.train, data.dev, settings)
        exported = trained.export(folder)
        graph = _checked_graph(folder, trained, exported, data.dev)
        if any(data.train.contexts) and not exported.uses_context:
            _report(f"{settings.architecture} does not read the parent's text; --architecture transformer does")

        _report("calibrating")
        graphs = {GRAPH: graph}
        stages = {route: [_first_stage(graph, data.dev_of(route), route, settings)] for route in settings.route}
        if settings.behind:
            stages = add_first_stages(stages, graphs, data, settings, folder)
        routes, held_out = _finish_routes(stages, graphs, data)
        manifest = Manifest(
            profile="fast" if settings.architecture == "ngrams" else "accurate",
            architecture=settings.architecture,
            graphs={name: graph.spec for name, graph in graphs.items()},
            routes=routes,
        )
        about = [settings.about.read_text(encoding="utf-8-sig").strip()] if settings.about else []
        card = write_card(settings.out.name, manifest, held_out, [*about, data.summary(), *exported.notes])
        seal(folder, manifest, card)
    return card


def _checked_graph(folder: Path, trained: Trained, exported: Exported, dev: Examples) -> Graph:
    spec = GraphSpec(
        encoding=exported.encoding,
        encoding_options=dict(exported.encoding_options),
        outputs=tuple(trained.heads),
        uses_context=exported.uses_context,
    )
    graph = _RememberingGraph(folder / GRAPH, spec)
    rows = dev.select(np.arange(0, len(dev), -(-len(dev) // _CHECKED_ROWS)))
    served, fitted = (probability(m.logits(rows.texts, rows.contexts).astype(np.float64)) for m in (graph, trained))
    gap = float(np.abs(served - fitted).mean())
    if not gap <= exported.tolerance:
        raise DeadpanError(f"the exported graph strays from the trained model by {gap:.3f}, so no bundle was written")
    _report(f"the graph agrees with the trained model to {gap:.4f}")
    return graph


def _first_stage(graph: Graph, dev: Examples, route: str, settings: TrainSettings) -> Stage:
    """A route gets the heads that it has labels for, and keeps those of the bundle that it started from."""
    outputs = graph.logits(dev.texts, dev.contexts)
    start = settings.start_from and name_bundle(settings.start_from)
    heads: dict[Head, Calibration] = {}
    if start and route in start.manifest.routes:
        heads |= start.manifest.routes[route].stages[0].heads
    elif settings.distil and "praise" in graph.spec.outputs:
        heads["praise"] = Calibration(output="praise")  # Only its ranking is used, so it can do without labels here.
    for column, head in enumerate(HEADS):
        if head in graph.spec.outputs and (head == "irony" or has_both_classes(dev.labels[:, column], fewest=2)):
            heads[head] = fit_calibration(head, dev, outputs[:, graph.spec.outputs.index(head)])
    return Stage(graph=GRAPH, heads=heads)


def _finish_routes(
    stages: Mapping[str, Sequence[Stage]], graphs: Mapping[str, Graph], data: Dataset
) -> tuple[dict[str, RouteSpec], dict[str, HeldOut]]:
    routes, held_out = {}, {}
    for route, steps in stages.items():
        dev = data.dev_of(route)
        known = data.polarities_of(route)
        logits, known_logits, *sincere = (
            run_stages(steps, graphs.__getitem__, rows.texts, rows.contexts)
            for rows in (dev, known, *data.guards_of(route))
        )
        if len(known):
            literal, intended, _ = known.labels.astype(np.float64).T
            polarities = Polarities(known_logits, literal, intended, np.ones(len(known)))
        else:
            polarities = Polarities.assumed(logits[dev.irony == 1], np.concatenate(sincere))
        thresholds = fit_weights(fit_thresholds(logits, dev, sincere), polarities)
        routes[route] = RouteSpec(stages=tuple(steps), thresholds=thresholds, base_rate=round(base_rate(dev.irony), 3))
        held_out[route] = logits, dev.irony
    return routes, held_out


def _report(message: str) -> None:
    print(message, file=sys.stderr)
