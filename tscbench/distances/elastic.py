"""The elastic distances: each class holds the parameters, and selects a recurrence for the shared kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
from pydantic import FiniteFloat, NonNegativeFloat

from tscbench.distances.bands import BandedDistance
from tscbench.distances.kernels import recurrences
from tscbench.distances.kernels.batch import (
    UPPER_BOUND,
    PackedSeries,
    compute_last_entries,
    pack_lanes,
    pack_terms,
)
from tscbench.distances.kernels.dynamic_programming import BLOCK_ROWS, COLUMN_BYTES, Band
from tscbench.distances.kernels.lcss import LcssIndex, load_kernel
from tscbench.distances.kernels.recurrences import Channels, Recurrence
from tscbench.distances.kernels.simd import HAS_AVX512
from tscbench.distances.threads import map_in_threads
from tscbench.errors import InputError
from tscbench.utils.arrays import Floats, Indices

_MAX_UNROLLED_CHANNELS = 12  # each channel count up to this gets its own specialisation
_MIN_PRUNED_RADIUS = 32  # a narrower band takes less time to fill than to prune


@dataclass(frozen=True)
class Elastic(BandedDistance):
    """A distance defined by a recurrence. A subclass adds its parameters and implements `make_recurrence`."""

    has_barycentre: ClassVar[bool] = True
    supports_subgradient: ClassVar[bool] = True  # whether a single pair's path can use staggered lanes
    outside_value: ClassVar[float] = np.inf  # of the entries outside the band
    # With AVX2's sixteen registers, eight lanes make every recurrence except DTW's spill to memory.
    n_lanes: ClassVar[int] = 8 if HAS_AVX512 else 4

    def make_recurrence(self, channels: Channels) -> Recurrence:
        raise NotImplementedError

    def make_path_recurrence(self, channels: Channels) -> Recurrence:
        """Return the recurrence for alignment paths, which aeon sometimes rounds differently."""
        return self.make_recurrence(channels)

    def split_parts(self, X: Floats) -> Floats:
        """Return series × parts × channels × time, where each part is aligned separately."""
        return X[:, None]

    def compute_lag_costs(self, lags: Indices, length: int) -> Floats:
        """Return the recurrence's `lag_cost` for each |i − j| in `lags`, given the longer `length`."""
        return np.zeros(lags.shape)

    def get_min_warp_cost(self) -> float:
        """Return a lower bound on a non-diagonal step's cost, used to prune entries far from the diagonal."""
        return 0.0

    def convert_to_distances(self, last_entries: Floats, n_rows: int, n_columns: Any) -> Floats:
        """Convert last entries of cost matrices to distances. `n_columns` may be an array."""
        return last_entries

    def compute_block(self, X: Floats, Y: Floats) -> Floats:
        # The larger collection fills the lanes.
        return self._bind_block(X)(Y) if len(X) >= len(Y) else self._bind_block(Y, transposed=False)(X).T

    def compute_upper_block(self, X: Floats, n_rows: int) -> Floats:
        return self._run_kernel(X[:n_rows], self.pack_series(X, self.n_lanes), upper_only=True)[
            None, :, : len(X)
        ]

    def can_prune(self, length: int) -> bool:
        """Return whether an upper bound speeds up the distance between series of `length` points."""
        return make_band(self, length, length).min_warp_cost > 0

    def compute_bounded(self, X: Floats, y: Floats, upper_bounds: Floats) -> Floats:
        """Return min(d(X[i], y), upper_bounds[i]) for each i. Tighter bounds prune more entries."""
        order = upper_bounds.argsort()  # the largest bound in a vector determines its work

        def compute_chunk(chunk: slice) -> Floats:
            rows = order[chunk]
            columns = self.pack_series(X[rows], self.n_lanes)
            columns.limits[:, UPPER_BOUND] = pack_lanes(upper_bounds[rows], self.n_lanes)
            return self._run_kernel(y[None], columns, transposed=True, is_bounded=True)[0, : len(rows)]

        distances = np.empty(len(X))
        distances[order] = np.concatenate(map_in_threads(compute_chunk, self.split_series(X), self.n_threads))
        return np.minimum(distances, upper_bounds)

    def pack_series(self, X: Floats, n_lanes: int = 1) -> PackedSeries:
        parts = self.split_parts(X)
        if not parts.flags.carray:  # a strided or read-only array would trigger another compilation
            parts = parts.copy()
        return PackedSeries(*pack_terms(self.make_recurrence(get_channels(X)), parts, n_lanes))

    def _bind_block(self, X: Floats, transposed: bool = True) -> Callable[[Floats], Floats]:
        """`X` fills the lanes. The result is d(X[i], Y[j]) if `transposed`, and d(Y[j], X[i]) otherwise."""
        columns, n_series = self.pack_series(X, self.n_lanes), len(X)
        return lambda Y: self._run_kernel(Y, columns, transposed)[:, :n_series].T

    def _run_kernel(
        self,
        X: Floats,
        columns: PackedSeries,
        transposed: bool = False,
        upper_only: bool = False,
        is_bounded: bool = False,
    ) -> Floats:
        """Return the distances between `X` and `columns`, including the unused lanes."""
        rows, (n_groups, _, n_columns) = self.pack_series(X), columns.terms.shape[:3]
        n_rows = rows.terms.shape[2]
        band = make_band(self, n_rows, n_columns, transposed)
        if band.starts[-1] < n_columns == band.stops[-1]:
            recurrence, width = self.make_recurrence(get_channels(X)), (0,) * self.n_lanes
            last_entries = compute_last_entries(
                recurrence,
                width,
                rows,
                columns,
                band,
                upper_only,
                (is_bounded and band.min_warp_cost > 0) or None,
            )
        else:
            last_entries = np.full((len(X), n_groups * self.n_lanes), self.outside_value)
        return self.convert_to_distances(last_entries, n_rows, n_columns)


