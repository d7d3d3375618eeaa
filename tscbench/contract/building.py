"""Validation of a method's parameters, and construction of its estimator."""

import inspect
import typing
from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from tscbench.contract.hooks import HasRequiredExtra, SupportsCheckParameters
from tscbench.contract.method import Engine, Method, Params
from tscbench.errors import InputError, suggest
from tscbench.utils.dependencies import get_signature, get_version
from tscbench.utils.extras import check_extra
from tscbench.utils.validation import describe_validation_error

_resolve_builder = cache(resolve_name)


class ParameterError(InputError):
    """An invalid parameter. Callers use `parameter` to locate it in the grid file."""

    def __init__(self, parameter: str, message: str) -> None:
        super().__init__(f"{parameter}: {message}")
        self.parameter, self.message = parameter, message


def get_library_versions(method: Method, engine: Engine) -> dict[str, str | None]:
    """Return the installed version of each distribution that affects the method's labels."""
    names = {"numpy", "scipy", "scikit-learn", *method.libraries}
    if engine == "aeon" and method.reference_builder:
        names |= {"aeon", "keras", "tensorflow", "tensorflow-cpu"} if method.reference_extra else {"aeon"}
    return {name: get_version(name) for name in sorted(names)}


def load_builder(method: Method, engine: Engine) -> Callable[..., Any]:
    """Import and return the method's builder for `engine`."""
    builder = method.get_builder(engine)
    return _resolve_builder(builder) if isinstance(builder, str) else builder


@cache
def get_parameters(builder: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    return dict(get_signature(builder).parameters)


def validate_params(method: Method, engine: Engine, params: Params) -> Params:
    """Return `params` converted to the builder's annotated types, or raise `ParameterError`."""
    builder = load_builder(method, engine)
    accepted = get_parameters(builder)
    accepts_any_keyword = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
    unknown = [name for name in params if name not in accepted]
    if unknown and not accepts_any_keyword:
        raise ParameterError(
            unknown[0], f"{method.name} has no such parameter; {suggest(unknown[0], accepted)}"
        )
    if not isinstance(method.get_builder(engine), str):
        return params  # third-party annotations may be inexact, so they are not enforced
    model = _create_parameter_model(builder)
    try:
        validated = model.model_validate(params)
    except ValidationError as error:
        location, message = describe_validation_error(error, model)
        raise ParameterError(str(location[0]), message) from None
    return {name: getattr(validated, name) for name in params}


@cache
def _create_parameter_model(builder: Callable[..., Any]) -> type[BaseModel]:
    annotated = inspect.unwrap(builder)
    hints = typing.get_type_hints(
        annotated.__init__ if inspect.isclass(annotated) else annotated, include_extras=True
    )
    fields: dict[str, Any] = {name: (hints.get(name, Any), None) for name in get_parameters(builder)}
    return create_model("Parameters", __config__=ConfigDict(arbitrary_types_allowed=True), **fields)


def build_estimator(method: Method, engine: Engine, params: Params, n_clusters: int | None, seed: Any) -> Any:
    """Call the builder with `params`, plus `n_clusters` and `random_state` if it accepts them."""
    builder = load_builder(method, engine)
    injected = {
        name: value
        for name, value in {"n_clusters": n_clusters, "random_state": seed}.items()
        if value is not None and name in get_parameters(builder)
    }
    return builder(**injected | params)


def check_estimator(estimator: Any, name: str) -> None:
    """Raise `InputError` if the estimator's parameters are incompatible or require a missing extra."""
    if isinstance(estimator, HasRequiredExtra):
        check_extra(estimator.required_extra, name)
    if isinstance(estimator, SupportsCheckParameters):
        estimator.check_parameters()
