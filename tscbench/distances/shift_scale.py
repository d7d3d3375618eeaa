"""The shift- and scale-invariant distance of Yang and Leskovec (2011), from one cross-correlation per pair.

d(x, y) is the minimum of ‖x − a·y‖ / ‖x‖ over all factors a and all zero-padded shifts of y. The FFT only
selects the candidate shifts. Their residuals are computed directly, since 1 − ρ² suffers from cancellation.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import NonNegativeInt
from scipy import fft

from tscbench.distances.base import Distance
from tscbench.distances.kernels.correlation import add_shift_scale_distances, compute_inverse_norms
from tscbench.distances.sbd import FFT_BATCH_VALUES, FFT_COST_PER_POINT
from tscbench.errors import InputError
from tscbench.utils.arrays import Floats, Indices

_FORWARD, _BACKWARD, _BOTH = (True, False), (False, True), (True, True)


@dataclass(frozen=True)
class ShiftScale(Distance):
    max_shift: NonNegativeInt | None = None
    n_directions = 2

    def estimate_pair_cost(self, shape: tuple[int, ...]) -> float:
        return FFT_COST_PER_POINT * shape[1] * shape[2]

    def compute_block(self, X: Floats, Y: Floats) -> Floats:
        if X.shape[-1] != Y.shape[-1]:
            raise InputError("shift_scale needs series of equal length")
        if len(X) > len(Y):
            return self._compute_directions(Y, X, _BACKWARD)[1].T
        return self._compute_directions(X, Y, _FORWARD)[0]

    def compute_upper_block(self, X: Floats, n_rows: int) -> Floats:
        return self._compute_directions(X[:n_rows], X, _BOTH, upper_only=True)

    def find_best_shifts(self, x: Floats, Y: Floats) -> Indices:
        """Return the delay of each channel of each Y[j] that attains d(x, Y[j]), as series × channels."""
        shifts = np.zeros(Y.shape[:2], np.int64)
        self._compute_directions(x[None], Y, _FORWARD, shifts=shifts)
        return shifts

    def _compute_directions(
        self,
        X: Floats,
        Y: Floats,
        directions: tuple[bool, bool],
        upper_only: bool = False,
        shifts: Indices | None = None,
    ) -> Floats:
        """Return d(X[i], Y[j]) in layer 0 and d(Y[j], X[i]) in layer 1, as `directions` selects.

        `shifts`, if provided, receives the best shifts of `Y` for the last series of `X`.
        """
        length = X.shape[-1]
        max_shift = length - 1 if self.max_shift is None else min(self.max_shift, length - 1)
        fft_size = fft.next_fast_len(length + max_shift, real=True)
        batch_size = FFT_BATCH_VALUES // fft_size + 1
        distances = np.zeros((2, len(X), len(Y)))
        for channel in range(X.shape[1]):
            xs = np.ascontiguousarray(X[:, channel])
            x_spectra, x_inverse_norms = fft.rfft(xs, fft_size), compute_inverse_norms(xs, max_shift)
            for start in range(0, len(Y), batch_size):
                ys = np.ascontiguousarray(Y[start : start + batch_size, channel])
                y_spectra, y_inverse_norms = (
                    fft.rfft(ys, fft_size).conj(),
                    compute_inverse_norms(ys, max_shift),
                )
                for i in range(min(len(X), start + batch_size) if upper_only else len(X)):
                    correlations, output = (
                        fft.irfft(x_spectra[i] * y_spectra, fft_size),
                        distances[:, i, start:],
                    )
                    best_shifts = add_shift_scale_distances(
                        xs[i], ys, correlations, x_inverse_norms[i], y_inverse_norms, directions, output
                    )
                    if shifts is not None:
                        shifts[start : start + batch_size, channel] = best_shifts
        return distances
