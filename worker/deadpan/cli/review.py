"""`deadpan review`: joins the review page, which knows nothing of Kafka, to a topic or a file."""

import contextlib
import sys
import threading
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from deadpan.classify.settings import ModelSettings
from deadpan.feeds.settings import ReadSettings
from deadpan.files.columns import TextColumnSettings
from deadpan.kafka.settings import ConnectionSettings, TopicName
from deadpan.settings import POSITIONAL, Unused

DEFAULT_PORT = 8060


class Options(ConnectionSettings, TextColumnSettings, ReadSettings, ModelSettings):
    """Label posts in your browser, from a worker's review topic or from a file. It resumes where it stopped."""

    file: Annotated[Path | None, POSITIONAL] = Field(None, description="Posts, in any file that `score` reads.")
    review_topic: TopicName | None = Field(None, description="The worker's review topic, if no file is given.")
    labels: Path = Field(Path("labels.jsonl"), description="The file that labels are appended to.")
    port: int | None = Field(
        None, ge=0, le=65535, description=f"The page's port, or 0 for any. Default: {DEFAULT_PORT} if it is free."
    )

    @model_validator(mode="after")
    def _input_and_output_are_sound(self) -> Self:
        if not self.file and not self.review_topic:
            raise ValueError("name a file of posts, or the worker's --review-topic")
        if self.labels.suffix.lower() not in (".jsonl", ".ndjson"):
            raise ValueError("--labels is written as JSON Lines; end its name in .jsonl")
        if self.file and self.file.resolve() == self.labels.resolve():
            raise ValueError("--labels is the file of posts itself; name another")
        return self

    def unused(self) -> Unused:
        yield from super().unused()
        if self.file:
            yield ("review_topic", *ConnectionSettings.model_fields), "with a file"
            yield from self.unused_for([self.file])
        else:
            reading = (*TextColumnSettings.model_fields, *ReadSettings.model_fields)
            yield ("sensitivity", "invert_risk", *reading), "with a topic"


def main(options: Options) -> int:
    import asyncio

    from deadpan.classify.classifier import Classifier
    from deadpan.review import sources
    from deadpan.review.labels import LabelFile
    from deadpan.review.server import listen, serve
    from deadpan.review.session import Session

    classifier = Classifier(options)
    ports = (DEFAULT_PORT, 0) if options.port is None else (options.port,)
    with listen(*ports) as listener, contextlib.closing(LabelFile(options.labels)) as labels:
        if options.file:
            from deadpan.files.tables import scan_rows

            source = sources.from_rows(scan_rows(options.file, options), classifier, labels)
        else:
            from deadpan.kafka.monitoring import logs
            from deadpan.kafka.tools.reader import follow

            logs.silence()
            source = sources.from_topic(follow(options, str(options.review_topic)), labels)
        asyncio.run(serve(Session(labels, classifier), source, listener, _announce))
        print(f"{options.labels} holds {len(labels):,} labels.")
    return 0


def _announce(address: str) -> None:
    print(f"Label posts at {address} and press Ctrl-C here when you have finished.", flush=True)
    if sys.stdout.isatty():
        import webbrowser

        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
