"""The `annealing` method."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, FiniteFloat, PositiveInt, ValidationInfo, WrapValidator
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from tscbench.clusterers.annealing.problem import OUTLIER, ClusteringProblem
from tscbench.clusterers.annealing.qubo import Qubo, build_qubo
from tscbench.clusterers.annealing.solver import anneal_labels
from tscbench.clusterers.distance.matrix import MatrixClusterer
from tscbench.contract.dissimilarity import symmetrise_matrix
from tscbench.distances.base import Distance, remap_error_indices
from tscbench.distances.pairwise import DistanceName
from tscbench.errors import InputError
from tscbench.representations.distance_matrix import DistanceMatrix
from tscbench.utils.arrays import Floats, Indices, Labels, flatten_channels

_MIN_DISTANCE_RATIO = 0.1  # to the median distance; otherwise duplicates would be infinitely similar


def _validate_distance_params(
    params: Any, convert_to_floats: Callable[[Any], Any], info: ValidationInfo
) -> Any:
    """Convert a named distance's parameters to floats, as in cell keys, but not those of a function."""
    return params if callable(info.data.get("distance")) else convert_to_floats(params)


@dataclass(frozen=True)
class _AngularDistance(Distance):
    """|sin(θ/2)|, where θ is the angle between two frames after projection on the leading components."""

    svd: PCA | None  # None before fitting

    def compute_block(self, X: Floats, Y: Floats) -> Floats:
        assert self.svd is not None
        x, y = (normalize(self.svd.transform(flatten_channels(frames))) / 2 for frames in (X, Y))
        return cdist(x, y)

    def compute_matrix(self, X: Floats, Y: Floats | None = None) -> Floats:
        return self.compute_block(X, X if Y is None else Y)  # in blocks, each block would project Y again


