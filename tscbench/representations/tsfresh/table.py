"""tsfresh's feature table, computed by calling its calculators directly instead of through DataFrames."""

import logging
import math
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np

from tscbench.errors import InputError
from tscbench.representations.feature_table import (
    FeatureTable,
    require_length,
    require_magnitude,
    require_range,
)
from tscbench.utils.arrays import Floats, Indices

FeatureSet = Literal["minimal", "efficient", "comprehensive"]
Settings = list[dict[str, Any]]

_COLUMN_COUNTS = {"minimal": 10, "efficient": 779, "comprehensive": 785}
# Some features are third powers of the values or of their inverse, and k-means squares them.
MAX_MAGNITUDE = 1e30
MIN_RANGE = 1e-30
# A series takes at least 4 ms, and a worker process about 3 s to import tsfresh.
_MIN_PARALLEL_SERIES = 1000


@dataclass(frozen=True)
class TSFreshTable(FeatureTable):
    """Features including NaN and ±∞. `select_rows` imputes those per batch, as tsfresh does."""

    feature_set: FeatureSet = "efficient"

    def count_columns(self, shape: tuple[int, ...]) -> int:
        return _COLUMN_COUNTS[self.feature_set] * shape[-2]

    def is_slow(self, shape: tuple[int, ...]) -> bool:
        return self.feature_set != "minimal" and math.prod(shape[:-1]) >= _MIN_PARALLEL_SERIES

    def check_input(self, X: Floats) -> None:
        require_length(X, "tsfresh")
        require_magnitude(X, "tsfresh", MAX_MAGNITUDE)
        require_range(X, "tsfresh", MIN_RANGE)

    def compute_block(self, X: Floats) -> Floats:
        # tsfresh sorts its columns by name, and aeon's names begin with the channel index.
        channels = sorted(range(X.shape[1]), key=lambda channel: f"{channel}__")
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            calculators = load_calculators(self.feature_set)
            warnings.simplefilter("ignore")  # after the imports, which install their own warning filters
            rows = [_compute_features(series[channel], calculators) for series in X for channel in channels]
            order = _get_column_order(self.feature_set)
        return np.array(rows, dtype=np.float64)[:, order].reshape(len(X), -1)

    def select_rows(self, table: Floats, rows: Indices, train: Indices) -> Floats:
        return impute_table(table[rows])


def impute_table(table: Floats) -> Floats:
    """Replace NaN, −∞ and ∞ by the median, minimum and maximum finite value of their column, or by 0."""
    is_finite = np.isfinite(table)
    imputed = np.where(is_finite, table, 0.0)
    for column in np.flatnonzero(is_finite.any(axis=0) & ~is_finite.all(axis=0)):
        finite_values = table[is_finite[:, column], column]
        imputed[:, column] = np.nan_to_num(
            table[:, column],
            nan=np.median(finite_values),
            neginf=finite_values.min(),
            posinf=finite_values.max(),
        )
    return imputed


@cache
def load_calculators(feature_set: FeatureSet) -> list[tuple[Any, Settings]]:
    """Return the (calculator, settings) pairs of a feature set."""
    from tsfresh.feature_extraction import feature_calculators, settings

    logging.getLogger(settings.__name__).setLevel(logging.ERROR)  # it warns about a missing optional package
    parameters = getattr(settings, f"{feature_set.capitalize()}FCParameters")()
    calculators = [
        (getattr(feature_calculators, name), options or [{}]) for name, options in parameters.items()
    ]
    # Calculators that require a datetime index produce no column.
    return [
        (calculator, options) for calculator, options in calculators if not hasattr(calculator, "index_type")
    ]


@cache
def _get_column_order(feature_set: FeatureSet) -> Indices:
    """Return the permutation that sorts features by name. A combiner must be run to get its names."""
    from tsfresh.utilities.string_manipulation import convert_to_output_format

    x, names = np.random.default_rng(0).normal(size=30), []
    for calculator, settings in load_calculators(feature_set):
        if calculator.fctype == "combiner":
            keys = [key for key, _ in calculator(x, param=settings)]
        else:
            keys = [convert_to_output_format(setting) for setting in settings]
        names += [f"{calculator.__name__}__{key}".removesuffix("__") for key in keys]
    return np.argsort(names)


def call_tsfresh_calculator(calculator: Any, x: Floats, settings: Settings) -> list[float]:
    """Return the value of tsfresh's own calculator for each setting."""
    if calculator.fctype == "combiner":
        return [value for _, value in calculator(x, param=settings)]
    return [calculator(x, **setting) for setting in settings]


def _compute_features(x: Floats, calculators: list[tuple[Any, Settings]]) -> list[float]:
    from tscbench.representations.tsfresh.calculators import FastCalculators

    fast_calculators = FastCalculators(x)
    row: list[float] = []
    for calculator, settings in calculators:
        fast_calculator = getattr(fast_calculators, calculator.__name__, None)
        try:
            values = fast_calculator(settings) if fast_calculator else None
            row.extend(call_tsfresh_calculator(calculator, x, settings) if values is None else values)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(
                f"tsfresh's {calculator.__name__} fails on a series that spans "
                f"{float(x.min())!r} to {float(x.max())!r}: {error}"
            ) from None
    return row
