"""The base class of arrays that are computed once for a dataset and shared by its folds and methods."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tscbench.utils.arrays import Floats, Indices


@dataclass(frozen=True)
class Representation:
    """An array with one row for each series, where each row depends only on that series.

    Subclasses are frozen dataclasses, whose fields identify the array in the cache. The array is computed in
    chunks, so that several workers can share one dataset.
    """

    # Chunks are large, because each worker that gets one must first import the representation's library.
    values_per_chunk: ClassVar[int] = 200_000

    def transform(self, X: Floats) -> Floats:
        """Compute the whole array for `X` (series × channels × time)."""
        raise NotImplementedError

    def count_columns(self, shape: tuple[int, ...]) -> int:
        """Return the array's width, or an upper bound, for series of this `shape`."""
        raise NotImplementedError

    def count_rows(self, shape: tuple[int, ...]) -> int:
        return shape[0]

    def estimate_seconds(self, shape: tuple[int, ...]) -> float | None:
        """Return the array's CPU time for series of this `shape`, if it is known without a trial run."""
        return None

    def compute_chunk(self, X: Floats, index: int, count: int) -> Floats:
        """Compute chunk `index` of `count`, for `assemble_chunks`."""
        return self.transform(np.array_split(X, count)[index])

    def assemble_chunks(self, chunks: Sequence[Floats]) -> Floats:
        return np.concatenate(chunks)

    def select_rows(self, table: Floats, rows: Indices, train: Indices) -> Floats:
        """Return the input for `rows` of an estimator that is fitted on the rows `train`."""
        return table[rows]

    def transform_batch(self, X: Floats) -> Floats:
        """Return the input of an estimator that is fitted on all of `X`."""
        rows = np.arange(len(X))
        return self.select_rows(self.transform(X), rows, rows)

    def get_cost_fraction(self, row_count: int, series_count: int) -> float:
        """Return the cost of the array for `row_count` series, relative to that for `series_count`."""
        return row_count / series_count
