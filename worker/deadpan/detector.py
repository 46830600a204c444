"""The Python interface."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from deadpan.classify.settings import DEFAULT_RISK, Profile, Sensitivity
from deadpan.errors import BadRecordError, DeadpanError
from deadpan.files.frames import builtin, frame_records, is_frame, nested_builtins
from deadpan.pipeline import Pipeline
from deadpan.pipeline_settings import PipelineSettings
from deadpan.records.exchange import Outcome, Record
from deadpan.records.flag import Flag
from deadpan.records.post import PolarityScale
from deadpan.settings import describe

_BATCH = 1024

PostLike = str | Mapping[str, Any] | None


class Detector:
    """Flags posts with the worker's own code. Loads the models once, may be shared between threads, and pickles."""

    def __init__(
        self,
        profile: Profile | None = None,
        sensitivity: Sensitivity = "cautious",
        models: str | os.PathLike[str] | None = None,
        *,
        invert_risk: float = DEFAULT_RISK,
        commercial: bool = False,
        polarity_field: str | None = None,
        polarity_scale: PolarityScale = "signed",
    ) -> None:
        options = {
            "profile": profile,
            "sensitivity": sensitivity,
            "models": None if models is None else Path(models).absolute(),  # A copy may run in another folder.
            "invert_risk": invert_risk,
            "commercial": commercial,
            "polarity_field": polarity_field,
            "polarity_scale": polarity_scale,
        }
        try:
            self._settings = PipelineSettings.model_validate(options)
        except ValidationError as error:
            raise DeadpanError(describe(error)) from None
        self._options = tuple(options.items())
        self._pipeline = Pipeline(self._settings)

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the options travel, with the bundles' checksums, so that retrained bundles are loaded afresh."""
        return _copy, (self._options, tuple(self._pipeline.models.items()))

    def score(
        self, post: PostLike, lang: str | None = None, *, country: str | None = None, context: str | None = None
    ) -> Flag:
        """The flag of a text, a post (`{"text": ..., "id": ...}`), a data frame's row or a feed's payload of one post.

        `lang`, `country` and `context` fill in what a text or a plain post lacks.
        """
        if type(post) is not str and _is_several(post):
            raise TypeError("score takes one post; for several, call score_many")
        outcome = self._inspect(1, _document(post, lang, country, context))
        self._pipeline.finish((outcome,))
        return _only_flag(outcome)

    def score_many(
        self,
        posts: Iterable[PostLike] | Any,
        lang: str | None = None,
        *,
        country: str | None = None,
        text_column: str = "text",
    ) -> list[Flag]:
        """One flag for each post, or for each row of a data frame, in order. It is faster than a loop over `score`."""
        if isinstance(posts, str | bytes | Mapping):
            raise TypeError("score_many takes a list of posts; for one, call score")
        if is_frame(posts):
            posts = frame_records(posts, text_column, self._settings.polarity_field)
        elif text_column != "text":
            raise TypeError("text_column names a column of a data frame; give texts, or posts with a `text`")
        outcomes: Iterator[Outcome] = (
            self._inspect(number, _document(post, lang, country, None)) for number, post in enumerate(posts, 1)
        )
        flags: list[Flag] = []
        while batch := list(islice(outcomes, _BATCH)):
            self._pipeline.finish(batch)
            flags += map(_only_flag, batch)
        return flags

    def score_record(self, record: bytes | dict[str, Any] | list[Any]) -> list[Flag]:
        """The flags of a record as it is on a topic: one for a post, several for a page, none for another event."""
        outcome = self._inspect(1, record)
        if outcome.kind == "bad":
            raise BadRecordError(outcome.reason)
        self._pipeline.finish((outcome,))
        return list(_flags(outcome))

    def _inspect(self, number: int, value: Any) -> Outcome:
        outcome = self._pipeline.inspect(Record(number, value))
        if outcome.kind == "bad" and isinstance(value, dict | list):
            # numpy's types are seldom nested, and looking for them would cost every payload.
            return self._pipeline.inspect(Record(number, nested_builtins(value)))
        return outcome


@lru_cache(maxsize=4)  # A pool sends a copy with every task.
def _copy(options: tuple[tuple[str, Any], ...], _models: object) -> Detector:
    return Detector(**dict(options))


def _is_several(post: object) -> bool:
    return (isinstance(post, list | tuple) and not hasattr(post, "_asdict")) or is_frame(post)


def _document(post: Any, lang: Any, country: Any, context: Any) -> dict[str, Any]:
    if type(post) is str:
        document = {"text": post}
    else:
        row = post._asdict() if isinstance(post, tuple) and hasattr(post, "_asdict") else post
        is_row = isinstance(row, Mapping) or hasattr(row, "to_dict")
        document = {name: builtin(value) for name, value in row.items()} if is_row else {"text": builtin(post)}
    for name, value in (("lang", lang), ("country", country), ("context", context)):
        if value is not None and document.get(name) is None:
            document[name] = builtin(value)
    return document


def _only_flag(outcome: Outcome) -> Flag:
    if len(outcome.flags) != 1:
        advice = "" if outcome.kind == "bad" else "; call score_record for it"
        raise BadRecordError(f"post {outcome.record.offset}: {outcome.reason or 'a page of posts'}{advice}")
    return _flags(outcome)[0]


def _flags(outcome: Outcome) -> Sequence[Flag]:
    if outcome.out_of_scale:
        warnings.warn(f"{outcome.reason} (polarity_scale)", stacklevel=3)
    return outcome.flags
