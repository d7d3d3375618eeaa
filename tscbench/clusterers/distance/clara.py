"""CLARA: k-medoids for collections that are too large for a distance matrix."""

from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt
from sklearn.utils import check_random_state

from tscbench.clusterers.distance.base import CentroidClusterer
from tscbench.clusterers.distance.kmedoids import TimeSeriesKMedoids
from tscbench.distances.base import remap_error_indices
from tscbench.distances.pairwise import DistanceName
from tscbench.errors import InputError
from tscbench.utils.arrays import Floats, Indices


class Clara(CentroidClusterer):
    """CLARA (Kaufman and Rousseeuw, 1990), with the arguments of aeon's `TimeSeriesCLARA` and its labels.

    It runs PAM on several random samples, and keeps the medoids with the lowest inertia on all series.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    n_samples : int, optional
        The number of series in each sample. The default is `40 + 2 * n_clusters`.
    n_sampling_iters : int, default=10
        The number of samples.
    init, distance, n_init, max_iter, tol, distance_params
        As in `TimeSeriesKMedoids`, for each sample. `n_init` defaults to 1.
    verbose : bool, default=False
        Whether to print each sample's inertia.
    random_state : int or RandomState, optional
        The seed of the samples and of the initial medoids.
    n_jobs : int, default=1
        The number of threads; -1 uses all cores. It changes no result.

    Attributes
    ----------
    labels_ : ndarray of shape (n_series,)
    medoid_indices_ : ndarray of shape (n_clusters,)
    cluster_centers_ : ndarray of shape (n_clusters, n_channels, length)
    inertia_ : float
    n_iter_ : int
        The number of PAM iterations on the best sample.
    """

    def __init__(
        self,
        n_clusters: PositiveInt = 8,
        init: Literal["random", "first", "kmeans++", "kmedoids++", "build"] = "random",
        distance: DistanceName = "msm",
        n_samples: PositiveInt | None = None,
        n_sampling_iters: PositiveInt = 10,
        n_init: PositiveInt = 1,
        max_iter: PositiveInt = 300,
        tol: NonNegativeFloat = 1e-6,
        verbose: bool = False,
        random_state: int | np.random.RandomState | None = None,
        distance_params: dict[str, Any] | None = None,
        n_jobs: int | None = 1,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.distance = distance
        self.n_samples = n_samples
        self.n_sampling_iters = n_sampling_iters
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.distance_params = distance_params
        self.n_jobs = n_jobs

    def as_aeon(self) -> Any:
        """Return the equivalent unfitted aeon estimator."""
        from aeon.clustering import TimeSeriesCLARA

        params = self._get_aeon_params()
        del params["n_jobs"]
        return TimeSeriesCLARA(**params)

    def _fit(self, X: Floats) -> None:
        sample_size = self.n_samples or 40 + 2 * self.n_clusters
        if sample_size < self.n_clusters:
            raise InputError(f"n_samples={sample_size} must be at least n_clusters={self.n_clusters}")
        distance, rng = self._get_distance(), check_random_state(self.random_state)
        for index in range(self.n_sampling_iters):
            sample = (
                rng.choice(len(X), sample_size, replace=False) if sample_size < len(X) else np.arange(len(X))
            )
            medoids, n_iter = self._run_pam(X, sample, rng)
            with remap_error_indices(range(len(X)), medoids):
                distances = distance.compute_matrix(X, X[medoids])
            inertia = float(distances.min(axis=1).sum())
            self._log_progress(f"sample {index + 1}", inertia, n_iter)
            if index == 0 or inertia < self.inertia_:
                self.inertia_, self.labels_ = inertia, distances.argmin(axis=1)
                self.medoid_indices_, self.n_iter_ = medoids, n_iter
        self.cluster_centers_ = X[self.medoid_indices_]

    def _run_pam(self, X: Floats, sample: Indices, rng: np.random.RandomState) -> tuple[Indices, int]:
        """Return the medoids of `X[sample]` as indices into `X`, and the number of iterations."""
        params = self.get_params(deep=False) | {"random_state": rng, "verbose": False}
        del params["n_samples"], params["n_sampling_iters"]
        with remap_error_indices(sample, sample):
            pam = TimeSeriesKMedoids(**params).fit(X[sample])
        return sample[pam.medoid_indices_], pam.n_iter_
