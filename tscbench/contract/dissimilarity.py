"""Dissimilarities between series under a fitted method, and the silhouette computed from them."""

from typing import Any

import numpy as np
from sklearn.metrics import euclidean_distances

from tscbench.contract.hooks import SupportsDissimilarities, SupportsEmbed
from tscbench.utils.arrays import Floats, Labels, flatten_channels


def defines_dissimilarity(estimator: Any) -> bool:
    """Return whether `estimator` has its own distance or embedding."""
    return isinstance(estimator, SupportsDissimilarities | SupportsEmbed)


def compute_dissimilarities(estimator: Any, X: Floats) -> Floats:
    """Return a symmetric matrix with a zero diagonal.

    It uses the estimator's own distance if there is one, and otherwise the Euclidean distance between
    its embeddings or, without those, between the rows of `X`.
    """
    if isinstance(estimator, SupportsDissimilarities):
        return symmetrise_matrix(estimator.dissimilarities(X))
    embedding = estimator.embed(X) if isinstance(estimator, SupportsEmbed) else X
    points = flatten_channels(np.asarray(embedding, dtype=float))
    # Centring limits cancellation; the median does so even beside one huge value.
    return euclidean_distances(points - np.median(points, axis=0))


def symmetrise_matrix(matrix: Floats) -> Floats:
    """Return the mean of `matrix` and its transpose, with a zero diagonal."""
    symmetric = matrix / 2 + matrix.T / 2
    np.fill_diagonal(symmetric, 0.0)
    return symmetric


def compute_silhouette(matrix: Floats, labels: Labels) -> float | None:
    """Return the mean silhouette (Rousseeuw, 1987), or None for fewer than two clusters.

    Noise (label −1) scores 0, like a singleton. scikit-learn gives the same value, but its input validation
    takes longer than many fits.
    """
    membership = labels == np.unique(labels[labels >= 0])[:, None]
    if len(membership) < 2:
        return None
    sizes = membership.sum(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        sums = membership @ matrix
        intra_cluster = np.where(membership, sums / (sizes - 1), 0.0).sum(axis=0)
        nearest_cluster = np.where(membership, np.inf, sums / sizes).min(axis=0)
        scores = (nearest_cluster - intra_cluster) / np.maximum(intra_cluster, nearest_cluster)
    return float(np.where(np.isfinite(scores) & (labels >= 0), scores, 0.0).mean())
