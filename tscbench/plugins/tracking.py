"""Recording which files and installed distributions a method uses, through an audit hook."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import Any

from tscbench.plugins.snapshot import SourceSnapshot, extract_words, locate_original
from tscbench.utils.dependencies import (
    Dependencies,
    Dependency,
    get_installed_build,
    hash_file,
    is_installed_path,
)

_SYSTEM_DIRECTORIES = [
    *map(Path, ("/dev", "/etc", "/proc", "/sys", "/System")),
    *(
        Path(prefix, name)
        for prefix in ("/", "/usr", sys.prefix, sys.base_prefix)
        for name in ("lib", "lib64", "share")
    ),
]
_GENERATED_SUFFIXES = {".dist-info", ".egg-info", ".nbc", ".nbi"}  # package metadata, and numba's cache
_WRITE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# Python, and the libraries whose versions are in every cell's key.
_VERSIONED_MODULES = sys.stdlib_module_names | {"numpy", "scipy", "sklearn", "tscbench"}
_get_distributions = cache(packages_distributions)
_get_installed_build = cache(get_installed_build)


class DependencyTracker:
    """Hashes each file that this process reads outside installed packages, from construction onwards.

    An audit hook cannot be removed, and modules are imported only once, so a process has one tracker and
    every result depends on all the files that the process has read so far.
    """

    def __init__(self, snapshot: SourceSnapshot) -> None:
        self._snapshot = snapshot
        self._ignored_directories = [*_SYSTEM_DIRECTORIES, Path(tempfile.gettempdir()).resolve()]
        self._hashes: dict[Path, set[str]] = {}  # several if the file was edited between two reads
        self._file_states: dict[Path, tuple[int, int] | None] = {}
        self._written: set[Path] = set()
        self._words: set[str] = set()
        self._module_names: dict[Path, str] = {}
        self._module_count = 0
        self._is_paused = False
        sys.addaudithook(self._handle_event)

    @contextmanager
    def pause(self) -> Iterator[None]:
        """Ignore the files that the worker itself opens inside the block."""
        self._is_paused = True
        try:
            yield
        finally:
            self._is_paused = False

    def list_dependencies(self, words: frozenset[str]) -> Dependencies:
        """Return the files read so far, and the imported distributions that they or `words` name."""
        with self.pause():
            self._update_module_names()
            modules = filter(_is_third_party_module, (self._words | words) & sys.modules.keys())
            distributions = {name for module in modules for name in _get_distributions().get(module, [])}
            installed = [Dependency(name, "", _get_installed_build(name)) for name in distributions]
        files = [
            self._snapshot.make_dependency(path, version, self._module_names.get(path, ""))
            for path, versions in list(self._hashes.items())
            for version in versions
        ]
        return frozenset([*files, *installed])

    def _handle_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "import", "ctypes.dlopen") or self._is_paused:
            return
        name = arguments[1] if event == "import" else arguments[0]  # "import" names only extension modules
        if not isinstance(name, str | bytes | os.PathLike) or is_installed_path(os.fsdecode(name)):
            return
        path = _make_absolute(Path(os.fsdecode(name)))
        is_write = event == "open" and bool(arguments[2] & _WRITE_FLAGS)
        if path.parent.name == "__pycache__" and path.suffix == ".pyc" and not is_write:
            # The import system then reads the source. Its cache misses an edit within the same second.
            raise FileNotFoundError(name)
        original = locate_original(path)
        if self._is_ignored(original):
            return
        if is_write:
            self._record_write(original)
        elif path.is_file() or (event == "open" and arguments[1] and self._is_optional_input(original)):
            self._record_read(path, original)

    def _is_ignored(self, path: Path) -> bool:
        return (
            path in self._written
            or any(map(path.is_relative_to, self._ignored_directories))
            or not _GENERATED_SUFFIXES.isdisjoint((path.suffix, path.parent.suffix))
            or path.parent.name == "__pycache__"
        )

    def _is_optional_input(self, path: Path) -> bool:
        """Return whether `path` is an absent file near the method, whose creation could change a result."""
        return path.is_relative_to(self._snapshot.directory) and not path.exists()

    def _record_write(self, path: Path) -> None:
        """A file that the method creates is its output. One that it had read before remains an input."""
        self._written.add(path)
        if self._hashes.get(path) == {""}:
            del self._hashes[path]

    def _record_read(self, path: Path, original: Path) -> None:
        state = (path.stat().st_mtime_ns, path.stat().st_size) if path.is_file() else None
        if original in self._file_states and self._file_states[original] == state:
            return
        self._file_states[original] = state  # first, because hashing the file raises another event
        self._hashes[original] = self._hashes.get(original, set()) | {hash_file(path)}
        if state and path.suffix == ".py" and os.access(path, os.R_OK):
            self._words |= extract_words(path.read_bytes())

    def _update_module_names(self) -> None:
        if len(sys.modules) == self._module_count:
            return
        self._module_count = len(sys.modules)
        stems = {name for path in list(self._hashes) for name in (path.stem, path.parent.name)}
        for name, module in list(sys.modules.items()):
            if name.rpartition(".")[2] in stems and (file := getattr(module, "__file__", None)):
                self._module_names[locate_original(_make_absolute(Path(file)))] = name


def _is_third_party_module(name: str) -> bool:
    file = getattr(sys.modules[name], "__file__", None)
    return name not in _VERSIONED_MODULES and (not file or is_installed_path(file))


def _make_absolute(path: Path) -> Path:
    """Keep symbolic links where possible, so that pointing one at another file counts as an edit."""
    normalised = Path(os.path.normpath(path.absolute()))
    return normalised if ".." not in path.parts or normalised.resolve() == path.resolve() else path.resolve()
