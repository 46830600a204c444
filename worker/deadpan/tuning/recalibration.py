"""Copies of existing bundles with thresholds for one team's feed. Needs no train extra."""

import re
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from deadpan.classify.bundle import CARD, MANIFEST, SHIPPED, Bundle, copy_files, new_bundle, seal
from deadpan.classify.classifier import Classifier
from deadpan.classify.manifest import Thresholds
from deadpan.classify.text import prepare
from deadpan.classify.verdicts import INVERT
from deadpan.errors import DeadpanError
from deadpan.evaluation.labels import Labels
from deadpan.evaluation.metrics import mean, precision, recall
from deadpan.files.tables import Row
from deadpan.tuning.aims import FEWEST_ROWS, Aim, Sample, fit
from deadpan.tuning.card import table

_SECTION = "## Calibrated to a feed"
_HEADINGS = ["Route", "Rows", "Threshold", "Flagged", "Inverted", "Precision", "Recall"]
_WORD = re.compile(r"[^\W\d_]+")
_FLOOD = 10


def recalibrate(classifier: Classifier, rows: Sequence[Row], aim: Aim, out: Path) -> str:
    """Write every bundle that serves enough of the rows, and return a table of what changed."""
    distinct = _without_copies(rows)
    scores, labels = classifier.score([row.post for row in distinct]), Labels.of(distinct)
    if (copies := len(rows) - len(distinct)) or scores.marked.any():
        _report(f"left out {copies:,} copies of other posts, and {scores.marked.sum():,} posts with a marker")
    routes = np.array([destination.route or "" for destination in scores.destinations])
    fitted: dict[str, Thresholds] = {}
    lines: dict[str, list[str]] = {}
    for name, route in classifier.routes.items():
        # A marked post is flagged at any threshold, so it says nothing of where one should be.
        own = scores.scored & ~scores.marked & (routes == name)
        if own.sum() >= FEWEST_ROWS:
            sample = Sample(name, scores.logits[own], labels[own])
            fitted[name] = fit(sample, route.spec.thresholds, aim)
            lines[name] = _describe(sample, route.spec.thresholds, fitted[name])
            if fitted[name] == route.spec.thresholds:
                _report(f"{name} keeps its thresholds: the sample shows no need to move them")
        elif own.any():
            _report(f"{name} is left as it is: it has {own.sum()} rows, and needs {FEWEST_ROWS}")
    if not fitted:
        raise DeadpanError(
            f"no route has {FEWEST_ROWS} rows that are distinct and unmarked; give a larger sample, or name its --route"
        )
    for bundle in {classifier.routes[name].bundle.folder: classifier.routes[name].bundle for name in fitted}.values():
        served = [name for name in fitted if classifier.routes[name].bundle is bundle]
        in_place = (out / MANIFEST).exists() and out.samefile(bundle.folder)
        if not in_place and (out / MANIFEST).exists():
            raise DeadpanError(f"{out} is another bundle; name a folder of bundles, or a new one")
        destination = out if in_place else out / bundle.folder.resolve().name
        _write(bundle, {name: fitted[name] for name in served}, [lines[name] for name in served], destination)
    return table(_HEADINGS, lines.values())


def _without_copies(rows: Sequence[Row]) -> list[Row]:
    """Posts that differ only in case, digits or punctuation are copies. So are many that differ in one end word."""
    first: dict[tuple[str, ...], Row] = {}
    for row in rows:
        text = prepare(row.post.text)
        first.setdefault(tuple(_WORD.findall(text.casefold())) or (text,), row)
    stems = {words: {words[1:], words[:-1]} if len(words) > 2 else set() for words in first}
    counts = Counter(stem for own in stems.values() for stem in own)
    kept, seen = [], set[tuple[str, ...]]()
    for words, row in first.items():
        floods = {stem for stem in stems[words] if counts[stem] >= _FLOOD}
        if not floods & seen:
            kept.append(row)
        seen |= floods
    return kept


def _describe(sample: Sample, old: Thresholds, new: Thresholds) -> list[str]:
    def cells(thresholds: Thresholds) -> list[str]:
        verdicts, labels = sample.judge(thresholds), sample.labels
        known = [column[labels.known] for column in (labels.ironic, verdicts.ironic, labels.stands_for)]
        shares = [mean(verdicts.ironic, labels.stands_for), mean(verdicts.action == INVERT, labels.stands_for)]
        shares += [precision(*known), recall(*known)]
        return [f"{thresholds.cautious:.4f}", *("" if np.isnan(share) else f"{share:.1%}" for share in shares)]

    changes = zip(cells(old), cells(new), strict=True)
    moves = (f"{now} (was {was})" if now and was and now != was else now for was, now in changes)
    return [sample.route, f"{len(sample.logits):,}", *moves]


def _report(message: str) -> None:
    print(message, file=sys.stderr)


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
