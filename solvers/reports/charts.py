"""Charts in SVG. Across the page they are laid out in percent, so that text keeps its size on a phone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

from solvers.reports.page import legend

# Okabe and Ito's colours, which stay distinct for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
HEIGHT, DOT_ROW_HEIGHT = 240, 48
MARKER_LIMIT = 30


@dataclass(frozen=True)
class ChartLine:
    name: str  # plain text
    points: Sequence[tuple[float, float]]
    dashed: bool = False
    band: Sequence[tuple[float, float, float]] = ()  # (x, low, high), shaded in the line's colour


@dataclass(frozen=True)
class DotRow:
    name: str
    dots: Mapping[str, float]  # by their own names
    mean: float
    interval: Sequence[float]


class Axis:
    """Evenly spaced round numbers that span the values; whole numbers where the values are."""

    def __init__(self, values: Sequence[float]) -> None:
        low, high = min(values, default=0), max(values, default=1)
        rough = (high - low or 1) / 6
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
        if all(value == int(value) for value in values):
            step = max(step, 1)
        first = math.floor(low / step)
        self.ticks = [number * step for number in range(first, max(math.ceil(high / step), first + 1) + 1)]

    def percent(self, value: float) -> float:
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


def chart(marks: Sequence[str], across: Axis, label: str, height: int, left: int, heading: str = "") -> str:
    ticks = (
        f'<line x1="{across.percent(tick)}%" x2="{across.percent(tick)}%" y2="{height}" stroke="#e2e6ea"/>'
        f'<text x="{across.percent(tick)}%" y="{height + 16}" text-anchor="middle">{tick:,.10g}</text>'
        for tick in across.ticks
    )
    return (
        f'<figure class="chart">{heading}<div style="padding:10px 18px 0 {left}px">'
        f'<svg width="100%" height="{height + 40}" role="img" aria-label="A chart over {escape(label)}">'
        f"{''.join([*ticks, *marks])}"
        f'<text x="50%" y="{height + 34}" text-anchor="middle">{escape(label)}</text>'
        "</svg></div></figure>"
    )


def line_chart(lines: Sequence[ChartLine], x_label: str, y_label: str) -> str:
    """The y axis always includes 0."""
    across = Axis([x for line in lines for x, _ in line.points])
    up = Axis([0, *(y for line in lines for _, *ys in (*line.points, *line.band) for y in ys)])

    def height(value: float) -> float:
        return round(HEIGHT * (1 - up.percent(value) / 100), 1)

    def placed(points: Sequence[tuple[float, float]]) -> str:
        return " ".join(f"{across.percent(x)},{height(y)}" for x, y in points)

    marks = [
        f'<line x2="100%" y1="{height(tick)}" y2="{height(tick)}" stroke="#e2e6ea"/>'
        f'<text x="-8" y="{height(tick) + 4}" text-anchor="end">{tick:,.10g}</text>'
        for tick in up.ticks
    ]
    keys = []
    for index, line in enumerate(lines):
        colour = COLOURS[index % len(COLOURS)]
        dashed = line.dashed or index // len(COLOURS) % 2 == 1
        keys.append((line.name + " (dashed)" * dashed, colour))
        outline = [(x, low) for x, low, _ in line.band] + [(x, high) for x, _, high in reversed(line.band)]
        marks.append(
            f'<svg viewBox="0 0 100 {HEIGHT}" height="{HEIGHT}" preserveAspectRatio="none">'
            f'<polygon points="{placed(outline)}" fill="{colour}" opacity=".15"/>'
            f'<polyline points="{placed(line.points)}" fill="none" stroke="{colour}" stroke-width="2" '
            f'stroke-dasharray="6 {4 * dashed}" vector-effect="non-scaling-stroke"/></svg>'
        )
        if len(line.points) <= MARKER_LIMIT and not dashed:
            marks += [dot(across.percent(x), height(y), colour, line.name, y) for x, y in line.points]
    heading = f"<figcaption>{escape(y_label)}</figcaption>{legend(keys)}"
    return chart(marks, across, x_label, HEIGHT, 44, heading)


def dot(percent: float, y: float, colour: str, name: str, value: float) -> str:
    title = f"<title>{escape(name)}: {value:.4g}</title>"
    return f'<circle cx="{percent}%" cy="{y}" r="3.5" fill="{colour}" opacity=".75">{title}</circle>'


def dot_chart(rows: Sequence[DotRow], label: str) -> str:
    """Under each row's name: its dots, a bar for the interval, and a tick for the mean."""
    across = Axis([0, *(value for row in rows for value in (*row.dots.values(), *row.interval))])
    marks = []
    for index, row in enumerate(rows):
        y, colour = DOT_ROW_HEIGHT * index + 32, COLOURS[index % len(COLOURS)]
        low, high, mean = map(across.percent, (*row.interval, row.mean))
        name = row.name if len(row.name) <= 48 else f"{row.name[:16]}...{row.name[-29:]}"
        marks.append(
            f'<text x="3" y="{y - 18}">{escape(name)}</text>'
            f'<line x1="{low}%" x2="{high}%" y1="{y}" y2="{y}" stroke="{colour}" '
            'stroke-width="22" opacity=".2"/>'
            f'<line x1="{mean}%" x2="{mean}%" y1="{y - 13}" y2="{y + 13}" stroke="#1d232a" stroke-width="2"/>'
        )
        marks += [
            dot(across.percent(value), y + (number * 3 + 3) % 7 * 2.5 - 7.5, colour, own_name, value)
            for number, (own_name, value) in enumerate(row.dots.items())
        ]
    return chart(marks, across, label, DOT_ROW_HEIGHT * len(rows), 8) if rows else ""
