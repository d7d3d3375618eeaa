"""The catch22 features plus the mean and standard deviation, computed by aeon or by pycatch22."""

import math
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator

from tscbench.errors import InputError, suggest
from tscbench.representations.feature_table import (
    FeatureTable,
    require_length,
    require_magnitude,
    require_range,
)
from tscbench.utils.arrays import Floats
from tscbench.utils.compilation import lock_compilation

# The long and short names in aeon's column order.
AEON_NAMES = (
    ("DN_HistogramMode_5", "mode_5"),
    ("DN_HistogramMode_10", "mode_10"),
    ("CO_f1ecac", "acf_timescale"),
    ("CO_FirstMin_ac", "acf_first_min"),
    ("CO_HistogramAMI_even_2_5", "ami2"),
    ("CO_trev_1_num", "trev"),
    ("MD_hrv_classic_pnn40", "high_fluctuation"),
    ("SB_BinaryStats_mean_longstretch1", "stretch_high"),
    ("SB_TransitionMatrix_3ac_sumdiagcov", "transition_matrix"),
    ("PD_PeriodicityWang_th0_01", "periodicity"),
    ("CO_Embed2_Dist_tau_d_expfit_meandiff", "embedding_dist"),
    ("IN_AutoMutualInfoStats_40_gaussian_fmmi", "ami_timescale"),
    ("FC_LocalSimple_mean1_tauresrat", "whiten_timescale"),
    ("DN_OutlierInclude_p_001_mdrmd", "outlier_timing_pos"),
    ("DN_OutlierInclude_n_001_mdrmd", "outlier_timing_neg"),
    ("SP_Summaries_welch_rect_area_5_1",),
    ("SB_BinaryStats_diff_longstretch0", "stretch_decreasing"),
    ("SB_MotifThree_quantile_hh", "entropy_pairs"),
    ("SC_FluctAnal_2_rsrangefit_50_1_logi_prop_r1", "rs_range"),
    ("SC_FluctAnal_2_dfa_50_1_2_logi_prop_r1", "dfa"),
    ("SP_Summaries_welch_rect_centroid",),
    ("FC_LocalSimple_mean3_stderr", "forecast_error"),
    ("Mean",),
    ("StandardDeviation",),
)
# aeon gives each of these short names to the other feature, so they are rejected rather than guessed.
_SWAPPED_IN_AEON = {"low_freq_power": 15, "centroid_freq": 20}
# pycatch22 1.0 renamed these columns' features, and redefined most of them.
_RENAMED_IN_PYCATCH22 = {
    2: ("CO_FirstCrossing_acf_1e_pointOfCrossing", "acf_timescale"),
    4: ("CO_HistogramAMI_even_5bin_ami2", "ami2"),
    6: ("MD_pNN_pnn40", "high_fluctuation"),
    8: ("SB_TransitionMatrix_quantile_3_ac_sumdiagcov", "transition_variance"),
    12: ("FC_LocalSimple_mean1_taurat", "whiten_timescale"),
    15: ("SP_Summaries_fft_area_5_1", "low_freq_power"),
    20: ("SP_Summaries_fft_wq_50", "median_freq"),
    21: ("FC_LocalSimple_mean3_stde", "forecast_error"),
}
PYCATCH22_NAMES = tuple(_RENAMED_IN_PYCATCH22.get(index, names) for index, names in enumerate(AEON_NAMES))

ALL_FEATURES = tuple(range(len(AEON_NAMES)))
_MEAN_INDEX, _STD_INDEX = 22, 23

# aeon pads a histogram's range by 0.1. Once that is lost to rounding, it writes outside the histogram.
MAX_MAGNITUDE = 5e13
# Below this range aeon's fourth powers underflow, and an underflowing variance crashes pycatch22.
MIN_RANGE = 1e-50

_SECONDS_PER_SERIES, _SECONDS_PER_VALUE = 4e-5, 6e-7
_MIN_PARALLEL_SECONDS = 6.0  # a worker process takes about 2 s to import aeon

FeatureSelection = str | int | list[str | int]


def _map_names_to_indices(table: Sequence[tuple[str, ...]]) -> dict[str | int, int]:
    indices: dict[str | int, int] = {index: index for index in ALL_FEATURES}
    return indices | {name: index for index, names in enumerate(table) for name in names}


_AEON_INDICES = _map_names_to_indices(AEON_NAMES)
_PYCATCH22_INDICES = _map_names_to_indices(PYCATCH22_NAMES)
_ALL_INDICES = _AEON_INDICES | _PYCATCH22_INDICES | _SWAPPED_IN_AEON


def resolve_features(features: FeatureSelection, catch24: bool, use_pycatch22: bool) -> tuple[int, ...]:
    """Return the column indices that aeon's `features` and `catch24` parameters select."""
    if features == "all":
        return ALL_FEATURES if catch24 else ALL_FEATURES[:_MEAN_INDEX]
    selected = _list_features(features)
    for feature in selected:
        index = _ALL_INDICES[feature]
        if use_pycatch22 and feature not in _PYCATCH22_INDICES:
            raise InputError(
                f"pycatch22 1.0 has no feature '{feature}'; its successor is '{PYCATCH22_NAMES[index][1]}', "
                "whose definition may differ"
            )
        if not use_pycatch22 and feature not in _AEON_INDICES:
            problem = "swaps the short name" if feature in _SWAPPED_IN_AEON else "has no feature"
            raise InputError(f"aeon's catch22 {problem} '{feature}'; write '{AEON_NAMES[index][0]}'")
        if index >= _MEAN_INDEX and not catch24:
            raise InputError(f"feature '{feature}' needs catch24: true")
    return tuple(_ALL_INDICES[feature] for feature in selected)