def get_channels(X: Floats) -> Channels:
    """Return the channel count of `X` in the form that the recurrences take."""
    return (0,) * X.shape[1] if X.shape[1] <= _MAX_UNROLLED_CHANNELS else X.shape[1]


def make_lag_costs(distance: Elastic, length: int) -> Floats:
    """Return `Band.lag_costs` for a pair whose longer series has `length` points."""
    return distance.compute_lag_costs(np.abs(np.arange(-length - BLOCK_ROWS, length + BLOCK_ROWS)), length)


@lru_cache(maxsize=16)
def make_band(distance: Elastic, n_rows: int, n_columns: int, transposed: bool = False) -> Band:
    padded_rows = np.arange(n_rows + BLOCK_ROWS).clip(max=n_rows - 1)
    starts, stops = (bound[padded_rows] for bound in distance.compute_bounds(n_rows, n_columns, transposed))
    # Pruning needs the diagonal inside the band. An Itakura band fails the radius test in its first row.
    can_prune = n_rows == n_columns and stops[0] > _MIN_PRUNED_RADIUS
    return Band(
        starts,
        stops,
        distance.outside_value,
        make_lag_costs(distance, max(n_rows, n_columns)),
        min_warp_cost=float(distance.get_min_warp_cost()) if can_prune else 0.0,
        block_bytes=int((stops[BLOCK_ROWS - 1 :] - starts[: 1 - BLOCK_ROWS]).max()) * COLUMN_BYTES,
        last_row=n_rows - 1,
    )


@dataclass(frozen=True)
class Dtw(Elastic):
    """Dynamic time warping (Sakoe and Chiba, 1978): the sum of squared differences, with no square root."""

    n_lanes = 8

    def make_recurrence(self, channels: Channels) -> Recurrence:
        return recurrences.Dtw(channels)

    def make_path_recurrence(self, channels: Channels) -> Recurrence:
        return recurrences.UnfusedDtw(channels)


@dataclass(frozen=True)
class Adtw(Elastic):
    """Amerced DTW (Herrmann and Webb, 2023): each non-diagonal step adds `warp_penalty`."""

    warp_penalty: FiniteFloat = 1.0

    def make_recurrence(self, channels: Channels) -> Recurrence:
        return recurrences.Adtw(channels, float(self.warp_penalty))

    def get_min_warp_cost(self) -> float:
        return max(self.warp_penalty, 0)


@dataclass(frozen=True)
class Wdtw(Elastic):
    """Weighted DTW (Jeong, Jeong and Omitaomu, 2011): weights are a logistic function of the lag."""

    g: FiniteFloat = 0.05

    def make_recurrence(self, channels: Channels) -> Recurrence:
        return recurrences.Wdtw(channels)

    def compute_lag_costs(self, lags: Indices, length: int) -> Floats:
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(-self.g * (lags - length / 2)))


class _DerivativeElastic(Elastic):
    supports_subgradient = False  # a subgradient step updates the centre's values, not its derivative

    def split_parts(self, X: Floats) -> Floats:
        if X.shape[-1] < 3:
            raise InputError(f"{type(self).__name__.lower()} needs series of at least 3 points")
        previous, current, following = X[:, None, :, :-2], X[:, None, :, 1:-1], X[:, None, :, 2:]
        return (current - previous + (following - previous) / 2) / 2


@dataclass(frozen=True)
class Ddtw(_DerivativeElastic, Dtw):
    """Derivative DTW (Keogh and Pazzani, 2001)."""


