"""The two updates that move a centre along its alignment paths with a set of series."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from tscbench.distances.dtw_variants import SoftDtw
from tscbench.distances.elastic import Elastic, get_channels, make_band
from tscbench.distances.kernels import soft_dtw
from tscbench.distances.kernels.alignment import (
    FIRST_GUESS_FACTOR,
    AlignedSums,
    TracebackLayout,
    Windowed,
    align_to_centre,
    run_subgradient_epoch,
)
from tscbench.distances.kernels.batch import PackedSeries, allocate_aligned, pack_lanes
from tscbench.distances.kernels.dynamic_programming import BLOCK_ROWS, COLUMN_BYTES, LANE_DELAY, Band
from tscbench.distances.threads import map_in_threads
from tscbench.errors import InputError
from tscbench.utils.arrays import Floats, Indices

MAX_TRACEBACK_BYTES = 4 * 2**30
_SOFT_DTW_LANES = 8  # the traceback has one bit per lane in each byte

# Aligns a fixed collection with a centre, accumulates into the `AlignedSums`, and returns the distances.
_Aligner = Callable[[Floats, AlignedSums], Floats]


@lru_cache(maxsize=4)
def make_batch_layout(distance: Elastic | SoftDtw, length: int) -> TracebackLayout:
    """Lay out the traceback for one series per lane."""
    rows = np.arange(length)
    band = make_band(distance.to_dtw() if isinstance(distance, SoftDtw) else distance, length, length)
    return _make_layout(band, rows // BLOCK_ROWS, np.zeros_like(rows))


@lru_cache(maxsize=4)
def make_staggered_layout(distance: Elastic, length: int) -> TracebackLayout:
    """Lay out the traceback for a single pair: a row block covers one block per lane, plus their delays."""
    n_lanes, radius, rows = distance.n_lanes, distance.get_radius(length), np.arange(length)
    pass_height, delays = BLOCK_ROWS * n_lanes, LANE_DELAY * np.arange(n_lanes)
    top_rows = np.append(rows[::pass_height], rows[::pass_height][-1]).repeat(BLOCK_ROWS)
    starts = np.maximum(top_rows - radius, 0)
    stops = np.minimum(top_rows + pass_height + radius, length) + delays[-1]
    stops[-2 * BLOCK_ROWS :] = (
        length + delays[(length - 1) % pass_height // BLOCK_ROWS]
    )  # ends on the last entry
    max_lag = length + pass_height + delays[-1]
    lags = np.abs(np.arange(-max_lag, max_lag) - (delays + BLOCK_ROWS * np.arange(n_lanes))[:, None])
    lag_costs = np.where(lags <= radius, distance.compute_lag_costs(lags, length), np.inf)
    band = make_band(distance, length, length)._replace(
        starts=starts,
        stops=stops,
        lag_costs=pack_lanes(lag_costs, n_lanes).ravel(),
        block_bytes=int((stops - starts).max()) * COLUMN_BYTES,
    )
    return _make_layout(band, rows // pass_height, rows % pass_height // BLOCK_ROWS)


def _make_layout(band: Band, blocks: Indices, lanes: Indices) -> TracebackLayout:
    """`blocks` and `lanes` give the row block and the lane that compute each row."""
    n_bytes = int(blocks[-1] + 1) * band.block_bytes
    if n_bytes > MAX_TRACEBACK_BYTES:
        raise InputError(
            f"aligning series of {len(blocks):,} points needs {n_bytes / 2**30:,.1f} GiB, and the limit "
            f"is {MAX_TRACEBACK_BYTES / 2**30:g} GiB; set a window, or shorten them"
        )
    column_offsets = lanes * LANE_DELAY - band.starts[blocks * BLOCK_ROWS]
    row_offsets = 2 * (np.arange(len(blocks)) % BLOCK_ROWS)
    byte_offsets = blocks * band.block_bytes + column_offsets * COLUMN_BYTES + row_offsets
    return TracebackLayout(band, n_bytes, 8 * byte_offsets + lanes)


def make_petitjean_update(
    distance: Elastic | SoftDtw, X: Floats
) -> Callable[[Floats], tuple[Floats, Floats]]:
    """Return a function from a centre to (its distances from `X`, the mean of the points aligned with it)."""
    length = X.shape[-1]
    if isinstance(distance, SoftDtw) and distance.equals_dtw(length, length):
        distance = distance.to_dtw()
    # Each thread has its own traceback buffer, and the limit applies to their total.
    n_threads = min(distance.n_threads, MAX_TRACEBACK_BYTES // make_batch_layout(distance, length).n_bytes)
    chunks = [
        (
            rows,
            _bind_soft_dtw(distance, X[rows])
            if isinstance(distance, SoftDtw)
            else _bind_elastic(distance, X[rows]),
        )
        for rows in distance.split_series(X)
    ]

    def update_centre(centre: Floats) -> tuple[Floats, Floats]:
        def align_chunk(chunk: tuple[slice, _Aligner]) -> tuple[Floats, Floats, Indices]:
            rows, align = chunk
            # Only the first chunk accumulates its series, so that the order of additions is fixed.
            n_sums = rows.stop - rows.start if rows.start else 1
            output = AlignedSums(np.zeros((n_sums, *centre.shape)), np.zeros(length, np.int64))
            return align(centre, output), *output

        distances, sums, counts = zip(*map_in_threads(align_chunk, chunks, n_threads), strict=True)
        return np.concatenate(distances), np.concatenate(sums).sum(axis=0) / sum(counts)

    return update_centre


def _bind_elastic(distance: Elastic, X: Floats) -> _Aligner:
    packed_X = distance.pack_series(X, distance.n_lanes)
    length = packed_X.terms.shape[2]
    layout = make_batch_layout(distance, length)
    recurrence, width = distance.make_path_recurrence(get_channels(X)), (0,) * distance.n_lanes
    part_sums = _allocate_part_sums(distance, packed_X, layout)
    guesses = np.zeros(len(packed_X.terms) * distance.n_lanes)  # 0 keeps unused lanes from widening the band
    guesses[: len(X)] = np.inf

    def align(centre: Floats, output: AlignedSums) -> Floats:
        parts = distance.split_parts(centre[None])
        last_entries = align_to_centre(
            recurrence, width, parts, X, packed_X, layout, part_sums, guesses, output
        )
        return distance.convert_to_distances(last_entries, length, length)

    return align


def _bind_soft_dtw(distance: SoftDtw, X: Floats) -> _Aligner:
    pairs, layout = distance.pack_pairs(X[:1], X, _SOFT_DTW_LANES), make_batch_layout(distance, X.shape[-1])

    def align(centre: Floats, output: AlignedSums) -> Floats:
        pairs.rows[0] = centre.T
        equals_centre = (centre == X).all(axis=(1, 2))
        width = (0,) * _SOFT_DTW_LANES
        entries = soft_dtw.align_to_centre(pairs, width, distance.scale, X, equals_centre, layout, output)
        costs = soft_dtw.convert_to_log2(entries)[: len(X)] / distance.scale
        return np.where(equals_centre, 0.0, np.abs(costs))

    return align


def make_subgradient_update(
    distance: Elastic, X: Floats, distances: Floats
) -> Callable[[Floats, Indices, Floats], Floats]:
    """Return a function from (centre, rows of `X`, step sizes) to the centre after one step per row.

    `distances` approximates the distances from `X` to the first centre, and affects only the speed.
    """
    layout, packed_X = make_staggered_layout(distance, X.shape[-1]), distance.pack_series(X)
    recurrence = distance.make_path_recurrence(get_channels(X))
    if distance.window is not None:
        recurrence = Windowed(recurrence)
    width, part_sums = (0,) * distance.n_lanes, _allocate_part_sums(distance, packed_X, layout)

    guesses = FIRST_GUESS_FACTOR * distances

    def update_centre(centre: Floats, order: Indices, step_sizes: Floats) -> Floats:
        updated = centre.copy()
        parts = distance.split_parts(updated[None])  # a view
        run_subgradient_epoch(
            recurrence, width, parts, X, packed_X.terms, layout, part_sums, guesses, order, step_sizes
        )
        return updated

    return update_centre


def _allocate_part_sums(distance: Elastic, packed_X: PackedSeries, layout: TracebackLayout) -> Floats | None:
    """Return None for a single part, so that the code for several parts is not compiled."""
    if packed_X.terms.shape[1] == 1:
        return None
    return allocate_aligned(layout.band.stops.max() * BLOCK_ROWS * distance.n_lanes)
