"""The rules that select a method's configuration."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tscbench.reporting.analysis.statistics import TIE_DECIMALS
from tscbench.utils.arrays import Floats, Indices

_SEED_PARAMETERS = ("random_state", "seed", "random_seed")
# The values of `MethodScore.held_out_by`.
OTHER_FOLDS, OTHER_DATASETS, FIRST_CONFIGURATION = "other folds", "other datasets", "nothing: the first"


@cache
def strip_seed(config: str) -> str:
    """Remove seed parameters from the JSON text `config`. Seeds are averaged, never selected."""

    def strip_object(params: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in params.items() if name.split("__")[-1] not in _SEED_PARAMETERS}

    return json.dumps(json.loads(config, object_hook=strip_object), sort_keys=True, ensure_ascii=False)


def select_configurations(
    rule: str, scores: Floats, is_usable: NDArray[np.bool_], fold_count: int
) -> Indices:
    """Return the configuration that `rule` selects for each split.

    `scores` has the shape (..., splits, configurations), with the splits ordered by repeat and then by fold.
    A failed cell has the score 0, and is not penalised further.
    """
    evidence = np.nan_to_num(scores)
    if rule == "mean":
        evidence = evidence.sum(axis=-2, keepdims=True)
    elif rule == "held-out":
        # Only folds of the same repeat count: those of other repeats contain this fold's series.
        by_repeat = evidence.reshape(*scores.shape[:-2], -1, fold_count, scores.shape[-1])
        evidence = (by_repeat.sum(axis=-2, keepdims=True) - by_repeat).reshape(scores.shape)
    return np.broadcast_to(_find_best(evidence, is_usable), scores.shape[:-1])


def _find_best(evidence: Floats, is_usable: NDArray[np.bool_]) -> Indices:
    """Return the usable configuration with the highest `evidence`; of tied ones, the first in the grid."""
    return np.where(is_usable, evidence.round(TIE_DECIMALS), -np.inf).argmax(axis=-1)


class CrossDatasetSelector:
    """The `held-out` rule for protocols with a single fold: the best configuration on the other datasets.

    `scores` has the columns dataset, method, config and score. Only datasets of another origin and with the
    same added noise count, and each origin counts once.
    """

    def __init__(self, scores: pd.DataFrame, origins: pd.DataFrame) -> None:
        self._origins = origins
        means = (
            scores.join(origins, on="dataset")
            .groupby(["method", "noise", "origin", "config"])["score"]
            .mean()
        )
        self._tables = {
            key: group.droplevel(["method", "noise"]).unstack("config")
            for key, group in means.groupby(["method", "noise"])
        }

    def select(
        self, dataset: str, method: str, configs: Sequence[str], is_usable: NDArray[np.bool_]
    ) -> tuple[int, str]:
        """Return an index of `configs`, and the value for `MethodScore.held_out_by`."""
        origin, noise = self._origins.at[dataset, "origin"], self._origins.at[dataset, "noise"]
        others = self._tables[method, noise].drop(index=origin).reindex(columns=configs).dropna()
        index = int(_find_best(others.to_numpy().sum(axis=0), is_usable))
        return index, OTHER_DATASETS if len(others) else FIRST_CONFIGURATION
