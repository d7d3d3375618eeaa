"""Fusion of views through their diffusion maps.

Each view's graph is embedded separately, and the embeddings are then combined. If the graphs were added
first, spurious edges in one view could connect clusters that another view separates.
"""

import numpy as np
from scipy.linalg import eigh
from sklearn.metrics import pairwise_distances_argmin
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from tscbench.clusterers.auto import graph
from tscbench.clusterers.auto.views import View
from tscbench.clusterers.denoised.mixture import fit_kmeans
from tscbench.distances.threads import map_in_threads
from tscbench.utils.arrays import Floats, Labels

_DIFFUSION_TIMES = (8, 32, 128)
_EXTRA_COMPONENTS = 10
_DENSITY_NEIGHBOURS = 10
_ONE_WAY_EDGE_WEIGHT = 0.1
_DENSE_EDGE_WEIGHT = 1e-3
_WEIGHTING_ROUNDS = 2
_AGREEMENT_EXPONENT = 3
_MAIN_VIEWS_WEIGHT = 0.6
_SINGULAR_VALUE_OFFSET = 0.05  # makes the ratio of two values near 0 close to 1
_KMEANS_RESTARTS = 10
_EPSILON = 1e-30


class Fusion:
    """A spectral embedding of the views' anchors, of which there must be more than `k`, and of new series."""

    def __init__(self, views: list[View], k: int, n_threads: int = 1) -> None:
        def analyse_view(view: View) -> tuple[float, float, Floats]:
            distances = view.compute_anchor_distances()
            mean_distance = max(float(distances.mean()), _EPSILON)
            return graph.compute_sharpness(distances, k), mean_distance, _compute_diffusion_map(distances, k)

        sharpness, mean_distances, diffusion_maps = zip(
            *map_in_threads(analyse_view, views, n_threads), strict=True
        )
        names = [view.name for view in views]
        self.sharpness = dict(zip(names, sharpness, strict=True))
        self._mean_distances = dict(zip(names, mean_distances, strict=True))
        weights = _compute_view_weights(diffusion_maps, np.array(sharpness), k)
        vectors, self.singular_values = _compute_joint_svd(diffusion_maps, weights, k)
        kth_value, next_value = self.singular_values[k - 1 : k + 1] + _SINGULAR_VALUE_OFFSET
        self.spectral_gap = float(kth_value / next_value)
        self.coordinates = vectors * np.sqrt(len(vectors))
        order = np.argsort(-weights, kind="stable")
        self.weights = {names[index]: float(weights[index]) for index in order}
        # For new series, the highest-weighted views are as accurate as all views, and faster.
        main_count = np.searchsorted(weights[order].cumsum(), _MAIN_VIEWS_WEIGHT) + 1
        self._main_views = [views[index] for index in order[:main_count]]
        self._k, self._neighbour_count = k, graph.choose_neighbour_count(len(vectors), k)

    def fit_clusters(self, seed: int) -> None:
        """Run k-means on the anchors' first `k` coordinates, scaled to unit length."""
        points = self.coordinates[:, : self._k]
        self._centres = fit_kmeans(normalize(points), self._k, _KMEANS_RESTARTS, seed).cluster_centers_
        self.anchor_labels = self._find_nearest_centres(points)
        # Entry (i, j) is the minimum over anchors of anchor · (centre i − centre j).
        products = points @ self._centres.T
        self._min_margins = np.array([(column[:, None] - products).min(axis=0) for column in products.T])

    def predict(self, X: Floats) -> Labels:
        """Return the nearest centre to each series' interpolated coordinates.

        The views are added from cheapest to costliest. A series skips those that cannot change its label.
        """
        views = sorted(self._main_views, key=lambda view: view.cost_rank)
        sums, undecided = np.zeros((len(X), self._k)), np.arange(len(X))
        for index, view in enumerate(views):
            sums[undecided] += (
                self.weights[view.name] * self._interpolate_in_view(view, X[undecided])[:, : self._k]
            )
            remaining_weight = sum(self.weights[later_view.name] for later_view in views[index + 1 :])
            undecided = undecided[~self._is_decided(sums[undecided], remaining_weight)]
            if not len(undecided):
                break
        return self._find_nearest_centres(sums)

    def interpolate_coordinates(self, X: Floats) -> Floats:
        """Return each series' weighted mean of its nearest anchors' coordinates, over the main views."""
        return self._average_over_views([self._interpolate_in_view(view, X) for view in self._main_views])

    def compute_distances(self, X: Floats, Y: Floats) -> Floats:
        """Return the weighted mean of the main views' distances, each divided by its mean among anchors."""
        matrices = [
            view.metric(view.transform(X), view.transform(Y)) / self._mean_distances[view.name]
            for view in self._main_views
        ]
        return self._average_over_views(matrices)

    def _interpolate_in_view(self, view: View, X: Floats) -> Floats:
        neighbours = graph.find_neighbours(
            view.metric(view.transform(X), view.anchors), self._neighbour_count
        )
        return graph.compute_rank_weights(self._neighbour_count) @ self.coordinates[neighbours]

    def _average_over_views(self, arrays: list[Floats]) -> Floats:
        return np.average(arrays, axis=0, weights=[self.weights[view.name] for view in self._main_views])

    def _find_nearest_centres(self, points: Floats) -> Labels:
        return pairwise_distances_argmin(normalize(points), self._centres)

    def _is_decided(self, sums: Floats, remaining_weight: float) -> np.ndarray:
        """Return which labels stay the same after adding `remaining_weight` times any mean of anchors.

        v / |v| is nearer to centre i than to j if v · (cᵢ − cⱼ) > |v| (|cᵢ|² − |cⱼ|²) / 2. This compares a
        lower bound of the left side with an upper bound of the right.
        """
        rows, labels = np.arange(len(sums)), self._find_nearest_centres(sums)
        products = sums @ self._centres.T
        margins = products[rows, labels, None] - products + remaining_weight * self._min_margins[labels]
        margins[rows, labels] = np.inf
        max_anchor_norm = np.linalg.norm(self.coordinates[:, : self._k], axis=1).max()
        max_norms = np.linalg.norm(sums, axis=1, keepdims=True) + remaining_weight * max_anchor_norm
        half_squares = np.sum(self._centres**2, axis=1) / 2
        return (margins > max_norms * np.maximum(half_squares[labels, None] - half_squares, 0)).all(axis=1)


