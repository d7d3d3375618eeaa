"""Bands and distances for series of unequal length.

Series of similar length share a vector. The kernel computes the union of the lanes' bands, and a wrapper
around the recurrence masks each lane to its own band and length.
"""

from typing import Any, NamedTuple

import numpy as np

from tscbench.distances.kernels.batch import allocate_aligned
from tscbench.distances.kernels.dynamic_programming import (
    BLOCK_ROWS,
    Band,
    SeriesPair,
    fill_cost_matrix,
    get_row_buffer_size,
)
from tscbench.distances.kernels.recurrences import Recurrence, compute_entry, get_skip_cost
from tscbench.distances.kernels.simd import (
    Lanes,
    Pointer,
    Width,
    advance,
    get_lane_pointer,
    get_pointer,
    inline,
    keep_alive,
    load,
    load_invariant,
    select_negative,
    store,
)
from tscbench.utils.arrays import Floats, Indices
from tscbench.utils.compilation import compiled

N_MASK_TERMS = 2
_PADDING_BOUND = -1.0  # both row bounds of a column past the end of its series


class RaggedSeries(NamedTuple):
    """One part of each series in a collection, concatenated along time."""

    terms: Floats  # time × terms: `N_MASK_TERMS` copies of the time index, then the recurrence's terms
    offsets: Indices  # series i is `terms[offsets[i] : offsets[i + 1]]`
    thresholds: Floats


class Masked(NamedTuple):
    """A recurrence with a separate band and length in each lane.

    The mask terms of `y` are exclusive bounds on the column's rows. A column past the end of the series
    copies its left neighbour, which carries the lane's result to the last column.
    """

    recurrence: Recurrence
    outside_value: float

    def get_skip_cost(self, terms: Pointer) -> Lanes:
        return get_skip_cost(self.recurrence, advance(terms, N_MASK_TERMS))

    def compute_entry(
        self, x: Pointer, y: Pointer, lag_cost: Any, threshold: Any, diagonal: Any, up: Any, left: Any
    ) -> Lanes:
        row, lower, upper = load_invariant(x, 0), load(y, 0), load(y, 1)
        x_terms, y_terms = advance(x, N_MASK_TERMS), advance(y, N_MASK_TERMS)
        value = compute_entry(self.recurrence, x_terms, y_terms, lag_cost, threshold, diagonal, up, left)
        masked_value = select_negative(upper, left, self.outside_value)
        return select_negative((row - lower) * (upper - row), masked_value, value)


@compiled
def compute_window_bounds(n_rows: int, n_columns: int, window: float) -> tuple[Indices, Indices]:
    """Return each row's start and stop column in aeon's Sakoe-Chiba band, for `n_rows` >= `n_columns`."""
    radius, n_samples = int(window * n_columns), n_rows + 1
    starts, stops = np.full(n_rows, n_columns), np.zeros(n_rows, np.int64)
    for sample in range(n_samples):  # points along the line between the two corners
        row, column = int(sample / n_samples * n_rows), int(sample / n_samples * n_columns)
        starts[row] = min(starts[row], max(column - radius, 0))
        stops[row] = min(column + radius + 1, n_columns)
    return starts, stops


@compiled
def transpose_bounds(starts: Indices, stops: Indices, n_columns: int) -> tuple[Indices, Indices]:
    """Convert each row's column range into each column's row range."""
    first_rows, stop_rows = np.empty(n_columns, np.int64), np.empty(n_columns, np.int64)
    first_row = stop_row = 0
    for column in range(n_columns):
        while first_row < len(stops) and stops[first_row] <= column:
            first_row += 1
        while stop_row < len(starts) and starts[stop_row] <= column:
            stop_row += 1
        first_rows[column], stop_rows[column] = first_row, stop_row
    return first_rows, stop_rows


@compiled(nogil=True, error_model="numpy")
def compute_ragged_last_entries(
    recurrence: Masked,
    width: Width,
    collection: RaggedSeries,
    x_index: int,
    y_indices: Indices,
    window: float,
    lag_costs: Floats,
) -> Floats:
    """Return the last entry of the cost matrix of series `x_index` with each series in `y_indices`.

    No series in `y_indices` may be longer than series `x_index`. Sorting them by length minimises padding.
    """
    offsets, n_terms, n_lanes = collection.offsets, collection.terms.shape[1], len(width)
    n_rows = offsets[x_index + 1] - offsets[x_index]
    x = advance(get_pointer(collection.terms), offsets[x_index] * n_terms)
    last_entries, thresholds = np.empty(len(y_indices) + n_lanes), np.empty(n_lanes)
    y_buffer = allocate_aligned(n_rows * n_terms * n_lanes)
    row_buffer = allocate_aligned(get_row_buffer_size(n_rows) * n_lanes)
    y, row = get_lane_pointer(y_buffer, width), get_lane_pointer(row_buffer, width)
    starts, stops = np.empty(n_rows + BLOCK_ROWS, np.int64), np.empty(n_rows + BLOCK_ROWS, np.int64)
    band = Band(starts, stops, recurrence.outside_value, lag_costs, 0.0, 0, n_rows - 1)
    middle_lag_cost = advance(get_pointer(lag_costs), len(lag_costs) // 2)
    for first in range(0, len(y_indices), n_lanes):
        starts[:], stops[:] = n_rows, 0
        for lane in range(n_lanes):
            y_index = y_indices[min(first + lane, len(y_indices) - 1)]
            thresholds[lane] = max(collection.thresholds[x_index], collection.thresholds[y_index])
            target = advance(get_pointer(y_buffer), lane)
            _pack_lane(collection, y_index, n_rows, window, target, n_lanes, band)
        threshold = load(get_lane_pointer(thresholds, width), 0)
        pair = SeriesPair(x, y, 1, n_rows, stops[-1], n_terms, middle_lag_cost, threshold)
        last_entry = fill_cost_matrix(recurrence, width, pair, band, n_rows, None, row, None, None, None)
        store(get_lane_pointer(last_entries, width), first // n_lanes, last_entry)
    keep_alive(y_buffer, row_buffer)
    return last_entries[: len(y_indices)]


@inline
def _pack_lane(
    collection: RaggedSeries,
    index: int,
    n_rows: int,
    window: float,
    target: Pointer,
    n_lanes: int,
    band: Band,
) -> None:
    """Write series `index` and its mask into one lane, and widen `band` to include the series' band."""
    n_terms, length = collection.terms.shape[1], collection.offsets[index + 1] - collection.offsets[index]
    source = advance(get_pointer(collection.terms), collection.offsets[index] * n_terms)
    for position in range(length * n_terms):
        target[position * n_lanes] = source[position]
    starts, stops = compute_window_bounds(n_rows, length, window)
    first_rows, stop_rows = transpose_bounds(starts, stops, length)
    for j in range(n_rows):
        # Half-integer bounds never equal a row index, so the mask's product is never a signed zero.
        target[j * n_terms * n_lanes] = first_rows[j] - 0.5 if j < length else _PADDING_BOUND
        target[(j * n_terms + 1) * n_lanes] = stop_rows[j] - 0.5 if j < length else _PADDING_BOUND
    for i in range(len(band.starts)):
        band.starts[i] = min(band.starts[i], starts[min(i, n_rows - 1)])
        band.stops[i] = max(band.stops[i], stops[min(i, n_rows - 1)])
