"""The `deadpan` command.

A subcommand is a module of this package with an `Options` model and `main(options) -> int`. It imports heavy
libraries inside `main`, so that reading its options is quick.
"""

from importlib import import_module
from types import ModuleType
from typing import NamedTuple


class Command(NamedTuple):
    summary: str
    main_options: tuple[str, ...]
    """Those that its help shows first."""
    acts_for_the_worker: bool = False
    """Whether it also reads the config file's `[run]` table."""
    unshared: tuple[str, ...] = ()
    """Options that mean something else to other commands, so that variables and top-level keys do not set them."""


_WORKER = ("brokers", "topics", "output", "dead_letter", "group")
_NOT_FOR_LABELS = ("topic", "input_format")

COMMANDS = {
    "run": Command("consume posts from Kafka and publish their flags", _WORKER),
    "score": Command(
        "score a file, standard input or one text", ("text", "lang", "out", "text_column", "explain"), unshared=("out",)
    ),
    "demo": Command("run the worker and a sentiment consumer on an embedded broker", ("profile",)),
    "check": Command("try the config, brokers, topics, registry, Redis and bundles", _WORKER, True),
    "replay": Command("put dead letters through again", _WORKER, True),
    "review": Command("label posts in your browser", ("review_topic", "brokers", "labels", "models", "port"), True),
    "train": Command(
        "make a bundle from labelled files",
        ("route", "out", "start_from", "text_column", "label_column"),
        unshared=_NOT_FOR_LABELS,
    ),
    "evaluate": Command(
        "measure bundles on labelled files",
        ("models", "against", "polarity_field", "text_column", "label_column"),
        unshared=_NOT_FOR_LABELS,
    ),
    "calibrate": Command(
        "fit a bundle's thresholds to your own feed",
        ("out", "models", "precision", "flag_rate"),
        unshared=_NOT_FOR_LABELS,
    ),
    "models": Command("list, verify and import bundles", ("models", "route", "out")),
}


def load_command(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
