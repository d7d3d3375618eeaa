"""The dynamic programme behind every elastic distance and alignment path.

A series x indexes the rows of the cost matrix, and each lane has a series y that indexes its columns. A row
block of four rows advances one column at a time, so that most neighbours stay in registers. Only one row of
the matrix is stored.

If every non-diagonal step (a *warp*) has a minimum cost, an upper bound on the distance limits how far the
best path can be from the diagonal. Entries beyond that radius are pruned.

A single pair can use all lanes by *staggering* them: each lane computes the row block below that of the
previous lane, `LANE_DELAY` columns behind it, so that the lanes form an anti-diagonal wavefront.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from tscbench.distances.kernels.recurrences import Recurrence, compute_entry, get_skip_cost
from tscbench.distances.kernels.simd import (
    INLINE_OPTIONS,
    Lanes,
    Pointer,
    Width,
    advance,
    broadcast,
    extract_lane,
    get_pointer,
    inline,
    load,
    minimum,
    select_less,
    shift_in,
    store,
    store_less_mask,
)
from tscbench.utils.arrays import Floats, Indices

BLOCK_ROWS = 4
LANE_DELAY = 5  # with a smaller delay, a lane would stall on the previous lane's result
_LEFT_PADDING = 8 * LANE_DELAY  # how far the last staggered lane can be to the left of column 0
COLUMN_BYTES = 2 * BLOCK_ROWS  # of a row block's traceback: two bytes per entry, each with a bit per lane
_PRUNING_INTERVAL = 8 * BLOCK_ROWS  # rows
_ROUNDING_FACTOR = 1 + 1e-9


class Band(NamedTuple):
    """The entries of a cost matrix to compute: row i has the columns `starts[i]` to `stops[i] - 1`.

    Both arrays are non-decreasing, and repeat their last value for one more row block.
    """

    starts: Indices
    stops: Indices
    outside_value: float  # of the entries outside the band
    lag_costs: Floats  # the cost for entry (i, j) is at offset j − i from the middle
    min_warp_cost: float  # a lower bound on the cost of a non-diagonal step; 0 disables pruning
    block_bytes: int  # the traceback size of one row block
    last_row: int  # the index of the last time point of x


class SeriesPair(NamedTuple):
    """The inputs of one cost matrix. `x` and `y` point to parts × time × terms, as in `PackedSeries`."""

    x: Pointer
    y: Pointer
    n_parts: int
    n_rows: int
    n_columns: int
    n_terms: int
    lag_costs: Pointer  # to the middle of `Band.lag_costs`
    threshold: Lanes


def _record_entry(output: Pointer, index: int, value: Lanes, diagonal: Lanes, up: Lanes, left: Lanes) -> None:
    """Store the entry's direction if `output` points to bytes, or accumulate its value if to lanes."""
    raise TypeError("_record_entry runs only in compiled code")


@overload(_record_entry, strict=False, jit_options=INLINE_OPTIONS)
def _select_recorder(output: Any, index: Any, value: Any, diagonal: Any, up: Any, left: Any) -> Any:
    def store_direction(output: Pointer, index: int, value: Any, diagonal: Any, up: Any, left: Any) -> None:
        # The direction is the cheapest neighbour. Ties prefer the diagonal, then the left.
        store_less_mask(output, 2 * index, left, diagonal)
        store_less_mask(output, 2 * index + 1, up, minimum(diagonal, left))

    def add_value(output: Pointer, index: int, value: Any, diagonal: Any, up: Any, left: Any) -> None:
        store(output, index, load(output, index) + value)

    if output == types.none:
        return lambda output, index, value, diagonal, up, left: None
    return store_direction if output.dtype == types.uint8 else add_value


@inline
def _fill_entry(inputs: Any, k: int, j: int, diagonal: Lanes, up: Lanes, left: Lanes) -> Lanes:
    """Compute and record the entry in row k of the row block and column j."""
    recurrence, x_rows, y, n_terms, lag_costs, threshold, output = inputs
    y_terms, lag_cost = advance(y, j * n_terms), load(lag_costs, j - k)
    value = compute_entry(recurrence, x_rows[k], y_terms, lag_cost, threshold, diagonal, up, left)
    _record_entry(output, BLOCK_ROWS * j + k, value, diagonal, up, left)
    return value


@inline
def _store_bottom_entry(width: Width, row: Pointer, carry_row: Pointer | None, j: int, value: Lanes) -> None:
    """Store an entry of a row block's bottom row where the next row block will read it."""
    if carry_row is None:
        store(row, j, value)
    else:  # the next row block is in the next lane; `carry_row` links the last lane to the first
        store(row, j + LANE_DELAY, shift_in(carry_row[j + LANE_DELAY], value))
        carry_row[j - LANE_DELAY * (len(width) - 1)] = extract_lane(value, len(width) - 1)


