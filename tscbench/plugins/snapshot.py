"""A copy of one method's source files, taken when a run is planned.

The copy spares workers a shared disk and shields them from edits during the run. It comes from a text search,
which cannot find every import, so a result's identity comes from `DependencyTracker` instead.
"""

import os
import re
import sys
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tscbench.utils.dependencies import (
    Dependencies,
    Dependency,
    hash_content,
    hash_file,
    is_installed_path,
)

_MAX_DATA_FILE_BYTES = 2**18  # the snapshot is sent with every task
_WORD_PATTERNS = [re.compile(pattern) for pattern in (rb"\w+", rb"[\w\x80-\xff]+", rb"[\w\x80-\xff.-]+")]
# Where this process unpacked a snapshot. A worker process serves one method, and so has at most one.
_mirror_directory: Path | None = None


@dataclass(frozen=True, eq=False)
class SourceSnapshot:
    """The user code of one method. All paths are absolute."""

    method_name: str
    base_directory: Path  # of the grid; dependency paths are relative to it
    directory: Path  # of the grid file that defines the method
    roots: tuple[Path, ...]  # prepended to sys.path
    files: Mapping[Path, bytes] = field(repr=False)
    words: frozenset[str] = field(repr=False)  # from the method's addresses and pickles
    is_installed: bool = False  # whether all its code comes from installed distributions
    is_frozen: bool = False  # whether the copies take precedence even over changed data files

    @property
    def process_key(self) -> str:
        """Tasks share a worker process only if this is equal. Installed libraries can share one."""
        return "installed" if self.is_installed else f"method {self.method_name}"

    @property
    def scope(self) -> str:
        """Text that distinguishes equal addresses in different directories, whose imports may differ."""
        return os.path.relpath(self.directory, self.base_directory) if self.roots else ""

    def activate(self) -> None:
        """Make the modules importable in this process, from the originals unless they have changed."""
        global _mirror_directory
        if any(self._needs_copy(path) for path in self.files):
            _mirror_directory = Path(tempfile.mkdtemp(prefix="source-")).resolve()
            self._write_mirror()
        sys.path[:0] = [str(locate_source(root)) for root in self.roots]

    def make_dependency(self, path: Path, version: str, module: str = "") -> Dependency:
        is_inside = path.is_relative_to(self.base_directory)
        return Dependency(module, str(path.relative_to(self.base_directory) if is_inside else path), version)

    def list_dependencies(self) -> Dependencies:
        """Return every copied file, for a worker that died before it could report what it had opened."""
        return frozenset(self.make_dependency(path, hash_content(data)) for path, data in self.files.items())

    def _needs_copy(self, path: Path) -> bool:
        # A data file may be the method's own log, whose changes must not be diverted to a temporary copy.
        if path.suffix == ".py" or self.is_frozen:
            return hash_file(path) != hash_content(self.files[path])
        return not path.exists()

    def _write_mirror(self) -> None:
        """Unpack the files, and link to their siblings so that paths relative to `__file__` still work."""
        for path, content in self.files.items():
            locate_source(path).parent.mkdir(parents=True, exist_ok=True)
            if path.suffix == ".py" or self._needs_copy(path):
                locate_source(path).write_bytes(content)
        for directory in {parent for path in self.files for parent in path.parents}:
            with suppress(OSError):  # absent on this machine, or not listable
                for sibling in directory.iterdir():
                    if sibling.name != "__pycache__" and not locate_source(sibling).exists():
                        locate_source(sibling).symlink_to(sibling)


def locate_source(path: Path) -> Path:
    """Return where this process reads the absolute `path`: in the unpacked snapshot, if there is one."""
    return _mirror_directory / path.relative_to(path.anchor) if _mirror_directory else path


def locate_original(path: Path) -> Path:
    """Reverse `locate_source`."""
    if _mirror_directory and path.is_relative_to(_mirror_directory):
        return path.anchor / path.relative_to(_mirror_directory)
    return path


def extract_words(content: bytes) -> set[str]:
    """Return the identifiers and file names that occur in source code or in a pickle."""
    return {word.decode(errors="replace") for pattern in _WORD_PATTERNS for word in pattern.findall(content)}


def collect_files(roots: Iterable[Path], words: Iterable[str]) -> dict[Path, bytes]:
    """Read the modules and small data files under `roots` that `words` name, directly or transitively."""
    names, files = {*words, "__init__"}, dict[Path, bytes]()
    entries = {root: list(root.iterdir()) for root in roots if root.is_dir()}
    while True:
        named = [
            path
            for paths in entries.values()
            for path in paths
            if path.name.removesuffix(".py") in names and path not in files and path not in entries
        ]
        new_entries = {path: list(path.iterdir()) for path in named if _is_searchable(path)}
        new_files = {path: path.read_bytes() for path in named if _is_copyable(path)}
        if not new_entries and not new_files:
            return files
        entries |= new_entries
        files |= new_files
        names.update(*(extract_words(data) for path, data in new_files.items() if path.suffix == ".py"))


def _is_searchable(path: Path) -> bool:
    """Exclude links, which may form a cycle, and output directories, which hold only copies."""
    is_readable = path.is_dir() and not path.is_symlink() and os.access(path, os.R_OK | os.X_OK)
    return is_readable and not path.name.startswith(".") and not any(path.glob(".tscbench-*"))


def _is_copyable(path: Path) -> bool:
    if not path.is_file() or not os.access(path, os.R_OK) or is_installed_path(path):
        return False
    return path.suffix == ".py" or (bool(path.suffix) and path.stat().st_size <= _MAX_DATA_FILE_BYTES)
