"""Nearest-neighbour graphs, and the eigengap that measures how sharply they split into k groups."""

import numpy as np
from scipy.linalg import eigh

from tscbench.utils.arrays import Floats, Indices

_DEFAULT_NEIGHBOUR_COUNT = 5
# Neighbour counts as fractions of the mean cluster size. The smallest detects small groups.
_NEIGHBOUR_FRACTIONS = (0.0, 0.15, 0.5)
_EIGENVALUE_OFFSET = 0.01  # makes the ratio of two eigenvalues near 0 close to 1
_SHARPNESS_SAMPLE_SIZE = 300


def choose_neighbour_count(n_series: int, k: int, fraction: float = 0.0) -> int:
    """Return `fraction` of the mean cluster size, but at least 5 if the clusters are larger than that."""
    min_count = max(1, min(_DEFAULT_NEIGHBOUR_COUNT, n_series // k - 1))
    return min(max(min_count, int(fraction * n_series / k)), n_series - 1)


def find_neighbours(distances: Floats, count: int) -> Indices:
    """Return the columns of each row's `count` smallest distances, in ascending order of distance."""
    unordered = np.argpartition(distances, count - 1, axis=1)[:, :count]
    order = np.take_along_axis(distances, unordered, axis=1).argsort(axis=1)
    return np.take_along_axis(unordered, order, axis=1)


def compute_rank_weights(count: int) -> Floats:
    """Return weights that sum to 1 and decrease linearly with a neighbour's rank."""
    return np.arange(count, 0, -1) / (count * (count + 1) / 2)


def build_knn_graph(distances: Floats, count: int) -> Floats:
    """Return the directed, rank-weighted adjacency matrix of each series' `count` nearest neighbours."""
    off_diagonal = distances.copy()
    np.fill_diagonal(off_diagonal, np.inf)
    edges = np.zeros_like(distances)
    np.put_along_axis(edges, find_neighbours(off_diagonal, count), compute_rank_weights(count)[None], axis=1)
    return edges


def normalise_adjacency(edges: Floats) -> np.ndarray:
    """Return D^(−1/2) A D^(−1/2) in float32, where A is `edges` plus its transpose."""
    adjacency = edges + edges.T
    scale = adjacency.sum(axis=1) ** -0.5
    return (adjacency * scale * scale[:, None]).astype(np.float32)


def compute_laplacian_eigenvalues(
    distances: Floats, k: int, fraction: float = _NEIGHBOUR_FRACTIONS[-1]
) -> Floats:
    """Return the `k + 1` smallest eigenvalues of the k-NN graph's normalised Laplacian."""
    edges = build_knn_graph(distances, choose_neighbour_count(len(distances), k, fraction))
    values = eigh(
        normalise_adjacency(edges), eigvals_only=True, overwrite_a=True, check_finite=False, driver="evd"
    )
    return np.maximum(1 - values[::-1][: k + 1], 0).astype(float)


def compute_sharpness(distances: Floats, k: int) -> float:
    """Return the eigengap ratio λₖ₊₁ / λₖ, maximised over three neighbour counts; about 1 without groups.

    Only the leading series are used, so they must be in random order. There must be more than `k`.
    """
    size = max(_SHARPNESS_SAMPLE_SIZE, 10 * k)
    sample = distances[:size, :size]
    pairs = np.array([compute_laplacian_eigenvalues(sample, k, f)[-2:] for f in _NEIGHBOUR_FRACTIONS])
    pairs += _EIGENVALUE_OFFSET
    return float(np.max(pairs[:, 1] / pairs[:, 0]))
