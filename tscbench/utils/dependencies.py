"""The user files and installed distributions that a result depends on, and whether they have changed."""

import hashlib
import inspect
import json
import os
import sys
import sysconfig
from annotationlib import Format
from collections.abc import Callable, Collection
from functools import cache
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NamedTuple

_PACKAGE_DIRECTORY_NAMES = {"site-packages", "dist-packages"}
_LIBRARY_DIRECTORIES = (Path(sysconfig.get_path("stdlib")), Path(os.path.normpath(Path(__file__).parents[1])))


class Dependency(NamedTuple):
    """A file or an installed distribution. It is stored as a JSON list, so the field order is fixed."""

    name: str  # the module or distribution name; empty for a file that was not imported
    path: str  # relative to the grid's directory if inside it; empty for a distribution
    version: str  # the distribution's version, or the file's hash (empty if the file did not exist)


Dependencies = frozenset[Dependency]


def serialize_dependencies(dependencies: Dependencies) -> str:
    return json.dumps(sorted(dependencies))


def parse_dependencies(text: str) -> Dependencies:
    return frozenset(Dependency(*fields) for fields in json.loads(text))


def is_installed_path(path: str | Path) -> bool:
    """Return whether `path` belongs to the standard library, tscbench or an installed distribution."""
    absolute = Path(os.path.normpath(Path(path).absolute()))
    return not _PACKAGE_DIRECTORY_NAMES.isdisjoint(absolute.parts) or any(
        map(absolute.is_relative_to, _LIBRARY_DIRECTORIES)
    )


def hash_content(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def hash_file(path: Path) -> str:
    """Return `hash_content` of the file, or an empty string if it cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError:
        return ""


@cache
def get_version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def get_installed_build(name: str) -> str:
    """Return the distribution's version, plus a hash of its files if it came from a directory or a VCS."""
    for distribution in metadata.distributions(name=name):
        if distribution.read_text("direct_url.json"):
            return f"{distribution.version}+{hash_content((distribution.read_text('RECORD') or '').encode())}"
        return distribution.version
    return ""


def is_unchanged(dependency: Dependency, base_directory: Path, roots: Collection[Path]) -> bool:
    """Return whether a worker would load the same content for `dependency` now.

    `base_directory` is the grid's directory, and `roots` are the directories that workers add to `sys.path`.
    """
    if not dependency.path:
        return get_installed_build(dependency.name) == dependency.version
    path = base_directory / dependency.path
    if hash_file(path) != dependency.version:
        return False
    package = dependency.name.partition(".")[0]
    if not package or any(path.is_relative_to(root / top) for root in roots for top in (package, path.name)):
        return True
    # The module name may now resolve to another file, such as one in a second checkout.
    spec = PathFinder.find_spec(package, sys.path)
    locations = (spec.submodule_search_locations or [str(spec.origin)]) if spec else [str(path)]
    return any(path.resolve().is_relative_to(Path(location).resolve()) for location in locations)


def get_signature(function: Callable[..., Any]) -> inspect.Signature:
    """Return the signature, allowing annotations that name types imported only for a type checker."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)
