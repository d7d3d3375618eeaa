"""RUN/source: the resolved grid and the user's files, from which the run or one estimator can be rebuilt."""

import io
import json
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from tscbench.benchmark.grid.expansion import MethodConfiguration, describe_value, get_method_directory
from tscbench.benchmark.grid.schema import GridFile, load_grid
from tscbench.benchmark.grid.user_code import (
    PICKLE_ADDRESS_FORMAT,
    convert_objects,
    make_method_spec,
    pickle_entry,
    take_snapshot,
)
from tscbench.benchmark.worker_estimator import WorkerEstimator, build_from_spec
from tscbench.errors import InputError, suggest
from tscbench.plugins.objects import PickledObject, list_pickles, map_leaves
from tscbench.plugins.parameters import is_directory_parameter
from tscbench.plugins.references import is_function_address
from tscbench.utils.dependencies import Dependencies, hash_content, is_installed_path
from tscbench.utils.outputs import OutputDirectory

SOURCE_DIRECTORY = "source"
_GRID_NAME = "grid.yaml"
# For each method, the values in grid.yaml that replace texts of its stored `config`, such as moved paths.
_SUBSTITUTIONS_NAME = "config-values.json"
_HEADER = "# To repeat this run: tscbench run --grid THIS_FILE --out NEW_DIRECTORY\n"
_MAX_COPIED_BYTES = 100 * 2**20


def write_source_directory(
    run_directory: Path,
    file: GridFile,
    configurations: Sequence[MethodConfiguration],
    dependencies: Mapping[str, Dependencies],
) -> None:
    """Write RUN/source. `dependencies` maps each method to the files that its workers opened."""
    source_directory = (run_directory / SOURCE_DIRECTORY).resolve()
    if file.directory.resolve() == source_directory:
        return  # the run is being repeated in place
    grid = file.grid.model_dump(exclude_unset=True, exclude={"methods"})
    grid |= {"name": file.name, "seed": file.grid.seed, "protocol": file.grid.protocol.model_dump()}
    _rebase_datasets(grid["datasets"], file.get_base_directory(("datasets",)), source_directory)
    files: dict[str, bytes] = {}
    if file.grid.traits:
        grid["traits"] = f"traits{Path(file.grid.traits).suffix}"
        files[grid["traits"]] = (file.get_base_directory(("traits",)) / file.grid.traits).read_bytes()

    methods = {configuration.name: configuration for configuration in configurations}
    user_files = {
        name: _collect_user_files(method, dependencies.get(name, frozenset()))
        for name, method in methods.items()
    }
    root = _find_common_root(methods, user_files, reserved_names={*files, _GRID_NAME, _SUBSTITUTIONS_NAME})
    grid["methods"], substitutions = {}, {}
    for name, method in methods.items():
        files |= {str(path.relative_to(root)): content for path, content in user_files[name].items()}
        subdirectory = method.directory.relative_to(root) if user_files[name] else Path()
        grid["methods"][name], substitutions[name] = _rewrite_entry(method, source_directory / subdirectory)
        if subdirectory.parts:
            grid["methods"][name]["directory"] = str(subdirectory)
    if any(substitutions.values()):
        files[_SUBSTITUTIONS_NAME] = json.dumps(substitutions, indent=1).encode()
    files[_GRID_NAME] = (_HEADER + _dump_yaml(grid)).encode()

    outputs = OutputDirectory(run_directory / SOURCE_DIRECTORY, "source", files)
    for name, content in files.items():
        outputs.write_file(name, content)
    outputs.remove_stale_files(files)


def load_estimator(
    run_directory: str | Path, method_name: str, config: str, n_clusters: int, random_state: int | None
) -> Any:
    """Rebuild one configuration of a run's method as an unfitted scikit-learn estimator.

    `config` is the JSON text in the run's `config` column. User code comes from the run's `source/`, and is
    embedded in the estimator, so that a saved copy can be loaded without those files.
    """
    source_directory = (Path(run_directory) / SOURCE_DIRECTORY).resolve()
    if not (source_directory / _GRID_NAME).is_file():
        raise InputError(
            f"{run_directory} has no {SOURCE_DIRECTORY}/{_GRID_NAME}; run its grid again to write it"
        )
    file = load_grid(source_directory / _GRID_NAME)
    if method_name not in file.grid.methods:
        raise InputError(
            f"{run_directory} has no method '{method_name}'; {suggest(method_name, file.grid.methods)}"
        )
    substitutions = {}
    if (path := source_directory / _SUBSTITUTIONS_NAME).is_file():
        substitutions = json.loads(path.read_bytes()).get(method_name, {})
    directory = get_method_directory(file, method_name)
    params = convert_objects(
        map_leaves(lambda leaf: substitutions.get(leaf, leaf), json.loads(config)), directory
    )
    spec = make_method_spec(method_name, pickle_entry(file.grid.methods[method_name], directory), directory)
    code = take_snapshot(spec, [params], source_directory)
    if code is None or code.is_installed:
        return build_from_spec(spec, params, n_clusters, random_state)
    files = {path: path.read_bytes() for path in source_directory.rglob("[!.]*") if _is_source_file(path)}
    return WorkerEstimator(spec, params, replace(code, files=files, is_frozen=True), n_clusters, random_state)


