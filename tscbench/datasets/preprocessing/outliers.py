"""Outliers: a few values of a series that lie far outside both its own range and that of typical series."""

import math
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tscbench.datasets.dataset import Dataset
from tscbench.datasets.preprocessing.missing_values import interpolate_missing
from tscbench.datasets.raw import get_time_index
from tscbench.datasets.time_index import format_timestamp
from tscbench.utils.arrays import Floats
from tscbench.utils.text import format_count, format_list

_MARGIN = 2  # in widths of the range


class TypicalRange(NamedTuple):
    """Each channel's range over all series but the most extreme few: 2 of 50, or 8 of 1,000."""

    low: Floats  # channels × 1
    high: Floats

    @classmethod
    def from_series(cls, X: Floats) -> Self:
        extreme_count = min(math.ceil(math.sqrt(len(X)) / 4), len(X) - 1)
        minima, maxima = np.sort(X.min(axis=2), axis=0), np.sort(X.max(axis=2), axis=0)
        return cls(minima[extreme_count, :, None], maxima[-1 - extreme_count, :, None])

    def find_outliers(self, X: Floats) -> NDArray[np.bool_]:
        """Return a mask of the outliers in `X`. A series that is large throughout has none."""
        mask = _is_far_outside(X, self.low, self.high)
        rows = np.flatnonzero(mask.any(axis=(1, 2)))
        ordered, decile = np.sort(X[rows], axis=2), math.ceil(X.shape[2] / 10)
        low, high = ordered[..., decile, None], ordered[..., -1 - decile, None]
        mask[rows] &= _is_far_outside(X[rows], np.minimum(self.low, low), np.maximum(self.high, high))
        return mask & ~mask.all(axis=2, keepdims=True)


def _is_far_outside(X: Floats, low: Floats, high: Floats) -> NDArray[np.bool_]:
    margin = _MARGIN * (high - low)
    return (low - margin > X) | (high + margin < X)


def interpolate_outliers(dataset: Dataset, mask: NDArray[np.bool_]) -> Dataset:
    """Replace the values in `mask` by linear interpolation, and add a note that lists them."""
    if not mask.any():
        return dataset
    X, positions = dataset.X.copy(), np.arange(mask.shape[2], dtype=float)
    for row, channel in np.argwhere(mask.any(axis=2)):
        X[row, channel] = interpolate_missing(
            np.where(mask[row, channel], np.nan, X[row, channel]), positions
        )
    note = f"Interpolated {describe_outliers(dataset, mask)}."
    return replace(dataset, X=X, notes=(*dataset.notes, note))


def describe_outliers(dataset: Dataset, mask: NDArray[np.bool_]) -> str:
    """Count and locate the values in `mask`, as in "1 outlier: 500 in series home3 at 10:00"."""
    names, time_index = dataset.series_names, get_time_index(dataset)
    times = None if time_index is None else time_index.local
    locations = [
        f"{dataset.X[row, channel, position]:g} in series {names[row]} at "
        + (f"time point {position + 1}" if times is None else format_timestamp(times[position]))
        for row, channel, position in np.argwhere(mask)
    ]
    return f"{format_count(len(locations), 'outlier')}: {format_list(locations, 4)}"
