"""Choosing a restart's initial centres. Each method consumes random numbers exactly as aeon's does."""

from collections.abc import Callable

import numpy as np

from tscbench.errors import InputError, suggest
from tscbench.utils.arrays import Floats, Indices, validate_collection

_METHODS = ("random", "first", "kmeans++", "kmedoids++")


def choose_initial_indices(
    init: str,
    n_series: int,
    n_clusters: int,
    rng: np.random.RandomState,
    compute_distances: Callable[[int], Floats],
) -> Indices:
    """Choose `n_clusters` series. `compute_distances(index)` gives all series' distances to one of them."""
    if init not in _METHODS:
        raise InputError(f"unknown init '{init}'; {suggest(init, _METHODS)}")
    if init == "random":
        return rng.choice(n_series, n_clusters, replace=False)
    if init == "first":
        return np.arange(n_clusters)
    indices = [rng.randint(n_series)]
    min_distances = np.full(n_series, np.inf)
    while len(indices) < n_clusters:
        min_distances = np.minimum(min_distances, compute_distances(indices[-1]))
        weights = min_distances - min_distances.min()
        weights[indices] = 0.0
        if weights.sum() > 0:
            indices.append(rng.choice(n_series, p=weights / weights.sum()))
        else:
            indices.append(rng.choice(np.setdiff1d(np.arange(n_series), indices)))
    return np.array(indices)


def validate_initial_centres(init: Floats, n_clusters: int, X: Floats) -> Floats:
    """Return a copy of `init` as clusters × channels × time, or raise `InputError`."""
    centres, expected_shape = validate_collection(init), (n_clusters, *X.shape[1:])
    if centres.shape != expected_shape:
        raise InputError(f"init must have the shape {expected_shape}, not {centres.shape}")
    return centres.copy()
