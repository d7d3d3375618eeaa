"""The `denoised_kmeans` method."""

from typing import Any

from pydantic import PositiveInt

from tscbench.clusterers.denoised.denoiser import Denoiser
from tscbench.clusterers.denoised.mixture import fit_mixture
from tscbench.contract.estimator import SeriesClusterer
from tscbench.utils.arrays import Floats, Labels


class DenoisedKMeans(SeriesClusterer):
    """k-means on the Fourier or wavelet coefficients whose variance exceeds the noise floor.

    It suits time-aligned series, even in heavy noise. On noiseless series it approximates Euclidean k-means
    with standardised channels.

    Parameters
    ----------
    n_clusters : int, default=8
    n_init : int, default=10
        The number of k-means restarts.
    random_state : int, optional
        The seed of k-means.
    """

    def __init__(
        self, n_clusters: PositiveInt = 8, n_init: PositiveInt = 10, random_state: int | None = None
    ) -> None:
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.random_state = random_state

    def embed(self, X: Any) -> Floats:
        """Return the kept coefficients of `X`, each weighted by the square root of its Wiener gain."""
        return self.denoiser_.embed(self._validate_input(X))

    def _fit(self, X: Floats) -> None:
        self.denoiser_ = denoiser = Denoiser(X)
        coefficients = denoiser.compute_coefficients(X)
        self._mixture = fit_mixture(denoiser, coefficients, self.n_clusters, self.n_init, self.random_state)
        self.labels_ = self._mixture.predict(coefficients)
        self.details_ = denoiser.details

    def _predict(self, X: Floats) -> Labels:
        return self._mixture.predict(self.denoiser_.compute_coefficients(X))
