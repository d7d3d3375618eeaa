"""Base classes of the built-in clusterers and classifiers."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from tscbench.errors import InputError
from tscbench.utils.arrays import Floats, Labels, validate_collection


def require_enough_series(n_clusters: int, n_series: int, noun: str = "series") -> None:
    """Raise `InputError` unless 1 <= `n_clusters` <= `n_series`."""
    if not 1 <= n_clusters <= n_series:
        raise InputError(
            f"cannot make {n_clusters} clusters from {n_series} {noun}; n_clusters must be 1 to {n_series}"
        )


class SeriesEstimator(BaseEstimator):
    """A scikit-learn estimator whose input is series × time or series × channels × time.

    A subclass implements `_predict` and either `_fit` or, if it sets `snapshot_parameter`, the generator
    `_fit_snapshots`, which yields after reaching each checkpoint. They receive validated float64 arrays of
    series × channels × time. Grid files are validated against the annotations of `__init__`.
    """

    snapshot_parameter: str | None = None
    _fit: Any
    _fit_snapshots: Any

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the estimator.

        Parameters
        ----------
        X : array-like of shape (n_series, length) or (n_series, n_channels, length)
            The training series.
        y : array-like of shape (n_series,), optional
            The class labels. Clusterers ignore them.

        Returns
        -------
        self
        """
        arguments = self._validate_fit_input(X, y)
        if self.snapshot_parameter:
            next(self._fit_snapshots(*arguments, [getattr(self, self.snapshot_parameter)]))
        else:
            self._fit(*arguments)
        return self

    def fit_snapshots(self, X: Any, y: Any, checkpoints: Sequence[int]) -> Iterator[Self]:
        """Fit once, yielding the estimator at each of the ascending values of `snapshot_parameter`."""
        for _ in self._fit_snapshots(*self._validate_fit_input(X, y), checkpoints):
            yield self

    def predict(self, X: Any) -> NDArray[Any]:
        """Assign each series to a cluster or class.

        Parameters
        ----------
        X : array-like of shape (n_series, length) or (n_series, n_channels, length)
            Series with the channel count and length of the training series.

        Returns
        -------
        ndarray of shape (n_series,)
        """
        return np.asarray(self._predict(self._validate_input(X)), dtype=np.int64)

    def _validate_fit_input(self, X: Any, y: Any) -> tuple[Any, ...]:
        """Validate the training input, record its shape, and return the arguments of `_fit`."""
        series = validate_collection(X)
        arguments = self._get_fit_arguments(series, y)
        self._series_shape = series.shape[1:]
        self.n_features_in_ = series[0].size
        return arguments

    def _validate_input(self, X: Any) -> Floats:
        """Convert `X` for a fitted estimator, checking its shape against the training series."""
        check_is_fitted(self)
        series = validate_collection(X)
        if series.shape[1:] != self._series_shape:
            raise InputError(
                f"X has {series[0].size} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input: it was fitted on channels × time "
                f"{self._series_shape}, but got {series.shape[1:]}"
            )
        return series

    def _get_fit_arguments(self, X: Floats, y: Any) -> tuple[Any, ...]:
        raise NotImplementedError

    def _predict(self, X: Floats) -> Labels:
        raise NotImplementedError


class SeriesClusterer(ClusterMixin, SeriesEstimator):
    """A clusterer. `_fit(X)` receives no class labels and sets `labels_`."""

    n_clusters: int
    labels_: Labels

    def check_cluster_count(self, n_series: int) -> None:
        require_enough_series(self.n_clusters, n_series)

    def _get_fit_arguments(self, X: Floats, y: Any) -> tuple[Floats]:
        self.check_cluster_count(len(X))
        return (X,)


class SeriesClassifier(ClassifierMixin, SeriesEstimator):
    """A classifier. `_fit(X, y)` and `_predict` work with indices into `classes_`."""

    def predict(self, X: Any) -> NDArray[Any]:
        class_indices = super().predict(X)
        return self.classes_[class_indices]

    def _get_fit_arguments(self, X: Floats, y: Any) -> tuple[Floats, Labels]:
        if np.shape(y) != (len(X),):
            raise InputError(f"y has shape {np.shape(y)}; expected one label for each of the {len(X)} series")
        classes, class_indices = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError("y has one class; a classifier needs at least two classes")
        self.classes_ = classes
        return X, class_indices
