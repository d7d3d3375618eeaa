"""shapeDTW (Zhao and Itti, 2018): align neighbourhoods, then sum the squared distances of the aligned points.

No path is stored. Each entry carries the sum along its best path, and the position at which that path leaves
the first row or column. A neighbourhood's cost is a sliding sum along its diagonal of the cost matrix.
"""

from typing import Any

import numpy as np

from tscbench.distances.kernels.batch import allocate_aligned
from tscbench.distances.kernels.pairs import PairBatch, compute_squared_distance
from tscbench.distances.kernels.simd import (
    Lanes,
    Pointer,
    Width,
    advance,
    broadcast,
    fma_add,
    fma_subtract,
    get_lane_pointer,
    get_pointer,
    inline,
    load,
    minimum,
    select_less,
    select_less_equal,
    store,
)
from tscbench.utils.arrays import Floats
from tscbench.utils.compilation import compiled

# The alignment cost; the path's sum of squared point distances, excluding the first row and column; and the
# path's last position in those, as j in the first row or −i in the first column.
Entry = tuple[Lanes, Lanes, Lanes]
_TOP, _BOTTOM, _LEFT, _RIGHT = range(4)


@inline
def _add_compensated(total: tuple[Lanes, Lanes], term: Lanes) -> tuple[Lanes, Lanes]:
    """Add `term` to (sum, rounding error) by Knuth's two-sum. Accumulated error would break exact ties."""
    rounded = total[0] + term
    added = fma_subtract(rounded, total[0])
    return rounded, fma_add(total[1], (total[0] - fma_subtract(rounded, added)) + fma_subtract(term, added))


@inline
def _update_neighbourhood_cost(
    inputs: Any, i: int, j: int, sliding_sum: Pointer, is_first: bool, zero: Lanes
) -> Lanes:
    """Advance a diagonal's `sliding_sum` to entry (i, j), or initialise it if `is_first`, and return it."""
    x, y, n_channels, reach = inputs
    if is_first:
        total = (zero, zero)
        for offset in range(2 * reach):
            total = _add_compensated(
                total, compute_squared_distance(x, y, i + offset, j + offset, n_channels)
            )
    else:
        outgoing = compute_squared_distance(x, y, i - 1, j - 1, n_channels)
        total = _add_compensated((load(sliding_sum, 0), load(sliding_sum, 1)), zero - outgoing)
    total = _add_compensated(total, compute_squared_distance(x, y, i + 2 * reach, j + 2 * reach, n_channels))
    store(sliding_sum, 0, total[0])
    store(sliding_sum, 1, total[1])
    return total[0] + total[1]


@inline
def _select_predecessor(diagonal: Entry, up: Entry, left: Entry, transposed: bool) -> Entry:
    """Return the cheapest neighbour. As in aeon, ties prefer `up`, then `left`, then `diagonal`."""
    cost = minimum(left[0], up[0])
    if transposed:  # aeon's `up` is our `left`
        path_sum = select_less_equal(left[0], up[0], left[1], up[1])
        exit_position = select_less_equal(left[0], up[0], left[2], up[2])
    else:
        path_sum = select_less(left[0], up[0], left[1], up[1])
        exit_position = select_less(left[0], up[0], left[2], up[2])
    return (
        minimum(diagonal[0], cost),
        select_less(diagonal[0], cost, diagonal[1], path_sum),
        select_less(diagonal[0], cost, diagonal[2], exit_position),
    )


@inline
def _load_entry(row: Pointer, index: int) -> Entry:
    return load(row, 3 * index), load(row, 3 * index + 1), load(row, 3 * index + 2)


@inline
def _store_entry(row: Pointer, index: int, entry: Entry) -> None:
    store(row, 3 * index, entry[0])
    store(row, 3 * index + 1, entry[1])
    store(row, 3 * index + 2, entry[2])


