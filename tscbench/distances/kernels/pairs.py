"""The inputs of the soft-DTW and shapeDTW kernels, whose entries hold more than one number."""

from typing import NamedTuple

from tscbench.distances.kernels.simd import Lanes, Pointer, add_square, inline, load
from tscbench.utils.arrays import Floats, Indices


class PairBatch(NamedTuple):
    """All pairs of a series in `rows` and a series in `columns`."""

    rows: Floats  # series × time × channels
    columns: Floats  # groups × time × channels × lanes
    n_channels: int | None  # None for one channel, which removes the channel loop at compile time
    starts: Indices  # row i of a cost matrix has the columns `starts[i]` to `stops[i] - 1`
    stops: Indices
    upper_only: bool  # whether groups below the diagonal of the distance matrix may be skipped


@inline
def compute_squared_distance(x: Pointer, y: Pointer, i: int, j: int, n_channels: int | None) -> Lanes:
    """Return the squared distance between time point i of `x` and time point j of each lane of `y`."""
    if n_channels is None:
        return add_square(0.0, load(y, j) - load(x, i))
    squares = add_square(0.0, load(y, j * n_channels) - load(x, i * n_channels))
    for channel in range(1, n_channels):
        squares = add_square(squares, load(y, j * n_channels + channel) - load(x, i * n_channels + channel))
    return squares
