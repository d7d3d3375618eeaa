"""Euclidean distances from explicit differences. The Gram-matrix form is inexact for near duplicates."""

import numpy as np

from tscbench.distances.kernels.simd import (
    Lanes,
    Pointer,
    add_square,
    advance,
    broadcast,
    cast_to_lanes,
    get_pointer,
    inline,
    load,
    sum_lanes,
)
from tscbench.utils.arrays import Floats
from tscbench.utils.compilation import compiled

_WIDTH = (0,) * 8
_TILE_VALUES = 16_384  # the part of Y that stays in the processor's cache while X is scanned


@inline
def _finalise_distance(squares: Lanes, x: Pointer, y: Pointer, length: int) -> float:
    """Sum the lanes and the points that fill no whole vector, and take the square root."""
    total = sum_lanes(squares)
    for t in range(length - length % len(_WIDTH), length):
        total += (x[t] - y[t]) ** 2
    return np.sqrt(total)


@inline
def _add_squares(squares: Lanes, x: Pointer, y: Pointer, index: int) -> Lanes:
    return add_square(squares, load(cast_to_lanes(x, _WIDTH), index) - load(cast_to_lanes(y, _WIDTH), index))


@compiled(nogil=True, error_model="numpy")
def compute_euclidean_distances(X: Floats, Y: Floats, upper_only: bool) -> Floats:
    """Process 2 × 2 pairs at a time, which halves the loads. An odd last row is computed twice."""
    length = X.shape[1]
    distances = np.zeros((len(X), len(Y)))
    tile_size = 2 * (_TILE_VALUES // (2 * length) + 1)
    for start in range(0, len(Y), tile_size):
        stop = min(start + tile_size, len(Y))
        for i1 in range(0, min(stop, len(X)) if upper_only else len(X), 2):
            i2 = min(i1 + 1, len(X) - 1)
            x1, x2 = advance(get_pointer(X), i1 * length), advance(get_pointer(X), i2 * length)
            for j1 in range(max(start, i1) if upper_only else start, stop, 2):
                j2 = min(j1 + 1, stop - 1)
                y1, y2 = advance(get_pointer(Y), j1 * length), advance(get_pointer(Y), j2 * length)
                s11 = s12 = s21 = s22 = broadcast(0.0, _WIDTH)
                for index in range(length // len(_WIDTH)):
                    s11, s12 = _add_squares(s11, x1, y1, index), _add_squares(s12, x1, y2, index)
                    s21, s22 = _add_squares(s21, x2, y1, index), _add_squares(s22, x2, y2, index)
                distances[i1, j1] = _finalise_distance(s11, x1, y1, length)
                distances[i1, j2] = _finalise_distance(s12, x1, y2, length)
                distances[i2, j1] = _finalise_distance(s21, x2, y1, length)
                distances[i2, j2] = _finalise_distance(s22, x2, y2, length)
    return distances
