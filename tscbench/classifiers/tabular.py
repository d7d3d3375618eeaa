"""Classifiers that are fitted on a feature table which all folds share: catch22, tsfresh and ROCKET."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from pydantic import PositiveInt
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tscbench.classifiers.feature_selection import select_relevant_columns
from tscbench.contract.estimator import SeriesClassifier
from tscbench.contract.tabular import TabularEstimator, clone_with_seed
from tscbench.errors import InputError
from tscbench.representations.base import Representation
from tscbench.representations.catch22 import Catch22Parameters, Catch22Table, Features, select_features
from tscbench.representations.rocket import RocketTable
from tscbench.representations.tsfresh.table import FeatureSet, TSFreshTable
from tscbench.utils.arrays import Floats, Labels


class TableForest(ClassifierMixin, BaseEstimator):
    """A final estimator: scikit-learn's random forest, seeded as in aeon."""

    snapshot_parameter = "n_estimators"

    def __init__(
        self,
        n_estimators: int,
        random_state: int | None,
        catch22_features: tuple[int, ...] | None = None,
        select_relevant: bool = False,
    ) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state
        self.catch22_features = catch22_features
        self.select_relevant = select_relevant

    def fit(self, X: Floats, y: Labels) -> Self:
        return next(self.fit_snapshots(X, y, [self.n_estimators]))

    def fit_snapshots(self, X: Floats, y: Labels, checkpoints: Sequence[int]) -> Iterator[Self]:
        self._columns = select_relevant_columns(X, y) if self.select_relevant else slice(None)
        self._majority_class = np.bincount(y).argmax()
        self._forest = clone_with_seed(RandomForestClassifier(warm_start=True), self.random_state)
        inputs = self._select_inputs(X)
        self.details_ = {"features_used": inputs.shape[1]}
        for tree_count in checkpoints:
            if inputs.size:
                self._forest.set_params(n_estimators=tree_count).fit(inputs, y)
            yield self

    def predict(self, X: Floats) -> Labels:
        inputs = self._select_inputs(X)
        return self._forest.predict(inputs) if inputs.size else np.full(len(X), self._majority_class)

    def _select_inputs(self, table: Floats) -> Floats:
        inputs = select_features(table, self.catch22_features)[:, self._columns]
        if np.abs(inputs).max(initial=0) > np.finfo(np.float32).max:
            raise InputError(
                "a feature overflows the forest's float32; change the units, or normalise the series"
            )
        return inputs


class TableRidge(ClassifierMixin, BaseEstimator):
    """A final estimator: scaling without centring, then ridge classification, in float32 as in aeon."""

    def fit(self, X: Floats, y: Labels) -> Self:
        ridge = RidgeClassifierCV(alphas=np.logspace(-3, 3, 10))
        self._pipeline = make_pipeline(StandardScaler(with_mean=False), ridge).fit(X.astype(np.float32), y)
        return self

    def predict(self, X: Floats) -> Labels:
        return self._pipeline.predict(X.astype(np.float32))


class Catch22Classifier(Catch22Parameters, TabularEstimator, SeriesClassifier):
    """A random forest on catch22 features, with the predictions of aeon's `Catch22Classifier`."""

    snapshot_parameter = "n_estimators"

    def __init__(
        self,
        n_estimators: PositiveInt = 200,
        features: Features = "all",
        catch24: bool = True,
        use_pycatch22: bool = False,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.features = features
        self.catch24 = catch24
        self.use_pycatch22 = use_pycatch22
        self.random_state = random_state

    def _make_stages(self) -> tuple[Representation, TableForest]:
        forest = TableForest(self.n_estimators, self.random_state, self._get_feature_indices())
        return Catch22Table(self.use_pycatch22), forest


class TSFreshClassifier(TabularEstimator, SeriesClassifier):
    """A random forest on relevant tsfresh features, with the predictions of aeon's `TSFreshClassifier`."""

    snapshot_parameter = "n_estimators"

    def __init__(
        self,
        default_fc_parameters: FeatureSet = "efficient",
        n_estimators: PositiveInt = 200,
        random_state: int | None = None,
    ) -> None:
        self.default_fc_parameters = default_fc_parameters
        self.n_estimators = n_estimators
        self.random_state = random_state

    def _make_stages(self) -> tuple[Representation, TableForest]:
        forest = TableForest(self.n_estimators, self.random_state, select_relevant=True)
        return TSFreshTable(self.default_fc_parameters), forest


class RocketClassifier(TabularEstimator, SeriesClassifier):
    """Ridge regression on random convolutions, with the predictions of aeon's `RocketClassifier`."""

    def __init__(self, n_kernels: PositiveInt = 10_000, random_state: int | None = None) -> None:
        self.n_kernels = n_kernels
        self.random_state = random_state

    def shared_stage(self) -> tuple[Representation, TableRidge] | None:
        # Without a seed, each fit draws different kernels.
        return None if self.random_state is None else self._make_stages()

    def _make_stages(self) -> tuple[Representation, TableRidge]:
        seed = np.random.default_rng().integers(2**31) if self.random_state is None else self.random_state
        return RocketTable(self.n_kernels, int(seed)), TableRidge()
