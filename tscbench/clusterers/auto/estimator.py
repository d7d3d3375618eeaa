"""The `auto` estimator."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PositiveInt
from sklearn.metrics import euclidean_distances, pairwise_distances_argmin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from tscbench.clusterers.auto import explanation, surrogates
from tscbench.clusterers.auto.explanation import Structure
from tscbench.clusterers.auto.fusion import Fusion
from tscbench.clusterers.auto.graph import compute_sharpness
from tscbench.clusterers.auto.templates import fit_templates
from tscbench.clusterers.auto.views import build_denoised_view, build_texture_view, build_views
from tscbench.clusterers.denoised.denoiser import Denoiser
from tscbench.clusterers.denoised.mixture import Mixture
from tscbench.contract.estimator import SeriesClusterer
from tscbench.distances.threads import map_in_threads, resolve_thread_count
from tscbench.utils.arrays import Floats, Indices, Labels

_MIN_ANCHORS_PER_CLUSTER = 10
_BLOCK_SIZE = 256  # series; independent of n_jobs, so that rounding is too
_CLEAR_CONFIDENCE = 0.95  # the mean posterior probability of a series' cluster
_WEAK_SHARPNESS = 2.0  # a Gaussian sample rarely reaches it
_CLEAR_SHARPNESS = 5.0  # uniform points on a line or a circle reach 4


class Auto(SeriesClusterer):
    """Clustering in the views of the series that split most sharply into `n_clusters` groups.

    Series that are fixed templates plus noise are clustered by the mixture of `denoised_kmeans`. Otherwise
    the diffusion maps of nine views' nearest-neighbour graphs are fused and clustered spectrally.

    Parameters
    ----------
    n_clusters : int, default=8
    max_anchors : int, default=600
        The number of randomly sampled distinct series in the graphs, but at least 10 per cluster. Other
        series are assigned through their nearest anchors.
    templates : bool, default=True
        Whether the mixture may be used.
    random_state : int, optional
        The seed of the anchors, the convolutions and k-means.
    n_jobs : int, default=1
        The number of threads; -1 uses all cores. It does not affect the labels.

    Attributes
    ----------
    labels_ : ndarray of shape (n_series,)
    spectral_gap_ : float
        The ratio of the fused embedding's k-th singular value to the next; at least 1.
    details_ : dict
        The route, each view's weight and sharpness, and the noise estimate.
    """

    _structure: Structure | None

    def __init__(
        self,
        n_clusters: PositiveInt = 8,
        max_anchors: PositiveInt = 600,
        templates: bool = True,
        random_state: int | None = None,
        n_jobs: int = 1,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_anchors = max_anchors
        self.templates = templates
        self.random_state = random_state
        self.n_jobs = n_jobs

    def embed(self, X: Any) -> Floats:
        """Return the fused diffusion coordinates of `X`, which are comparable across cluster counts."""
        series = self._validate_input(X)
        if (fusion := self._fusion) is None:
            return self._denoiser.embed(series)
        coordinates = self._map_series(series, fusion.coordinates, fusion.interpolate_coordinates)
        return coordinates * fusion.singular_values

    def distances_between(self, X: Any, Y: Any) -> Floats:
        """Return the distance from each series in `X` to each in `Y`, in the highest-weighted views."""
        X, Y = self._validate_input(X), self._validate_input(Y)
        if self._fusion is None:
            return euclidean_distances(self._denoiser.embed(X), self._denoiser.embed(Y))
        return self._fusion.compute_distances(X, Y)

    @property
    def structure_(self) -> Structure:
        """Whether the groups are "clear", "weak" or "none". The surrogate test runs on first access."""
        check_is_fitted(self, "labels_")
        if self._structure is None:
            arguments = (self._test_sample, self._k, self._seed, resolve_thread_count(self.n_jobs))
            if surrogates.has_significant_cut(*arguments):
                self._structure = "clear" if self._is_sharp else "weak"
            elif self._is_sharp and surrogates.has_significant_sharpness(*arguments):
                self._structure = "weak"
            else:
                self._structure = "none"
        return self._structure

    @property
    def explanation_(self) -> str:
        """A description of the views that were used, and of the evidence for groups."""
        structure = self.structure_
        if self._fusion is None:
            return explanation.explain_trivial(self._k, len(self._anchor_indices))
        if self._mixture is not None:
            return explanation.explain_templates(self._denoiser, self._k, self._confidence, structure)
        return explanation.explain_fusion(self._fusion, self._k, structure)

    def _fit(self, X: Floats) -> None:
        self._k = k = int(self.n_clusters)
        self._seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        anchors = X[self._draw_anchors(X)]
        self._denoiser = Denoiser(X)
        self._fusion: Fusion | None = None
        self._mixture: Mixture | None = None
        if k == 1 or len(anchors) <= k:
            self._centres = self._denoiser.embed(anchors[:k])
            self._structure = "none" if min(k, len(anchors)) == 1 else "clear"
        elif not (self.templates and self._try_templates(X, anchors)):
            self._fit_fusion(X, anchors)
        self.labels_ = self._predict(X)
        self.spectral_gap_ = 1.0 if self._fusion is None else self._fusion.spectral_gap
        self.details_ = self._build_details()

    def _draw_anchors(self, X: Floats) -> Indices:
        """Return the rows of distinct series in random order. Duplicates would neighbour only each other."""
        max_count = max(self.max_anchors, _MIN_ANCHORS_PER_CLUSTER * self._k)
        rows_by_digest: dict[bytes, int] = {}
        for row in np.random.default_rng(self._seed).permutation(len(X)):
            rows_by_digest.setdefault(_hash_series(X[row]), row)
            if len(rows_by_digest) == max_count:
                break
        self._anchor_indices = {digest: index for index, digest in enumerate(rows_by_digest)}
        return np.array(list(rows_by_digest.values()))

    def _try_templates(self, X: Floats, anchors: Floats) -> bool:
        """Fit the mixture, and return whether it is an adequate model of `X`."""
        fitted = fit_templates(self._denoiser, X, self._k, self._seed)
        if fitted is None:
            return False
        mixture, self._confidence = fitted
        is_clear = self._denoiser.is_certain and self._confidence >= _CLEAR_CONFIDENCE
        if not is_clear:  # the groups may differ in what the mixture treats as noise
            texture = build_texture_view(anchors, self._denoiser, np.random.default_rng(self._seed))
            if compute_sharpness(texture.compute_anchor_distances(), self._k) >= _CLEAR_SHARPNESS:
                return False
        fusion = Fusion([build_denoised_view(anchors, self._denoiser)], self._k)
        # Strongly misaligned templates resemble coloured noise, but they are not Gaussian.
        if self._denoiser.is_coloured and not (is_clear and fusion.sharpness["denoised"] >= _WEAK_SHARPNESS):
            sample = surrogates.select_test_sample(anchors, self._k)
            if surrogates.is_far_from_gaussian(sample, self._k, self._seed):
                return False
        self._mixture, self._fusion = mixture, fusion
        self._structure = "clear" if is_clear else "weak" if self._denoiser.is_certain else "none"
        return True

    def _fit_fusion(self, X: Floats, anchors: Floats) -> None:
        if self._denoiser.is_coloured:  # the spectrum's slope may come from misaligned templates
            self._denoiser = Denoiser(X, white_only=True)
        views = build_views(anchors, self._denoiser, np.random.default_rng(self._seed))
        self._fusion = Fusion(views, self._k, resolve_thread_count(self.n_jobs))
        self._fusion.fit_clusters(self._seed)
        self._is_sharp = max(self._fusion.sharpness.values()) >= _CLEAR_SHARPNESS
        self._structure = None
        self._test_sample = surrogates.select_test_sample(anchors, self._k)

    def _predict(self, X: Floats) -> Labels:
        if self._mixture is not None:
            return self._mixture.predict(self._denoiser.compute_coefficients(X))
        if self._fusion is None:
            return pairwise_distances_argmin(self._denoiser.embed(X), self._centres)
        return self._map_series(X, self._fusion.anchor_labels, self._fusion.predict)

    def _map_series(
        self, X: Floats, anchor_values: NDArray[Any], compute_values: Callable[[Floats], NDArray[Any]]
    ) -> NDArray[Any]:
        """Look up the anchors of `X` in `anchor_values`, and call `compute_values` on blocks of the rest."""
        anchor_indices = np.array([self._anchor_indices.get(_hash_series(series), -1) for series in X])
        values = anchor_values[anchor_indices]
        new_rows = np.flatnonzero(anchor_indices < 0)
        blocks = [new_rows[start : start + _BLOCK_SIZE] for start in range(0, len(new_rows), _BLOCK_SIZE)]
        results = map_in_threads(
            lambda rows: compute_values(X[rows]), blocks, resolve_thread_count(self.n_jobs)
        )
        for rows, block_values in zip(blocks, results, strict=True):
            values[rows] = block_values
        return values

    def _build_details(self) -> dict[str, Any]:
        if self._fusion is None:
            return {"route": "trivial"}
        return {
            "route": "fusion" if self._mixture is None else "templates",
            "weights": {name: round(weight, 3) for name, weight in self._fusion.weights.items()},
            "sharpness": {name: round(value, 2) for name, value in self._fusion.sharpness.items()},
            "anchors": len(self._anchor_indices),
            **self._denoiser.details,
        }


def _hash_series(series: Floats) -> bytes:
    return hashlib.blake2b((series + 0.0).tobytes(), digest_size=16).digest()  # adding 0 turns −0 into 0