def _is_source_file(path: Path) -> bool:
    return path.is_file() and path.parent.name != "__pycache__"


def _rebase_path(path: str, old_base: Path, new_base: Path) -> str:
    """Return the text that names, from `new_base`, what `path` names from `old_base`."""
    is_absolute = Path(path).expanduser().is_absolute()
    return path if is_absolute else str(Path(os.path.relpath(old_base.resolve(), new_base)) / path)


def _rebase_datasets(entries: list[dict[str, Any]], old_base: Path, new_base: Path) -> None:
    for entry in entries:
        is_suite_file = (old_base / (entry.get("suite") or "")).is_file()
        for key in ("path", "download_dir", *(["suite"] if is_suite_file else [])):
            if entry.get(key):
                entry[key] = _rebase_path(entry[key], old_base, new_base)


def _collect_user_files(method: MethodConfiguration, dependencies: Dependencies) -> dict[Path, bytes]:
    """Return the files to copy, each under the absolute path at which the repeated run must find it."""
    if (code := method.code) is None:
        return {}
    files = {path: content for path, content in code.files.items() if path.suffix == ".py"}
    opened = {
        code.base_directory / dependency.path: dependency for dependency in dependencies if dependency.path
    }
    import_roots = {_get_import_root(path, opened[path].name) for path in opened if opened[path].name}
    for path, dependency in opened.items():
        if path in files or not _is_copyable(path, code.directory):
            continue
        if hash_content(content := path.read_bytes()) != dependency.version:
            continue  # edited since the worker read it
        # What was imported from elsewhere on sys.path moves into the method's directory, with its data files.
        root = max(
            filter(path.is_relative_to, [*code.roots, *import_roots]),
            key=lambda root: len(root.parts),
            default=None,
        )
        is_moved = root is not None and root not in code.roots
        if root and is_moved:
            files[code.directory / path.relative_to(root)] = content
        if not is_moved or any(map(path.is_relative_to, code.roots)):
            files[path] = content
    if pickles := list_pickles(dict(method.entry)):
        files |= {code.directory / f"{pickled.digest}.pickle": pickled.content for pickled in pickles}
        script = Path(getattr(sys.modules["__main__"], "__file__", ""))
        if script.is_file() and not is_installed_path(script):  # the readable form of those pickles
            files.setdefault(code.directory / script.name, script.read_bytes())
    return files


def _get_import_root(path: Path, module: str) -> Path:
    """Return the `sys.path` entry through which `path` was imported as `module`."""
    depth = module.count(".") + (path.stem == "__init__")
    return path.parents[min(depth, len(path.parents) - 1)]


def _is_copyable(path: Path, method_directory: Path) -> bool:
    """Exclude large files, and hidden ones, which are usually caches or credentials."""
    parts = path.relative_to(os.path.commonpath([path, method_directory])).parts
    is_hidden = any(part.startswith(".") for part in parts)
    return not is_hidden and path.is_file() and path.stat().st_size <= _MAX_COPIED_BYTES


def _find_common_root(
    methods: Mapping[str, MethodConfiguration],
    user_files: Mapping[str, Mapping[Path, bytes]],
    reserved_names: set[str],
) -> Path:
    """Return the directory that `source/` mirrors, so that relative paths between the copies still work."""
    paths = {path for files in user_files.values() for path in files}
    directories = [methods[name].directory for name, files in user_files.items() if files]
    root = Path(os.path.commonpath([*directories, *(path.parent for path in paths)] or [Path("/")]))
    return root.parent if any(root / name in paths for name in reserved_names) else root


def _rewrite_entry(method: MethodConfiguration, new_directory: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the method's keys for a grid in `new_directory`, and the `config` texts that they replace."""
    substitutions: dict[str, Any] = {}

    def rewrite_leaf(key: str, value: Any) -> Any:
        if isinstance(value, PickledObject):
            rewritten = PICKLE_ADDRESS_FORMAT.format(digest=value.digest, name=value.name)
        elif isinstance(value, np.ndarray | np.generic):
            rewritten = value.tolist()
        elif is_function_address(key, value) and ".py:" in value:
            path, _, attribute = value.rpartition(":")
            file = method.directory / Path(path).expanduser()
            rewritten = f"{os.path.relpath(file.parent.resolve() / file.name, method.directory)}:{attribute}"
        elif is_directory_parameter(method.method, key, value, method.directory):
            rewritten = _rebase_path(value, method.directory, new_directory)
        else:
            return value
        if not isinstance(value, str) or value != rewritten:
            substitutions[value if isinstance(value, str) else describe_value(value)] = rewritten
        return rewritten

    def rewrite_value(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: rewrite_value(name, item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [rewrite_value(key, item) for item in value]
        return rewrite_leaf(key, value)

    entry = {
        key: value for key, value in method.entry if key in method.entry.model_fields_set - {"directory"}
    }
    return rewrite_value("", entry), substitutions


def _dump_yaml(content: dict[str, Any]) -> str:
    text, yaml = io.StringIO(), YAML(typ="safe", pure=True)
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(content, text)
    return text.getvalue()
