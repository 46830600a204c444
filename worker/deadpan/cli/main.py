"""Finds the subcommand and turns expected failures into one line."""

import argparse
import errno
import os
import sys
from collections.abc import Sequence

from deadpan.cli import COMMANDS, load_command
from deadpan.errors import DeadpanError

TRAIN_EXTRA = {"onnx", "scipy", "sklearn", "torch", "tqdm", "transformers"}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    closed = _fill_closed_streams()
    try:
        try:
            return _run(arguments)
        finally:
            _flush()
    except BrokenPipeError:  # The reader left, as `head` does.
        return 141
    except KeyboardInterrupt:
        return 130
    except DeadpanError as error:
        cause = str(error)
    except OSError as error:
        cause = f"standard {' or '.join(closed)} is closed" if closed and error.errno == errno.EBADF else str(error)
    except ModuleNotFoundError as error:
        if error.name not in TRAIN_EXTRA:
            raise
        cause = f"{error.name} is not installed; install deadpan's train extra: pip install '.[train]' in its checkout"
    print(f"{' '.join(['deadpan', *arguments[:1]])}: {cause}", file=sys.stderr)
    return 2


def _run(arguments: Sequence[str]) -> int:
    parser = _parser()
    chosen = parser.parse_args(arguments[:1])
    if chosen.version:
        from importlib.metadata import version

        print(f"deadpan {version('deadpan')}")
        return 0
    if chosen.command is None:
        parser.print_help(sys.stderr)
        return 2
    from deadpan.cli.options import parse_options

    module = load_command(chosen.command)
    return int(module.main(parse_options(module.Options, chosen.command, arguments[1:])))


def _parser() -> argparse.ArgumentParser:
    commands = "\n".join(f"  {name:<10} {command.summary}" for name, command in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="deadpan",
        usage="deadpan COMMAND [options]",
        description=f"Irony and sarcasm flags for sentiment pipelines.\n\ncommands:\n{commands}",
        epilog="`deadpan COMMAND --help` lists a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", nargs="?", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS)
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    return parser


def _fill_closed_streams() -> list[str]:
    """Python leaves a closed stream as None. Input and output are opened the wrong way, so that using them fails."""
    closed = []
    if sys.stdin is None:
        sys.stdin = os.fdopen(os.open(os.devnull, os.O_WRONLY))
        closed.append("input")
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
        closed.append("output")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    return closed


def _flush() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        # Or Python would complain again while flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
