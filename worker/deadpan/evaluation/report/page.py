"""The report's markup."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files

from deadpan.classify.settings import Sensitivity
from deadpan.evaluation import table
from deadpan.evaluation.comparison import Comparison
from deadpan.evaluation.excerpts import Excerpt
from deadpan.evaluation.headline import TITLES, Headline
from deadpan.evaluation.metrics import Estimate
from deadpan.evaluation.report.charts import calibration_chart, precision_recall_chart
from deadpan.evaluation.results import Evaluation, Mistake, Point, RouteResult

_DIFFERENCES_SHOWN = 100
_TWO_CLASSES = ("sincere", "ironic")
_THREE_CLASSES = ("sincere", "irony", "sarcasm")
_KINDS = {"ironic": "Ironic posts", "sincere": "Sincere posts", "praise": "Sincere praise"}


def render_report(evaluation: Evaluation) -> str:
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    names = ", ".join(f"<code>{escape(file)}</code>" for file in evaluation.files)
    sections = [_headline(evaluation.headline)]
    if evaluation.against:
        sections.append(_comparison(evaluation.against))
    if table.needs_overall(evaluation):
        sections.append(_overview(evaluation))
    sections += [_route(name, route, evaluation.sensitivity) for name, route in evaluation.routes.items()]
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>deadpan evaluation</title>
<style>{style}</style>
</head>
<body>
<h1>deadpan evaluation</h1>
<p>{names}: {table.row_summary(evaluation)}.</p>
<p class="note">Brackets hold 95% intervals from {evaluation.resamples:,} bootstrap resamples.
A dash is a figure that these rows cannot give. {table.WEIGHTED if evaluation.is_weighted else ""}</p>
{"".join(sections)}
</body>
</html>
"""


def _headline(headline: Headline) -> str:
    tiles = (
        f"<div><dt>{title}</dt><dd><b>{table.value(share, table.SHARE)}</b> "
        f"<small>{table.interval(share, table.SHARE)} {among}</small></dd></div>"
        for title, share, among in table.headline_cells(headline)
    )
    return f'<dl class="headline">{"".join(tiles)}</dl>\n'


def _comparison(comparison: Comparison) -> str:
    rows = (_row(title, cells) for title, *cells in table.change_cells(comparison))
    figures = _table(["Rows", "Old", "New", "Difference", "Verdict"], rows)
    count, shown = len(comparison.differences), comparison.differences[:_DIFFERENCES_SHOWN]
    posts = _posts((post, escape(table.transition(post)), f"labelled {post.label or 'nothing'}") for post in shown)
    return (
        f"<section><h2>Comparison <small><code>{escape(comparison.new)}</code> (new) against "
        f"<code>{escape(comparison.old)}</code> (old)</small></h2>\n"
        f"{_panel(table.conclusion(comparison), '', figures)}"
        f'<details class="differences"><summary>They differ on {count:,} posts</summary>{posts}'
        f"{'<p>The JSON lists the rest.</p>' if count > len(shown) else ''}</details></section>\n"
    )


def _overview(evaluation: Evaluation) -> str:
    def row(heading: str, rows: int, headline: Headline, points: Mapping[Sensitivity, Point]) -> str:
        shares = [_figure(headline[name], table.SHARE) for name in shown]
        return _row(heading, [f"{rows:,}", *shares, *(_figure(at.macro_f1, table.SCORE) for at in points.values())])

    shown = [name for name, share in list(evaluation.headline.items())[:3] if share.rows]
    routes = evaluation.routes.items()
    rows = [row(f'<a href="#{name}">{name}</a>', at.rows, at.headline, at.points) for name, at in routes]
    rows.append(row("All rows", evaluation.rows, evaluation.headline, evaluation.overall))
    headings = ["Rows", *(TITLES[name] for name in shown), *(f"Macro-F1, {name}" for name in evaluation.overall)]
    return f"<section><h2>Routes</h2>{_panel('', '', _table(headings, rows))}</section>\n"


