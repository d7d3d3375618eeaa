"""Dilated convolution features in the style of MiniRocket (Dempster et al., 2021)."""

from itertools import combinations

import numpy as np

from tscbench.clusterers.auto.features import centre_series
from tscbench.utils.arrays import Floats
from tscbench.utils.compilation import compiled

KERNEL_LENGTH = 9
# Each kernel has weight 2 at three of its taps and −1 at the other six.
_POSITIVE_TAPS = np.array(list(combinations(range(KERNEL_LENGTH), 3)))
_KERNEL_COUNT = len(_POSITIVE_TAPS)
_DILATION_COUNT = 6
_MAX_BLOCKS = 48  # (channel, dilation) pairs, but at least one per channel


class ConvolutionFeatures:
    """The proportion of time points at which each kernel's output exceeds a threshold sampled from `X`."""

    def __init__(self, X: Floats, generator: np.random.Generator) -> None:
        n_series, n_channels, length = X.shape
        blocks = np.arange(min(_DILATION_COUNT * n_channels, max(_MAX_BLOCKS, n_channels)))
        self._channels = blocks % n_channels
        dilations = np.geomspace(1, (length - 1) / (KERNEL_LENGTH - 1), _DILATION_COUNT).astype(np.int64)
        self._dilations = dilations[(blocks // n_channels + self._channels) % _DILATION_COUNT]
        # Dividing by this brings any values into float32's range.
        self._max_range = np.ptp(centre_series(X), axis=-1).max(axis=0)[:, None]
        self._max_range[self._max_range == 0] = 1.0
        shape = (len(blocks), _KERNEL_COUNT)
        sample_rows, sample_positions = generator.integers(n_series, size=shape), generator.random(shape)
        self._thresholds = _draw_thresholds(
            self._to_float32(X), self._channels, self._dilations, sample_rows, sample_positions
        )

    def __call__(self, X: Floats) -> Floats:
        return _compute_proportions(self._to_float32(X), self._channels, self._dilations, self._thresholds)

    def _to_float32(self, X: Floats) -> np.ndarray:
        scaled = centre_series(X) / self._max_range
        return np.ascontiguousarray(scaled.clip(-1e30, 1e30), dtype=np.float32)


@compiled(nogil=True)
def _get_output_range(kernel: int, dilation: int, length: int) -> tuple[int, int]:
    """Return the (start, stop) of a kernel's outputs. Only odd kernels use zero padding."""
    margin = 0 if kernel % 2 else KERNEL_LENGTH // 2 * dilation
    return margin, length - margin


@compiled(nogil=True)
def _draw_thresholds(
    X: np.ndarray,
    channels: np.ndarray,
    dilations: np.ndarray,
    sample_rows: np.ndarray,
    sample_positions: np.ndarray,
) -> np.ndarray:
    """Return each kernel's output on one series at one time point, which is a random quantile."""
    length = X.shape[2]
    thresholds = np.zeros(sample_rows.shape, dtype=np.float32)
    for block in range(len(channels)):
        for kernel in range(_KERNEL_COUNT):
            start, stop = _get_output_range(kernel, dilations[block], length)
            centre = start + int(sample_positions[block, kernel] * (stop - start))
            for tap in range(KERNEL_LENGTH):
                time = centre + (tap - KERNEL_LENGTH // 2) * dilations[block]
                if 0 <= time < length:
                    is_positive = (
                        tap == _POSITIVE_TAPS[kernel, 0]
                        or tap == _POSITIVE_TAPS[kernel, 1]
                        or tap == _POSITIVE_TAPS[kernel, 2]
                    )
                    weight = 2 if is_positive else -1
                    thresholds[block, kernel] += weight * X[sample_rows[block, kernel], channels[block], time]
    return thresholds


@compiled(nogil=True)
def _compute_proportions(
    X: np.ndarray, channels: np.ndarray, dilations: np.ndarray, thresholds: np.ndarray
) -> Floats:
    n_series, _, length = X.shape
    proportions = np.empty((n_series, thresholds.size))
    taps = np.empty((KERNEL_LENGTH, length), dtype=np.float32)
    total = np.empty(length, dtype=np.float32)
    for series in range(n_series):
        for block in range(len(channels)):
            _fill_taps(X[series, channels[block]], dilations[block], taps, total)
            for kernel in range(_KERNEL_COUNT):
                start, stop = _get_output_range(kernel, dilations[block], length)
                a = taps[_POSITIVE_TAPS[kernel, 0], start:stop]
                b = taps[_POSITIVE_TAPS[kernel, 1], start:stop]
                c = taps[_POSITIVE_TAPS[kernel, 2], start:stop]
                tap_sum, threshold = total[start:stop], thresholds[block, kernel]
                count = 0
                for time in range(stop - start):
                    count += np.float32(3) * (a[time] + b[time] + c[time]) - tap_sum[time] > threshold
                proportions[series, block * _KERNEL_COUNT + kernel] = count / (stop - start)
    return proportions


@compiled(nogil=True)
def _fill_taps(values: np.ndarray, dilation: int, taps: np.ndarray, total: np.ndarray) -> None:
    """Write each tap's zero-padded input into `taps`, and their sum into `total`."""
    length = len(values)
    for time in range(length):
        total[time] = 0
    for tap in range(KERNEL_LENGTH):
        shift = (tap - KERNEL_LENGTH // 2) * dilation
        for time in range(length):
            value = values[time + shift] if 0 <= time + shift < length else np.float32(0)
            taps[tap, time] = value
            total[time] += value
