"""Base classes for estimators that fit a learner on a table with one row of features per series."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from tscbench.contract.estimator import SeriesClusterer, SeriesEstimator
from tscbench.representations.base import Representation
from tscbench.utils.arrays import Floats, Labels


def clone_with_seed(estimator: Any, random_state: int | None) -> Any:
    """Clone `estimator` and derive its seeds from `random_state`, as aeon does for an inner estimator."""
    estimator = clone(estimator)
    if random_state is None:
        return estimator
    generator = check_random_state(random_state)
    names = sorted(name for name in estimator.get_params() if name.split("__")[-1] == "random_state")
    return estimator.set_params(**{name: generator.randint(np.iinfo(np.int32).max) for name in names})


class TabularEstimator(SeriesEstimator):
    """A subclass implements `_make_stages`. Folds share the feature table and fit only the learner."""

    def shared_stage(self) -> tuple[Representation, Any] | None:
        return self._make_stages()

    def _make_stages(self) -> tuple[Representation, Any]:
        """Return the representation and an unfitted learner."""
        raise NotImplementedError

    def _fit(self, X: Floats, *y: Labels) -> None:
        self._representation, self._learner = self._make_stages()
        self._learner.fit(self._compute_features(X), *y)
        self.details_ = getattr(self._learner, "details_", {})

    def _fit_snapshots(self, X: Floats, *y_and_checkpoints: Any) -> Iterator[None]:
        self._representation, self._learner = self._make_stages()
        for _ in self._learner.fit_snapshots(self._compute_features(X), *y_and_checkpoints):
            yield

    def _predict(self, X: Floats) -> Labels:
        return self._learner.predict(self._compute_features(X))

    def _compute_features(self, X: Floats) -> Floats:
        return self._representation.transform_batch(X)


class TabularClusterer(TabularEstimator, SeriesClusterer):
    """A tabular estimator whose learner has `labels_` and `embed`."""

    def embed(self, X: Any) -> Floats:
        """Return the features of `X` that the learner clusters."""
        series = self._validate_input(X)
        return self._learner.embed(self._compute_features(series))

    def _fit(self, X: Floats, *y: Labels) -> None:
        super()._fit(X)
        self.labels_ = self._learner.labels_
