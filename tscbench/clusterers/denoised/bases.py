"""Orthonormal transforms along time. They preserve distances, and map white noise to white noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft

from tscbench.utils.arrays import Floats

_SQRT_2 = np.sqrt(2.0)


@dataclass(frozen=True)
class Basis:
    name: str
    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]


def get_cosine_sine_slices(length: int) -> tuple[slice, slice]:
    """Return the slices of the cosine and of the sine coefficients, in order of frequency."""
    end = length - 1 + length % 2
    return slice(1, end, 2), slice(2, end, 2)


def _to_fourier(X: Floats) -> Floats:
    """Return the DC term, each frequency's cosine and sine, and for an even length the Nyquist term."""
    length = X.shape[-1]
    parts = np.ascontiguousarray(fft.rfft(X, norm="ortho")).view(np.float64)
    parts[..., 1] = parts[..., 0]  # the DC term overwrites its imaginary part, which is zero
    coefficients = parts[..., 1 : length + 1]
    coefficients[..., 1 : get_cosine_sine_slices(length)[0].stop] *= _SQRT_2
    return coefficients


def _from_fourier(coefficients: Floats) -> Floats:
    length = coefficients.shape[-1]
    parts = np.zeros((*coefficients.shape[:-1], 2 * (length // 2 + 1)))
    parts[..., 0] = coefficients[..., 0]
    parts[..., 2 : length + 1] = coefficients[..., 1:]
    parts[..., 2 : get_cosine_sine_slices(length)[0].stop + 1] /= _SQRT_2
    return fft.irfft(parts.view(np.complex128), length, norm="ortho")


def _list_level_lengths(length: int) -> list[int]:
    """Return the input length of each Haar level. An unpaired last value passes to the next level."""
    lengths = []
    while length > 1:
        lengths.append(length)
        length -= length // 2
    return lengths


def _to_haar(X: Floats) -> Floats:
    out = X.copy()
    for length in _list_level_lengths(X.shape[-1]):
        half = length // 2
        even, odd = out[..., 0 : 2 * half : 2], out[..., 1 : 2 * half : 2]
        parts = [(even + odd) / _SQRT_2, out[..., 2 * half : length], (even - odd) / _SQRT_2]
        out[..., :length] = np.concatenate(parts, axis=-1)
    return out


def _from_haar(coefficients: Floats) -> Floats:
    out = coefficients.copy()
    for length in reversed(_list_level_lengths(out.shape[-1])):
        half = length // 2
        sums, unpaired, differences = np.split(out[..., :length].copy(), [half, length - half], axis=-1)
        out[..., 0 : 2 * half : 2] = (sums + differences) / _SQRT_2
        out[..., 1 : 2 * half : 2] = (sums - differences) / _SQRT_2
        out[..., 2 * half : length] = unpaired
    return out


FOURIER = Basis("fourier", _to_fourier, _from_fourier)
HAAR = Basis("haar", _to_haar, _from_haar)
