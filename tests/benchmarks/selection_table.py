"""Prints the table of selection figures in docs/selection.md.

ARC1_DIR holds evaluation/, and results/ with the published answers and those of `solve`.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from aggregate_support import count_solved, write_puzzles

from solvers.commands.aggregate import aggregate

SEVEN = "c3-ha,c-son,dsv3,o1mini,o1-prev,o1low,o1high"
METHOD_SETS = [
    SEVEN + ",barc",
    SEVEN + ",o3low,o3high",
    SEVEN,
    "c3-ha,c-son,dsv3,o1mini,o1-prev,o1low",
    "c-son,dsv3,o1mini,o1-prev",
    "c-son,o1low,o1high",
    "dsv3,o1mini,o1low",
    "c3-ha,c-son,dsv3",
]


def table_row(only, data, puzzles, scratch):
    paths = [scratch / "grids" / name for name in only.split(",")]
    document = aggregate(paths, tasks=data / "evaluation")
    best = max(figures["solved"] for figures in document["methods"].values())
    union = document["union"]["solved"]
    halves = 0
    for fit, test in (("even", "odd"), ("odd", "even")):
        aggregate(paths, tasks=scratch / fit, save_weights=scratch / "weights.json")
        halves += aggregate(paths, tasks=scratch / test, weights=scratch / "weights.json")["selected"][
            "solved"
        ]
    (scratch / "submission.json").unlink(missing_ok=True)  # or it would keep the last row's answers
    aggregate(paths, tasks=scratch / "unlabelled", submission=scratch / "submission.json")
    blind = count_solved(json.loads((scratch / "submission.json").read_text()), puzzles)
    closed = f"{halves} ({(halves - best) / (union - best):.0%})"
    return [only.replace(",", ", "), best, document["selected"]["solved"], closed, blind, union]


def main():
    if not os.environ.get("ARC1_DIR"):
        sys.exit("set ARC1_DIR to a folder with results/ and evaluation/")
    data = Path(os.environ["ARC1_DIR"])
    puzzles = {
        file.stem: json.loads(file.read_text()) for file in sorted((data / "evaluation").glob("*.json"))
    }
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        # Stored verdicts are labels too, so they stay behind.
        shutil.copytree(data / "results", scratch / "grids", ignore=shutil.ignore_patterns("results.json"))
        write_puzzles(scratch / "unlabelled", puzzles, truths=False)
        for start, half in enumerate(("even", "odd")):
            write_puzzles(scratch / half, dict(list(puzzles.items())[start::2]))
        print("| Methods | Best single | Cross-validated | Fitted on half (gap closed) | No labels | Union |")
        print("|---" * 6 + "|")
        for only in METHOD_SETS:
            print("| " + " | ".join(map(str, table_row(only, data, puzzles, scratch))) + " |")


if __name__ == "__main__":
    main()
