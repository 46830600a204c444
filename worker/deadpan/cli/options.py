"""Options from arguments, `DEADPAN_*` variables and a TOML file, in that order of precedence.

A command declares its options once, as a frozen pydantic model. Its flags, help and variables come from the fields.
"""

import os
import re
import sys
import tomllib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from deadpan.cli import COMMANDS, load_command
from deadpan.cli.arguments import is_list, parse_arguments, spelling, suggestion
from deadpan.errors import DeadpanError
from deadpan.settings import POSITIONAL, Settings, describe

OptionsT = TypeVar("OptionsT", bound=Settings)

PREFIX = "DEADPAN_"


class _Variables(BaseSettings):
    # Lists are separated by commas here as everywhere, so values are not decoded as JSON.
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, enable_decoding=False, defer_build=True)

    config: str | None = None


def parse_options(model: type[OptionsT], command: str, arguments: Sequence[str]) -> OptionsT:
    fields = model.model_fields
    given, variables = parse_arguments(model, command, arguments), _from_variables(model, command)
    config = given.pop("config", variables.pop("config", None))
    written = _from_file(Path(config), command, fields) if config else {}
    values = written | variables | given
    for name, value in values.items():
        if is_list(fields[name]) and POSITIONAL not in fields[name].metadata:
            values[name] = _split(value)
    try:
        options = model.model_validate(values)
    except ValidationError as error:
        cause = describe(error, lambda name: spelling(name, fields.get(name)))
        places = dict.fromkeys(written, config) | {name: PREFIX + name.upper() for name in variables}
        hidden = {spelling(name, fields[name]): place for name, place in places.items() if name not in given}
        raise DeadpanError(cause + _where_set(cause, hidden)) from None
    # Variables and the file are shared between commands, so only arguments are held to this.
    for names, when in options.unused():
        if ignored := [name for name in names if given.get(name, "") != ""]:
            raise DeadpanError(f"{spelling(ignored[0], fields[ignored[0]])} does nothing {when}; leave it out")
    return options


def _where_set(cause: str, places: Mapping[str, str]) -> str:
    """For the options that an error names, and that the command line does not show."""
    named = dict.fromkeys(word for word in re.findall(r"[\w-]+", cause) if word in places)
    return f" ({', '.join(f'{option} is set in {places[option]}' for option in named)})" if named else ""


def _from_variables(model: type[Settings], command: str) -> dict[str, Any]:
    own = {PREFIX + name.upper() for name in (*model.model_fields, "config")}
    if strangers := {name for name in os.environ if name.startswith(PREFIX) and name.upper() not in own}:
        known = own | {PREFIX + name.upper() for name in _options_of(*COMMANDS)}
        for name in sorted(strangers - known):
            warning = f"{name} is not an option of any command, and is ignored; {suggestion(name, known)}"
            print(f"deadpan {command}: warning: {warning}", file=sys.stderr)
    return _shared(EnvSettingsSource(type("Variables", (model, _Variables), {}))(), command)


def _from_file(path: Path, command: str, fields: Collection[str]) -> dict[str, Any]:
    """Top-level keys reach every command that has them, and a command's own table overrides those."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise DeadpanError(f"cannot read the config file {path}: {error}") from None
    tables = {name: document.pop(name) for name in COMMANDS if isinstance(document.get(name), dict)}
    values = _shared(_snake_case(document, path), command)
    if values.keys() - fields:
        _require_known(values, _options_of(*COMMANDS), f"{path}: no command has an option")
    for name in ("run", command) if COMMANDS[command].acts_for_the_worker else (command,):
        if table := _snake_case(tables.get(name, {}), path):
            _require_known(table, _options_of(name), f"{path}: [{name}] has no option")
        values |= table
    return {name: value for name, value in values.items() if name in fields}


def _shared(values: Mapping[str, Any], command: str) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in COMMANDS[command].unshared}


def _require_known(names: Collection[str], known: set[str], complaint: str) -> None:
    if unknown := [name.replace("_", "-") for name in names if name not in known]:
        advice = suggestion(f"--{unknown[0]}", [spelling(name, None) for name in known])
        raise DeadpanError(f"{complaint} named {unknown[0]!r}; {advice}")


def _options_of(*commands: str) -> set[str]:
    return {name for command in commands for name in load_command(command).Options.model_fields}


def _snake_case(table: dict[str, Any], path: Path) -> dict[str, Any]:
    renamed: dict[str, Any] = {}
    for name, value in table.items():
        if renamed.setdefault(name.replace("-", "_"), value) != value:
            raise DeadpanError(f"{path}: {name} is set twice, once with - and once with _; remove one")
    return renamed


def _split(value: Any) -> Any:
    """Lists may be repeated, separated by commas, or both."""
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        return value
    return [part.strip() for item in items for part in item.split(",") if part.strip()]
