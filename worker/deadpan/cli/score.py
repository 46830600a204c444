"""`deadpan score`: the worker's job on a file, standard input or one text."""

import io
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self, cast

import orjson
from pydantic import Field, model_validator

from deadpan.classify.settings import ModelSettings
from deadpan.errors import BadRecordError, DeadpanError
from deadpan.feeds.paths import path_to
from deadpan.feeds.reading import posts_of
from deadpan.feeds.settings import FeedSettings, LanguageTag, ReadSettings
from deadpan.files.columns import TextColumnSettings
from deadpan.files.documents import record_batches
from deadpan.pipeline_settings import PipelineSettings
from deadpan.records.post import Post
from deadpan.settings import POSITIONAL

if TYPE_CHECKING:
    from deadpan.pipeline import Outcome, Pipeline

_TABLE_BATCH = 1024
_TOPIC = "file"

_Batch = list[tuple[int, bytes | Post | BadRecordError]]


class Options(TextColumnSettings, ReadSettings):
    """Print a flag for each post, as JSON Lines. The exit status is 1 if any record was rejected."""

    file: Annotated[Path | None, POSITIONAL] = Field(
        None, description="JSON Lines, JSON, CSV, TSV or a workbook. Default: JSON Lines on standard input."
    )
    text: str | None = Field(None, description="Score this one text.")
    lang: LanguageTag | None = Field(
        None, description="The language (en, es-MX) of --text, or of posts that declare none. Default: detect it."
    )
    country: str | None = Field(None, description="The country of --text, such as MX.")
    context: str | None = Field(None, description="The text that --text answers.")
    topic: str | None = Field(None, description="Read the records by this topic's [feeds] table in the config.")
    explain: bool = Field(False, description="Add the words that moved each score.")

    @model_validator(mode="after")
    def _one_input(self) -> Self:
        if self.text is not None and self.file is not None:
            raise ValueError("give --text or FILE, not both; quote a text of several words")
        if self.text is None and (self.country or self.context):
            raise ValueError("--country and --context describe --text; in a file, each post carries its own")
        return self


def main(options: Options) -> int:
    from deadpan.pipeline import LocalRecord, Outcome, Pipeline

    feed = _feed(options)
    # Only the options for reading carry over: a config shared with the worker must not send a file's flags to Redis.
    models = options.model_dump(include=set(ModelSettings.model_fields))
    pipeline = Pipeline(PipelineSettings(**models, feeds={_TOPIC: feed}))
    status = 0
    for batch in _batches(options, feed):
        good = [LocalRecord(line, value, _TOPIC) for line, value in batch if not isinstance(value, BadRecordError)]
        outcomes = iter(pipeline.process(good))
        lines: list[bytes] = []
        for line, value in batch:
            outcome = Outcome("bad", str(value)) if isinstance(value, BadRecordError) else next(outcomes)
            if outcome.kind != "flagged":
                status |= outcome.kind == "bad"
                lines.append(_unscored(outcome, line))
            elif options.explain:
                lines += _explained(pipeline, outcome)
            else:
                lines += [cast(bytes, flag) for _, flag in outcome.messages]
        unwritten = b"\n".join(lines) + b"\n"
        while unwritten:  # Under PYTHONUNBUFFERED, a signal can cut a write short.
            unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
        sys.stdout.buffer.flush()
    return status


def _feed(options: Options) -> FeedSettings:
    feed = options.feed(options.topic or "")
    columns = {"text": options.text_column, "id": options.id_column, "context": options.context_column}
    changes: dict[str, object] = {field: (path_to(name),) for field, name in columns.items() if name and name != field}
    if options.lang:
        changes["default_lang"] = options.lang
    return feed.model_copy(update=changes)


def _batches(options: Options, feed: FeedSettings) -> Iterator[_Batch]:
    if options.text is not None:
        yield [(1, Post(options.text, lang=options.lang, country=options.country, context=options.context))]
        return
    from deadpan.files.tables import BadRow, is_table, scan_rows

    path = None if options.file == Path("-") else options.file
    if path and feed.format == "json" and is_table(path):
        rows = scan_rows(path, options)
        while batch := list(islice(rows, _TABLE_BATCH)):
            yield [(row.number, BadRecordError(row.cause) if isinstance(row, BadRow) else row.post) for row in batch]
        return
    with path.open("rb") if path else cast(io.BufferedReader, sys.stdin.buffer) as stream:
        try:
            yield from cast(Iterator[_Batch], record_batches(stream, options.file_encoding, feed.format == "json"))
        except UnicodeError:
            raise DeadpanError(f"the input is not {options.file_encoding}; check --file-encoding") from None


def _unscored(outcome: "Outcome", line: int) -> bytes:
    status = "rejected" if outcome.kind == "bad" else "ignored"
    return orjson.dumps({"id": None, "status": status, "reason": outcome.reason, "line": line})


def _explained(pipeline: "Pipeline", outcome: "Outcome") -> Iterator[bytes]:
    from deadpan.classify.explain import explain

    for post, flag in zip(posts_of(outcome.reading or []), outcome.flags, strict=True):
        yield orjson.dumps(vars(flag) | {"explanation": explain(pipeline.classifier, post)})
