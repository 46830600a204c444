"""Puts a slow model behind fast bundles, which then settle the clear cases."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.bundle import GRAPH, name_bundle
from deadpan.classify.graph import Graph
from deadpan.classify.heads import HEADS
from deadpan.classify.manifest import Calibration, Stage
from deadpan.classify.route import run_stages, suspicion
from deadpan.errors import DeadpanError
from deadpan.evaluation.metrics import roc_auc
from deadpan.training.data.dataset import Dataset
from deadpan.training.train_settings import TrainSettings
from deadpan.tuning.calibration import BLEND, fit_calibration
from deadpan.tuning.corpus_terms import has_both_classes
from deadpan.tuning.examples import Examples

SETTLED_IRONIC = 4.0
"""The logit, about 98%, past which the first stage's word stands."""

_LENGTH_PENALTIES = (0.8, 0.4, 0.0)
_AS_GOOD = 0.005
_FIXED_COST_IN_CHARACTERS = 20


def add_first_stages(
    slow: Mapping[str, Sequence[Stage]], graphs: dict[str, Graph], data: Dataset, settings: TrainSettings, folder: Path
) -> dict[str, list[Stage]]:
    """The fast graphs are copied into `folder` and added to `graphs`, so that the bundle stands alone."""
    first: dict[str, Stage] = {}
    for bundle in map(name_bundle, settings.behind):
        if list(bundle.manifest.checksums) != [GRAPH]:
            raise DeadpanError(f"--behind needs ngrams bundles, and {bundle.folder} is not one")
        name = f"first-{len(graphs)}.onnx"
        shutil.copyfile(bundle.folder / GRAPH, folder / name)
        graphs[name] = bundle.graph(GRAPH)
        first |= {r: spec.stages[0].model_copy(update={"graph": name}) for r, spec in bundle.manifest.routes.items()}
    if missing := sorted(slow.keys() - first.keys()):
        raise DeadpanError(f"no --behind bundle serves {missing[0]}; name one that does")
    return {
        route: [first[route], _second_stage(first[route], stages[0], graphs, data, route, settings.share_of(route))]
        for route, stages in slow.items()
    }


def _second_stage(
    first: Stage, slow: Stage, graphs: Mapping[str, Graph], data: Dataset, route: str, share: float
) -> Stage:
    def logits(stages: Sequence[Stage], rows: Examples) -> NDArray[np.float64]:
        return run_stages(stages, graphs.__getitem__, rows.texts, rows.contexts)

    dev, traffic, graph = data.dev_of(route), data.traffic_of(route), graphs[slow.graph]
    so_far, outputs = logits([first], dev), graph.logits(dev.texts, dev.contexts)
    heads = {}
    for column, head in enumerate(HEADS):
        if head in first.heads and head in slow.heads:
            heads[head] = Calibration(output=head, scale=BLEND[0], carry=BLEND[1])
            if head == "irony" or has_both_classes(dev.labels[:, column]):
                output = outputs[:, graph.spec.outputs.index(head)]
                heads[head] = fit_calibration(head, dev, output, so_far[:, column])

    ordinary = logits([first], traffic)[:, 0]
    costs = np.array([len(text) + _FIXED_COST_IN_CHARACTERS for text in traffic.texts])

    def gated(penalty: float) -> Stage:
        suspicions = suspicion(ordinary, traffic.texts, penalty)
        lowest = float(np.quantile(suspicions, 1 - share, weights=costs, method="inverted_cdf"))
        return Stage(graph=slow.graph, heads=heads, between=(round(lowest, 3), SETTLED_IRONIC), length_penalty=penalty)

    # Plain irony tends to be short, so the heaviest penalty is taken unless the held-out rows speak against it.
    stages = [gated(penalty) for penalty in _LENGTH_PENALTIES]
    areas = [roc_auc(dev.irony == 1, logits([first, stage], dev)[:, 0]) for stage in stages]
    return next(stage for stage, area in zip(stages, areas, strict=True) if area >= max(areas) - _AS_GOOD)
