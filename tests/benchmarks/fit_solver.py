"""Fits the puzzle solver's prices and confidence weights on development puzzles.

python tests/benchmarks/fit_solver.py FOLDER... rewrites solvers/methods/language/uses.py, and prints
CONFIDENCE_WEIGHTS for solvers/methods/confidence.py.
"""

import re
import sys
import textwrap
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT))

from solvers.methods.candidates import PuzzleView  # noqa: E402
from solvers.methods.confidence import CONFIDENCE_WEIGHTS, facts_by_grid  # noqa: E402
from solvers.methods.language.prices import feature_words, stems_in  # noqa: E402
from solvers.methods.pipeline import built_in_graph, checked_answers, run_pipeline  # noqa: E402
from solvers.methods.proposers import Workbench, propose_answers  # noqa: E402
from solvers.puzzles.tasks import load_puzzles  # noqa: E402

LEAST_USES = 0.3  # a word with fewer is priced as one never seen
LUCKY_BITS = 60  # a longer program that is right says little about its words


def words_of(program):
    """Each (slot, word) that the program pays for."""
    owner = ""
    for line in program.split("\n"):
        if line.startswith(" "):
            tests, _, action = (
                line.strip().partition(": ") if line.startswith("    if") else ("", "", line.strip())
            )
            for name in re.findall(r"([\w.]+) (?:==|!=|>=|<|has|lacks) ", tests):
                yield from feature_words("test" + owner, name)
            if paint := re.fullmatch(r"paint (by )?([a-z][\w.]+).*", action):
                yield from feature_words("test" if paint[1] else "paint", paint[2])
            elif action.startswith(("move", "copy")):
                yield from (("placement", stem) for stem in stems_in(action))
        elif call := re.fullmatch(r"(\w+)\((.*)\)", line):
            yield "step", call[1]
            yield from ((call[1], stem) for stem in stems_in(call[2]))
        else:
            owner = "" if "each cell" in line else " trait"


def count_uses(puzzles):
    """A puzzle is a list of (text, bits) of its right programs. It counts once, shared by their shortness."""
    uses = defaultdict(Counter)
    for programs in filter(None, puzzles):
        weights = 0.5 ** (np.array([bits for _, bits in programs]) / 3)
        for (text, _), share in zip(programs, weights / weights.sum()):
            for slot, word in set(words_of(text)):
                uses[slot][word] += share
    return uses


def write_uses(uses):
    lines = [
        '"""Development puzzles whose right programs use each word. Written by fit_solver.py."""',
        "",
        "USES = {",
    ]
    for slot, counts in sorted(uses.items()):
        words = " ".join(
            f"{word}:{round(n, 1):g}"
            for word, n in sorted(counts.items(), key=lambda e: (-e[1], e[0]))
            if n >= LEAST_USES
        )
        lines += [
            f'    "{slot}": ' + "\n    ".join(f'"{line} "' for line in textwrap.wrap(words, 84) or [""]) + ","
        ]
    (ROOT / "solvers/methods/language/uses.py").write_text("\n".join([*lines, "}", ""]))


def fit_confidence(cases, pull=1.0):
    """Newton's method on a softmax over a test input's grids and "none". A case is (weight, facts, right)."""
    names = list(CONFIDENCE_WEIGHTS)
    designs = [np.array([[each.get(name, 0) for name in names] for each in facts]) for _, facts, _ in cases]
    vector = np.zeros(len(names))
    for _ in range(40):
        slope, curvature = -pull * vector, pull * np.eye(len(names))
        for design, (weight, _, right) in zip(designs, cases):
            odds = np.exp(design @ vector)
            chances = odds / (1 + odds.sum())
            mean = chances @ design
            slope += weight * (right @ design - mean)
            curvature += weight * ((design.T * chances) @ design - np.outer(mean, mean))
        vector += 0.4 * np.linalg.solve(curvature, slope)
    return dict(zip(names, vector.round(2).tolist()))


def proposals_for(puzzle, seconds):
    """Every proposal of barc's two halves, before they are merged."""
    bench = Workbench(seconds, time.monotonic() + 1e6, np.random.default_rng(0))
    programs = propose_answers("search", [PuzzleView(puzzle)], bench, bench.deadline, False)
    return checked_answers(programs, puzzle) + run_pipeline(built_in_graph("marc"), puzzle, bench)


def right_programs(proposals, truths):
    wrong = {each.program for each in proposals if not np.array_equal(each.grid, truths[each.test_index])}
    return sorted(
        {
            (each.program, each.bits)
            for each in proposals
            if each.verified and each.bits < LUCKY_BITS and each.program not in wrong
        }
    )


def confidence_cases(proposals, puzzle, truths, weight):
    judged = facts_by_grid(proposals, puzzle)
    for test, truth in enumerate(truths):
        if own := [
            (np.array_equal(each.grid, truth), facts) for each, facts in judged if each.test_index == test
        ]:
            yield weight, [facts for _, facts in own], np.array([right for right, _ in own])


def main(folders, seconds=2):
    programs, cases = [], []
    for found in map(load_puzzles, map(Path, folders)):
        for name, puzzle in found.puzzles.items():
            proposals = proposals_for(puzzle, seconds)
            programs.append(right_programs(proposals, found.truths[name]))
            cases += confidence_cases(proposals, puzzle, found.truths[name], 200 / len(found.puzzles))
    write_uses(count_uses(programs))
    print(fit_confidence(cases))


if __name__ == "__main__":
    main(sys.argv[1:])
