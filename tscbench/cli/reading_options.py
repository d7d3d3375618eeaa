"""The flags that control how a data file is read, shared by all commands that read one."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, get_args, get_origin

from typer import Option

from tscbench.datasets.options import LoadOptions
from tscbench.errors import InputError


def add_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add a flag for each option of `load_dataset`, and pass those provided as `command`'s `**reading`.

    The options that an `InputError` from `command` suggests are spelled as flags.
    """
    *parameters, _ = inspect.signature(command).parameters.values()
    declared_names = {parameter.name for parameter in parameters}
    reading_parameters = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=Option(None, help=field.description, show_default=False),
            annotation=_get_flag_type(field.annotation) | None,
        )
        for name, field in LoadOptions.model_fields.items()
        if name not in declared_names
    ]

    @functools.wraps(command)
    def run_command(**arguments: Any) -> None:
        provided = {
            name: value for name, value in arguments.items() if name in declared_names or value is not None
        }
        try:
            command(**provided)
        except InputError as error:
            raise InputError(error.format_message(as_flags=True)) from None

    run_command.__signature__ = inspect.Signature([*parameters, *reading_parameters])  # type: ignore[attr-defined]
    return run_command


def _get_flag_type(annotation: Any) -> Any:
    """Map an option's annotation to a repeatable flag, a switch, an integer or text."""
    types = {get_origin(member) or member for member in (annotation, *get_args(annotation))}
    return list[str] if list in types else bool if bool in types else int if int in types else str
