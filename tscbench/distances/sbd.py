"""Distances from the normalised cross-correlation: the shape-based distance and the SINK kernel."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from tscbench.distances.base import Distance
from tscbench.distances.kernels.correlation import Spectra, multiply_spectra
from tscbench.utils.arrays import Floats, Indices, z_normalise

FFT_BATCH_VALUES = 32_768  # stays in the processor's cache
FFT_COST_PER_POINT = 30  # in cost-matrix entries


class CrossCorrelator:
    """Normalised cross-correlations of series x and y, from one FFT per series and one inverse per pair."""

    def __init__(self, x_length: int, y_length: int) -> None:
        self._n_shifts, self._y_length = x_length + y_length - 1, y_length
        self._fft_size = fft.next_fast_len(self._n_shifts, real=True)

    def transform_x(self, X: Floats) -> Spectra:
        """Return the spectrum of each channel scaled to unit norm. An all-zero channel stays zero."""
        norms = np.linalg.norm(X, axis=-1, keepdims=True)
        return fft.rfft(X / np.where(norms > 0, norms, 1.0), self._fft_size)

    def transform_y(self, Y: Floats) -> Spectra:
        return self.transform_x(Y[..., ::-1])

    def find_peaks(
        self, x_spectra: Spectra, y_spectra: Spectra, x_rows: Indices, y_rows: Indices
    ) -> tuple[Floats, Indices]:
        """Return each listed pair's peak, averaged over channels, and the shift of y in each channel."""
        peaks = np.empty((len(x_rows), x_spectra.shape[1]))
        peak_indices = np.empty(peaks.shape, np.int64)
        for pairs, correlations in self.correlate_pairs(x_spectra, y_spectra, x_rows, y_rows):
            rows = correlations.reshape(-1, self._fft_size)
            indices = rows.argmax(axis=1)
            peak_indices[pairs].flat, peaks[pairs].flat = indices, rows[np.arange(len(rows)), indices]
        return peaks.mean(axis=1), peak_indices - self._y_length + 1

    def correlate_pairs(
        self, x_spectra: Spectra, y_spectra: Spectra, x_rows: Indices, y_rows: Indices
    ) -> Iterator[tuple[slice, Floats]]:
        """Yield batches of the listed pairs, and their pairs × channels × shifts, padded with −infinity."""
        n_channels = x_spectra.shape[1]
        x_rows, y_rows = x_rows.copy(), y_rows.copy()  # strided arrays would trigger another compilation
        batch_size = FFT_BATCH_VALUES // (self._fft_size * n_channels) + 2
        for start in range(0, len(x_rows), batch_size):
            pairs = slice(start, start + batch_size)
            products = multiply_spectra(x_spectra, y_spectra, x_rows[pairs], y_rows[pairs])
            correlations = fft.irfft(products, self._fft_size)
            correlations[:, self._n_shifts :] = -np.inf
            yield pairs, correlations.reshape(-1, n_channels, self._fft_size)

    def compute_upper_bounds(self, x_magnitudes: Floats, y_magnitudes: Floats) -> Floats:
        """Bound the peak of every pair by the value it would have with all frequencies in phase."""
        weights = np.full(x_magnitudes.shape[2], 2.0)  # a real FFT omits the negative frequencies
        weights[0] = 1.0
        weighted = y_magnitudes * (weights / (self._fft_size * x_magnitudes.shape[1]))
        return x_magnitudes.reshape(len(x_magnitudes), -1) @ weighted.reshape(len(weighted), -1).T


class _CorrelationDistance(Distance):
    def estimate_pair_cost(self, shape: tuple[int, ...]) -> float:
        return FFT_COST_PER_POINT * shape[1] * shape[2]

    def compute_block(self, X: Floats, Y: Floats) -> Floats:
        return self._compute_masked(X, Y, np.ones((len(X), len(Y)), dtype=bool))

    def compute_upper_block(self, X: Floats, n_rows: int) -> Floats:
        return self._compute_masked(X[:n_rows], X, ~np.tri(n_rows, len(X), dtype=bool))[None]

    def _compute_masked(self, X: Floats, Y: Floats, mask: NDArray[np.bool_]) -> Floats:
        """Return the distances where `mask` is true, and 0 elsewhere."""
        raise NotImplementedError


@dataclass(frozen=True)
class Sbd(_CorrelationDistance):
    """The shape-based distance (Paparrizos and Gravano, 2015): 1 − the peak correlation.

    Each channel is shifted separately. A constant channel has distance 1, where aeon gives NaN.
    """

    standardize: bool = True

    def _compute_masked(self, X: Floats, Y: Floats, mask: NDArray[np.bool_]) -> Floats:
        distances = np.zeros(mask.shape)
        if self.standardize:
            if 1 in (X.shape[-1], Y.shape[-1]):
                return distances  # as in aeon
            X, Y = z_normalise(X), z_normalise(Y)
        correlator = CrossCorrelator(X.shape[-1], Y.shape[-1])
        peaks, _ = correlator.find_peaks(
            correlator.transform_x(X), correlator.transform_y(Y), *np.nonzero(mask)
        )
        distances[mask] = np.abs(1 - peaks)
        return distances


@dataclass(frozen=True)
class Sink(_CorrelationDistance):
    """−log of the normalised SINK kernel (Paparrizos and Franklin, 2019), Σ exp(γ · correlation) over shifts.

    The series are z-normalised, and the correlation at a shift is the mean over the channels.
    """

    gamma: float = 5.0

    def _compute_masked(self, X: Floats, Y: Floats, mask: NDArray[np.bool_]) -> Floats:
        (rows, columns), distances = np.nonzero(mask), np.zeros(mask.shape)
        X, Y = z_normalise(X), z_normalise(Y)
        x_self, y_self = (self._compute_log_kernel(Z, Z, *np.diag_indices(len(Z))) for Z in (X, Y))
        log_kernels = self._compute_log_kernel(X, Y, rows, columns)
        distances[mask] = np.maximum((x_self[rows] + y_self[columns]) / 2 - log_kernels, 0.0)
        return distances

    def _compute_log_kernel(self, X: Floats, Y: Floats, x_rows: Indices, y_rows: Indices) -> Floats:
        correlator, sums = CrossCorrelator(X.shape[-1], Y.shape[-1]), np.empty(len(x_rows))
        spectra = correlator.transform_x(X), correlator.transform_y(Y)
        for pairs, correlations in correlator.correlate_pairs(*spectra, x_rows, y_rows):
            sums[pairs] = np.exp(self.gamma * correlations.mean(axis=1)).sum(axis=1)
        return np.log(sums)
