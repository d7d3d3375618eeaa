"""Base classes of the clusterers that have a configurable distance."""

from functools import partial
from typing import Any

import numpy as np

from tscbench.contract.estimator import SeriesClusterer
from tscbench.contract.method import Implementation
from tscbench.distances.base import Distance
from tscbench.distances.pairwise import DistanceName, filter_params, get_distance
from tscbench.utils.arrays import Floats, Labels


class DistanceClusterer(SeriesClusterer):
    distance: DistanceName
    distance_params: dict[str, Any] | None
    n_jobs: int | None = 1
    verbose: bool = False

    @property
    def implementation(self) -> Implementation:
        """The distance's implementation, since it does nearly all the work."""
        return self._get_distance().implementation

    def check_parameters(self) -> None:
        self._get_distance()

    def depends_on(self) -> str:
        """Distinguish results under the soft-DTW divergence from stored results under aeon's soft-DTW."""
        return "soft-DTW divergence" if self.distance == "soft_dtw" else ""

    def dissimilarities(self, X: Any) -> Floats:
        """Return the distances between all pairs of series in `X`."""
        return self._get_distance().compute_matrix(self._validate_input(X))

    def distances_between(self, X: Any, Y: Any) -> Floats:
        """Return the distance from each series in `X` (rows) to each series in `Y` (columns)."""
        return self._get_distance().compute_matrix(self._validate_input(X), self._validate_input(Y))

    def _get_distance(self) -> Distance:
        return get_distance(self.distance, self.distance_params, self.n_jobs)

    def _get_aeon_params(self) -> dict[str, Any]:
        """Return the parameters with which aeon's estimator of the same name uses the same distance."""
        distance_params = filter_params(self.distance, self.distance_params)
        params = self.get_params(deep=False) | {"n_clusters": int(self.n_clusters)}
        if self.distance == "soft_dtw":
            divergence = partial(_compute_divergence_with_aeon, **distance_params)
            return params | {"distance": divergence, "distance_params": {}}
        return params | {"distance_params": distance_params}

    def _log_progress(self, name: str, inertia: float, n_iter: int) -> None:
        if self.verbose:
            print(f"{name}: inertia {inertia:.6g} after {n_iter} iterations")


class CentroidClusterer(DistanceClusterer):
    """A clusterer that assigns each series to its nearest centre."""

    cluster_centers_: Floats
    inertia_: float
    n_iter_: int

    def _predict(self, X: Floats) -> Labels:
        return self._get_distance().compute_matrix(X, self.cluster_centers_).argmin(axis=1)


def _compute_divergence_with_aeon(x: Floats, y: Floats, **params: Any) -> float:
    """Compute the soft-DTW divergence from aeon's cost matrices, whose last entries keep their sign."""
    from aeon.distances import soft_dtw_cost_matrix

    if np.array_equal(x, y):
        return 0.0
    # aeon switches to plain DTW for equal series, so each series is compared with its next float.
    pairs = [(x, y), (x, np.nextafter(x, np.inf)), (y, np.nextafter(y, np.inf))]
    cost, x_cost, y_cost = (soft_dtw_cost_matrix(*pair, **params)[-1, -1] for pair in pairs)
    return max(cost - (x_cost + y_cost) / 2, 0.0)
