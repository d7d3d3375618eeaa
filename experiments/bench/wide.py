"""Distance matrices of other shapes than the study's, to find where the lead over aeon is smallest."""

from collections.abc import Iterator
from functools import partial

import aeon.distances
import numpy as np

from experiments.bench.distances import compare_with_aeon
from experiments.bench.tables import format_markdown_table, format_ratio
from experiments.bench.timing import measure_cpu_seconds
from tscbench import pairwise_distance
from tscbench.utils.arrays import Floats

TITLE = "Other shapes"

# Series in X, series in Y (0 for the matrix of X with itself), channels, length.
_SHAPES = [
    (20, 0, 1, 24),
    (2000, 0, 1, 24),
    (100, 0, 6, 150),
    (8, 0, 1, 2500),
    (2000, 3, 1, 24),
    (500, 3, 6, 150),
    (500, 1, 1, 1000),
]
_DISTANCES: dict[str, tuple[str, dict[str, float]]] = {
    **{name: (name, {}) for name in ("euclidean", "dtw", "msm", "erp", "lcss")},
    "dtw, window 0.02": ("dtw", {"window": 0.02}),
}
_MAX_AEON_ENTRIES = 10_000_000  # of cost matrices, in one timed call


def measure(smoke: bool) -> Iterator[str]:
    rng, rows = np.random.default_rng(0), []
    for x_count, y_count, channel_count, length in (
        [(4, 0, 1, 24), (4, 0, 6, 24), (4, 1, 1, 24), (4, 1, 6, 24)] if smoke else _SHAPES
    ):
        X, Y = (
            rng.normal(size=(count, channel_count, length)).cumsum(axis=-1) for count in (x_count, y_count)
        )
        rows.append(
            {
                "series": f"{x_count:,} × {y_count or x_count:,}",
                "channels × length": f"{channel_count} × {length:,}",
            }
            | {
                title: format_ratio(_measure_speed_up(X, Y, *distance))
                for title, distance in _DISTANCES.items()
            }
        )
    yield format_markdown_table(
        "The speed-up over aeon on random walks. aeon's time is extrapolated from some of the pairs.", rows
    )


def _measure_speed_up(X: Floats, Y: Floats, name: str, params: dict[str, float]) -> float:
    if not len(Y):
        comparison = compare_with_aeon(name, X, name, **params)
        return comparison.peer_seconds / comparison.our_seconds
    ours = partial(pairwise_distance, method=name, **params)
    reference = partial(aeon.distances.pairwise_distance, method=name, **params)
    for compute_matrix in (ours, reference):
        compute_matrix(X[:1], Y)
    sample = X if name == "euclidean" else X[: max(_MAX_AEON_ENTRIES // (Y.size * Y.shape[2]), 4)]
    return measure_cpu_seconds(reference, sample, Y) * len(X) / len(sample) / measure_cpu_seconds(ours, X, Y)
