"""What every set of options has in common."""

from collections.abc import Callable, Iterable, Iterator

from pydantic import BaseModel, ConfigDict, ValidationError

POSITIONAL = "positional"
"""In a field's `Annotated`, makes it a positional argument."""

Unused = Iterator[tuple[Iterable[str], str]]
"""Names of options, and the words that finish "does nothing ...", such as "without --redis"."""


class Settings(BaseModel):
    """A subclass's `title`, as in `class RedisSettings(Settings, title="Redis")`, heads its options in `--help`."""

    # The models of the commands that do not run are never built, which keeps start-up short.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def unused(self) -> Unused:
        """The options that have no effect beside the others. The command line refuses them."""
        yield from ()


def describe(error: ValidationError, spell: Callable[[str], str] = str) -> str:
    """One line that names each wrong field and never repeats a value, which may be a secret or a post."""
    problems = []
    for problem in error.errors(include_input=False):
        place = ".".join(spell(str(part)) if depth == 0 else str(part) for depth, part in enumerate(problem["loc"]))
        cause = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{place}: {cause}" if place else cause)
    return "; ".join(problems)
