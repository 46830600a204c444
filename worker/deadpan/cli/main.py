"""Finds the subcommand and turns expected failures into one line.

A subcommand is a module of this package with an `Options` model and `main(options) -> int`. It imports heavy
libraries inside `main`, so that reading its options is quick.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from deadpan.cli.options import parse_options
from deadpan.errors import DeadpanError

COMMANDS = {
    "run": "consume posts from Kafka and publish their flags",
    "score": "score a file, standard input or one text",
    "demo": "run the worker and a sentiment consumer on an embedded broker",
    "check": "try the config, brokers, topics, registry, Redis and bundles",
    "replay": "put dead letters through again",
    "train": "make a bundle from labelled files",
    "evaluate": "measure bundles on labelled files",
    "calibrate": "fit a bundle's thresholds to your own feed",
    "models": "list, verify and import bundles",
}
TRAIN_EXTRA = {"onnx", "scipy", "sklearn", "torch", "tqdm", "transformers"}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    command = _parser().parse_args(arguments[:1]).command
    module = import_module(f"deadpan.cli.{command}")
    try:
        return int(module.main(parse_options(module.Options, command, arguments[1:], _every_option)))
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


def _every_option() -> set[str]:
    names = set(COMMANDS)
    for command in COMMANDS:
        names.update(import_module(f"deadpan.cli.{command}").Options.model_fields)
    return names
