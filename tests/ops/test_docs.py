"""Runs the examples in README.md and docs/, each page from top to bottom in an empty folder.

A fence's tag says what is done with it:

- `console`: each `$ command` runs, must succeed, and must print the lines below it, where `...` matches anything.
- `python` runs as a script, `pycon` as a doctest, and `py` is only compiled.
- `sh` does not run, but its deadpan options and make targets must exist.
- `toml` must be a config file of real options, and `json` must parse.

With `title="name"`, a block is also saved under that name. localhost:9092 and localhost:6379 become the tests' servers.
review.md needs a worker and a person at work together, so tests/review/test_loop.py runs its `sh` blocks.
"""

import doctest
import json
import os
import re
import subprocess
import sys
import textwrap
import tomllib
from pathlib import Path

import pytest

from deadpan.cli import COMMANDS, load_command

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^( *)```(\w*)([^\n]*)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)

pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def options_of(command):
    return {*load_command(command).Options.model_fields, "config", "help"}


def every_option():
    return set().union(*map(options_of, COMMANDS))


class Folder:
    def __init__(self, path, request):
        self.path, self.request = path, request

    def with_real_servers(self, code):
        if "localhost:9092" in code:
            code = code.replace("localhost:9092", self.request.getfixturevalue("kafka").address)
        if "localhost:6379" in code:
            code = code.replace("localhost:6379", self.request.getfixturevalue("redis_url").split("/")[2])
        return code

    def run(self, *command):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(
            command, cwd=self.path, env=os.environ | {"PATH": path}, text=True, timeout=120, **streams
        )
        assert done.returncode == 0, f"{command[-1]}\n{done.stdout}"
        return done.stdout

    def console(self, code):
        assert code.startswith("$ "), f"a console block starts with a command:\n{code}"
        for command, shown in COMMAND.findall(self.with_real_servers(code)):
            printed = self.run("bash", "-c", command)
            wanted, got = ("".join(text.split()) for text in (shown, printed))
            matches = doctest.OutputChecker().check_output(wanted, got, doctest.ELLIPSIS)
            assert matches or not wanted, f"$ {command}\nThe page shows:\n{shown}\nIt printed:\n{printed}"

    def python(self, code):
        self.run(sys.executable, "-c", self.with_real_servers(code))

    def pycon(self, code):
        (self.path / ".doctest").write_text(self.with_real_servers(code))
        self.run(sys.executable, "-m", "doctest", "-o", "ELLIPSIS", "-o", "NORMALIZE_WHITESPACE", ".doctest")

    def py(self, code):
        compile(code, "a fragment", "exec")

    def sh(self, code):
        code = code.replace("\\\n", " ")
        for command, rest in re.findall(r"(?:^|[|&;] *|bin/|=\S+ +)deadpan +([a-z]+)([^|&;#\n]*)", code, re.MULTILINE):
            assert command in COMMANDS
            named = {name.replace("-", "_") for name in re.findall(r" --([a-z][a-z-]*)", rest)}
            assert {name for name in named if name.removeprefix("no_") not in options_of(command)} == set()
        targets = re.search(r"^\.PHONY:(.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1].split()
        assert set(re.findall(r"(?:^|&& *)make ([a-z]+)", code, re.MULTILINE)) <= set(targets)

    def toml(self, code):
        for name, value in tomllib.loads(code).items():
            own_table = name in COMMANDS and isinstance(value, dict)
            known = options_of(name) if own_table else every_option()
            assert {key.replace("-", "_") for key in (value if own_table else [name])} <= known

    def json(self, code):
        json.loads(code)


@pages
def test_the_examples_do_what_the_page_shows(page, tmp_path, request):
    folder = Folder(tmp_path, request)
    for _, tag, attributes, body in FENCE.findall(page.read_text()):
        code = textwrap.dedent(body)
        if title := re.search(r'title="(.+?)"', attributes):
            (tmp_path / title[1]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / title[1]).write_text(code)
        if tag in ("console", "python", "pycon", "py", "sh", "toml", "json"):
            getattr(folder, tag)(code)


@pages
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", FENCE.sub("", page.read_text())):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings}
