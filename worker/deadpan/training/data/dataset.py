"""All the rows of one training run, each in its role."""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.heads import PRAISE
from deadpan.records.tags import parse_tag
from deadpan.training.data.rows import (
    read_examples,
    read_polarities,
    read_taught,
    require_both_classes,
    split,
    without,
)
from deadpan.training.data.written import written
from deadpan.training.settings import TrainSettings
from deadpan.tuning.card import literal, table
from deadpan.tuning.examples import Examples, has_both_classes, joined
from deadpan.tuning.weights import Polarities

FEWEST_OF_A_CLASS = 5
WRITTEN_ALLOWANCE = 3.0
"""Written praise borrows the words of mock praise on purpose, so more of it may be touched: under 3% inverted."""


class Guard(NamedTuple):
    """Posts of which the thresholds must leave nearly all alone."""

    posts: Examples
    allowance: float = 1


@dataclass(frozen=True)
class Dataset:
    train: Examples
    dev: Examples
    sincere: Sequence[Examples] = ()
    """Samples of posts to leave alone. With none, the sincere rows of `dev` serve."""
    feeds: Sequence[Examples] = ()
    traffic: Sequence[Examples] = ()
    natural: Examples = field(default_factory=lambda: Examples.of([]))
    """Labelled rows in a feed's own mix, at which to calibrate. With none, `dev` sets the base rate."""
    polarities: Polarities = field(default_factory=lambda: read_polarities([]))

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
        train = train.at_corpus_odds() + _in_languages(read_taught(settings.distil), settings.route)
        return cls(train, dev.at_corpus_odds(), sincere, feeds, traffic, polarities=read_polarities(settings.polarity))

    def dev_of(self, route: str) -> Examples:
        """The rows tagged with the route itself if there are enough, else those of its language, else all."""
        tagged, spoken = _tagged(self.dev, route), _matching(self.dev, [route])
        if has_both_classes(tagged.irony, fewest=30):
            # Rows that are there only for the other heads serve every variant.
            return tagged.select(np.isfinite(tagged.irony)) + spoken.select(np.isnan(spoken.irony))
        return spoken if has_both_classes(spoken.irony, fewest=2) else self.dev

    def traffic_of(self, route: str) -> Examples:
        """Ordinary posts of the route itself if there are enough, else of its language, else the held-out rows."""
        spoken = joined(_samples_of(self.traffic, route) or _samples_of(self.feeds, route) or [self.dev_of(route)])
        tagged = _tagged(spoken, route)
        return tagged if len(tagged) >= 200 else spoken

    def samples_of(self, route: str) -> list[Examples]:
        """The sincere samples and feed samples that were named."""
        return _samples_of([*self.sincere, *self.feeds], route)

    def guards_of(self, route: str) -> list[Guard]:
        dev, ours = self.dev_of(route), written("dev", route.partition("-")[0])
        own = [] if _samples_of(self.sincere, route) else [dev.select(dev.irony == 0)]
        guards = [Guard(posts) for posts in own + self.samples_of(route)]
        praise = ours.select(
            (ours.labels[:, PRAISE] == 1) & np.array([not parent for parent in ours.contexts], dtype=bool)
        )
        return [*guards, Guard(praise, WRITTEN_ALLOWANCE)] if len(praise) else guards

    def natural_of(self, route: str) -> Examples:
        return _matching(self.natural, [route])

    def polarities_of(self, route: str) -> Polarities:
        known, own = self.polarities, _speaks(self.polarities.posts, [route])
        return Polarities(known.posts.select(own), known.literal[own], known.intended[own])

    def summary(self) -> str:
        roles = [("fitting", self.train), ("held out", self.dev), ("calibration", self.natural)]
        roles += [("sincere sample", rows) for rows in self.sincere] + [("feed sample", rows) for rows in self.feeds]
        rows = [
            [literal(Path(corpus).name), role, f"{len(members):,}"]
            for role, examples in roles
            for corpus, members in examples.by_corpus().items()
        ]
        return "## Data\n\n" + table(["File", "Use", "Rows"], rows)


def _tagged(examples: Examples, route: str) -> Examples:
    return examples.select(np.array([str(parse_tag(lang)) == route for lang in examples.langs], dtype=bool))


def _speaks(examples: Examples, routes: Collection[str]) -> NDArray[np.bool_]:
    languages = {route.partition("-")[0] for route in routes}
    return np.array([tag is None or tag.lang in languages for tag in map(parse_tag, examples.langs)], dtype=bool)


def _matching(examples: Examples, routes: Collection[str]) -> Examples:
    return examples.select(_speaks(examples, routes))


def _in_languages(examples: Examples, routes: Collection[str], report: bool = False) -> Examples:
    """Leave out rows tagged with another language, unless that is all of them."""
    kept = _matching(examples, routes)
    if report and len(kept) < len(examples):
        outcome = "left out" if len(kept) else "used all the same, as there are no others"
        print(f"{len(examples) - len(kept):,} rows are tagged with another language and {outcome}", file=sys.stderr)
    return kept if len(kept) else examples


def _samples_of(samples: Sequence[Examples], route: str) -> list[Examples]:
    return [rows for sample in samples if len(rows := _matching(sample, [route]))]
