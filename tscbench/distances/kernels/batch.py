"""Packing collections of equal-length series into lanes, and the distances between all their pairs."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from tscbench.distances.kernels.dynamic_programming import (
    Band,
    SeriesPair,
    compute_diagonal_cost,
    compute_radius,
    fill_cost_matrix,
    get_row_buffer_size,
)
from tscbench.distances.kernels.recurrences import Recurrence, precompute_terms
from tscbench.distances.kernels.simd import (
    INLINE_OPTIONS,
    Width,
    advance,
    get_lane_pointer,
    get_pointer,
    inline,
    keep_alive,
    load,
    maximum,
    minimum,
    store,
)
from tscbench.utils.arrays import Floats
from tscbench.utils.compilation import compiled

# Indices into `PackedSeries.limits`. A distance above its column's upper bound may be overestimated.
THRESHOLD, UPPER_BOUND = range(2)


class PackedSeries(NamedTuple):
    """A recurrence's terms for a collection, in groups with one series per lane.

    The collection that indexes the rows has one lane. A part is a subset of the channels that is aligned
    separately, and the distance is the sum over the parts.
    """

    terms: Floats  # groups × parts × time × terms × lanes
    limits: Floats  # groups × (THRESHOLD, UPPER_BOUND) × lanes


@inline
def select_pair(
    width: Width,
    rows: PackedSeries,
    series: int,
    columns: PackedSeries,
    group: int,
    part_range: tuple[int, int],
    band: Band,
) -> SeriesPair:
    """Pair one series of `rows` with one group of `columns`, for the parts in `part_range`."""
    _, n_parts, n_rows, n_terms, _ = rows.terms.shape
    n_columns, limits = columns.terms.shape[2], advance(get_lane_pointer(columns.limits, width), 2 * group)
    first_part, stop_part = part_range
    return SeriesPair(
        advance(get_pointer(rows.terms), (series * n_parts + first_part) * n_rows * n_terms),
        advance(get_lane_pointer(columns.terms, width), (group * n_parts + first_part) * n_columns * n_terms),
        stop_part - first_part,
        n_rows,
        n_columns,
        n_terms,
        advance(get_pointer(band.lag_costs), len(band.lag_costs) // 2),
        maximum(rows.limits[series, THRESHOLD, 0], load(limits, THRESHOLD)),
    )


def _select_optional(flag: Any, value: Any) -> Any:
    """Return None if `flag` is None, and otherwise `value`, decided at compile time."""
    raise TypeError("_select_optional runs only in compiled code")


overload(_select_optional, strict=False, jit_options=INLINE_OPTIONS)(
    lambda flag, value: (lambda flag, value: None) if flag == types.none else (lambda flag, value: value)
)


@compiled(nogil=True, error_model="numpy")
def compute_last_entries(
    recurrence: Recurrence,
    width: Width,
    rows: PackedSeries,
    columns: PackedSeries,
    band: Band,
    upper_only: bool,
    is_bounded: Literal[True] | None,
) -> Floats:
    """Return the last entry of each pair's cost matrix, summed over parts, as rows × (groups · lanes).

    `is_bounded` enables shrinking the band, which pays only under tight upper bounds. None instead of False
    removes that code, which would slow the inner loop by up to a fifth.
    """
    n_series, n_parts = rows.terms.shape[:2]
    n_groups, _, n_columns = columns.terms.shape[:3]
    last_entries = np.zeros((n_series, n_groups * len(width)))
    row_buffer = allocate_aligned(get_row_buffer_size(n_columns) * len(width))
    row, totals = get_lane_pointer(row_buffer, width), get_lane_pointer(last_entries, width)
    for part in range(n_parts):
        for group in range(n_groups):
            upper_bound = load(get_lane_pointer(columns.limits, width), 2 * group + UPPER_BOUND)
            for series in range(min(n_series, (group + 1) * len(width)) if upper_only else n_series):
                pair = select_pair(width, rows, series, columns, group, (part, part + 1), band)
                bound = minimum(upper_bound, compute_diagonal_cost(recurrence, width, pair, band))
                radius = compute_radius(width, bound, band, 2 * (pair.n_rows + pair.n_columns))
                shrinking_bound = _select_optional(is_bounded, bound)
                last_entry = fill_cost_matrix(
                    recurrence, width, pair, band, radius, shrinking_bound, row, None, None, None
                )
                store(totals, series * n_groups + group, load(totals, series * n_groups + group) + last_entry)
    keep_alive(row_buffer)
    return last_entries


@compiled(nogil=True)
def pack_terms(recurrence: Recurrence, X: Floats, n_lanes: int) -> tuple[Floats, Floats]:
    """Return the fields of `PackedSeries` for `X`, which is series × parts × channels × time.

    The last series fills any unused lanes.
    """
    n_series, n_parts, n_channels, length = X.shape
    n_groups = -(-n_series // n_lanes)
    n_terms = precompute_terms(recurrence, np.zeros((n_channels, 1)))[0].size
    packed = allocate_aligned(n_groups * n_parts * length * n_terms * n_lanes)
    limits = np.empty((n_groups, 2, n_lanes))
    for series in range(n_groups * n_lanes):
        group, lane = divmod(series, n_lanes)
        for part in range(n_parts):
            terms, threshold = precompute_terms(recurrence, X[min(series, n_series - 1), part])
            limits[group, THRESHOLD, lane], limits[group, UPPER_BOUND, lane] = threshold, np.inf
            target = advance(get_pointer(packed), (group * n_parts + part) * terms.size * n_lanes + lane)
            for index in range(terms.size):
                target[index * n_lanes] = get_pointer(terms)[index]
            keep_alive(terms)
    return packed.reshape(n_groups, n_parts, length, n_terms, n_lanes), limits


@compiled
def allocate_aligned(size: int) -> Floats:
    """Return zeros that start on a 64-byte boundary, so that no vector crosses a cache line."""
    unaligned = np.zeros(size + 8)
    offset = (64 - np.int64(unaligned.ctypes.data) % 64) // 8
    return unaligned[offset : offset + size]


def pack_lanes(values: Floats, n_lanes: int) -> Floats:
    """Split axis 0 into groups, with the lanes as a new last axis. The last element fills unused lanes."""
    return _interleave_rows(values.reshape(len(values), -1), n_lanes).reshape(-1, *values.shape[1:], n_lanes)


@compiled(nogil=True)
def _interleave_rows(rows: Floats, n_lanes: int) -> Floats:
    n_rows, row_size = rows.shape
    n_groups = -(-n_rows // n_lanes)
    interleaved = allocate_aligned(n_groups * row_size * n_lanes)
    for group in range(n_groups):
        for lane in range(n_lanes):
            source = advance(get_pointer(rows), min(group * n_lanes + lane, n_rows - 1) * row_size)
            target = advance(get_pointer(interleaved), group * row_size * n_lanes + lane)
            for index in range(row_size):
                target[index * n_lanes] = source[index]
    return interleaved
