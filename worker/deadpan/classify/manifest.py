"""What a bundle's `manifest.json` holds."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from deadpan.classify.encodings import Kind
from deadpan.settings import Profile

FORMAT_VERSION = 1

Head = Literal["irony", "sarcasm", "praise"]
HEADS: tuple[Head, ...] = ("irony", "sarcasm", "praise")
"""`sarcasm` is asked only of ironic posts. `praise` is whether a post is sincerely positive."""

RouteName = Annotated[str, StringConstraints(pattern=r"^[a-z]{2,3}(-([A-Z]{2}|\d{3}))?$")]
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


class Stage(_Part):
    graph: FileName
    heads: dict[Head, Calibration]
    between: tuple[float, float] | None = None
    """A later stage sees only the posts whose irony logit so far lies in this range."""
    length_penalty: float = 0
    """Raises the range's lower end by this times the log of a post's length, as long posts cost more to look at."""


class Thresholds(_Part):
    balanced: Probability
    cautious: Probability
    sarcasm: Probability = 0.5
    """On the probability of sarcasm given irony."""
    invert: float
    """A post past `cautious` is inverted if its margin, the irony logit less the praise logit, reaches this."""
    halve: float
    """Short of that it is discounted, more the higher its margin. At this margin its weight is a half."""
    invert_weight: float = Field(ge=-1, lt=0)


class RouteSpec(_Part):
    stages: tuple[Stage, ...] = Field(min_length=1)
    thresholds: Thresholds
    base_rate: float = Field(gt=0, lt=1)
    """The share of ironic posts at which the probabilities are calibrated."""


class Manifest(_Part):
    format_version: Literal[1] = 1
    profile: Profile
    architecture: str
    graphs: dict[FileName, GraphSpec]
    routes: dict[RouteName, RouteSpec]
    checksums: dict[FileName, str] = {}
    """SHA-256 of every file that serving reads."""

    @model_validator(mode="after")
    def _stages_fit_graphs(self) -> Self:
        for name, route in self.routes.items():
            first = route.stages[0]
            if "irony" not in first.heads or first.between is not None:
                raise ValueError(f"the first stage of route {name} must give every post an irony score")
            for stage in route.stages:
                outputs = self.graphs[stage.graph].outputs if stage.graph in self.graphs else ()
                if any(head.output not in outputs for head in stage.heads.values()):
                    raise ValueError(f"route {name} reads an output that {stage.graph} does not have")
        return self
