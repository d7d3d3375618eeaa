"""One dataset's classical grid: our whole process, against the aeon engine extrapolated from sampled fits."""

import tempfile
from collections.abc import Hashable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import aeon.clustering
import numpy as np

from experiments.bench.tables import format_markdown_table, format_ratio, format_seconds
from experiments.bench.timing import build_study_dataset, measure_command, measure_cpu_seconds
from tscbench import pairwise_distance
from tscbench.benchmark.grid.expansion import MethodConfiguration, expand_methods
from tscbench.benchmark.grid.schema import load_grid
from tscbench.clusterers.distance.lloyd import Lloyd
from tscbench.contract.building import build_estimator
from tscbench.contract.method import Params
from tscbench.datasets.splits import Protocol, make_splits
from tscbench.distances.pairwise import get_distance
from tscbench.utils.arrays import Floats

TITLE = "The classical grid"

_DATASET_NAME, _SEED, _SAMPLE_SIZE = "k4-noise05", 123, 10
_METHOD_DESCRIPTION = """\
aeon's time is extrapolated. Each of its estimators is fitted on ten series, which gives its time for one
distance or for one series' features. That is multiplied by the number that a full fit on the first fold
needs, and by the number of folds. k-means' iterations are counted in our fit, which takes the same steps.
PAM's swap loops, predictions and start-up are left out, in aeon's favour."""


def measure(smoke: bool) -> Iterator[str]:
    dataset = build_study_dataset(_DATASET_NAME)
    X = dataset.X[..., :50].copy() if smoke else dataset.X
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        command_line = f"run --grid classical --only {_DATASET_NAME} --jobs 1"
        if smoke:
            np.savez(directory / "short.npz", X=X[::5], y=dataset.y[::5])
            (directory / "grid.yaml").write_text("extends: classical\ndatasets: short.npz")
            command_line = "run --jobs 1"
        our_seconds = measure_command(directory, command_line).cpu_seconds
    configurations = expand_methods(load_grid("classical"), "aeon", isolated=True)
    splits = make_splits(dataset, Protocol(), _SEED)
    cost_model = _AeonCostModel(X[splits[0].train], dataset.n_classes)
    aeon_seconds = len(splits) * sum(map(cost_model.estimate_fit_seconds, configurations))
    row = {
        "dataset": f"`{_DATASET_NAME}`",
        "our whole process": format_seconds(our_seconds),
        "aeon engine, extrapolated": format_seconds(aeon_seconds),
        "ratio": format_ratio(aeon_seconds / our_seconds),
    }
    yield format_markdown_table(f"{len(configurations)} configurations × {len(splits)} folds.", [row])
    yield _METHOD_DESCRIPTION


class _AeonCostModel:
    """Estimates the CPU time of aeon's fits on `train`."""

    def __init__(self, train: Floats, n_clusters: int) -> None:
        self._train, self._n_clusters = train, n_clusters
        self._sample_seconds: dict[Hashable, float] = {}
        self._lookup_counts: dict[str, int] = {}
        self._kmeans_solvers: dict[Hashable, Any] = {}

    def estimate_fit_seconds(self, configuration: MethodConfiguration) -> float:
        name, params = configuration.name, configuration.params
        if name == "kmeans":
            overrides = {"n_init": 1, "max_iter": 1, "init": "first"}
            seconds = self._measure_sample_fit(configuration, overrides, (name, params["distance"]))
            return seconds / (2 * _SAMPLE_SIZE) * self._count_kmeans_distances(params)
        if name == "kmedoids":
            overrides = {"n_init": 1, "method": "pam"}
            seconds = self._measure_sample_fit(configuration, overrides, (name, params["distance"]))
            return seconds / _count_pairs(_SAMPLE_SIZE) * self._count_kmedoids_distances(params)
        return (
            self._measure_sample_fit(configuration, {}, configuration.config)
            * len(self._train)
            / _SAMPLE_SIZE
        )

    @cached_property
    def _sample(self) -> Floats:
        return np.random.default_rng(0).permutation(self._train)[:_SAMPLE_SIZE]

    def _measure_sample_fit(
        self, configuration: MethodConfiguration, overrides: Params, key: Hashable
    ) -> float:
        if key not in self._sample_seconds:
            estimator = build_estimator(
                configuration.method, "aeon", configuration.params | overrides, 2, _SEED
            )
            estimator.fit(self._sample[:4, :, :64].copy())
            self._sample_seconds[key] = measure_cpu_seconds(estimator.fit, self._sample)
        return self._sample_seconds[key]

    def _count_kmeans_distances(self, params: Params) -> int:
        distance = get_distance(params["distance"], params["distance_params"])
        solver = self._kmeans_solvers.setdefault(distance, Lloyd(self._train, distance))
        rng, n_series, iteration_count = np.random.RandomState(_SEED), len(self._train), 0
        for _ in range(params["n_init"]):
            centres = solver.make_keys_from_indices(rng.choice(n_series, self._n_clusters, replace=False))
            result = solver.run(centres, params["max_iter"], 1e-6)
            iteration_count += result.n_iter if result else 1
        return iteration_count * n_series * self._n_clusters

    def _count_kmedoids_distances(self, params: Params) -> int:
        """PAM needs every pair. For `alternate`, count the distances that aeon's lazy cache requests."""
        distance_name = params["distance"]
        if params["method"] == "pam":
            return _count_pairs(len(self._train))
        if distance_name not in self._lookup_counts:
            matrix = pairwise_distance(self._train, method=distance_name, n_jobs=-1)
            self._lookup_counts[distance_name] = 0

            def look_up_distance(x: Floats, y: Floats) -> float:
                self._lookup_counts[distance_name] += 1
                return matrix[int(x[0, 0]), int(y[0, 0])]

            index_series = np.arange(len(matrix), dtype=float)[:, None, None] + [0.0, 1.0]
            aeon.clustering.TimeSeriesKMedoids(
                self._n_clusters, distance=look_up_distance, method="alternate", random_state=_SEED
            ).fit(index_series)
        return self._lookup_counts[distance_name]


def _count_pairs(n_series: int) -> int:
    """Count the unordered pairs, including each series with itself."""
    return n_series * (n_series + 1) // 2
