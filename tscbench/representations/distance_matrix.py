"""A dataset's distance matrix, and the parts of it that a fixed TRAIN and TEST split needs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tscbench.distances.base import Distance, assemble_matrix, remap_error_indices
from tscbench.errors import InputError
from tscbench.representations.base import Representation
from tscbench.utils.arrays import Floats, Indices
from tscbench.utils.hardware import MIB, get_available_memory_mib

_WORKING_MEMORY_FRACTION = 0.1  # of the matrix: the current block, and a method's own arrays


def check_matrix_fits(n_series: int, limit_mib: float | None = None, copies: float = 1) -> None:
    """Raise InputError if `copies` square matrices exceed `limit_mib`, or by default the machine's memory."""
    required_mib = (copies + _WORKING_MEMORY_FRACTION) * 8 * n_series**2 / MIB
    if required_mib < 1 and not limit_mib:  # querying the system would take as long as the fit
        return
    allowed_mib = limit_mib or get_available_memory_mib()
    if required_mib > allowed_mib:
        raise InputError(
            f"a distance matrix of {n_series:,} series needs about {required_mib:,.0f} MiB, and "
            f"{'limits.memory_mib' if limit_mib else 'this machine'} allows {allowed_mib:,.0f}; "
            "use fewer series, or kmeans with averaging_method: mean, which needs no matrix"
        )


@dataclass(frozen=True)
class DistanceMatrix(Representation):
    """The distances between all the series."""

    distance: Distance
    values_per_chunk = 50_000

    def transform(self, X: Floats) -> Floats:
        return self.distance.compute_matrix(X)

    def count_columns(self, shape: tuple[int, ...]) -> int:
        return shape[0]

    def compute_chunk(self, X: Floats, index: int, count: int) -> Floats:
        # The chunks are row blocks of the upper triangle with equal areas.
        start, stop = (round(len(X) * (1 - np.sqrt(1 - edge / count))) for edge in (index, index + 1))
        return self.distance.compute_row_block(X, start, stop)

    def assemble_chunks(self, chunks: Sequence[Floats]) -> Floats:
        """Join the chunks. If `chunks` is a list it is emptied, so that each is freed once it is copied."""
        return assemble_matrix(chunks if isinstance(chunks, list) else list(chunks))

    def select_rows(self, table: Floats, rows: Indices, train: Indices) -> Floats:
        if len(rows) == len(train) == len(table) and (np.arange(len(table)) == (rows, train)).all():
            return table  # avoids a copy when the estimator is fitted on every row
        return table[np.ix_(rows, train)]

    def get_cost_fraction(self, row_count: int, series_count: int) -> float:
        return (row_count / series_count) ** 2


@dataclass(frozen=True)
class MatrixToTraining(DistanceMatrix):
    """The distances from every series to the first `n_train`. No method compares two test series."""

    n_train: int

    def count_columns(self, shape: tuple[int, ...]) -> int:
        return min(self.n_train, shape[0])

    def compute_chunk(self, X: Floats, index: int, count: int) -> Floats:
        start, stop = (self.count_columns(X.shape) * edge // count for edge in (index, index + 1))
        return self.distance.compute_row_block(X, start, stop)

    def assemble_chunks(self, chunks: Sequence[Floats]) -> Floats:
        return np.ascontiguousarray(super().assemble_chunks(chunks)[:, : self.n_train])

    def get_cost_fraction(self, row_count: int, series_count: int) -> float:
        row_pairs, all_pairs = (n**2 - max(n - self.n_train, 0) ** 2 for n in (row_count, series_count))
        return row_pairs / all_pairs


@dataclass(frozen=True)
class TrainingMatrix(DistanceMatrix):
    """The distances among the first `n_train` series.

    It serves methods that compare a test series with only a few training series, such as the medoids. Those
    distances come from `ReferenceDistances` after each fit.
    """

    n_train: int

    def count_columns(self, shape: tuple[int, ...]) -> int:
        return min(self.n_train, shape[0])

    def count_rows(self, shape: tuple[int, ...]) -> int:
        return self.count_columns(shape)

    def compute_chunk(self, X: Floats, index: int, count: int) -> Floats:
        return super().compute_chunk(X[: self.n_train], index, count)

    def get_cost_fraction(self, row_count: int, series_count: int) -> float:
        return (min(row_count, self.n_train) / min(series_count, self.n_train)) ** 2


class ReferenceDistances:
    """The distances from the `test` series of `X` to training series, computed on demand and memoised."""

    def __init__(self, distance: Distance, X: Floats, test: Indices) -> None:
        self._distance, self._X, self._test = distance, X, test
        self._columns: dict[int, Floats] = {}

    def compute_columns(self, references: Indices) -> Floats:
        """Return the distances from each test series (rows) to each series in `references` (columns)."""
        if missing := sorted(set(references.tolist()) - self._columns.keys()):
            with remap_error_indices(self._test, missing):
                block = self._distance.compute_matrix(self._X[self._test], self._X[missing])
            self._columns.update(zip(missing, block.T, strict=True))
        return np.column_stack([self._columns[reference] for reference in references.tolist()])
