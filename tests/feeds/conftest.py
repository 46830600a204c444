import json
from types import SimpleNamespace

import pytest

from deadpan.cli.main import main
from deadpan.feeds.settings import PipelineSettings
from deadpan.pipeline import Pipeline


@pytest.fixture(scope="session")
def pipeline():
    return Pipeline(PipelineSettings(profile="fast"))


@pytest.fixture(scope="session")
def enriching():
    return Pipeline(PipelineSettings(profile="fast", mode="enrich"))


@pytest.fixture
def make_pipeline():
    made = []

    def make(**options):
        made.append(Pipeline(PipelineSettings(profile="fast", **options), lambda topic: f"{topic}-flags"))
        return made[-1]

    yield make
    for one in made:
        one.close()


@pytest.fixture
def score(capsysbinary, tmp_path):
    """Run `deadpan score` in this process, on a file of `content` if that is given."""

    def run(*arguments, content=None, name="posts.jsonl"):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
            arguments = (tmp_path / name, *arguments)
        status = main(["score", "--profile", "fast", *map(str, arguments)])
        output, errors = capsysbinary.readouterr()
        return SimpleNamespace(status=status, lines=list(map(json.loads, output.splitlines())), errors=errors.decode())

    return run


@pytest.fixture
def topics(kafka):
    """An input topic and fresh names for the rest, as options of `deadpan run`."""
    names = {option: kafka.name(option) for option in ("output", "dead_letter", "group")}
    return {"topics": kafka.topic(), **names}
