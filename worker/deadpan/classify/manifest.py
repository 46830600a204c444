"""What a bundle's `manifest.json` holds."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from deadpan.classify.encodings import Kind
from deadpan.classify.heads import Head
from deadpan.classify.settings import Profile
from deadpan.records.tags import route_name

FORMAT_VERSION = 2

RouteName = Annotated[str, AfterValidator(route_name)]
FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]
Probability = Annotated[float, Field(ge=0, le=1)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class GraphSpec(_Part):
    encoding: Kind
    encoding_options: dict[str, Any]
    outputs: tuple[str, ...]
    """Names of the columns of the graph's `logits`."""
    uses_context: bool = False


class Calibration(_Part):
    """A head's logit becomes `scale * output + carry * (its logit so far) + bias`."""

    output: str
    scale: float = 1
    carry: float = 0
    bias: float = 0


class Gate(_Part):
    """Admits the posts whose logit so far, on this head, lies in a range."""

    head: Head
    between: tuple[float, float]
    length_penalty: float = 0
    """Raises the range's lower end by this times the log of a post's length, as long posts cost more to look at."""
    reply_bonus: float = 0
    """Lowers it for a post with a parent, which the earlier stage did not read."""


class Stage(_Part):
    graph: FileName
    heads: dict[Head, Calibration]
    gates: tuple[Gate, ...] = ()
    """The stage sees the posts that any of these admits. With none, it sees all."""


class Thresholds(_Part):
    """`balanced`, `cautious` and `sarcasm` are probabilities. The rest are on the scale of `verdicts.evidence`."""

    balanced: Probability
    cautious: Probability
    sarcasm: Probability = 0.5
    """On the probability of sarcasm given irony."""
    invert: float
    discount: float | None
    """Short of `invert`, a post is discounted from here up. None sets no lower end."""
    halve: float
    """Where a discounted post's weight is a half."""
    invert_weight: float = Field(ge=-1, lt=0)
    risk_shifts: tuple[tuple[float, float], ...] = ()
    """For rising shares of sincere praise inverted, how far `invert` must move to give that share."""

    def shifted(self, shift: float) -> Self:
        """With all that decides `action` and `weight` moved together."""
        moved = {name: getattr(self, name) for name in ("invert", "discount", "halve")}
        return self.model_copy(update={name: round(at + shift, 4) for name, at in moved.items() if at is not None})

    def at_risk(self, risk: float) -> Self:
        risks, shifts = zip(*self.risk_shifts, strict=True)
        return self.shifted(float(np.interp(np.log(risk), np.log(risks), shifts)))


class RouteSpec(_Part):
    stages: tuple[Stage, ...] = Field(min_length=1)
    thresholds: Thresholds
    base_rate: float = Field(gt=0, lt=1)
    """The share of ironic posts at which the probabilities are calibrated."""
    implied: bool = False
    """A variant that came with its language. A bundle that was made for the variant itself goes first."""

    @property
    def heads(self) -> tuple[Head, ...]:
        return tuple(self.stages[0].heads)


class Source(_Part):
    """Data or pretrained weights that a bundle learned from."""

    name: str
    terms: str
    """As their makers state them."""
    commercial: bool
    """Whether those terms are known to allow commercial use."""


UNKNOWN_SOURCE = Source(name="data that a format 1 bundle did not record", terms="unknown", commercial=False)


class Manifest(_Part):
    format_version: Literal[2] = 2
    profile: Profile
    architecture: str
    sources: tuple[Source, ...] = Field(min_length=1)
    graphs: dict[FileName, GraphSpec]
    routes: dict[RouteName, RouteSpec]
    checksums: dict[FileName, str] = {}
    """SHA-256 of every file that serving reads."""

    @property
    def commercial(self) -> bool:
        return all(source.commercial for source in self.sources)

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, stored: Any) -> Any:
        if not isinstance(stored, dict) or stored.get("format_version", 2 if "sources" in stored else 1) != 1:
            return stored
        try:
            routes = {name: _route_from_format_1(route) for name, route in stored["routes"].items()}
        except (AttributeError, KeyError, TypeError):
            raise ValueError("its routes are not those of format 1") from None
        return stored | {"format_version": 2, "sources": [UNKNOWN_SOURCE], "routes": routes}

    @model_validator(mode="after")
    def _stages_fit_graphs(self) -> Self:
        for name, route in self.routes.items():
            if "irony" not in route.heads or route.stages[0].gates:
                raise ValueError(f"the first stage of route {name} must give every post an irony score")
            for stage in route.stages:
                outputs = self.graphs[stage.graph].outputs if stage.graph in self.graphs else ()
                if any(head.output not in outputs for head in stage.heads.values()):
                    raise ValueError(f"route {name} reads an output that {stage.graph} does not have")
        return self


def _route_from_format_1(route: dict[str, Any]) -> dict[str, Any]:
    """There, a stage had one gate, on irony, and every flagged post was at least discounted."""
    stages = []
    for stage in map(dict, route["stages"]):
        between, penalty = stage.pop("between", None), stage.pop("length_penalty", 0)
        gates = [{"head": "irony", "between": between, "length_penalty": penalty}] if between else []
        stages.append(stage | {"gates": gates})
    return route | {"stages": stages, "thresholds": route["thresholds"] | {"discount": None}}
