"""Soft-DTW (Cuturi and Blondel, 2017): −γ·log of the sum, over all alignments, of exp(−cost / γ).

Each entry holds that sum itself, so it needs one exponential and no logarithm. The sum would overflow or
underflow a float64, so it is stored as a mantissa in [1, 2) and a base-2 exponent, each a float64. The
kernels take `scale` = −1 / (γ·ln 2), and return the last entries for `convert_to_log2`.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir

from tscbench.distances.kernels.alignment import AlignedSums, TracebackLayout, accumulate_path, trace_path
from tscbench.distances.kernels.batch import allocate_aligned
from tscbench.distances.kernels.dynamic_programming import COLUMN_BYTES
from tscbench.distances.kernels.pairs import PairBatch, compute_squared_distance
from tscbench.distances.kernels.simd import (
    Lanes,
    Pointer,
    Width,
    add_product,
    advance,
    broadcast,
    call_llvm,
    define_operation,
    get_lane_pointer,
    get_pointer,
    inline,
    keep_alive,
    load,
    maximum,
    store,
    store_less_mask,
)
from tscbench.utils.arrays import Floats
from tscbench.utils.compilation import compiled

Entry = tuple[Lanes, Lanes]  # mantissa, exponent

_OUTSIDE_EXPONENT = -1e300  # finite, so that the difference of two is not NaN
_BIAS, _FRACTION_BITS = 1023, 52  # of a float64
# The Taylor series of 2^f, highest order first. Its error is below 1e-14 for |f| <= 0.5.
_EXP2_COEFFICIENTS = tuple(math.log(2) ** n / math.factorial(n) for n in range(11, -1, -1))
# Adding this to an integer-valued float leaves the biased integer in the low bits.
_BIASED_MAGIC = float(2**_FRACTION_BITS + _BIAS)


def _define_bit_operation(*instructions: tuple[str, int]) -> Any:
    """Define an operation that applies LLVM integer instructions, each with an operand, to a float's bits."""

    def emit(builder: Any, value: Any) -> Any:
        integers = ir.VectorType(ir.IntType(64), value.type.count)
        bits = builder.bitcast(value, integers)
        for instruction, operand in instructions:
            bits = getattr(builder, instruction)(bits, integers([operand] * integers.count))
        return builder.bitcast(bits, value.type)

    return define_operation(emit)


_rint = define_operation(lambda builder, a: call_llvm(builder, "rint", a))
_shift_to_exponent = _define_bit_operation(("shl", _FRACTION_BITS))
_extract_mantissa = _define_bit_operation(
    ("and_", (1 << _FRACTION_BITS) - 1), ("or_", _BIAS << _FRACTION_BITS)
)
# Gives the float 2^52 + the biased exponent.
_extract_exponent = _define_bit_operation(
    ("lshr", _FRACTION_BITS), ("or_", (_BIAS + _FRACTION_BITS) << _FRACTION_BITS)
)


@inline
def _exp2(exponent: Lanes) -> Lanes:
    """Return 2^exponent for a non-positive integer `exponent`, or 0 on underflow."""
    return _shift_to_exponent(maximum(exponent, -1.0 * _BIAS) + _BIASED_MAGIC)


@inline
def _compute_entry(
    log_weight: Lanes, diagonal: Entry, up: Entry, left: Entry, width: Width, directions: Any
) -> Entry:
    """Return 2^log_weight times the sum of the neighbours. Store the largest in `directions`, unless None."""
    integer_part = _rint(log_weight)
    fraction, weight = log_weight - integer_part, broadcast(0.0, width)
    for coefficient in _EXP2_COEFFICIENTS:
        weight = add_product(coefficient, weight, fraction)
    exponent = maximum(maximum(diagonal[1], up[1]), left[1])
    up_value = up[0] * _exp2(up[1] - exponent)
    left_scale = _exp2(left[1] - exponent)
    # `up` and `left` are added first, so that d(x, y) and d(y, x) round identically.
    partial_sum = add_product(up_value, left[0], left_scale)
    diagonal_scale = _exp2(diagonal[1] - exponent)
    if directions is not None:
        left_value, diagonal_value = left[0] * left_scale, diagonal[0] * diagonal_scale
        store_less_mask(directions, 0, diagonal_value, left_value)
        store_less_mask(directions, 1, maximum(diagonal_value, left_value), up_value)
    total = add_product(partial_sum, diagonal[0], diagonal_scale) * weight
    return _extract_mantissa(total), (exponent + integer_part) + (_extract_exponent(total) - _BIASED_MAGIC)


@inline
def _load_entry(row: Pointer, index: int) -> Entry:
    return load(row, 2 * index), load(row, 2 * index + 1)


@inline
def _store_entry(row: Pointer, index: int, entry: Entry) -> None:
    store(row, 2 * index, entry[0])
    store(row, 2 * index + 1, entry[1])


