"""Fitted weights and their file. They hold a model for each fold, so that no puzzle meets its own truth."""

import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from arcprio import ArcprioError
from solvers.base.files import FileFormat
from solvers.base.outputs import OutputKind
from solvers.results.selecting.ranking import COEFFICIENT_NAMES, RankingModel

SELECTION_WEIGHTS = FileFormat("arcprio-weights", 1, "--save-weights")
WEIGHTS_KIND = OutputKind("a file of selection weights", r'\s*\{.*"format":\s*"arcprio-weights"')
WEIGHT_FOLDS = 5


def fold_of(puzzle_id: str) -> int:
    """Depends on the id alone, so that neither labels nor other puzzles move a puzzle between folds."""
    return zlib.crc32(puzzle_id.encode("utf-8", "replace")) % WEIGHT_FOLDS


@dataclass
class SelectionWeights:
    fitted_on: set[str]
    whole: RankingModel  # for puzzles outside `fitted_on`
    without_fold: list[RankingModel]  # for the others


def write_weights(file: Path, weights: SelectionWeights) -> None:
    document = {
        "model": asdict(weights.whole),
        "models_without_fold": [asdict(model) for model in weights.without_fold],
        "fitted_on": sorted(weights.fitted_on),
    }
    SELECTION_WEIGHTS.write(file, document, indent=1)


def read_weights(file: Path) -> SelectionWeights:
    document = SELECTION_WEIGHTS.read(file)
    try:
        folds = [model_from_json(model) for model in document["models_without_fold"]]
        if len(folds) != WEIGHT_FOLDS or not isinstance(document["fitted_on"], list):
            raise ValueError
        whole = model_from_json(document["model"])
        return SelectionWeights(set(map(str, document["fitted_on"])), whole, folds)
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        raise ArcprioError(f"{file}: the weights are damaged; write them again with --save-weights") from None


def model_from_json(model: Any) -> RankingModel:
    coefficients = {name: float(model["coefficients"][name]) for name in COEFFICIENT_NAMES}
    records = {name: (float(right), float(answered)) for name, (right, answered) in model["records"].items()}
    if not all(abs(value) < 1e6 for value in coefficients.values()):
        raise ValueError
    if not all(0 <= right <= answered < 1e9 for right, answered in records.values()):
        raise ValueError
    return RankingModel(coefficients, records)
