"""Expansion of a grid's `methods` into validated configurations."""

import hashlib
import itertools
import json
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import joblib

from tscbench.benchmark.grid.inspection import (
    ConfigurationInfo,
    InvalidParameter,
    MethodSpec,
    find_representation,
    inspect_method,
)
from tscbench.benchmark.grid.schema import GridFile, MethodEntry
from tscbench.benchmark.grid.user_code import make_method_spec, pickle_entry, take_snapshot
from tscbench.benchmark.worker.supervisor import PREPARATION_TIMEOUT_S, WorkerPool
from tscbench.contract.building import ParameterError, get_library_versions
from tscbench.contract.method import Engine, Method, Params
from tscbench.errors import suggest
from tscbench.plugins.objects import PickledObject
from tscbench.plugins.snapshot import SourceSnapshot
from tscbench.representations.base import Representation
from tscbench.utils.hardware import Hardware, count_available_cores
from tscbench.utils.validation import Location

MAX_CONFIGURATIONS = 10_000
_MAX_DISPLAY_NAME_LENGTH = 100


@dataclass(frozen=True, eq=False)
class MethodConfiguration:
    """One combination of parameters for one of the grid's methods."""

    name: str  # in the grid
    entry: MethodEntry = field(repr=False)  # with its Python objects pickled
    directory: Path  # absolute; the base of the entry's relative paths
    method: Method
    config: str  # canonical JSON
    params: Params
    cost_parameters: dict[str, Any]  # the values of those parameters that fit time is proportional to
    versions: dict[str, str | None]
    digest: bytes  # of all that its labels depend on, except the data, the split, the seed and opened files
    code: SourceSnapshot | None  # None if it involves no user code
    device: str | None  # "cpu" or "cuda" for a PyTorch network
    checkpoint: int | None  # its value of the snapshot parameter
    checkpoint_group: str  # equal for configurations that are snapshots of one fit
    uses_few_references: bool  # whether it assigns new series by their distances to a few training series
    # From the cluster count and the seed to the representation that its fits can share.
    get_representation: Callable[[int, int], Representation | None] = field(repr=False)

    @property
    def definition(self) -> str:
        """The code that the entry names. Unlike `digest`, this is unchanged by an edit or an upgrade."""
        entry = self.entry
        return serialize_params([entry.estimator or self.name, entry.transform, entry.input, entry.distance])


@dataclass(frozen=True)
class _InspectedMethod:
    spec: MethodSpec
    entry: MethodEntry
    method: Method
    code: SourceSnapshot | None
    configurations: list[ConfigurationInfo]


def expand_methods(
    file: GridFile,
    engine: Engine,
    isolated: bool,
    find_hardware: Callable[[], Hardware] = Hardware,
    worker_pool: WorkerPool | None = None,
) -> list[MethodConfiguration]:
    """Return the distinct configurations of every method, or raise `InputError` at the first invalid one.

    `find_hardware` is called only if the grid has a network. User code is loaded only in `worker_pool`.
    """
    _check_configuration_count(file)
    for name in file.grid.methods:
        _check_display_name(file, name)
        _check_ablation(file, name)
    pool = worker_pool or WorkerPool()
    configurations: dict[tuple[str, str], MethodConfiguration] = {}
    for inspected in _inspect_methods(file, engine, engine == "fast" and not isolated, pool):
        with _locate_errors(file, inspected.spec.name):
            hardware = find_hardware() if inspected.method.get_extra(engine) == "deep" else None
        for info in inspected.configurations:
            configuration = _make_configuration(inspected, info, engine, isolated, hardware, pool)
            configurations.setdefault((configuration.name, configuration.config), configuration)
    return list(configurations.values())


def get_method_directory(file: GridFile, name: str) -> Path:
    """Return the absolute directory that the paths of method `name` are relative to."""
    directory = Path(file.grid.methods[name].directory or "").expanduser()
    return (file.get_base_directory(("methods", name)) / directory).resolve()


def serialize_params(params: Any) -> str:
    return json.dumps(params, sort_keys=True, ensure_ascii=False, default=describe_value)


def describe_value(value: Any) -> str:
    """Return the text that stands for a pickled object or a NumPy value in `config`."""
    if isinstance(value, PickledObject):
        return f"{value.name}#{value.digest}"
    return f"{type(value).__name__}#{joblib.hash(value)}"


def _check_configuration_count(file: GridFile) -> None:
    entries = file.grid.methods.values()
    count = sum(math.prod(map(len, axes.values())) for entry in entries for axes in entry.grid)
    if count > MAX_CONFIGURATIONS:
        raise file.document.make_error(
            ("methods",), f"{count:,} configurations; the limit is {MAX_CONFIGURATIONS:,}"
        )


def _check_display_name(file: GridFile, name: str) -> None:
    text, location = file.grid.methods[name].display_name, ("methods", name, "display_name")
    if text is None:
        return
    if not text.strip() or not text.isprintable() or len(text) > _MAX_DISPLAY_NAME_LENGTH:
        message = f"expected one line of 1 to {_MAX_DISPLAY_NAME_LENGTH} characters, got {text!r:.120}"
        raise file.document.make_error(location, message)
    for other_name, other in file.grid.methods.items():
        if other_name != name and text in (other_name, other.display_name):
            message = f"'{text}' also names the method '{other_name}'; choose another"
            raise file.document.make_error(location, message)


