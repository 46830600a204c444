"""One route's stages and thresholds: fitted afresh, or carried over from the bundle that training started from."""

from collections.abc import Mapping, Sequence

import numpy as np

from deadpan.classify.bundle import Bundle
from deadpan.classify.graph import Graph
from deadpan.classify.heads import COLUMN, HEADS, PRAISE, Head, Logits
from deadpan.classify.manifest import Calibration, RouteSpec, Stage, Thresholds
from deadpan.classify.route import run_stages
from deadpan.classify.settings import DEFAULT_RISK
from deadpan.classify.verdicts import DECIMALS, evidence, irony_logits, probability
from deadpan.training.data.dataset import Dataset
from deadpan.training.routes.calibration import fit_calibration, on_feed_scale
from deadpan.training.routes.cascade import confirming, second_stage
from deadpan.tuning.examples import Examples, base_rate, has_both_classes
from deadpan.tuning.thresholds import FEWEST_SINCERE, MOST_FLAGGED, Sincere, fit_thresholds, invert_threshold
from deadpan.tuning.weights import fit_weight

Graphs = Mapping[str, Graph]

_MATCHED_SHARE = 0.05
"""The top of a sincere sample, over which an adapted model's rise is averaged."""


def score(stages: Sequence[Stage], graphs: Graphs, rows: Examples) -> Logits:
    return run_stages(stages, graphs.__getitem__, rows.texts, rows.contexts)


def first_stage(name: str, graph: Graph, dev: Examples) -> Stage:
    """A route gets the heads that it has labels for."""
    outputs = graph.logits(dev.texts, dev.contexts)
    heads: dict[Head, Calibration] = {}
    for head in (head for head in HEADS if head in graph.spec.outputs):
        if head == "irony" or has_both_classes(dev.labels[:, COLUMN[head]], fewest=2):
            heads[head] = fit_calibration(head, dev, outputs[:, graph.spec.outputs.index(head)])
        elif head == "praise":
            heads[head] = Calibration(output=head)  # Only its ranking is used, so it can do without labels here.
    return Stage(graph=name, heads=heads)


def fresh_stages(route: str, names: Sequence[str], graphs: Graphs, data: Dataset, share: float) -> list[Stage]:
    """The first graph sees every post, and any second one that `share` of the text."""
    dev = data.dev_of(route)
    stages = [first_stage(name, graphs[name], dev) for name in names]
    if len(stages) == 2:
        stages[1] = second_stage(stages[0], stages[1], graphs, dev, data.traffic_of(route), share)
    return stages


def fresh_route(name: str, stages: Sequence[Stage], graphs: Graphs, data: Dataset) -> RouteSpec:
    dev, natural, known = data.dev_of(name), data.natural_of(name), data.polarities_of(name)
    dev = dev.select(np.isfinite(dev.irony))
    if len(natural):
        stages = on_feed_scale(stages, score(stages, graphs, natural), natural)
    samples = [Sincere(score(stages, graphs, guard.posts), guard.allowance) for guard in data.guards_of(name)]
    thresholds = fit_thresholds(score(stages, graphs, dev), dev, samples)
    return RouteSpec(
        stages=tuple(confirming(stage, thresholds) for stage in stages),
        thresholds=fit_weight(thresholds, score(stages, graphs, known.posts), known),
        base_rate=round(base_rate((natural if len(natural) else dev).irony), 3),
    )


def adapted_route(name: str, old: RouteSpec, start: Bundle, graphs: Graphs, data: Dataset) -> RouteSpec:
    """A few hundred rows cannot place a 1% threshold, so the inherited ones stay, and can only rise.

    They rise by as much as the scores of the most suspect sincere posts did, or those of the team's own praise.
    """

    def before_and_after(posts: Examples) -> tuple[Logits, Logits]:
        return run_stages(old.stages, start.graph, posts.texts, posts.contexts), score(old.stages, graphs, posts)

    evidence_rise, irony_rise, thresholds = 0.0, 0.0, old.thresholds
    guards, dev = data.guards_of(name), data.dev_of(name)
    for guard in [guard for guard in guards if len(guard.posts) >= FEWEST_SINCERE] or guards:
        before, after = before_and_after(guard.posts)
        evidence_rise = max(evidence_rise, _top(evidence(after)) - _top(evidence(before)))
        irony_rise = max(irony_rise, _top(irony_logits(after)) - _top(irony_logits(before)))
    # Learning a feed's mock praise lifts all of its praise. A few held-out posts show the lift, though not the tail.
    if len(praise := dev.select(dev.labels[:, PRAISE] == 1)):
        before, after = before_and_after(praise)
        evidence_rise = max(evidence_rise, float((evidence(after) - evidence(before)).mean()))
    cautious = np.log(thresholds.cautious) - np.log1p(-min(thresholds.cautious, 1 - 0.1**DECIMALS)) + irony_rise
    thresholds = thresholds.shifted(evidence_rise).model_copy(update={"cautious": float(probability(cautious))})
    for sample in data.samples_of(name):
        thresholds = _tightened(thresholds, score(old.stages, graphs, sample))
    if len((known := data.polarities_of(name)).posts):
        thresholds = fit_weight(thresholds, score(old.stages, graphs, known.posts), known)
    return old.model_copy(update={"thresholds": thresholds})


def _top(values: Logits) -> float:
    return float(np.sort(values)[-max(3, round(len(values) * _MATCHED_SHARE)) :].mean())


def _tightened(thresholds: Thresholds, sample: Logits) -> Thresholds:
    """Within the limits on a sample that the team named."""
    cautious = max(thresholds.cautious, float(np.quantile(probability(irony_logits(sample)), 1 - MOST_FLAGGED)))
    rise = max(0.0, invert_threshold(sample, cautious, DEFAULT_RISK) - thresholds.invert)
    return thresholds.shifted(rise).model_copy(update={"cautious": round(cautious, DECIMALS)})
