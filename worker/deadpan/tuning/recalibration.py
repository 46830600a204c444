"""New cautious thresholds for existing bundles, from a sample of one team's feed. Needs no train extra."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.bundle import CARD, MANIFEST, SHIPPED, Bundle, copy_files, new_bundle, seal
from deadpan.classify.classifier import Classifier
from deadpan.classify.manifest import Thresholds
from deadpan.classify.verdicts import INVERT, judge
from deadpan.errors import DeadpanError
from deadpan.evaluation.metrics import precision, recall
from deadpan.files.tables import Row
from deadpan.tuning.card import table
from deadpan.tuning.thresholds import MOST_FLAGGED, NEVER, invert_threshold, just_above

FEWEST_ROWS = 50

_SECTION = "## Calibrated to a feed"
_HEADINGS = ["Route", "Rows", "Threshold", "Flagged", "Inverted", "Precision", "Recall"]


@dataclass(frozen=True)
class Aim:
    precision: float | None
    flag_rate: float | None


@dataclass(frozen=True)
class _Sample:
    route: str
    logits: NDArray[np.float64]
    irony: NDArray[np.float64]
    labels: NDArray[np.float64]
    """NaN where a row has none."""


def recalibrate(classifier: Classifier, rows: Sequence[Row], aim: Aim, out: Path) -> str:
    """Write every bundle that serves enough of the rows, and return a table of what changed."""
    scores = classifier.score([row.post for row in rows])
    routes = np.array([destination.route or "" for destination in scores.destinations])
    labels = np.array([row.irony for row in rows], dtype=np.float64)
    fitted: dict[str, Thresholds] = {}
    lines: dict[str, list[str]] = {}
    for name, route in classifier.routes.items():
        own = scores.scored & (routes == name)
        if own.sum() >= FEWEST_ROWS:
            sample = _Sample(name, scores.logits[own], scores.irony[own], labels[own])
            fitted[name] = _fit(sample, route.spec.thresholds, aim)
            lines[name] = _describe(sample, fitted[name])
        elif own.any():
            print(f"{name} is left as it is: it has {own.sum()} rows, and needs {FEWEST_ROWS}", file=sys.stderr)
    if not fitted:
        raise DeadpanError(f"no route has {FEWEST_ROWS} rows; give a larger sample, or name its --route")
    for bundle in {classifier.routes[name].bundle.folder: classifier.routes[name].bundle for name in fitted}.values():
        served = [name for name in fitted if classifier.routes[name].bundle is bundle]
        in_place = (out / MANIFEST).exists() and out.samefile(bundle.folder)
        if not in_place and (out / MANIFEST).exists():
            raise DeadpanError(f"{out} is another bundle; name a folder of bundles, or a new one")
        destination = out if in_place else out / bundle.folder.resolve().name
        _write(bundle, {name: fitted[name] for name in served}, [lines[name] for name in served], destination)
    return table(_HEADINGS, lines.values())


def _fit(sample: _Sample, current: Thresholds, aim: Aim) -> Thresholds:
    if aim.precision:
        cautious = _for_precision(sample, aim.precision)
    else:
        allowed = int(len(sample.irony) * (aim.flag_rate or MOST_FLAGGED))
        cautious = just_above(float(np.sort(sample.irony)[-1 - allowed]))
    # Unlabelled rows count as sincere. A sample may hold little praise, so it can tighten `invert` but not loosen it.
    sincere = sample.logits[sample.labels != 1]
    invert = invert_threshold(sincere, cautious) if len(sincere) else current.invert
    if current.invert != NEVER:
        invert = max(invert, current.invert)
    return current.model_copy(
        update={"cautious": cautious, "balanced": min(current.balanced, cautious), "invert": invert}
    )


def _for_precision(sample: _Sample, wanted: float) -> float:
    """The lowest threshold that reaches the precision, were the next flag wrong."""
    known = np.isfinite(sample.labels)
    if not (sample.labels == 1).any() or not (sample.labels == 0).any():
        raise DeadpanError(
            f"--precision needs rows labelled ironic and sincere, and {sample.route} lacks them; "
            "name the --label-column, or use --flag-rate"
        )
    candidates, places = np.unique(sample.irony[known], return_inverse=True)
    right, flagged = (np.bincount(places, weights)[::-1].cumsum()[::-1] for weights in (sample.labels[known], None))
    reached = right / (flagged + 1)
    if reached.max() < wanted:
        raise DeadpanError(
            f"{sample.route} reaches a precision of only {reached.max():.2f} on this sample; "
            "ask for less, label more rows, or adapt the model with `deadpan train --start-from`"
        )
    return float(candidates[np.argmax(reached >= wanted)])


def _describe(sample: _Sample, thresholds: Thresholds) -> list[str]:
    verdicts = judge(sample.logits, thresholds, "cautious", np.flatnonzero(sample.irony == 1).tolist())
    known = np.isfinite(sample.labels)
    truth, flagged = sample.labels[known] == 1, verdicts.ironic[known]
    shares = [verdicts.ironic.mean(), (verdicts.action == INVERT).mean()]
    shares += [precision(truth, flagged), recall(truth, flagged)]
    cells = ["" if np.isnan(share) else f"{share:.1%}" for share in shares]
    return [sample.route, f"{len(sample.irony):,}", f"{thresholds.cautious:.4f}", *cells]


def _write(bundle: Bundle, fitted: Mapping[str, Thresholds], lines: Sequence[list[str]], destination: Path) -> None:
    # A copy of ours serves only the routes that it changes, so that the rest go on following --profile and upgrades.
    routes = {} if bundle.folder.is_relative_to(SHIPPED) else dict(bundle.manifest.routes)
    routes |= {name: bundle.manifest.routes[name].model_copy(update={"thresholds": t}) for name, t in fitted.items()}
    if (destination / MANIFEST).exists() and (lost := Bundle.describe(destination).manifest.routes.keys() - routes):
        raise DeadpanError(f"{destination} also serves {min(lost)}, which would be lost; choose another --out")
    card = (bundle.folder / CARD).read_text(encoding="utf-8") if (bundle.folder / CARD).exists() else ""
    card = f"{card.partition(_SECTION)[0].rstrip()}\n\n{_SECTION}\n\n{table(_HEADINGS, lines)}\n"
    with new_bundle(destination) as folder:
        copy_files(bundle, folder)
        seal(folder, bundle.manifest.model_copy(update={"routes": routes}), card)
