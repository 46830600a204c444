"""A command's arguments and its `--help`, made from the fields of its options.

pydantic-settings has a parser too, but it has no groups for flat options, and it reads `--text null` as no text.
"""

import argparse
import difflib
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NoReturn, get_args, get_origin

from pydantic.fields import FieldInfo

from deadpan.cli import COMMANDS
from deadpan.errors import DeadpanError
from deadpan.settings import POSITIONAL, Settings

_MAIN, _OTHER = "main options", "other options"
_PLACEHOLDERS = {Path: "PATH", int: "N", float: "N"}


def parse_arguments(model: type[Settings], command: str, arguments: Sequence[str]) -> dict[str, Any]:
    """Those that were given, by field. `config` is among them."""
    given, strangers = _parser(model, command).parse_known_intermixed_args(arguments, _SetOnce())
    # A stranger's value is not repeated, as it may be a password.
    if unknown := [word.partition("=")[0] for word in strangers if word.startswith("--")]:
        known = [spelling(name, field) for name, field in model.model_fields.items()]
        raise DeadpanError(f"there is no option {unknown[0]}; {suggestion(unknown[0], known)}")
    if strangers:
        raise DeadpanError("too many arguments; quote a value that has spaces, and separate a list with commas")
    return vars(given)


def spelling(name: str, field: FieldInfo | None) -> str:
    return name.upper() if field and POSITIONAL in field.metadata else "--" + name.replace("_", "-")


def suggestion(name: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
    return f"did you mean {close[0]}?" if close else "see --help"


def is_list(field: FieldInfo) -> bool:
    return get_origin(field.annotation) is tuple


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise DeadpanError(f"{message}; see --help")


class _SetOnce(argparse.Namespace):
    """argparse would let an option's last value win in silence."""

    def __setattr__(self, name: str, value: Any) -> None:
        if not isinstance(value, list) and getattr(self, name, value) != value:
            raise DeadpanError(f"{spelling(name, None)} takes one value, and was given two")
        super().__setattr__(name, value)


def _parser(model: type[Settings], command: str) -> argparse.ArgumentParser:
    fields = model.model_fields
    positional = {name: field for name, field in fields.items() if POSITIONAL in field.metadata}
    usage = [f"[{name.upper()}{' ...' * is_list(field)}]" for name, field in positional.items()]
    parser = _Parser(
        prog=f"deadpan {command}",
        usage=" ".join(["%(prog)s", *usage, "[options]"]),
        description=model.__doc__,
        epilog="Each option can also be set as DEADPAN_<NAME> or in the --config file.",
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
        add_help=False,
        formatter_class=lambda prog: argparse.HelpFormatter(prog, max_help_position=32),
    )
    for name, field in positional.items():
        parser.add_argument(name, metavar=name.upper(), nargs="*" if is_list(field) else "?", help=_help(field))
    for title, names in _groups(model, command).items():
        group = parser.add_argument_group(title)
        for name in names:
            option, field = spelling(name, None), fields[name]
            if field.annotation is bool:
                group.add_argument(option, action=argparse.BooleanOptionalAction, help=_help(field))
            else:
                action = "append" if is_list(field) else "store"
                group.add_argument(option, action=action, metavar=_placeholder(field.annotation), help=_help(field))
    group.add_argument("--config", metavar="FILE", help="A TOML file of options.")
    group.add_argument("-h", "--help", action="help", help="Show this help.")
    return parser


def _groups(model: type[Settings], command: str) -> dict[str, list[str]]:
    """An option is listed under the `title` of the class that declares it. Tables have no spelling as an argument."""
    main = [name for name in COMMANDS[command].main_options if name in model.model_fields]
    groups, other = defaultdict(list, {_MAIN: main}), list[str]()
    owners = [owner for owner in model.__mro__ if issubclass(owner, Settings)]
    for name, field in model.model_fields.items():
        if name not in main and POSITIONAL not in field.metadata and get_origin(field.annotation) is not dict:
            owner = next(owner for owner in reversed(owners) if name in owner.model_fields)
            title = None if owner is model else owner.model_config.get("title")
            (groups[title] if title else other).append(name)
    return groups | {_OTHER: other}


def _placeholder(kind: Any) -> str:
    while inner := get_args(kind):  # Of `X | None`, `tuple[X, ...]` and `Annotated[X, ...]`.
        kind = inner[0]
    return _PLACEHOLDERS.get(kind, "VALUE")


def _help(field: FieldInfo) -> str:
    text = field.description or ""
    if not field.is_required() and field.default not in (None, (), False) and field.default_factory is None:
        text += f" Default: {field.default}."
    return text.replace("%", "%%")
