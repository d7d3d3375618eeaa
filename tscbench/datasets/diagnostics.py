"""Notes on values that are valid, but that can mislead an analysis without labels."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tscbench.datasets.dataset import Dataset
from tscbench.datasets.options import Preprocess
from tscbench.datasets.preprocessing.outliers import describe_outliers, interpolate_outliers
from tscbench.utils.text import format_list
from tscbench.utils.validation import validate_options

_MIN_RISE_COUNT = 20
_MAX_FALLS_PER_RISE = 0.01  # a running total may be reset occasionally


def pop_outlier_option(options: dict[str, Any]) -> bool:
    """Remove `outliers` from reading `options`, and return whether it requests interpolation."""
    return validate_options(Preprocess, {"outliers": options.pop("outliers", None)}).outliers is not None


def handle_outliers(dataset: Dataset, mask: NDArray[np.bool_], interpolate: bool) -> Dataset:
    """Add a note that lists the outliers in `mask`. Their values change only if `interpolate` is true."""
    if interpolate or not mask.any():
        return interpolate_outliers(dataset, mask)
    note = (
        f"Kept {describe_outliers(dataset, mask)}. "
        "If such values are measurement errors, --outliers interpolate replaces them."
    )
    return replace(dataset, notes=(*dataset.notes, note))


def note_running_totals(dataset: Dataset) -> Dataset:
    """Add a note if the values of any channel only rise."""
    steps = np.diff(dataset.X, axis=2)
    rise_counts, fall_counts = (steps > 0).sum(axis=(0, 2)), (steps < 0).sum(axis=(0, 2))
    is_rising = (rise_counts >= _MIN_RISE_COUNT) & (fall_counts <= _MAX_FALLS_PER_RISE * rise_counts)
    if not is_rising.any():
        return dataset
    names = dataset.channels or [f"channel {index + 1}" for index in range(len(is_rising))]
    subject = "" if is_rising.all() else f" of {format_list(np.array(names)[is_rising])}"
    note = (
        f"The values{subject} only rise, like a running total, so the series differ mostly in how much has "
        "accumulated. --difference compares the change in each time step instead."
    )
    return replace(dataset, notes=(*dataset.notes, note))
