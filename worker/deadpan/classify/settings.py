"""The options that choose the models, and how boldly their scores are acted on."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from deadpan.settings import Settings

Profile = Literal["fast", "accurate"]
Sensitivity = Literal["cautious", "balanced"]

DEFAULT_RISK = 0.01
RISKS = (0.002, 0.005, DEFAULT_RISK, 0.02, 0.05)
"""The values of `--invert-risk` that a bundle measures. Those between are interpolated."""


class ModelSettings(Settings, title="models"):
    profile: Profile | None = Field(None, description="fast or accurate. Default: the best that each route offers.")
    sensitivity: Sensitivity = Field(
        "cautious", description="cautious or balanced. Moves `ironic` and `sarcastic`, never `action` or `weight`."
    )
    invert_risk: float = Field(
        DEFAULT_RISK,
        ge=RISKS[0],
        le=RISKS[-1],
        description="The share of sincere praise that may be inverted, from 0.002 to 0.05. More catches more.",
    )
    commercial: bool = Field(False, description="Use only bundles whose terms allow commercial use.")
    models: Path | None = Field(None, description="A folder of your own bundles, used ahead of the shipped ones.")
