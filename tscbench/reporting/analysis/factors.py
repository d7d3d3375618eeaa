"""The factors in which generated datasets differ, balanced comparisons along them, and oracle scores."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from tscbench.datasets.synthetic.recipe import Recipe, make_clean_waveforms, rebuild_dataset
from tscbench.reporting.records import DatasetEvaluation
from tscbench.results.metrics import compute_scores
from tscbench.results.store import StoredDataset
from tscbench.utils.arrays import flatten_channels

_FACTOR_NAMES = {"noise": "noise σ", "n_classes": "number of classes"}


def format_factor_name(factor: str) -> str:
    return _FACTOR_NAMES.get(factor, factor.replace("_", " "))


def format_level(value: object) -> str:
    """Format the value of a factor or a parameter."""
    return f"{value:g}" if isinstance(value, float) else str(value)


def tabulate_settings(datasets: Sequence[StoredDataset]) -> pd.DataFrame:
    """Return a row of settings for each generated dataset among `datasets`."""
    shape_lists = [tuple(dataset.recipe["shapes"]) for dataset in datasets if dataset.recipe]
    longest_first = sorted(sorted(set(shape_lists)), key=len, reverse=True)
    rows = {}
    for dataset in datasets:
        settings = dict(dataset.factors)
        if dataset.recipe:
            recipe = Recipe.model_validate(dataset.recipe)
            settings = recipe.model_dump(exclude={"seed", "classes"})
            # Datasets whose shapes are prefixes of one list differ only in n_classes.
            prefix = recipe.class_shapes
            settings["shapes"] = "+".join(
                next(shapes for shapes in longest_first if shapes[: len(prefix)] == prefix)
            )
        # A measured dataset has the factor noise=0 if the grid asks for noisy copies of it.
        if settings and settings != {"noise": 0} and not dataset.parent:
            rows[dataset.name] = {"noise": np.nan, "n_classes": dataset.n_classes} | settings
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=None if rows else list(_FACTOR_NAMES))


def assign_strata(settings: pd.DataFrame, factor: str) -> pd.Series:
    """Number the groups of rows that differ only in `factor`. Rows in no such group are dropped."""
    if settings[factor].nunique() < 2:
        return pd.Series(index=settings.index[:0], dtype=int)
    settings = settings[settings[factor].notna()]
    strata = _number_groups(settings, [factor])
    return strata[settings[factor].groupby(strata).transform("nunique") > 1]


def select_largest_stratum(settings: pd.DataFrame, factors: Sequence[str]) -> pd.DataFrame:
    """Return the largest group of rows that differ only in `factors`."""
    strata = _number_groups(settings, factors)
    return settings[strata.isin(strata.mode()[:1])]


def _number_groups(settings: pd.DataFrame, ignored_factors: Sequence[str]) -> pd.Series:
    keys = [
        name for name in settings if name not in ignored_factors and settings[name].nunique(dropna=False) > 1
    ]
    return settings.groupby(keys, dropna=False).ngroup() if keys else pd.Series(0, settings.index)


def select_balanced_levels(settings: pd.DataFrame, factor: str) -> pd.Series:
    """Return `factor` for a subset of rows in which every level has the same mix of other settings.

    The subset has as many levels as possible, unless that would drop over half of the rows.
    """
    strata = assign_strata(settings, factor)
    levels = settings.loc[strata.index, factor]
    if levels.empty:
        return levels
    level_sets = levels.groupby(strata).apply(frozenset)
    candidates = []
    for required in dict.fromkeys(level_sets):
        complete_strata = level_sets.index[[required <= available for available in level_sets]]
        candidates.append(levels[levels.isin(required) & strata.isin(complete_strata)])
    return max(
        candidates,
        key=lambda subset: (subset.nunique() if 2 * len(subset) >= len(levels) else 0, len(subset)),
    )


def find_breakdown_noise(curve: pd.Series, threshold: float) -> float:
    """Interpolate the noise at which `curve`, indexed by increasing noise, first falls below `threshold`.

    The result is −inf if the curve starts below the threshold, and inf if it never falls below it.
    """
    if curve.isna().any():
        return np.nan
    below = np.flatnonzero(curve < threshold)
    if not len(below) or below[0] == 0:
        return -np.inf if len(below) else np.inf
    crossing = curve.iloc[[below[0], below[0] - 1]]
    return float(np.interp(threshold, crossing, crossing.index))


def compute_oracle_scores(evaluation: DatasetEvaluation, metrics: list[str]) -> dict[str, float]:
    """Score the assignment of each series to the nearest clean waveform, on the evaluation's splits.

    The result is empty unless the dataset is generated, with one waveform for each class.
    """
    dataset = evaluation.dataset
    if not dataset.recipe or dataset.parent:  # a recipe does not include noise that the grid added
        return {}
    if (waveforms := make_clean_waveforms(dataset.recipe)) is None:
        return {}
    generated = rebuild_dataset(dataset.recipe)
    if generated.X.shape != dataset.shape:
        return {}
    labels = cdist(flatten_channels(generated.X), flatten_channels(waveforms), "sqeuclidean").argmin(axis=1)
    scores = [
        compute_scores(generated.classes[rows], labels[rows], metrics)
        for folds in evaluation.test_rows
        for rows in folds
    ]
    return {metric: float(np.mean([split[metric] for split in scores])) for metric in metrics}
