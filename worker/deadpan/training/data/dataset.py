"""All the rows of one training run, each in its role."""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from deadpan.records.tags import parse_tag
from deadpan.training.data.rows import (
    read_examples,
    read_model_labelled,
    read_polarities,
    require_both_classes,
    split,
    without,
)
from deadpan.training.train_settings import TrainSettings
from deadpan.tuning.card import literal, table
from deadpan.tuning.corpus_terms import corpus_rows, has_both_classes
from deadpan.tuning.examples import Examples

FEWEST_OF_A_CLASS = 5


@dataclass(frozen=True)
class Dataset:
    train: Examples
    dev: Examples
    sincere: Sequence[Examples]
    """Samples of posts to leave alone. With none, the sincere rows of `dev` serve."""
    feeds: Sequence[Examples]
    traffic: Sequence[Examples]
    polarities: Examples

    @classmethod
    def read(cls, settings: TrainSettings) -> Self:
        train = _in_languages(read_examples(settings.files, settings), settings.route, report=True)
        require_both_classes(train, settings.files, FEWEST_OF_A_CLASS)
        if settings.dev:
            dev = _in_languages(read_examples(settings.dev, settings), settings.route)
            require_both_classes(dev, settings.dev, 2)
        else:
            train, dev = split(train, settings.seed)
        sincere, feeds, traffic = (
            [read_examples([path], settings.unlabelled(), "ignored") for path in paths]
            for paths in (settings.sincere, settings.feed, settings.traffic)
        )
        train = without(train, [dev, *sincere])
        require_both_classes(train, [f"{path} (less the held-out rows)" for path in settings.files], 2)
        if settings.distil:
            train += _in_languages(read_model_labelled(settings.distil), settings.route)
        return cls(train, dev, sincere, feeds, traffic, read_polarities(settings.polarity))

    def dev_of(self, route: str) -> Examples:
        """The rows tagged with the route itself if there are enough, else those of its language, else all."""
        tagged = _tagged(self.dev, route)
        if has_both_classes(tagged.irony, fewest=30):
            return tagged
        spoken = _matching(self.dev, [route])
        return spoken if has_both_classes(spoken.irony, fewest=2) else self.dev

    def traffic_of(self, route: str) -> Examples:
        """Ordinary posts of the route itself if there are enough, else of its language, else the held-out rows."""
        first, *rest = _samples_of(self.traffic, route) or _samples_of(self.feeds, route) or [self.dev_of(route)]
        tagged = _tagged(spoken := sum(rest, first), route)
        return tagged if len(tagged) >= 200 else spoken

    def guards_of(self, route: str) -> list[Examples]:
        """The samples of which the cautious thresholds must leave nearly all alone."""
        dev = self.dev_of(route)
        return (_samples_of(self.sincere, route) or [dev.select(dev.irony == 0)]) + _samples_of(self.feeds, route)

    def polarities_of(self, route: str) -> Examples:
        return _matching(self.polarities, [route])

    def summary(self) -> str:
        roles = [("fitting", self.train), ("held out", self.dev)]
        roles += [("sincere sample", rows) for rows in self.sincere] + [("feed sample", rows) for rows in self.feeds]
        rows = [
            [literal(Path(corpus).name), role, f"{len(members):,}"]
            for role, examples in roles
            for corpus, members in corpus_rows(examples.corpora).items()
        ]
        return "## Data\n\n" + table(["File", "Use", "Rows"], rows)


def _tagged(examples: Examples, route: str) -> Examples:
    return examples.select(np.array([str(parse_tag(lang)) == route for lang in examples.langs], dtype=bool))


def _matching(examples: Examples, routes: Collection[str]) -> Examples:
    languages = {route.partition("-")[0] for route in routes}
    tags = map(parse_tag, examples.langs)
    return examples.select(np.array([tag is None or tag.lang in languages for tag in tags], dtype=bool))


def _in_languages(examples: Examples, routes: Collection[str], report: bool = False) -> Examples:
    """Leave out rows tagged with another language, unless that is all of them."""
    kept = _matching(examples, routes)
    if report and len(kept) < len(examples):
        outcome = "left out" if len(kept) else "used all the same, as there are no others"
        print(f"{len(examples) - len(kept):,} rows are tagged with another language and {outcome}", file=sys.stderr)
    return kept if len(kept) else examples


def _samples_of(samples: Sequence[Examples], route: str) -> list[Examples]:
    return [rows for sample in samples if len(rows := _matching(sample, [route]))]
