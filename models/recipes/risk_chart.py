"""Draws what `--invert-risk` trades, on the test rows, as SVG on standard output.

python models/recipes/risk_chart.py --corpora DIR > docs/invert-risk.svg
"""

import argparse
from pathlib import Path

import numpy as np

from corpora import Corpora
from deadpan.classify.settings import DEFAULT_RISK, RISKS
from figures import NAMES, Bench

COLOURS = {"en": "#1f6fb2", "es": "#c2571a", "it": "#2c8a57"}
LEFT, TOP, WIDTH, HEIGHT = 64, 40, 500, 280
MOST_PRAISE = 0.06


def place(praise: float, mock: float) -> tuple[float, float]:
    return round(LEFT + WIDTH * praise / MOST_PRAISE, 1), round(TOP + HEIGHT * (1 - mock), 1)


def text(x: float, y: float, words: str, style: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x}" y="{y}" {style}>{words}</text>'


def chart(corpora: Corpora) -> str:
    parts = [text(LEFT, 22, "Real mock praise inverted", 'font-weight="bold"')]
    for share in np.arange(0, 1.01, 0.25):
        _, y = place(0, share)
        parts += [
            f'<path d="M{LEFT} {y}h{WIDTH}" stroke="#ddd"/>',
            text(LEFT - 8, y + 4, f"{share:.0%}", 'text-anchor="end"'),
        ]
    parts += [text(place(share, 0)[0], TOP + HEIGHT + 18, f"{share:.0%}") for share in np.arange(0, 0.061, 0.01)]
    risks = ", ".join(map(str, RISKS))
    parts.append(
        text(
            LEFT + WIDTH / 2,
            TOP + HEIGHT + 40,
            "Real sincere praise inverted",
            'text-anchor="middle" font-weight="bold"',
        )
    )
    parts.append(
        text(LEFT + WIDTH / 2, TOP + HEIGHT + 60, f"Dots: --invert-risk {risks}. The large one is the default.")
    )
    benches = [Bench(corpora, invert_risk=risk) for risk in RISKS]
    for lang, colour in COLOURS.items():
        praise = [row for row in corpora.sincere(lang, "test") if row["kind"] == "praise"]
        mock = [row for row in corpora.natural(lang, "test") if row["kind"] == "mock praise"]
        points = [place(bench.inverted(praise).mean(), bench.inverted(mock).mean()) for bench in benches]
        line = " ".join(f"{x},{y}" for x, y in points)
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        for risk, (x, y) in zip(RISKS, points, strict=True):
            parts.append(f'<circle cx="{x}" cy="{y}" r="{6 if risk == DEFAULT_RISK else 3}" fill="{colour}"/>')
        parts.append(text(points[-1][0] + 9, points[-1][1] + 4, NAMES[lang], f'fill="{colour}"'))
    opening = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 395" font-family="sans-serif" font-size="13">'
    return "\n".join([opening, '<rect width="640" height="395" fill="#fff"/>', *parts, "</svg>"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpora", type=Path, required=True, help="The folder with feeds/, labelled/ and the rest.")
    print(chart(Corpora(parser.parse_args().corpora)))
