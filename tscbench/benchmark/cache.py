"""The disk cache of precomputed arrays, which saves a resumed or extended run from computing them again."""

import hashlib
import json
import os
import re
import weakref
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np

from tscbench.benchmark.worker.protocol import PrecomputedArray
from tscbench.plugins.objects import compute_fingerprint
from tscbench.registry import BUILT_IN_METHODS
from tscbench.representations.base import Representation
from tscbench.utils.dependencies import Dependency, get_version, parse_dependencies, serialize_dependencies
from tscbench.utils.files import make_temporary_path, write_atomically
from tscbench.utils.hardware import MIB

CACHE_DIRECTORY_NAME = "cache"
_FILE_NAME_PATTERN = re.compile(r"[0-9a-f]{64}\.npz")
_LIBRARIES = sorted(
    {"tscbench", "numpy", "scipy"}.union(*(method.libraries for method in BUILT_IN_METHODS.values()))
)
_MIN_MEMORY_MAP_MIB = 64


def compute_array_key(dataset_digest: str, representation: Representation) -> str:
    """Return the array's key, which is equal for every method and run that needs this array."""
    identity = [dataset_digest, _serialize_value(representation), list(map(get_version, _LIBRARIES))]
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()


def _serialize_value(value: object) -> object:
    """Convert `value` to JSON types. Functions and arrays are hashed, because their repr is incomplete."""
    if is_dataclass(value) and type(value).__module__.startswith("tscbench."):
        values = (getattr(value, field.name) for field in fields(value) if field.repr)
        return [type(value).__name__, *map(_serialize_value, values)]
    if isinstance(value, dict):
        return {key: _serialize_value(item) for key, item in sorted(value.items())}
    return value if value is None or isinstance(value, str | int | float) else compute_fingerprint(value)


class ArrayCache:
    """Precomputed arrays in `directory`, up to `max_mib` in total.

    Concurrent runs may share the directory without a lock: a file appears by an atomic rename, a corrupt or
    deleted file is a cache miss, and a failed write is ignored. `is_unchanged` checks the dependencies of an
    array that user code computed.
    """

    def __init__(
        self, directory: Path, max_mib: float = 0, is_unchanged: Callable[[Dependency], bool] = bool
    ) -> None:
        self._directory, self._max_bytes, self._is_unchanged = directory, max_mib * MIB, is_unchanged

    def __contains__(self, key: str) -> bool:
        return self._get_path(key).is_file()

    def load_array(self, key: str) -> PrecomputedArray | None:
        path = self._get_path(key)
        try:
            with path.open("rb") as file, np.load(file) as archive:
                if archive.zip.testzip():
                    return None
                dependencies = parse_dependencies(archive["code"].item())
                if not all(map(self._is_unchanged, dependencies)):
                    return None
                seconds, peak_mib = archive["cost"].tolist()
                array = PrecomputedArray(archive["values"], seconds, peak_mib, dependencies)
        except OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile:
            return None
        with suppress(OSError):
            os.utime(path)  # `evict_arrays` orders the files by modification time
        return array

    def save_array(self, key: str, array: PrecomputedArray) -> None:
        if array.values.nbytes < self._max_bytes:
            with suppress(OSError):
                self._directory.mkdir(exist_ok=True)
                with write_atomically(self._get_path(key)) as path:
                    cost, dependencies = [array.seconds, array.peak_mib], serialize_dependencies(array.code)
                    np.savez(path, values=array.values, cost=cost, code=dependencies)
        self.evict_arrays()

    def evict_arrays(self) -> int:
        """Delete the least recently used arrays beyond `max_mib`, and return the number of bytes freed."""
        files = []
        for path in self._directory.glob("*.npz"):
            if _FILE_NAME_PATTERN.fullmatch(path.name):
                with suppress(FileNotFoundError):  # deleted by another run
                    files.append((path.stat(), path))
        total_bytes = freed_bytes = 0
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
            total_bytes += status.st_size
            if total_bytes > self._max_bytes:
                with suppress(FileNotFoundError, PermissionError):  # deleted, or owned, by another run
                    path.unlink()
                    freed_bytes += status.st_size
        return freed_bytes

    def _get_path(self, key: str) -> Path:
        return self._directory / f"{key}.npz"


def memory_map_array(array: PrecomputedArray, directory: Path) -> PrecomputedArray:
    """Move a large array to a temporary file in `directory`, so that local workers share one copy of it."""
    if array.values.nbytes < _MIN_MEMORY_MAP_MIB * MIB:
        return array
    path = make_temporary_path(directory / "array.npy")
    try:
        np.save(path, array.values)
        values = np.load(path, mmap_mode="c")
    except OSError:
        path.unlink(missing_ok=True)
        return array
    weakref.finalize(values, path.unlink, missing_ok=True)
    return replace(array, values=values)
