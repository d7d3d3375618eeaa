"""Finding the user code in a grid's method, without importing or unpickling any of it."""

import re
from collections.abc import Iterable
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tscbench.benchmark.grid.inspection import MethodSpec
from tscbench.benchmark.grid.schema import MethodEntry
from tscbench.contract.method import Params
from tscbench.errors import InputError
from tscbench.plugins.objects import PickledObject, list_pickles, map_leaves, pickle_objects
from tscbench.plugins.references import Address, is_function_address
from tscbench.plugins.snapshot import SourceSnapshot, collect_files, extract_words
from tscbench.registry import ENTRY_POINT_GROUP
from tscbench.utils.dependencies import is_installed_path

# How a run's source/grid.yaml refers to an object that the original grid passed from Python.
PICKLE_ADDRESS_FORMAT = "{digest}.pickle:{name}"
_PICKLE_ADDRESS_PATTERN = re.compile(r"([0-9a-f]{32})\.pickle:(.+)")


def convert_objects(value: Any, directory: Path) -> Any:
    """Replace each Python object in `value`, and each address of a pickle file, with a `PickledObject`."""

    def read_pickle(leaf: Any) -> Any:
        if not isinstance(leaf, str) or not (match := _PICKLE_ADDRESS_PATTERN.fullmatch(leaf)):
            return leaf
        content = (directory / f"{match[1]}.pickle").read_bytes()
        return PickledObject(match[2], match[1], content, directory)

    try:
        return pickle_objects(map_leaves(read_pickle, value))
    except Exception as error:  # an object's __reduce__ can raise anything
        raise InputError(f"an object cannot be sent to a worker: {type(error).__name__}: {error}") from None


def pickle_entry(entry: MethodEntry, directory: Path) -> MethodEntry:
    """Return a copy of `entry` with `convert_objects` applied to its values."""
    values = convert_objects({key: getattr(entry, key) for key in entry.model_fields_set}, directory)
    for key in ("estimator", "transform"):
        if not isinstance(values.get(key), str | PickledObject | None):
            raise InputError(
                f"{key} must be a name, an import path or a Python object, not {values[key]!r:.80}"
            )
    return entry.model_copy(update=values)


def make_method_spec(name: str, pickled_entry: MethodEntry, directory: Path) -> MethodSpec:
    estimator = name if pickled_entry.estimator is None else pickled_entry.estimator
    return MethodSpec(name, estimator, pickled_entry.transform, pickled_entry.input, directory)


def take_snapshot(
    spec: MethodSpec, param_sets: Iterable[Params], base_directory: Path
) -> SourceSnapshot | None:
    """Copy the method's source files, or return None if it involves no user code."""
    targets = [] if spec.is_registered else [spec.estimator]
    if spec.is_registered and not spec.has_built_in_estimator:
        targets += [
            plugin.value for plugin in entry_points(group=ENTRY_POINT_GROUP, name=str(spec.estimator))
        ]
    if spec.transform is not None:
        targets.append(spec.transform)
    for params in param_sets:
        targets += [value for name, value in params.items() if is_function_address(name, value)]
        targets += list_pickles(params)
    if not targets:
        return None
    unique_targets = dict.fromkeys(targets)
    addresses = [
        Address.parse(target, spec.directory) for target in unique_targets if isinstance(target, str)
    ]
    pickles = [target for target in unique_targets if isinstance(target, PickledObject)]
    roots = [root for address in addresses for root in address.list_roots(spec.directory)]
    roots = list(dict.fromkeys(roots + [pickled.directory for pickled in pickles if pickled.directory]))
    words = frozenset().union(
        *(extract_words(pickled.content) for pickled in pickles),
        *((address.module, *address.module.split(".")) for address in addresses),
    )
    is_installed = not roots and not pickles and all(map(_is_installed_module, addresses))
    return SourceSnapshot(
        spec.name,
        base_directory,
        spec.directory,
        tuple(roots),
        collect_files(roots, words),
        words,
        is_installed,
    )


def _is_installed_module(address: Address) -> bool:
    spec = find_spec(address.module.partition(".")[0])  # a top-level name is found without an import
    return bool(spec and spec.origin and is_installed_path(spec.origin))
