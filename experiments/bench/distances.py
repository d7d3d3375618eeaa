"""Distance matrices beside other libraries', whose times are extrapolated from a sample of the pairs."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import aeon.distances
import numpy as np

from experiments.bench.tables import Comparison, format_comparisons
from experiments.bench.timing import build_study_dataset, measure_cpu_seconds
from tscbench import pairwise_distance
from tscbench.distances.elastic import ELASTIC
from tscbench.utils.arrays import Floats

TITLE = "Distance matrices"

type MatrixFunction = Callable[[Any], Any]
_WINDOW = 0.02
_MIN_SAMPLE_SECONDS = 0.08


def measure(smoke: bool) -> Iterator[str]:
    X = np.random.default_rng(0).permutation(build_study_dataset("k4-noise05").X)
    X = X[:4, :, :400].copy() if smoke else X[:128]
    yield format_comparisons(
        f"The matrix of {len(X)} of the study's series, of {X.shape[2]:,} points, in float64 and without a "
        "window. A peer's time is extrapolated from some of the pairs. `tsdistances` is written in Rust.",
        (
            row
            for name in (*ELASTIC, "shift_scale", "euclidean")
            for row in _compare_with_peers(X, name, None)
        ),
        heading="distance",
    )
    yield format_comparisons(
        f"The same at window {_WINDOW}.",
        (row for name in ELASTIC for row in _compare_with_peers(X, name, _WINDOW)),
        heading="distance",
    )
    lengths = np.random.default_rng(0).integers(250, 401, len(X))
    unequal = [series[:, :length].copy() for series, length in zip(X, lengths, strict=True)]
    yield format_comparisons(
        f"DTW on {len(X)} series, with an Itakura parallelogram or with unequal lengths.",
        [
            compare_with_aeon(
                "`itakura_max_slope` 0.2, 300 points", X[..., :300].copy(), "dtw", itakura_max_slope=0.2
            ),
            compare_with_aeon("a list of series of 250 to 400 points", unequal, "dtw"),
        ],
        heading="case",
    )


def compare_with_aeon(task: str, X: Any, distance_name: str, **params: float) -> Comparison:
    """Time the matrix of `X` in tscbench, and extrapolate aeon's time for it."""
    ours = partial(pairwise_distance, method=distance_name, **params)
    reference = partial(aeon.distances.pairwise_distance, method=distance_name, **params)
    ours(X[:2])
    aeon_seconds = extrapolate_matrix_seconds(reference, X, is_symmetric=distance_name != "shift_scale")
    return Comparison(task, "aeon", measure_cpu_seconds(ours, X), aeon_seconds)


def extrapolate_matrix_seconds(compute_matrix: MatrixFunction, X: Any, is_symmetric: bool = True) -> float:
    """Time the matrix of the first few series of `X`, and scale by the number of pairs."""

    def count_pairs(n_series: int) -> int:
        return math.comb(n_series, 2) if is_symmetric else n_series**2

    compute_matrix(X[:2] if isinstance(X, list) else X[:2, :, :24].copy())
    sample_size = min(len(X), 4)
    while True:
        seconds = measure_cpu_seconds(compute_matrix, X[:sample_size], max_repeats=1)
        if seconds >= _MIN_SAMPLE_SECONDS or sample_size == len(X):
            break
        sample_size = min(len(X), 2 * sample_size)
    if seconds < _MIN_SAMPLE_SECONDS:  # so short that one call is not reliable
        seconds = measure_cpu_seconds(compute_matrix, X)
    return seconds * count_pairs(len(X)) / count_pairs(sample_size)


def _compare_with_peers(X: Floats, name: str, window: float | None) -> Iterator[Comparison]:
    import tsdistances
    from dtaidistance.dtw import distance_matrix_fast
    from tslearn.metrics import cdist_dtw

    comparison = compare_with_aeon(name, X, name, **({"window": window} if window else {}))
    yield comparison
    peers: dict[str, MatrixFunction] = {}
    if name in ELASTIC and name != "edr":
        compute_distance = getattr(tsdistances, f"{name}_distance")
        peers["`tsdistances`"] = lambda X: compute_distance(X[:, 0].copy(), band=window or 1.0, par=False)
    if name == "dtw":
        radius = window and round(window * X.shape[2])
        peers["tslearn"] = lambda X: cdist_dtw(X[:, 0], sakoe_chiba_radius=radius)
        peers["dtaidistance"] = lambda X: distance_matrix_fast(
            X[:, 0].copy(), window=radius and radius + 1, parallel=False
        )
    for peer, compute_matrix in peers.items():
        yield comparison._replace(peer=peer, peer_seconds=extrapolate_matrix_seconds(compute_matrix, X))
