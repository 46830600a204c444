"""The Python interface."""

import os
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from pydantic import ValidationError

from deadpan.classify.settings import DEFAULT_RISK, Profile, Sensitivity
from deadpan.errors import BadRecordError, DeadpanError
from deadpan.pipeline import LocalRecord, Pipeline
from deadpan.pipeline_settings import PipelineSettings
from deadpan.records.flag import Flag
from deadpan.settings import describe

_BATCH = 1024

PostLike = str | Mapping[str, Any]


class Detector:
    """Flags posts with the worker's own code. Loads the models once, and may be shared between threads."""

    def __init__(
        self,
        profile: Profile | None = None,
        sensitivity: Sensitivity = "cautious",
        models: str | os.PathLike[str] | None = None,
        *,
        invert_risk: float = DEFAULT_RISK,
        commercial: bool = False,
    ) -> None:
        try:
            settings = PipelineSettings.model_validate(
                {
                    "profile": profile,
                    "sensitivity": sensitivity,
                    "models": models,
                    "invert_risk": invert_risk,
                    "commercial": commercial,
                }
            )
        except ValidationError as error:
            raise DeadpanError(describe(error)) from None
        self._pipeline = Pipeline(settings)

    def score(
        self, post: PostLike, lang: str | None = None, *, country: str | None = None, context: str | None = None
    ) -> Flag:
        """The flag of a text, a post (`{"text": ..., "id": ...}`) or a known feed's payload of one post.

        `lang`, `country` and `context` fill in what a text or a plain post lacks.
        """
        if isinstance(post, list | tuple):
            raise TypeError("score takes one post; for several, call score_many")
        return self._flags([_document(post, {"lang": lang, "country": country, "context": context})], 0)[0]

    def score_many(
        self, posts: Iterable[PostLike], lang: str | None = None, *, country: str | None = None
    ) -> list[Flag]:
        """One flag for each post, in order. Batches make this many times faster than a loop over `score`."""
        if isinstance(posts, str | bytes | Mapping):
            raise TypeError("score_many takes a list of posts; for one, call score")
        defaults = {"lang": lang, "country": country}
        documents = (_document(post, defaults) for post in posts)
        flags: list[Flag] = []
        while batch := list(islice(documents, _BATCH)):
            flags += self._flags(batch, len(flags))
        return flags

    def score_record(self, record: bytes | dict[str, Any] | list[Any]) -> list[Flag]:
        """The flags of a record as it is on a topic: one for a post, several for a page, none for another event."""
        [outcome] = self._pipeline.process([LocalRecord(1, record)])
        if outcome.kind == "bad":
            raise BadRecordError(outcome.reason)
        return list(outcome.flags)

    def _flags(self, documents: list[dict[str, Any]], done: int) -> list[Flag]:
        records = [LocalRecord(number, document) for number, document in enumerate(documents, done + 1)]
        flags = []
        for record, outcome in zip(records, self._pipeline.process(records), strict=True):
            if len(outcome.flags) != 1:
                advice = "" if outcome.kind == "bad" else "; call score_record for it"
                raise BadRecordError(f"post {record.offset}: {outcome.reason or 'a page of posts'}{advice}")
            flags.append(outcome.flags[0])
        return flags


def _document(post: PostLike, defaults: dict[str, str | None]) -> dict[str, Any]:
    document = dict(post) if isinstance(post, Mapping) else {"text": post}
    for name, value in defaults.items():
        if value is not None and document.get(name) is None:
            document[name] = value
    return document
