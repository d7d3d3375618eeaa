"""aeon's classifiers with the built-in methods' parameters, for the "aeon" engine."""

from typing import Any, Literal

from pydantic import PositiveInt
from sklearn.ensemble import RandomForestClassifier

from tscbench.representations.catch22 import Features, resolve_features
from tscbench.representations.tsfresh.table import FeatureSet


def make_rocket(n_kernels: PositiveInt = 10_000, random_state: int | None = None) -> Any:
    from aeon.classification.convolution_based import RocketClassifier

    return RocketClassifier(n_kernels=n_kernels, random_state=random_state)


def make_catch22(
    n_estimators: PositiveInt = 200,
    features: Features = "all",
    catch24: bool = True,
    use_pycatch22: Literal[False] = False,  # aeon has no pycatch22 backend
    random_state: int | None = None,
) -> Any:
    from aeon.classification.feature_based import Catch22Classifier

    forest = RandomForestClassifier(n_estimators)
    indices = list(resolve_features(features, catch24, use_pycatch22))
    return Catch22Classifier(indices, catch24, estimator=forest, random_state=random_state)


def make_tsfresh(
    default_fc_parameters: FeatureSet = "efficient",
    n_estimators: PositiveInt = 200,
    random_state: int | None = None,
) -> Any:
    from aeon.classification.feature_based import TSFreshClassifier

    forest = RandomForestClassifier(n_estimators)
    return TSFreshClassifier(default_fc_parameters, estimator=forest, random_state=random_state)


def make_time_series_forest(n_estimators: PositiveInt = 200, random_state: int | None = None) -> Any:
    from aeon.classification.interval_based import TimeSeriesForestClassifier

    return TimeSeriesForestClassifier(n_estimators=n_estimators, random_state=random_state)
