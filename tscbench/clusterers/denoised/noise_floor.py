"""Noise floor estimation and significance tests, from each coefficient's variance across series.

Coefficients are series × channels × time; variances, floors and masks are channels × time.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter
from scipy.special import chdtri

from tscbench.clusterers.denoised.bases import get_cosine_sine_slices
from tscbench.utils.arrays import Floats

Mask = NDArray[np.bool_]

_EXPECTED_FALSE_POSITIVES = 0.1  # per test, over all coefficients of pure noise
_MIN_FLOOR = 1e-12  # relative to the variance; avoids division by zero on noiseless data
_RELAXED_LEVEL = 0.1  # the significance level for a frequency that is present in the mean series
_LOCAL_WINDOW = 21  # coefficients
_COLOURED_RATIO = 3.0  # of the highest local floor to the white floor
_CORRELATION_SAMPLE_SIZE = 40  # coefficients


def estimate_white_floor(variances: Floats, n_series: int) -> Floats:
    """Estimate the variance of white noise as the median, since most coefficients contain only noise."""
    return np.broadcast_to(
        _correct_median_bias(np.median(variances, axis=-1, keepdims=True), n_series), variances.shape
    )


def _correct_median_bias(median: Floats, n_series: int) -> Floats:
    dof = max(n_series - 1, 1)
    return np.maximum(median * dof / chdtri(dof, 0.5), _MIN_FLOOR)


def exceeds_floor(ratios: Floats, dof: int, level: float | None = None) -> Mask:
    """Return which variance-to-floor `ratios` are significant in a chi-square test."""
    dof = max(dof, 1)
    return ratios * dof > chdtri(dof, level or _EXPECTED_FALSE_POSITIVES / ratios.size)


def find_significant_frequencies(ratios: Floats, mean_ratios: Floats, n_series: int) -> Mask:
    """Return the Fourier coefficients that pass `exceeds_floor` or either of two further tests.

    The first tests a frequency's cosine and sine jointly. The second uses a relaxed level if the frequency
    is significant in the mean series. `mean_ratios` are the squared mean coefficients divided by the floor.
    """
    dof = n_series - 1
    is_significant = exceeds_floor(ratios, dof)
    cosines, sines = get_cosine_sine_slices(ratios.shape[-1])
    if ratios[:, cosines].size:
        is_pair_significant = exceeds_floor((ratios[:, cosines] + ratios[:, sines]) / 2, 2 * dof)
        is_in_mean = exceeds_floor(n_series * (mean_ratios[:, cosines] + mean_ratios[:, sines]) / 2, 2)
        for part in (cosines, sines):
            is_significant[:, part] |= is_pair_significant | (
                is_in_mean & exceeds_floor(ratios[:, part], dof, _RELAXED_LEVEL)
            )
    return is_significant & (ratios > 1)


def estimate_coloured_floor(centred: Floats, variances: Floats) -> Floats | None:
    """Return a running median of the Fourier spectrum if the noise is coloured, and otherwise None.

    Smooth signals also have a non-flat spectrum. Their coefficients are correlated across series, whereas
    those of stationary noise are not.
    """
    n_series, _, length = centred.shape
    if length < 3 * _LOCAL_WINDOW or n_series < _CORRELATION_SAMPLE_SIZE:
        return None
    local_floor = _correct_median_bias(
        median_filter(variances, size=(1, _LOCAL_WINDOW), mode="reflect"), n_series
    )
    if not (local_floor > _COLOURED_RATIO * estimate_white_floor(variances, n_series)).any():
        return None
    is_peak = exceeds_floor(variances / local_floor, n_series - 1)
    largest_indices = np.argsort(np.where(is_peak, 0.0, variances), axis=None)[-_CORRELATION_SAMPLE_SIZE:]
    std = np.sqrt(np.maximum(variances.ravel()[largest_indices], _MIN_FLOOR))
    standardised = centred.reshape(n_series, -1)[:, largest_indices] / std
    correlations = (standardised.T @ standardised / (n_series - 1))[
        np.triu_indices(_CORRELATION_SAMPLE_SIZE, 1)
    ]
    null_expectation = 1 / (n_series - 1)
    return (
        local_floor if is_peak.any() and np.mean(correlations**2) < 1.5 * null_expectation + 0.002 else None
    )


def compute_held_out_likelihood(centred: Floats) -> float:
    """Return the two-fold cross-validated log-likelihood of the significant variances plus noise, in nats.

    Cross-validation is needed because isolated spikes make some wavelet coefficients significant in-sample.
    """
    halves = np.array_split(np.random.default_rng(0).permutation(len(centred)), 2)
    powers = [np.mean(centred[rows] ** 2, axis=0) for rows in halves]
    floor = estimate_white_floor((powers[0] + powers[1]) / 2, len(centred))
    size = len(halves[1])
    log_likelihood = 0.0
    for fitted, held_out in (powers, powers[::-1]):
        model = np.where(exceeds_floor(fitted / floor, size), fitted, floor)
        log_likelihood -= size / 2 * float(np.sum(np.log(model) + held_out / model))
    return log_likelihood
