"""Preprocessing for clustering: automatic normalisation, and detection of outliers."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from tscbench.datasets.dataset import Dataset
from tscbench.datasets.diagnostics import handle_outliers, note_running_totals
from tscbench.datasets.preprocessing.outliers import TypicalRange
from tscbench.utils.arrays import ChannelScale, Floats, Indices, z_normalise

_MIN_MAGNITUDE_RATIO = 100
_TRIMMED_FRACTION = 0.05


class Preprocessor:
    """A transform that is fitted on `dataset`, and applied in the same way to any new series.

    If `normalise` is None, series are normalised only if their magnitudes differ a hundredfold. Segments
    are then normalised together with the rest of their recording, so that they keep their relative scale.
    """

    def __init__(self, dataset: Dataset, normalise: bool | None, interpolate_outliers: bool) -> None:
        self.notes: list[str] = []
        self.normalised_unit: Literal["series", "recording"] | None = "series" if normalise else None
        self._interpolate_outliers = interpolate_outliers
        self._recording_scales: dict[str, ChannelScale] = {}
        recordings = _group_by_recording(dataset)
        if (
            normalise is None
            and (ratio := _compute_magnitude_ratio(dataset.X, recordings)) >= _MIN_MAGNITUDE_RATIO
        ):
            self.normalised_unit = "recording" if recordings else "series"
            self.notes.append(
                f"The {'recordings' if recordings else 'series'}' sizes differ {ratio:,.0f}-fold, so they "
                "were compared by shape, each with mean 0 and deviation 1; --no-normalise keeps their sizes."
            )
        self._typical_range = TypicalRange.from_series(self._scale_for_outlier_detection(dataset.X))
        if self.normalised_unit == "recording":
            X = self._handle_outliers(dataset).X
            self._recording_scales = {
                name: ChannelScale.from_collection(X[indices]) for name, indices in recordings.items()
            }

    def transform(self, dataset: Dataset) -> Dataset:
        """Return `dataset` normalised as decided, with notes on its outliers and running totals."""
        dataset = note_running_totals(self._handle_outliers(dataset))
        if self.normalised_unit is None:
            return dataset
        if self.normalised_unit == "series" or not (recordings := _group_by_recording(dataset)):
            return replace(dataset, X=z_normalise(dataset.X))
        X = np.empty_like(dataset.X)
        for name, indices in recordings.items():
            scale = self._recording_scales.get(name) or ChannelScale.from_collection(dataset.X[indices])
            X[indices] = scale.apply(dataset.X[indices])
        return replace(dataset, X=X)

    def _handle_outliers(self, dataset: Dataset) -> Dataset:
        mask = self._typical_range.find_outliers(self._scale_for_outlier_detection(dataset.X))
        return handle_outliers(dataset, mask, self._interpolate_outliers)

    def _scale_for_outlier_detection(self, X: Floats) -> Floats:
        """If shapes are compared, centre each series on its median and divide by its 10–90 % range."""
        if self.normalised_unit is None:
            return X
        low, median, high = np.quantile(X, [0.1, 0.5, 0.9], axis=2, keepdims=True, method="nearest")
        return np.divide(X - median, high - low, out=np.zeros_like(X), where=high > low)


def _group_by_recording(dataset: Dataset) -> dict[str, Indices]:
    """Return the indices of each recording's segments; empty if the series are not segments."""
    if dataset.recordings is None:
        return {} if dataset.starts is None else {"": np.arange(len(dataset.X))}
    names = pd.Series(dataset.recordings.astype(str))
    return {str(name): np.asarray(rows) for name, rows in names.groupby(names).indices.items()}


def _compute_magnitude_ratio(X: Floats, recordings: dict[str, Indices]) -> float:
    """Return the ratio of a large mean absolute value to a small one, in the channel where it is greatest.

    It compares whole recordings if there are any. The largest and smallest 5 %, and at least one at each
    end, are ignored. So are constant series, which have no shape to compare.
    """
    magnitudes, is_varying = np.abs(X).mean(axis=2), np.ptp(X, axis=2) > 0
    if recordings:
        magnitudes = np.array([magnitudes[rows].mean(axis=0) for rows in recordings.values()])
        is_varying = np.array([is_varying[rows].any(axis=0) for rows in recordings.values()])
    ratio = 1.0
    for channel_magnitudes, is_included in zip(magnitudes.T, is_varying.T, strict=True):
        ordered = np.sort(channel_magnitudes[is_included])
        trimmed_count = max(1, int(_TRIMMED_FRACTION * len(ordered)))
        if len(remaining := ordered[trimmed_count:-trimmed_count]):
            ratio = max(ratio, remaining[-1] / remaining[0])
    return float(ratio)
