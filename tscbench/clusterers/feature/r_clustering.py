"""The `r_clustering` method."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveInt
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from tscbench.clusterers.feature.minirocket import MiniRocket
from tscbench.contract.estimator import SeriesClusterer
from tscbench.distances.threads import resolve_thread_count
from tscbench.representations.feature_table import require_length
from tscbench.utils.arrays import Floats, Labels

_MIN_EXPLAINED_VARIANCE_RATIO = 0.01


class RClustering(SeriesClusterer):
    """R-Clustering (Marco-Blanco and Cuevas, 2024): k-means on principal components of MiniRocket features.

    The features equal aeon's. The original method also shuffles the kernels and the bias quantiles.

    Parameters
    ----------
    n_clusters : int, default=8
    n_kernels : int, default=500
        The number of features, rounded down to a multiple of 84.
    n_init : int, default=10
        The number of k-means restarts.
    random_state : int, optional
    n_jobs : int, default=1
        The number of threads for the convolutions; -1 uses all cores. It does not affect the labels.
    verbose : int, default=0
        The verbosity of k-means.
    """

    def __init__(
        self,
        n_clusters: PositiveInt = 8,
        n_kernels: Annotated[int, Field(ge=84)] = 500,
        n_init: PositiveInt = 10,
        random_state: int | None = None,
        n_jobs: int = 1,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_kernels = n_kernels
        self.n_init = n_init
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def embed(self, X: Any) -> Floats:
        """Return the principal components of `X` that k-means clusters."""
        features = self._compute_features(self._validate_input(X))
        return self._project_features(self._scaler.transform(features))

    def _fit(self, X: Floats) -> None:
        require_length(X, "r_clustering")
        self._minirocket = MiniRocket(X, self.n_kernels, self.random_state)
        self._scaler = StandardScaler(copy=False)
        standardised = self._scaler.fit_transform(self._compute_features(X))
        with np.errstate(invalid="ignore"):  # identical series have zero total variance
            self._pca = PCA().fit(standardised)
        is_kept = self._pca.explained_variance_ratio_ >= _MIN_EXPLAINED_VARIANCE_RATIO
        self.n_components_ = max(1, int(is_kept.sum()))
        self._kmeans = KMeans(
            self.n_clusters, n_init=self.n_init, random_state=self.random_state, verbose=self.verbose
        )
        self.labels_ = self._kmeans.fit_predict(self._project_features(standardised)).astype(np.int64)
        self.details_ = {"n_components": self.n_components_}

    def _predict(self, X: Floats) -> Labels:
        return self._kmeans.predict(self.embed(X))

    def _compute_features(self, X: Floats) -> Floats:
        return self._minirocket.transform(X, resolve_thread_count(self.n_jobs)).astype(np.float64)

    def _project_features(self, standardised: Floats) -> Floats:
        # `PCA.transform` would compute all components, of which few are kept.
        components = self._pca.components_[: self.n_components_].T
        return standardised @ components - self._pca.mean_ @ components
