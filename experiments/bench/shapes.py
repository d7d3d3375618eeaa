"""sbd, soft_dtw, shape_dtw and k-Shape, on the study's series cut to several lengths."""

import time
from collections.abc import Iterator

import numpy as np

from experiments.bench.distances import compare_with_aeon, extrapolate_matrix_seconds
from experiments.bench.tables import Comparison, format_comparisons
from experiments.bench.timing import build_study_dataset, measure_cpu_seconds
from tscbench import make_estimator
from tscbench.utils.arrays import Floats, z_normalise

TITLE = "sbd, soft-DTW, shape-DTW and k-Shape"

_MATRIX_SERIES_COUNT = 48
_PEER_ITERATIONS = 3


def measure(smoke: bool) -> Iterator[str]:
    X = np.random.default_rng(0).permutation(build_study_dataset("k4-noise05").X)
    inputs = {
        "24 points": X[..., :24],
        "300 points": X[..., :300],
        "1,000 points": X,
        "3 channels of 300 points": X[..., :900].reshape(len(X), 3, 300),
    }
    inputs = {title: np.ascontiguousarray(z_normalise(series)) for title, series in inputs.items()}
    if smoke:
        inputs = {"24 points": inputs["24 points"]}
    yield format_comparisons(
        f"The matrix of {_MATRIX_SERIES_COUNT} of the study's series, cut to each length and z-normalised. "
        "A peer's time is extrapolated from some of the pairs.",
        (
            comparison
            for name in ("sbd", "soft_dtw", "shape_dtw")
            for title, series in inputs.items()
            for comparison in _compare_matrices(name, series[:_MATRIX_SERIES_COUNT], title)
        ),
        heading="distance",
    )
    yield format_comparisons(
        f"k-Shape on {len(X)} series, with 4 clusters and one start. aeon gives the same labels.",
        (_compare_kshape_with_aeon(series, title) for title, series in inputs.items()),
        heading="series",
    )
    yield format_comparisons(
        f"tslearn and the `kshape` package draw other starts, so these fits stop after {_PEER_ITERATIONS} "
        "iterations. `kshape` works in a child process, so its time is wall time.",
        (row for title, series in inputs.items() for row in _compare_kshape_with_peers(series, title)),
        heading="series",
    )


def _compare_matrices(name: str, X: Floats, title: str) -> Iterator[Comparison]:
    from tsdistances import sb_distance

    comparison = compare_with_aeon(f"`{name}`, {title}", X, name)
    yield comparison
    if name == "sbd" and X.shape[1] == 1:
        seconds = extrapolate_matrix_seconds(lambda X: sb_distance(X[:, 0], par=False), X)
        yield comparison._replace(peer="`tsdistances`", peer_seconds=seconds)
    elif name != "sbd" and X.shape[2] >= 1000:
        yield compare_with_aeon(f"`{name}`, {title}, window 0.02", X, name, window=0.02)


def _compare_kshape_with_aeon(X: Floats, title: str) -> Comparison:
    ours = make_estimator("kshape", 4, 0, n_init=1)
    estimators = (ours, ours.as_aeon())
    for estimator in estimators:
        estimator.fit(X[:12, :, :24].copy())
    durations = [measure_cpu_seconds(estimator.fit, X) for estimator in estimators]
    np.testing.assert_array_equal(*(estimator.labels_ for estimator in estimators))
    return Comparison(title, "aeon", *durations)


def _compare_kshape_with_peers(X: Floats, title: str) -> Iterator[Comparison]:
    from kshape.core import KShapeClusteringCPU
    from tslearn.clustering import KShape

    our_seconds = measure_cpu_seconds(
        make_estimator("kshape", 4, 0, n_init=1, max_iter=_PEER_ITERATIONS).fit, X
    )
    channels_last = X.transpose(0, 2, 1).copy()
    estimator = KShape(4, max_iter=_PEER_ITERATIONS, random_state=0).fit(channels_last[:40, :24].copy())
    yield Comparison(title, "tslearn", our_seconds, measure_cpu_seconds(estimator.fit, channels_last))
    np.random.seed(0)
    start_time = time.perf_counter()
    KShapeClusteringCPU(4, "random", _PEER_ITERATIONS, n_jobs=1).fit(channels_last)
    yield Comparison(title, "`kshape`", our_seconds, time.perf_counter() - start_time)
