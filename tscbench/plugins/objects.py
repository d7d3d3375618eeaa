"""Pickled user objects, which the coordinator passes between processes without loading them."""

import copy
import pickle
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, is_dataclass
from pathlib import Path
from typing import Any, Self

import cloudpickle
import numpy as np

from tscbench.utils.dependencies import hash_content

_SCALAR_TYPES = (type(None), str, int, float, bool)
_RANDOM_ID_PATTERN = re.compile(rb"[0-9a-f-]{32,36}")


@dataclass(frozen=True)
class PickledObject:
    """A class, function or instance that may contain user code.

    Only a worker calls `load`. In the process that defined a class, unpickling it would replace the class's
    methods with copies that no longer share the caller's globals.
    """

    name: str
    digest: str
    content: bytes = field(repr=False)
    directory: Path | None = field(default=None, repr=False)  # of its file, if it was read from one

    @classmethod
    def from_object(cls, value: Any, scope: str = "") -> Self:
        """Pickle `value`. Equal objects get different digests if their `scope` differs."""
        content = cloudpickle.dumps(value)
        name = getattr(value, "__name__", type(value).__name__)
        return cls(str(name), _hash_pickle(content + scope.encode()), content)

    def load(self) -> Any:
        return pickle.loads(self.content)


def compute_fingerprint(value: Any) -> str:
    """Hash `value`, including any code in its pickle. The hash is equal across processes."""
    return _hash_pickle(cloudpickle.dumps(value))


def _hash_pickle(content: bytes) -> str:
    # cloudpickle and numba assign a random id to each class and compiled function that they serialise.
    random_ids = set(cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID)
    if dispatcher_module := sys.modules.get("numba.core.dispatcher"):
        random_ids |= set(dispatcher_module.Dispatcher._memo)
    return hash_content(
        _RANDOM_ID_PATTERN.sub(lambda match: b"" if match[0].decode() in random_ids else match[0], content)
    )


def is_plain_data(value: Any) -> bool:
    """Return whether `value` is a scalar or a numeric array, which contain no code."""
    if type(value) is np.ndarray:
        return not value.dtype.hasobject
    return type(value) in _SCALAR_TYPES or isinstance(value, np.generic)


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """Copy nested containers and tscbench's own dataclasses, applying `function` to everything else."""
    if type(value) in (list, tuple):
        return type(value)(map_leaves(function, item) for item in value)
    if type(value) is dict and all(map(is_plain_data, value)):
        return {key: map_leaves(function, item) for key, item in value.items()}
    is_tscbench_record = is_dataclass(value) and type(value).__module__.startswith("tscbench.")
    if is_tscbench_record and not isinstance(value, PickledObject):
        record = copy.copy(value)
        vars(record).update(map_leaves(function, vars(value)))
        return record
    return function(value)


def list_pickles(value: Any) -> list[PickledObject]:
    leaves: list[Any] = []
    map_leaves(leaves.append, value)
    return [leaf for leaf in leaves if isinstance(leaf, PickledObject)]


def pickle_objects(value: Any, scope: str = "") -> Any:
    """Replace each leaf of `value` that may contain code with a `PickledObject`."""

    def pickle_leaf(leaf: Any) -> Any:
        is_safe = is_plain_data(leaf) or isinstance(leaf, PickledObject)
        return leaf if is_safe else PickledObject.from_object(leaf, scope)

    return map_leaves(pickle_leaf, value)


def unpickle_objects(value: Any) -> Any:
    """Reverse `pickle_objects`."""
    return map_leaves(lambda leaf: leaf.load() if isinstance(leaf, PickledObject) else leaf, value)
