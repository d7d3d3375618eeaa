"""Centres that are the leading singular vector of a cluster's aligned members, as in k-SC and k-Shape."""

import numpy as np
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, eigsh

from tscbench.distances.shift_scale import ShiftScale
from tscbench.distances.threads import map_in_threads
from tscbench.utils.arrays import Floats

_MAX_DENSE_SIZE = 100  # for a larger Gram matrix, Lanczos iteration is faster than forming it


def compute_leading_direction(rows: Floats) -> Floats:
    """Return the first right singular vector of `rows`, from the smaller of its two Gram matrices."""
    is_wide = len(rows) < rows.shape[1]
    factor = rows if is_wide else rows.T
    size = len(factor)
    if size <= _MAX_DENSE_SIZE:
        eigenvector = lapack.dsyevr(factor @ factor.T, range="I", il=size, iu=size)[1][:, 0]
    else:
        gram = LinearOperator((size, size), lambda vector: factor @ (vector @ factor), dtype=float)
        initial_vector = np.random.default_rng(0).normal(size=size)
        eigenvector = eigsh(gram, 1, v0=initial_vector, ncv=8, tol=1e-12)[1][:, 0]
    direction = eigenvector @ rows if is_wide else eigenvector
    return direction / np.linalg.norm(direction)


def compute_shift_scale_average(distance: ShiftScale, X: Floats) -> Floats:
    """Return the k-SC centre (Yang and Leskovec, 2011) of `X`, after aligning the series with their mean.

    Each channel has unit norm and a non-negative sum, or is zero if it is zero in all series.
    """
    mean, length = X.mean(axis=0), X.shape[-1]
    chunks = [X[rows] for rows in distance.split_series(X)]
    shifts = map_in_threads(lambda chunk: distance.find_best_shifts(mean, chunk), chunks, distance.n_threads)
    centre = np.zeros_like(mean)
    for channel, channel_shifts in enumerate(np.concatenate(shifts).T):
        aligned = np.zeros((len(X), length))
        for target, series, shift in zip(aligned, X[:, channel], channel_shifts.tolist(), strict=True):
            target[max(shift, 0) : length + min(shift, 0)] = series[max(-shift, 0) : length - max(shift, 0)]
        norms = np.linalg.norm(aligned, axis=1, keepdims=True)
        if norms.any():
            direction = compute_leading_direction(np.divide(aligned, norms, out=aligned, where=norms > 0))
            centre[channel] = -direction if direction.sum() < 0 else direction
    return centre
