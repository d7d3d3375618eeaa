"""Intervals and paired tests on one or two datasets, from resampling the scored series or their groups.

A resample gives each series one multiplicity, which applies to every method, fold and repeat. So the
comparisons are paired, and repeats on the same series do not count as more data. Nothing is refitted.

The resamples give a standard error, which is raised if the fits differ by more than their series explain. It
is used with Student's t distribution, because percentile intervals are too narrow when there are few groups.
"""

import zlib
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from tscbench.reporting.analysis.statistics import adjust_holm
from tscbench.reporting.records import FoldPrediction
from tscbench.results.metrics import compute_resampled_scores
from tscbench.results.store import StoredDataset
from tscbench.utils.arrays import Floats, Indices

RESAMPLE_COUNT = 1000
_DRAW_BATCH_COUNT = 10  # limits the memory of the int64 draws
_CONFIDENCE_LEVEL = 0.95
_SIGNED_METRICS = ("ari", "ami", "kappa", "mcc")
_TOLERANCE = 1e-12  # smaller differences and standard errors are rounding errors


class BootstrapComparison(NamedTuple):
    intervals: pd.DataFrame  # `low` and `high`, indexed by method
    pairs: pd.DataFrame  # a, b, z (positive where a leads), p, p_adjusted, differ
    unit: str  # what was resampled: "series" or "groups"


class _Resamples(NamedTuple):
    """One dataset's resamples. A unit is a series or a group."""

    unit_of_series: Indices
    multiplicities: NDArray[np.uint8]  # unit × resample; column 0 is the original sample
    unit_count: float  # the effective number, which is lower if the groups differ in size
    is_grouped: bool


class _Estimate(NamedTuple):
    """The mean over the datasets of a score, or of a difference between two methods' scores."""

    value: float
    standard_error: float
    degrees_of_freedom: float


def compare_by_bootstrap(
    datasets: Sequence[StoredDataset],
    predictions: Mapping[str, Sequence[Sequence[FoldPrediction]]],
    metric: str,
    alpha: float,
) -> BootstrapComparison:
    """Return a 95 % interval for each method's mean `metric`, and test each pair with Holm's correction.

    `predictions[method][i]` holds that method's fold predictions on `datasets[i]`.
    """
    resamples = [
        _draw_resamples(dataset, [fold for folds in predictions.values() for fold in folds[index]])
        for index, dataset in enumerate(datasets)
    ]
    fit_counts = [min(len(folds[index]) for folds in predictions.values()) for index in range(len(datasets))]
    sample_sizes = np.column_stack([[draws.unit_count for draws in resamples], fit_counts]).clip(min=2)
    scores = {
        method: np.array(
            [
                _score_resamples(*arguments, metric)
                for arguments in zip(datasets, resamples, folds, strict=True)
            ]
        )
        for method, folds in predictions.items()
    }
    intervals = pd.DataFrame(
        [_compute_interval(_estimate_mean(values, sample_sizes), metric) for values in scores.values()],
        index=list(scores),
        columns=["low", "high"],
    )
    pairs = pd.DataFrame(
        [(a, b, *_test_difference(scores[a] - scores[b], sample_sizes)) for a, b in combinations(scores, 2)],
        columns=["a", "b", "z", "p"],
    ).astype({"z": float, "p": float})
    pairs["p_adjusted"] = adjust_holm(pairs["p"])
    pairs["differ"] = pairs["p_adjusted"] < alpha
    is_grouped = any(draws.is_grouped for draws in resamples)
    return BootstrapComparison(intervals, pairs, "groups" if is_grouped else "series")


def _draw_resamples(dataset: StoredDataset, predictions: Sequence[FoldPrediction]) -> _Resamples:
    scored_rows = np.unique(np.concatenate([prediction.rows for prediction in predictions]))
    groups = scored_rows if dataset.groups is None else np.array(dataset.groups)[scored_rows]
    is_grouped = dataset.groups is not None and len(set(groups)) > 1
    unit_of_series = np.zeros(len(dataset.classes), dtype=np.intp)
    unit_of_series[scored_rows] = pd.factorize(groups if is_grouped else scored_rows)[0]
    sizes = np.bincount(unit_of_series[scored_rows])
    multiplicities = _draw_multiplicities(dataset, len(sizes))
    effective_count = sizes.sum() ** 2 / (sizes**2).sum()  # Kish (1965)
    return _Resamples(unit_of_series, multiplicities, effective_count, is_grouped)


