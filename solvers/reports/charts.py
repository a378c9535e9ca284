"""A small SVG line chart with axes and a legend."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

# Okabe and Ito's colours, which stay distinct for colour-blind readers.
CHART_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
CHART_LEFT, CHART_TOP, CHART_WIDTH, CHART_HEIGHT = 64, 14, 520, 280
CHART_LEGEND_STEP = 20
CHART_MARKER_LIMIT = 30


@dataclass(frozen=True)
class ChartLine:
    name: str  # plain text
    points: Sequence[tuple[float, float]]
    dashed: bool = False
    band: Sequence[tuple[float, float, float]] = ()  # (x, low, high), shaded in the line's colour


def line_chart(lines: Sequence[ChartLine], x_label: str, y_label: str) -> str:
    """An <svg> element, fit for a page or a file of its own. The y axis always includes 0."""
    x_ticks = axis_ticks([x for line in lines for x, _ in line.points])
    heights = [y for line in lines for _, *ys in (*line.points, *line.band) for y in ys]
    y_ticks = axis_ticks([0, *heights])
    parts = chart_axes(x_ticks, y_ticks, x_label, y_label)
    for index, line in enumerate(lines):
        parts += chart_line_marks(line, index, x_ticks, y_ticks)
    width = CHART_LEFT + CHART_WIDTH + 64 + 7 * max((len(line.name) for line in lines), default=0)
    height = CHART_TOP + max(CHART_HEIGHT + 46, CHART_LEGEND_STEP * (len(lines) + 1))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" role="img" '
        f'font-family="system-ui, sans-serif" font-size="12" aria-label="{escape(y_label)} against '
        f'{escape(x_label)}"><rect width="100%" height="100%" fill="#fff"/>{"".join(parts)}</svg>'
    )


def axis_ticks(values: Sequence[float]) -> list[float]:
    """Evenly spaced round numbers that span the values; whole numbers where the values are."""
    low, high = min(values, default=0), max(values, default=1)
    rough = (high - low or 1) / 8
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    if all(value == int(value) for value in values):
        step = max(step, 1)
    first = math.floor(low / step)
    return [number * step for number in range(first, max(math.ceil(high / step), first + 1) + 1)]


def chart_x(value: float, ticks: Sequence[float]) -> float:
    return round(CHART_LEFT + CHART_WIDTH * (value - ticks[0]) / (ticks[-1] - ticks[0]), 1)


def chart_y(value: float, ticks: Sequence[float]) -> float:
    return round(CHART_TOP + CHART_HEIGHT * (ticks[-1] - value) / (ticks[-1] - ticks[0]), 1)


def chart_axes(x_ticks: Sequence[float], y_ticks: Sequence[float], x_label: str, y_label: str) -> list[str]:
    bottom = CHART_TOP + CHART_HEIGHT
    parts = []
    for tick in y_ticks:
        y = chart_y(tick, y_ticks)
        parts.append(f'<path d="M{CHART_LEFT} {y}h{CHART_WIDTH}" stroke="#e2e6ea"/>')
        parts.append(f'<text x="{CHART_LEFT - 8}" y="{y}" dy="4" text-anchor="end">{tick:,.10g}</text>')
    for tick in x_ticks:
        x = chart_x(tick, x_ticks)
        parts.append(f'<path d="M{x} {bottom}v5" stroke="#59636e"/>')
        parts.append(f'<text x="{x}" y="{bottom + 19}" text-anchor="middle">{tick:,.10g}</text>')
    return [
        *parts,
        f'<path d="M{CHART_LEFT} {CHART_TOP}V{bottom}h{CHART_WIDTH}" fill="none" stroke="#59636e"/>',
        f'<text x="{CHART_LEFT + CHART_WIDTH / 2}" y="{bottom + 39}" text-anchor="middle">'
        f"{escape(x_label)}</text>",
        f'<text transform="translate(14 {CHART_TOP + CHART_HEIGHT / 2}) rotate(-90)" text-anchor="middle">'
        f"{escape(y_label)}</text>",
    ]


def chart_line_marks(
    line: ChartLine, index: int, x_ticks: Sequence[float], y_ticks: Sequence[float]
) -> list[str]:
    def placed(points: Sequence[tuple[float, float]]) -> str:
        return " ".join(f"{chart_x(x, x_ticks)},{chart_y(y, y_ticks)}" for x, y in points)

    colour = CHART_COLOURS[index % len(CHART_COLOURS)]
    stroke = f'fill="none" stroke="{colour}" stroke-width="2"' + ' stroke-dasharray="6 4"' * line.dashed
    parts = [f'<polyline points="{placed(line.points)}" {stroke}/>']
    if line.band:
        outline = [(x, low) for x, low, _ in line.band] + [(x, high) for x, _, high in reversed(line.band)]
        parts.append(f'<polygon points="{placed(outline)}" fill="{colour}" opacity="0.15"/>')
    if len(line.points) <= CHART_MARKER_LIMIT and not line.dashed:
        parts += [
            f'<circle cx="{chart_x(x, x_ticks)}" cy="{chart_y(y, y_ticks)}" r="3" fill="{colour}">'
            f"<title>{escape(line.name)}: {x:g}, {y:.4g}</title></circle>"
            for x, y in line.points
        ]
    x, y = CHART_LEFT + CHART_WIDTH + 20, CHART_TOP + 8 + CHART_LEGEND_STEP * index
    legend = f'<path d="M{x} {y}h22" {stroke}/><text x="{x + 28}" y="{y + 4}">{escape(line.name)}</text>'
    return [*parts, legend]
