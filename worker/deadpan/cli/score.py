"""`deadpan score`: the worker's job on a file, standard input or one text."""

import logging
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self, cast

import msgspec
from pydantic import Field, model_validator

from deadpan.classify.settings import ModelSettings
from deadpan.errors import BadRecordError
from deadpan.feeds.settings import FeedSettings, ReadSettings
from deadpan.files.columns import TextColumnSettings
from deadpan.records.post import Post
from deadpan.records.tags import LanguageTag
from deadpan.settings import POSITIONAL, Unused

if TYPE_CHECKING:
    from deadpan.files.entries import Entry
    from deadpan.files.reader import FileReader
    from deadpan.records.exchange import Outcome
    from deadpan.scoring import Batch, Scored

_STATUS = {"bad": "rejected", "ignored": "ignored"}
_OFF_SCALE = "line %d: %s with --polarity-scale; its flag, and any like it, has no polarity"
_log = logging.getLogger(__name__)


class Options(TextColumnSettings, ReadSettings, ModelSettings):
    """Print a flag for each post, as JSON Lines. The exit status is 1 if any record was rejected."""

    file: Annotated[Path | None, POSITIONAL] = Field(
        None, description="JSON, CSV, TSV, Parquet or a workbook, compressed or not. Default: JSON on standard input."
    )
    out: Path | None = Field(
        None, description="Write the input's columns and the flag's to this .csv, .tsv, .xlsx, .parquet or .jsonl."
    )
    text: str | None = Field(None, description="Score this one text.")
    lang: LanguageTag | None = Field(
        None, description="The language (en, es-MX) of --text, or of posts that declare none. Default: detect it."
    )
    country: str | None = Field(None, description="The country of --text, such as MX.")
    context: str | None = Field(None, description="The text that --text answers.")
    explain: bool = Field(False, description="Add the words that moved each score.")

    @model_validator(mode="after")
    def _one_input(self) -> Self:
        if self.text is not None and self.file is not None:
            raise ValueError("give --text or FILE, not both; quote a text of several words")
        if self.text is None and (self.country or self.context):
            raise ValueError("--country and --context describe --text; in a file, each post carries its own")
        if self.out and self.file and self.out.exists() and self.file.exists() and self.out.samefile(self.file):
            raise ValueError("--out is the input; name a file of its own")
        return self

    def feed(self, topic: str) -> FeedSettings:
        feed = super().feed(topic)
        return feed.model_copy(update={"default_lang": self.lang}) if self.lang else feed

    def unused(self) -> Unused:
        yield from super().unused()
        columns = ["text_column", "id_column", "context_column", "polarity_field", "polarity_scale"]
        if self.text is not None:
            yield [*columns, "sheet", "file_encoding", "input_format", "topic"], "with --text"
        if self.lang:
            yield ["default_lang"], "with --lang"
        if self.topic_feed().format == "text":
            yield columns, "on plain text"
        yield from self.unused_for([self.file] if self.file else [])


def main(options: Options) -> int:
    from deadpan.files.progress import Progress
    from deadpan.files.reader import FileReader
    from deadpan.files.writers.results import write_results
    from deadpan.pipeline import Pipeline
    from deadpan.pipeline_settings import PipelineSettings
    from deadpan.scoring import score_batches

    reader = FileReader(None if options.file == Path("-") else options.file, options, keeps_fields=bool(options.out))
    counts: Counter[str] = Counter()
    with ExitStack() as stack:
        results = options.out and stack.enter_context(write_results(options.out, ["explanation"] * options.explain))
        # Only the models' options carry over: a config shared with the worker must not send a file's flags to Redis.
        pipeline = Pipeline(PipelineSettings(**options.model_dump(include=set(ModelSettings.model_fields))))
        progress = Progress()
        stack.callback(progress.clear)
        for scored in stack.enter_context(closing(score_batches(pipeline, _batches(options, reader), options.explain))):
            if results:
                results.declare(reader.columns)
                results.add(list(_rows(scored)))
            else:
                _print(b"\n".join(_lines(scored, options.explain)) + b"\n")
            for outcome in scored.outcomes:
                counts[outcome.kind] += len(outcome.posts) or 1
                if outcome.out_of_scale and not counts["off scale"]:
                    _log.warning(_OFF_SCALE, outcome.record.offset, outcome.reason)
                counts["off scale"] += outcome.out_of_scale
            if results or not (reader.is_pipe or sys.stdout.isatty()):
                progress.show(counts["flagged"], scored.batch.share_read)
        if results:
            results.declare(reader.columns)
    if complaint := reader.unseen():
        _log.warning("%s", complaint)
    if results:
        others = "".join(f", {counts[kind]:,} {status}" for kind, status in _STATUS.items() if counts[kind])
        print(f"Wrote {options.out}: {counts['flagged']:,} posts{others}", file=sys.stderr)
    return 1 if counts["bad"] else 0


def _batches(options: Options, reader: "FileReader") -> Iterator["Batch"]:
    from deadpan.feeds.reader import Reader
    from deadpan.files.entries import Entry
    from deadpan.scoring import Batch

    if options.text is None:
        for entries in reader.batches():
            yield Batch(entries, reader.share_read(), is_urgent=reader.is_pipe)
        return
    post = Post(options.text, lang=options.lang, country=options.country, context=options.context)
    entry = Entry(1, 0, post, own=[{"text": options.text}])
    try:
        Reader(options.file_feed()).read(post)
    except BadRecordError as error:
        entry.reading = error
    yield Batch([entry])


def _lines(scored: "Scored", explains: bool) -> Iterator[bytes]:
    for entry, outcome in zip(scored.batch.entries, scored.outcomes, strict=True):
        if outcome.kind != "flagged":
            yield msgspec.json.encode(_unscored(entry, outcome))
        elif explains:
            for flag in outcome.flags:
                yield msgspec.json.encode(vars(flag) | {"explanation": next(scored.explanations)})
        else:
            for message in outcome.messages:
                yield cast(bytes, message.value)


def _rows(scored: "Scored") -> Iterator[tuple[Any, dict[str, Any]]]:
    for entry, outcome in zip(scored.batch.entries, scored.outcomes, strict=True):
        if outcome.kind != "flagged":
            unscored = _unscored(entry, outcome)
            yield next(iter(entry.own), {}), unscored | {"reason": f"line {entry.number}: {unscored['reason']}"}
            continue
        for own, flag in zip(entry.own, outcome.flags, strict=True):
            words = next(scored.explanations, None)
            yield own, vars(flag) if words is None else vars(flag) | {"explanation": msgspec.to_builtins(words)}


def _unscored(entry: "Entry", outcome: "Outcome") -> dict[str, Any]:
    reason = f"item {entry.item}: {outcome.reason}" if entry.item else outcome.reason
    return {"id": None, "status": _STATUS[outcome.kind], "reason": reason, "line": entry.number}


def _print(unwritten: bytes) -> None:
    while unwritten:  # Under PYTHONUNBUFFERED, a signal can cut a write short.
        unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
    sys.stdout.buffer.flush()
