import importlib.metadata
import json
import re
import subprocess
import sys

import pytest

from deadpan.cli import COMMANDS, load_command
from deadpan.cli.options import parse_options
from deadpan.errors import DeadpanError

TEXT = ("score", "--text", "Grazie mille")
SCORE = (*TEXT, "--config", "deadpan.toml")


def profile(finished):
    return json.loads(finished.out)["model"].partition("@")[0]


def test_arguments_beat_variables_which_beat_the_commands_table_then_the_file(command, tmp_path, monkeypatch):
    config = tmp_path / "deadpan.toml"
    config.write_text('profile = "accurate"\ndead-letter = "only the worker reads this"\n[score]\nprofile = "fast"\n')
    assert profile(command(*SCORE)) == "it/fast"
    monkeypatch.setenv("DEADPAN_PROFILE", "accurate")
    assert profile(command(*SCORE)) == "it/accurate"
    assert profile(command(*SCORE, "--profile", "fast")) == "it/fast"
    monkeypatch.setenv("DEADPAN_PROFILE", "")
    monkeypatch.setenv("DEADPAN_CONFIG", "deadpan.toml")
    config.write_text('\ufeffprofile = "fast"\n[models]\n', encoding="utf-8")
    assert profile(command(*TEXT)) == "it/fast"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('profil = "fast"', "no command has an option named 'profil'; did you mean --profile?"),
        ('profile = "quick"', "--profile: Input should be 'fast' or 'accurate'"),
        ('[score]\nbrokers = "kafka"', "[score] has no option named 'brokers'"),
        ('default-lang = "it"\ndefault_lang = "es"', "default_lang is set twice"),
        ('[feeds.reviews]\ntxet = "body"', "--feeds.reviews.txet"),
        ('file = "posts.csv"', "give --text or FILE, not both"),
        ("profile = ", "cannot read the config file"),
    ],
)
def test_a_wrong_setting_is_one_line_that_names_the_file(command, tmp_path, content, cause):
    (tmp_path / "deadpan.toml").write_text(content)
    refusal = command(*SCORE).refusal
    assert cause in refusal
    assert "deadpan.toml" in refusal


@pytest.mark.parametrize("name", [name for name, command in COMMANDS.items() if command.acts_for_the_worker])
@pytest.mark.parametrize("line", ['sasl-mechanism = "telepathy"', 'sasl-mechanisms = "PLAIN"'])
def test_commands_that_act_for_the_worker_read_its_table(command, tmp_path, name, line):
    (tmp_path / "deadpan.toml").write_text(f"[run]\n{line}")
    assert "--sasl-mechanism" in command(name, "--config", "deadpan.toml").refusal


def test_a_wrong_variable_is_named_and_a_misspelt_one_gets_a_warning(command, monkeypatch):
    monkeypatch.setenv("DEADPAN_SASL_PASWORD", "hunter2")
    monkeypatch.setenv("DEADPAN_REDIS_TTL", "the worker's")
    finished = command(*TEXT, "--profile", "fast")
    assert profile(finished) == "it/fast"
    assert finished.err == (
        "deadpan score: warning: DEADPAN_SASL_PASWORD is not an option of any command, and is ignored; "
        "did you mean DEADPAN_SASL_PASSWORD?\n"
    )
    monkeypatch.setenv("DEADPAN_PROFILE", "quick")
    assert "(--profile is set in DEADPAN_PROFILE)" in command(*TEXT).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((*TEXT, "--text", "Bravo"), "--text takes one value, and was given two"),
        ((*TEXT, "--explain", "--no-explain"), "--explain takes one value, and was given two"),
        ((*SCORE, "--config=other.toml"), "--config takes one value, and was given two"),
        (("score", "a.csv", "b.csv"), "too many arguments; quote a value that has spaces"),
        (("run", "--sasl-pasword", "hunter2"), "there is no option --sasl-pasword; did you mean --sasl-password?"),
        (("score", "a.csv", "--file-encoding", "idna"), "--file-encoding: not a known encoding"),
        (("run", "--topics"), "argument --topics: expected one argument; see --help"),
    ],
)
def test_wrong_arguments_get_one_line(command, arguments, cause):
    assert command(*arguments).refusal.startswith(f"deadpan {arguments[0]}: {cause}")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("check", "--redis-ttl", 5), "--redis-ttl does nothing without --redis"),
        (("check", "--registry-username", "me"), "--registry-username does nothing without --registry"),
        (("check", "--enrich-field", "tone"), "--enrich-field does nothing without --mode enrich"),
        ((*TEXT, "--text-column", "body"), "--text-column does nothing with --text"),
        (("score", "a.parquet", "--input-format", "text"), "--input-format does nothing with a workbook or Parquet"),
        (("evaluate", "a.csv", "--sheet", "one"), "--sheet does nothing without a workbook"),
        (("evaluate", "a.csv", "--polarity-scale", "stars"), "--polarity-scale does nothing without --polarity-field"),
    ],
)
def test_an_argument_that_would_be_ignored_is_refused_but_not_a_shared_variable(arguments, cause, monkeypatch):
    name, *rest, option, value = map(str, arguments)
    model, field = load_command(name).Options, option[2:].replace("-", "_")
    with pytest.raises(DeadpanError, match=cause):
        parse_options(model, name, [*rest, option, value])
    monkeypatch.setenv(f"DEADPAN_{field.upper()}", value)
    assert str(getattr(parse_options(model, name, rest), field)) == value


def test_the_version_is_the_packages(command):
    assert command("--version").out == f"deadpan {importlib.metadata.version('deadpan')}\n"


def help_groups(command, name):
    parts = re.split(r"^(\w[^\n]*):$", command(name, "--help").out, flags=re.MULTILINE)[1:]
    options = (re.findall(r"^  (--[\w-]+)", body, re.MULTILINE) for body in parts[1::2])
    return dict(zip(parts[::2], options, strict=True))


def test_the_workers_help_starts_with_the_five_options_that_everyone_needs(command):
    assert next(iter(help_groups(command, "run").values())) == [
        *("--brokers", "--topics", "--output", "--dead-letter", "--group")
    ]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_each_option_once(command, name):
    listed = [option[2:].replace("-", "_") for group in help_groups(command, name).values() for option in group]
    unlisted = {"feeds", "file", "files", "task", "sources"}
    assert sorted(listed) == sorted({*load_command(name).Options.model_fields, "config"} - unlisted)


@pytest.mark.parametrize(
    ("line", "status", "complaint"),
    [
        ("score --profile fast <&-", 2, "deadpan score: standard input is closed\n"),
        ("score --profile fast --text Bravo <&- >/dev/null 2>&-", 0, ""),
        ("models >&-", 2, "deadpan models: standard output is closed\n"),
        ("--version >/dev/full", 2, "deadpan --version: [Errno 28] No space left on device\n"),
    ],
)
def test_a_closed_stream_gets_no_traceback(line, status, complaint):
    done = subprocess.run(["sh", "-c", f'"$0" -m deadpan {line}', sys.executable], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (status, complaint)
