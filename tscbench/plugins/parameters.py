"""Resolution of parameter values that name a function or a directory."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import invalidate_caches
from pathlib import Path
from typing import Any

from tscbench.contract.building import ParameterError, validate_params
from tscbench.contract.method import Engine, Method, Params
from tscbench.errors import InputError
from tscbench.plugins.references import Address, Reference, UserFunction, is_function_address
from tscbench.utils.dependencies import is_installed_path

SEED_PARAMETERS = ("random_state", "seed")


def resolve_parameters(
    method: Method, engine: Engine, params: Mapping[str, Any], directory: Path = Path()
) -> Params:
    """Load function addresses, make directory parameters absolute, and validate the result.

    Paths are relative to `directory`. This imports user code, so a benchmark calls it in a worker, and other
    callers inside `import_user_code`.
    """
    resolved = dict(params)
    for name, value in params.items():
        if is_function_address(name, value):
            try:
                resolved[name] = UserFunction(Reference.from_target(value, directory))
            except InputError as error:
                raise ParameterError(name, str(error)) from None
        elif is_directory_parameter(method, name, value, directory):
            resolved[name] = str((directory / value).resolve())
    return validate_params(method, engine, resolved)


def is_directory_parameter(method: Method, name: str, value: Any, directory: Path) -> bool:
    """Return whether `value` names an existing directory, as opposed to a model to download, for example."""
    return (
        name in method.directory_parameters and isinstance(value, str | Path) and (directory / value).is_dir()
    )


@contextmanager
def import_user_code(params: Mapping[str, Any], directory: Path = Path()) -> Iterator[None]:
    """Let the functions that `params` name import their sibling modules inside the block.

    The modules that the block imports from those directories are then unloaded, so a later call sees edits.
    """
    addresses = [
        Address.parse(value, directory) for name, value in params.items() if is_function_address(name, value)
    ]
    roots = [root for address in addresses for root in address.list_roots(directory)]
    previous_modules = set(sys.modules)
    sys.path[:0] = map(str, roots)
    invalidate_caches()
    try:
        yield
    finally:
        for root in roots:
            sys.path.remove(str(root))
        for name in sys.modules.keys() - previous_modules if roots else ():
            file = getattr(sys.modules[name], "__file__", None)
            if file and not is_installed_path(file) and any(map(Path(file).is_relative_to, roots)):
                del sys.modules[name]
