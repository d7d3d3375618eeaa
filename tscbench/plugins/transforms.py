"""A user's transform in front of any clusterer. Both are fitted on the training series only."""

import inspect
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.preprocessing import FunctionTransformer

from tscbench.contract.building import (
    build_estimator,
    check_estimator,
    get_parameters,
    load_builder,
    validate_params,
)
from tscbench.contract.dissimilarity import compute_dissimilarities
from tscbench.contract.estimator import SeriesClusterer
from tscbench.contract.hooks import HasDetails, SupportsDependsOn
from tscbench.contract.method import Engine, Method
from tscbench.errors import InputError
from tscbench.plugins.adapter import InputLayout, convert_input, describe_input_on_error, get_input_layout
from tscbench.plugins.construction import construct_estimator, get_accepted_parameters, make_keyword_parameter
from tscbench.plugins.objects import PickledObject
from tscbench.plugins.references import Reference
from tscbench.utils.arrays import Floats, Labels, validate_collection

_PARAMETER_PREFIX = "transform__"


def add_transform(
    method: Method,
    engine: Engine,
    transform: str | PickledObject,
    layout: InputLayout | None = None,
    directory: Path = Path(),
) -> Method:
    """Return `method` preceded by `transform`: a function, or a class or instance with `transform`."""
    reference = Reference.from_target(transform, directory)
    target = reference.load()
    if method.supervised:
        raise InputError(f"a transform goes before a clusterer, and {method.name} is a classifier")
    if not hasattr(target, "transform") and (inspect.isclass(target) or not callable(target)):
        raise InputError(
            f"{reference.name} is not a transform: it is not a function and has no transform method"
        )
    return replace(
        method,
        family="custom",
        builder=_TransformBuilder(method, engine, reference, layout),
        reference_builder=None,
        extra=method.get_extra(engine),
        multichannel=True,
        min_length=1,
        implementation="user",
        version=f"{method.identity} {reference.digest} {layout}",
    )


@dataclass(frozen=True)
class _TransformBuilder:
    method: Method = field(compare=False)
    engine: Engine
    reference: Reference
    layout: InputLayout | None
    id: uuid.UUID = field(default_factory=uuid.uuid4)  # as in PluginBuilder

    @property
    def __signature__(self) -> inspect.Signature:
        target = self.reference.load()
        is_function = not hasattr(target, "transform")
        accepted = get_accepted_parameters(inspect.unwrap(target) if is_function else target)
        keywords = [
            parameter for parameter in accepted.values() if parameter.kind is not parameter.VAR_KEYWORD
        ]
        parameters = {"random_state": make_keyword_parameter("random_state", None)}
        for parameter in keywords[1:] if is_function else keywords:  # a function's first parameter is X
            name = _PARAMETER_PREFIX + parameter.name
            parameters[name] = parameter.replace(name=name)
        for name, parameter in get_parameters(load_builder(self.method, self.engine)).items():
            is_variadic = parameter.kind is parameter.VAR_KEYWORD
            parameters[name] = parameter if is_variadic else make_keyword_parameter(name, parameter.default)
        return inspect.Signature(list(parameters.values()))

    def __call__(
        self, n_clusters: int | None = None, random_state: Any = None, **params: Any
    ) -> TransformedClusterer:
        transform_params = {
            name.removeprefix(_PARAMETER_PREFIX): params.pop(name)
            for name in list(params)
            if name.startswith(_PARAMETER_PREFIX)
        }
        target = self.reference.load()
        if hasattr(target, "transform"):
            transformer = construct_estimator(target, random_state, transform_params)
        else:
            transformer = FunctionTransformer(target, kw_args=transform_params)
        params = validate_params(self.method, self.engine, params)
        clusterer = build_estimator(self.method, self.engine, params, n_clusters, random_state)
        return TransformedClusterer(transformer, clusterer, self.layout)


class TransformedClusterer(SeriesClusterer):
    """Runs `clusterer` on the output of `transformer`: a row of features, or a new series, per series."""

    def __init__(self, transformer: Any, clusterer: Any, layout: InputLayout | None = None) -> None:
        self.transformer = transformer
        self.clusterer = clusterer
        self.layout = layout

    def check_parameters(self) -> None:
        check_estimator(self.clusterer, "this estimator")

    def check_cluster_count(self, n_series: int) -> None:
        """Leave the check to `clusterer`."""

    def depends_on(self) -> str:
        steps = (self.transformer, self.clusterer)
        return "".join(str(step.depends_on()) for step in steps if isinstance(step, SupportsDependsOn))

    def dissimilarities(self, X: Floats) -> Floats:
        return compute_dissimilarities(self.clusterer, self._apply_transform(self.transformer.transform, X))

    def _fit(self, X: Floats) -> None:
        if hasattr(self.transformer, "fit_transform"):
            transformed = self._apply_transform(self.transformer.fit_transform, X)
        else:
            if hasattr(self.transformer, "fit"):
                self._call_transformer(self.transformer.fit, X)
            transformed = self._apply_transform(self.transformer.transform, X)
        self.clusterer.fit(transformed)
        self.labels_ = self.clusterer.labels_
        self.details_ = self.clusterer.details_ if isinstance(self.clusterer, HasDetails) else {}

    def _predict(self, X: Floats) -> Labels:
        return self.clusterer.predict(self._apply_transform(self.transformer.transform, X))

    def _call_transformer(self, function: Callable[[Floats], Any], X: Floats) -> Any:
        with describe_input_on_error(self.transformer, X, self.layout):
            return function(convert_input(self.transformer, X, self.layout))

    def _apply_transform(self, function: Callable[[Floats], Any], X: Floats) -> Floats:
        """Return the output of `function` as a validated array of series × channels × time."""
        output = self._call_transformer(function, X)
        output = output.toarray() if issparse(output) else output
        try:
            if get_input_layout(self.transformer, self.layout) == "channels_last" and np.ndim(output) == 3:
                output = np.swapaxes(output, 1, 2)
            transformed = validate_collection(output)
        except ValueError as error:
            raise InputError(f"the transform's output cannot be clustered: {error}") from None
        if len(transformed) != len(X):
            raise InputError(f"the transform returned {len(transformed)} rows for {len(X)} series")
        return transformed
