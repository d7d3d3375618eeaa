"""Conversion of pydantic validation errors into short messages."""

import typing
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, BeforeValidator, ValidationError

from tscbench.errors import InputError, suggest

Location = tuple[str | int, ...]
# Annotates a list field that also accepts a single value.
WrapInList = BeforeValidator(lambda value: list(value) if isinstance(value, list | tuple) else [value])


def describe_validation_error(error: ValidationError, model: type[BaseModel]) -> tuple[Location, str]:
    """Return the location and message of the most informative problem in `error`."""
    # Prefer a misspelt key to the missing key that it causes, and the deepest of a union's errors.
    problem = min(error.errors(), key=lambda e: (e["type"] != "extra_forbidden", -len(e["loc"])))
    location, error_type, value = problem["loc"], problem["type"], problem["input"]
    if error_type == "extra_forbidden":
        valid_keys = _list_keys(model, location[:-1])
        return location, f"unknown key; {suggest(location[-1], valid_keys)}" if valid_keys else "unknown key"
    if error_type == "missing":
        return location[:-1], f"'{location[-1]}' is required"
    if error_type in ("value_error", "assertion_error"):
        return location, str(problem["ctx"]["error"])
    value_text = "nothing" if value is None else f"{value!r:.60}"
    if error_type == "literal_error":
        choices = problem["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return location, f"{value_text} is not an option; {suggest(value, choices)}"
    if error_type in ("model_type", "dict_type", "model_attributes_type"):
        return location, f"expected 'key: value' pairs, got {value_text}"
    if error_type in ("list_type", "tuple_type"):
        return location, f"expected a list such as [a, b], got {value_text}"
    hint = "; put it in quotes" if error_type == "string_type" and isinstance(value, int | float) else ""
    return location, f"{problem['msg'].removeprefix('Input ')}, got {value_text}{hint}"


def _list_keys(model: type[BaseModel], location: Location) -> list[str]:
    """List the keys of the nested model at `location`."""
    models = [model]
    for step in location:
        fields = [m.model_fields[step] for m in models if isinstance(step, str) and step in m.model_fields]
        models = [inner for field in fields for inner in _find_models(field.annotation)] or models
    return [field.alias or name for m in models for name, field in m.model_fields.items()]


def _find_models(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _find_models(argument)


def validate_options[M: BaseModel](model: type[M], options: dict[str, Any]) -> M:
    """Validate a function's keyword arguments as `model`. None selects the default."""
    try:
        return model(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        location, message = describe_validation_error(error, model)
        raise InputError(f"option {location[0]}: {message}") from None
