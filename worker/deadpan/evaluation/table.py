"""An evaluation as plain-text tables, and the spelling of figures that every view shares."""

import math
from collections.abc import Mapping, Sequence

from deadpan.classify.settings import Sensitivity
from deadpan.evaluation.comparison import COMPARED, Comparison, Difference
from deadpan.evaluation.headline import TITLES, Headline
from deadpan.evaluation.metrics import Estimate
from deadpan.evaluation.results import Evaluation, Point, RouteResult

SCORE = ".3f"
SHARE = ".1%"
UNDEFINED = "-"
WEIGHTED = "Each row counts as many times as it stands_for, so the figures are those of its feed."

_DIFFERENCES_SHOWN = 10
_CHARACTERS_SHOWN = 70
_LACKING = {
    "mock_praise_inverted": "no row is labelled mock_praise",
    "sincere_praise_inverted": "no row is labelled praise",
    "false_praise_left": "there was none",
}

Line = tuple[str, str, Sequence[Estimate | None]]
"""A heading, the format of its figures, and the figures."""


def headline_cells(headline: Headline) -> list[tuple[str, Estimate, str]]:
    """Each figure's title, the figure, and what it is a share of."""
    return [
        (TITLES[name], share, f"of {_count(share.rows, 'row')}" if share.rows else _LACKING[name])
        for name, share in headline.items()
        if share.rows or name in _LACKING
    ]


def change_cells(comparison: Comparison) -> list[list[str]]:
    """Each figure's title, rows, old and new values, difference and verdict."""
    cells = []
    for name, change in comparison.figures.items():
        style = SCORE if name == "macro_f1" else SHARE
        values = f"{change.old:{style}}", f"{change.new:{style}}", figure(change.difference, f"+{style}")
        cells.append([COMPARED[name], f"{change.rows:,}", *values, change.verdict])
    return cells


def conclusion(comparison: Comparison) -> str:
    for verdict in ("worse", "better"):
        if names := [COMPARED[name] for name, at in comparison.figures.items() if at.verdict == verdict]:
            return f"The new bundles are {verdict}: {', '.join(name[0].lower() + name[1:] for name in names)}."
    return "These rows do not show the new bundles to be better or worse."


def transition(post: Difference) -> str:
    if post.old_action != post.new_action:
        return f"{post.old_action} -> {post.new_action}"
    return "now flagged" if post.new_ironic else "no longer flagged"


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
    parts = [aligned(_headline_rows(evaluation.headline))]
    if evaluation.against:
        parts += _comparison(evaluation.against)
    for route in evaluation.routes.values():
        lines = point_lines(route.points) + base_rate_lines(route.points) + ranking_lines(route)
        lines += [(f"Inverted, of {kind} posts", SHARE, [at.inverted]) for kind, at in route.actions.items()]
        heading = ["", *(f"{name} ({threshold:.3f})" for name, threshold in route.thresholds.items())]
        title = f"{route.model}: {route.rows:,} rows, {route.ironic_rows:,} ironic"
        if needs_overall(evaluation) and any(share.rows for share in route.headline.values()):
            title += "\n" + aligned(_headline_rows(route.headline, "  "))
        parts.append(f"{title}\n{_block(heading, lines)}")
    if needs_overall(evaluation):
        block = _block(["", *evaluation.overall], point_lines(evaluation.overall))
        parts.append(f"All routes: {row_summary(evaluation)}\n{block}")
    notes = [WEIGHTED] * evaluation.is_weighted + ["Brackets hold 95% bootstrap intervals."]
    if evaluation.against:
        notes.append(conclusion(evaluation.against))
    return "\n\n".join([*parts, "\n".join(notes)])


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _headline_rows(headline: Headline, indent: str = "") -> list[list[str]]:
    return [[indent + title, figure(share, SHARE), among] for title, share, among in headline_cells(headline)]


def _comparison(comparison: Comparison) -> list[str]:
    rows = [["", "rows", "old", "new", "difference"], *([f"  {at[0]}", *at[1:]] for at in change_cells(comparison))]
    count, shown = len(comparison.differences), comparison.differences[:_DIFFERENCES_SHOWN]
    # `repr` escapes whatever in a post could steer the terminal.
    posts = [[f"  {transition(post)}", post.label or "", repr(post.text[:_CHARACTERS_SHOWN])] for post in shown]
    title = f"They differ on {_count(count, 'post')}" + (", and the JSON lists them all" if count > len(shown) else "")
    return [
        f"{comparison.new} (new) against {comparison.old} (old)\n{aligned(rows)}",
        f"{title}:\n{aligned(posts)}" if posts else "They differ on no post.",
    ]


def _block(heading: Sequence[str], lines: Sequence[Line]) -> str:
    rows = [[f"  {name}", *(figure(part, style) for part in parts)] for name, style, parts in lines]
    return aligned([heading, *rows])
