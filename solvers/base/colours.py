"""The names of a game's sixteen colours."""

COLOUR_NAMES = (
    *("white", "silver", "grey", "slate", "charcoal", "black", "magenta", "pink"),
    *("red", "blue", "cyan", "yellow", "orange", "maroon", "green", "purple"),
)
