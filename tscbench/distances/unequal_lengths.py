"""Matrices of distances between series of unequal length."""

from itertools import product

import numpy as np

from tscbench.distances.base import Distance
from tscbench.distances.elastic import Elastic, get_channels, make_lag_costs
from tscbench.distances.kernels.batch import THRESHOLD
from tscbench.distances.kernels.unequal_lengths import (
    N_MASK_TERMS,
    Masked,
    RaggedSeries,
    compute_ragged_last_entries,
)
from tscbench.distances.threads import MIN_TASK_COST, map_in_threads
from tscbench.utils.arrays import Floats, Indices


def compute_ragged_matrix(distance: Distance, X: list[Floats], Y: list[Floats] | None) -> Floats:
    """Return d(X[i], Y[j]) for lists of channels × time arrays. Without `Y`, mirror the upper triangle."""
    if isinstance(distance, Elastic) and distance.itakura_max_slope is None:
        return _compute_with_masked_lanes(distance, X, Y)
    matrix = np.empty((len(X), len(Y or X)))
    for (rows, X_group), (columns, Y_group) in product(_group_by_length(X), _group_by_length(Y or X)):
        matrix[np.ix_(rows, columns)] = distance.compute_matrix(X_group, Y_group)
    return np.triu(matrix, 1) + np.triu(matrix, 1).T if Y is None else matrix


def _group_by_length(series: list[Floats]) -> list[tuple[Indices, Floats]]:
    """Return the indices and the stacked values of the series of each length."""
    lengths = np.array([values.shape[-1] for values in series])
    groups = [np.flatnonzero(lengths == length) for length in np.unique(lengths)]
    return [(indices, np.stack([series[index] for index in indices])) for indices in groups]


def _compute_with_masked_lanes(distance: Elastic, X: list[Floats], Y: list[Floats] | None) -> Floats:
    """In each pair the longer series indexes the rows, so the band must be symmetric, unlike Itakura's."""
    series = X if Y is None else X + Y
    parts = _pack_parts(distance, series)
    lengths = np.diff(parts[0].offsets)
    order = np.argsort(lengths, kind="stable")
    recurrence = Masked(distance.make_recurrence(get_channels(series[0][None])), distance.outside_value)
    width, window = (0,) * distance.n_lanes, 1.0 if distance.window is None else float(distance.window)
    matrix = np.zeros((len(X), len(Y or X)))

    def compare_with_shorter(rank: int) -> None:
        index, shorter = order[rank], order[:rank]
        if Y is not None:
            shorter = shorter[(shorter < len(X)) != (index < len(X))]
        lag_costs = make_lag_costs(distance, lengths[index])
        last_entries = np.sum(
            [
                compute_ragged_last_entries(recurrence, width, part, index, shorter, window, lag_costs)
                for part in parts
            ],
            axis=0,
        )
        distances = distance.convert_to_distances(last_entries, lengths[index], lengths[shorter])
        if Y is None:
            matrix[index, shorter] = matrix[shorter, index] = distances
        elif index < len(X):
            matrix[index, shorter - len(X)] = distances
        else:
            matrix[shorter, index - len(X)] = distances

    pair_cost = distance.estimate_pair_cost((1, len(series[0]), int(lengths.mean())))
    n_threads = distance.n_threads if pair_cost * matrix.size > MIN_TASK_COST * len(series) else 1
    map_in_threads(compare_with_shorter, range(len(series) - 1, 0, -1), n_threads)
    return matrix


def _pack_parts(distance: Elastic, series: list[Floats]) -> list[RaggedSeries]:
    """Concatenate the series' terms, separately for each part."""
    packed = [distance.pack_series(values[None]) for values in series]
    lengths = [item.terms.shape[2] for item in packed]
    offsets = np.cumsum([0, *lengths])
    thresholds = np.array([item.limits[0, THRESHOLD, 0] for item in packed])
    time_indices = np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)
    terms = np.concatenate([item.terms[0, ..., 0] for item in packed], axis=1)
    return [
        RaggedSeries(np.column_stack([time_indices] * N_MASK_TERMS + [part_terms]), offsets, thresholds)
        for part_terms in terms
    ]
