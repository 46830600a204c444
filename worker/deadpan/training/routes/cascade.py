"""Puts a slow model behind a fast one, which then settles the clear cases."""

from collections.abc import Mapping, Sequence

import numpy as np

from deadpan.classify.graph import Graph
from deadpan.classify.heads import COLUMN, IRONY, MOCK_PRAISE, Head, Logits
from deadpan.classify.manifest import Calibration, Gate, Stage, Thresholds
from deadpan.classify.route import admits, run_stages, suspicion
from deadpan.evaluation.metrics import roc_auc
from deadpan.training.routes.calibration import BLEND, fit_calibration
from deadpan.tuning.examples import Examples, has_both_classes

SETTLED_IRONIC = 4.0
"""The logit, about 98%, past which the first stage's word on irony stands."""
NEVER_SETTLED = 100.0
"""Sincere praise can use every word of mock praise, so the first stage alone never inverts."""
MOCK_PRAISE_SHARE = 0.45
"""Of the text that is passed on, how much the mock-praise gate chooses. The irony gate chooses the rest."""
MOST_LOST = 0.04
"""Whatever the share, that gate opens until it turns away only this much of what the slow model would catch."""
REPLY_BONUS = 1.5
BEYOND_RESCUE = 0.12
"""The share of mock praise that looks so sincere that a second opinion could not get it inverted."""

_LENGTH_PENALTIES = (0.8, 0.4, 0.0)
_AS_GOOD = 0.005
_FIXED_COST_IN_CHARACTERS = 20


def confirming(stage: Stage, thresholds: Thresholds) -> Stage:
    """With its mock-praise gate open to every post that the first stage alone would have acted on."""
    lowest = thresholds.invert if thresholds.discount is None else thresholds.discount
    gates = (
        gate.model_copy(update={"between": (min(gate.between[0], lowest), gate.between[1])})
        if gate.head == "mock_praise"
        else gate
        for gate in stage.gates
    )
    return stage.model_copy(update={"gates": tuple(gates)})


def second_stage(
    first: Stage, slow: Stage, graphs: Mapping[str, Graph], dev: Examples, traffic: Examples, share: float
) -> Stage:
    """`slow`, blended with `first`, for the most suspect `share` of the traffic's text."""

    def logits(rows: Examples, *stages: Stage) -> Logits:
        return run_stages([first, *stages], graphs.__getitem__, rows.texts, rows.contexts)

    graph = graphs[slow.graph]
    so_far, outputs = logits(dev), graph.logits(dev.texts, dev.contexts)
    heads: dict[Head, Calibration] = {}
    for head in (head for head in first.heads if head in slow.heads):
        heads[head] = Calibration(output=head, scale=BLEND[0], carry=BLEND[1])
        if head == "irony" or has_both_classes(dev.labels[:, COLUMN[head]]):
            output = outputs[:, graph.spec.outputs.index(head)]
            heads[head] = fit_calibration(head, dev, output, so_far[:, COLUMN[head]])

    ordinary = logits(traffic)
    costs = np.array([len(text) + _FIXED_COST_IN_CHARACTERS for text in traffic.texts])

    def opened(gate: Gate, total: float, *others: Gate) -> Gate:
        """Just wide enough that it and the others pass on `total` between them."""
        suspicions = suspicion(gate, ordinary, traffic.texts, traffic.contexts)
        suspicions[admits(others, ordinary, traffic.texts, traffic.contexts)] = suspicions.max()
        lowest = float(np.quantile(suspicions, 1 - total, weights=costs, method="inverted_cdf"))
        return gate.model_copy(update={"between": (round(lowest, 3), gate.between[1])})

    gates = []
    if "mock_praise" in heads:
        closed = Gate(head="mock_praise", between=(NEVER_SETTLED, NEVER_SETTLED), reply_bonus=REPLY_BONUS)
        gate = opened(closed, share * MOCK_PRAISE_SHARE)
        caught = (dev.mock_praise == 1) & (outputs[:, graph.spec.outputs.index("mock_praise")] > 0)
        if caught.any():
            needed = float(np.quantile(suspicion(gate, so_far, dev.texts, dev.contexts)[caught], MOST_LOST))
            gate = gate.model_copy(update={"between": (round(min(gate.between[0], needed), 3), NEVER_SETTLED)})
        gates.append(gate)
        taken = float(np.average(admits(gates, ordinary, traffic.texts, traffic.contexts), weights=costs))
        share = min(1.0, taken + share * (1 - MOCK_PRAISE_SHARE))

    def gated(penalty: float) -> Stage:
        closed = Gate(head="irony", between=(SETTLED_IRONIC, SETTLED_IRONIC), length_penalty=penalty)
        return Stage(graph=slow.graph, heads=heads, gates=(*gates, opened(closed, share, *gates)))

    # Plain irony tends to be short, so the heaviest penalty is taken unless the held-out rows speak against it.
    stages, known = [gated(penalty) for penalty in _LENGTH_PENALTIES], dev.select(np.isfinite(dev.irony))
    areas = [roc_auc(known.irony == 1, logits(known, stage)[:, IRONY]) for stage in stages]
    return next(stage for stage, area in zip(stages, areas, strict=True) if area >= max(areas) - _AS_GOOD)


def second_opinion(stages: Sequence[Stage], name: str, graphs: Mapping[str, Graph], dev: Examples, say: float) -> Stage:
    """Another model's word on mock praise. Small models err on different posts, so two are better than either."""
    dev, graph = dev.select(np.isfinite(dev.mock_praise)), graphs[name]
    so_far = run_stages(stages, graphs.__getitem__, dev.texts, dev.contexts)[:, MOCK_PRAISE]
    output = graph.logits(dev.texts, dev.contexts)[:, graph.spec.outputs.index("mock_praise")]
    lowest = round(float(np.quantile(so_far[dev.mock_praise == 1], BEYOND_RESCUE)), 3)
    # Past any false alarm, the word so far stands. It may rest on a sign that this model is blind to, such as case.
    highest = round(float(so_far[dev.mock_praise == 0].max()), 3)
    # Its `say` is not fitted: most held-out mock praise is written, which would favour a model that knows only that.
    alone = fit_calibration("mock_praise", dev, output)
    shares = {"scale": round(say * alone.scale, 4), "bias": round(say * alone.bias, 4), "carry": 1 - say}
    return Stage(
        graph=name,
        heads={"mock_praise": alone.model_copy(update=shares)},
        gates=(Gate(head="mock_praise", between=(lowest, highest)),),
    )
