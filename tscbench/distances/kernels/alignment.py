"""Alignment paths between a centre, which indexes the rows, and series of the same length.

No cost matrix is stored. Each entry writes two bits, which identify its cheapest neighbour, to a traceback
buffer, and a path follows those bits backwards. All sums are accumulated in aeon's order.

That path is not always the optimal one, so the distance does not bound the entries that it needs. The kernels
therefore prune with a guessed cost bound, and then verify that every neighbour of the path that could have
been cheaper was exact. If not, they repeat the alignment with twice the distance, which is always safe.
"""

from typing import Any, NamedTuple

import numpy as np

from tscbench.distances.kernels.batch import PackedSeries, allocate_aligned, pack_terms, select_pair
from tscbench.distances.kernels.dynamic_programming import (
    BLOCK_ROWS,
    COLUMN_BYTES,
    LANE_DELAY,
    Band,
    SeriesPair,
    compute_diagonal_cost,
    compute_radius,
    fill_cost_matrix,
    get_row_buffer_size,
)
from tscbench.distances.kernels.recurrences import (
    Recurrence,
    TermsAndThreshold,
    compute_entry,
    precompute_terms,
)
from tscbench.distances.kernels.simd import (
    Lanes,
    Pointer,
    Width,
    advance,
    broadcast,
    extract_lane,
    get_lane_pointer,
    get_pointer,
    inline,
    keep_alive,
    load,
    maximum,
    minimum,
    select_less,
    shift_in,
    store,
)
from tscbench.utils.arrays import Floats, Indices
from tscbench.utils.compilation import compiled

Path = tuple[Pointer, Pointer, int]  # the rows and columns of its entries, from last to first; its length

_BOUND_MARGIN = 3  # warps; covers rounding, and a neighbour's greater distance from the diagonal
FIRST_GUESS_FACTOR = 1.15  # from the distance, or an upper bound on it, to the first guess
_GUESS_FACTOR = 1.05  # from a path's required bound to the guess for the next, slightly different centre


class TracebackLayout(NamedTuple):
    band: Band
    n_bytes: int
    row_bit_offsets: Indices  # the bit offset that column 0 of each row would have


class AlignedSums(NamedTuple):
    """For each time point of a centre, the sum and the number of the points aligned with it."""

    sums: Floats  # series × channels × time, or 1 × channels × time to accumulate all series
    counts: Indices  # time


class Windowed(NamedTuple):
    """A recurrence that is infinite where `lag_cost` is, which applies a window to staggered lanes."""

    recurrence: Recurrence

    def precompute_terms(self, series: Floats) -> TermsAndThreshold:
        return precompute_terms(self.recurrence, series)

    def compute_entry(
        self, x: Pointer, y: Pointer, lag_cost: Any, threshold: Any, diagonal: Any, up: Any, left: Any
    ) -> Lanes:
        value = compute_entry(self.recurrence, x, y, lag_cost, threshold, diagonal, up, left)
        return select_less(lag_cost, np.inf, value, np.inf)


@inline
def trace_path(
    layout: TracebackLayout, traceback: Pointer, lane: int, rows: Pointer, columns: Pointer
) -> int:
    """Write the path's entries to `rows` and `columns`, from last to first, and return their number."""
    row_bit_offsets, path_length = get_pointer(layout.row_bit_offsets), 0
    i = j = len(layout.row_bit_offsets) - 1
    while i > 0 and j > 0:
        rows[path_length], columns[path_length] = i, j
        path_length += 1
        bit = row_bit_offsets[i] + 8 * COLUMN_BYTES * j + lane
        if traceback[(bit >> 3) + 1] >> (bit & 7) & 1:
            i -= 1
        elif traceback[bit >> 3] >> (bit & 7) & 1:
            j -= 1
        else:
            i, j = i - 1, j - 1
    for step in range(i + j + 1):  # along the first row or column
        rows[path_length + step], columns[path_length + step] = max(i - step, 0), max(j - step, 0)
    return path_length + i + j + 1


@inline
def _compute_required_bound(
    recurrence: Recurrence, width: Width, pair: SeriesPair, band: Band, path: Path, last_entry: Lanes
) -> Lanes:
    """Return a cost bound under which `path` is exact. Only the lane of `path` is meaningful.

    An entry exceeds its cheapest neighbour by at least its cheapest step, so subtracting those steps from
    `last_entry` bounds the values along the path.
    """
    (rows, columns, path_length), zero = path, broadcast(0.0, width)
    value = required = last_entry
    for step in range(path_length):
        i, j = rows[step], columns[step]
        required = maximum(required, value + band.min_warp_cost * abs(i - j))
        x, y = advance(pair.x, i * pair.n_terms), advance(pair.y, j * pair.n_terms)
        value = value - compute_entry(
            recurrence, x, y, load(pair.lag_costs, j - i), pair.threshold, zero, zero, zero
        )
    return required + _BOUND_MARGIN * band.min_warp_cost


