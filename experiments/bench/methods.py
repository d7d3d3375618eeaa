"""Feature tables, and one fit of each feature method, classifier and own method."""

import time
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any

import numpy as np
from aeon.transformations.collection.feature_based import Catch22, TSFresh

from experiments.bench.tables import (
    Comparison,
    format_comparisons,
    format_markdown_table,
    format_ratio,
    format_seconds,
)
from experiments.bench.timing import measure_cpu_seconds
from tscbench import make_estimator
from tscbench.contract.method import Method
from tscbench.datasets.synthetic.recipe import rebuild_dataset
from tscbench.registry import BUILT_IN_METHODS
from tscbench.representations.base import Representation
from tscbench.representations.catch22 import Catch22Table
from tscbench.representations.tsfresh.table import TSFreshTable
from tscbench.utils.arrays import Floats, Labels
from tscbench.utils.extras import has_extra

TITLE = "Features, classifiers and our own methods"

_FAMILIES = ("feature", "convolution", "annealing", "classifier")
# Below the defaults, with which these fits take minutes.
_REDUCED_PARAMS: dict[str, dict[str, Any]] = {
    "rocket": {"n_kernels": 1000},
    "weasel": {"window_inc": 8},
    "cnn": {"n_epochs": 20},
}
_PREDICTED_COUNT = 8
_AUTO_SHAPES = [(200, 1000), (200, 10_000), (5000, 256), (20_000, 256)]
_CHRONOS_MODELS = ("amazon/chronos-bolt-tiny", "amazon/chronos-bolt-small")


def measure(smoke: bool) -> Iterator[str]:
    caption = "Feature tables (series × points) beside aeon's transformers, whose values they match to 1e-7."
    yield format_comparisons(caption, _compare_feature_tables(smoke), heading="table")

    n_series, length = (12, 64) if smoke else (32, 1000)
    X, y = _make_waveforms(n_series + _PREDICTED_COUNT, length)
    yield format_markdown_table(
        f"One fit on {n_series} series of {length:,} points. The labels that are compared are a clusterer's "
        f"own, and the predictions for {_PREDICTED_COUNT} more series. A blank means that both "
        "engines run the same code.",
        (_compare_fits(method, X, y) for method in BUILT_IN_METHODS.values() if method.family in _FAMILIES),
    )
    yield format_markdown_table(
        "One fit with k = 4. The series are out of phase, so `auto` takes its slower route, fusion.",
        (_measure_auto_fits(*shape) for shape in ([(40, 64)] if smoke else _AUTO_SHAPES)),
    )
    if has_extra("chronos"):
        yield format_markdown_table(
            "Chronos' embedding of one channel of one series, at 512 points, after the model is loaded.",
            (_measure_chronos(model, X) for model in _CHRONOS_MODELS[: 1 if smoke else None]),
        )


def _make_waveforms(n_series: int, length: int, **recipe: float) -> tuple[Floats, Labels]:
    """Return the study's first four shapes at σ = 5, in random order, and their classes."""
    dataset = rebuild_dataset(
        {"classes": 4, "noise": 5, "seed": 123, "size": n_series, "length": length} | recipe
    )
    order = np.random.default_rng(0).permutation(len(dataset.X))
    return dataset.X[order], dataset.classes[order]


def _compare_feature_tables(smoke: bool) -> Iterator[Comparison]:
    cases: list[tuple[str, Representation, Any, int, int]] = [
        ("tsfresh efficient", TSFreshTable(), TSFresh("efficient"), 20, 24),
        ("tsfresh efficient", TSFreshTable(), TSFresh("efficient"), 10, 1000),
        ("tsfresh efficient", TSFreshTable(), TSFresh("efficient"), 2, 5000),
        ("tsfresh minimal", TSFreshTable("minimal"), TSFresh("minimal"), 200, 1000),
        ("catch22", Catch22Table(), Catch22(catch24=True, replace_nans=True), 1000, 1000),
    ]
    for name, table, transformer, n_series, length in cases:
        X = np.random.default_rng(0).normal(4, 5, (2, 1, 24) if smoke else (n_series, 1, length))
        outputs, durations = [], []
        for transform in (table.transform_batch, transformer.fit_transform):
            transform(X[:1, :, :24].copy())
            start_time = time.process_time()
            outputs.append(transform(X))
            durations.append(time.process_time() - start_time)
        np.testing.assert_allclose(*outputs, rtol=1e-7)
        yield Comparison(f"{name}, {n_series:,} × {length:,}", "aeon", *durations)


def _compare_fits(method: Method, X: Floats, y: Labels) -> dict[str, str]:
    params = _REDUCED_PARAMS.get(method.name, {})
    seconds, labels = _fit_and_predict(method, str(method.builder), params, X, y)
    title = ", ".join([f"`{method.name}`", *(f"`{name}` {value}" for name, value in params.items())])
    row = {"method": title, "tscbench": format_seconds(seconds)}
    if method.reference_builder:
        aeon_seconds, aeon_labels = _fit_and_predict(method, method.reference_builder, params, X, y)
        row["against aeon"] = format_ratio(aeon_seconds / seconds)
        row["equal labels"] = f"{np.sum(labels == aeon_labels)} of {len(labels)}"
    return row


def _fit_and_predict(
    method: Method, builder_path: str, params: dict[str, Any], X: Floats, y: Labels
) -> tuple[float, Labels]:
    """Return the fit's CPU seconds, and any `labels_` followed by the predictions for the last series."""
    builder = resolve_name(builder_path)
    params = params | {"random_state": 123} | ({} if method.supervised else {"n_clusters": 4})
    builder(**params | dict(method.warm_up_params)).fit(
        X[:12, :, :64].copy(), y[:12] if method.supervised else None
    )
    estimator, start_time = builder(**params), time.process_time()
    estimator.fit(X[:-_PREDICTED_COUNT], y[:-_PREDICTED_COUNT] if method.supervised else None)
    seconds = time.process_time() - start_time
    return seconds, np.append(getattr(estimator, "labels_", []), estimator.predict(X[-_PREDICTED_COUNT:]))


def _measure_auto_fits(n_series: int, length: int) -> dict[str, str]:
    X, _ = _make_waveforms(n_series, length, noise=1, phase=1)
    row = {"series × points": f"{n_series:,} × {length:,}"}
    for name in ("denoised_kmeans", "auto"):
        estimator = make_estimator(name, 4, 0)
        estimator.fit(X[:40, :, :256].copy())
        row[f"`{name}`"] = format_seconds(measure_cpu_seconds(estimator.fit, X))
    assert estimator.details_["route"] == "fusion"
    return row


def _measure_chronos(model: str, X: Floats) -> dict[str, str]:
    representation, _ = make_estimator("chronos", 2, 0, model=model).shared_stage()
    representation.transform_batch(X[:2])
    seconds = measure_cpu_seconds(representation.transform_batch, X) / len(X)
    return {"model": f"`{model}`", "time": format_seconds(seconds)}
