"""Aligned tables for the terminal."""

from collections.abc import Sequence


def printable(text: object) -> str:
    """Text from users' files, with nothing in it that a terminal would obey."""
    return "".join(character if character.isprintable() else "?" for character in str(text))


def format_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """The first column is aligned left and the others right."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip()
        for line in lines
    )