@inline
def _convert_derivative_path(path_length: int, length: int, rows: Pointer, columns: Pointer) -> int:
    """Map derivative indices to time points, add the two pairs of end points, and return the new length."""
    for step in range(path_length):
        rows[step] += 1
        columns[step] += 1
    rows[path_length] = columns[path_length] = 0
    rows[path_length + 1] = columns[path_length + 1] = length - 1
    return path_length + 2


@inline
def accumulate_path(X: Floats, series: int, path: Path, zeros: Pointer, output: AlignedSums) -> None:
    """Add `X[series]` to `output` along `path`. `zeros` is scratch space, which is zeroed again on return."""
    (_, n_channels, length), (rows, columns, path_length) = X.shape, path
    for step in range(path_length):
        get_pointer(output.counts)[rows[step]] += 1
    output_row = min(series, len(output.sums) - 1)
    for channel in range(n_channels):
        values = advance(get_pointer(X), (series * n_channels + channel) * length)
        sums = advance(get_pointer(output.sums), (output_row * n_channels + channel) * length)
        for step in range(path_length - 1, -1, -1):
            zeros[rows[step]] += values[columns[step]]
        for t in range(length):
            sums[t] += zeros[t]
            zeros[t] = 0.0


@compiled(nogil=True, error_model="numpy")
def align_to_centre(
    recurrence: Recurrence,
    width: Width,
    centre: Floats,
    X: Floats,
    packed_X: PackedSeries,
    layout: TracebackLayout,
    part_sum_buffer: Floats | None,
    guesses: Floats,
    output: AlignedSums,
) -> Floats:
    """Align each series of `X` with `centre`, accumulate into `output`, and return the last entries.

    `guesses` has a guessed cost bound, or infinity, per lane of `packed_X`. It is updated in place.
    """
    (n_series, _, length), n_parts, band = X.shape, centre.shape[1], layout.band
    packed_centre = PackedSeries(*pack_terms(recurrence, centre, np.int64(1)))
    row_buffers = allocate_aligned((n_parts + 1) * get_row_buffer_size(length) * len(width))
    traceback_buffer, path_buffer = np.empty(layout.n_bytes, np.uint8), np.empty(4 * length, np.int64)
    stored_rows, part_sums = get_lane_pointer(row_buffers, width), get_lane_pointer(part_sum_buffer, width)
    traceback, margin = get_pointer(traceback_buffer), _BOUND_MARGIN * band.min_warp_cost
    can_guess = n_parts == 1 and margin > 0
    rows, columns = get_pointer(path_buffer), advance(get_pointer(path_buffer), 2 * length)
    last_entries, scratch = np.empty(n_series + len(width)), np.zeros(length)
    for series in range(n_series):
        group, lane = divmod(series, len(width))
        needs_fill = lane == 0
        if needs_fill:
            pair = select_pair(width, packed_centre, 0, packed_X, group, (0, n_parts), band)
            diagonal_cost, is_safe = compute_diagonal_cost(recurrence, width, pair, band), not can_guess
            guess = load(get_lane_pointer(guesses, width), group)
            guess = select_less(guess, np.inf, guess, FIRST_GUESS_FACTOR * diagonal_cost)
            cost_bound = (2.0 * diagonal_cost if is_safe else guess) + 3 * margin
        while True:
            if needs_fill:
                radius = compute_radius(width, cost_bound, band, length)
                last_entry = fill_cost_matrix(
                    recurrence, width, pair, band, radius, cost_bound, stored_rows, None, traceback, part_sums
                )
                store(get_lane_pointer(last_entries, width), group, last_entry)
            if is_safe or last_entries[series] < np.inf:  # otherwise the traceback is incomplete
                path_length = trace_path(layout, traceback, lane, rows, columns)
                if not can_guess:
                    break
                path = (rows, columns, path_length)
                required = extract_lane(
                    _compute_required_bound(recurrence, width, pair, band, path, last_entry), lane
                )
                guesses[series] = _GUESS_FACTOR * required
                if is_safe or required <= extract_lane(cost_bound, lane):
                    break
            cost_bound, is_safe, needs_fill = 2.0 * minimum(diagonal_cost, last_entry) + margin, True, True
        if pair.n_rows < length:
            path_length = _convert_derivative_path(path_length, length, rows, columns)
        accumulate_path(X, series, (rows, columns, path_length), get_pointer(scratch), output)
    keep_alive(packed_centre, row_buffers, traceback_buffer, path_buffer, scratch)
    return last_entries[:n_series]


