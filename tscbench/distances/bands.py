"""The band of a cost matrix that a warping path may use: a Sakoe-Chiba window or an Itakura parallelogram."""

import math
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import Field

from tscbench.distances.base import Distance
from tscbench.distances.kernels.unequal_lengths import compute_window_bounds, transpose_bounds
from tscbench.errors import InputError
from tscbench.utils.arrays import Indices

Fraction = Annotated[float, Field(ge=0, le=1)]
Bounds = tuple[Indices, Indices]  # each row's first column, and its last column plus 1


@dataclass(frozen=True)
class BandedDistance(Distance):
    """A distance with aeon's two path constraints. `itakura_max_slope` takes precedence over `window`."""

    window: Fraction | None = None
    itakura_max_slope: Fraction | None = field(default=None, kw_only=True)

    def get_radius(self, length: int) -> int:
        """Return the largest |i − j| that the window allows between two series of `length` points."""
        has_window = self.window is not None and self.itakura_max_slope is None
        return int(self.window * length) if has_window else length  # type: ignore[operator]

    def estimate_pair_cost(self, shape: tuple[int, ...]) -> float:
        return shape[1] * shape[2] * min(2 * self.get_radius(shape[2]) + 8, shape[2])

    def compute_bounds(self, n_rows: int, n_columns: int, transposed: bool = False) -> Bounds:
        """Return the band for d(x, y), where x indexes the rows, or the columns if `transposed`."""
        if self.itakura_max_slope is not None:
            if transposed:
                return transpose_bounds(*self.compute_bounds(n_columns, n_rows), n_rows)
            return _compute_itakura_bounds(n_rows, n_columns, self.itakura_max_slope)
        if n_rows == n_columns or self.window is None:
            radius, rows = self.get_radius(max(n_rows, n_columns)), np.arange(n_rows)
            return np.maximum(rows - radius, 0), np.minimum(rows + radius + 1, n_columns)
        if n_rows < n_columns:
            return transpose_bounds(*self.compute_bounds(n_columns, n_rows), n_rows)
        return compute_window_bounds(n_rows, n_columns, float(self.window))


def _compute_itakura_bounds(n_rows: int, n_columns: int, relative_slope: float) -> Bounds:
    """Compute aeon's parallelogram, with its rounding. The slope is a fraction of the shorter length."""
    min_length = min(n_rows, n_columns)
    slope = math.floor(relative_slope * min_length)
    if min_length < 3 or slope < 1:
        raise InputError(
            f"itakura_max_slope={relative_slope} allows no path for series of {min_length} points; the "
            "length must be at least 3, and itakura_max_slope × length at least 1"
        )
    max_slope = max(slope * ((n_columns - 1) / (n_rows - 2)), 1.0)
    min_slope = min(1 / slope * ((n_columns - 2) / (n_rows - 1)), 1.0)
    from_first, from_last = np.arange(n_rows), np.arange(1 - n_rows, 1)
    starts = np.ceil(np.maximum(min_slope * from_first, max_slope * from_last + n_columns - 1).round(2))
    stops = np.floor(np.minimum(max_slope * from_first + 1, min_slope * from_last + n_columns).round(2))
    if max_slope == 1:  # the parallelogram degenerates to a line
        stops = np.append(starts[1:], stops[-1]) if n_columns > n_rows else starts + 1
    starts = starts.clip(0, n_columns)
    return starts.astype(np.int64), stops.clip(starts, n_columns).astype(np.int64)
