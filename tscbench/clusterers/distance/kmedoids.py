"""k-medoids on a distance matrix, with aeon's tie-breaking and order of additions."""

from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt
from sklearn.utils import check_random_state

from tscbench.clusterers.distance.initialisation import choose_initial_indices
from tscbench.clusterers.distance.kernels import fill_mirrored, find_best_swap, sum_columns
from tscbench.clusterers.distance.matrix import MatrixClusterer
from tscbench.distances.pairwise import DistanceName
from tscbench.distances.threads import MIN_TASK_COST, map_in_threads, resolve_thread_count
from tscbench.errors import InputError, suggest
from tscbench.representations.distance_matrix import check_matrix_fits
from tscbench.utils.arrays import Floats, Indices, Labels

_TILE_SIZE = 256


class TimeSeriesKMedoids(MatrixClusterer):
    """k-medoids with the arguments of aeon's `TimeSeriesKMedoids` and, for the same seed, its labels.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"random", "first", "kmeans++", "kmedoids++", "build"} or ndarray, default="random"
        How to choose the initial medoids, or their indices.
    distance : str or callable, default="msm"
        The name of a distance, a function of two series, or "precomputed".
    method : {"pam", "alternate"}, default="pam"
        The local search.
    n_init : int, default=10
        The number of restarts. The one with the lowest inertia is kept.
    max_iter : int, default=300
        The maximum number of iterations per restart.
    tol : float, default=1e-6
        A restart stops when its inertia changes by less than this.
    verbose : bool, default=False
        Whether to print each restart's inertia.
    random_state : int or RandomState, optional
        The seed of the initial medoids.
    distance_params : dict, optional
        The parameters of the distance, such as `window`.
    n_jobs : int, default=1
        The number of threads; -1 uses all cores. It changes no result.

    Attributes
    ----------
    labels_ : ndarray of shape (n_series,)
    medoid_indices_ : ndarray of shape (n_clusters,)
    cluster_centers_ : ndarray of shape (n_clusters, n_channels, length)
        The medoids. It is not set if `distance` is "precomputed".
    inertia_ : float
        The sum of the distances from the series to their medoids.
    n_iter_ : int
    """

    uses_few_references = True

    def __init__(
        self,
        n_clusters: PositiveInt = 8,
        init: Literal["random", "first", "kmeans++", "kmedoids++", "build"] | np.ndarray = "random",
        distance: DistanceName = "msm",
        method: Literal["pam", "alternate"] = "pam",
        n_init: PositiveInt = 10,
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
        self.method = method
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.distance_params = distance_params
        self.n_jobs = n_jobs

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.method not in _SEARCH_METHODS:
            raise InputError(f"unknown method '{self.method}'; {suggest(self.method, _SEARCH_METHODS)}")

    def as_aeon(self) -> Any:
        """Return the equivalent unfitted aeon estimator."""
        from aeon.clustering import TimeSeriesKMedoids as AeonKMedoids

        params = self._get_aeon_params()
        del params["n_jobs"]
        return AeonKMedoids(**params)

    def get_reference_indices(self) -> Indices:
        return self.medoid_indices_

    def _fit(self, X: Floats) -> None:
        super()._fit(X)
        self.cluster_centers_ = self._reference_series

    def _fit_matrix(self, matrix: Floats) -> None:
        distances, search = MirroredDistances(matrix), _SEARCH_METHODS[self.method]
        # With an asymmetric matrix, each restart depends on the pairs that earlier restarts requested.
        is_parallel = distances.is_symmetric and matrix.size >= MIN_TASK_COST / 4
        restarts = map_in_threads(
            lambda medoids: search(distances, medoids, self.max_iter, self.tol),
            self._choose_initial_medoids(matrix, distances),
            resolve_thread_count(self.n_jobs) if is_parallel else 1,
        )
        for index, restart in enumerate(restarts):
            self._log_progress(f"restart {index + 1}", restart.inertia, restart.n_iter)
        best = min(restarts, key=lambda restart: restart.inertia)
        self.inertia_, self.medoid_indices_, self.labels_, self.n_iter_ = best

    def _choose_initial_medoids(self, matrix: Floats, distances: MirroredDistances) -> list[Indices]:
        """Return the initial medoids of each restart."""
        n_series, n_clusters = len(matrix), self.n_clusters
        if not isinstance(self.init, str):
            medoids = np.array(self.init)
            if medoids.shape != (n_clusters,) or len(np.intersect1d(medoids, range(n_series))) != n_clusters:
                raise InputError(f"init must list {n_clusters} different indices from 0 to {n_series - 1}")
            return [medoids.astype(np.int64)] * self.n_init
        if self.init == "build":
            return [_build_medoids(distances.request_all(), n_clusters)] * self.n_init
        rng = check_random_state(self.random_state)
        return [
            choose_initial_indices(self.init, n_series, n_clusters, rng, lambda index: matrix[:, index])
            for _ in range(self.n_init)
        ]

    def _assign_clusters(self, distances: Floats) -> Labels:
        return distances.argmin(axis=1)


class MedoidResult(NamedTuple):
    inertia: float
    medoids: Indices
    labels: Labels
    n_iter: int


class MirroredDistances:
    """A distance matrix as aeon's lazy cache presents it: the first direction requested is used for both.

    A symmetric matrix is used directly. An asymmetric one needs a second matrix for the cache.
    """

    def __init__(self, matrix: Floats) -> None:
        self.all_indices = np.arange(len(matrix))
        self.is_symmetric = _is_symmetric(matrix)
        self._matrix = self._cache = matrix
        if not self.is_symmetric:
            check_matrix_fits(len(matrix), copies=2)
            self._cache = np.full_like(matrix, np.nan)

    def request_block(self, rows: Indices, columns: Indices) -> Floats:
        """Return the whole cache, with at least `rows` × `columns` filled."""
        if self._cache is not self._matrix:
            fill_mirrored(self._matrix, self._cache, rows, columns)
        return self._cache

    def request_all(self) -> Floats:
        self._matrix = self.request_block(self.all_indices, self.all_indices)
        return self._matrix


def _is_symmetric(matrix: Floats) -> bool:
    tiles = [slice(start, start + _TILE_SIZE) for start in range(0, len(matrix), _TILE_SIZE)]
    return all(
        np.array_equal(matrix[rows, columns], matrix[columns, rows].T)
        for index, rows in enumerate(tiles)
        for columns in tiles[index:]
    )


def _assign_to_medoids(distances: MirroredDistances, medoids: Indices, n_iter: int) -> MedoidResult:
    block = distances.request_block(distances.all_indices, medoids)[medoids].T
    return MedoidResult(float(block.min(axis=1).sum()), medoids.copy(), block.argmin(axis=1), n_iter)


def run_alternate(distances: MirroredDistances, medoids: Indices, max_iter: int, tol: float) -> MedoidResult:
    """Alternate between assigning series and moving each medoid within its cluster (Park and Jun, 2009)."""
    medoids, previous = medoids.copy(), None
    for n_iter in range(1, max_iter + 1):
        result = _assign_to_medoids(distances, medoids, n_iter)
        if previous and (
            abs(previous.inertia - result.inertia) < tol or np.array_equal(previous.labels, result.labels)
        ):
            return result
        previous = result
        for cluster in range(len(medoids)):
            members = np.flatnonzero(result.labels == cluster)
            if len(members):  # duplicate series can leave a cluster empty; it keeps its medoid
                medoids[cluster] = members[
                    sum_columns(distances.request_block(members, members), members).argmin()
                ]
    return _assign_to_medoids(distances, medoids, max_iter)


def run_pam(distances: MirroredDistances, medoids: Indices, max_iter: int, tol: float) -> MedoidResult:
    """Apply the best single swap until none lowers the inertia (Kaufman and Rousseeuw, 1990).

    As in aeon, and unlike the original, the candidates are the series that were not initial medoids.
    """
    matrix, medoids = distances.request_all(), medoids.copy()
    candidates = np.delete(distances.all_indices, medoids)
    previous_inertia, n_iter = np.inf, 0
    while n_iter < max_iter:
        n_iter += 1
        old_medoid, new_medoid = find_best_swap(matrix, medoids, candidates)
        if old_medoid == new_medoid:
            break
        medoids[medoids == old_medoid] = new_medoid
        inertia = matrix[medoids].min(axis=0).sum()
        if abs(previous_inertia - inertia) < tol:
            break
        previous_inertia = inertia
    return _assign_to_medoids(distances, medoids, n_iter)


def _build_medoids(matrix: Floats, n_clusters: int) -> Indices:
    """Run PAM's BUILD phase: start from the most central series, then greedily add the best one."""
    medoids = [int(matrix.sum(axis=1).argmin())]
    while len(medoids) < n_clusters:
        candidates = np.delete(np.arange(len(matrix)), medoids)
        min_distances, gains = matrix[medoids].min(axis=0), np.zeros(len(matrix))
        for row in candidates:
            gains += np.maximum(min_distances[row] - matrix[row], 0)
        medoids.append(
            int(candidates[::-1][gains[candidates[::-1]].argmax()])
        )  # aeon keeps the last of a tie
    return np.array(medoids)


_SEARCH_METHODS = {"pam": run_pam, "alternate": run_alternate}
