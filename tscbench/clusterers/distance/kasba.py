"""KASBA: k-means with subgradient barycentres, and assignments pruned by the triangle inequality."""

from dataclasses import dataclass
from itertools import count
from typing import Annotated, Any, Literal, cast

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from sklearn.utils import check_random_state

from tscbench.clusterers.distance.base import CentroidClusterer
from tscbench.clusterers.distance.initialisation import choose_initial_indices
from tscbench.contract.estimator import require_enough_series
from tscbench.distances.barycentres import BarycentreOptions, BarycentreSearch, Candidate
from tscbench.distances.elastic import Elastic
from tscbench.distances.pairwise import DistanceName
from tscbench.errors import InputError
from tscbench.utils.arrays import Floats, Labels
from tscbench.utils.validation import validate_options

_MAX_EPOCHS = 50  # per barycentre


class Kasba(CentroidClusterer):
    """KASBA (Holder and Bagnall, 2026), with the arguments of aeon's and, for the same seed, its labels.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters. k-means++ chooses the initial centres.
    distance : {"msm", "twe"}, default="msm"
        The distance. It must be a metric with alignment paths, so a function is refused.
    distance_params : dict, optional
        The parameters of the distance, such as `window`.
    ba_subset_size : float, default=0.5
        The fraction of a cluster that each epoch after the first uses.
    initial_step_size, decay_rate : float, default=0.05 and 0.1
        The step size in epoch e is `initial_step_size * exp(-decay_rate * e)`.
    max_iter : int, default=300
        The maximum number of iterations. The fit stops sooner if no label changes.
    tol : float, default=1e-6
        A barycentre search stops when an epoch lowers its total distance by less than this.
    random_state : int, optional
        The seed of the initial centres and of each epoch's order.
    verbose : bool, default=False
        Whether to print the inertia after each iteration.
    n_jobs : int, default=1
        The number of threads for the distances; -1 uses all cores. The subgradient steps are sequential.
    """

    def __init__(
        self,
        n_clusters: PositiveInt = 8,
        distance: DistanceName = "msm",
        distance_params: dict[Literal["window", "c", "nu", "lmbda"], NonNegativeFloat] | None = None,
        ba_subset_size: Annotated[float, Field(gt=0, le=1)] = 0.5,
        initial_step_size: PositiveFloat = 0.05,
        decay_rate: NonNegativeFloat = 0.1,
        max_iter: PositiveInt = 300,
        tol: NonNegativeFloat = 1e-6,
        random_state: int | None = None,
        verbose: bool = False,
        n_jobs: int | None = 1,
    ) -> None:
        self.n_clusters = n_clusters
        self.distance = distance
        self.distance_params = distance_params  # type: ignore[assignment]
        self.ba_subset_size = ba_subset_size
        self.initial_step_size = initial_step_size
        self.decay_rate = decay_rate
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.verbose = verbose
        self.n_jobs = n_jobs

    def check_parameters(self) -> None:
        if self.distance not in ("msm", "twe"):
            provided = "a function" if callable(self.distance) else repr(self.distance)
            raise InputError(
                f"kasba's distance must be msm or twe, not {provided}: it needs a metric with alignment "
                "paths; use kmedoids, or kmeans with averaging_method: mean"
            )
        super().check_parameters()

    def as_aeon(self) -> Any:
        """Return the equivalent unfitted aeon estimator."""
        from aeon.clustering import KASBA

        params = self._get_aeon_params()
        del params["n_jobs"]
        return KASBA(**params)

    def _fit(self, X: Floats) -> None:
        self.check_parameters()
        distance, rng = cast(Elastic, self._get_distance()), check_random_state(self.random_state)
        params = {
            name: value for name, value in self.get_params().items() if name in BarycentreOptions.model_fields
        }
        options = validate_options(BarycentreOptions, params | {"method": "kasba", "max_iters": _MAX_EPOCHS})
        search = BarycentreSearch(distance, distance, options)
        search.check_memory(X.shape[-1])
        state = _Clustering.from_kmeans_plus_plus(X, distance, self.n_clusters, rng)
        for n_iter in range(1, self.max_iter + 1):
            state.refine_centres(search, rng)
            state.reassign_series()
            inertia = float(np.sum(state.min_distances**2))
            state.refill_empty_clusters()
            self._log_progress("kasba", inertia, n_iter)
            has_converged = n_iter > 1 and np.array_equal(self.labels_, state.labels)
            # Of the last two states, aeon returns the one with the higher inertia.
            if not has_converged or inertia >= self.inertia_:
                self.labels_, self.cluster_centers_, self.inertia_ = (
                    state.labels.copy(),
                    state.centres.copy(),
                    inertia,
                )
            if has_converged:
                break
        self.n_iter_, self.details_ = n_iter, {"n_iter": n_iter}


@dataclass
class _Clustering:
    """The mutable state of a fit."""

    X: Floats
    distance: Elastic
    centres: Floats
    labels: Labels
    min_distances: Floats  # from each series to its centre

    @classmethod
    def from_kmeans_plus_plus(
        cls, X: Floats, distance: Elastic, n_clusters: int, rng: np.random.RandomState
    ) -> _Clustering:
        labels, min_distances, clusters = np.zeros(len(X), np.int64), np.full(len(X), np.inf), count()

        def add_centre(index: int) -> Floats:
            distances = distance.compute_bounded(X, X[index], min_distances)
            labels[distances < min_distances] = next(clusters)
            min_distances[:] = distances
            return min_distances

        indices = choose_initial_indices("kmeans++", len(X), n_clusters, rng, add_centre)
        add_centre(indices[-1])
        # k-means++ chooses a duplicate of an earlier centre only if no other series is left.
        require_enough_series(n_clusters, len(np.unique(labels)), "distinct series")
        return cls(X, distance, X[indices], labels, min_distances)

    def refine_centres(self, search: BarycentreSearch, rng: np.random.RandomState) -> None:
        for cluster, centre in enumerate(self.centres):
            members = self.labels == cluster
            initial = Candidate(centre, self.min_distances[members])
            self.centres[cluster], self.min_distances[members] = search.refine_centre(
                self.X[members], initial, rng
            )

    def reassign_series(self) -> None:
        """Compare each centre only with the series for which the triangle inequality lets it be nearer."""
        half_distances = self.distance.compute_block(self.centres, self.centres) / 2
        for cluster, centre in enumerate(self.centres):
            may_be_nearer = self.min_distances >= half_distances[cluster, self.labels]
            rows = np.flatnonzero((self.labels != cluster) & may_be_nearer)
            if len(rows):
                distances = self.distance.compute_bounded(self.X[rows], centre, self.min_distances[rows])
                self.labels[rows[distances < self.min_distances[rows]]] = cluster
                self.min_distances[rows] = distances

    def refill_empty_clusters(self) -> None:
        """Move an empty cluster's centre to the series that is farthest from its own centre."""
        n_clusters = len(self.centres)
        for _ in range(n_clusters + 1):
            sizes = np.bincount(self.labels, minlength=n_clusters)
            if sizes.all():
                return
            self.centres[sizes.argmin()] = self.X[self.min_distances.argmax()]
            distances = self.distance.compute_matrix(self.X, self.centres)
            self.labels, self.min_distances = distances.argmin(axis=1), distances.min(axis=1)
        raise InputError(
            f"one of the {n_clusters} clusters stays empty; there may be too few distinct series"
        )
