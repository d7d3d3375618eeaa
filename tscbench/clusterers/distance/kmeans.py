"""k-means for time series."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import tee
from typing import Any, Literal, cast

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt
from sklearn.utils import check_random_state

from tscbench.clusterers.distance.base import CentroidClusterer
from tscbench.clusterers.distance.initialisation import choose_initial_indices, validate_initial_centres
from tscbench.clusterers.distance.lloyd import CentreKeys, Lloyd
from tscbench.contract.method import Implementation
from tscbench.distances.barycentres import BarycentreOptions, BarycentreSearch
from tscbench.distances.dtw_variants import SoftDtw
from tscbench.distances.elastic import Elastic, Wdtw
from tscbench.distances.pairwise import DISTANCE_CLASSES, DistanceName, filter_params, get_named_distance
from tscbench.distances.shift_scale import ShiftScale
from tscbench.distances.spectral_centroids import compute_shift_scale_average
from tscbench.errors import InputError
from tscbench.utils.arrays import Floats
from tscbench.utils.validation import validate_options

Averaging = Literal["mean", "ba", "petitjean", "subgradient", "kasba", "shift_scale"]
_BARYCENTRE_METHODS = ("ba", "petitjean", "subgradient", "kasba")
_AEON_ONLY_AVERAGE_PARAMS = (
    "init_barycenter",
    "weights",
    "precomputed_medoids_pairwise_distance",
    "random_state",
    "verbose",
    "n_jobs",
)


class TimeSeriesKMeans(CentroidClusterer):
    """k-means with the arguments of aeon's `TimeSeriesKMeans` and, for the same seed, its labels.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"random", "first", "kmeans++", "kmedoids++", "random_values"} or ndarray, default="random"
        How to choose the initial centres, or the centres themselves.
    distance : str or callable, default="msm"
        The name of a distance, or a function of two series.
    n_init : int, default=10
        The number of restarts. The one with the lowest inertia is kept.
    max_iter : int, default=300
        The maximum number of iterations per restart.
    tol : float, default=1e-6
        A restart stops when its inertia changes by less than this.
    verbose : bool, default=False
        Whether to print each restart's inertia.
    random_state : int or RandomState, optional
        The seed of the initial centres and of stochastic averaging.
    averaging_method : str or callable, optional
        How to compute a centre from its members: "mean"; "ba" or "petitjean", the barycentre of DBA;
        "subgradient" or "kasba", stochastic searches for a barycentre; or "shift_scale", the centre of
        k-SC. The default is "ba" if the distance has a barycentre, and otherwise "mean".
    distance_params : dict, optional
        The parameters of the distance, such as `window`. They also apply to the averaging.
    average_params : dict, optional
        The parameters of the averaging, such as `max_iters`, or its own `distance`.
    n_jobs : int, default=1
        The number of threads; -1 uses all cores. It changes no result.

    Attributes
    ----------
    labels_ : ndarray of shape (n_series,)
    cluster_centers_ : ndarray of shape (n_clusters, n_channels, length)
    inertia_ : float
        The sum of the distances from the series to their centres.
    n_iter_ : int
    details_ : dict
        `averaging_distance`, if the centres are barycentres.
    """

    def __init__(
        self,
        n_clusters: PositiveInt = 8,
        init: Literal["random", "first", "kmeans++", "kmedoids++", "random_values"] | np.ndarray = "random",
        distance: DistanceName = "msm",
        n_init: PositiveInt = 10,
        max_iter: PositiveInt = 300,
        tol: NonNegativeFloat = 1e-6,
        verbose: bool = False,
        random_state: int | np.random.RandomState | None = None,
        averaging_method: Averaging | Callable[..., Floats] | None = None,
        distance_params: dict[str, Any] | None = None,
        average_params: dict[str, Any] | None = None,
        n_jobs: int | None = 1,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.distance = distance
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.averaging_method = averaging_method
        self.distance_params = distance_params
        self.average_params = average_params
        self.n_jobs = n_jobs

    @property
    def implementation(self) -> Implementation:
        return super().implementation if self._has_native_averaging() else "aeon"

    @property
    def snapshot_parameter(self) -> str | None:  # type: ignore[override]
        # With stochastic averaging, a restart's random numbers depend on how long the previous one ran.
        search = self._make_barycentre_search()
        return "max_iter" if self._has_native_averaging() and not (search and search.is_stochastic) else None

    def check_parameters(self) -> None:
        super().check_parameters()
        if self._get_averaging_method() in _BARYCENTRE_METHODS and not self._has_barycentre():
            distance = self._get_averaging_distance()
            name = distance if isinstance(distance, str) else "a function"
            raise InputError(f"{name} has no barycentre; use averaging_method: mean")
        self._make_barycentre_search()
        self._make_shift_scale_distance()

    def as_aeon(self) -> Any:
        """Return the equivalent unfitted aeon estimator. Its averaging also receives `distance_params`."""
        from aeon.clustering import TimeSeriesKMeans as AeonKMeans

        averaging = {
            "averaging_method": self._get_averaging_method(),
            "average_params": self._get_average_params(),
        }
        return AeonKMeans(**self._get_aeon_params() | averaging)

    def describe_averaging(self) -> dict[str, Any]:
        """Return the entries of `details_`."""
        if self._get_averaging_method() in _BARYCENTRE_METHODS:
            return {"averaging_distance": self._get_averaging_distance()}
        return {}

    def _get_averaging_method(self) -> Averaging | Callable[..., Floats]:
        return self.averaging_method or ("ba" if self._has_barycentre() else "mean")

    def _get_averaging_distance(self) -> Any:
        # A function gives no alignment paths.
        return (self.average_params or {}).get(
            "distance", "dtw" if callable(self.distance) else self.distance
        )

    def _has_barycentre(self) -> bool:
        distance_class = DISTANCE_CLASSES.get(self._get_averaging_distance())
        return distance_class is not None and distance_class.has_barycentre

    def _get_average_params(self) -> dict[str, Any]:
        """Return `average_params`, plus the `distance_params` that apply to the averaging."""
        method, provided = self._get_averaging_method(), dict(self.average_params or {})
        if callable(method) or method == "mean" or "distance" in provided:
            return provided
        inherited = filter_params(self.distance, self.distance_params)
        if method == "shift_scale":
            return (inherited if self.distance == "shift_scale" else {}) | provided
        inherited.pop("itakura_max_slope", None)  # aeon's barycentres have no such parameter
        if callable(self.distance):
            inherited = {name: value for name, value in inherited.items() if name == "window"}
        if callable(self.distance) or self.distance == "soft_dtw":  # aeon receives these as functions
            inherited["distance"] = self._get_averaging_distance()
        return inherited | provided

    def _make_barycentre_search(self) -> BarycentreSearch | None:
        """Return None if the average is not a barycentre, or if only aeon implements its parameters."""
        method, params = self._get_averaging_method(), self._get_average_params()
        if method not in _BARYCENTRE_METHODS or not self._has_barycentre():
            return None
        params.pop("distance", None)
        if not params.keys().isdisjoint(_AEON_ONLY_AVERAGE_PARAMS):
            return None
        provided_options = {
            name: params.pop(name) for name in BarycentreOptions.model_fields if name in params
        }
        options = validate_options(
            BarycentreOptions, provided_options | ({} if method == "ba" else {"method": method})
        )
        distance = get_named_distance(self._get_averaging_distance(), params, self.n_jobs)
        if not isinstance(distance, Elastic | SoftDtw):
            return None
        if options.method != "petitjean" and not (
            isinstance(distance, Elastic) and distance.supports_subgradient
        ):
            return None
        # Unless g is provided, aeon computes the paths of WDTW with equal weights.
        path_distance = (
            replace(distance, g=0.0) if isinstance(distance, Wdtw) and "g" not in params else distance
        )
        return BarycentreSearch(distance, path_distance, options)

    def _make_shift_scale_distance(self) -> ShiftScale | None:
        """Return None if the average is not k-SC's, or if only aeon implements its parameters."""
        params = self._get_average_params()
        if self._get_averaging_method() != "shift_scale" or not params.keys() <= {"max_shift"}:
            return None
        return cast(ShiftScale, get_named_distance("shift_scale", params, self.n_jobs))

    def _has_native_averaging(self) -> bool:
        return self._get_averaging_method() == "mean" or bool(
            self._make_barycentre_search() or self._make_shift_scale_distance()
        )

    def _make_lloyd(self, X: Floats, rng: np.random.RandomState) -> Lloyd:
        if search := self._make_barycentre_search():
            search.check_memory(X.shape[-1])
            return Lloyd(
                X, self._get_distance(), partial(search.compute_average, rng=rng), search.is_stochastic
            )
        if shift_scale := self._make_shift_scale_distance():
            return Lloyd(X, self._get_distance(), partial(compute_shift_scale_average, shift_scale))
        return Lloyd(X, self._get_distance())

    def _fit(self, X: Floats) -> None:
        if self._has_native_averaging():
            next(self._fit_snapshots(X, [self.max_iter]))
            return
        self.check_parameters()
        fitted = self.as_aeon().fit(X)
        self.labels_, self.cluster_centers_ = fitted.labels_, fitted.cluster_centers_
        self.inertia_, self.n_iter_, self.details_ = (
            fitted.inertia_,
            fitted.n_iter_,
            self.describe_averaging(),
        )

    def _fit_snapshots(self, X: Floats, checkpoints: Sequence[int]) -> Iterator[None]:
        self.check_parameters()
        rng = check_random_state(self.random_state)
        lloyd = self._make_lloyd(X, rng)
        # As in aeon, a restart's initial centres are drawn only after the previous restart has finished.
        lazy_centres = (self._choose_initial_centres(X, lloyd, rng) for _ in range(self.n_init))
        for max_iter, initial_centres in zip(checkpoints, tee(lazy_centres, len(checkpoints)), strict=True):
            restarts = []
            for index, centres in enumerate(initial_centres):
                if restart := lloyd.run(centres, max_iter, self.tol):
                    self._log_progress(f"restart {index + 1}", restart.inertia, restart.n_iter)
                    restarts.append(restart)
            if not restarts:
                raise InputError(
                    f"every restart left one of the {self.n_clusters} clusters empty; "
                    "there may be too few distinct series"
                )
            self.inertia_, centres, self.n_iter_ = min(restarts, key=lambda restart: restart.inertia)
            self.labels_, self.cluster_centers_ = lloyd.get_labels(centres), lloyd.get_values(centres)
            self.details_ = self.describe_averaging()
            yield

    def _choose_initial_centres(self, X: Floats, lloyd: Lloyd, rng: np.random.RandomState) -> CentreKeys:
        if not isinstance(self.init, str):
            return lloyd.make_keys_from_values(validate_initial_centres(self.init, self.n_clusters, X))
        if self.init == "random_values":
            return lloyd.make_keys_from_values(rng.rand(self.n_clusters, *X.shape[1:]))

        def compute_distances(index: int) -> Floats:
            return lloyd.get_distances(lloyd.make_keys_from_indices(np.array([index])))[0]

        indices = choose_initial_indices(self.init, len(X), self.n_clusters, rng, compute_distances)
        return lloyd.make_keys_from_indices(indices)
