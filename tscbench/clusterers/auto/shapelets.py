"""Random dilated shapelet features (Guillaume et al., 2022)."""

from typing import NamedTuple

import numpy as np

from tscbench.clusterers.auto.features import centre_series, downsample_series
from tscbench.utils.arrays import Floats, z_normalise

_SHAPELET_LENGTHS = (9, 11, 15)
_SHAPELETS_PER_GROUP = 40
_MAX_SPAN_FRACTION = 2 / 3
_SCALED_GROUP_FRACTION = 0.7
_STD_OFFSET = 0.05  # keeps the noise in a flat window from being amplified
_MIN_REDUCED_LENGTH = 256  # series are downsampled by the largest whole factor that leaves this many points
_BLOCK_POINTS = 16_384  # bounds the memory of the windows and their distances


class _ShapeletGroup(NamedTuple):
    """Shapelets that share a channel, a length, a dilation and a normalisation."""

    channel: int
    offsets: np.ndarray  # of a window's points from its start
    is_scaled: bool
    shapelets: np.ndarray  # shapelets × points


class ShapeletFeatures:
    """The minimum distance from a series' windows to each of a set of windows sampled from `X`."""

    def __init__(self, X: Floats, group_count: int, generator: np.random.Generator) -> None:
        series, n_channels = _prepare_series(X), X.shape[1]
        self._groups = [
            _draw_group(series, index % n_channels, generator)
            for index in range(max(group_count, n_channels))
        ]

    def __call__(self, X: Floats) -> Floats:
        series = _prepare_series(X)
        blocks = np.array_split(series, 1 + series[:, 0].size // _BLOCK_POINTS)
        return np.block(
            [[_compute_min_distances(block, group) for group in self._groups] for block in blocks]
        )


def _prepare_series(X: Floats) -> np.ndarray:
    factor = max(X.shape[-1] // _MIN_REDUCED_LENGTH, 1)
    return z_normalise(centre_series(downsample_series(X, X.shape[-1] // factor))).astype(np.float32)


def _draw_group(X: np.ndarray, channel: int, generator: np.random.Generator) -> _ShapeletGroup:
    max_span = int(_MAX_SPAN_FRACTION * X.shape[-1])
    length = min(int(generator.choice(_SHAPELET_LENGTHS)), max_span)
    offsets = np.arange(length) * int((max_span / (length - 1)) ** generator.random())
    is_scaled = generator.random() < _SCALED_GROUP_FRACTION
    rows = generator.integers(len(X), size=(_SHAPELETS_PER_GROUP, 1))
    starts = generator.integers(X.shape[-1] - offsets[-1], size=(_SHAPELETS_PER_GROUP, 1))
    shapelets = X[rows, channel, starts + offsets]
    _normalise_windows(shapelets.T, is_scaled)
    return _ShapeletGroup(channel, offsets, is_scaled, shapelets)


def _compute_min_distances(X: np.ndarray, group: _ShapeletGroup) -> np.ndarray:
    """Return each series' minimum Euclidean distance to each shapelet, as series × shapelets."""
    values = np.ascontiguousarray(X[:, group.channel].T)
    start_count = len(values) - group.offsets[-1]
    # The extra row holds |w|², so that one product gives |w|² − 2 s·w for every window w and shapelet s.
    windows = np.stack([values[offset : offset + start_count].ravel() for offset in (*group.offsets, 0)])
    _normalise_windows(windows[:-1], group.is_scaled)
    windows[-1] = _sum_squares(windows[:-1])
    coefficients = np.column_stack([-2 * group.shapelets, np.ones_like(group.shapelets[:, 0])])
    # With the start as the first axis, the minimum is vectorised over all series and shapelets.
    minima = (windows.T @ coefficients.T).reshape(start_count, len(X), -1).min(axis=0)
    return np.sqrt(np.maximum(minima + _sum_squares(group.shapelets.T), 0))


def _normalise_windows(windows: np.ndarray, is_scaled: bool) -> None:
    """Centre, and optionally scale, in place. The first axis indexes a window's points."""
    windows -= windows.mean(axis=0)
    if is_scaled:
        windows /= np.sqrt(_sum_squares(windows) / len(windows)) + _STD_OFFSET


def _sum_squares(windows: np.ndarray) -> np.ndarray:
    return np.einsum("i...,i...->...", windows, windows)
