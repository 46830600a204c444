"""Puts a slow model behind fast bundles, which then settle the clear cases."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from deadpan.classify.bundle import name_bundle
from deadpan.classify.graph import Graph
from deadpan.classify.manifest import HEADS, Calibration, Stage
from deadpan.classify.route import run_stages
from deadpan.errors import DeadpanError
from deadpan.training.calibration import fit_calibration
from deadpan.training.corpus_terms import base_rate, has_both_classes
from deadpan.training.dataset import Dataset
from deadpan.training.train_settings import TrainSettings

SETTLED_IRONIC = 4.0
"""The logit, about 98%, past which the first stage's word stands."""


def add_first_stages(
    slow: Mapping[str, Sequence[Stage]], graphs: dict[str, Graph], data: Dataset, settings: TrainSettings, folder: Path
) -> dict[str, list[Stage]]:
    """The fast graphs are copied into `folder` and added to `graphs`, so that the bundle stands alone."""
    first = {}
    for bundle in map(name_bundle, settings.behind):
        if list(bundle.manifest.checksums) != ["model.onnx"]:
            raise DeadpanError(f"--behind needs ngrams bundles, and {bundle.folder} is not one")
        name = f"first-{len(graphs)}.onnx"
        shutil.copyfile(bundle.folder / "model.onnx", folder / name)
        graphs[name] = bundle.graph("model.onnx")
        first |= {r: spec.stages[0].model_copy(update={"graph": name}) for r, spec in bundle.manifest.routes.items()}
    if missing := sorted(slow.keys() - first.keys()):
        raise DeadpanError(f"no --behind bundle serves {missing[0]}; name one that does")
    return {
        route: [first[route], _second_stage(first[route], stages[0], graphs, data, route, settings.escalate)]
        for route, stages in slow.items()
    }


def _second_stage(
    first: Stage, slow: Stage, graphs: Mapping[str, Graph], data: Dataset, route: str, share: float
) -> Stage:
    dev = data.dev_of(route)
    ordinary = [text for rows in data.traffic_of(route) for text in rows.texts]
    scores = run_stages([first], graphs.__getitem__, ordinary, [None] * len(ordinary))[:, 0]
    lowest = round(float(np.quantile(scores, 1 - share)), 3)
    so_far = run_stages([first], graphs.__getitem__, dev.texts, dev.contexts)
    graph = graphs[slow.graph]
    outputs = graph.logits(dev.texts, dev.contexts)
    heads = {}
    for head in first.heads.keys() & slow.heads.keys():
        column = HEADS.index(head)
        if head == "irony" or has_both_classes(dev.labels[:, column]):
            output = outputs[:, graph.spec.outputs.index(head)]
            heads[head] = fit_calibration(head, dev, output, so_far[:, column], base_rate(dev.labels[:, column]))
        else:
            heads[head] = Calibration(output=head)
    return Stage(graph=slow.graph, heads=dict(sorted(heads.items())), between=(lowest, SETTLED_IRONIC))
