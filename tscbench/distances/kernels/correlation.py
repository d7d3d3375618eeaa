"""The loops around the FFTs of the shape-based and shift-scale distances."""

import numpy as np
from numpy.typing import NDArray

from tscbench.utils.arrays import Floats, Indices
from tscbench.utils.compilation import compiled

Spectra = NDArray[np.complex128]  # series × channels × frequencies

_UNDEFINED_DISTANCE = np.finfo(np.float64).max  # aeon's distance to or from an all-zero series
_FFT_RELATIVE_ERROR = 1e-13  # an upper bound on a correlation's rounding error, relative to ‖x‖‖y‖


@compiled(nogil=True)
def multiply_spectra(x_spectra: Spectra, y_spectra: Spectra, x_rows: Indices, y_rows: Indices) -> Spectra:
    """Return the products for the listed pairs, with one row per pair and channel."""
    _, n_channels, n_frequencies = x_spectra.shape
    products = np.empty((len(x_rows) * n_channels, n_frequencies), np.complex128)
    for row in range(len(products)):
        pair, channel = divmod(row, n_channels)
        x, y, product = x_spectra[x_rows[pair], channel], y_spectra[y_rows[pair], channel], products[row]
        for frequency in range(n_frequencies):
            # numba's own complex product is a shared subroutine, compiled with its first caller's flags.
            a, b = x[frequency], y[frequency]
            product[frequency] = complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)
    return products


@compiled(nogil=True, error_model="numpy")
def compute_inverse_norms(X: Floats, max_shift: int) -> Floats:
    """Return 1 / ‖x‖ after each zero-padded shift from −max_shift to max_shift, or 0 if that norm is 0."""
    length = X.shape[1]
    inverse_norms = np.zeros((len(X), 2 * max_shift + 1))
    for row in range(len(X)):
        prefix_energy = suffix_energy = 0.0
        for overlap in range(1, length + 1):
            prefix_energy += X[row, overlap - 1] ** 2
            suffix_energy += X[row, length - overlap] ** 2
            shift = length - overlap
            if shift <= max_shift:
                inverse_norms[row, max_shift + shift] = (
                    1 / np.sqrt(prefix_energy) if prefix_energy > 0 else 0.0
                )
                inverse_norms[row, max_shift - shift] = (
                    1 / np.sqrt(suffix_energy) if suffix_energy > 0 else 0.0
                )
    return inverse_norms


@compiled(nogil=True, error_model="numpy")
def add_shift_scale_distances(
    x: Floats,
    Y: Floats,
    correlations: Floats,
    x_inverse_norms: Floats,
    Y_inverse_norms: Floats,
    directions: tuple[bool, bool],
    distances: Floats,
) -> Indices:
    """Add d(x, Y[j]) to `distances[0, j]` and d(Y[j], x) to `distances[1, j]`, as `directions` selects.

    Returns the shift of each Y[j] that attains d(x, Y[j]).
    """
    max_shift, best_shifts = len(x_inverse_norms) // 2, np.zeros(len(Y), np.int64)
    forward, backward = np.empty(len(x_inverse_norms)), np.empty(len(x_inverse_norms))
    for j in range(len(Y)):
        if np.array_equal(x, Y[j]):
            continue
        for shift in range(-max_shift, max_shift + 1):
            forward[max_shift + shift] = backward[max_shift - shift] = abs(correlations[j, shift])
        is_defined = x_inverse_norms[max_shift] > 0 and Y_inverse_norms[j, max_shift] > 0
        tolerance = _FFT_RELATIVE_ERROR / x_inverse_norms[max_shift] / Y_inverse_norms[j, max_shift]
        if directions[0]:
            residual = _UNDEFINED_DISTANCE
            if is_defined:
                residual, best_shifts[j] = _find_best_shift(x, Y[j], forward, Y_inverse_norms[j], tolerance)
            distances[0, j] += residual
        if directions[1]:
            residual = _UNDEFINED_DISTANCE
            if is_defined:
                residual, _ = _find_best_shift(Y[j], x, backward, x_inverse_norms, tolerance)
            distances[1, j] += residual
    return best_shifts


@compiled(error_model="numpy")
def _find_best_shift(
    x: Floats, y: Floats, correlations: Floats, inverse_norms: Floats, tolerance: float
) -> tuple[float, int]:
    """Return the least residual and its shift. As in aeon, ties prefer shift 0, then the lowest shift."""
    lower_bound = 0.0
    for index in range(len(inverse_norms)):
        lower_bound = max(lower_bound, (correlations[index] - tolerance) * inverse_norms[index])
    best_residual, best_shift = np.inf, 0
    for index in range(len(inverse_norms)):
        if (correlations[index] + tolerance) * inverse_norms[index] >= lower_bound and inverse_norms[
            index
        ] > 0:
            shift = index - len(inverse_norms) // 2
            residual = _compute_residual(x, y, shift)
            if residual < best_residual or (residual == best_residual and shift == 0):
                best_residual, best_shift = residual, shift
    return best_residual, best_shift


@compiled(error_model="numpy", fastmath={"reassoc"})
def _compute_residual(x: Floats, y: Floats, shift: int) -> float:
    """Return ‖x − a·y‖ / ‖x‖ for the least-squares factor a, with `y` delayed by `shift`."""
    start, stop = max(shift, 0), len(x) + min(shift, 0)
    x_overlap, y_overlap = x[start:stop], y[start - shift : stop - shift]
    factor = _dot(x_overlap, y_overlap) / _dot(y_overlap, y_overlap)
    squares = _dot(x[:start], x[:start]) + _dot(x[stop:], x[stop:])
    for t in range(len(y_overlap)):
        squares += (x_overlap[t] - factor * y_overlap[t]) ** 2
    return np.sqrt(squares / _dot(x, x))


@compiled(fastmath={"reassoc"})
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for t in range(len(a)):
        total += a[t] * b[t]
    return total
