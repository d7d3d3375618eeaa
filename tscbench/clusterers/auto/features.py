"""Per-series features for the views of `auto`, and their dimensionality reduction."""

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from tscbench.utils.arrays import Floats, flatten_channels

ROUNDING_TOLERANCE = 1e-9  # in units of the channel's standard deviation
_MAX_DEPTH = 3  # the shortest intervals are an eighth of the series
_MAX_QUANTILES = 16  # per interval
_POINTS_PER_QUANTILE = 4
_RANK_LEVELS = 16
_MAX_FREQUENCIES = 256


def downsample_series(X: Floats, length: int) -> Floats:
    """Reduce series that are longer than `length` to the means of `length` segments."""
    if X.shape[-1] <= length:
        return X
    edges = np.linspace(0, X.shape[-1], length + 1).astype(np.int64)
    return np.add.reduceat(X, edges[:-1], axis=-1) / np.diff(edges)


def centre_series(X: Floats) -> Floats:
    """Subtract each series' mean. Near-constant series become 0, or normalising would amplify rounding."""
    return (X - X.mean(axis=-1, keepdims=True)) * (np.ptp(X, axis=-1, keepdims=True) > ROUNDING_TOLERANCE)


def compute_magnitude_spectrum(X: Floats) -> Floats:
    """Return the Fourier magnitudes without the DC term."""
    spectrum = np.abs(np.fft.rfft(X, norm="ortho"))[..., 1:]
    return np.where(spectrum > ROUNDING_TOLERANCE, spectrum, 0.0)


def compute_root_spectrum(X: Floats) -> Floats:
    """Return the square roots of the magnitudes, so that the strongest frequencies do not dominate."""
    return flatten_channels(downsample_series(np.sqrt(compute_magnitude_spectrum(X)), _MAX_FREQUENCIES))


def compute_interval_quantiles(X: Floats) -> Floats:
    """Return quantiles of the whole series, and of its halves, quarters and eighths with 50% overlap.

    As in QUANT (Dempster et al., 2024), the interval's mean is subtracted from every second quantile.
    """
    length = X.shape[-1]
    columns = [np.empty((len(X), 0))]
    for depth in range(min(_MAX_DEPTH + 1, length.bit_length())):
        edges = np.linspace(0, length, 2 ** (depth + 1) + 1).astype(np.int64)
        for start, stop in zip(edges[:-2], edges[2:], strict=True):
            values = np.sort(X[..., start:stop], axis=-1)
            count = min(1 + (stop - start - 1) // _POINTS_PER_QUANTILE, _MAX_QUANTILES)
            levels = np.linspace(0, 1, count) if count > 1 else np.array([0.5])
            quantiles = values[..., np.round(levels * (stop - start - 1)).astype(np.int64)]
            quantiles[..., 1::2] -= values.mean(axis=-1, keepdims=True)
            columns.append(flatten_channels(quantiles))
    return np.hstack(columns)


class RankPCA:
    """PCA of rank-transformed features, fitted on `table`. Ranks give a common scale that ignores outliers.

    `half_whiten` divides each component by the square root of its singular value and scales each row to unit
    length, so that the first few components do not dominate.
    """

    def __init__(self, table: Floats, n_components: int, half_whiten: bool) -> None:
        rows = np.unique(np.arange(1, _RANK_LEVELS) * (len(table) - 1) // _RANK_LEVELS)
        self._thresholds = np.sort(table, axis=0)[rows] + ROUNDING_TOLERANCE
        self._half_whiten = half_whiten
        ranks = self._compute_ranks(table)
        self._mean = ranks.mean(axis=0)
        std = np.where(np.ptp(ranks, axis=0) > 0, ranks.std(axis=0), np.inf)
        _, singular_values, components = randomized_svd(
            (ranks - self._mean) / std, min(n_components, *table.shape), n_iter=2, random_state=0
        )
        self._projection = components.T / std[:, None]
        if half_whiten:
            self._projection /= np.sqrt(np.maximum(singular_values, 1.0))

    def __call__(self, table: Floats) -> Floats:
        points = ((self._compute_ranks(table) - self._mean) @ self._projection).astype(float)
        return normalize(points) if self._half_whiten else points

    def _compute_ranks(self, table: Floats) -> np.ndarray:
        ranks = np.zeros(table.shape, dtype=np.uint8)
        for threshold in self._thresholds:
            ranks += table > threshold
        return ranks.astype(np.float32)