@inline
def _fill_row_block(inputs: Any, bounds: Any, row: Pointer, carry_row: Pointer | None) -> Any:
    """Fill four rows and return their last entries. `row[j + 1]` holds the entry above column j."""
    width, starts, stops, min_column, max_stop, left_border, outside = bounds
    j, outer_stop = max(starts[0], min_column), min(stops[3], max_stop)
    inner_start, inner_stop = max(starts[3], min_column), min(stops[0], max_stop)
    if carry_row is not None:
        for column in range(j - LANE_DELAY, j):
            _store_bottom_entry(width, row, carry_row, column, outside)
    diagonal = load(row, j)
    a, b, c, d = left_border if j == 0 else (outside, outside, outside, outside)
    _store_bottom_entry(width, row, carry_row, j, d)
    while j < outer_stop:
        if inner_start <= j < inner_stop:  # all four rows are inside the band
            while j < inner_stop:
                up = load(row, j + 1)
                new_a = _fill_entry(inputs, 0, j, diagonal, up, a)
                new_b = _fill_entry(inputs, 1, j, a, new_a, b)
                new_c = _fill_entry(inputs, 2, j, b, new_b, c)
                d = _fill_entry(inputs, 3, j, c, new_c, d)
                diagonal, a, b, c = up, new_a, new_b, new_c
                j += 1
                _store_bottom_entry(width, row, carry_row, j, d)
        elif carry_row is None:  # with staggered lanes, all four rows have the same bounds
            up = load(row, j + 1)
            new_a = _fill_entry(inputs, 0, j, diagonal, up, a) if j < stops[0] else outside
            new_b = _fill_entry(inputs, 1, j, a, new_a, b) if starts[1] <= j < stops[1] else outside
            new_c = _fill_entry(inputs, 2, j, b, new_b, c) if starts[2] <= j < stops[2] else outside
            new_d = _fill_entry(inputs, 3, j, c, new_c, d) if starts[3] <= j else outside
            diagonal, a, b, c, d = up, new_a, new_b, new_c, new_d
            j += 1
            store(row, j, d)
    return a, b, c, d


class _SumOfParts(NamedTuple):
    """A recurrence that reads back the sum of the parts' cost matrices, on which aeon traces one path."""

    unused: None

    def compute_entry(
        self, x: Pointer, y: Pointer, lag_cost: Any, threshold: Any, diagonal: Any, up: Any, left: Any
    ) -> Lanes:
        return load(y, x)  # `x` is the row's index in its block


@inline
def get_row_buffer_size(n_columns: int) -> int:
    """Return the number of vectors in one stored row, including its padding."""
    return _LEFT_PADDING + n_columns + 1 + LANE_DELAY