@inline
def _fill_matrix(
    x: Pointer,
    y: Pointer,
    pairs: PairBatch,
    width: Width,
    scale: float,
    row: Pointer,
    traceback: Any,
    layout: Any,
) -> Entry:
    """Return the last entry. `row[j + 1]` holds column j. `traceback` and `layout` may both be None."""
    outside = (broadcast(1.0, width), broadcast(_OUTSIDE_EXPONENT, width))
    _store_entry(row, 0, (broadcast(1.0, width), broadcast(0.0, width)))
    for j in range(pairs.columns.shape[1]):
        _store_entry(row, j + 1, outside)
    left = outside
    for i in range(pairs.rows.shape[1]):
        row_directions = advance(traceback, 0 if layout is None else layout.row_bit_offsets[i] >> 3)
        diagonal, left = _load_entry(row, pairs.starts[i]), outside
        _store_entry(row, pairs.starts[i], outside)
        for j in range(pairs.starts[i], pairs.stops[i]):
            up = _load_entry(row, j + 1)
            log_weight = compute_squared_distance(x, y, i, j, pairs.n_channels) * scale
            left = _compute_entry(
                log_weight, diagonal, up, left, width, advance(row_directions, COLUMN_BYTES * j)
            )
            _store_entry(row, j + 1, left)
            diagonal = up
    return left


def convert_to_log2(entries: Floats) -> Floats:
    """Convert a kernel's result, ... × groups × (mantissa, exponent) × lanes, to log₂ of the sums."""
    return (np.log2(entries[..., 0, :]) + entries[..., 1, :]).reshape(*entries.shape[:-3], -1)


@inline
def _allocate_row(pairs: PairBatch, width: Width) -> Floats:
    return allocate_aligned(2 * (pairs.columns.shape[1] + 1) * len(width))


@compiled(nogil=True, error_model="numpy")
def compute_last_entries(pairs: PairBatch, width: Width, scale: float) -> Floats:
    """Align each series of `pairs.rows` with each of `pairs.columns`."""
    n_series, n_lanes, row_buffer = len(pairs.rows), len(width), _allocate_row(pairs, width)
    entries, row = np.ones((n_series, len(pairs.columns), 2, n_lanes)), get_lane_pointer(row_buffer, width)
    for group in range(len(pairs.columns)):
        y = get_lane_pointer(pairs.columns[group], width)
        for series in range(min(n_series, (group + 1) * n_lanes) if pairs.upper_only else n_series):
            entry = _fill_matrix(get_pointer(pairs.rows[series]), y, pairs, width, scale, row, None, None)
            _store_entry(get_lane_pointer(entries, width), series * len(pairs.columns) + group, entry)
    keep_alive(row_buffer)
    return entries


@compiled(nogil=True, error_model="numpy")
def compute_self_entries(pairs: PairBatch, width: Width, scale: float) -> Floats:
    """Align each series of `pairs.columns` with itself."""
    entries, row_buffer = np.ones((len(pairs.columns), 2, len(width))), _allocate_row(pairs, width)
    for group in range(len(pairs.columns)):
        y = get_lane_pointer(pairs.columns[group], width)
        entry = _fill_matrix(y, y, pairs, width, scale, get_lane_pointer(row_buffer, width), None, None)
        _store_entry(get_lane_pointer(entries, width), group, entry)
    keep_alive(row_buffer)
    return entries


@compiled(nogil=True, error_model="numpy")
def align_to_centre(
    pairs: PairBatch,
    width: Width,
    scale: float,
    X: Floats,
    equals_centre: np.ndarray,
    layout: TracebackLayout,
    output: AlignedSums,
) -> Floats:
    """Align each series of `X` with `pairs.rows[0]`, and accumulate into `output`.

    As in aeon, a path steps to the neighbour with the lowest soft cost, and equal series align diagonally.
    """
    (n_series, _, length), row_buffer = X.shape, _allocate_row(pairs, width)
    traceback_buffer, path_buffer = np.empty(layout.n_bytes, np.uint8), np.empty(4 * length, np.int64)
    x, row, traceback = (
        get_pointer(pairs.rows),
        get_lane_pointer(row_buffer, width),
        get_pointer(traceback_buffer),
    )
    rows, columns = get_pointer(path_buffer), advance(get_pointer(path_buffer), 2 * length)
    entries, scratch = np.ones((len(pairs.columns), 2, len(width))), np.zeros(length)
    for series in range(n_series):
        group, lane = divmod(series, len(width))
        if lane == 0:
            y = get_lane_pointer(pairs.columns[group], width)
            entry = _fill_matrix(x, y, pairs, width, scale, row, traceback, layout)
            _store_entry(get_lane_pointer(entries, width), group, entry)
        if equals_centre[series]:
            path_length = length
            for t in range(length):
                rows[t] = columns[t] = t
        else:
            path_length = trace_path(layout, traceback, lane, rows, columns)
        accumulate_path(X, series, (rows, columns, path_length), get_pointer(scratch), output)
    keep_alive(row_buffer, traceback_buffer, path_buffer, scratch)
    return entries
