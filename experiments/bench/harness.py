"""The harness's own overhead, its speed-up on two workers, and how a fit's cost grows with the data."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import tscbench
from experiments.bench.tables import format_markdown_table, format_ratio, format_seconds
from experiments.bench.timing import measure_command

TITLE = "The harness"

NARROW_WINDOW = {"distance_params": {"window": 0.02}}
_TRIVIAL_ESTIMATOR = """
import numpy as np

class Trivial:
    def __init__(self, tag=0): pass
    def fit(self, X): self.labels_ = self.predict(X)
    def predict(self, X): return np.arange(len(X)) % 2
"""
_SHAPES = [(200, 1000), (1000, 1000), (200, 5000)]  # series, points
_SCALING_METHODS: dict[str, Any] = {
    "kmeans": {
        "params": {"distance": "dtw", "averaging_method": "mean", "n_init": 1, "max_iter": 5, **NARROW_WINDOW}
    },
    "kmedoids": {"params": {"distance": "dtw", **NARROW_WINDOW}},
    "catch22": {},
    "tsfresh": {},
}


def measure(smoke: bool) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        results = _measure_overhead(directory, smoke) | _measure_speed_up(directory, smoke)
        yield format_markdown_table(
            "Wall time of whole processes, with start-up.",
            ({"measurement": description, "result": value} for description, value in results.items()),
        )
        yield _measure_scaling(directory, [(12, 40)] if smoke else _SHAPES)


def write_trivial_grid(directory: Path, dataset_count: int, configuration_count: int) -> None:
    """Write a ten-fold grid whose fits take no time."""
    for index in range(dataset_count):
        X = np.random.default_rng(index).normal(size=(40, 8))
        np.savez(directory / f"trivial{index}.npz", X=X, y=np.arange(40) % 2)
    (directory / "trivial.py").write_text(_TRIVIAL_ESTIMATOR)
    method = {"estimator": "trivial.py:Trivial", "grid": {"tag": list(range(configuration_count))}}
    (directory / "grid.yaml").write_text(
        json.dumps({"datasets": "trivial*.npz", "methods": {"trivial": method}})
    )


def _measure_overhead(directory: Path, smoke: bool) -> dict[str, str]:
    dataset_count, configuration_count = (1, 2) if smoke else (10, 46)
    cell_count = 10 * dataset_count * configuration_count
    write_trivial_grid(directory, dataset_count, configuration_count)
    first_seconds, second_seconds = (
        measure_command(directory, "run --jobs 1").wall_seconds for _ in range(2)
    )
    return {
        f"one of {cell_count:,} cells that fit nothing, on one worker": format_seconds(
            first_seconds / cell_count
        ),
        "that whole grid again, once it is finished": format_seconds(second_seconds),
    }


def _measure_speed_up(directory: Path, smoke: bool) -> dict[str, str]:
    _save_sines(directory / "sines.npz", *((24, 40) if smoke else (200, 1000)))
    grid = {"datasets": "sines.npz", "methods": {"kmedoids": {"grid": {"distance": ["dtw", "erp", "edr"]}}}}
    (directory / "parallel.yaml").write_text(json.dumps(grid))
    one_seconds, two_seconds = (
        measure_command(directory, f"run --grid parallel.yaml --jobs {jobs} --out {jobs}").wall_seconds
        for jobs in (1, 2)
    )
    description = f"two workers against one, on a k-medoids grid of {format_seconds(one_seconds)}"
    return {description: format_ratio(one_seconds / two_seconds)}


def _measure_scaling(directory: Path, shapes: list[tuple[int, int]]) -> str:
    names = [f"{n_series}x{length}" for n_series, length in shapes]
    for name, shape in zip(names, shapes, strict=True):
        _save_sines(directory / f"{name}.npz", *shape)
    grid = {
        "datasets": [str(directory / f"{name}.npz") for name in names],
        "protocol": {"kind": "pooled"},
        "methods": _SCALING_METHODS,
    }
    folds = tscbench.run(grid, out=directory / "scaling").set_index(["method", "dataset"])
    rows = []
    for method in _SCALING_METHODS:
        rows.append({"method": f"`{method}`"})
        for name, (n_series, length) in zip(names, shapes, strict=True):
            seconds, peak_mib = folds.loc[(method, name), ["standalone_fit_s", "peak_mib"]]
            rows[-1][f"{n_series:,} × {length:,}"] = f"{format_seconds(seconds)}, {peak_mib:,.0f} MiB"
    return format_markdown_table(
        "The recorded time and peak memory of one fit, by series × points. The distance is dtw at window "
        "0.02, and `kmeans` makes five iterations with mean averaging.",
        rows,
    )


def _save_sines(path: Path, n_series: int, length: int) -> None:
    classes = np.arange(n_series) % 2
    noise = np.random.default_rng(0).normal(size=(n_series, length))
    np.savez(path, X=np.sin(np.linspace(0, 50, length) + classes[:, None]) + noise, y=classes)
