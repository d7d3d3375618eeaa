"""k-Shape, with aeon's random draws and stopping rule."""

from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt
from sklearn.utils import check_random_state

from tscbench.clusterers.distance.base import CentroidClusterer
from tscbench.clusterers.distance.initialisation import validate_initial_centres
from tscbench.clusterers.distance.kernels import align_members
from tscbench.contract.method import Implementation
from tscbench.distances.sbd import FFT_COST_PER_POINT, CrossCorrelator
from tscbench.distances.spectral_centroids import compute_leading_direction
from tscbench.distances.threads import MIN_TASK_COST, map_in_threads, resolve_thread_count
from tscbench.errors import InputError, suggest
from tscbench.utils import arrays
from tscbench.utils.arrays import Floats, Indices, Labels

_INIT_METHODS = ("random", "zero")
_INERTIA_TOLERANCE = 1e-12  # per series
_BOUND_TOLERANCE = 1e-9


class KShape(CentroidClusterer):
    """k-means under the shape-based distance (Paparrizos and Gravano, 2015), with aeon's labels for a seed.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"random", "zero"} or ndarray, default="random"
        The initial centres: random series, zeros (which skip the first alignment), or these values.
    n_init : int, default=10
        The number of restarts. The one with the lowest inertia is kept.
    max_iter : int, default=100
        The maximum number of iterations per restart. A restart stops sooner if no label changes.
    tol : float, default=1e-6
        A restart also stops when its inertia decreases by less than this.
    random_state : int, optional
        The seed of the initial centres and labels.
    z_normalise : bool, default=True
        Whether to z-normalise the series before aligning them. If False, the fit runs on aeon's code.
    verbose : bool, default=False
        Whether to print each restart's inertia.
    n_jobs : int, default=1
        The number of threads, over which the restarts are distributed; -1 uses all cores.
    """

    distance, distance_params = "sbd", None

    def __init__(
        self,
        n_clusters: PositiveInt = 8,
        init: Literal["random", "zero"] | np.ndarray = "random",
        n_init: PositiveInt = 10,
        max_iter: PositiveInt = 100,
        tol: NonNegativeFloat = 1e-6,
        random_state: int | None = None,
        z_normalise: bool = True,
        verbose: bool = False,
        n_jobs: int | None = 1,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.z_normalise = z_normalise
        self.verbose = verbose
        self.n_jobs = n_jobs

    @property
    def implementation(self) -> Implementation:
        return "tscbench" if self.z_normalise else "aeon"

    def check_parameters(self) -> None:
        super().check_parameters()
        if isinstance(self.init, str) and self.init not in _INIT_METHODS:
            raise InputError(f"unknown init '{self.init}'; {suggest(self.init, _INIT_METHODS)}")

    def as_aeon(self) -> Any:
        """Return the equivalent unfitted aeon estimator."""
        from aeon.clustering import KShape as AeonKShape

        return AeonKShape(**self.get_params() | {"n_clusters": int(self.n_clusters)})

    def _fit(self, X: Floats) -> None:
        self.check_parameters()
        if self.z_normalise:
            result = self._run_restarts(X)
        else:
            fitted = self.as_aeon().fit(X)
            result = _KShapeResult(fitted.inertia_, fitted.cluster_centres_, fitted.labels_, fitted.n_iter_)
        self.inertia_, self.cluster_centers_, self.labels_, self.n_iter_ = result
        self.details_ = {"n_iter": self.n_iter_}

    def _run_restarts(self, X: Floats) -> _KShapeResult:
        search, rng = _KShapeSearch(X), check_random_state(self.random_state)
        seeds = [rng.randint(0, 2**31 - 1) for _ in range(self.n_init)]
        n_threads = (
            resolve_thread_count(self.n_jobs) if X.size * FFT_COST_PER_POINT > 2 * MIN_TASK_COST else 1
        )
        restarts = map_in_threads(lambda seed: self._run_restart(search, seed), seeds, n_threads)
        for index, restart in enumerate(restarts):
            self._log_progress(f"restart {index + 1}", restart.inertia, restart.n_iter)
        # Restarts often find the same partition with permuted labels. The first wins, regardless of rounding.
        max_inertia = min(restart.inertia for restart in restarts) + _INERTIA_TOLERANCE * len(X)
        return next(restart for restart in restarts if restart.inertia <= max_inertia)

    def _run_restart(self, search: _KShapeSearch, seed: int) -> _KShapeResult:
        rng = np.random.RandomState(seed)
        if not isinstance(self.init, str):
            centres = validate_initial_centres(self.init, self.n_clusters, search.X)
        elif self.init == "zero":
            centres = np.zeros((self.n_clusters, *search.X.shape[1:]))
        else:
            centres = search.X[rng.choice(len(search.X), self.n_clusters, replace=False)]
        return search.run(centres, rng, self.max_iter, self.tol)


class _KShapeResult(NamedTuple):
    inertia: float
    centres: Floats
    labels: Labels
    n_iter: int


class _KShapeSearch:
    """The z-normalised series and their spectra, which all restarts share."""

    def __init__(self, X: Floats) -> None:
        self.X = arrays.z_normalise(X)
        self.correlator = CrossCorrelator(X.shape[-1], X.shape[-1])
        self.spectra = self.correlator.transform_y(self.X)
        self.magnitudes = np.abs(self.spectra)

    def run(self, centres: Floats, rng: np.random.RandomState, max_iter: int, tol: float) -> _KShapeResult:
        """Run one restart from random labels and from `centres`, which it overwrites."""
        all_rows = np.arange(len(self.X))
        labels = rng.randint(0, len(centres), size=len(self.X), dtype=np.int64)
        correlations = _CentreCorrelations(self, centres)
        correlations.compute_peaks(labels, all_rows)
        # A centre depends only on its members and their shifts, so it is recomputed only if they change.
        centre_keys, inertia, n_iter = [b""] * len(centres), np.inf, 0
        while n_iter < max_iter:
            n_iter += 1
            changed_clusters = []
            for cluster in range(len(centres)):
                members = np.flatnonzero(labels == cluster)
                shifts = correlations.shifts[cluster, members] * centres[cluster].any(axis=1)
                key = members.tobytes() + shifts.tobytes()
                if not len(members):
                    centres[cluster] = self.X[rng.randint(0, len(self.X))]
                elif key != centre_keys[cluster]:
                    for channel in range(self.X.shape[1]):
                        centres[cluster, channel] = _extract_shape(self.X, members, channel, shifts)
                else:
                    continue
                centre_keys[cluster] = key
                changed_clusters.append(cluster)
            if changed_clusters:
                correlations.update_centres(changed_clusters, centres[changed_clusters])
            previous_labels, labels = labels, correlations.assign_series(labels)
            previous_inertia, inertia = inertia, float(np.abs(1 - correlations.peaks[labels, all_rows]).sum())
            if np.array_equal(labels, previous_labels) or 0 <= previous_inertia - inertia < tol:
                break
        return _KShapeResult(inertia, centres, labels, n_iter)


class _CentreCorrelations:
    """The peak correlation of each centre with each series, or an upper bound where it cannot be the best."""

    def __init__(self, search: _KShapeSearch, centres: Floats) -> None:
        self._search, self._correlator = search, search.correlator
        self._spectra = self._correlator.transform_x(centres)
        self.peaks = np.ones((len(centres), len(search.X)))
        self.shifts = np.zeros((*self.peaks.shape, centres.shape[1]), np.int64)
        self._is_bound = np.ones(self.peaks.shape, dtype=bool)

    def compute_peaks(self, clusters: Indices, rows: Indices) -> None:
        """Replace the bounds of the pairs (`clusters[i]`, `rows[i]`) by exact values."""
        peaks, shifts = self._correlator.find_peaks(self._spectra, self._search.spectra, clusters, rows)
        self.peaks[clusters, rows], self.shifts[clusters, rows] = peaks, shifts
        self._is_bound[clusters, rows] = False

    def update_centres(self, clusters: list[int], centres: Floats) -> None:
        """Bound the new peaks. Correlation is linear, so a peak grows by at most the peak of the change."""
        spectra = self._correlator.transform_x(centres)
        magnitudes = np.abs(np.concatenate([spectra, spectra - self._spectra[clusters]]))
        bounds = self._correlator.compute_upper_bounds(magnitudes, self._search.magnitudes)
        self.peaks[clusters] = np.minimum(
            bounds[: len(clusters)], self.peaks[clusters] + bounds[len(clusters) :]
        )
        self._spectra[clusters], self._is_bound[clusters] = spectra, True

    def assign_series(self, previous_labels: Labels) -> Labels:
        """Return each series' best centre. Its previous centre is computed first, to prune the others."""
        all_rows = np.arange(len(previous_labels))
        rows = np.flatnonzero(self._is_bound[previous_labels, all_rows])
        self.compute_peaks(previous_labels[rows], rows)
        may_be_best = self.peaks > self.peaks[previous_labels, all_rows] - _BOUND_TOLERANCE
        self.compute_peaks(*np.nonzero(self._is_bound & may_be_best))
        return self.peaks.argmax(axis=0)


def _extract_shape(X: Floats, members: Indices, channel: int, shifts: Indices) -> Floats:
    """Return one z-normalised channel of a centre. `shifts` is members × channels."""
    aligned, deviations, energies = align_members(X, members, channel, shifts)
    if not deviations.any():
        return np.zeros(X.shape[-1])
    shape = compute_leading_direction(aligned)
    # Choose the sign that is nearer to the shifted members before their z-normalisation.
    cross_terms = 2 * deviations * (aligned @ shape)
    is_nearer = np.sqrt(energies + 1 - cross_terms).sum() < np.sqrt(energies + 1 + cross_terms).sum()
    return shape * np.sqrt(len(shape)) * (1 if is_nearer else -1)
