"""Chronos-Bolt (Ansari et al., 2024): k-means on the embeddings of a pretrained forecasting model."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveInt
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from tscbench.clusterers.deep.pretrained import ChronosTable
from tscbench.contract.estimator import require_enough_series
from tscbench.contract.tabular import TabularClusterer
from tscbench.utils.arrays import Floats, Labels


@dataclass(eq=False, repr=False)
class ComponentKMeans(ClusterMixin, BaseEstimator):
    """PCA followed by k-means. Unlike the embeddings, this stage is fitted in each fold."""

    n_clusters: int
    n_components: int
    random_state: int | None

    def fit(self, X: Floats, y: None = None) -> Self:
        require_enough_series(self.n_clusters, len(X))
        with np.errstate(invalid="ignore"):  # identical series have no variance to explain
            self._pca = PCA(min(self.n_components, *X.shape), random_state=self.random_state).fit(X)
        self._kmeans = KMeans(self.n_clusters, n_init=10, random_state=self.random_state)
        self.labels_ = self._kmeans.fit_predict(self.embed(X)).astype(np.int64)
        return self

    def predict(self, X: Floats) -> Labels:
        return self._kmeans.predict(self.embed(X)).astype(np.int64)

    def embed(self, X: Floats) -> Floats:
        return self._pca.transform(X)


@dataclass(eq=False, repr=False, kw_only=True)
class Chronos(TabularClusterer):
    """k-means on the principal components of a pretrained model's embeddings.

    Parameters
    ----------
    n_clusters : int
        Number of clusters.
    model : str
        Name of a Chronos-Bolt model on the Hugging Face Hub, or a directory with its files.
    revision : str, optional
        Branch, tag or commit of a model on the Hub. The default is its main branch.
    n_points : int
        Length to which each series is resampled.
    n_components : int
        Number of principal components passed to k-means.
    random_state : int, optional
        Seed of PCA and k-means.
    """

    n_clusters: PositiveInt = 2
    model: str = "amazon/chronos-bolt-tiny"
    revision: str | None = None
    n_points: Annotated[int, Field(ge=2)] = 512
    n_components: PositiveInt = 20
    random_state: int | None = None

    def check_parameters(self) -> None:
        self._make_stages()

    def depends_on(self) -> str:
        return self._make_stages()[0].digest

    def _make_stages(self) -> tuple[ChronosTable, ComponentKMeans]:
        table = ChronosTable.from_model(self.model, self.revision, self.n_points)
        return table, ComponentKMeans(self.n_clusters, self.n_components, self.random_state)
