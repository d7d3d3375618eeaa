"""The base class of feature tables, and input checks for libraries that crash on extreme series."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from joblib import Parallel, delayed

from tscbench.errors import InputError
from tscbench.representations.base import Representation
from tscbench.representations.lengths import MIN_LENGTHS
from tscbench.utils.arrays import Floats

_MAX_BLOCK_VALUES = 2**16
_MAX_BLOCK_SERIES = 64
_REMEDY = "change the units, or normalise the series"


def require_length(X: Floats, method_name: str) -> None:
    """Raise `InputError` if the series are too short for the method."""
    if X.shape[-1] < (min_length := MIN_LENGTHS[method_name]):
        raise InputError(
            f"{method_name} needs series of at least {min_length} points; these have {X.shape[-1]}"
        )


def require_magnitude(X: Floats, method_name: str, max_magnitude: float) -> None:
    """Raise `InputError` if any absolute value exceeds `max_magnitude`."""
    magnitudes = np.abs(X).max(axis=(1, 2))
    if not (is_valid := magnitudes <= max_magnitude).all():
        row = is_valid.argmin()
        raise InputError(
            f"series {row} reaches {magnitudes[row]:.3g}, and {method_name} takes values up to "
            f"±{max_magnitude:g}; {_REMEDY}"
        )


def require_range(X: Floats, method_name: str, min_range: float) -> None:
    """Raise `InputError` if the range of a non-constant channel is below `min_range`."""
    ranges = np.ptp(X, axis=-1)
    if len(invalid := np.argwhere((ranges > 0) & (ranges < min_range))):
        row, channel = invalid[0]
        raise InputError(
            f"series {row} varies by only {ranges[row, channel]:.3g}, and {method_name} needs "
            f"{min_range:g}; {_REMEDY}"
        )


@dataclass(frozen=True, kw_only=True)
class FeatureTable(Representation):
    """Features that another library computes, in blocks of series to bound memory.

    The fields below affect only speed, so they are not part of the table's identity. `n_jobs` and `backend`
    are joblib's. The default backend uses processes, because the libraries hold the GIL.
    """

    n_jobs: int | None = field(default=1, repr=False, compare=False)
    backend: str | None = field(default=None, repr=False, compare=False)
    block_size: int | None = field(default=None, repr=False, compare=False)

    def check_input(self, X: Floats) -> None:
        """Raise `InputError` for series that the library cannot process."""
        raise NotImplementedError

    def compute_block(self, X: Floats) -> Floats:
        """Return the rows for a block of checked series."""
        raise NotImplementedError

    def is_slow(self, shape: tuple[int, ...]) -> bool:
        """Return whether a table of this shape takes long enough to justify worker processes."""
        return False

    def iter_blocks(self, X: Floats) -> Iterator[Floats]:
        """Yield the table of `X` as consecutive blocks of rows."""
        self.check_input(X)
        size = self.block_size or int(np.clip(_MAX_BLOCK_VALUES // X[0].size, 1, _MAX_BLOCK_SERIES))
        blocks = (X[start : start + size] for start in range(0, len(X), size))
        if not self.is_slow(X.shape):
            return map(self._compute_writable_block, blocks)
        return_as = "list" if self.backend == "multiprocessing" else "generator"  # that backend cannot stream
        parallel = Parallel(self.n_jobs, backend=self.backend, return_as=return_as)
        return iter(parallel(map(delayed(self._compute_writable_block), blocks)))

    def transform(self, X: Floats) -> Floats:
        return np.concatenate(list(self.iter_blocks(X)))

    def compute_chunk(self, X: Floats, index: int, count: int) -> Floats:
        self.check_input(X)  # so that an error gives the series' index in the dataset, not in the chunk
        return super().compute_chunk(X, index, count)

    def _compute_writable_block(self, X: Floats) -> Floats:
        # numba would compile aeon's functions again for a read-only or non-contiguous array.
        return self.compute_block(np.require(X, np.float64, ["C", "W"]))
