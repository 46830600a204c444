"""The `command` fixture."""

import json
from dataclasses import dataclass

import pytest

from deadpan.cli.main import main


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def refusal(self):
        assert self.status == 2
        assert self.err.count("\n") == 1, self.err
        return self.err


@pytest.fixture
def command(capfd, tmp_path, monkeypatch):
    """Runs deadpan in this process, which spares each test the imports, and in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capfd.readouterr()
        status = main([str(argument) for argument in arguments])
        return Finished(status, *capfd.readouterr())

    return run
