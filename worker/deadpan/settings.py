"""What every set of options has in common, and the options that choose the models."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

POSITIONAL = "positional"
"""In a field's `Annotated`, makes it a positional argument."""

Profile = Literal["fast", "accurate"]
Sensitivity = Literal["cautious", "balanced"]


class Settings(BaseModel):
    # The models of the commands that do not run are never built, which keeps start-up short.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class ModelSettings(Settings):
    profile: Profile | None = Field(None, description="fast or accurate. Default: the best that each route offers.")
    sensitivity: Sensitivity = Field(
        "cautious", description="cautious or balanced. Moves `ironic` and `sarcastic`, never `action` or `weight`."
    )
    models: Path | None = Field(None, description="A folder of your own bundles, used ahead of the shipped ones.")


def describe(error: ValidationError, spell: Callable[[str], str] = str) -> str:
    """One line that names each wrong field and never repeats a value, which may be a secret or a post."""
    problems = []
    for problem in error.errors(include_input=False):
        place = ".".join(spell(str(part)) if depth == 0 else str(part) for depth, part in enumerate(problem["loc"]))
        cause = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{place}: {cause}" if place else cause)
    return "; ".join(problems)
