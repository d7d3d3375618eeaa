"""Soft-DTW and shapeDTW. Their entries hold more than one number, so each has its own kernel."""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field, FiniteFloat, NonNegativeInt

from tscbench.distances.bands import BandedDistance
from tscbench.distances.elastic import Dtw, Elastic, make_band
from tscbench.distances.euclidean import Euclidean
from tscbench.distances.kernels.batch import pack_lanes
from tscbench.distances.kernels.pairs import PairBatch
from tscbench.distances.kernels.shape_dtw import compute_path_sums
from tscbench.distances.kernels.soft_dtw import compute_last_entries, compute_self_entries, convert_to_log2
from tscbench.utils.arrays import Floats

_MIN_GAMMA = 1e-60  # below this, cost / γ can exceed the kernel's exponent range, and soft-DTW equals DTW


@dataclass(frozen=True)
class DtwVariant(BandedDistance):
    """A subclass implements `_compute_distances`."""

    has_barycentre: ClassVar[bool] = True
    n_lanes: ClassVar[int] = Elastic.n_lanes

    def estimate_pair_cost(self, shape: tuple[int, ...]) -> float:
        return 8 * super().estimate_pair_cost(shape)

    def compute_block(self, X: Floats, Y: Floats) -> Floats:
        # The larger collection fills the lanes.
        if len(X) <= len(Y):
            return self._compute_distances(X, Y, transposed=False, upper_only=False)
        return self._compute_distances(Y, X, transposed=True, upper_only=False).T

    def compute_upper_block(self, X: Floats, n_rows: int) -> Floats:
        return self._compute_distances(X[:n_rows], X, transposed=False, upper_only=True)[None]

    def to_dtw(self) -> Dtw:
        """Return plain DTW with the same band."""
        return Dtw(self.window, itakura_max_slope=self.itakura_max_slope, n_jobs=self.n_jobs)

    def pack_pairs(
        self, X: Floats, Y: Floats, n_lanes: int, transposed: bool = False, upper_only: bool = False
    ) -> PairBatch:
        band = make_band(self.to_dtw(), X.shape[-1], Y.shape[-1], transposed)
        rows, columns = (self._pad_series(series).transpose(0, 2, 1).copy() for series in (X, Y))
        n_channels = X.shape[1] if X.shape[1] > 1 else None
        return PairBatch(rows, pack_lanes(columns, n_lanes), n_channels, band.starts, band.stops, upper_only)

    def _pad_series(self, X: Floats) -> Floats:
        return X

    def _compute_distances(self, X: Floats, Y: Floats, transposed: bool, upper_only: bool) -> Floats:
        """Return len(X) × len(Y) values of d(X[i], Y[j]), or of d(Y[j], X[i]) if `transposed`."""
        raise NotImplementedError


@dataclass(frozen=True)
class SoftDtw(DtwVariant):
    """aeon's soft-DTW: the absolute value of the soft cost, and 0 between equal series."""

    gamma: Annotated[FiniteFloat, Field(ge=0)] = 1.0

    n_lanes = 2 * DtwVariant.n_lanes  # two vectors hide the latency of the dependency on the left neighbour

    @property
    def scale(self) -> float:
        """The kernels' factor from a cost to a base-2 exponent."""
        return -1 / (self.gamma * math.log(2))

    def equals_dtw(self, x_length: int, y_length: int) -> bool:
        """Return whether the minimum is effectively hard, or the band contains only one path."""
        return self.gamma < _MIN_GAMMA or (x_length == y_length and self.get_radius(x_length) == 0)

    def _compute_distances(self, X: Floats, Y: Floats, transposed: bool, upper_only: bool) -> Floats:
        if self.equals_dtw(X.shape[-1], Y.shape[-1]):
            return self.to_dtw().compute_block(Y, X).T if transposed else self.to_dtw().compute_block(X, Y)
        pairs = self.pack_pairs(X, Y, self.n_lanes, transposed, upper_only)
        entries = compute_last_entries(pairs, (0,) * self.n_lanes, self.scale)
        return self._convert_to_distances(convert_to_log2(entries)[:, : len(Y)] / self.scale, X, Y)

    def _convert_to_distances(self, costs: Floats, X: Floats, Y: Floats) -> Floats:
        if X.shape[-1] == Y.shape[-1]:
            costs[Euclidean().compute_block(X, Y) == 0] = 0.0
        return np.abs(costs)


@dataclass(frozen=True)
class SoftDtwDivergence(SoftDtw):
    """s(x, y) − (s(x, x) + s(y, y)) / 2 for the signed soft cost s (Blondel, Mensch and Vert, 2021).

    Similar series have a negative soft cost, so its absolute value is no measure of dissimilarity.
    """

    def _convert_to_distances(self, costs: Floats, X: Floats, Y: Floats) -> Floats:
        self_costs = self._compute_self_costs(X)[:, None] + self._compute_self_costs(Y)
        return np.maximum(costs - self_costs / 2, 0.0)

    def _compute_self_costs(self, X: Floats) -> Floats:
        pairs = self.pack_pairs(X[:1], X, self.n_lanes)
        entries = compute_self_entries(pairs, (0,) * self.n_lanes, self.scale)
        return convert_to_log2(entries)[: len(X)] / self.scale


@dataclass(frozen=True)
class GlobalAlignment(SoftDtwDivergence):
    """−log of the normalised global alignment kernel (Cuturi et al., 2007), where `gamma` is 2σ²."""

    def _compute_distances(self, X: Floats, Y: Floats, transposed: bool, upper_only: bool) -> Floats:
        return super()._compute_distances(X, Y, transposed, upper_only) / self.gamma


@dataclass(frozen=True)
class ShapeDtw(DtwVariant):
    """shapeDTW. A neighbourhood is `reach` points on each side, with the series' end values repeated."""

    reach: NonNegativeInt = 15
    descriptor: Literal["identity"] = "identity"

    def _pad_series(self, X: Floats) -> Floats:
        return np.pad(X, ((0, 0), (0, 0), (self.reach, self.reach)), mode="edge")

    def _compute_distances(self, X: Floats, Y: Floats, transposed: bool, upper_only: bool) -> Floats:
        pairs = self.pack_pairs(X, Y, self.n_lanes, transposed, upper_only)
        return compute_path_sums(pairs, (0,) * self.n_lanes, self.reach, transposed)[:, : len(Y)]
