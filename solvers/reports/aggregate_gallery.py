"""Pictures of puzzles beside the methods' attempts, for the aggregation's HTML page."""

import base64
import struct
import zlib
from html import escape

from solvers.puzzles.grids import GridKey, grid_from_key, key_from_grid
from solvers.results.attempts import count_of, some_names
from solvers.results.scoring.summary import Aggregation

# The colours of ARC's own testing interface, which are not those of the games.
PUZZLE_PALETTE = bytes.fromhex("000000 0074D9 FF4136 2ECC40 FFDC00 AAAAAA F012BE FF851B 7FDBFF 870C25")
GALLERY_PICTURE_LIMIT = 12_000
GALLERY_STYLE = """
.puzzle { border-top: 1px solid #e2e6ea; content-visibility: auto; contain-intrinsic-size: auto 480px; }
.puzzle h3 { font-size: 1em; margin: 12px 0 6px; } .puzzle h3 span { font-weight: normal; }
.grids { display: flex; flex-wrap: wrap; gap: 8px 20px; align-items: flex-start; margin-bottom: 10px; }
.pair { display: flex; gap: 4px; }
figure { margin: 0; padding: 3px; border: 2px solid transparent; width: min-content; min-width: 64px; }
figure.right { border-color: #009e73; background: #e6f6f1; }
figcaption { font-size: 12px; line-height: 1.3; color: #59636e; overflow-wrap: anywhere; }
.attempts figure { min-width: 104px; } .attempts { gap: 4px; }
.cells { position: relative; width: max-content; } .cells img { display: block; image-rendering: pixelated; }
.cells::after { content: ""; position: absolute; inset: 0; background-size: var(--cell) var(--cell);
  background-image: linear-gradient(#8886 1px, #0000 0), linear-gradient(90deg, #8886 1px, #0000 0); }
"""


def puzzle_gallery(result: Aggregation, puzzle_ids: list[str]) -> str:
    sections, pictures = [], 0
    for shown, puzzle_id in enumerate(puzzle_ids):
        if pictures > GALLERY_PICTURE_LIMIT:
            left = count_of(len(puzzle_ids) - shown, "more puzzle")
            sections.append(f'<p class="note">{left} not drawn; choose which to draw with --hard.</p>')
            break
        sections.append(puzzle_section(result, puzzle_id))
        pictures += sections[-1].count("<img")
    return "\n".join(sections)


def puzzle_section(result: Aggregation, puzzle_id: str) -> str:
    puzzle, truths = result.table.puzzle_set.puzzles.get(puzzle_id), result.table.truth_keys(puzzle_id)
    solvers = [name for name, standing in result.standings.items() if standing.shares.get(puzzle_id) == 1]
    status = f"solved by {some_names(solvers, 8)}" if solvers else "solved by no method"
    parts = [
        f'<h3>{escape(puzzle_id)} <span class="note">{escape(status) * bool(result.standings)}</span></h3>'
    ]
    if puzzle:
        pairs = (
            grid_pair(
                grid_figure(key_from_grid(given), f"input {number}"),
                grid_figure(key_from_grid(output), "output"),
            )
            for number, (given, output) in enumerate(puzzle.train, 1)
        )
        parts.append(f'<div class="grids">{"".join(pairs)}</div>')
    for index in range(result.table.input_counts[puzzle_id]):
        truth = truths[index] if truths else None
        test = (
            grid_figure(key_from_grid(puzzle.test_inputs[index]), f"<b>test input {index + 1}</b>")
            if puzzle
            else ""
        )
        answer = grid_figure(truth, "<b>true output</b>") if truth else ""
        attempts = attempt_figures(result, puzzle_id, index, truth)
        parts.append(f'<div class="grids attempts">{test}{answer}{attempts}</div>')
    return f'<section class="puzzle" id="puzzle-{escape(puzzle_id)}">{"".join(parts)}</section>'


def grid_pair(left: str, right: str) -> str:
    return f'<div class="pair">{left}{right}</div>'


def attempt_figures(result: Aggregation, puzzle_id: str, index: int, truth: GridKey | None) -> str:
    """Each distinct grid once, with all who gave it: a right one first, then the selected ones."""
    givers: dict[GridKey, list[str]] = {}
    for name in dict.fromkeys([*result.standings, *result.table.methods]):
        for (at, number), attempt in sorted(result.table.methods[name].attempts.get(puzzle_id, {}).items()):
            if at == index and number < result.attempts and attempt.grid is not None:
                givers.setdefault(attempt.grid, []).append(f"{name}\N{NO-BREAK SPACE}#{number + 1}")
    chosen = result.choices[puzzle_id, index]
    figures = []
    for grid in sorted(givers, key=lambda grid: (grid != truth, grid not in chosen)):
        marks = ["right"] * (grid == truth) + ["selected"] * (grid in chosen)
        caption = f"<b>{', '.join(marks)}</b><br>" * bool(marks) + escape(some_names(givers[grid], 6))
        figures.append(grid_figure(grid, caption, "right" * (grid == truth)))
    return "".join(figures) or '<p class="note">No method gave a valid grid.</p>'


def grid_figure(grid: GridKey, caption: str, style_class: str = "") -> str:
    """`caption` is markup."""
    height, width = grid_from_key(grid).shape
    cell = max(5, min(16, 130 // max(height, width)))
    source = "data:image/png;base64," + base64.b64encode(puzzle_grid_png(grid)).decode()
    return (
        f'<figure class="{style_class}"><div class="cells" style="--cell:{cell}px"><img src="{source}" '
        f'width="{width * cell}" height="{height * cell}" alt="{height} by {width} grid"></div>'
        f"<figcaption>{caption}</figcaption></figure>"
    )


def puzzle_grid_png(grid: GridKey) -> bytes:
    """One pixel for each cell."""
    cells = grid_from_key(grid)
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", cells.shape[1], cells.shape[0], 8, 3, 0, 0, 0),
        b"PLTE": PUZZLE_PALETTE,
        b"IDAT": zlib.compress(b"".join(b"\0" + row.tobytes() for row in cells)),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks.items()
    )
