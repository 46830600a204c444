"""The ways in which prepared text becomes a graph's inputs. A bundle's manifest names one by its module."""

from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, Protocol

from numpy.typing import NDArray

Kind = Literal["ngrams", "tokens", "characters", "scomodi"]
Inputs = dict[str, NDArray[Any]]


class Encoding(Protocol):
    def encode(self, texts: Sequence[str], contexts: Sequence[str | None]) -> Iterator[Inputs]:
        """The inputs of successive graph runs, which between them cover the texts once, in order."""


def load_encoding(kind: Kind, folder: Path, options: Mapping[str, Any]) -> Encoding:
    """Each module offers `load(folder, **options)`, where `folder` is the bundle's."""
    encoding: Encoding = import_module(f"{__name__}.{kind}").load(folder, **options)
    return encoding
