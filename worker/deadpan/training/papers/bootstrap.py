"""Self-bootstrapping: retraining on only the surest positives, which trades recall for precision."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.heads import IRONY
from deadpan.training.architectures import Exported, Trained, fit
from deadpan.training.settings import FitSettings
from deadpan.tuning.examples import Examples

FIRST_CUT = 0.95
LATER_CUT = 0.9
LEAST_SHARE = 0.15
LEAST_ROWS = 10
"""A regularised model may be that sure of no row. The first round keeps at least this share and count of positives."""
TOP_SHARE = 0.25
MOST_ROUNDS = 10


@dataclass(frozen=True)
class Bootstrapped:
    model: Trained
    notes: Sequence[str]

    @property
    def heads(self) -> Sequence[str]:
        return self.model.heads

    def logits(self, texts: Sequence[str], contexts: Sequence[str | None]) -> NDArray[np.float32]:
        return self.model.logits(texts, contexts)

    def export(self, folder: Path) -> Exported:
        exported = self.model.export(folder)
        return replace(exported, notes=(*exported.notes, *self.notes))


def bootstrap(train: Examples, dev: Examples, settings: FitSettings) -> Trained:
    """The best of the retrained models. Rounds end when one does not improve on dev, or adds no positive."""
    model = fit(train, dev, settings)
    # Dev is filtered like train. A network that stops early on it would otherwise be judged on the very
    # positives that it is meant to give up.
    kept = [_surest(model, part) for part in (train, dev)]
    rounds = [(int((train.irony > 0.5).sum()), _top_precision(model, dev))]
    best, best_round = model, 0
    for number in range(1, MOST_ROUNDS + 1):
        model = fit(_keeping(train, kept[0]), _keeping(dev, kept[1]), settings)
        count, precision = int(kept[0].sum()), _top_precision(model, dev)
        print(f"bootstrap: round {number}, {count:,} positives, dev precision {precision:.3f}", file=sys.stderr)
        rounds.append((count, precision))
        if best_round and precision <= rounds[best_round][1]:
            break
        best, best_round = model, number
        kept = [
            old | (_confidence(model, part) >= _logit(LATER_CUT)) for old, part in zip(kept, (train, dev), strict=True)
        ]
        if kept[0].sum() == count:
            break
    lines = [f"| {number} | {count:,} | {precision:.3f} |" for number, (count, precision) in enumerate(rounds)]
    notes = (
        "## Rounds",
        f"Self-bootstrapped: this is round {best_round}, and round 0 is the plain model. "
        f"Precision is the mean on dev over recalls up to {TOP_SHARE}.",
        "\n".join(["| Round | Positives | Precision |", "|---|---|---|", *lines]),
    )
    return Bootstrapped(best, notes)


def _surest(model: Trained, part: Examples) -> NDArray[np.bool_]:
    confidence = _confidence(model, part)
    positives = int((part.irony > 0.5).sum())
    least = min(positives, max(LEAST_ROWS, math.ceil(LEAST_SHARE * positives)))
    kept = confidence >= _logit(FIRST_CUT)
    kept[np.argsort(-confidence, kind="stable")[:least]] = True
    return kept


def _confidence(model: Trained, part: Examples) -> NDArray[np.float32]:
    """The irony logit of each positive. Other rows get minus infinity, so that no cut takes them."""
    positive = part.irony > 0.5
    rows = part.select(positive)
    confidence = np.full(len(part), -np.inf, dtype=np.float32)
    confidence[positive] = model.logits(rows.texts, rows.contexts)[:, IRONY]
    return confidence


def _keeping(part: Examples, kept: NDArray[np.bool_]) -> Examples:
    """The other positives lose only their irony label, so that the other heads still learn from them."""
    labels = part.labels.copy()
    labels[(part.irony > 0.5) & ~kept, IRONY] = np.nan
    return replace(part, labels=labels).select(np.flatnonzero(np.isfinite(labels).any(axis=1)))


def _top_precision(model: Trained, dev: Examples) -> float:
    """Thresholds are set after training, so what counts is how clean the top of the ranking is."""
    dev = dev.select(~np.isnan(dev.irony))
    ranks = 1 + np.flatnonzero(
        dev.irony[np.argsort(-model.logits(dev.texts, dev.contexts)[:, IRONY], kind="stable")] > 0.5
    )
    top = ranks[: math.ceil(TOP_SHARE * len(ranks))]
    return float(np.mean(np.arange(1, len(top) + 1) / top))


def _logit(probability: float) -> float:
    return math.log(probability / (1 - probability))
