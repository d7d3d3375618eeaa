"""An adapter that gives a third-party clusterer its input layout, a private copy of X, and a `predict`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import pairwise_distances_argmin
from sklearn.pipeline import Pipeline

from tscbench.contract import hooks
from tscbench.contract.estimator import SeriesClusterer
from tscbench.errors import InputError
from tscbench.plugins.construction import is_from_package
from tscbench.representations.base import Representation
from tscbench.utils.arrays import Floats, Labels, flatten_channels, validate_labels

InputLayout = Literal["table", "series", "channels_last"]
_DEFAULT_LAYOUTS: dict[str, InputLayout] = {
    "aeon": "series",
    "tscbench": "series",
    "tslearn": "channels_last",
}


def get_input_layout(estimator: Any, layout: InputLayout | None) -> InputLayout:
    """Return `layout` or, if it is None, the layout that the estimator's library expects."""
    while isinstance(estimator, Pipeline):
        estimator = estimator[0]
    defaults = (
        default for package, default in _DEFAULT_LAYOUTS.items() if is_from_package(estimator, package)
    )
    return layout or next(defaults, "table")


def convert_input(estimator: Any, X: Floats, layout: InputLayout | None) -> Floats:
    """Convert series × channels × time to the estimator's layout, as a copy that it may modify."""
    layout = get_input_layout(estimator, layout)
    return {"table": flatten_channels(X), "series": X, "channels_last": X.swapaxes(1, 2)}[layout].copy()


@contextmanager
def describe_input_on_error(estimator: Any, X: Floats, layout: InputLayout | None) -> Iterator[None]:
    """Add the shape that was passed to any exception, since a wrong layout is the commonest cause."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        error.add_note(
            f"X had shape {convert_input(estimator, X, layout).shape}, as input: "
            f"{get_input_layout(estimator, layout)}. The method's `input` can be table (series × values), "
            "series (series × channels × time) or channels_last (series × time × channels)"
        )
        raise


class EstimatorAdapter(SeriesClusterer):
    """Wraps `estimator`, and exposes the optional hooks that it has.

    If it has no `predict`, a new series gets the label of its nearest training series. That uses the
    estimator's own distance, embedding or `metric`, and otherwise the Euclidean distance.
    """

    def __init__(self, estimator: Any, layout: InputLayout | None = None) -> None:
        self.estimator = estimator
        self.layout = layout
        # Instance attributes, so that the adapter satisfies exactly the protocols that `estimator` does.
        for name in ("dissimilarities", "distances_between", "embed"):
            if callable(getattr(estimator, name, None)):
                setattr(self, name, partial(self._call_hook, name))
        if isinstance(estimator, hooks.SupportsSharedStage):
            self.shared_stage = self._adapt_shared_stage
        if isinstance(estimator, hooks.SupportsSnapshots) and estimator.snapshot_parameter:
            self.snapshot_parameter = estimator.snapshot_parameter
            setattr(self, self.snapshot_parameter, getattr(estimator, self.snapshot_parameter))

    def check_parameters(self) -> None:
        estimator = self.estimator
        if hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator):
            raise InputError(f"{type(estimator).__name__} is a classifier, and a clusterer gets no labels")
        if is_from_package(estimator, "sklearn") and hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()
        if isinstance(estimator, hooks.SupportsCheckParameters):
            estimator.check_parameters()

    def check_cluster_count(self, n_series: int) -> None:
        """Accept any size, since the estimator may choose its own number of clusters."""

    def depends_on(self) -> str:
        return str(self.estimator.depends_on()) if isinstance(self.estimator, hooks.SupportsDependsOn) else ""

    @property
    def required_extra(self) -> str | None:
        return self.estimator.required_extra if isinstance(self.estimator, hooks.HasRequiredExtra) else None

    def _adapt_shared_stage(self) -> tuple[Representation, EstimatorAdapter] | None:
        stages = self.estimator.shared_stage()
        return (stages[0], EstimatorAdapter(stages[1], "table")) if stages else None

    def _call_hook(self, name: str, *arrays: Floats) -> Floats:
        return np.asarray(getattr(self.estimator, name)(*map(self._convert_input, arrays)), float)

    def _convert_input(self, X: Floats) -> Floats:
        return convert_input(self.estimator, X, self.layout)

    def _fit(self, X: Floats) -> None:
        estimator = self.estimator
        is_inductive = hasattr(estimator, "fit") and hasattr(estimator, "predict")
        with describe_input_on_error(estimator, X, self.layout):
            if hasattr(estimator, "fit_predict") and not is_inductive:
                labels = estimator.fit_predict(self._convert_input(X))
            else:
                estimator.fit(self._convert_input(X))
                labels = self._get_training_labels(X)
        self._store_fit(X, labels)

    def _fit_snapshots(self, X: Floats, checkpoints: Sequence[int]) -> Iterator[None]:
        with describe_input_on_error(self.estimator, X, self.layout):
            for _ in self.estimator.fit_snapshots(self._convert_input(X), None, checkpoints):
                self._store_fit(X, self._get_training_labels(X))
                yield

    def _get_training_labels(self, X: Floats) -> Any:
        labels = getattr(self._get_final_step(), "labels_", None)
        if labels is None and hasattr(self.estimator, "predict"):
            return self.estimator.predict(self._convert_input(X))
        return labels

    def _store_fit(self, X: Floats, labels: Any) -> None:
        self.labels_, self._training_series = validate_labels(labels, len(X)), X
        self.details_ = dict(self.estimator.details_) if isinstance(self.estimator, hooks.HasDetails) else {}

    def _get_final_step(self) -> Any:
        step = self.estimator
        while isinstance(step, Pipeline):
            step = step[-1]
        return step

    def _predict(self, X: Floats) -> Labels:
        if hasattr(self.estimator, "predict"):
            return validate_labels(self.estimator.predict(self._convert_input(X)), len(X))
        return self.labels_[self._find_nearest_training_series(X)]

    def _find_nearest_training_series(self, X: Floats) -> Labels:
        training, step = self._training_series, self._get_final_step()
        if isinstance(self, hooks.SupportsDistancesBetween):
            return self.distances_between(X, training).argmin(axis=1)
        if isinstance(self, hooks.SupportsDissimilarities):
            return self.dissimilarities(np.concatenate([X, training]))[: len(X), len(X) :].argmin(axis=1)
        metric = getattr(step, "metric", None) or "euclidean"
        points = self._compute_features(X)
        if metric == "precomputed":
            return points.argmin(axis=1)
        training_points = self._compute_features(training)
        if metric == "euclidean":
            if not isinstance(self, hooks.SupportsEmbed) and not isinstance(self.estimator, Pipeline):
                self.details_["assigned_by"] = "nearest Euclidean neighbour"
            mean = training_points.mean(axis=0)  # a large common offset would cancel the differences
            points, training_points = points - mean, training_points - mean
        metric_params = dict(getattr(step, "metric_params", None) or {})
        if metric == "minkowski":
            metric_params.setdefault("p", getattr(step, "p", None) or 2)
        return pairwise_distances_argmin(points, training_points, metric=metric, metric_kwargs=metric_params)

    def _compute_features(self, X: Floats) -> Floats:
        """Return the embedding of X, or else the input of a pipeline's final step."""
        if isinstance(self, hooks.SupportsEmbed):
            return flatten_channels(self.embed(X))
        features, step = self._convert_input(X), self.estimator
        while isinstance(step, Pipeline):
            features, step = step[:-1].transform(features) if len(step) > 1 else features, step[-1]
        return flatten_channels(np.asarray(features, float))
