"""The `methods` command."""

import textwrap
from typing import Annotated

from typer import Argument

from tscbench.contract.method import Method
from tscbench.errors import InputError
from tscbench.utils.dependencies import get_signature


def methods(names: Annotated[list[str] | None, Argument(help="Only these methods.")] = None) -> None:
    """List each method with its family, parameters, needs and source."""
    from tscbench.registry import get_method, list_method_names

    for name in names or list_method_names():
        try:
            method = get_method(name)
        except InputError as error:
            if names:
                raise
            print(f"{name}: {error}\n")  # a broken plug-in must not hide the other methods
            continue
        print(f"{name} ({method.family})")
        fields = {
            "parameters": _format_parameters(method),
            "needs": _format_requirements(method),
            "source": method.source,
        }
        for label, text in fields.items():
            print(textwrap.fill(text, 100, initial_indent=f"  {label + ':':12}", subsequent_indent=" " * 14))
        print()


def _format_parameters(method: Method) -> str:
    if isinstance(method.builder, str):
        entries = [f"{name}={default!r}" for name, default in method.defaults.items()]
    else:
        entries = [
            name if parameter.default is parameter.empty else f"{name}={parameter.default!r}"
            for name, parameter in get_signature(method.builder).parameters.items()
            if name not in ("n_clusters", "random_state")
        ]
    return ", ".join(entry.replace(" ", "") for entry in entries) or "none"


def _format_requirements(method: Method) -> str:
    requirements = []
    if method.extra:
        requirements.append(f"the extra '{method.extra}'")
    if method.reference_extra:
        requirements.append(f"the extra '{method.reference_extra}' with --engine aeon")
    if not method.multichannel:
        requirements.append("one channel")
    return "; ".join([*requirements, f"{method.min_length}+ points a series"])
