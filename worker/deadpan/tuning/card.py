"""A bundle's card: what it learned from, how it scored, and where it stops."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from deadpan.classify.heads import Logits
from deadpan.classify.manifest import Manifest
from deadpan.classify.verdicts import INVERT, judge
from deadpan.evaluation.metrics import macro_f1
from deadpan.tuning.examples import Examples, has_both_classes

HeldOut = tuple[Logits, Examples]
"""A route's calibrated logits, and the rows that they are of."""

FEWEST_TO_REPORT = 15
"""Of each class. A score on fewer rows says nothing, however high it is."""

_CHOSEN_ON = "These rows were not fitted, but may have set thresholds. Measure on others with `deadpan evaluate`."
_LIMITS = """\
## Limits

- Probabilities hold at the stated base rate. On a feed with less irony, fewer flags are right; `deadpan calibrate`
  fits the thresholds to a feed.
- The model sees no links, mentions, images or authors, and only the ends of a long post.\
"""


def write_card(title: str, manifest: Manifest, held_out: Mapping[str, HeldOut], sections: Iterable[str]) -> str:
    rows = []
    for name, (logits, posts) in held_out.items():
        spec, ironic, known = manifest.routes[name], posts.irony == 1, np.isfinite(posts.irony)
        verdicts = judge(logits, spec.thresholds, "balanced")
        inverted, mock = verdicts.action == INVERT, posts.mock_praise == 1
        scores = ["too few rows"] * 3
        if has_both_classes(posts.irony, FEWEST_TO_REPORT):
            caught = f"{inverted[mock].mean():.1%}" if mock.sum() >= FEWEST_TO_REPORT else ""
            scores = [
                f"{macro_f1(ironic[known], verdicts.ironic[known]):.3f}",
                caught,
                f"{inverted[posts.irony == 0].mean():.1%}",
            ]
        rows.append([name, f"{len(posts):,}", f"{spec.base_rate:.0%}", *scores])
    headings = ["Route", "Rows", "Base rate", "Macro-F1, balanced", "Mock praise inverted", "Not ironic, inverted"]
    summary = f"Architecture `{manifest.architecture}`, profile `{manifest.profile}`."
    scores = ["## Held-out scores", _CHOSEN_ON, table(headings, rows)] if rows else []
    return "\n\n".join([f"# {literal(title)}", summary, terms(manifest), *sections, *scores, _LIMITS]) + "\n"


def terms(manifest: Manifest) -> str:
    verdict = (
        "The stated terms of all that these weights learned from allow commercial use."
        if manifest.commercial
        else "**These weights learned from non-commercial data, or from data whose terms are not known.**"
    )
    rows = [[literal(s.name), literal(s.terms), "yes" if s.commercial else "no"] for s in manifest.sources]
    return f"## Terms\n\n{verdict}\n\n{table(['Source', 'Stated terms', 'Known to allow commercial use'], rows)}"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headings, ["---"] * len(headings), *rows])


def literal(text: str) -> str:
    """A user's words as Markdown that shows them and does nothing else."""
    return "".join(f"\\{c}" if c in "\\`*_[]<>|&!#" else c for c in " ".join(text.split()))
