"""Finds the subcommand and turns expected failures into one line."""

import argparse
import os
import sys
from collections.abc import Sequence

from deadpan.cli import COMMANDS, load_command
from deadpan.cli.options import parse_options
from deadpan.errors import DeadpanError

TRAIN_EXTRA = {"onnx", "scipy", "sklearn", "torch", "tqdm", "transformers"}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    command = _parser().parse_args(arguments[:1]).command
    module = load_command(command)
    try:
        return int(module.main(parse_options(module.Options, command, arguments[1:])))
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again while flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (DeadpanError, OSError) as error:
        cause = str(error)
    except ModuleNotFoundError as error:
        if error.name not in TRAIN_EXTRA:
            raise
        cause = f"{error.name} is not installed; install deadpan's train extra: pip install '.[train]' in its checkout"
    print(f"deadpan {command}: {cause}", file=sys.stderr)
    return 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="deadpan",
        description="Irony and sarcasm flags for sentiment pipelines.",
        epilog="\n".join(f"  {name:<10} {summary}" for name, summary in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of the commands below")
    return parser
