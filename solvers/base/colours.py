"""A game's sixteen colours: their names, and a frame in them for the terminal."""

import os
import shutil

import numpy as np

from arcprio import PALETTE, Array

COLOUR_NAMES = (
    *("white", "silver", "grey", "slate", "charcoal", "black", "magenta", "pink"),
    *("red", "blue", "cyan", "yellow", "orange", "maroon", "green", "purple"),
)
# The nearest of xterm's 256 colours, for terminals without true colour.
XTERM_PALETTE = (231, 252, 246, 241, 236, 16, 169, 212, 203, 33, 117, 220, 208, 88, 76, 134)
WHOLE_FRAME_WINDOW = (64, 34)  # columns and rows; in a smaller window a frame is drawn at half size


def frame_as_ansi(frame: Array, true_colour: bool) -> list[str]:
    """Two rows of pixels to a line: the upper half block, over a background."""
    codes = [f"2;{r};{g};{b}" for r, g, b in PALETTE] if true_colour else [f"5;{n}" for n in XTERM_PALETTE]
    lines = []
    for pairs in frame[::2].astype(int) * 16 + frame[1::2]:
        starts = np.flatnonzero(np.diff(pairs, prepend=-1))
        runs = zip(pairs[starts].tolist(), np.diff(starts, append=len(pairs)).tolist())
        text = "".join(f"\x1b[38;{codes[pair >> 4]};48;{codes[pair & 15]}m{'▀' * n}" for pair, n in runs)
        lines.append(text + "\x1b[0m")
    return lines


def frame_for_terminal(frame: Array) -> list[str]:
    columns, rows = shutil.get_terminal_size((80, 40))
    stride = 1 if columns >= WHOLE_FRAME_WINDOW[0] and rows >= WHOLE_FRAME_WINDOW[1] else 2
    return frame_as_ansi(frame[::stride, ::stride], os.environ.get("COLORTERM") in ("truecolor", "24bit"))
