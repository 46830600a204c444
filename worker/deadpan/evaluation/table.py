"""An evaluation as plain-text tables, and the spelling of figures that every view shares."""

import math
from collections.abc import Mapping, Sequence

from deadpan.classify.settings import Sensitivity
from deadpan.evaluation.metrics import Estimate
from deadpan.evaluation.results import Evaluation, Point, RouteResult

SCORE = ".3f"
SHARE = ".1%"
UNDEFINED = "-"

Line = tuple[str, str, Sequence[Estimate | None]]
"""A heading, the format of its figures, and the figures."""


def point_lines(points: Mapping[Sensitivity, Point]) -> list[Line]:
    """A figure for each sensitivity."""
    each = list(points.values())
    lines: list[Line] = [
        ("Macro-F1", SCORE, [point.macro_f1 for point in each]),
        ("F1 of ironic", SCORE, [point.positive_f1 for point in each]),
        ("Precision", SCORE, [point.precision for point in each]),
        ("Recall", SCORE, [point.recall for point in each]),
        ("Sincere posts flagged", SHARE, [point.false_positive_rate for point in each]),
    ]
    if each[0].three_way_f1:
        lines.append(("Three-class macro-F1", SCORE, [point.three_way_f1 for point in each]))
    return lines


def base_rate_lines(points: Mapping[Sensitivity, Point]) -> list[Line]:
    each = [point.precision_at_base_rate for point in points.values()]
    return [(f"Precision if {float(rate):.0%} are ironic", SCORE, [at[rate] for at in each]) for rate in each[0]]


def ranking_lines(route: RouteResult) -> list[Line]:
    """Figures that do not depend on a threshold."""
    return [
        ("ROC AUC", SCORE, [route.roc_auc]),
        ("Recall at precision 0.90", SCORE, [route.recall_at_precision_90]),
        (f"Calibration error at {route.base_rate:.0%}", SCORE, [route.calibration_error]),
    ]


def value(estimate: Estimate | None, style: str) -> str:
    return UNDEFINED if estimate is None or math.isnan(estimate.value) else format(estimate.value, style)


def interval(estimate: Estimate | None, style: str) -> str:
    if estimate is None or math.isnan(estimate.value) or math.isnan(estimate.low):
        return ""
    return f"[{estimate.low:{style}}, {estimate.high:{style}}]"


def figure(estimate: Estimate | None, style: str = SCORE) -> str:
    return f"{value(estimate, style)} {interval(estimate, style)}".rstrip()


def needs_overall(evaluation: Evaluation) -> bool:
    return len(evaluation.routes) > 1 or bool(evaluation.skipped)


def row_summary(evaluation: Evaluation) -> str:
    skipped = ", ".join(f"{count:,} skipped ({reason})" for reason, count in evaluation.skipped.items())
    return f"{evaluation.rows:,} rows" + (f", with {skipped} and counted as not flagged" if skipped else "")


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Rows may be of different lengths."""
    widths = [max(len(row[column]) for row in rows if column < len(row)) for column in range(max(map(len, rows)))]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def render_table(evaluation: Evaluation) -> str:
    parts = []
    for route in evaluation.routes.values():
        lines = point_lines(route.points) + base_rate_lines(route.points) + ranking_lines(route)
        lines += [(f"Inverted, of {kind} posts", SHARE, [at.inverted]) for kind, at in route.actions.items()]
        heading = ["", *(f"{name} ({threshold:.3f})" for name, threshold in route.thresholds.items())]
        parts.append(f"{route.model}: {route.rows:,} rows, {route.ironic_rows:,} ironic\n{_block(heading, lines)}")
    if needs_overall(evaluation):
        block = _block(["", *evaluation.overall], point_lines(evaluation.overall))
        parts.append(f"All routes: {row_summary(evaluation)}\n{block}")
    return "\n\n".join(parts) + "\n\nBrackets hold 95% bootstrap intervals."


def _block(heading: Sequence[str], lines: Sequence[Line]) -> str:
    rows = [[f"  {name}", *(figure(part, style) for part in parts)] for name, style, parts in lines]
    return aligned([heading, *rows])
