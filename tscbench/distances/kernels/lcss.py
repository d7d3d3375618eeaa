"""The bit-parallel longest common subsequence of univariate series, 63 entries per operation.

Adjacent entries differ by 0 or 1, so a row of the matrix is a bit vector, and one addition gives the next row
(Crochemore, Iliopoulos, Pinzon and Reid, 2001). Each row also needs the set of points that match its value.
That set changes only where the value enters or leaves the epsilon interval of a point of the other series, so
one pass over the sorted values assigns every point the index of its match set.
"""

from functools import cache

import numpy as np

from tscbench.utils.arrays import Floats, Indices
from tscbench.utils.compilation import compiled

_WORD_BITS = 63  # the top bit receives the carry
_WORD_MASK = (1 << _WORD_BITS) - 1


class LcssIndex:
    """The values of a collection `X` (series × time), sorted once for comparison with other series."""

    def __init__(self, X: Floats) -> None:
        time_major = X.T.ravel()
        self._n_series, self._positions = len(X), time_major.argsort().astype(np.uint32)
        self._sorted_values = time_major[self._positions]

    def compute_lengths(self, Y: Floats, epsilon: float, radius: int) -> Floats:
        """Return len(X) × len(Y) lengths. Points match within `epsilon` in value and `radius` in time."""
        Y_times = Y.argsort(axis=1)
        sorted_Y = np.take_along_axis(Y, Y_times, axis=1)
        return _compute_lengths(
            self._sorted_values, self._positions, self._n_series, sorted_Y, Y_times, epsilon, radius
        ).T


@cache
def load_kernel() -> None:
    """Compile the kernel, or load it from the cache."""
    LcssIndex(np.zeros((2, 2))).compute_lengths(np.zeros((2, 2)), 1.0, 1)


@compiled(nogil=True)
def _compute_lengths(
    values: Floats,
    positions: Indices,
    n_series: int,
    Y: Floats,
    Y_times: Indices,
    epsilon: float,
    radius: int,
) -> Floats:
    lengths = np.zeros((len(Y), n_series))
    shape = (len(values) // n_series, n_series)
    set_indices, carries = np.empty(shape, np.uint32), np.empty(shape, np.uint8)
    for row in range(len(Y)):
        toggles = _assign_match_sets(values, positions, Y[row], Y_times[row], epsilon, set_indices.ravel())
        carries[:] = 0
        for first_column in range(0, Y.shape[1], _WORD_BITS):
            match_words = _build_match_words(toggles, first_column)
            _process_word(set_indices, carries, match_words, first_column, radius, lengths[row])
    return lengths


@compiled
def _assign_match_sets(
    values: Floats, positions: Indices, y: Floats, y_times: Indices, epsilon: float, set_indices: Indices
) -> Indices:
    """Fill `set_indices`, and return `toggles`: set n + 1 is set n with time `toggles[n]` of `y` toggled."""
    toggles = np.empty(2 * len(y), np.int64)
    n_added = n_removed = 0
    # Most points of a noisy series are outside a centre's range, and have the empty set 0.
    set_indices[:] = 0
    first_point = np.searchsorted(values, y[0] - epsilon)
    while first_point and y[0] - values[first_point - 1] <= epsilon:  # the subtractions round differently
        first_point -= 1
    for point in range(first_point, len(values)):
        if n_removed == len(y):
            break
        while n_added < len(y) and y[n_added] - values[point] <= epsilon:
            toggles[n_added + n_removed] = y_times[n_added]
            n_added += 1
        while n_removed < len(y) and values[point] - y[n_removed] > epsilon:
            toggles[n_added + n_removed] = y_times[n_removed]
            n_removed += 1
        set_indices[positions[point]] = n_added + n_removed
    return toggles[: n_added + n_removed]


@compiled
def _build_match_words(toggles: Indices, first_column: int) -> Indices:
    """Return, for each match set, the word of its bit vector that starts at `first_column`."""
    words = np.zeros(len(toggles) + 1, np.int64)
    word = 0
    for index, time in enumerate(toggles):
        if first_column <= time < first_column + _WORD_BITS:
            word ^= 1 << (time - first_column)
        words[index + 1] = word
    return words


@compiled
def _process_word(
    set_indices: Indices,
    carries: Indices,
    match_words: Indices,
    first_column: int,
    radius: int,
    lengths: Floats,
) -> None:
    """Advance one word of every series' bit vector through all rows, and add its zero bits to `lengths`."""
    words, row_matches = np.full(len(lengths), _WORD_MASK), np.empty(len(lengths), np.int64)
    for row in range(
        max(first_column - radius, 0), min(first_column + _WORD_BITS + radius, len(set_indices))
    ):
        low_bit = max(row - radius - first_column, 0)
        high_bit = min(row + radius - first_column + 1, _WORD_BITS)
        band_mask = (_WORD_MASK >> (_WORD_BITS - high_bit)) & (_WORD_MASK << low_bit)
        row_sets, carry = set_indices[row], carries[row]
        for series in range(len(words)):  # a separate gather loop lets the next loop vectorise
            row_matches[series] = match_words[row_sets[series]]
        for series in range(len(words)):
            word = words[series]
            matched = word & row_matches[series] & band_mask
            total = word + matched + carry[series]
            carry[series] = total < 0
            words[series] = (total | (word - matched)) & _WORD_MASK
    for series, word in enumerate(words):
        increments = word ^ _WORD_MASK
        while increments:
            increments &= increments - 1
            lengths[series] += 1
