"""The figures that matter most: what becomes of mock praise and of sincere praise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from deadpan.classify.verdicts import INVERT, Verdicts
from deadpan.errors import DeadpanError
from deadpan.evaluation import metrics
from deadpan.evaluation.labels import Labels
from deadpan.evaluation.metrics import Column, Estimate
from deadpan.files.tables import Row
from deadpan.records.polarity import PolarityError, adjust_polarity
from deadpan.records.post import PolarityScale

TITLES = {
    "mock_praise_inverted": "Mock praise inverted",
    "sincere_praise_inverted": "Sincere praise inverted",
    "false_praise_left": "False praise left",
    "mock_praise_positive_before": "Mock praise read as positive, before",
    "mock_praise_positive_after": "Mock praise read as positive, after",
}


@dataclass(frozen=True)
class Share(Estimate):
    rows: int
    """How many it is a share of."""


class Tally(NamedTuple):
    """A share is of the rows `among`, and counts those that are also `hits`."""

    among: Column
    hits: Column


Headline = dict[str, Share]


def tallies(rows: Sequence[Row], labels: Labels, verdicts: Verdicts) -> dict[str, Tally]:
    """By the names in `TITLES`. Those about sentiment are there only if some row holds one."""
    inverted = verdicts.action == INVERT
    found = {
        "mock_praise_inverted": Tally(labels.mock_praise, inverted),
        "sincere_praise_inverted": Tally(labels.praise, inverted),
    }
    if (rated := np.array([has_polarity(row) for row in rows])).any():
        before, after = np.zeros((2, len(rows)), dtype=bool)
        for row in np.flatnonzero(rated).tolist():
            before[row], after[row] = (_is_positive(rows[row], weight) for weight in (1, verdicts.weight[row]))
        found["false_praise_left"] = Tally(labels.feigned & before, after)
        found["mock_praise_positive_before"] = Tally(labels.mock_praise & rated, before)
        found["mock_praise_positive_after"] = Tally(labels.mock_praise & rated, after)
    return found


def headline(found: dict[str, Tally], labels: Labels, chosen: Column, resamples: int) -> Headline:
    """Of the `chosen` rows."""
    return {name: _share(hits, among & chosen, labels, resamples) for name, (among, hits) in found.items()}


def has_polarity(row: Row) -> bool:
    value = row.post.polarity
    return value is not None and value == value and bool(str(value).strip())


def _share(hits: Column, among: Column, labels: Labels, resamples: int) -> Share:
    share = metrics.estimate_share(hits[among], labels.stands_for[among], resamples)
    return Share(share.value, share.low, share.high, int(among.sum()))


def _is_positive(row: Row, weight: float) -> bool:
    """After the weight. In any scale, the positive sentiments are those that an inversion would change."""
    scale: PolarityScale = row.post.polarity_scale
    try:
        corrected = adjust_polarity(row.post.polarity, weight, scale)  # type: ignore[call-overload]
    except PolarityError as error:
        raise DeadpanError(f"{row.place}: {error} with --polarity-scale") from None
    return bool(adjust_polarity(corrected, -1.0, scale) != corrected)
