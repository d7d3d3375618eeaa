"""The recurrence of each elastic distance, as aeon defines it: a named tuple of parameters, with methods.

`precompute_terms(series)` converts channels × time into time × terms. A time point's terms are its channel
values, followed by any values that would otherwise be recomputed for every entry. It also returns the
series' matching threshold.

`compute_entry(x, y, lag_cost, threshold, diagonal, up, left)` computes one entry of the cost matrix from its
three neighbours. `x` and `y` point to the terms of one time point of each series, `lag_cost` is the cost of
their time difference, and `threshold` is the larger of the two series' thresholds.

`get_skip_cost(terms)` is the cost of skipping a time point before the other series starts. Its cumulative sum
is the border of the cost matrix. Without this method the border is infinite.

The methods run only in compiled code. numba dispatches on the class, so each recurrence gets its own
specialisation of the kernels. The choices between `fma_add` and `+`, and between `load_invariant` and `load`,
affect only speed. `compute_entry` uses only SIMD primitives and keeps no channel count in a local variable,
so that Triton can compile it too.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from tscbench.distances.kernels.simd import (
    INLINE_OPTIONS,
    Lanes,
    Pointer,
    absolute,
    add_product,
    add_square,
    advance,
    fma_add,
    fma_subtract,
    inline,
    load,
    load_invariant,
    maximum,
    minimum,
    select_less,
    select_less_equal,
    select_negative,
    sqrt,
)
from tscbench.utils.arrays import Floats

Recurrence = Any
# A count, or a tuple of that length. numba specialises on a tuple's length, which unrolls the channel loop.
Channels = int | tuple[int, ...]
TermsAndThreshold = tuple[Floats, float]
NEGATIVE_ZERO = -0.0  # the additive identity: unlike adding 0.0, adding it compiles to no instruction


def precompute_terms(recurrence: Recurrence, series: Floats) -> TermsAndThreshold:
    raise TypeError("recurrences run only in compiled code")


def compute_entry(recurrence: Recurrence, *arguments: Any) -> Lanes:
    raise TypeError("recurrences run only in compiled code")


def get_skip_cost(recurrence: Recurrence, terms: Pointer) -> Lanes:
    raise TypeError("recurrences run only in compiled code")


def get_count(value: Channels) -> int:
    raise TypeError("recurrences run only in compiled code")


overload(precompute_terms, strict=False)(
    lambda recurrence, series: recurrence.instance_class.precompute_terms
)
overload(compute_entry, strict=False, jit_options=INLINE_OPTIONS)(
    lambda recurrence, x, y, lag_cost, threshold, diagonal, up, left: recurrence.instance_class.compute_entry
)
overload(get_skip_cost, strict=False, jit_options=INLINE_OPTIONS)(
    lambda recurrence, terms: getattr(recurrence.instance_class, "get_skip_cost", lambda _, terms: np.inf)
)
overload(get_count, strict=False, jit_options=INLINE_OPTIONS)(
    lambda value: (lambda value: len(value)) if isinstance(value, types.BaseTuple) else (lambda value: value)
)


@inline
def _allocate_terms(series: Floats, n_extra_terms: int) -> Floats:
    """Return time × terms with the channel values filled in and the extra terms uninitialised."""
    terms = np.empty((series.shape[1], len(series) + n_extra_terms))
    for channel in range(len(series)):
        for t in range(len(terms)):
            terms[t, channel] = series[channel, t]
    return terms


@inline
def add_squared_distance(channels: Channels, x: Pointer, y: Pointer, total: Any) -> Lanes:
    """Return `total` + ‖x − y‖². `total` is added last because it is on the critical path."""
    difference = fma_subtract(load(x, 0), load(y, 0))
    if get_count(channels) == 1:
        return add_square(total, difference)
    squares = difference * difference
    for channel in range(1, get_count(channels)):
        squares = add_square(squares, load(x, channel) - load(y, channel))
    return squares + total


@inline
def compute_point_distance(channels: Channels, x: Pointer, y: Pointer) -> Lanes:
    if get_count(channels) == 1:
        return absolute(fma_subtract(load_invariant(x, 0), load(y, 0)))
    return sqrt(add_squared_distance(channels, x, y, NEGATIVE_ZERO))


class Dtw(NamedTuple):
    channels: Channels

    def precompute_terms(self, series: Floats) -> TermsAndThreshold:
        return _allocate_terms(series, 0), 0.0

    def compute_entry(
        self, x: Pointer, y: Pointer, lag_cost: Any, threshold: Any, diagonal: Any, up: Any, left: Any
    ) -> Lanes:
        return add_squared_distance(self.channels, x, y, minimum(minimum(diagonal, left), up))


class UnfusedDtw(NamedTuple):
    """DTW that rounds each square before adding it, as aeon does for paths. The rounding decides ties."""

    channels: Channels

    def precompute_terms(self, series: Floats) -> TermsAndThreshold:
        return _allocate_terms(series, 0), 0.0

    def compute_entry(
        self, x: Pointer, y: Pointer, lag_cost: Any, threshold: Any, diagonal: Any, up: Any, left: Any
    ) -> Lanes:
        return add_squared_distance(self.channels, x, y, NEGATIVE_ZERO) + minimum(minimum(diagonal, left), up)


class Adtw(NamedTuple):
    channels: Channels
    penalty: float

    def precompute_terms(self, series: Floats) -> TermsAndThreshold:
        return _allocate_terms(series, 0), 0.0

    def compute_entry(
        self, x: Pointer, y: Pointer, lag_cost: Any, threshold: Any, diagonal: Any, up: Any, left: Any
    ) -> Lanes:
        squares = add_squared_distance(self.channels, x, y, NEGATIVE_ZERO)
        return squares + minimum(diagonal, minimum(left, up) + self.penalty)


class Wdtw(NamedTuple):
    channels: Channels

    def precompute_terms(self, series: Floats) -> TermsAndThreshold:
        return _allocate_terms(series, 0), 0.0

    def compute_entry(
        self, x: Pointer, y: Pointer, lag_cost: Any, threshold: Any, diagonal: Any, up: Any, left: Any
    ) -> Lanes:
        squares = add_squared_distance(self.channels, x, y, NEGATIVE_ZERO)
        return add_product(minimum(minimum(diagonal, left), up), squares, lag_cost)


class Erp(NamedTuple):
    channels: Channels
    g: float

    def precompute_terms(self, series: Floats) -> TermsAndThreshold:
        """The extra term is the cost of skipping the time point."""
        terms = _allocate_terms(series, 1)
        for t in range(len(terms)):
            squares = 0.0
            for channel in range(len(series)):
                squares += (series[channel, t] - self.g) ** 2
            terms[t, -1] = np.sqrt(squares)
        return terms, 0.0

    def get_skip_cost(self, terms: Pointer) -> Lanes:
        return load(terms, get_count(self.channels))

    def compute_entry(
        self, x: Pointer, y: Pointer, lag_cost: Any, threshold: Any, diagonal: Any, up: Any, left: Any
    ) -> Lanes:
        match = fma_add(diagonal, compute_point_distance(self.channels, x, y))
        skip_y = left + load(y, get_count(self.channels))
        return minimum(minimum(match, skip_y), up + load_invariant(x, get_count(self.channels)))


class Edr(NamedTuple):
    channels: Channels
    epsilon: float  # NaN selects a quarter of the series' standard deviation

    def precompute_terms(self, series: Floats) -> TermsAndThreshold:
        return _allocate_terms(series, 0), series.std() / 4 if np.isnan(self.epsilon) else self.epsilon

    def get_skip_cost(self, terms: Pointer) -> Lanes:
        return 1.0

    def compute_entry(
        self, x: Pointer, y: Pointer, lag_cost: Any, threshold: Any, diagonal: Any, up: Any, left: Any
    ) -> Lanes:
        mismatch = select_less(compute_point_distance(self.channels, x, y), threshold, 0.0, 1.0)
        return minimum(fma_add(diagonal, mismatch), minimum(left, up) + 1.0)


class Lcss(NamedTuple):
    channels: Channels
    epsilon: float

    def precompute_terms(self, series: Floats) -> TermsAndThreshold:
        return _allocate_terms(series, 0), self.epsilon

    def get_skip_cost(self, terms: Pointer) -> Lanes:
        return 0.0

    def compute_entry(
        self, x: Pointer, y: Pointer, lag_cost: Any, threshold: Any, diagonal: Any, up: Any, left: Any
    ) -> Lanes:
        distance = compute_point_distance(self.channels, x, y)
        return select_less_equal(distance, threshold, diagonal + 1.0, maximum(left, up))


class Msm(NamedTuple):
    """Univariate only: the channels of a multivariate series are aligned separately."""

    c: float

    def precompute_terms(self, series: Floats) -> TermsAndThreshold:
        """Terms 1 and 2 are c plus the increase, and c plus the decrease, from the previous time point."""
        terms = _allocate_terms(series, 2)
        for t in range(len(terms)):
            change = series[0, t] - series[0, max(t - 1, 0)]
            terms[t, 1], terms[t, 2] = self.c + max(change, 0.0), self.c + max(-change, 0.0)
        return terms, 0.0

    def compute_entry(
        self, x: Pointer, y: Pointer, lag_cost: Any, threshold: Any, diagonal: Any, up: Any, left: Any
    ) -> Lanes:
        # A split or merge costs c plus the distance from the new point to the interval between the previous
        # point and the other series' point. That is |x − y|, capped by the change away from the other series.
        difference = load_invariant(x, 0) - load(y, 0)
        move = absolute(difference)
        uncapped = self.c + move
        split = minimum(uncapped, select_negative(difference, load_invariant(x, 2), load_invariant(x, 1)))
        merge = minimum(uncapped, select_negative(difference, load(y, 1), load(y, 2)))
        return minimum(minimum(fma_add(diagonal, move), fma_add(merge, left)), split + up)


# aeon's three TWE loops add a match's terms in different orders, and the rounding decides ties. The tags are
# tuples so that each order gets its own specialisation.
PATH_ORDER, BANDED_ORDER, UNBANDED_ORDER = (0,), (0, 0), (0, 0, 0)


class Twe(NamedTuple):
    channels: Channels
    penalty: float
    summation_order: tuple[int, ...]

    def precompute_terms(self, series: Floats) -> TermsAndThreshold:
        """The extra terms are the previous time point's values (zero at first), then the deletion cost."""
        terms = _allocate_terms(series, len(series) + 1)
        for t in range(len(terms)):
            squares = 0.0
            for channel in range(len(series)):
                terms[t, len(series) + channel] = previous = series[channel, t - 1] if t else 0.0
                squares += (series[channel, t] - previous) ** 2
            terms[t, -1] = np.sqrt(squares) + self.penalty
        return terms, 0.0

    def compute_entry(
        self, x: Pointer, y: Pointer, lag_cost: Any, threshold: Any, diagonal: Any, up: Any, left: Any
    ) -> Lanes:
        current = compute_point_distance(self.channels, x, y)
        previous = compute_point_distance(
            self.channels, advance(x, get_count(self.channels)), advance(y, get_count(self.channels))
        )
        if get_count(self.summation_order) == len(PATH_ORDER):
            match = fma_add(lag_cost + current, previous) + diagonal
        elif get_count(self.summation_order) == len(BANDED_ORDER):
            match = fma_add(diagonal + lag_cost, current) + previous
        elif get_count(self.channels) == 1:
            match = fma_add(diagonal, lag_cost) + (current + previous)
        else:
            match = fma_add(diagonal, lag_cost + current) + previous
        delete_y = left + load(y, 2 * get_count(self.channels))
        return minimum(minimum(match, delete_y), up + load_invariant(x, 2 * get_count(self.channels)))
