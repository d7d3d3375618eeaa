"""Single fits of the distance-based clusterers, one pass of DBA, and PAM's swap phase."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from experiments.bench.tables import (
    Comparison,
    format_comparisons,
    format_markdown_table,
    format_ratio,
    format_seconds,
)
from experiments.bench.timing import build_study_dataset, measure_cpu_seconds
from tscbench import make_estimator, pairwise_distance
from tscbench.clusterers.distance.kmedoids import MirroredDistances, run_pam
from tscbench.distances.alignment import make_petitjean_update
from tscbench.distances.elastic import Dtw
from tscbench.utils.arrays import Floats, z_normalise

TITLE = "k-means, k-medoids and barycentres"

_NARROW_WINDOW = {"distance_params": {"window": 0.02}}
_MEAN_AVERAGING = {"averaging_method": "mean", "max_iter": 10, "n_init": 1}
# Title, series, method, parameters.
_STUDY_FITS: list[tuple[str, int, str, dict[str, Any]]] = [
    ("k-means, dtw, window 0.02", 180, "kmeans", {"distance": "dtw", **_NARROW_WINDOW, **_MEAN_AVERAGING}),
    ("k-means, dtw", 32, "kmeans", {"distance": "dtw", **_MEAN_AVERAGING}),
    ("k-means, msm", 16, "kmeans", {"distance": "msm", **_MEAN_AVERAGING}),
    (
        "alternate k-medoids, dtw, window 0.02",
        120,
        "kmedoids",
        {"distance": "dtw", "method": "alternate", **_NARROW_WINDOW},
    ),
    ("PAM, dtw", 32, "kmedoids", {"distance": "dtw", "method": "pam"}),
    ("alternate k-medoids, msm", 24, "kmedoids", {"distance": "msm", "method": "alternate"}),
]
_ONE_SHORT_START = {"init": "kmeans++", "n_init": 1, "max_iter": 3}
_BARYCENTRE_METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "DBA": ("kmeans", {"distance": "dtw", **_ONE_SHORT_START}),
    "MBA": ("kmeans", {"distance": "msm", **_ONE_SHORT_START}),
    "KASBA": ("kasba", {}),
}
_OTHER_BARYCENTRES: dict[str, dict[str, Any]] = {
    "k-SC (`shift_scale`)": {"distance": "shift_scale", "averaging_method": "shift_scale"},
    "`soft_dtw`": {"distance": "soft_dtw"},
}
# Series, channels, length, window.
_BARYCENTRE_SHAPES = [
    (1000, 1, 24, None),
    (120, 1, 300, None),
    (12, 1, 1000, None),
    (60, 1, 300, 0.1),
    (60, 3, 150, None),
]


def measure(smoke: bool) -> Iterator[str]:
    yield format_markdown_table(
        "One fit, and its speed-up over aeon's fit, which gave the same labels. The data are three smooth "
        "shapes, warped in time and with a little noise. Each fit has one k-means++ start, and DBA and MBA "
        "stop after three iterations.",
        (
            _compare_barycentre_fits(*shape)
            for shape in ([(9, 1, 24, None), (9, 3, 24, None)] if smoke else _BARYCENTRE_SHAPES)
        ),
    )
    X = _make_warped_shapes(*((9, 1, 24) if smoke else (36, 1, 150)))
    yield format_comparisons(
        f"k-means with other barycentres, on {len(X)} such series of {X.shape[2]} points, for three "
        "iterations. aeon receives the soft-DTW divergence as a Python function.",
        (
            _compare_fits(title, X, "kmeans", params | _ONE_SHORT_START)
            for title, params in _OTHER_BARYCENTRES.items()
        ),
        heading="distance",
    )
    yield format_comparisons(
        "One pass of DBA over 40 series. These libraries' k-means take other steps, so only the averaging "
        "is compared.",
        (row for length in ([24] if smoke else [24, 300, 1000]) for row in _compare_dba_passes(length)),
        heading="length",
    )
    X = np.random.default_rng(0).permutation(build_study_dataset("k3-noise05").X)
    X = X[:9, :, :50].copy() if smoke else X
    yield format_comparisons(
        "One fit on the study's series of 1,000 points, with the same labels as aeon's. k-means has one "
        "start, mean averaging and ten iterations.",
        (
            _compare_fits(f"{title}, {n_series} series", X[:n_series], name, params)
            for title, n_series, name, params in _STUDY_FITS
        ),
        heading="fit",
    )
    yield format_comparisons(
        "PAM's swap phase against the `kmedoids` package. `fasterpam` takes the first improving swap, not "
        "the best, so it ends at other medoids.",
        (
            row
            for size in ([(20, 2)] if smoke else [(180, 4), (2000, 10)])
            for row in _compare_swap_phases(*size)
        ),
        heading="size",
    )


def _compare_fits(task: str, X: Floats, method_name: str, params: dict[str, Any]) -> Comparison:
    ours = make_estimator(method_name, 3, 0, **params)
    estimators = (ours, ours.as_aeon())
    for estimator in estimators:
        estimator.fit(X[:6, :, :50].copy())
    durations = [measure_cpu_seconds(estimator.fit, X) for estimator in estimators]
    np.testing.assert_array_equal(*(estimator.labels_ for estimator in estimators))
    return Comparison(task, "aeon", *durations)


def _make_warped_shapes(n_series: int, channel_count: int, length: int) -> Floats:
    """Return three smooth shapes, each copy warped in time and slightly noisy, as in much of the archive."""
    rng, times = np.random.default_rng(0), np.linspace(0, 1, length)
    amplitudes, phases = rng.normal(size=(2, 3, channel_count, 5, 1))[:, np.arange(n_series) % 3]
    warped_times = times + rng.normal(0, 0.04, (n_series, 1, 1, 1)) * np.sin(np.pi * times)
    harmonics = amplitudes * np.sin(2 * np.pi * (np.arange(1, 6)[:, None] * warped_times + phases))
    noise = rng.normal(0, 0.1, (n_series, channel_count, length))
    return z_normalise(z_normalise(harmonics.sum(axis=2)) + noise)


def _compare_barycentre_fits(
    n_series: int, channel_count: int, length: int, window: float | None
) -> dict[str, str]:
    X = _make_warped_shapes(n_series, channel_count, length)
    shape = f"{channel_count} × {length:,}" + (f", window {window}" if window else "")
    row = {"series": f"{n_series:,}", "channels × length": shape}
    for title, (name, params) in _BARYCENTRE_METHODS.items():
        result = _compare_fits(title, X, name, params | {"distance_params": window and {"window": window}})
        row[title] = (
            f"{format_seconds(result.our_seconds)}, {format_ratio(result.peer_seconds / result.our_seconds)}"
        )
    return row


def _compare_dba_passes(length: int) -> Iterator[Comparison]:
    from dtaidistance.dtw_barycenter import dba_loop
    from tslearn.barycenters import dtw_barycenter_averaging

    X = _make_warped_shapes(40, 1, length)
    mean = X.mean(axis=0)
    passes = {
        "tscbench": lambda X: make_petitjean_update(Dtw(), X)(mean),
        "tslearn": lambda X: dtw_barycenter_averaging(X[:, 0], init_barycenter=mean.T, max_iter=1),
        "dtaidistance": lambda X: dba_loop(X[:, 0], mean[0], max_it=1, thr=None, use_c=True),
    }
    durations = {}
    for library, run_pass in passes.items():
        run_pass(X[:2])
        durations[library] = measure_cpu_seconds(run_pass, X)
    our_seconds = durations.pop("tscbench")
    for peer, seconds in durations.items():
        yield Comparison(f"{length:,} points", peer, our_seconds, seconds)


def _compare_swap_phases(n_series: int, n_clusters: int) -> Iterator[Comparison]:
    import kmedoids

    matrix = pairwise_distance(np.random.default_rng(0).normal(size=(n_series, 8)), method="euclidean")
    distances = MirroredDistances(matrix)

    def search_medoids(search: Any, source: Any, **options: Any) -> None:
        search(source, np.arange(n_clusters), 300, **options)

    search_medoids(run_pam, distances, tol=1e-6)
    our_seconds = measure_cpu_seconds(search_medoids, run_pam, distances, tol=1e-6)
    for name, options in {"pam": {}, "fastpam1": {}, "fasterpam": {"n_cpu": 1}}.items():
        seconds = measure_cpu_seconds(search_medoids, getattr(kmedoids, name), matrix, **options)
        yield Comparison(f"{n_series:,} series, k = {n_clusters}", f"`{name}`", our_seconds, seconds)