def _route(name: str, route: RouteResult, sensitivity: Sensitivity) -> str:
    points = [f'<span class="{at}">{at}</span> <small>≥ {cut:.3f}</small>' for at, cut in route.thresholds.items()]
    shares: list[table.Line] = [
        (f"{_KINDS[kind]} <small>({at.rows:,})</small>", table.SHARE, [at.inverted, at.inverted_or_discounted])
        for kind, at in route.actions.items()
    ]
    panels = [
        _panel(
            "Flags",
            "",
            _figures(points, table.point_lines(route.points))
            + _figures(["At any threshold"], table.ranking_lines(route)),
        ),
        _panel(
            "What consumers would do",
            "Actions always use the cautious thresholds.",
            _figures(["Inverted", "Inverted or discounted"], shares),
        )
        + _panel(
            "Precision at realistic base rates",
            "Irony is rarer in a feed than in most labelled files, so more of the flags are false there.",
            _figures(points, table.base_rate_lines(route.points)),
        ),
        _panel(
            "Precision against recall",
            "Every threshold on these rows, with the bundle's two marked.",
            precision_recall_chart(route) if route.curve else "<p>No row is labelled ironic.</p>",
        ),
        _panel(
            "Calibration",
            f"Reweighted to the bundle's base rate of {route.base_rate:.0%}. A larger dot holds more posts.",
            calibration_chart(route) if route.calibration else "<p>This needs both sincere and ironic rows.</p>",
        ),
        *(_panel(f"Confusion matrix, {at}", "", _matrices(point)) for at, point in route.points.items()),
        _panel(
            "Worst false alarms",
            f"Labelled sincere, and flagged at the {sensitivity} threshold.",
            _mistakes(route.false_alarms),
        ),
        _panel(
            "Worst misses", f"Labelled ironic, and not flagged at the {sensitivity} threshold.", _mistakes(route.misses)
        ),
    ]
    return (
        f'<section id="{name}"><h2>{name} <small><code>{escape(route.model)}</code> · {route.rows:,} rows, '
        f"{route.ironic_rows / route.rows:.0%} ironic</small></h2>\n"
        f'<div class="panels">{"".join(f"<div>{panel}</div>" for panel in panels)}</div></section>\n'
    )


def _panel(heading: str, note: str, body: str) -> str:
    parts = heading and f"<h3>{heading}</h3>", note and f'<p class="note">{note}</p>', body
    return f'<div class="panel">{"".join(parts)}</div>\n'


def _figures(headings: Sequence[str], lines: Iterable[table.Line]) -> str:
    return _table(headings, (_row(name, [_figure(part, style) for part in parts]) for name, style, parts in lines))


def _figure(estimate: Estimate | None, style: str) -> str:
    return f"{table.value(estimate, style)} <small>{table.interval(estimate, style)}</small>"


def _table(headings: Sequence[str], rows: Iterable[str]) -> str:
    head = "".join(f'<th scope="col">{heading}</th>' for heading in headings)
    return f"<table><thead><tr><td></td>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table>"


def _row(heading: str, cells: Iterable[str]) -> str:
    return f'<tr><th scope="row">{heading}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>'


def _matrices(point: Point) -> str:
    three_way = _matrix(point.three_way_confusion, _THREE_CLASSES) if point.three_way_confusion else ""
    return f'<div class="matrix">{_matrix(point.confusion, _TWO_CLASSES)}{three_way}</div>'


def _matrix(counts: Sequence[Sequence[int]], classes: Sequence[str]) -> str:
    rows = []
    for label, row in enumerate(counts):
        cells = (
            f'<div class="{"right" if flag == label else "wrong"}" style="--share:{share:.0%}">'
            f"{count:,} <small>({share:.0%})</small></div>"
            for flag, count in enumerate(row)
            for share in [count / max(sum(row), 1)]
        )
        rows.append(_row(f"Labelled {classes[label]}", cells))
    return _table([f"Scored {name}" for name in classes], rows)


def _mistakes(mistakes: Sequence[Mistake]) -> str:
    return _posts((mistake, f"{mistake.irony:.2f}", mistake.action) for mistake in mistakes)


def _posts(posts: Iterable[tuple[Excerpt, str, str]]) -> str:
    """Each with what goes beside it and what goes below."""
    items = [
        f"<li><b>{beside}</b><div>"
        + (f'<p class="parent" dir="auto">{escape(post.context)}</p>' if post.context else "")
        + f'<p dir="auto">{escape(post.text)}</p>'
        + f"<small>{below} · {escape(post.place)}</small></div></li>"
        for post, beside, below in posts
    ]
    return f'<ol class="mistakes">{"".join(items)}</ol>' if items else "<p>None.</p>"
