"""The MiniRocket transform (Dempster et al., 2021), with the features of aeon's `MiniRocket`.

aeon's takes about 50 s to compile and 4 s to import. This one draws the same random numbers and adds in
the same order in float32, so the features are equal.
"""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from tscbench.distances.threads import map_in_threads
from tscbench.utils.arrays import Floats, Indices
from tscbench.utils.compilation import compiled

Floats32 = NDArray[np.float32]

_KERNEL_LENGTH = 9
# Each kernel has weight 2 at three of its taps and −1 at the other six.
_POSITIVE_TAPS = np.array(list(combinations(range(_KERNEL_LENGTH), 3)))
_KERNEL_COUNT = len(_POSITIVE_TAPS)
_MAX_DILATION_COUNT = 32
_MAX_CHANNELS_PER_KERNEL = 9
_GOLDEN_RATIO = (np.sqrt(5) + 1) / 2
_BLOCK_SIZE = 256  # series
_MAX_OFFSET_RATIO = 2**10  # of a channel's mean to its standard deviation; float32 has 24 bits


class MiniRocket:
    """A transform fitted on `X`, with `n_features` rounded down to a multiple of 84.

    A feature is the proportion of time points at which a dilated kernel's output exceeds a bias. Each bias
    is a quantile of that kernel's output on a random training series.
    """

    def __init__(self, X: Floats, n_features: int, random_state: int | None) -> None:
        self._fit_scaling(X)
        self._dilations, self._bias_counts = _choose_dilations(X.shape[-1], n_features // _KERNEL_COUNT)
        shape = (len(self._dilations), _KERNEL_COUNT)
        self._channels, self._channel_counts = _draw_channels(X.shape[1], shape, random_state)
        self._biases = self._fit_biases(X, check_random_state(random_state).randint(len(X), size=shape))

    def transform(self, X: Floats, n_threads: int = 1) -> Floats32:
        def transform_block(start: int) -> Floats32:
            block = self._to_float32(X[start : start + _BLOCK_SIZE])
            return _compute_features(
                block, self._dilations, self._channels, self._channel_counts, self._bias_counts, self._biases
            )

        return np.concatenate(map_in_threads(transform_block, list(range(0, len(X), _BLOCK_SIZE)), n_threads))

    def _fit_scaling(self, X: Floats) -> None:
        """Choose a power of two, which is exact, and an offset for channels that float32 would flatten."""
        self._exponent = np.frexp(max(X.max(), -X.min()))[1]
        scaled = np.ldexp(X, -self._exponent)
        means = scaled.mean(axis=(0, 2))
        self._offsets = np.where(np.abs(means) > _MAX_OFFSET_RATIO * scaled.std(axis=(0, 2)), means, 0)[
            :, None
        ]

    def _to_float32(self, X: Floats) -> Floats32:
        return (np.ldexp(X, -self._exponent) - self._offsets).clip(-1e30, 1e30).astype(np.float32, order="C")

    def _fit_biases(self, X: Floats, sample_rows: Indices) -> Floats32:
        length = X.shape[-1]
        # A low-discrepancy sequence of quantiles, one per feature.
        counts = _KERNEL_COUNT * self._bias_counts
        quantiles = (np.arange(1, counts.sum() + 1) * _GOLDEN_RATIO % 1).astype(np.float32).astype(np.float64)
        outputs = np.empty((_KERNEL_COUNT, length), np.float32)
        biases = []
        for index, dilation_quantiles in enumerate(np.split(quantiles, counts.cumsum()[:-1])):
            for kernel, row in enumerate(sample_rows[index]):
                channels = self._channels[index, kernel, : self._channel_counts[index, kernel]]
                taps = _compute_taps(self._to_float32(X[row])[channels], self._dilations[index])
                a, b, c = _POSITIVE_TAPS[kernel]
                # As in aeon, the order of addition differs from `_apply_kernel`'s. It decides ties.
                outputs[kernel] = sum(taps[:, a] + taps[:, b] + taps[:, c] + taps[:, _KERNEL_LENGTH])
            positions = dilation_quantiles.reshape(_KERNEL_COUNT, -1) * (length - 1)
            biases += [
                np.interp(kernel_positions, np.arange(length), output)
                for kernel_positions, output in zip(positions, np.sort(outputs), strict=True)
            ]
        return np.concatenate(biases).astype(np.float32)


def _choose_dilations(length: int, features_per_kernel: int) -> tuple[Indices, Indices]:
    """Return exponentially spaced dilations, and each kernel's number of biases at each of them."""
    count = min(features_per_kernel, _MAX_DILATION_COUNT)
    max_exponent = np.log2((length - 1) / (_KERNEL_LENGTH - 1))
    dilations, repeats = np.unique_counts(np.logspace(0, max_exponent, count, base=2).astype(np.int64))
    bias_counts = (repeats * (features_per_kernel / count)).astype(np.int64)
    bias_counts[: features_per_kernel - bias_counts.sum()] += 1
    return dilations, bias_counts


def _draw_channels(n_channels: int, shape: tuple[int, int], seed: int | None) -> tuple[Indices, Indices]:
    """Return the zero-padded channel indices that each (dilation, kernel) pair sums, and their counts."""
    generator = check_random_state(seed)
    max_count = min(n_channels, _MAX_CHANNELS_PER_KERNEL)
    counts = (2 ** generator.uniform(0, np.log2(max_count + 1), shape)).astype(np.int64)
    channels = np.zeros((*shape, max_count), np.int64)
    for index, count in np.ndenumerate(counts):
        channels[index][:count] = generator.permutation(n_channels)[:count]
    return channels, counts


@compiled(nogil=True)
def _compute_taps(series: Floats32, dilation: int) -> Floats32:
    """Return channels × 10 × time: three times each tap's zero-padded input, then the negated sum of taps."""
    n_channels, length = series.shape
    centre = _KERNEL_LENGTH // 2
    taps = np.zeros((n_channels, _KERNEL_LENGTH + 1, length), np.float32)
    for channel in range(n_channels):
        for step in range(_KERNEL_LENGTH):
            tap = centre if step == 0 else step - 1 if step <= centre else step  # aeon's order of addition
            shift = (tap - centre) * dilation
            start, stop = max(0, -shift), min(length, length - shift)
            values = series[channel, start + shift : stop + shift]
            tripled, negated_sum = taps[channel, tap, start:stop], taps[channel, _KERNEL_LENGTH, start:stop]
            for time in range(stop - start):
                tripled[time] = np.float32(3) * values[time]
                negated_sum[time] -= values[time]
    return taps


@compiled(nogil=True)
def _apply_kernel(taps: Floats32, kernel: int, channels: Indices, output: Floats32) -> None:
    """Write one kernel's output, summed over `channels`, into `output`."""
    a, b, c = _POSITIVE_TAPS[kernel, 0], _POSITIVE_TAPS[kernel, 1], _POSITIVE_TAPS[kernel, 2]
    for time in range(len(output)):
        output[time] = 0
    for channel in channels:
        rows = taps[channel]
        for time in range(len(output)):
            output[time] += rows[_KERNEL_LENGTH, time] + rows[a, time] + rows[b, time] + rows[c, time]


@compiled(nogil=True)
def _compute_features(
    X: Floats32,
    dilations: Indices,
    channels: Indices,
    channel_counts: Indices,
    bias_counts: Indices,
    biases: Floats32,
) -> Floats32:
    n_series, _, length = X.shape
    features = np.empty((n_series, len(biases)), np.float32)
    output = np.empty(length, np.float32)
    for row in range(n_series):
        feature = 0
        for index in range(len(dilations)):
            taps = _compute_taps(X[row], dilations[index])
            for kernel in range(_KERNEL_COUNT):
                _apply_kernel(taps, kernel, channels[index, kernel, : channel_counts[index, kernel]], output)
                # Every second kernel excludes the outputs that depend on the padding.
                margin = (index + kernel) % 2 * (_KERNEL_LENGTH // 2) * dilations[index]
                counted = output[margin : length - margin]
                for _ in range(bias_counts[index]):
                    count, bias = np.int32(0), biases[feature]
                    for time in range(len(counted)):
                        count = np.int32(count + (counted[time] > bias))  # int32 doubles the SIMD width
                    features[row, feature] = count / len(counted)
                    feature += 1
    return features
