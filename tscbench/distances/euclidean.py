"""The Euclidean distance."""

from dataclasses import dataclass

import numpy as np

from tscbench.distances.base import Distance
from tscbench.distances.kernels.euclidean import compute_euclidean_distances
from tscbench.utils.arrays import Floats, flatten_channels


@dataclass(frozen=True)
class Euclidean(Distance):
    def estimate_pair_cost(self, shape: tuple[int, ...]) -> float:
        return 8 + shape[1] * shape[2] / 2

    def compute_block(self, X: Floats, Y: Floats) -> Floats:
        length = min(X.shape[-1], Y.shape[-1])  # as in aeon, the longer series is truncated
        return compute_euclidean_distances(_to_rows(X[..., :length]), _to_rows(Y[..., :length]), False)

    def compute_upper_block(self, X: Floats, n_rows: int) -> Floats:
        return compute_euclidean_distances(_to_rows(X[:n_rows]), _to_rows(X), True)[None]


def _to_rows(X: Floats) -> Floats:
    return np.ascontiguousarray(flatten_channels(X))
