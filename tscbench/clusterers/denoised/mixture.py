"""k-means, refined as a Gaussian mixture with known noise variance and a shrinkage prior on the means."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from tscbench.clusterers.denoised.denoiser import Denoiser
from tscbench.utils.arrays import Floats, Labels

_MAX_ITERATIONS = 30
_TOLERANCE = 1e-3  # on the largest change of a membership probability


@dataclass(frozen=True)
class Mixture:
    """A mixture with equal priors, stored as linear discriminants of a denoiser's coefficients."""

    weights: Floats  # clusters × coefficients
    offsets: Floats

    def compute_scores(self, coefficients: Floats) -> Floats:
        return coefficients @ self.weights.T + self.offsets

    def predict_proba(self, coefficients: Floats) -> Floats:
        return softmax(self.compute_scores(coefficients), axis=1)

    def predict(self, coefficients: Floats) -> Labels:
        return self.compute_scores(coefficients).argmax(axis=1)


def fit_kmeans(points: Floats, n_clusters: int, n_init: int, seed: int | None) -> KMeans:
    """Fit scikit-learn's k-means, suppressing its warning about too few distinct points."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return KMeans(n_clusters, n_init=n_init, random_state=seed).fit(points)


def fit_mixture(
    denoiser: Denoiser, coefficients: Floats, n_clusters: int, n_init: int, seed: int | None
) -> Mixture:
    """Fit k-means, then soft assignments, which remove its bias on overlapping clusters."""
    kmeans = fit_kmeans(denoiser.apply_weights(coefficients), n_clusters, n_init, seed)
    centres = kmeans.cluster_centers_
    kmeans_mixture = Mixture(denoiser.apply_weights(centres), -0.5 * np.sum(centres**2, axis=1))
    if not denoiser.is_filtering:
        return kmeans_mixture
    memberships = np.eye(n_clusters)[kmeans.labels_]
    for _ in range(_MAX_ITERATIONS):
        mixture = _update_mixture(denoiser, coefficients, memberships)
        previous, memberships = memberships, mixture.predict_proba(coefficients)
        if np.abs(memberships - previous).max() < _TOLERANCE:
            break
    has_lost_cluster = len(np.unique(mixture.predict(coefficients))) < len(np.unique(kmeans.labels_))
    return kmeans_mixture if has_lost_cluster else mixture


def _update_mixture(denoiser: Denoiser, coefficients: Floats, memberships: Floats) -> Mixture:
    """Run one variational step. Each coefficient of a mean has a normal prior with the signal variance."""
    sizes = memberships.sum(axis=0)[:, None]
    noise = denoiser.noise_variances.mean()
    posterior_variances = denoiser.signal_variances * noise / (noise + sizes * denoiser.signal_variances)
    means = posterior_variances / noise * (memberships.T @ coefficients)
    return Mixture(means / noise, -0.5 * np.sum(means**2 + posterior_variances, axis=1) / noise)
