"""The `deadpan` command.

A subcommand is a module of this package with an `Options` model and `main(options) -> int`. It imports heavy
libraries inside `main`, so that reading its options is quick.
"""

from importlib import import_module
from types import ModuleType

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


def load_command(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
