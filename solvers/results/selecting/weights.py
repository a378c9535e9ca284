"""Fitted weights and their file. They hold a model for each fold, so that no puzzle meets its own truth."""

import json
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from arcprio import ArcprioError
from solvers.base.decoding import read_user_json
from solvers.results.selecting.ranking import COEFFICIENT_NAMES, RankingModel

WEIGHTS_FORMAT, WEIGHTS_VERSION = "arcprio-weights", 1
WEIGHT_FOLDS = 5


def fold_of(puzzle_id: str) -> int:
    """Depends on the id alone, so that neither labels nor other puzzles move a puzzle between folds."""
    return zlib.crc32(puzzle_id.encode("utf-8", "replace")) % WEIGHT_FOLDS


@dataclass
class SelectionWeights:
    fitted_on: set[str]
    whole: RankingModel  # for puzzles outside `fitted_on`
    without_fold: list[RankingModel]  # for the others


def weights_text(weights: SelectionWeights) -> str:
    document = {
        "format": WEIGHTS_FORMAT,
        "version": WEIGHTS_VERSION,
        "model": asdict(weights.whole),
        "models_without_fold": [asdict(model) for model in weights.without_fold],
        "fitted_on": sorted(weights.fitted_on),
    }
    return json.dumps(document, indent=1) + "\n"


def read_weights(file: Path) -> SelectionWeights:
    document = read_user_json(file)
    if not isinstance(document, dict) or document.get("format") != WEIGHTS_FORMAT:
        raise ArcprioError(f"{file}: not a file written by --save-weights")
    if document.get("version") != WEIGHTS_VERSION:
        version = f"{document.get('version')!r:.20}"
        raise ArcprioError(f"{file}: weights of version {version}; this arcprio reads {WEIGHTS_VERSION}")
    try:
        folds = [model_from_json(model) for model in document["models_without_fold"]]
        if len(folds) != WEIGHT_FOLDS or not isinstance(document["fitted_on"], list):
            raise ValueError
        return SelectionWeights(
            set(map(str, document["fitted_on"])), model_from_json(document["model"]), folds
        )
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise ArcprioError(
            f"{file}: the weights are damaged; write them again with --save-weights"
        ) from error


def model_from_json(model: Any) -> RankingModel:
    coefficients = {name: float(model["coefficients"][name]) for name in COEFFICIENT_NAMES}
    records = {name: (float(right), float(answered)) for name, (right, answered) in model["records"].items()}
    if not all(abs(value) < 1e6 for value in coefficients.values()):
        raise ValueError
    if not all(0 <= right <= answered < 1e9 for right, answered in records.values()):
        raise ValueError
    return RankingModel(coefficients, records)
