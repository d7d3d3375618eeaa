"""The base class of all distances, which computes their matrices block by block."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter
from typing import ClassVar, Literal

import numpy as np

from tscbench.distances.threads import MIN_TASK_COST, map_in_threads, resolve_thread_count, split_range
from tscbench.errors import InputError
from tscbench.utils.arrays import Floats, Indices


class InvalidDistanceError(InputError):
    """A user's distance function returned an invalid value."""

    def __init__(self, function_name: str, value: str, x_index: int, y_index: int) -> None:
        super().__init__(
            f"the distance {function_name} returned {value} for series {x_index} and {y_index} "
            "(counted from 0); it must return one finite number that is not negative"
        )
        self.args = (function_name, value, x_index, y_index)  # pickle passes these to `__init__`


@contextmanager
def remap_error_indices(
    x_indices: Sequence[int] | Indices, y_indices: Sequence[int] | Indices
) -> Iterator[None]:
    """Translate an `InvalidDistanceError`'s indices from two subsets to the collections they came from."""
    try:
        yield
    except InvalidDistanceError as error:
        function_name, value, x, y = error.args
        raise InvalidDistanceError(function_name, value, int(x_indices[x]), int(y_indices[y])) from None


@dataclass(frozen=True)
class Distance:
    """A distance between series of shape channels × time. A subclass's fields are its parameters.

    A subclass implements `compute_block`, and `compute_upper_block` if it is asymmetric or can skip the lower
    triangle. `n_jobs` never changes a value, so it is excluded from equality and from the repr, which
    identifies cached matrices.
    """

    n_jobs: int | None = field(default=1, kw_only=True, repr=False, compare=False)

    implementation: ClassVar[Literal["tscbench", "aeon", "user"]] = "tscbench"
    has_barycentre: ClassVar[bool] = False  # whether series can be averaged along its alignment paths

    @property
    def n_threads(self) -> int:
        return resolve_thread_count(self.n_jobs)

    @property
    def n_directions(self) -> int:
        """1 if a collection's own matrix mirrors its upper triangle, or 2 if both directions are computed."""
        return 1

    def estimate_pair_cost(self, shape: tuple[int, ...]) -> float:
        """Estimate the cost of one pair from a collection of `shape`, in cost-matrix entries."""
        return shape[1] * shape[2] ** 2

    def compute_block(self, X: Floats, Y: Floats) -> Floats:
        """Return d(X[i], Y[j]) for all i and j, in one call on one thread."""
        raise NotImplementedError

    def compute_upper_block(self, X: Floats, n_rows: int) -> Floats:
        """Return the first `n_rows` rows of the matrix of `X`, valid on and above the diagonal.

        The shape is `n_directions` × `n_rows` × `len(X)`. A second layer holds d(X[j], X[i]).
        """
        return self.compute_block(X[:n_rows], X)[None]

    def bind(self, X: Floats) -> Callable[[Floats], Floats]:
        """Prepare `X` for repeated use, and return a function from a few series Y to d(X[i], Y[j])."""
        chunks = [self._bind_block(X[rows]) for rows in self.split_series(X)]
        if len(chunks) == 1:
            return chunks[0]
        return lambda Y: np.concatenate(map_in_threads(lambda chunk: chunk(Y), chunks, self.n_threads))

    def split_series(self, X: Floats) -> list[slice]:
        """Split the comparison of `X` with one series into tasks for this distance's threads."""
        return split_range(len(X), self.estimate_pair_cost(X.shape), self.n_threads)

    def compute_matrix(self, X: Floats, Y: Floats | None = None) -> Floats:
        """Return d(X[i], Y[j]) for all i and j, where `Y` defaults to `X`. Ctrl-C can interrupt it."""
        if Y is not None:
            return self._compute_rectangle(X, Y)
        matrix = np.empty((len(X), len(X)))
        self._compute_triangle(X, 0, len(X), lambda *block: _write_mirrored_block(matrix, *block))
        return matrix

    def compute_row_block(self, X: Floats, start: int, stop: int) -> Floats:
        """Return rows `start` to `stop - 1` of the upper triangle, for `assemble_matrix`."""
        row_block = np.zeros((self.n_directions, stop - start, len(X) - start))

        def write_block(row: int, column: int, block: Floats) -> None:
            row_block[:, row - start :, column - start :][:, : block.shape[1], : block.shape[2]] = block

        self._compute_triangle(X, start, stop, write_block)
        return row_block

    def _bind_block(self, X: Floats) -> Callable[[Floats], Floats]:
        return lambda Y: self.compute_block(X, Y)

    def _compute_triangle(
        self, X: Floats, start: int, stop: int, write_block: Callable[[int, int, Floats], None]
    ) -> None:
        """Cover rows `start` to `stop - 1` of the triangle with `write_block(row, column, block)`."""
        sizer = _BlockSizer(self, X.shape, (stop - start) * (2 * len(X) - start - stop) // 2)

        def compute_tile(tile: tuple[range, range]) -> None:
            rows, columns = tile
            # If one row exceeds a block, its series is prepended to each further range of columns.
            is_on_diagonal = columns.start == rows.start
            indices = columns if is_on_diagonal else np.insert(columns, 0, rows.start)
            series = X[columns.start : columns.stop] if is_on_diagonal else X[indices]
            with remap_error_indices(indices, indices):
                block = sizer.time_block(self.compute_upper_block, series, len(rows))
            write_block(rows.start, columns.start, block[..., -len(columns) :])

        map_in_threads(compute_tile, sizer.tile_triangle(len(X), start, stop), sizer.n_threads)

    def _compute_rectangle(self, X: Floats, Y: Floats) -> Floats:
        matrix, sizer = np.empty((len(X), len(Y))), _BlockSizer(self, X.shape, len(X) * len(Y))

        def compute_tile(tile: tuple[slice, slice]) -> None:
            rows, columns = tile if len(X) < len(Y) else tile[::-1]
            with remap_error_indices(range(len(X))[rows], range(len(Y))[columns]):
                matrix[rows, columns] = sizer.time_block(self.compute_block, X[rows], Y[columns])

        map_in_threads(compute_tile, sizer.tile_rectangle(*sorted(matrix.shape)), sizer.n_threads)
        return matrix


class _BlockSizer:
    """Tiles a matrix with blocks of bounded duration, because compiled code cannot be interrupted.

    With several threads, the blocks shrink towards the end so that the threads finish together.
    """

    TARGET_SECONDS = 0.3
    INITIAL_COST = 500_000_000  # of a block, until one has been timed
    ALIGNMENT = 16  # pairs, so that a block fills whole vectors
    ROW_ALIGNMENT = 8  # rows, so that the next block of a triangle starts at a whole vector
    MAX_PAIRS = 2**21  # in progress on all threads

    def __init__(self, distance: Distance, shape: tuple[int, ...], n_pairs: int) -> None:
        pair_cost = distance.estimate_pair_cost(shape)
        self._min_pairs, self._remaining_pairs = MIN_TASK_COST / pair_cost, n_pairs
        self._target_pairs = self.INITIAL_COST / pair_cost
        self.n_threads = distance.n_threads if n_pairs > 4 * self._min_pairs else 1

    def time_block(self, compute: Callable[..., Floats], *arguments: Floats | int) -> Floats:
        """Return `compute(*arguments)`, and size later blocks by its duration."""
        start_time = perf_counter()
        block = compute(*arguments)
        seconds = max(perf_counter() - start_time, 1e-6)
        self._target_pairs = block.shape[-2] * block.shape[-1] * self.TARGET_SECONDS / seconds
        return block

    def tile_triangle(self, n_series: int, start: int, stop: int) -> Iterator[tuple[range, range]]:
        """Yield the rows and columns of blocks that cover rows `start` to `stop - 1` of an upper triangle."""
        while start < stop:
            n_pairs = self._get_pair_count()
            height = max(n_pairs // (n_series - start), 1)
            if 3 * height > self.ROW_ALIGNMENT:
                height = max(round(height / self.ROW_ALIGNMENT), 1) * self.ROW_ALIGNMENT
            rows = range(start, min(start + height, stop))
            self._remaining_pairs -= len(rows) * (2 * n_series - rows.start - rows.stop) // 2
            yield rows, range(start, min(start + n_pairs, n_series))
            for column in range(start + n_pairs, n_series, n_pairs - 1):
                yield rows, range(column, min(column + n_pairs - 1, n_series))
            start = rows.stop

    def tile_rectangle(self, n_short: int, n_long: int) -> Iterator[tuple[slice, slice]]:
        """Yield blocks as slices of the shorter and the longer side. The longer side fills the lanes."""
        row = 0
        while row < n_short:
            height, column = min(math.isqrt(self._get_pair_count()) // 4, n_short - row), 0
            while column < n_long:
                width = self._align(self._get_pair_count() / height)
                self._remaining_pairs -= height * min(width, n_long - column)
                yield slice(row, row + height), slice(column, column + width)
                column += width
            row += height

    def _get_pair_count(self) -> int:
        n_pairs = min(self._target_pairs, self.MAX_PAIRS / self.n_threads)
        if self.n_threads > 1:
            n_pairs = min(n_pairs, max(self._remaining_pairs / (2 * self.n_threads), self._min_pairs))
        return self._align(n_pairs)

    def _align(self, count: float) -> int:
        return max(int(count) // self.ALIGNMENT, 1) * self.ALIGNMENT


def _write_mirrored_block(matrix: Floats, row: int, column: int, block: Floats) -> None:
    """Write the first layer of `block` on and above the diagonal, and its last layer transposed below."""
    rows, columns = slice(row, row + block.shape[1]), slice(column, column + block.shape[2])
    matrix[columns, rows] = block[-1].T
    is_upper = np.arange(rows.start, rows.stop)[:, None] <= np.arange(columns.start, columns.stop)
    np.copyto(matrix[rows, columns], block[0], where=is_upper)


def assemble_matrix(row_blocks: list[Floats]) -> Floats:
    """Build a square matrix from consecutive results of `Distance.compute_row_block`.

    `row_blocks` is emptied from the end, so that blocks are freed as fast as the matrix is filled.
    """
    n_series = row_blocks[0].shape[-1]
    matrix = np.empty((n_series, n_series))
    while row_blocks:
        start = n_series - row_blocks[-1].shape[-1]
        _write_mirrored_block(matrix, start, start, row_blocks.pop())
    return matrix