@dataclass(frozen=True)
class Wddtw(_DerivativeElastic, Wdtw):
    """Weighted derivative DTW (Jeong, Jeong and Omitaomu, 2011)."""


@dataclass(frozen=True)
class Erp(Elastic):
    """Edit distance with real penalty (Chen and Ng, 2004)."""

    g: float = 0.0
    has_barycentre = False

    def make_recurrence(self, channels: Channels) -> Recurrence:
        return recurrences.Erp(channels, float(self.g))


@dataclass(frozen=True)
class Edr(Elastic):
    """Edit distance on real sequences (Chen, Özsu and Oria, 2005)."""

    epsilon: NonNegativeFloat | None = None
    supports_subgradient = False  # its borders are finite

    def make_recurrence(self, channels: Channels) -> Recurrence:
        return recurrences.Edr(channels, np.nan if self.epsilon is None else float(self.epsilon))

    def convert_to_distances(self, last_entries: Floats, n_rows: int, n_columns: Any) -> Floats:
        return last_entries / np.maximum(n_rows, n_columns)


@dataclass(frozen=True)
class Lcss(Elastic):
    """Longest common subsequence (Vlachos, Kollios and Gunopulos, 2002)."""

    epsilon: NonNegativeFloat = 1.0
    has_barycentre = False
    outside_value = 0.0

    def make_recurrence(self, channels: Channels) -> Recurrence:
        return recurrences.Lcss(channels, float(self.epsilon))

    def convert_to_distances(self, last_entries: Floats, n_rows: int, n_columns: Any) -> Floats:
        return 1 - last_entries / np.minimum(n_rows, n_columns)

    def compute_upper_block(self, X: Floats, n_rows: int) -> Floats:
        if self._prefers_bit_parallel(X):
            return self._bind_block(X)(X[:n_rows]).T[None]
        return super().compute_upper_block(X, n_rows)

    def _bind_block(self, X: Floats, transposed: bool = True) -> Callable[[Floats], Floats]:
        if not self._prefers_bit_parallel(X):
            return super()._bind_block(X, transposed)
        index, length = LcssIndex(X[:, 0]), X.shape[-1]

        def compute_distances(Y: Floats) -> Floats:
            if Y.shape[-1] != length:
                return Elastic._bind_block(self, X, transposed)(Y)
            lengths = index.compute_lengths(Y[:, 0], self.epsilon, self.get_radius(length))
            return self.convert_to_distances(lengths, length, length)

        return compute_distances

    def _prefers_bit_parallel(self, X: Floats) -> bool:
        """That kernel is faster if the band fills half a word and enough series share its match sets."""
        load_kernel()  # unconditionally, so that a warm-up on short series also covers long ones
        n_series, n_channels, length = X.shape
        band_width = min(2 * self.get_radius(length) + 1, length)
        is_supported = n_channels == 1 and self.itakura_max_slope is None
        return is_supported and band_width >= 32 and n_series * band_width >= length


@dataclass(frozen=True)
class Msm(Elastic):
    """Move-split-merge (Stefan, Athitsos and Das, 2013), summed over the channels."""

    c: NonNegativeFloat = 1.0

    def make_recurrence(self, channels: Channels) -> Recurrence:
        return recurrences.Msm(float(self.c))

    def split_parts(self, X: Floats) -> Floats:
        return X[:, :, None]

    def get_min_warp_cost(self) -> float:
        return self.c


@dataclass(frozen=True)
class Twe(Elastic):
    """Time warp edit distance (Marteau, 2009): `nu` is the stiffness, and `lmbda` the deletion penalty."""

    nu: NonNegativeFloat = 0.001
    lmbda: NonNegativeFloat = 1.0

    def make_recurrence(self, channels: Channels) -> Recurrence:
        is_unbanded = self.window is None and self.itakura_max_slope is None
        summation_order = recurrences.UNBANDED_ORDER if is_unbanded else recurrences.BANDED_ORDER
        return recurrences.Twe(channels, float(self.nu + self.lmbda), summation_order)

    def make_path_recurrence(self, channels: Channels) -> Recurrence:
        return recurrences.Twe(channels, float(self.nu + self.lmbda), recurrences.PATH_ORDER)

    def compute_lag_costs(self, lags: Indices, length: int) -> Floats:
        return 2 * self.nu * lags.astype(float)

    def get_min_warp_cost(self) -> float:
        return self.nu + self.lmbda


ELASTIC: dict[str, type[Elastic]] = {
    cls.__name__.lower(): cls for cls in (Dtw, Msm, Erp, Edr, Lcss, Twe, Adtw, Wdtw, Ddtw, Wddtw)
}
