"""Benchmark time series clustering methods. Public names are imported lazily, to keep startup fast."""

from importlib import import_module
from typing import Any

from tscbench.utils.compilation import ensure_cache_directory

ensure_cache_directory()

_MODULE_BY_NAME = {
    "InputError": "errors",
    "TimeSeriesKMeans": "clusterers.distance.kmeans",
    "TimeSeriesKMedoids": "clusterers.distance.kmedoids",
    "export": "results.export",
    "load_dataset": "datasets.loading",
    "load_labels": "results.export",
    "make_estimator": "registry",
    "pairwise_distance": "distances.pairwise",
    "report": "reporting.builder",
    "run": "benchmark.runner",
}
__all__ = list(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'tscbench' has no attribute {name!r}")
    return getattr(import_module(f"tscbench.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
