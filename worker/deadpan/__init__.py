"""Irony and sarcasm flags for sentiment pipelines."""

from typing import TYPE_CHECKING, Any

from deadpan.errors import BadRecordError, DeadpanError
from deadpan.records.flag import Flag
from deadpan.records.polarity import PolarityError, adjust_polarity

if TYPE_CHECKING:
    from deadpan.detector import Detector

__all__ = ["BadRecordError", "DeadpanError", "Detector", "Flag", "PolarityError", "adjust_polarity"]


def __getattr__(name: str) -> Any:
    # A consumer that only applies flags should not load onnxruntime.
    if name == "Detector":
        from deadpan.detector import Detector

        return Detector
    raise AttributeError(f"module 'deadpan' has no attribute {name!r}")
