"""Options from arguments, `DEADPAN_*` variables and a TOML file, in that order of precedence.

A command declares its options once, as a frozen pydantic model. Its flags, help and variables come from the fields.
"""

import argparse
import os
import tomllib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_origin

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from deadpan.cli import COMMANDS, load_command
from deadpan.errors import DeadpanError
from deadpan.settings import POSITIONAL, describe

OptionsT = TypeVar("OptionsT", bound=BaseModel)

_ACT_FOR_THE_WORKER = ("check", "replay")


def parse_options(model: type[OptionsT], command: str, arguments: Sequence[str]) -> OptionsT:
    fields = model.model_fields
    given = vars(_parser(model, command).parse_intermixed_args(arguments))
    config = given.pop("config", os.environ.get("DEADPAN_CONFIG"))
    values = _from_file(Path(config), command, fields) if config else {}
    values |= {name: value for name in fields if (value := os.environ.get(f"DEADPAN_{name.upper()}"))}
    values |= given
    for name, value in values.items():
        if name in fields and _is_list(fields[name]) and POSITIONAL not in fields[name].metadata:
            values[name] = _split(value)
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise DeadpanError(describe(error, lambda name: _spelling(name, fields.get(name)))) from None


def _parser(model: type[BaseModel], command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"deadpan {command}",
        description=model.__doc__,
        epilog="Each option can also be set as DEADPAN_<NAME> or in the --config file.",
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    parser.add_argument("--config", metavar="FILE", help="A TOML file of options.")
    for name, field in model.model_fields.items():
        if get_origin(field.annotation) is dict:  # Tables have no spelling as an argument.
            continue
        text = field.description or ""
        if not field.is_required() and field.default not in (None, (), False) and field.default_factory is None:
            text += f" Default: {field.default}."
        text = text.replace("%", "%%")
        if POSITIONAL in field.metadata:
            parser.add_argument(name, nargs="*" if _is_list(field) else "?", help=text)
        elif field.annotation is bool:
            parser.add_argument(_spelling(name, field), action=argparse.BooleanOptionalAction, help=text)
        else:
            parser.add_argument(_spelling(name, field), action="append" if _is_list(field) else "store", help=text)
    return parser


def _from_file(path: Path, command: str, fields: Collection[str]) -> dict[str, Any]:
    """Top-level keys reach every command that has them, and a command's own table overrides those."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise DeadpanError(f"cannot read the config file {path}: {error}") from None
    shared = _snake_case({name: value for name, value in document.items() if not _is_section(name, value)})
    if (strangers := shared.keys() - fields) and (unknown := strangers - _every_option()):
        raise DeadpanError(f"{path}: no command has an option named {min(unknown)!r}; see --help")
    sections = {name: _snake_case(value) for name, value in document.items() if _is_section(name, value)}
    if command in _ACT_FOR_THE_WORKER:
        shared |= sections.get("run", {})
    return {name: value for name, value in shared.items() if name in fields} | sections.get(command, {})


def _every_option() -> set[str]:
    return {name for command in COMMANDS for name in load_command(command).Options.model_fields}


def _is_section(name: str, value: Any) -> bool:
    return name in COMMANDS and isinstance(value, dict)


def _snake_case(table: dict[str, Any]) -> dict[str, Any]:
    return {name.replace("-", "_"): value for name, value in table.items()}


def _split(value: Any) -> Any:
    """Lists may be repeated, separated by commas, or both."""
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        return value
    return [part.strip() for item in items for part in item.split(",") if part.strip()]


def _is_list(field: FieldInfo) -> bool:
    return get_origin(field.annotation) is tuple


def _spelling(name: str, field: FieldInfo | None) -> str:
    return name.upper() if field and POSITIONAL in field.metadata else "--" + name.replace("_", "-")
