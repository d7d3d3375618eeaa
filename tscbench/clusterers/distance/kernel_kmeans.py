"""Kernel k-means (Dhillon, Guan and Kulis, 2004) with the SINK and global alignment kernels."""

from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, PositiveInt
from sklearn.utils import check_random_state

from tscbench.clusterers.distance.initialisation import choose_initial_indices
from tscbench.clusterers.distance.matrix import MatrixClusterer
from tscbench.distances.base import Distance
from tscbench.distances.dtw_variants import GlobalAlignment
from tscbench.distances.sbd import Sink
from tscbench.errors import InputError, suggest
from tscbench.representations.distance_matrix import DistanceMatrix, check_matrix_fits
from tscbench.utils.arrays import Floats, Labels

_KERNEL_PARAMETERS = {"sink": "gamma", "gak": "sigma"}
_MAX_SINK_GAMMA = 300  # keeps the sum of exp(γ) over all shifts finite


class KernelKMeans(MatrixClusterer):
    """k-means in the feature space of a normalised time series kernel, from k-means++ starts.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    kernel : {"sink", "gak"}, default="sink"
        "sink" sums over all shifts of the z-normalised series, and "gak" over all warping paths.
    kernel_params : dict, optional
        `gamma` for "sink" (default 5), or `sigma` for "gak". By default, `sigma ** 2` is the series' length
        times the variance of the training values, summed over the channels.
    n_init : int, default=10
        The number of restarts. The one with the lowest inertia is kept.
    max_iter : int, default=300
        The maximum number of iterations per restart. A restart stops sooner if no label changes.
    verbose : bool, default=False
        Whether to print each restart's inertia.
    random_state : int or RandomState, optional
        The seed of the initial centres.
    n_jobs : int, default=1
        The number of threads for the kernel matrix; -1 uses all cores. It changes no result.

    Attributes
    ----------
    labels_ : ndarray of shape (n_series,)
    inertia_ : float
        The sum of the squared distances to the cluster means in feature space.
    n_iter_ : int
    """

    # The matrix holds −log of the kernel. `shared_stage` sets `distance` to "precomputed".
    distance, distance_params = "kernel", None
    _default_sigma = 1.0  # until `fit`

    def __init__(
        self,
        n_clusters: PositiveInt = 8,
        kernel: Literal["sink", "gak"] = "sink",
        kernel_params: dict[Literal["gamma", "sigma"], Annotated[float, Field(gt=0)]] | None = None,
        n_init: PositiveInt = 10,
        max_iter: PositiveInt = 300,
        verbose: bool = False,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = 1,
    ) -> None:
        self.n_clusters = n_clusters
        self.kernel = kernel
        self.kernel_params = kernel_params
        self.n_init = n_init
        self.max_iter = max_iter
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_parameters(self) -> None:
        if self.kernel not in _KERNEL_PARAMETERS:
            raise InputError(f"unknown kernel '{self.kernel}'; {suggest(self.kernel, _KERNEL_PARAMETERS)}")
        expected_name, limit = (
            _KERNEL_PARAMETERS[self.kernel],
            _MAX_SINK_GAMMA if self.kernel == "sink" else 1e150,
        )
        for name, value in (self.kernel_params or {}).items():
            if name != expected_name:
                raise InputError(
                    f"the kernel {self.kernel} has no parameter '{name}'; expected '{expected_name}'"
                )
            if not 0 < value <= limit:
                raise InputError(f"{name}={value} must be above 0 and at most {limit:g}")

    def shared_stage(self) -> tuple[DistanceMatrix, Self] | None:
        """The default `sigma` depends on the training series, so that matrix cannot be shared."""
        return None if self.kernel == "gak" and not self.kernel_params else super().shared_stage()

    def _get_distance(self) -> Distance:
        params: dict[Any, float] = self.kernel_params or {}
        if self.kernel == "sink":
            return Sink(**params, n_jobs=self.n_jobs)
        return GlobalAlignment(gamma=2.0 * params.get("sigma", self._default_sigma) ** 2, n_jobs=self.n_jobs)

    def _fit(self, X: Floats) -> None:
        self._default_sigma = float(np.sqrt(X.shape[-1] * X.var(axis=(0, 2)).sum())) or 1.0
        check_matrix_fits(len(X), copies=2)
        super()._fit(X)

    def _fit_matrix(self, matrix: Floats) -> None:
        gram, rng = np.negative(matrix), check_random_state(self.random_state)
        np.exp(gram, out=gram)
        restarts = [self._run_restart(gram, rng) for _ in range(self.n_init)]
        for index, restart in enumerate(restarts):
            self._log_progress(f"restart {index + 1}", restart.inertia, restart.n_iter)
        best = min(restarts, key=lambda restart: restart.inertia)
        self.inertia_, self.labels_, self.n_iter_, self._weights, self._squared_norms = best

    def _run_restart(self, gram: Floats, rng: np.random.RandomState) -> _Restart:
        n_series, n_clusters = len(gram), self.n_clusters
        centres = choose_initial_indices(
            "kmeans++", n_series, n_clusters, rng, lambda index: 2 - 2 * gram[index]
        )
        new_labels = gram[centres].argmax(axis=0)
        new_labels[centres] = range(n_clusters)  # duplicate centres would otherwise leave a cluster empty
        for n_iter in range(1, self.max_iter + 1):  # noqa: B007
            labels = new_labels
            weights = (labels[:, None] == np.arange(n_clusters)) / np.bincount(labels)
            inner_products = gram @ weights
            squared_norms = (weights * inner_products).sum(axis=0)
            squared_distances = 1 - 2 * inner_products + squared_norms
            new_labels = squared_distances.argmin(axis=1)
            if np.array_equal(new_labels, labels) or len(np.unique(new_labels)) < n_clusters:
                break
        inertia = float(squared_distances[np.arange(n_series), labels].sum())
        return _Restart(inertia, labels, n_iter, weights, squared_norms)

    def _assign_clusters(self, distances: Floats) -> Labels:
        return (self._squared_norms - 2 * np.exp(-distances) @ self._weights).argmin(axis=1)


class _Restart(NamedTuple):
    inertia: float
    labels: Labels
    n_iter: int
    weights: Floats  # series × clusters; a cluster's mean is this combination of the series
    squared_norms: Floats  # of the cluster means
