"""Spectral clustering of the nearest-neighbour graph with scikit-learn."""

import warnings
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveInt
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import SpectralClustering

from tscbench.clusterers.distance.matrix import MatrixClusterer
from tscbench.distances.pairwise import DistanceName
from tscbench.errors import InputError
from tscbench.utils.arrays import Floats

_DEFAULT_NEIGHBOURS = 10


class Spectral(MatrixClusterer):
    """k-means on the leading eigenvectors of the graph that links each series to its nearest neighbours.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    distance : str or callable, default="msm"
        The name of a distance, a function of two series, or "precomputed".
    distance_params : dict, optional
        The parameters of the distance, such as `window`.
    n_neighbors : int, optional
        The number of neighbours, including the series itself. The default is the smaller of 10 and the mean
        cluster size.
    random_state : int, optional
        The seed of the eigensolver and of k-means.
    n_jobs : int, default=1
        The number of threads for the distances; -1 uses all cores. It changes no result.
    """

    def __init__(
        self,
        n_clusters: PositiveInt = 8,
        distance: DistanceName = "msm",
        distance_params: dict[str, Any] | None = None,
        n_neighbors: Annotated[int, Field(ge=2)] | None = None,
        random_state: int | None = None,
        n_jobs: int | None = 1,
    ) -> None:
        self.n_clusters = n_clusters
        self.distance = distance
        self.distance_params = distance_params
        self.n_neighbors = n_neighbors
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_matrix(self, matrix: Floats) -> None:
        n_series = len(matrix)
        if self.n_clusters in (1, n_series):  # only one partition exists, and the eigensolver would fail
            self.labels_ = np.arange(n_series) % self.n_clusters
            return
        n_neighbors = self.n_neighbors or max(min(_DEFAULT_NEIGHBOURS, n_series // self.n_clusters), 2)
        if n_neighbors >= n_series:
            raise InputError(f"n_neighbors={n_neighbors} would link all {n_series} series equally; use fewer")
        graph = _build_neighbour_graph(matrix, n_neighbors)
        model = SpectralClustering(self.n_clusters, affinity="precomputed", random_state=self.random_state)
        with warnings.catch_warnings():
            # Well-separated clusters give a disconnected graph. `details_` reports the number of components.
            warnings.filterwarnings("ignore", "Graph is not fully connected")
            self.labels_ = model.fit(graph).labels_.astype(np.int64)
        n_components = connected_components(graph, return_labels=False)
        self.details_ = {"n_neighbors": n_neighbors, "graph_parts": int(n_components)}


def _build_neighbour_graph(matrix: Floats, n_neighbors: int) -> csr_matrix:
    """Weight mutual neighbours by 1 and others by 0.5. scikit-learn's equivalent copies the whole matrix."""
    columns = np.concatenate([row.argpartition(n_neighbors - 1)[:n_neighbors].copy() for row in matrix])
    rows = np.arange(len(matrix)).repeat(n_neighbors)
    directed = csr_matrix((np.full(len(rows), 0.5), (rows, columns)), shape=matrix.shape)
    return directed + directed.T