def _list_features(features: FeatureSelection) -> list[str | int]:
    """Return `features` as a list, checking that at least one library knows each of them."""
    selected = [features] if isinstance(features, str | int) else list(features)
    if not selected:
        raise InputError("features is an empty list; name at least one feature, or write 'all'")
    for feature in selected:
        if feature not in _ALL_INDICES:
            names = [key for key in _ALL_INDICES if isinstance(key, str)]
            recased = {name.lower(): name for name in names}.get(str(feature).lower())
            hint = f"did you mean '{recased}'?" if recased else suggest(feature, names)
            raise InputError(f"no catch22 feature '{feature}'; {hint}")
    return selected


def _validate_features(features: FeatureSelection) -> FeatureSelection:
    if features != "all":
        _list_features(features)
    return features


Features = Annotated[FeatureSelection, AfterValidator(_validate_features)]


class Catch22Parameters:
    """The hooks of an estimator with the parameters `features`, `catch24` and `use_pycatch22`."""

    features: FeatureSelection
    catch24: bool
    use_pycatch22: bool

    @property
    def required_extra(self) -> str | None:
        return "pycatch22" if self.use_pycatch22 else None

    def check_parameters(self) -> None:
        self._get_feature_indices()

    def depends_on(self) -> str:
        """Identify the definitions behind the feature names; aeon's are covered by its version."""
        return "pycatch22 1.0 features" if self.use_pycatch22 else ""

    def _get_feature_indices(self) -> tuple[int, ...]:
        return resolve_features(self.features, self.catch24, self.use_pycatch22)


@dataclass(frozen=True)
class Catch22Table(FeatureTable):
    """The features of each channel, concatenated. `outlier_norm` and `replace_nans` are aeon's parameters."""

    use_pycatch22: bool = False
    features: tuple[int, ...] = ALL_FEATURES
    outlier_norm: bool = True
    replace_nans: bool = True

    def count_columns(self, shape: tuple[int, ...]) -> int:
        return len(self.features) * shape[-2]

    def estimate_seconds(self, shape: tuple[int, ...]) -> float:
        """Estimate the CPU time without a trial run, which would first compile aeon's code for 30 s."""
        return math.prod(shape[:-1]) * (_SECONDS_PER_SERIES + _SECONDS_PER_VALUE * shape[-1])

    def is_slow(self, shape: tuple[int, ...]) -> bool:
        return self.estimate_seconds(shape) >= _MIN_PARALLEL_SECONDS

    def check_input(self, X: Floats) -> None:
        require_length(X, "catch22")
        require_magnitude(X, "catch22", MAX_MAGNITUDE)
        require_range(X, "catch22", MIN_RANGE)

    def compute_block(self, X: Floats) -> Floats:
        table = self._compute_with_pycatch22(X) if self.use_pycatch22 else self._compute_with_aeon(X)
        return np.nan_to_num(table, posinf=0, neginf=0) if self.replace_nans else table

    def _compute_with_aeon(self, X: Floats) -> Floats:
        transformer = _import_aeon_catch22()(self.features, catch24=True, outlier_norm=self.outlier_norm)
        try:
            with warnings.catch_warnings(action="ignore"):  # aeon warns about constant series
                return transformer.fit_transform(X)
        except ZeroDivisionError:
            raise InputError(
                "aeon's catch22 divides by zero on one of these series; try use_pycatch22: true"
            ) from None

    def _compute_with_pycatch22(self, X: Floats) -> Floats:
        from pycatch22 import compute_feature

        moments: dict[int, Any] = {_MEAN_INDEX: np.mean, _STD_INDEX: np.std}  # ddof=0, as in aeon
        values = [
            moments[index](series) if index in moments else compute_feature(series, PYCATCH22_NAMES[index][0])
            for series in X.reshape(-1, X.shape[-1])
            for index in self.features
        ]
        return np.array(values, dtype=np.float64).reshape(len(X), -1)


@cache
def _import_aeon_catch22() -> Any:
    """Return aeon's transformer class, with its kernels set to compile in one process at a time."""
    from aeon.transformations.collection.feature_based import Catch22
    from numba.extending import is_jitted

    for dispatcher in set(filter(is_jitted, vars(sys.modules[Catch22.__module__]).values())):
        lock_compilation(dispatcher)
    return Catch22


def select_features(table: Floats, features: tuple[int, ...] | None) -> Floats:
    """Select `features` from a table of all 24 per channel. With None, return any table unchanged."""
    if features is None:
        return table
    return table.reshape(len(table), -1, len(ALL_FEATURES))[:, :, features].reshape(len(table), -1)