def _check_ablation(file: GridFile, name: str) -> None:
    methods, location = file.grid.methods, ("methods", name, "ablation_of")
    if (full_name := methods[name].ablation_of) is None:
        return
    if full_name == name:
        raise file.document.make_error(location, "a method cannot be its own ablation; name the full method")
    if full_name not in methods:
        others = methods.keys() - {name}
        advice = suggest(full_name, others) if others else "add the full method to methods"
        raise file.document.make_error(location, f"the grid has no method '{full_name}'; {advice}")
    if root_name := methods[full_name].ablation_of:
        message = f"'{full_name}' is itself an ablation of '{root_name}'; name a method without ablation_of"
        raise file.document.make_error(location, message)


def _inspect_methods(
    file: GridFile, engine: Engine, can_share: bool, pool: WorkerPool
) -> list[_InspectedMethod]:
    """Inspect built-in methods in this process while workers inspect the others concurrently."""
    threads = ThreadPoolExecutor(count_available_cores())
    try:
        pending = {}
        for name in file.grid.methods:
            with _locate_errors(file, name):
                directory = get_method_directory(file, name)
                entry = pickle_entry(file.grid.methods[name], directory)
                spec, param_sets = make_method_spec(name, entry, directory), _list_param_sets(entry)
                code = take_snapshot(spec, param_sets, file.directory.resolve())
            inspect = partial(
                _call_with_code, pool, code, inspect_method, spec, engine, param_sets, can_share
            )
            pending[name] = spec, entry, code, threads.submit(inspect).result if code else inspect
        inspected = []
        for name, (spec, entry, code, get_result) in pending.items():
            with _locate_errors(file, name):
                if isinstance(result := get_result(), InvalidParameter):
                    raise ParameterError(result.parameter, result.message)
            inspected.append(_InspectedMethod(spec, entry, result[0], code, result[1]))
        return inspected
    except BaseException:
        threads.shutdown(wait=False, cancel_futures=True)
        pool.close()
        raise
    finally:
        threads.shutdown()


def _call_with_code(
    pool: WorkerPool, code: SourceSnapshot | None, function: Callable[..., Any], *arguments: Any
) -> Any:
    """Call `function` in a worker for `code`, or in this process if there is no user code."""
    if code is None:
        return function(*arguments)
    return pool.call_function(code, function, *arguments, timeout=PREPARATION_TIMEOUT_S)


@contextmanager
def _locate_errors(file: GridFile, name: str) -> Iterator[None]:
    """Re-raise an error in method `name` with its position in the grid file."""
    try:
        yield
    except ParameterError as error:
        location = _locate_parameter(file.grid.methods[name], error.parameter)
        raise file.document.make_error(("methods", name, *location), error.message) from None
    except (ValueError, TypeError, ImportError, OSError) as error:  # constructors raise the first two
        raise file.document.make_error(("methods", name), str(error)) from None


def _locate_parameter(entry: MethodEntry, parameter: str) -> Location:
    if parameter in entry.params:
        return ("params", parameter)
    for index, axes in enumerate(entry.grid):
        if parameter in axes:
            return ("grid", parameter) if len(entry.grid) == 1 else ("grid", index, parameter)
    return (parameter,)


def _list_param_sets(entry: MethodEntry) -> list[Params]:
    """Return the parameters of each configuration. The entry's `distance` keys count as parameters."""
    shorthand = {
        name: value for name in ("distance", "distance_params") if (value := getattr(entry, name)) is not None
    }
    param_sets = []
    fixed = shorthand | entry.params
    for axes in entry.grid:
        if duplicates := sorted(axes.keys() & entry.params.keys()):
            raise ParameterError(duplicates[0], "it is under both params and grid; keep one")
        if duplicates := sorted(shorthand.keys() & (axes.keys() | entry.params.keys())):
            raise ParameterError(duplicates[0], "it is also a key of the method itself; keep one")
        param_sets += [
            fixed | dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())
        ]
    return param_sets


def _make_configuration(
    inspected: _InspectedMethod,
    info: ConfigurationInfo,
    engine: Engine,
    isolated: bool,
    hardware: Hardware | None,
    pool: WorkerPool,
) -> MethodConfiguration:
    method, code = inspected.method, inspected.code
    config, versions = serialize_params(info.config_params), get_library_versions(method, engine)
    device = hardware.device if hardware else None
    precision = hardware.precision if hardware and info.has_auto_precision else None
    # Fixed here, so that no worker chooses another precision than the one in the key.
    params = info.params | {"precision": precision} if precision else info.params
    optional_parts = [*info.input_digests, code and code.scope, device != "cpu" and device, precision]
    identity = [*method.identity, config, engine, isolated, versions, *filter(None, optional_parts)]
    group_params = {
        name: value for name, value in info.config_params.items() if name != info.snapshot_parameter
    }

    @cache
    def get_representation(n_clusters: int, seed: int) -> Representation | None:
        if not info.has_shared_stage:
            return None
        scope = code.scope if code else None
        return _call_with_code(pool, code, find_representation, method, params, n_clusters, seed, scope)

    return MethodConfiguration(
        name=inspected.spec.name,
        entry=inspected.entry,
        directory=inspected.spec.directory,
        method=method,
        config=config,
        params=params,
        cost_parameters=info.cost_parameters,
        versions=versions,
        digest=hashlib.sha256(json.dumps(identity).encode()).digest(),
        code=code,
        device=device,
        checkpoint=info.checkpoint,
        checkpoint_group=inspected.spec.name + serialize_params(group_params),
        uses_few_references=info.uses_few_references,
        get_representation=get_representation,
    )
