"""What each word of a program costs, from how often the development puzzles' right programs use it."""

import math
import re
from functools import cache

from solvers.methods.language.uses import USES

BITS_PER_HALVING = 0.6  # below 1, as many words say the same thing of any one puzzle
UNSEEN_USES, UNSEEN_WORDS = 0.5, 8
ORIENTATION_BITS = 0.8

# Words that differ only by a turn of the grid share one count, so that no orientation is preferred.
TURNED_WORDS = {
    "side": "up down left right top bottom above below after across",
    "line": "row column rows columns",
    "axis": "vertical horizontal vertically horizontally",
    "length": "height width",
    "quarter": "clockwise anticlockwise",
    "transpose": "antitranspose",
    "diagonals": "antidiagonals",
}
STEMS = {word: stem for stem, words in TURNED_WORDS.items() for word in words.split()}
COUNTS = {
    slot: {word: float(uses) for word, uses in re.findall(r"(\S+):(\S+)", text)}
    for slot, text in USES.items()
}


def stem_of(word: str) -> str:
    return "_".join(STEMS.get(part, part) for part in word.split("_"))


def stems_in(text: str) -> set[str]:
    return set(map(stem_of, re.findall(r"\b[a-z]\w+", text))) - {"with", "in"}


@cache
def word_bits(slot: str, stem: str) -> float:
    counts = COUNTS.get(slot, {})
    total = sum(counts.values()) + UNSEEN_USES * UNSEEN_WORDS
    return BITS_PER_HALVING * math.log2(total / (counts.get(stem, 0) + UNSEEN_USES))


@cache
def phrase_bits(slot: str, text: str) -> float:
    return sum(word_bits(slot, stem) for stem in sorted(stems_in(text)))


def feature_words(slot: str, name: str) -> list[tuple[str, str]]:
    """`blob.size` is priced as two choices: whose, and what."""
    return list(zip((slot, f"{slot} trait"), map(stem_of, name.split("."))))


@cache
def feature_bits(slot: str, name: str) -> float:
    turned = not STEMS.keys().isdisjoint(re.split("[._]", name))
    return sum(word_bits(*word) for word in feature_words(slot, name)) + ORIENTATION_BITS * turned
