"""Detection of series that are k fixed templates plus noise, which the denoised mixture models exactly."""

import numpy as np
from scipy.linalg import svdvals

from tscbench.clusterers.denoised.denoiser import Denoiser
from tscbench.clusterers.denoised.mixture import Mixture, fit_mixture
from tscbench.utils.arrays import Floats

_EDGE_FACTOR = 1.5  # the factor by which an eigenvalue must exceed the largest one of pure noise
_SAMPLE_SIZE = 500
_RESTARTS = 10


def fit_templates(denoiser: Denoiser, X: Floats, k: int, seed: int) -> tuple[Mixture, float] | None:
    """Return the mixture and its mean posterior confidence, or None if its residuals contain signal."""
    if not denoiser.is_plausible:
        return None
    rows = np.random.default_rng(seed).permutation(len(X))[:_SAMPLE_SIZE]
    sample = denoiser.compute_coefficients(X[rows])
    whitened = sample / np.sqrt(denoiser.noise_variances)
    # k centred templates span k − 1 dimensions, so k signal components rule them out without a fit.
    if _count_signal_components(whitened) >= k:
        return None
    mixture = fit_mixture(denoiser, denoiser.compute_coefficients(X), k, _RESTARTS, seed)
    labels = mixture.predict(sample)
    for cluster in np.unique(labels):
        whitened[labels == cluster] -= whitened[labels == cluster].mean(axis=0)
    if _count_signal_components(whitened):
        return None
    return mixture, float(mixture.predict_proba(sample).max(axis=1).mean())


def _count_signal_components(whitened: Floats) -> int:
    """Count the singular values beyond the Marchenko–Pastur edge for unit-variance noise."""
    edge = np.sqrt(whitened.shape).sum()
    return int(np.sum(svdvals(whitened) ** 2 > _EDGE_FACTOR * edge**2))
