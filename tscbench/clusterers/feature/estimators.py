"""The `catch22` and `tsfresh` clusterers."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from pydantic import PositiveInt
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

from tscbench.contract.estimator import require_enough_series
from tscbench.contract.tabular import TabularClusterer, clone_with_seed
from tscbench.errors import InputError
from tscbench.representations.catch22 import (
    ALL_FEATURES,
    Catch22Parameters,
    Catch22Table,
    Features,
    select_features,
)
from tscbench.representations.tsfresh.table import FeatureSet, TSFreshTable
from tscbench.utils.arrays import Floats, Labels


class TableClusterer(ClusterMixin, BaseEstimator):
    """The final estimator: `estimator`, or k-means by default, fitted on a feature table as aeon fits it."""

    def __init__(
        self,
        n_clusters: int,
        scale_features: bool,
        random_state: int | None,
        estimator: Any = None,
        verbose: int = 0,
        catch22_features: tuple[int, ...] | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.scale_features = scale_features
        self.random_state = random_state
        self.estimator = estimator
        self.verbose = verbose
        self.catch22_features = catch22_features

    def fit(self, X: Floats, y: None = None) -> Self:
        require_enough_series(self.n_clusters, len(X))
        if self.scale_features:
            self._scaler = StandardScaler().fit(select_features(X, self.catch22_features))
        points = self.embed(X)
        clusterer = (
            KMeans(self.n_clusters, verbose=self.verbose) if self.estimator is None else self.estimator
        )
        self._clusterer = clone_with_seed(clusterer, self.random_state).fit(points)
        self.labels_ = self._clusterer.labels_.astype(np.int64)
        # Without scaling, a single feature often determines the clusters; this shows when it did.
        variances = points.var(axis=0)
        self.details_ = {"top_feature_share": round(float(variances.max() / (variances.sum() or 1.0)), 4)}
        return self

    def predict(self, X: Floats) -> Labels:
        return self._clusterer.predict(self.embed(X)).astype(np.int64)

    def embed(self, X: Floats) -> Floats:
        points = select_features(X, self.catch22_features)
        return self._scaler.transform(points) if self.scale_features else points


class _FeatureClusterer(TabularClusterer):
    scale_features: bool
    random_state: int | None
    estimator: Any
    verbose: int

    def _make_learner(self) -> TableClusterer:
        if self.estimator is not None and not hasattr(self.estimator, "fit"):
            raise InputError(f"estimator={self.estimator!r} is not a scikit-learn clusterer instance")
        return TableClusterer(
            self.n_clusters, self.scale_features, self.random_state, self.estimator, self.verbose
        )


class Catch22Clusterer(Catch22Parameters, _FeatureClusterer):
    """k-means on catch22 features (Lubba et al., 2019), with the labels of aeon's `Catch22Clusterer`.

    Parameters
    ----------
    n_clusters : int, default=8
    features : str, int or list of these, default="all"
        Long names, short names or column indices.
    catch24 : bool, default=True
        Whether "all" includes the mean and the standard deviation, and whether a list may name them.
    use_pycatch22 : bool, default=False
        Whether to use pycatch22's features and names instead of aeon's.
    scale_features : bool, default=False
        Whether to standardise each feature on the training series.
    random_state : int, optional
    outlier_norm : bool, default=True
        Whether aeon z-normalises the series for the two outlier features. pycatch22 always does.
    replace_nans : bool, default=True
        Whether undefined values become 0.
    estimator : scikit-learn clusterer, optional
        A replacement for k-means. It keeps its own number of clusters.
    n_jobs : int, default=1
        The number of processes for a large table; -1 uses all cores. It does not affect the labels.
    parallel_backend : str, optional
        The joblib backend.
    verbose : int, default=0
        The verbosity of k-means.
    """

    def __init__(
        self,
        n_clusters: PositiveInt = 8,
        features: Features = "all",
        catch24: bool = True,
        use_pycatch22: bool = False,
        scale_features: bool = False,
        random_state: int | None = None,
        outlier_norm: bool = True,
        replace_nans: bool = True,
        estimator: Any = None,
        n_jobs: int = 1,
        parallel_backend: str | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.features = features
        self.catch24 = catch24
        self.use_pycatch22 = use_pycatch22
        self.scale_features = scale_features
        self.random_state = random_state
        self.outlier_norm = outlier_norm
        self.replace_nans = replace_nans
        self.estimator = estimator
        self.n_jobs = n_jobs
        self.parallel_backend = parallel_backend
        self.verbose = verbose

    def shared_stage(self) -> tuple[Catch22Table, TableClusterer]:
        """Compute all 24 features, so that every selection of them shares one table."""
        table, learner = self._make_stages()
        return replace(table, features=ALL_FEATURES), learner.set_params(catch22_features=table.features)

    def _make_stages(self) -> tuple[Catch22Table, TableClusterer]:
        table = Catch22Table(
            self.use_pycatch22,
            self._get_feature_indices(),
            self.outlier_norm,
            self.replace_nans,
            n_jobs=self.n_jobs,
            backend=self.parallel_backend,
        )
        return table, self._make_learner()


class TSFreshClusterer(_FeatureClusterer):
    """k-means on tsfresh features (Christ et al., 2018), with the labels of aeon's `TSFreshClusterer`.

    Parameters
    ----------
    n_clusters : int, default=8
    default_fc_parameters : {"minimal", "efficient", "comprehensive"}, default="efficient"
        The feature set.
    scale_features : bool, default=False
        Whether to standardise each feature on the training series.
    random_state : int, optional
    estimator : scikit-learn clusterer, optional
        A replacement for k-means. It keeps its own number of clusters.
    n_jobs : int, default=1
        The number of processes for a large table; -1 uses all cores. It does not affect the labels.
    chunksize : int, optional
        The number of series in each unit of work.
    verbose : int, default=0
        The verbosity of k-means.
    """

    def __init__(
        self,
        n_clusters: PositiveInt = 8,
        default_fc_parameters: FeatureSet = "efficient",
        scale_features: bool = False,
        random_state: int | None = None,
        estimator: Any = None,
        n_jobs: int = 1,
        chunksize: PositiveInt | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.default_fc_parameters = default_fc_parameters
        self.scale_features = scale_features
        self.random_state = random_state
        self.estimator = estimator
        self.n_jobs = n_jobs
        self.chunksize = chunksize
        self.verbose = verbose

    def _make_stages(self) -> tuple[TSFreshTable, TableClusterer]:
        table = TSFreshTable(self.default_fc_parameters, n_jobs=self.n_jobs, block_size=self.chunksize)
        return table, self._make_learner()
