"""The labels that stand beside a post, in any of their spellings."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, cast, get_args

from deadpan.errors import BadRecordError
from deadpan.files.cells import BLANK, word_of
from deadpan.files.columns import Column, TextColumnSettings, choose_columns, fold, quote
from deadpan.files.formats import CellError
from deadpan.files.rows import Row, Sentiment

_TRUE = {"true", "yes", "verdadero", "vero"}
_FALSE = {"false", "no", "falso"}
_OTHER_COLUMNS = ("sarcasm", "praise", "mock_praise", "model_label", "sentiment", "topic")
_MODEL_LABELS = {"mock praise": (True, True), "irony": (True, False), "none": (False, False), "unsure": (None, None)}
"""What each says of irony, and of mock praise."""


def label_columns(settings: TextColumnSettings, required: bool) -> list[Column]:
    defaults = {"label": ("irony", "label"), **{name: (name,) for name in _OTHER_COLUMNS}}
    return choose_columns(settings, defaults, "label" if required else "", instead=("mock_praise", "model_label"))


class LabelReader:
    """For one file. It remembers the label that means sincere, so that a third is noticed."""

    def __init__(self, positive: str | None, required: bool) -> None:
        self._positive = None if positive is None else _label_name(positive)
        self._negative: str | None = None
        self._required = required

    def fill(self, row: Row, fields: Mapping[str, Any]) -> None:
        irony, sarcasm = self._irony(fields.get("label")), _boolean(fields, "sarcasm")
        mock_praise = _boolean(fields, "mock_praise")
        if irony is False and sarcasm:
            raise BadRecordError(
                "marked sarcastic but not ironic, though sarcasm is a kind of irony; "
                "correct the row, or leave the column out with --sarcasm-column ''"
            )
        if irony is False and mock_praise:
            raise BadRecordError("marked as mock praise but not ironic, though that is a kind of irony; correct it")
        irony = mock_praise or irony
        if model_label := _label_name(fields.get("model_label")):
            irony, mock_praise = _with_model_label(model_label, sarcasm or irony, mock_praise)
        elif self._required and irony is None and mock_praise is None:
            raise BadRecordError(
                "no label; fill in `irony` or `mock_praise`, remove the row, or choose another --label-column"
            )
        row.irony, row.sarcasm, row.mock_praise, row.praise = irony, sarcasm, mock_praise, _boolean(fields, "praise")
        if not isinstance(fields.get("topic"), dict | list):  # A feed may have a `topic` of its own.
            row.topic = fold(word_of(fields, "topic") or "").rstrip(".") or None
        if isinstance(value := fields.get("sentiment"), str) and fold(value) in get_args(Sentiment):
            row.sentiment = cast(Sentiment, fold(value))

    def _irony(self, value: Any) -> bool | None:
        name = _label_name(value)
        if name is None:
            return None
        if self._positive is None:
            if name not in ("0", "1"):
                raise BadRecordError(
                    f"the label {quote(str(value))} is not 0, 1, true or false; "
                    "if the labels are two names, give the ironic one with --positive"
                )
            return name == "1"
        if name == self._positive:
            return True
        self._negative = self._negative or name
        if name != self._negative:
            raise BadRecordError(
                f"the label {quote(name)} is neither {quote(self._positive)} (--positive) nor {quote(self._negative)}, "
                "which came earlier; a file may use only two labels"
            )
        return False


def _with_model_label(name: str, irony: bool | None, mock_praise: bool | None) -> tuple[bool | None, bool | None]:
    """A model's label fills in what the other columns leave open, and never contradicts them."""
    if (said := _MODEL_LABELS.get(name.replace("_", " "))) is None:
        raise BadRecordError(f"the model_label {quote(name)} is not one of: {', '.join(_MODEL_LABELS)}")
    irony = said[0] if irony is None else irony
    if mock_praise is None and (irony or not said[1]):
        mock_praise = said[1]
    return irony, mock_praise


def _boolean(fields: Mapping[str, Any], field: str) -> bool | None:
    name = _label_name(fields.get(field))
    if name not in (None, "0", "1"):
        raise BadRecordError(f"the {field} label {quote(str(fields[field]))} is not 0, 1, true, false or empty")
    return None if name is None else name == "1"


def _label_name(value: Any) -> str | None:
    """One spelling for each label: TRUE, 1.0 and 1 are all "1". None for a missing one."""
    return None if value is None or isinstance(value, CellError) else _spelled_once(str(value))


@lru_cache(maxsize=256)
def _spelled_once(value: str) -> str | None:
    name = fold(value)
    if name in BLANK:
        return None
    if name in _TRUE or name in _FALSE:
        return "1" if name in _TRUE else "0"
    try:
        return f"{float(name.replace(',', '.')) + 0.0:.15g}"
    except ValueError:
        return name
