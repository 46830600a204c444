"""Which bundle serves each route, and a route's way from prepared texts to calibrated logits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.bundle import Bundle, find_bundles, shipped
from deadpan.classify.graph import Graph
from deadpan.classify.heads import COLUMN, HEADS, Logits
from deadpan.classify.manifest import Gate, RouteSpec, Stage, Thresholds
from deadpan.classify.settings import DEFAULT_RISK, ModelSettings, Profile
from deadpan.errors import DeadpanError


@dataclass(frozen=True)
class Route:
    name: str
    bundle: Bundle
    thresholds: Thresholds
    """The bundle's, moved to the `--invert-risk` that was asked for."""

    @cached_property
    def spec(self) -> RouteSpec:
        return self.bundle.manifest.routes[self.name]

    @property
    def profile(self) -> Profile:
        return self.bundle.manifest.profile

    @cached_property
    def model(self) -> str:
        return f"{self.name}/{self.profile}@{self.bundle.version}"

    @cached_property
    def uses_context(self) -> bool:
        return any(self.bundle.manifest.graphs[stage.graph].uses_context for stage in self.spec.stages)

    def logits(self, texts: Sequence[str], contexts: Sequence[str | None]) -> Logits:
        return run_stages(self.spec.stages, self.bundle.graph, texts, contexts)


def run_stages(
    stages: Sequence[Stage], graphs: Callable[[str], Graph], texts: Sequence[str], contexts: Sequence[str | None]
) -> Logits:
    logits = np.full((len(texts), len(HEADS)), np.nan)
    for stage in stages:
        graph = graphs(stage.graph)
        if stage.gates:
            admitted = np.flatnonzero(admits(stage.gates, logits, texts, contexts)).tolist()
            rows: slice | list[int] = admitted
            outputs = graph.logits([texts[row] for row in admitted], [contexts[row] for row in admitted])
        else:
            rows, outputs = slice(None), graph.logits(texts, contexts)
        if not np.isfinite(outputs).all():
            raise ArithmeticError(f"{stage.graph} gave a score that is not a number")
        for head, calibration in stage.heads.items():
            column = COLUMN[head]
            scaled = outputs[:, graph.spec.outputs.index(calibration.output)] * calibration.scale + calibration.bias
            logits[rows, column] = scaled + calibration.carry * logits[rows, column] if calibration.carry else scaled
    return logits


def admits(
    gates: Sequence[Gate], logits: Logits, texts: Sequence[str], contexts: Sequence[str | None]
) -> NDArray[np.bool_]:
    admitted = np.zeros(len(texts), dtype=bool)
    for gate in gates:
        lowest, highest = gate.between
        admitted |= (suspicion(gate, logits, texts, contexts) >= lowest) & (logits[:, COLUMN[gate.head]] <= highest)
    return admitted


def suspicion(gate: Gate, logits: Logits, texts: Sequence[str], contexts: Sequence[str | None]) -> NDArray[np.float64]:
    """How much each post deserves a later stage's time."""
    penalties: NDArray[np.float64] = gate.length_penalty * np.log([len(text) or 1 for text in texts])
    if gate.reply_bonus:
        penalties -= gate.reply_bonus * np.array([bool(context) for context in contexts])
    return logits[:, COLUMN[gate.head]] - penalties


def choose_routes(settings: ModelSettings) -> dict[str, Route]:
    """A team's bundles come first, whatever the profile."""
    bundles = _by_profile(find_bundles(shipped(settings.commercial)), settings.profile)
    if settings.models is not None:
        bundles |= _by_profile(find_bundles(settings.models), settings.profile)
    if settings.commercial:
        for bundle in bundles.values():
            bundle.require_commercial()
    return {name: Route(name, b, _thresholds(b, name, settings.invert_risk)) for name, b in sorted(bundles.items())}


def _thresholds(bundle: Bundle, route: str, risk: float) -> Thresholds:
    thresholds = bundle.manifest.routes[route].thresholds
    if risk == DEFAULT_RISK:
        return thresholds
    if not thresholds.risk_shifts:
        raise DeadpanError(
            f"bundle {bundle.folder} was measured only at a risk of {DEFAULT_RISK}; "
            "leave out --invert-risk, or train it again"
        )
    return thresholds.at_risk(risk)


def _by_profile(bundles: Sequence[Bundle], profile: Profile | None) -> dict[str, Bundle]:
    offered: dict[str, dict[Profile, Bundle]] = {}
    named = {name for bundle in bundles for name, spec in bundle.manifest.routes.items() if not spec.implied}
    for bundle in bundles:
        own = bundle.manifest.profile
        for name, spec in bundle.manifest.routes.items():
            if spec.implied and name in named:
                continue
            if (rival := offered.setdefault(name, {}).setdefault(own, bundle)) is not bundle:
                raise DeadpanError(f"{rival.folder} and {bundle.folder} both serve {name} as {own}; remove one")
    wanted = profile or "accurate"
    return {name: choices.get(wanted) or next(iter(choices.values())) for name, choices in offered.items()}
