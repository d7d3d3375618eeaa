"""The base class of clusterers that need only the distances between series."""

import copy
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from tscbench.clusterers.distance.base import DistanceClusterer
from tscbench.distances.base import Distance, remap_error_indices
from tscbench.errors import InputError
from tscbench.representations.distance_matrix import DistanceMatrix, check_matrix_fits
from tscbench.utils.arrays import Floats, Indices, Labels, flatten_channels

_MAX_BATCH_DISTANCES = 2**22  # from new series to the reference series


class MatrixClusterer(DistanceClusterer):
    """A subclass implements `_fit_matrix`. A new series gets the label of its nearest training series.

    To assign differently, override `_assign_clusters`, and `get_reference_indices` if only some training
    series are needed. With `distance="precomputed"`, `fit` takes the square matrix and `predict` takes the
    distances from new series to the training series. A benchmark uses this to share one matrix.
    """

    # Whether there are so few reference series that their distances to new series are not worth sharing.
    uses_few_references: ClassVar[bool] = False

    def fit(self, X: Any, y: Any = None) -> Self:
        self.check_parameters()
        if not self._is_precomputed():
            return super().fit(X)
        matrix = _validate_distances(X, n_columns=len(X))
        self.check_cluster_count(len(matrix))
        self._fit_matrix(matrix)
        self.n_features_in_ = len(matrix)
        return self

    def predict(self, X: Any) -> Labels:
        if not self._is_precomputed():
            return super().predict(X)
        check_is_fitted(self)
        distances, references = _validate_distances(X, self.n_features_in_), self.get_reference_indices()
        return self._assign_in_batches(np.arange(len(X)), lambda rows: distances[np.ix_(rows, references)])

    def predict_from_references(self, distances: Floats) -> Labels:
        """Assign new series, given their distances to the training series at `get_reference_indices()`."""
        return self._assign_clusters(distances)

    def get_reference_indices(self) -> Indices:
        """Return the indices of the training series that new series are compared with."""
        return np.arange(len(self.labels_))

    def check_parameters(self) -> None:
        if not self._is_precomputed():
            super().check_parameters()
        elif self.distance_params:
            raise InputError("distance 'precomputed' takes no distance_params")

    def dissimilarities(self, X: Any) -> Floats:
        return _validate_distances(X, len(X)) if self._is_precomputed() else super().dissimilarities(X)

    def shared_stage(self) -> tuple[DistanceMatrix, Self] | None:
        if self._is_precomputed():
            return None
        final_estimator = copy.copy(self)
        final_estimator.distance, final_estimator.distance_params = "precomputed", None
        return DistanceMatrix(self._get_distance()), final_estimator

    def _is_precomputed(self) -> bool:
        return self.distance == "precomputed"

    def _get_distance(self) -> Distance:
        return Distance() if self._is_precomputed() else super()._get_distance()

    def _fit(self, X: Floats) -> None:
        check_matrix_fits(len(X))
        self._fit_matrix(self._get_distance().compute_matrix(X))
        self._reference_series = X[self.get_reference_indices()]

    def _predict(self, X: Floats) -> Labels:
        return self._assign_in_batches(
            np.arange(len(X)), lambda rows: self._compute_reference_distances(X, rows)
        )

    def _compute_reference_distances(self, X: Floats, rows: Indices) -> Floats:
        with remap_error_indices(rows, self.get_reference_indices()):
            return self._get_distance().compute_matrix(X[rows], self._reference_series)

    def _assign_in_batches(self, rows: Indices, get_distances: Callable[[Indices], Floats]) -> Labels:
        """Assign `rows`, where `get_distances` returns a batch's distances to the reference series."""
        labels = np.empty(len(rows), np.int64)
        batch_size = _MAX_BATCH_DISTANCES // len(self.get_reference_indices()) + 1
        for start in range(0, len(rows), batch_size):
            batch = slice(start, start + batch_size)
            labels[batch] = self._assign_clusters(get_distances(rows[batch]))
        return labels

    def _fit_matrix(self, matrix: Floats) -> None:
        """Set `labels_`. `matrix` is asymmetric if the distance is, and must not be modified."""
        raise NotImplementedError

    def _assign_clusters(self, distances: Floats) -> Labels:
        """Return labels from `distances`, which is new series × reference series."""
        return self.labels_[distances.argmin(axis=1)]


def _validate_distances(X: Any, n_columns: int) -> Floats:
    distances = flatten_channels(np.asarray(X, dtype=np.float64, order="C"))
    if distances.shape[1] != n_columns or not 0 <= distances.min() <= distances.max():
        raise InputError(
            "distance 'precomputed' needs a square matrix to fit, and a column for each training series to "
            "predict, with no distance negative or missing"
        )
    return distances
