"""Agglomerative clustering with SciPy."""

from typing import Any, Literal

import numpy as np
from pydantic import PositiveInt
from scipy.cluster import hierarchy

from tscbench.clusterers.distance.matrix import MatrixClusterer
from tscbench.distances.pairwise import DistanceName
from tscbench.representations.distance_matrix import check_matrix_fits
from tscbench.utils.arrays import MAX_MAGNITUDE, Floats


class Agglomerative(MatrixClusterer):
    """Deterministic hierarchical clustering that merges the two nearest clusters until `n_clusters` remain.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    distance : str or callable, default="msm"
        The name of a distance, a function of two series, or "precomputed".
    distance_params : dict, optional
        The parameters of the distance, such as `window`.
    linkage : {"average", "complete", "single", "ward", "weighted"}, default="average"
        SciPy's definition of the distance between two clusters.
    n_jobs : int, default=1
        The number of threads; -1 uses all cores. It changes no result.

    Attributes
    ----------
    labels_ : ndarray of shape (n_series,)
    linkage_matrix_ : ndarray of shape (n_series - 1, 4)
        The whole hierarchy, in SciPy's format.
    """

    def __init__(
        self,
        n_clusters: PositiveInt = 8,
        distance: DistanceName = "msm",
        distance_params: dict[str, Any] | None = None,
        linkage: Literal["average", "complete", "single", "ward", "weighted"] = "average",
        n_jobs: int | None = 1,
    ) -> None:
        self.n_clusters = n_clusters
        self.distance = distance
        self.distance_params = distance_params
        self.linkage = linkage
        self.n_jobs = n_jobs

    def _fit_matrix(self, matrix: Floats) -> None:
        n_series = len(matrix)
        if n_series == 1:
            self.linkage_matrix_, self.labels_ = np.empty((0, 4)), np.zeros(1, np.int64)
            return
        check_matrix_fits(n_series, copies=2)  # the condensed matrix and SciPy's copy of it add one more
        self.linkage_matrix_ = hierarchy.linkage(_condense_matrix(matrix), self.linkage)
        # Cut by merge order, because tied heights would leave too few clusters.
        ranked_linkage = self.linkage_matrix_.copy()
        ranked_linkage[:, 2] = np.arange(1, n_series)
        labels = hierarchy.fcluster(ranked_linkage, n_series - self.n_clusters, "distance")
        self.labels_ = labels.astype(np.int64) - 1


def _condense_matrix(matrix: Floats) -> Floats:
    """Return SciPy's condensed form, with the mean of each pair's two directions."""
    condensed, stop = np.empty(len(matrix) * (len(matrix) - 1) // 2), 0
    for row in range(1, len(matrix)):
        start, stop = stop, stop + len(matrix) - row
        condensed[start:stop] = matrix[row - 1, row:] / 2 + matrix[row:, row - 1] / 2
    # shift_scale gives an all-zero series the largest float, which would overflow the linkage's sums.
    return np.minimum(condensed, MAX_MAGNITUDE, out=condensed)
