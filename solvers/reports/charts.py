"""Charts in SVG. Across the page they are laid out in percent, so that text keeps its size on a phone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

from solvers.reports.page import legend

# Okabe and Ito's colours, which stay distinct for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "currentColor", "#999999")
HEIGHT, DOT_ROW_HEIGHT = 240, 48
MARKER_LIMIT = 30
PLOT_WIDTH = 560  # in a file; on a page it stretches
KEY_HEIGHT, KEY_CHARACTER_WIDTH, CAPTION_HEIGHT = 18, 7, 24
GRID_STROKE = 'stroke="#888" stroke-opacity=".25"'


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


@dataclass(frozen=True)
class Chart:
    marks: Sequence[str]
    across: Axis
    label: str  # under the horizontal axis
    height: int
    left: int  # the margin for the vertical axis
    caption: str = ""
    keys: Sequence[tuple[str, str]] = ()  # names and colours

    def plot(self, place: str) -> str:
        height, ticks = self.height, []
        for tick in self.across.ticks:
            x = f"{self.across.percent(tick)}%"
            ticks.append(f'<line x1="{x}" x2="{x}" y2="{height}" {GRID_STROKE}/>')
            ticks.append(f'<text x="{x}" y="{height + 16}" text-anchor="middle">{tick:,.10g}</text>')
        return (
            f'<svg {place} height="{height + 40}" overflow="visible" fill="currentColor" role="img" '
            f'aria-label="A chart over {escape(self.label)}">{"".join([*ticks, *self.marks])}'
            f'<text x="50%" y="{height + 34}" text-anchor="middle">{escape(self.label)}</text></svg>'
        )

    def html(self) -> str:
        heading = (
            f"<figcaption>{escape(self.caption)}</figcaption>{legend(self.keys)}" if self.caption else ""
        )
        plot = self.plot('width="100%"')
        padding = f"padding:10px 18px 0 {self.left}px"
        return f'<figure class="chart">{heading}<div style="{padding}">{plot}</div></figure>'

    def svg(self) -> str:
        """A file of its own, on white, with its caption and keys drawn in."""
        heading = [f'<text x="8" y="18" font-weight="bold">{escape(self.caption)}</text>']
        x, y = 8, CAPTION_HEIGHT if self.caption else 0
        for name, colour in self.keys:
            width = 26 + KEY_CHARACTER_WIDTH * len(name)
            if x > 8 and x + width > PLOT_WIDTH + self.left:
                x, y = 8, y + KEY_HEIGHT
            heading.append(f'<rect x="{x}" y="{y + 3}" width="10" height="10" fill="{colour}"/>')
            heading.append(f'<text x="{x + 14}" y="{y + 12}">{escape(name)}</text>')
            x += width
        top = y + 12 + (KEY_HEIGHT if self.keys else 0)
        width, height = self.left + PLOT_WIDTH + 32, top + self.height + 44
        plot = self.plot(f'x="{self.left + 8}" y="{top}" width="{PLOT_WIDTH}"')
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" color="#1d232a">'
            f'<rect width="100%" height="100%" fill="#fff"/>{"".join(heading)}{plot}</svg>\n'
        )


def line_chart(lines: Sequence[ChartLine], x_label: str, y_label: str) -> Chart:
    """The y axis always includes 0."""
    across = Axis([x for line in lines for x, _ in line.points])
    up = Axis([0, *(y for line in lines for _, *ys in (*line.points, *line.band) for y in ys)])

    def height(value: float) -> float:
        return round(HEIGHT * (1 - up.percent(value) / 100), 1)

    def placed(points: Sequence[tuple[float, float]]) -> str:
        return " ".join(f"{across.percent(x) * PLOT_WIDTH / 100:.1f},{height(y)}" for x, y in points)

    marks = [
        f'<line x2="100%" y1="{height(tick)}" y2="{height(tick)}" {GRID_STROKE}/>'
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
            f'<svg viewBox="0 0 {PLOT_WIDTH} {HEIGHT}" width="100%" overflow="visible" '
            f'height="{HEIGHT}" preserveAspectRatio="none">'
            f'<polygon points="{placed(outline)}" fill="{colour}" opacity=".15"/>'
            f'<polyline points="{placed(line.points)}" fill="none" stroke="{colour}" stroke-width="2" '
            f'stroke-dasharray="6 {4 * dashed}" vector-effect="non-scaling-stroke"/></svg>'
        )
        if len(line.points) <= MARKER_LIMIT and not dashed:
            marks += [dot(across.percent(x), height(y), colour, line.name, y) for x, y in line.points]
    return Chart(marks, across, x_label, HEIGHT, 44, y_label, keys)


def dot(percent: float, y: float, colour: str, name: str, value: float) -> str:
    title = f"<title>{escape(name)}: {value:.4g}</title>"
    return f'<circle cx="{percent}%" cy="{y}" r="3.5" fill="{colour}" opacity=".75">{title}</circle>'


def dot_chart(rows: Sequence[DotRow], label: str) -> Chart:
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
            f'<line x1="{mean}%" x2="{mean}%" y1="{y - 13}" y2="{y + 13}" stroke="currentColor" '
            'stroke-width="2"/>'
        )
        marks += [
            dot(across.percent(value), y + (number * 3 + 3) % 7 * 2.5 - 7.5, colour, own_name, value)
            for number, (own_name, value) in enumerate(row.dots.items())
        ]
    return Chart(marks, across, label, DOT_ROW_HEIGHT * len(rows), 8)
