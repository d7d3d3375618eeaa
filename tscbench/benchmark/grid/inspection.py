"""Loading a grid's method and validating its configurations.

These functions import the method. For a built-in method the coordinator calls them. For user code a worker
does, so their arguments and results hold user objects only as `PickledObject`s.
"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tscbench.contract.building import (
    ParameterError,
    build_estimator,
    check_estimator,
    get_parameters,
    load_builder,
)
from tscbench.contract.hooks import SupportsDependsOn, SupportsSharedStage, SupportsSnapshots
from tscbench.contract.method import RUNTIME_PARAMETERS, Engine, Method, Params
from tscbench.contract.staged import StagedEstimator
from tscbench.errors import InputError
from tscbench.plugins.objects import PickledObject, list_pickles, pickle_objects, unpickle_objects
from tscbench.plugins.parameters import is_directory_parameter, resolve_parameters
from tscbench.plugins.references import UserFunction
from tscbench.registry import BUILT_IN_METHODS, get_method, list_method_names
from tscbench.representations.base import Representation
from tscbench.utils.arrays import Floats, Indices
from tscbench.utils.extras import check_extra

if TYPE_CHECKING:
    from tscbench.plugins.adapter import InputLayout


@dataclass(frozen=True)
class MethodSpec:
    """The keys of a grid's method that select its code."""

    name: str
    estimator: str | PickledObject  # a registered name, an address or an object
    transform: str | PickledObject | None
    layout: InputLayout | None
    directory: Path  # absolute; the base of its relative paths

    @property
    def is_registered(self) -> bool:
        return isinstance(self.estimator, str) and set(self.estimator).isdisjoint(".:")

    @property
    def has_built_in_estimator(self) -> bool:
        return self.estimator in BUILT_IN_METHODS


@dataclass(frozen=True)
class ConfigurationInfo:
    """What planning needs to know about one configuration's estimator."""

    params: Params  # for the builder
    config_params: Params  # for the `config` column: with addresses and paths as the grid wrote them
    input_digests: list[str]  # of the functions that the parameters name, and from `depends_on`
    cost_parameters: dict[str, Any]
    has_auto_precision: bool
    has_shared_stage: bool
    uses_few_references: bool
    snapshot_parameter: str | None
    checkpoint: int | None


@dataclass(frozen=True)
class InvalidParameter:
    """A `ParameterError`, as a value that a worker can return."""

    parameter: str
    message: str


@dataclass(frozen=True)
class UserRepresentation(Representation):
    """Stands in for a user's `Representation` subclass, whose methods only a worker may call."""

    representation: Any
    values_per_chunk = 2**62  # one chunk, since assembling several would need the user's code

    def transform(self, X: Floats) -> Floats:
        return self.representation.transform(X)

    def select_rows(self, table: Floats, rows: Indices, train: Indices) -> Floats:
        return self.representation.select_rows(table, rows, train)

    def count_columns(self, shape: tuple[int, ...]) -> int:
        return math.prod(shape[1:])


def load_method(spec: MethodSpec, engine: Engine) -> Method:
    # The adapters import scikit-learn's pipelines, which a grid of built-in methods does not need.
    if spec.is_registered:
        if spec.layout and spec.transform is None:
            raise InputError(
                "input applies only to a transform, or an estimator that is given by import path"
            )
        method = get_method(str(spec.estimator))
    elif spec.name in list_method_names():
        raise InputError(f"'{spec.name}' is one of tscbench's methods; give your estimator another name")
    else:
        from tscbench.plugins.estimators import make_plugin_method

        layout = spec.layout if spec.transform is None else None
        method = make_plugin_method(spec.name, spec.estimator, layout, spec.directory)
    if spec.transform is not None:
        from tscbench.plugins.transforms import add_transform

        method = add_transform(method, engine, spec.transform, spec.layout, spec.directory)
    check_extra(method.get_extra(engine), f"{method.name} on the {engine} engine")
    return method


def inspect_method(
    spec: MethodSpec, engine: Engine, param_sets: list[Params], can_share: bool
) -> tuple[Method, list[ConfigurationInfo]] | InvalidParameter:
    """Load the method, and build and check its estimator once for each of `param_sets`."""
    method = load_method(spec, engine)
    try:
        return method, [
            _inspect_configuration(spec, method, engine, params, can_share) for params in param_sets
        ]
    except ParameterError as error:
        return InvalidParameter(error.parameter, error.message)


def find_representation(
    method: Method, params: Params, n_clusters: int, seed: int, scope: str | None
) -> Representation | None:
    """Return the estimator's shared representation. With a `scope`, user objects in it are pickled."""
    estimator = build_estimator(method, "fast", unpickle_objects(params), n_clusters, seed)
    representation = StagedEstimator.from_estimator(estimator).representation
    if scope is not None:
        representation = pickle_objects(representation, scope)
    return UserRepresentation(representation) if isinstance(representation, PickledObject) else representation


def _inspect_configuration(
    spec: MethodSpec, method: Method, engine: Engine, grid_params: Params, can_share: bool
) -> ConfigurationInfo:
    params = resolve_parameters(method, engine, unpickle_objects(grid_params), spec.directory)
    if spec.has_built_in_estimator:
        params = {name: value for name, value in params.items() if name not in RUNTIME_PARAMETERS}
    config_params = params | {
        name: value
        for name, value in grid_params.items()
        if isinstance(params.get(name), UserFunction)
        or is_directory_parameter(method, name, value, spec.directory)
        or list_pickles(value)
    }
    defaults = {
        name: parameter.default for name, parameter in get_parameters(load_builder(method, engine)).items()
    }
    values = defaults | params
    # Costs are comparable only if every fit has one thread.
    params |= {
        name: 1
        for name, value in values.items()
        if name.rpartition("__")[2] == "n_jobs" and value not in (None, 1)
    }
    estimator = build_estimator(method, engine, params, n_clusters=2, seed=0)
    check_estimator(estimator, method.name)

    final_estimator = StagedEstimator.from_estimator(estimator).final_estimator if can_share else None
    snapshot_parameter = (
        final_estimator.snapshot_parameter if isinstance(final_estimator, SupportsSnapshots) else None
    )
    input_digests = [value.reference.digest for value in params.values() if isinstance(value, UserFunction)]
    if isinstance(estimator, SupportsDependsOn):
        input_digests.append(str(estimator.depends_on() or ""))
    return ConfigurationInfo(
        params=pickle_objects(params),
        config_params=pickle_objects(config_params),
        input_digests=input_digests,
        cost_parameters=pickle_objects(
            {name: values[name] for name in method.cost_parameters if name in values}
        ),
        has_auto_precision=getattr(estimator, "precision", None) == "auto",
        has_shared_stage=can_share and isinstance(estimator, SupportsSharedStage),
        uses_few_references=bool(getattr(final_estimator, "uses_few_references", False)),
        snapshot_parameter=str(snapshot_parameter) if snapshot_parameter else None,
        checkpoint=pickle_objects(getattr(final_estimator, snapshot_parameter))
        if snapshot_parameter
        else None,
    )