@compiled(nogil=True, error_model="numpy")
def compute_path_sums(pairs: PairBatch, width: Width, reach: int, transposed: bool) -> Floats:
    """Return the distances as rows × (groups · lanes). The series are padded by `reach` at both ends."""
    n_series, n_groups, n_lanes = len(pairs.rows), len(pairs.columns), len(width)
    n_rows, n_columns = pairs.rows.shape[1] - 2 * reach, pairs.columns.shape[1] - 2 * reach
    path_sums = np.zeros((n_series, n_groups * n_lanes))
    row = allocate_aligned(3 * (n_columns + 1) * n_lanes).reshape(n_columns + 1, 3, n_lanes)
    sliding_sums = allocate_aligned(2 * (n_rows + n_columns) * n_lanes)
    edge_costs = np.empty((4, max(n_rows, n_columns), n_lanes))
    for group in range(n_groups):
        for series in range(min(n_series, (group + 1) * n_lanes) if pairs.upper_only else n_series):
            x, y = pairs.rows[series], pairs.columns[group]
            _fill_matrix(x, y, pairs, width, reach, transposed, row, sliding_sums, edge_costs)
            for lane in range(n_lanes):
                edge_sum = _sum_along_edge(x, y, lane, reach, transposed, edge_costs, int(row[-1, 2, lane]))
                path_sums[series, group * n_lanes + lane] = row[-1, 1, lane] + edge_sum
    return path_sums


@inline
def _fill_matrix(
    x: Floats,
    y: Floats,
    pairs: PairBatch,
    width: Width,
    reach: int,
    transposed: bool,
    row_buffer: Floats,
    sliding_sums: Floats,
    edge_costs: Floats,
) -> None:
    """Leave the last row in `row_buffer` (column j at j + 1) and the four edges' costs in `edge_costs`."""
    n_rows, n_columns, n_channels = len(x) - 2 * reach, len(y) - 2 * reach, pairs.n_channels
    inputs = (get_pointer(x), get_lane_pointer(y, width), n_channels, reach)
    row, diagonal_sums = get_lane_pointer(row_buffer, width), get_lane_pointer(sliding_sums, width)
    edges, edge_length = get_lane_pointer(edge_costs, width), edge_costs.shape[1]
    zero = broadcast(0.0, width)
    outside = (broadcast(np.inf, width), zero, zero)
    _store_entry(row, 0, (zero, zero, zero))
    for j in range(n_columns):
        _store_entry(row, j + 1, outside)
    start = stop = 0
    for i in range(n_rows):
        previous_start, previous_stop, start, stop = start, stop, pairs.starts[i], pairs.stops[i]
        diagonal, left = _load_entry(row, start), outside
        _store_entry(row, start, outside)
        for j in range(start, stop):
            is_first = not previous_start < j <= previous_stop
            sliding_sum = advance(diagonal_sums, 2 * (j - i + n_rows))
            cost = _update_neighbourhood_cost(inputs, i, j, sliding_sum, is_first, zero)
            up = _load_entry(row, j + 1)
            previous_cost, path_sum, exit_position = _select_predecessor(diagonal, up, left, transposed)
            if i == 0 or j == 0:
                left = (previous_cost + cost, zero, broadcast(float(j - i), width))
            else:
                point_cost = compute_squared_distance(inputs[0], inputs[1], i + reach, j + reach, n_channels)
                left = (previous_cost + cost, path_sum + point_cost, exit_position)
            _store_entry(row, j + 1, left)
            diagonal = up
        store(edges, _LEFT * edge_length + i, load(row, 3) if start == 0 else outside[0])
        store(edges, _RIGHT * edge_length + i, load(row, 3 * n_columns))
        if i == 0:
            for j in range(n_columns):
                store(edges, _TOP * edge_length + j, load(row, 3 * (j + 1)))
    for j in range(n_columns):
        store(edges, _BOTTOM * edge_length + j, load(row, 3 * (j + 1)) if j >= start else outside[0])


@inline
def _sum_along_edge(
    x: Floats, y: Floats, lane: int, reach: int, transposed: bool, edge_costs: Floats, exit_position: int
) -> float:
    """Sum the squared point distances from `exit_position` back towards entry (0, 0).

    On an edge, aeon's traceback also compares index −1, the opposite edge, and stops if that is cheaper.
    """
    is_top = exit_position > 0
    edge, opposite = (_TOP, _BOTTOM) if is_top else (_LEFT, _RIGHT)
    total = 0.0
    for index in range(abs(exit_position), -1, -1):
        i, j = (0, index) if is_top else (index, 0)
        for channel in range(x.shape[1]):
            total += (x[i + reach, channel] - y[j + reach, channel, lane]) ** 2
        edge_cost, opposite_cost = edge_costs[edge, index - 1, lane], edge_costs[opposite, index, lane]
        loses_tie = edge_cost == opposite_cost and is_top != transposed
        if edge_cost > min(opposite_cost, edge_costs[opposite, index - 1, lane]) or loses_tie:
            break
    return total
