"""aeon's feature clusterers with the built-in methods' parameters, for the "aeon" engine."""

from typing import Any, Literal

from aeon.clustering import feature_based
from pydantic import PositiveInt
from sklearn.cluster import KMeans
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from tscbench.representations.catch22 import Features, resolve_features
from tscbench.representations.tsfresh.table import FeatureSet
from tscbench.utils.arrays import Floats, Labels


class _ClustererPipeline(Pipeline):
    @property
    def labels_(self) -> Labels:
        return self[-1].labels_


class _EmbedMixin:
    """Adds `embed`, so that both engines compute the silhouette in feature space."""

    _transformer: Any
    estimator_: Any

    def embed(self, X: Floats) -> Floats:
        table = self._transformer.transform(X)
        is_scaled = isinstance(self.estimator_, _ClustererPipeline)
        return self.estimator_[0].transform(table) if is_scaled else table


class Catch22Clusterer(_EmbedMixin, feature_based.Catch22Clusterer):
    pass


class TSFreshClusterer(_EmbedMixin, feature_based.TSFreshClusterer):
    pass


def _make_inner_estimator(estimator: Any, n_clusters: int, scale_features: bool) -> Any:
    """Without an explicit estimator, aeon's `Catch22Clusterer` always makes 8 clusters."""
    clusterer = KMeans(n_clusters) if estimator is None else estimator
    if scale_features:
        return _ClustererPipeline([("scale", StandardScaler()), ("cluster", clusterer)])
    return clusterer


def make_catch22(
    n_clusters: PositiveInt = 8,
    features: Features = "all",
    catch24: bool = True,
    use_pycatch22: Literal[False] = False,  # aeon has no pycatch22 backend
    scale_features: bool = False,
    random_state: int | None = None,
    outlier_norm: bool = True,
    replace_nans: bool = True,
    estimator: Any = None,
    n_jobs: int = 1,
    parallel_backend: str | None = None,
    verbose: int = 0,  # not a parameter of aeon's class
) -> Any:
    return Catch22Clusterer(
        features=list(resolve_features(features, catch24, use_pycatch22)),
        catch24=catch24,
        outlier_norm=outlier_norm,
        replace_nans=replace_nans,
        estimator=_make_inner_estimator(estimator, n_clusters, scale_features),
        random_state=random_state,
        n_jobs=n_jobs,
        parallel_backend=parallel_backend,
    )


def make_tsfresh(
    n_clusters: PositiveInt = 8,
    default_fc_parameters: FeatureSet = "efficient",
    scale_features: bool = False,
    random_state: int | None = None,
    estimator: Any = None,
    n_jobs: int = 1,
    chunksize: PositiveInt | None = None,
    verbose: int = 0,
) -> Any:
    return TSFreshClusterer(
        default_fc_parameters=default_fc_parameters,
        estimator=_make_inner_estimator(estimator, n_clusters, scale_features),
        n_clusters=n_clusters,
        random_state=random_state,
        n_jobs=n_jobs,
        chunksize=chunksize,
        verbose=verbose,
    )
