"""One route's way from prepared texts to calibrated logits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.bundle import SHIPPED, Bundle, find_bundles
from deadpan.classify.graph import Graph
from deadpan.classify.manifest import HEADS, RouteSpec, Stage
from deadpan.errors import DeadpanError
from deadpan.settings import ModelSettings, Profile


@dataclass(frozen=True)
class Route:
    name: str
    bundle: Bundle

    @property
    def spec(self) -> RouteSpec:
        return self.bundle.manifest.routes[self.name]

    @property
    def profile(self) -> Profile:
        return self.bundle.manifest.profile

    @property
    def model(self) -> str:
        return f"{self.name}/{self.profile}@{self.bundle.version}"

    @property
    def uses_context(self) -> bool:
        return any(self.bundle.manifest.graphs[stage.graph].uses_context for stage in self.spec.stages)

    def logits(self, texts: Sequence[str], contexts: Sequence[str | None]) -> NDArray[np.float64]:
        return run_stages(self.spec.stages, self.bundle.graph, texts, contexts)


def run_stages(
    stages: Sequence[Stage], graphs: Callable[[str], Graph], texts: Sequence[str], contexts: Sequence[str | None]
) -> NDArray[np.float64]:
    """A column for each of `HEADS`, with NaN where the route lacks the head."""
    logits = np.full((len(texts), len(HEADS)), np.nan)
    for stage in stages:
        graph = graphs(stage.graph)
        if stage.between is None:
            rows: slice | list[int] = slice(None)
            outputs = graph.logits(texts, contexts)
        else:
            suspect = suspicion(logits[:, 0], texts, stage.length_penalty) >= stage.between[0]
            rows = unsure = np.flatnonzero(suspect & (logits[:, 0] <= stage.between[1])).tolist()
            outputs = graph.logits([texts[row] for row in unsure], [contexts[row] for row in unsure])
        if not np.isfinite(outputs).all():
            raise ArithmeticError(f"{stage.graph} gave a score that is not a number")
        for head, calibration in stage.heads.items():
            column = HEADS.index(head)
            scaled = outputs[:, graph.spec.outputs.index(calibration.output)] * calibration.scale + calibration.bias
            logits[rows, column] = scaled + calibration.carry * logits[rows, column] if calibration.carry else scaled
    return logits


def suspicion(irony: NDArray[np.float64], texts: Sequence[str], length_penalty: float) -> NDArray[np.float64]:
    """How much each post deserves a later stage's time."""
    penalties: NDArray[np.float64] = length_penalty * np.log([len(text) or 1 for text in texts])
    return irony - penalties


def choose_routes(settings: ModelSettings) -> dict[str, Route]:
    """A team's bundles come first, whatever the profile."""
    routes = _by_profile(find_bundles(SHIPPED), settings.profile)
    if settings.models is not None:
        routes |= _by_profile(find_bundles(settings.models), settings.profile)
    return dict(sorted(routes.items()))


def _by_profile(bundles: Sequence[Bundle], profile: Profile | None) -> dict[str, Route]:
    offered: dict[str, dict[Profile, Route]] = {}
    for bundle in bundles:
        for name in bundle.manifest.routes:
            route = Route(name, bundle)
            if (rival := offered.setdefault(name, {}).setdefault(route.profile, route)) is not route:
                raise DeadpanError(
                    f"{rival.bundle.folder} and {bundle.folder} both serve {name} as {route.profile}; remove one"
                )
    wanted = profile or "accurate"
    return {name: choices.get(wanted) or next(iter(choices.values())) for name, choices in offered.items()}
