"""aeon's distance-based clusterers. Each builder takes the parameters of our class of the same name."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Self

from tscbench.clusterers.distance.clara import Clara
from tscbench.clusterers.distance.kasba import Kasba
from tscbench.clusterers.distance.kmeans import TimeSeriesKMeans
from tscbench.clusterers.distance.kmedoids import TimeSeriesKMedoids
from tscbench.clusterers.distance.kshape import KShape
from tscbench.utils.arrays import Floats

_Clusterer = TimeSeriesKMeans | TimeSeriesKMedoids | KShape | Kasba | Clara


class _ReferenceClusterer:
    """Fits the aeon equivalent of an unfitted `clusterer`."""

    def __init__(self, clusterer: _Clusterer) -> None:
        clusterer.check_parameters()
        self._aeon_estimator = clusterer.as_aeon()
        self.predict, self.depends_on = self._aeon_estimator.predict, clusterer.depends_on
        # The silhouette is not part of the timed fit, so it can use our kernels.
        self.dissimilarities = clusterer._get_distance().compute_matrix
        if isinstance(clusterer, TimeSeriesKMeans):
            self.details_ = clusterer.describe_averaging()

    def fit(self, X: Floats) -> Self:
        self.labels_ = self._aeon_estimator.fit(X).labels_
        return self


def _make_builder(clusterer_class: type[_Clusterer]) -> Callable[..., _ReferenceClusterer]:
    @wraps(clusterer_class, updated=())
    def build_reference(**params: Any) -> _ReferenceClusterer:
        return _ReferenceClusterer(clusterer_class(**params))

    return build_reference


build_kmeans = _make_builder(TimeSeriesKMeans)
build_kmedoids = _make_builder(TimeSeriesKMedoids)
build_kshape = _make_builder(KShape)
build_kasba = _make_builder(Kasba)
build_clara = _make_builder(Clara)


def make_latent_kmeans(n_clusters: int, seed: Any) -> Any:
    """Return the k-means for aeon's networks, whose default has two clusters and no seed."""
    from aeon.clustering import TimeSeriesKMeans as AeonKMeans

    return AeonKMeans(n_clusters, distance="euclidean", averaging_method="mean", random_state=seed)