def _compute_diffusion_map(distances: Floats, k: int) -> Floats:
    """Return each anchor's unit-length diffusion coordinates at each diffusion time, concatenated."""
    size = len(distances)
    edges = _build_mutual_graph(distances, k) + _DENSE_EDGE_WEIGHT * _build_dense_graph(distances)
    index_range = [max(size - 2 * k - _EXTRA_COMPONENTS, 0), size - 1]
    values, vectors = eigh(
        graph.normalise_adjacency(edges), subset_by_index=index_range, overwrite_a=True, check_finite=False
    )
    decay_rates = values.clip(0, 1).astype(float)
    return np.hstack([normalize(vectors * decay_rates**time) for time in _DIFFUSION_TIMES])


def _build_mutual_graph(distances: Floats, k: int) -> Floats:
    """Return a k-NN graph that reduces hubness by scaling distances by density and favouring mutual edges."""
    count = min(_DENSITY_NEIGHBOURS + 1, len(distances))
    radii = np.partition(distances, count - 1, axis=1)[:, :count].mean(axis=1)
    neighbour_count = graph.choose_neighbour_count(len(distances), k)
    edges = graph.build_knn_graph(distances / np.sqrt(radii + _EPSILON), neighbour_count)
    return np.sqrt(edges * edges.T) + _ONE_WAY_EDGE_WEIGHT * edges


def _build_dense_graph(distances: Floats) -> Floats:
    """Return edges between all anchors, so that the nearest of more than k connected components merge."""
    affinities = np.exp(-3 * distances / max(distances.mean(), _EPSILON))
    return affinities / affinities.sum(axis=1, keepdims=True)


def _compute_view_weights(diffusion_maps: tuple[Floats, ...], sharpness: Floats, k: int) -> Floats:
    """Weight each view by its sharpness and by its agreement with the joint embedding."""
    weights = prior = np.sqrt(sharpness)
    for _ in range(_WEIGHTING_ROUNDS):
        consensus = _compute_joint_svd(diffusion_maps, weights, k)[0][:, :k]
        agreements = np.array([_compute_agreement(embedding, consensus) for embedding in diffusion_maps])
        weights = prior * agreements**_AGREEMENT_EXPONENT
    return weights / weights.sum()


def _compute_joint_svd(diffusion_maps: tuple[Floats, ...], weights: Floats, k: int) -> tuple[Floats, Floats]:
    """Return the leading left singular vectors and relative singular values of the weighted, stacked maps."""
    stacked = np.hstack(
        [embedding * np.sqrt(w) for embedding, w in zip(diffusion_maps, weights, strict=True)]
    )
    rank = min(k + _EXTRA_COMPONENTS, len(stacked))
    vectors, singular_values, _ = randomized_svd(stacked, rank, n_iter=4, random_state=0)
    return vectors, singular_values / singular_values[0]


def _compute_agreement(diffusion_map: Floats, consensus: Floats) -> float:
    """Return the fraction of the variance of `diffusion_map` that `consensus` explains."""
    centred = diffusion_map - diffusion_map.mean(axis=0)
    return float((np.sum((consensus.T @ centred) ** 2) + _EPSILON) / (np.sum(centred**2) + _EPSILON))
