"""A bundle's card: what it learned from, how it scored, and where it stops."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from deadpan.classify.manifest import Manifest
from deadpan.classify.verdicts import INVERT, judge
from deadpan.evaluation.metrics import macro_f1

HeldOut = tuple[NDArray[np.float64], NDArray[np.float32]]
"""A route's calibrated logits, and the irony labels of the same rows."""

_CHOSEN_ON = "These rows also chose the thresholds. Measure on others with `deadpan evaluate`."
_LIMITS = """\
## Limits

- Probabilities hold at the stated base rate. On a feed with less irony, fewer flags are right; `deadpan calibrate`
  fits the thresholds to a feed.
- The model sees no links, mentions, images or authors, and only the ends of a long post.
- The weights carry whatever terms the data above does.\
"""


def write_card(title: str, manifest: Manifest, held_out: Mapping[str, HeldOut], sections: Iterable[str]) -> str:
    rows = []
    for name, (logits, labels) in held_out.items():
        spec, ironic = manifest.routes[name], labels == 1
        verdicts = judge(logits, spec.thresholds, "balanced")
        inverted = verdicts.action == INVERT
        rows.append(
            [
                name,
                f"{len(labels):,}",
                f"{spec.base_rate:.0%}",
                f"{macro_f1(ironic, verdicts.ironic):.3f}",
                f"{inverted[ironic].mean():.1%}",
                f"{inverted[~ironic].mean():.1%}",
            ]
        )
    headings = ["Route", "Rows", "Base rate", "Macro-F1, balanced", "Ironic inverted", "Others inverted"]
    summary = f"Architecture `{manifest.architecture}`, profile `{manifest.profile}`."
    scores = ["## Held-out scores", _CHOSEN_ON, table(headings, rows)] if rows else []
    return "\n\n".join([f"# {literal(title)}", summary, *sections, *scores, _LIMITS]) + "\n"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headings, ["---"] * len(headings), *rows])


def literal(text: str) -> str:
    """A user's words as Markdown that shows them and does nothing else."""
    return "".join(f"\\{c}" if c in "\\`*_[]<>|&!#" else c for c in " ".join(text.split()))
