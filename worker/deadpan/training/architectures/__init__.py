"""The trainable architectures. Each module offers `fit(train, dev, settings) -> Trained`.

Ours also take a `start`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.encodings import Kind
from deadpan.classify.manifest import GraphSpec
from deadpan.training.settings import PAPERS, FitSettings
from deadpan.tuning.examples import Examples


@dataclass(frozen=True)
class Exported:
    """What `model.onnx` needs in order to be served, and what the card should say of it."""

    encoding: Kind
    encoding_options: Mapping[str, Any]
    uses_context: bool = False
    tolerance: float = 0.01
    """How far, on average, the graph's probabilities may stray from the trained model's."""
    notes: Sequence[str] = field(default_factory=tuple)
    """Markdown paragraphs or tables for the card."""

    def spec(self, heads: Sequence[str]) -> GraphSpec:
        options = dict(self.encoding_options)
        return GraphSpec(
            encoding=self.encoding, encoding_options=options, outputs=tuple(heads), uses_context=self.uses_context
        )


class Trained(Protocol):
    @property
    def heads(self) -> Sequence[str]:
        """Names of the columns of `logits`: `irony` first, then any others of `HEADS`."""

    def logits(self, texts: Sequence[str], contexts: Sequence[str | None]) -> NDArray[np.float32]:
        """The trained model's own answer, not the graph's: a row for each text."""

    def export(self, folder: Path) -> Exported:
        """Write `model.onnx`, whose one output is `logits`, and any file that its encoding reads."""


@dataclass(frozen=True)
class Start:
    """A graph of an existing bundle, whose weights a model starts from."""

    path: Path
    spec: GraphSpec


def fit(train: Examples, dev: Examples, settings: FitSettings, start: Start | None = None) -> Trained:
    package = "papers" if settings.architecture in PAPERS else "architectures"
    module = import_module(f"deadpan.training.{package}.{settings.architecture}")
    trained: Trained = module.fit(train, dev, settings, start) if start else module.fit(train, dev, settings)
    return trained