@inline
def fill_cost_matrix(
    recurrence: Recurrence,
    width: Width,
    pair: SeriesPair,
    band: Band,
    radius: int,
    cost_bound: Lanes | None,
    row_buffers: Pointer,
    carry_rows: Any,
    traceback: Any,
    part_sums: Any,
) -> Lanes:
    """Compute at least the band's entries within `radius` of the diagonal, and return the last entry.

    With a `cost_bound`, the radius shrinks as the paths use it up. An entry is then exact if its value, plus
    the warps back to the diagonal, is within the bound. Any other entry may be overestimated.

    `row_buffers` holds one stored row, plus one per part if there are several parts. The other pointers are
    None unless needed: `carry_rows` (as many scalars) staggers the lanes, `traceback` receives the
    directions, and `part_sums` (one row block) accumulates several parts.
    """
    starts, stops = get_pointer(band.starts), get_pointer(band.stops)
    outside = broadcast(band.outside_value, width)
    row_size, n_rows, n_terms = get_row_buffer_size(pair.n_columns), pair.n_rows, pair.n_terms
    blocks_per_pass = 1 if carry_rows is None else len(width)
    for buffer in range(1 if part_sums is None else 1 + pair.n_parts):
        if carry_rows is None:
            top = broadcast(0.0, width)
            store(row_buffers, buffer * row_size, top)
            for j in range(pair.n_columns):
                top = (
                    top + get_skip_cost(recurrence, advance(pair.y, j * n_terms)) if j < stops[0] else outside
                )
                store(row_buffers, buffer * row_size + j + 1, top)
        else:  # staggering supports only infinite borders
            for j in range(row_size):
                carry_rows[buffer * row_size + j] = 0.0 if j == _LEFT_PADDING else np.inf
    last_entries, carry_row = (outside, outside, outside, outside), advance(carry_rows, _LEFT_PADDING)
    border_above, can_shrink = broadcast(0.0, width), band.min_warp_cost > 0 and pair.n_parts == 1
    for i in range(0, n_rows, BLOCK_ROWS):
        # The radius shrinks about linearly, so a scan is useless while it would still span the matrix.
        is_scan_due = i > 0 and i % _PRUNING_INTERVAL == 0 and radius * (n_rows - i) < 0.6 * n_rows**2
        if cost_bound is not None and can_shrink and is_scan_due:
            radius = _shrink_radius(width, band, row_buffers, i, radius, cost_bound)
            if radius == 0:
                return outside
        x_rows = _get_row_pointers(pair.x, i, n_rows, n_terms)
        left_border = _compute_left_border(recurrence, border_above, x_rows)
        border_above = left_border[-1]
        top_row = i * blocks_per_pass
        min_column = top_row - radius
        max_stop = top_row + radius + BLOCK_ROWS + (BLOCK_ROWS + LANE_DELAY) * (blocks_per_pass - 1)
        bounds = (width, advance(starts, i), advance(stops, i), min_column, max_stop, left_border, outside)
        lag_costs = advance(pair.lag_costs, -top_row)
        directions = advance(traceback, i // BLOCK_ROWS * band.block_bytes - starts[i] * COLUMN_BYTES)
        if part_sums is None:
            inputs = (recurrence, x_rows, pair.y, n_terms, lag_costs, pair.threshold, directions)
            last_entries = _fill_row_block(inputs, bounds, row_buffers, carry_row)
        else:
            first_column, stop_column = max(starts[i], min_column), min(stops[i + 3], max_stop)
            for index in range(BLOCK_ROWS * first_column, BLOCK_ROWS * stop_column):
                store(part_sums, index, broadcast(0.0, width))
            for part in range(pair.n_parts):
                x_rows = _get_row_pointers(advance(pair.x, part * n_rows * n_terms), i, n_rows, n_terms)
                y, offset = advance(pair.y, part * pair.n_columns * n_terms), (part + 1) * row_size
                part_inputs = (recurrence, x_rows, y, n_terms, lag_costs, pair.threshold, part_sums)
                _fill_row_block(part_inputs, bounds, advance(row_buffers, offset), advance(carry_row, offset))
            reader = _SumOfParts(None)
            sum_inputs = (reader, (0, 1, 2, 3), part_sums, BLOCK_ROWS, lag_costs, pair.threshold, directions)
            last_entries = _fill_row_block(sum_inputs, bounds, row_buffers, carry_row)
    return last_entries[band.last_row % BLOCK_ROWS]


@inline
def _compute_left_border(recurrence: Recurrence, above: Lanes, x_rows: Any) -> tuple[Lanes, ...]:
    """Continue the cumulative skip cost `above` through the four rows of a row block."""
    a = above + get_skip_cost(recurrence, x_rows[0])
    b = a + get_skip_cost(recurrence, x_rows[1])
    c = b + get_skip_cost(recurrence, x_rows[2])
    return a, b, c, c + get_skip_cost(recurrence, x_rows[3])


@inline
def _get_row_pointers(x: Pointer, i: int, n_rows: int, n_terms: int) -> tuple[Pointer, ...]:
    """Return pointers to the terms of rows i to i + 3, repeating the last row past the end."""
    return (
        advance(x, i * n_terms),
        advance(x, min(i + 1, n_rows - 1) * n_terms),
        advance(x, min(i + 2, n_rows - 1) * n_terms),
        advance(x, min(i + 3, n_rows - 1) * n_terms),
    )


@inline
def compute_diagonal_cost(recurrence: Recurrence, width: Width, pair: SeriesPair, band: Band) -> Lanes:
    """Return the cost of the diagonal path, an upper bound on the distance; or infinity without pruning."""
    cost, zero, infinity = broadcast(0.0, width), broadcast(0.0, width), broadcast(np.inf, width)
    if band.min_warp_cost == 0:
        return infinity
    for part in range(pair.n_parts):
        for t in range(pair.n_rows):
            x = advance(pair.x, (part * pair.n_rows + t) * pair.n_terms)
            y = advance(pair.y, (part * pair.n_columns + t) * pair.n_terms)
            lag_cost = load(pair.lag_costs, 0)
            cost = cost + compute_entry(recurrence, x, y, lag_cost, pair.threshold, zero, infinity, infinity)
    return cost


@inline
def compute_radius(width: Width, budget: Lanes, band: Band, max_radius: int) -> int:
    """Return how far a path in any lane can leave the diagonal and return within `budget`; 0 if none."""
    radius = 0.0
    for lane in range(len(width)):
        radius = max(radius, extract_lane(budget, lane) / (2 * band.min_warp_cost) + 1.5)  # with a margin
    return int(radius) if radius < max_radius else max_radius


@inline
def _shrink_radius(width: Width, band: Band, row: Pointer, i: int, radius: int, cost_bound: Lanes) -> int:
    """Return the radius for rows from `i`, from the entries of row i − 1 that are within the bound."""
    spent, cost_bound = broadcast(np.inf, width), cost_bound * _ROUNDING_FACTOR + band.min_warp_cost
    stop = min(band.stops[i - 1], i + radius)
    for j in range(max(band.starts[i - 1], i - 1 - radius), stop):
        value, warp_cost = load(row, j + 1), band.min_warp_cost * abs(j - i + 1)
        spent = minimum(spent, select_less(value + warp_cost, cost_bound, value - warp_cost, np.inf))
    radius = compute_radius(width, cost_bound - spent, band, radius)
    for j in range(i + radius + BLOCK_ROWS, stop):  # later row blocks must not read these as their top row
        store(row, j + 1, broadcast(band.outside_value, width))
    return radius
