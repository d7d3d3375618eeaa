"""tsfresh's supervised feature selection, vectorised over columns."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.stats import fisher_exact, mannwhitneyu

from tscbench.utils.arrays import Floats, Indices, Labels

FALSE_DISCOVERY_RATE = 0.05


def select_relevant_columns(table: Floats, y: Labels) -> Indices:
    """Return the columns that separate some class from the rest, after the Benjamini-Yekutieli correction.

    A forest samples columns by index, so they are in tsfresh's order: by p-value for the class of `y[0]`.
    """
    from statsmodels.stats.multitest import multipletests

    unique_counts = 1 + np.count_nonzero(np.diff(np.sort(table, axis=0), axis=0), axis=0)
    real_columns, binary_columns = np.flatnonzero(unique_counts > 2), np.flatnonzero(unique_counts == 2)
    columns = np.concatenate([real_columns, binary_columns])
    if len(columns) == 0:
        return columns
    has_ties = unique_counts[real_columns] < len(table)
    is_high = table[:, binary_columns] == table[:, binary_columns].max(axis=0)
    p_values = {
        label: np.concatenate(
            [
                _run_mann_whitney(table[:, real_columns], has_ties, y == label),
                _run_fisher_exact(is_high, y == label),
            ]
        )
        for label in np.unique(y)
    }
    rejections = [multipletests(p, FALSE_DISCOVERY_RATE, "fdr_by")[0] for p in p_values.values()]
    order = np.argsort(p_values[y[0]])
    return columns[order][np.any(rejections, axis=0)[order]]


def _run_mann_whitney(values: Floats, has_ties: NDArray[np.bool_], in_class: NDArray[np.bool_]) -> Floats:
    p_values = np.empty(len(has_ties))
    # SciPy uses the exact test only if no column in the call has ties.
    for mask in (has_ties, ~has_ties):
        if mask.any():
            p_values[mask] = mannwhitneyu(values[in_class][:, mask], values[~in_class][:, mask]).pvalue
    return p_values


def _run_fisher_exact(is_high: NDArray[np.bool_], in_class: NDArray[np.bool_]) -> Floats:
    n_in, n_out = in_class.sum(), (~in_class).sum()

    @cache
    def compute_p_value(high_in: int, high_out: int) -> float:
        return fisher_exact([[high_in, n_in - high_in], [high_out, n_out - high_out]]).pvalue

    return np.array(
        list(map(compute_p_value, is_high[in_class].sum(axis=0), is_high[~in_class].sum(axis=0), strict=True))
    )
