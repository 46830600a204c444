"""The report's charts, as inline SVG. Both axes of each run from 0 to 1."""

import math
from collections.abc import Iterable

from deadpan.evaluation.results import RouteResult

_WIDTH, _HEIGHT = 440, 330
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 426, 14, 286
_TICKS = (0, 0.2, 0.4, 0.6, 0.8, 1)


def precision_recall_chart(route: RouteResult) -> str:
    chance = route.ironic_share
    marks = [_line([(0, chance), (1, chance)], "guide"), _line(route.curve, "curve")]
    marks.append(f'<text class="note" x="{_RIGHT - 4}" y="{_y(chance) + 14}" text-anchor="end">chance</text>')
    # The cautious point is the one further left, and its label goes below so that the two never meet.
    for (name, point), rise in zip(route.points.items(), (22, -12), strict=True):
        recall, precision = point.recall.value, point.precision.value
        if not math.isnan(recall + precision):
            x, y = _x(recall), _y(precision)
            label = f'x="{min(max(x, _LEFT + 32), _RIGHT - 32)}" y="{min(max(y + rise, _TOP - 3), _BOTTOM - 4)}"'
            marks.append(
                f'<g class="point {name}"><title>{name}: recall {recall:.3f}, precision {precision:.3f}</title>'
                f'<circle cx="{x}" cy="{y}" r="6"/><text {label} text-anchor="middle">{name}</text></g>'
            )
    return _frame("Precision against recall", "Recall", "Precision", marks)


def calibration_chart(route: RouteResult) -> str:
    bins = route.calibration
    marks = [_line([(0, 0), (1, 1)], "guide"), _line([(part.predicted, part.observed) for part in bins], "curve")]
    marks += [
        f'<circle class="bin" cx="{_x(part.predicted)}" cy="{_y(part.observed)}" r="{2.5 + 10 * part.share**0.5:.1f}">'
        f"<title>stated {part.predicted:.2f}, observed {part.observed:.2f}, {part.share:.1%} of posts</title></circle>"
        for part in bins
    ]
    return _frame("Calibration", "Stated probability of irony", "Share that is ironic", marks)


def _frame(title: str, across: str, up: str, marks: Iterable[str]) -> str:
    grid = [_line([(tick, 0), (tick, 1)], "grid") + _line([(0, tick), (1, tick)], "grid") for tick in _TICKS]
    grid += [
        f'<text class="note" x="{_x(tick)}" y="{_BOTTOM + 16}" text-anchor="middle">{tick:g}</text>'
        f'<text class="note" x="{_LEFT - 8}" y="{_y(tick) + 4}" text-anchor="end">{tick:g}</text>'
        for tick in _TICKS
    ]
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{title}">{"".join(grid)}'
        f'<text x="{_x(0.5)}" y="{_HEIGHT - 8}" text-anchor="middle">{across}</text>'
        f'<text transform="translate(14 {_y(0.5)}) rotate(-90)" text-anchor="middle">{up}</text>{"".join(marks)}</svg>'
    )


def _line(points: Iterable[tuple[float, float]], kind: str) -> str:
    places = " ".join(f"{_x(x)},{_y(y)}" for x, y in points)
    return f'<polyline class="{kind}" points="{places}"/>'


def _x(share: float) -> float:
    return round(_LEFT + share * (_RIGHT - _LEFT), 1)


def _y(share: float) -> float:
    return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)