class AnnealingClusterer(MatrixClusterer):
    """Balanced clustering by simulated annealing (Inoue et al., 2024), with optional outliers.

    Parameters
    ----------
    n_clusters : int, default=8
    distance : str or callable, default="euclidean"
        A distance name, a function or "precomputed"; the similarity is then 1 / distance. With "cosine" it
        is (1 + cos θ) / 2, where θ is the angle between two frames' leading `svd_rank` components.
    distance_params : dict, optional
    svd_rank : int, default=5
    outliers : bool, default=False
        Whether to estimate `lambda1` from the data. Outliers get the label −1.
    lambda1 : float, optional
        The cost of labelling a series as an outlier. It overrides `outliers`.
    lambda2 : float, default=1.0
        The weight of the penalty on unequal cluster sizes.
    n_init, n_sweeps : int, default=10 and 200
        The number of restarts, and of sweeps in each. The restart with the lowest energy is kept.
    max_annealed : int, default=2400
        The size of the random sample that is annealed. Other series are assigned as by `predict`.
    random_state : int, optional
    n_jobs : int, default=1
        The number of threads for distances; -1 uses all cores. It does not affect the labels.

    Attributes
    ----------
    labels_ : ndarray of shape (n_series,)
    cluster_centers_ : ndarray of shape (n_clusters, n_channels, length)
        The mean of each cluster, unless `distance="precomputed"`.
    annealed_ : ndarray
        The indices of the sample.
    energy_ : float
        The energy of the sample's labels.
    """

    _svd: PCA | None = None

    def __init__(
        self,
        n_clusters: PositiveInt = 8,
        distance: DistanceName = "euclidean",
        distance_params: Annotated[dict[str, float] | None, WrapValidator(_validate_distance_params)] = None,
        svd_rank: PositiveInt = 5,
        outliers: bool = False,
        lambda1: FiniteFloat | None = None,
        lambda2: Annotated[FiniteFloat, Field(ge=0)] = 1.0,
        n_init: PositiveInt = 10,
        n_sweeps: PositiveInt = 200,
        max_annealed: PositiveInt = 2400,
        random_state: int | None = None,
        n_jobs: int = 1,
    ) -> None:
        self.n_clusters = n_clusters
        self.distance = distance
        self.distance_params = distance_params
        self.svd_rank = svd_rank
        self.outliers = outliers
        self.lambda1 = lambda1
        self.lambda2 = lambda2
        self.n_init = n_init
        self.n_sweeps = n_sweeps
        self.max_annealed = max_annealed
        self.random_state = random_state
        self.n_jobs = n_jobs

    def to_qubo(self, lambda1: float | None = None) -> Qubo:
        """Export the fitted problem over the series in `annealed_`, for another solver.

        Parameters
        ----------
        lambda1 : float, optional
            By default, the fitted λ1 if outliers are allowed, and otherwise one just large enough that no
            bit flip improves the fitted labels.

        Returns
        -------
        Qubo
        """
        check_is_fitted(self, "labels_")
        allow_outliers = bool(np.isfinite(self.problem_.lambda1))
        if lambda1 is None:
            labels = self.labels_[self.annealed_]
            lambda1 = (
                self.problem_.lambda1 if allow_outliers else self.problem_.compute_stable_lambda1(labels)
            )
        return build_qubo(replace(self.problem_, lambda1=lambda1), allow_outliers)

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.max_annealed < self.n_clusters:
            raise InputError(
                f"max_annealed={self.max_annealed} must be at least n_clusters={self.n_clusters}"
            )
        if self.distance_params and self.distance == "cosine":
            raise InputError("distance 'cosine' takes no distance_params")

    def shared_stage(self) -> tuple[DistanceMatrix, Self] | None:
        """Share the distance matrix, except for distances that are cheaper to compute for the sample."""
        return None if self.distance in ("euclidean", "cosine") else super().shared_stage()

    def _get_distance(self) -> Distance:
        return _AngularDistance(self._svd) if self.distance == "cosine" else super()._get_distance()

    def _fit(self, X: Floats) -> None:
        """Fit with a distance matrix of the sample only."""
        generator = self._draw_sample(len(X))
        sample = self._reference_series = X[self.annealed_]
        if self.distance == "cosine":
            rank = min(self.svd_rank, *flatten_channels(sample).shape)
            with np.errstate(invalid="ignore"):  # identical frames have zero total variance
                self._svd = PCA(rank, random_state=int(generator.integers(2**31))).fit(
                    flatten_channels(sample)
                )
        with remap_error_indices(self.annealed_, self.annealed_):
            similarities = self._fit_similarities(self._get_distance().compute_matrix(sample))
        self._anneal_sample(similarities, generator)
        self._assign_remaining_series(len(X), lambda rows: self._compute_reference_distances(X, rows))
        membership = self.problem_.encode_labels(self.labels_)
        with np.errstate(invalid="ignore"):  # an empty cluster has no mean
            self.cluster_centers_ = np.tensordot(membership / membership.sum(axis=0), X, axes=(0, 0))

    def _fit_matrix(self, matrix: Floats) -> None:
        generator = self._draw_sample(len(matrix))
        self._anneal_sample(self._fit_similarities(matrix[np.ix_(self.annealed_, self.annealed_)]), generator)
        self._assign_remaining_series(len(matrix), lambda rows: matrix[np.ix_(rows, self.annealed_)])

    def _draw_sample(self, n_series: int) -> np.random.Generator:
        """Set `annealed_`, and return the random generator for the rest of the fit."""
        generator = np.random.default_rng(self.random_state)
        self.annealed_ = np.sort(generator.permutation(n_series)[: self.max_annealed])
        return generator

    def _assign_remaining_series(
        self, n_series: int, get_sample_distances: Callable[[Indices], Floats]
    ) -> None:
        self.labels_ = np.empty(n_series, np.int64)
        self.labels_[self.annealed_] = self._sample_labels
        remaining_rows = np.setdiff1d(np.arange(n_series), self.annealed_)
        self.labels_[remaining_rows] = self._assign_in_batches(remaining_rows, get_sample_distances)
        sizes = self.problem_.encode_labels(self.labels_).sum(axis=0)
        self.details_ = {
            "energy": self.energy_,
            "lambda1": self.problem_.lambda1 if np.isfinite(self.problem_.lambda1) else None,
            "lambda2": self.problem_.lambda2,
            "sizes": sizes.astype(int).tolist(),
            "outliers": int(n_series - sizes.sum()),
        }

    def _fit_similarities(self, distances: Floats) -> Floats:
        """Return similarities with mean 1, storing the minimum distance and the scale for new series."""
        distances = symmetrise_matrix(distances)
        positive = distances[distances > 0]
        self._min_distance = (
            _MIN_DISTANCE_RATIO * np.median(positive, overwrite_input=True) if positive.size else 1.0
        )
        similarities = self._compute_raw_similarities(distances)
        np.fill_diagonal(similarities, 0)
        self._mean_similarity = similarities.sum() / max(distances.size - len(distances), 1) or 1.0
        return similarities / self._mean_similarity

    def _anneal_sample(self, similarities: Floats, generator: np.random.Generator) -> None:
        problem = ClusteringProblem(similarities, self.n_clusters, lambda2=self.lambda2)
        solver_arguments = self.n_init, self.n_sweeps, generator
        if self.lambda1 is not None:
            problem = replace(problem, lambda1=self.lambda1)
        elif self.outliers:
            problem = replace(
                problem, lambda1=problem.compute_outlier_lambda1(anneal_labels(problem, *solver_arguments))
            )
        self.problem_, self._sample_labels = problem, anneal_labels(problem, *solver_arguments)
        self.energy_ = problem.compute_energy(problem.encode_labels(self._sample_labels))

    def _compute_raw_similarities(self, distances: Floats) -> Floats:
        if self.distance == "cosine":
            return np.maximum(1 - distances**2, 0)  # cos²(θ/2), which is (1 + cos θ) / 2
        return self._min_distance / np.maximum(distances, self._min_distance)

    def get_reference_indices(self) -> Indices:
        return self.annealed_

    def _assign_clusters(self, distances: Floats) -> Labels:
        """Return the cluster with the highest mean similarity, or OUTLIER if every cost exceeds λ1."""
        membership = self.problem_.encode_labels(self._sample_labels)
        sizes = membership.sum(axis=0)
        similarity_sums = self._compute_raw_similarities(distances) @ membership / self._mean_similarity
        nearest = np.where(sizes > 0, similarity_sums / np.maximum(sizes, 1), -1).argmax(axis=1)
        is_inlier = (
            self.problem_.compute_insertion_costs(similarity_sums, sizes).min(axis=1) <= self.problem_.lambda1
        )
        return np.where(is_inlier & sizes.any(), nearest, OUTLIER)