@inline
def _stagger_rows(terms: Floats, n_lanes: int, x: Pointer) -> None:
    """Distribute the row blocks of `terms` (time × terms) round-robin over the lanes of scalar buffer `x`."""
    length, n_terms = terms.shape
    for t in range(length):
        block, k = t // BLOCK_ROWS, t % BLOCK_ROWS
        offset = (block // n_lanes * BLOCK_ROWS + k) * n_terms
        for term in range(n_terms):
            x[(offset + term) * n_lanes + block % n_lanes] = terms[t, term]


@inline
def _stagger_columns(terms: Pointer, length: int, n_terms: int, n_columns: int, y: Pointer) -> None:
    """Copy `terms` into each lane of `y`, delayed by `LANE_DELAY` per lane. `y` needs that much padding."""
    for index in range(n_columns * n_terms):
        value = terms[index] if index < length * n_terms else 0.0
        store(y, index, shift_in(value, load(y, index - LANE_DELAY * n_terms)))


@compiled(nogil=True, error_model="numpy")
def run_subgradient_epoch(
    recurrence: Recurrence,
    width: Width,
    centre: Floats,
    X: Floats,
    X_terms: Floats,
    layout: TracebackLayout,
    part_sum_buffer: Floats | None,
    guesses: Floats,
    order: Indices,
    step_sizes: Floats,
) -> None:
    """Update `centre` in place by one subgradient step per series in `order`, using staggered lanes.

    `guesses` has a guessed cost bound for each series, and is updated for the next call.
    """
    (_, n_parts, length, n_terms, _), band, n_lanes = X_terms.shape, layout.band, len(width)
    n_rows, n_columns = len(band.starts) - BLOCK_ROWS, length + LANE_DELAY * (n_lanes - 1)
    carry_rows = np.empty((n_parts + 1) * get_row_buffer_size(n_columns))
    row_buffers, gradient = allocate_aligned(len(carry_rows) * n_lanes), np.zeros(length)
    traceback_buffer, path_buffer = np.empty(layout.n_bytes, np.uint8), np.empty(4 * length, np.int64)
    stored_rows, part_sums = get_lane_pointer(row_buffers, width), get_lane_pointer(part_sum_buffer, width)
    traceback, margin = get_pointer(traceback_buffer), _BOUND_MARGIN * band.min_warp_cost
    can_guess = n_parts == 1 and margin > 0
    rows, columns = get_pointer(path_buffer), advance(get_pointer(path_buffer), 2 * length)
    x_buffer = allocate_aligned(n_parts * n_rows * n_terms * n_lanes)
    y_buffer = allocate_aligned((LANE_DELAY + n_parts * n_columns) * n_terms * n_lanes)
    x, y = get_lane_pointer(x_buffer, width), advance(get_lane_pointer(y_buffer, width), LANE_DELAY * n_terms)
    lag_costs = advance(get_lane_pointer(band.lag_costs, width), len(band.lag_costs) // n_lanes // 2)
    carry, infinity = get_pointer(carry_rows), broadcast(np.inf, width)
    pair = SeriesPair(x, y, n_parts, n_rows, n_columns, n_terms, lag_costs, infinity)
    for position, series in enumerate(order):
        diagonal_cost = 0.0
        for part in range(n_parts):
            terms = precompute_terms(recurrence, centre[0, part])[0]
            y_part = advance(y, part * n_columns * n_terms)
            _stagger_rows(terms, n_lanes, advance(get_pointer(x_buffer), part * n_rows * n_terms * n_lanes))
            _stagger_columns(get_pointer(X_terms[series, part]), length, n_terms, n_columns, y_part)
            # Lane 0 has no delay, so it holds the unstaggered series.
            undelayed = SeriesPair(
                get_pointer(terms), y_part, 1, length, n_columns, n_terms, lag_costs, infinity
            )
            diagonal_cost += extract_lane(compute_diagonal_cost(recurrence, width, undelayed, band), 0)
            keep_alive(terms)
        is_safe = not can_guess
        cost_bound = (2 * diagonal_cost if is_safe else guesses[series]) + 3 * margin
        while True:
            radius = compute_radius(width, broadcast(cost_bound, width), band, length)
            last_entry = fill_cost_matrix(
                recurrence, width, pair, band, radius, None, stored_rows, carry, traceback, part_sums
            )
            path_length = trace_path(layout, traceback, 0, rows, columns)
            if is_safe:
                break
            cost = extract_lane(last_entry, band.last_row // BLOCK_ROWS % n_lanes)
            path, costs = (rows, columns, path_length), broadcast(cost, width)
            required = extract_lane(
                _compute_required_bound(recurrence, width, undelayed, band, path, costs), 0
            )
            guesses[series] = _GUESS_FACTOR * required
            if required <= cost_bound:
                break
            cost_bound, is_safe = 2 * cost + margin, True
        keep_alive(terms)
        for channel in range(X.shape[1]):
            values = advance(get_pointer(X), (series * X.shape[1] + channel) * length)
            centre_values = advance(get_pointer(centre), channel * length)
            for step in range(path_length - 1, -1, -1):
                get_pointer(gradient)[rows[step]] += centre_values[rows[step]] - values[columns[step]]
            for t in range(length):
                centre_values[t] -= 2 * step_sizes[position] * gradient[t]
                gradient[t] = 0.0
    keep_alive(x_buffer, y_buffer, row_buffers, carry_rows, traceback_buffer, path_buffer)