def _draw_multiplicities(dataset: StoredDataset, count: int) -> NDArray[np.uint8]:
    """Draw `count` items with replacement for each resample. The seed depends only on `dataset`."""
    random = np.random.default_rng(zlib.crc32(dataset.digest.encode()))
    multiplicities = np.ones((count, 1 + RESAMPLE_COUNT), dtype=np.uint8)
    for batch in np.array_split(multiplicities[:, 1:], _DRAW_BATCH_COUNT, axis=1):
        batch[:] = random.multinomial(count, np.full(count, 1 / count), size=batch.shape[1]).T
    return multiplicities


def _score_resamples(
    dataset: StoredDataset, resamples: _Resamples, predictions: Sequence[FoldPrediction], metric: str
) -> Floats:
    """Return one method's score as a 2 × resample array, whose column 0 is the original score.

    Row 0 resamples the units, and row 1 the fits.
    """
    scores, size_ratios = np.empty((2, len(predictions), 1 + RESAMPLE_COUNT))
    for index, (rows, labels, _) in enumerate(predictions):
        classes = dataset.classes[rows]
        multiplicities = resamples.multiplicities[resamples.unit_of_series[rows]]
        if labels is None:
            scores[index] = 0 if len(set(classes)) > 1 else np.nan
        else:
            scores[index] = compute_resampled_scores(classes, labels, multiplicities, metric)
            if metric != "mutual_info":  # the only metric whose maximum is not 1
                scores[index, 1:] = _correct_duplicate_bias(scores[index])[1:]
        size_ratios[index] = multiplicities.mean(axis=0)
    weights = np.array([[prediction.weight] for prediction in predictions])
    # Methods with equally many fits get the same draws, which pairs their folds.
    fit_counts = _draw_multiplicities(dataset, len(predictions))
    # Scaling a fold's weight with its size lets a fold that is one group be drawn several times or never.
    return np.stack(
        [_average_folds(scores, weights * size_ratios), _average_folds(scores[:, :1], weights * fit_counts)]
    )


def _correct_duplicate_bias(scores: Floats) -> Floats:
    """Rescale the resamples' distances from a perfect score, so that their mean is that of `scores[0]`.

    Duplicates of a series always agree, which shrinks these distances and their variance in a small fold.
    """
    errors = 1 - scores
    return 1 - errors * errors[0] / np.nanmean(errors) if errors[0] > _TOLERANCE else scores


def _average_folds(scores: Floats, weights: Floats) -> Floats:
    """Return the weighted mean of each column of `scores`, ignoring NaN, which marks a single-class fold."""
    total_weights = (weights * ~np.isnan(scores)).sum(axis=0)
    return np.nansum(weights * scores, axis=0) / np.where(total_weights, total_weights, np.nan)


def _estimate_mean(scores: Floats, sample_sizes: Floats) -> _Estimate:
    """Summarise `scores` (dataset × 2 × resample), given the numbers of units and fits (dataset × 2)."""
    unit_dof, fit_dof = sample_sizes.T - 1
    variances = np.nanvar(scores, axis=2) * sample_sizes / (sample_sizes - 1) + _TOLERANCE**4
    # The variance between fits includes that between the folds' series, so take the larger and not the sum.
    unit_variance, variance = variances[:, 0], variances.max(axis=1)
    # Welch–Satterthwaite, with the fits' degrees of freedom for the share of the variance that they add.
    inverse_dof = (unit_variance / unit_dof + (variance - unit_variance) / fit_dof) / variance
    degrees_of_freedom = variance.sum() ** 2 / (variance**2 * inverse_dof).sum()
    return _Estimate(scores[:, 0, 0].mean(), np.sqrt(variance.sum()) / len(scores), degrees_of_freedom)


def _compute_interval(estimate: _Estimate, metric: str) -> Floats:
    margin = stats.t.isf((1 - _CONFIDENCE_LEVEL) / 2, estimate.degrees_of_freedom) * estimate.standard_error
    if margin < _TOLERANCE and estimate.degrees_of_freedom < 2:
        margin = 2  # the whole range, because two single-class groups have only one scorable resample
    return np.clip(
        [estimate.value - margin, estimate.value + margin],
        -1 if metric in _SIGNED_METRICS else 0,
        None if metric == "mutual_info" else 1,
    )


def _test_difference(differences: Floats, sample_sizes: Floats) -> tuple[float, float]:
    """Return the z score and the two-sided p-value for a mean difference of 0."""
    value, standard_error, degrees_of_freedom = _estimate_mean(differences, sample_sizes)
    if abs(value) < _TOLERANCE:
        return 0.0, 1.0
    if standard_error < _TOLERANCE:  # every unit shows the same difference: the sign test's p-value
        p_value = 2 ** (1 - sample_sizes[:, 0].sum())
    else:
        p_value = 2 * stats.t.sf(abs(value) / standard_error, degrees_of_freedom)
    p_value = max(p_value, np.finfo(float).tiny)
    return np.sign(value) * stats.norm.isf(p_value / 2), p_value
