"""A series' principal direction: the first kernel principal component of its own short windows."""

import math

import numpy as np
from scipy.spatial.distance import cdist, pdist

from tscbench.utils.arrays import MAX_MAGNITUDE, ChannelScale, Floats, Indices
from tscbench.utils.compilation import compiled

_MAX_WINDOWS = 64
_BANDWIDTH_SAMPLE_SIZE = 1000
_MIN_VARIANCE = 1e-12
_EXP_TAYLOR_COEFFICIENTS = tuple(1 / math.factorial(power) for power in range(9, -1, -1))


def compute_window_indices(length: int) -> Indices:
    """Return the time indices, (n_windows, window_size), of evenly spaced windows that cover `length`."""
    size = min(length, max(4, min(12, length // 4), -(-length // _MAX_WINDOWS)))
    starts = np.linspace(0, length - size, min(_MAX_WINDOWS, length - size + 1))
    return starts.round().astype(np.int64)[:, None] + np.arange(size)


class MeanDirection:
    """The mean direction of some reference series, in the feature space of a Gaussian kernel."""

    def __init__(self, references: Floats, rng: np.random.Generator, center: bool = False) -> None:
        self._scale, self._window_indices = (
            ChannelScale.from_collection(references),
            compute_window_indices(references.shape[2]),
        )
        self._center = center
        windows = np.array([self.extract_windows(series) for series in references])
        pooled = np.concatenate(windows)
        squared_distances = pdist(rng.permutation(pooled)[:_BANDWIDTH_SAMPLE_SIZE], "sqeuclidean")
        # Exclude zeros, so that mostly constant series still have a bandwidth.
        self.gamma = (
            1 / np.median(squared_distances[squared_distances > 0]) if squared_distances.any() else 1.0
        )
        # With these factors, one matrix product gives −γ‖a − b‖².
        norms = (pooled**2).sum(axis=1)
        self._kernel_factors = self.gamma * np.vstack([2 * pooled.T, -np.ones(len(pooled)), -norms])
        self._weights = np.array([self.compute_direction(series_windows) for series_windows in windows])
        products = np.array(
            [self._compute_inner_products(*pair) for pair in zip(windows, self._weights, strict=True)]
        )
        signs = np.where(_compute_top_eigenpair(products)[1] < 0, -1.0, 1.0)
        products *= np.outer(signs, signs)
        self._weights *= signs[:, None] / np.sqrt(max(products.sum(), _MIN_VARIANCE))
        # Each reference's cosine with the mean of the others.
        products_with_others = products.sum(axis=1) - products.diagonal()
        squared_norms_of_others = np.maximum(
            products.sum() - 2 * products_with_others - products.diagonal(), _MIN_VARIANCE
        )
        self.leave_one_out_cosines = np.minimum(
            np.abs(products_with_others) / np.sqrt(squared_norms_of_others), 1
        )

    def compute_cosines(self, X: Floats) -> Floats:
        """Return the absolute cosine between each series' direction and the mean direction."""
        windows = map(self.extract_windows, X)
        return np.array(
            [
                min(
                    abs(
                        self._compute_inner_products(
                            series_windows, self.compute_direction(series_windows)
                        ).sum()
                    ),
                    1.0,
                )
                for series_windows in windows
            ]
        )

    def standardise_series(self, X: Floats) -> Floats:
        return self._scale.apply(X).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)

    def extract_windows(self, series: Floats) -> Floats:
        return np.hstack(list(self.standardise_series(series)[:, self._window_indices]))

    def compute_direction(self, windows: Floats) -> Floats:
        """Return the unit direction as weights on the windows' feature maps, or zeros if none exists."""
        kernel = np.exp(-self.gamma * cdist(windows, windows, "sqeuclidean"))
        if self._center:
            kernel -= kernel.mean(axis=0)
            kernel -= kernel.mean(axis=1, keepdims=True)
        variance, weights = _compute_top_eigenpair(kernel)
        return weights / np.sqrt(variance) if variance > _MIN_VARIANCE else np.zeros(len(windows))

    def _compute_inner_products(self, windows: Floats, weights: Floats) -> Floats:
        """Return the inner product of one direction with that of each reference series."""
        log_kernel = (
            np.column_stack([windows, (windows**2).sum(axis=1), np.ones(len(windows))]) @ self._kernel_factors
        )
        sums = _sum_weighted_exponentials(np.ascontiguousarray(weights), log_kernel)
        return (sums.reshape(self._weights.shape) * self._weights).sum(axis=1)


@compiled(nogil=True, fastmath={"contract"})
def _sum_weighted_exponentials(weights: Floats, log_kernel: Floats) -> Floats:
    """Return `weights @ exp(log_kernel)` to 13 digits. NumPy's exp is slower without AVX-512."""
    sums = np.zeros(log_kernel.shape[1])
    for row in range(len(log_kernel)):
        for column in range(len(sums)):
            reduced, value = min(max(log_kernel[row, column], -50.0), 0.0) / 256, 0.0
            for coefficient in _EXP_TAYLOR_COEFFICIENTS:
                value = value * reduced + coefficient
            for _ in range(8):  # to the power 256
                value *= value
            sums[column] += weights[row] * value
    return sums


def _compute_top_eigenpair(matrix: Floats) -> tuple[float, Floats]:
    values, vectors = np.linalg.eigh(matrix)  # unlike SciPy's, it releases the GIL
    return values[-1], vectors[:, -1]
