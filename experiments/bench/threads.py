"""The wall-time speed-up of `n_jobs=2` over `n_jobs=1`. Measure it on an otherwise idle machine."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from experiments.bench.tables import format_markdown_table, format_seconds
from tscbench import make_estimator, pairwise_distance
from tscbench.utils.arrays import Floats, z_normalise

TITLE = "Two threads"
_REPEATS = 3
_KMEANS_PARAMS = {"init": "kmeans++", "n_init": 1, "max_iter": 3}
# Task, number of series, method, parameters.
_FITS: list[tuple[str, int, str, dict[str, Any]]] = [
    ("k-medoids, MSM", 160, "kmedoids", {}),
    ("DBA", 600, "kmeans", {"distance": "dtw", **_KMEANS_PARAMS}),
    ("MBA", 600, "kmeans", {"distance": "msm", **_KMEANS_PARAMS}),
    ("KASBA", 600, "kasba", {"max_iter": 3}),
    ("k-Shape", 1200, "kshape", {"n_init": 4, "max_iter": 5}),
    ("CLARA, MSM", 1200, "clara", {"n_sampling_iters": 3}),
]


def measure(smoke: bool) -> Iterator[str]:
    length = 20 if smoke else 300
    X = z_normalise(np.random.default_rng(0).normal(size=(1200, 1, length)).cumsum(axis=-1))
    unequal = [series[:, : length - index % (length // 3)].copy() for index, series in enumerate(X[:160])]
    tasks = {
        "DTW matrix, 240 series": partial(pairwise_distance, X[:240]),
        "MSM matrix, 160 series": partial(pairwise_distance, X[:160], method="msm"),
        "SBD matrix, 400 series": partial(pairwise_distance, X[:400], method="sbd"),
        "DTW matrix, 160 series of unequal length": partial(pairwise_distance, unequal),
        "DTW matrix, 20 series of 20 points": partial(pairwise_distance, X[:20, :, :20].copy()),
    }
    for task, n_series, method, params in _FITS:
        tasks[f"{task}, {n_series:,} series"] = partial(_fit_labels, method, params, X[:n_series])
    yield format_markdown_table(
        f"Wall time on random walks of {length} points, with four clusters; the least of {_REPEATS} runs.",
        (_compare_thread_counts(task, compute) for task, compute in tasks.items()),
    )


def _fit_labels(method: str, params: dict[str, Any], X: Floats, n_jobs: int) -> Any:
    return make_estimator(method, 4, 0, n_jobs=n_jobs, **params).fit(X).labels_


def _compare_thread_counts(task: str, compute: Callable[..., Any]) -> dict[str, str]:
    expected = compute(n_jobs=1)  # also compiles
    seconds = {1: np.inf, 2: np.inf}
    for n_jobs in [1, 2] * _REPEATS:
        start_time = time.perf_counter()
        result = compute(n_jobs=n_jobs)
        seconds[n_jobs] = min(seconds[n_jobs], time.perf_counter() - start_time)
        np.testing.assert_array_equal(result, expected)
    return {
        "task": task,
        "one thread": format_seconds(seconds[1]),
        "two threads": format_seconds(seconds[2]),
        "speed-up": f"{seconds[1] / seconds[2]:.2f}×",
    }
