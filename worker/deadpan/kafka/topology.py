"""Which topics are read, and which are written."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from deadpan.errors import DeadpanError
from deadpan.kafka.settings import WorkerSettings, checked_topic


@dataclass(frozen=True)
class Topology:
    settings: WorkerSettings
    output_for: Callable[[str], str]
    own_outputs: Collection[str]
    """Those that some input has instead of `settings.output`."""
    enrich: bool

    def __post_init__(self) -> None:
        for name in self.own_outputs:
            try:
                checked_topic(name)
            except ValueError as error:
                raise DeadpanError(f"the output {name!r}: {error}") from None
        if self.settings.dead_letter in (self.settings.output, *self.own_outputs):
            raise DeadpanError(f"{self.settings.dead_letter} is both an output and the dead-letter topic; use two")
        if self.settings.review_topic in (self.settings.output, self.settings.dead_letter, *self.own_outputs):
            raise DeadpanError(f"{self.settings.review_topic} is both the review topic and another output; use two")
        if both := self.written.intersection(self.settings.topics):
            raise DeadpanError(f"{min(both)} is both an input and an output, which would loop; write to another topic")

    @property
    def written(self) -> set[str]:
        return {self.settings.output, *self.own_outputs, *self._side_outputs}

    @property
    def _side_outputs(self) -> set[str]:
        return {name for name in (self.settings.dead_letter, self.settings.review_topic) if name}

    def inputs_among(self, existing: Iterable[str]) -> set[str]:
        pattern = self.settings.topic_pattern
        matches = {name for name in existing if pattern and re.fullmatch(pattern, name) and not name.startswith("__")}
        return {*self.settings.topics, *matches} - self.written

    def outputs_of(self, inputs: Iterable[str]) -> set[str]:
        """With a pattern, a topic that appears later may need any of them."""
        needed = {*self._side_outputs, *map(self.output_for, inputs)}
        return self.written if self.settings.topic_pattern else needed

    def sources_of(self, output: str, inputs: Iterable[str]) -> list[str]:
        return [name for name in inputs if self.output_for(name) == output]

    def is_shared(self, output: str, inputs: Iterable[str]) -> bool:
        """Whether it serves several inputs, or will once another topic matches the pattern."""
        is_open = bool(self.settings.topic_pattern) and output == self.settings.output
        return is_open or len(self.sources_of(output, inputs)) != 1
