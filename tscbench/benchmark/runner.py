"""`tscbench run`: `plan_run` validates a grid, and `execute_run` computes the cells that the store lacks."""

import math
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, fields, replace
from functools import cache, partial
from importlib import invalidate_caches
from pathlib import Path
from typing import Any, get_args

import pandas as pd
from filelock import FileLock, Timeout
from rich.console import Console

from tscbench.benchmark.backends.factory import Scheduler
from tscbench.benchmark.backends.local import LocalBackend
from tscbench.benchmark.cache import CACHE_DIRECTORY_NAME, ArrayCache
from tscbench.benchmark.coordinator import Coordinator
from tscbench.benchmark.cost_estimation import Workload, probe_workload
from tscbench.benchmark.grid.expansion import MethodConfiguration, expand_methods
from tscbench.benchmark.grid.schema import GridFile, GridSource, load_grid
from tscbench.benchmark.plan import DatasetPlan, find_datasets, plan_datasets
from tscbench.benchmark.progress import RunProgress, make_compilation_notice
from tscbench.benchmark.provenance import build_provenance
from tscbench.benchmark.resumption import ReusePolicy, StaleCell, find_stale_cells
from tscbench.benchmark.source_directory import write_source_directory
from tscbench.contract.method import Engine
from tscbench.datasets.sources import DatasetEntry, select_by_name
from tscbench.errors import InputError, suggest
from tscbench.reporting.analysis.power import DEFAULT_ALPHA, MIN_DATASETS, count_required_datasets
from tscbench.results.folds import build_fold_table, write_folds_csv
from tscbench.results.outcome import FAILURE_STATUSES, Outcome
from tscbench.results.store import FOLDS_NAME, RESULTS_DIRECTORY, STORE_NAME, Store, open_store
from tscbench.utils.dependencies import Dependency, is_unchanged
from tscbench.utils.files import remove_temporary_files
from tscbench.utils.hardware import count_available_cores
from tscbench.utils.outputs import OutputDirectory
from tscbench.utils.progress import ProgressDisplay
from tscbench.utils.terminal import make_console
from tscbench.utils.text import format_count

_MAX_LISTED_DATASETS = 12
_MAX_LISTED_REASONS = 8
_MAX_CELLS_WRITTEN_ON_INTERRUPT = 50_000  # a larger folds.csv would delay Ctrl-C by many seconds
_DRY_RUN_DATASET_COUNT = 3
# Fits × series × length². A smaller run cannot take a day, so it starts without a probe.
_MIN_PROBED_RUN_SIZE = 2e12
_SLOW_METHOD_FACTOR = 300  # for networks and for the aeon engine


@dataclass(frozen=True)
class RunOptions:
    """The options of `tscbench run`, except the grid."""

    out: str | Path | None = None
    jobs: int | None = None
    engine: Engine = "fast"
    only: Sequence[str] = ()
    isolated: bool = False
    retry: Sequence[str] = ()
    scheduler: str = "local"
    cache_directory: str | Path | None = None

    def __post_init__(self) -> None:
        if self.engine not in get_args(Engine):
            raise InputError(f"unknown engine '{self.engine}'; {suggest(self.engine, get_args(Engine))}")
        if self.jobs is not None and (not isinstance(self.jobs, int) or self.jobs < 1):
            raise InputError(f"jobs must be an integer of at least 1, not {self.jobs!r}")
        if unknown := [status for status in self.retry if status not in FAILURE_STATUSES]:
            raise InputError(f"cannot retry '{unknown[0]}'; {suggest(unknown[0], FAILURE_STATUSES)}")


@dataclass(frozen=True)
class RunPlan:
    """A validated grid with its datasets and cells, from `plan_run`."""

    file: GridFile
    options: RunOptions
    directory: Path
    scheduler: Scheduler
    configurations: Sequence[MethodConfiguration]
    datasets: Sequence[DatasetPlan]  # those in folds.csv
    selected_datasets: Sequence[DatasetPlan]  # those that this command computes
    excluded_names: Sequence[str]  # the datasets that `leave_out` matched
    provenance: dict[str, Any]
    is_unchanged: Callable[[Dependency], bool]

    @property
    def array_cache(self) -> ArrayCache:
        directory = Path(self.options.cache_directory or self.directory / CACHE_DIRECTORY_NAME).expanduser()
        return ArrayCache(directory, self.file.grid.limits.cache_mib, self.is_unchanged)


def run(
    grid: GridSource, out: str | Path | None = None, *, verbose: bool = False, **options: Any
) -> pd.DataFrame:
    """Run a grid, computing only the cells that the store in `out` lacks.

    Parameters
    ----------
    grid : str, Path or dict
        A grid file, a preset's name, or a dictionary with the file's keys. In a dictionary, an item of
        `datasets` may be a `Dataset`, or a dictionary with `name`, `X` and `y`.
    out : str or Path, optional
        The run's directory. The default is `results/NAME`.
    verbose : bool, default False
        Whether to print the datasets and the progress.
    **options
        The command's options: `jobs`, `engine`, `only`, `isolated`, `retry`, `scheduler` and
        `cache_directory`.

    Returns
    -------
    pandas.DataFrame
        The rows of folds.csv. A failed cell is a row with its status and error.

    Raises
    ------
    InputError
        If the grid, a dataset or an option is invalid.
    """
    option_names = [*(option.name for option in fields(RunOptions)), "verbose"]
    if unknown := sorted(options.keys() - option_names):
        raise InputError(f"tscbench.run has no option '{unknown[0]}'; {suggest(unknown[0], option_names)}")
    for name in ("only", "retry"):
        value = options.get(name) or ()
        options[name] = [value] if isinstance(value, str) else value
    console = make_console(quiet=not verbose)
    plan = plan_run(grid, RunOptions(out, **options))
    console.print(describe_plan(plan))
    execute_run(plan, console)
    with open_store(plan.directory) as store:
        return build_fold_table(store)


def plan_run(grid: GridSource, options: RunOptions) -> RunPlan:
    """Validate the grid, its methods and its datasets. This writes and prints nothing."""
    file = load_grid(grid)
    directory = Path(options.out or RESULTS_DIRECTORY / file.name)
    scheduler = Scheduler(options.scheduler, options.jobs or count_available_cores(), file.grid.slurm)
    invalidate_caches()  # the user may have created a module since the last import
    configurations = expand_methods(
        file, options.engine, options.isolated, lambda: scheduler.hardware, scheduler.worker_pool
    )
    sources, excluded_names = find_datasets(file)
    selected_names = {source.name for source in select_by_name(sources, options.only)}
    # With --only, the datasets of earlier commands stay in folds.csv.
    with _open_existing_store(directory) as store:
        kept_names = selected_names | {dataset.name for dataset in (store.read_datasets() if store else ())}
    kept_sources = [source for source in sources if source.name in kept_names]
    datasets = plan_datasets(file, kept_sources, configurations, options.engine)
    file = _replace_arrays_with_paths(file)
    roots = {
        root for configuration in configurations if configuration.code for root in configuration.code.roots
    }
    return RunPlan(
        file,
        options,
        directory,
        scheduler,
        configurations,
        datasets,
        [plan for plan in datasets if plan.dataset.name in selected_names],
        excluded_names,
        build_provenance(
            file, configurations, options.engine, options.isolated, options.scheduler, directory
        ),
        cache(partial(is_unchanged, base_directory=file.directory.resolve(), roots=roots)),
    )


def describe_plan(plan: RunPlan) -> str:
    """List the selected datasets, and warn if the report's test will have too few of them."""
    # A dataset with notes is always listed, because they say what was imputed or dropped.
    lines = [
        "\n  ".join([dataset.description, *dataset.notes])
        for index, dataset in enumerate(plan.selected_datasets)
        if index < _MAX_LISTED_DATASETS or dataset.notes
    ]
    if unlisted_count := len(plan.selected_datasets) - len(lines):
        lines.append(f"... and {format_count(unlisted_count, 'more dataset')}")
    if plan.excluded_names:
        lines.append(f"Left out by leave_out: {', '.join(plan.excluded_names)}")
    dataset_count = len({dataset.source.parent or dataset.source.name for dataset in plan.datasets})
    method_count = len(
        {
            item.name
            for item in plan.configurations
            if not item.method.supervised and not item.entry.ablation_of
        }
    )
    required_count = count_required_datasets(method_count, DEFAULT_ALPHA)
    if method_count > 1 and MIN_DATASETS <= dataset_count < required_count:
        lines.append(
            f"With {method_count} methods, the report's test needs at least {required_count} datasets "
            f"to find any difference, and this run has {dataset_count}. "
            "Add datasets, or report on one with --datasets."
        )
    return "\n".join(lines)


def estimate_run(plan: RunPlan, console: Console) -> Workload:
    """Return the pending work with its probed costs, for `--dry-run`. This writes no file."""
    with closing(plan.scheduler.worker_pool):
        with _open_existing_store(plan.directory) as store:
            policy, _ = compare_with_store(plan, store, console)
            workload = Workload(plan.selected_datasets, policy.must_compute, plan.array_cache)
        _run_probe(
            plan,
            workload,
            workload.methods,
            _DRY_RUN_DATASET_COUNT,
            console,
            make_compilation_notice(console),
        )
    return workload


def execute_run(plan: RunPlan, console: Console) -> None:
    """Record `plan` in its store, compute the pending cells, and write folds.csv and source/."""
    if not (plan.directory / STORE_NAME).exists():
        OutputDirectory(plan.directory, "run", [FOLDS_NAME])  # refuses another's file before creating a store
    _prepare_cache_directory(plan.options.cache_directory)
    with (
        closing(plan.scheduler.worker_pool),
        lock_run_directory(plan.directory),
        open_store(plan.directory, create=True) as store,
    ):
        output_directory = OutputDirectory(plan.directory, "run", [FOLDS_NAME])
        policy, stale_cells = compare_with_store(plan, store, console)
        _record_plan(plan, store, policy, stale_cells)
        write_source_directory(
            plan.directory, plan.file, plan.configurations, store.read_method_dependencies()
        )
        workload = Workload(plan.selected_datasets, policy.must_compute, plan.array_cache)
        cell_count = sum(method.cell_count for method in workload.methods.values())
        stored_count = cell_count - workload.pending_cell_count
        console.print(
            f"{format_count(cell_count, 'cell')}: {stored_count:,} already stored, "
            f"{workload.pending_cell_count:,} to compute"
        )
        try:
            if workload.fit_counts:
                _compute_cells(plan, store, policy, workload, console)
        except KeyboardInterrupt:
            if cell_count < _MAX_CELLS_WRITTEN_ON_INTERRUPT:
                write_folds_csv(store, output_directory)
            raise
        write_folds_csv(store, output_directory)
        write_source_directory(
            plan.directory, plan.file, plan.configurations, store.read_method_dependencies()
        )


@contextmanager
def lock_run_directory(directory: Path) -> Iterator[None]:
    """Be the only writer of `directory`. The operating system releases the lock if this process dies."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with FileLock(directory / ".tscbench-lock", blocking=False):
            remove_temporary_files(directory)
            remove_temporary_files(directory / CACHE_DIRECTORY_NAME)
            yield
    except Timeout:
        raise InputError(
            f"another tscbench run is using {directory}; wait for it, or choose another --out"
        ) from None
    except OSError as error:
        raise InputError(
            f"cannot write to {error.filename or directory}: {error.strerror or error}; "
            "finished cells are kept for a rerun"
        ) from None


def _open_existing_store(directory: Path) -> AbstractContextManager[Store | None]:
    return open_store(directory) if (directory / STORE_NAME).exists() else nullcontext()


def _replace_arrays_with_paths(file: GridFile) -> GridFile:
    """Give each in-memory dataset a placeholder path, since a stored name alone would mean a download."""
    entries = [
        entry
        if entry.X is None
        else DatasetEntry(path=f"in-memory/{entry.name[0]}.npz", name=entry.name, noise=entry.noise)
        for entry in file.grid.datasets
    ]
    return replace(file, grid=file.grid.model_copy(update={"datasets": entries}))


def _prepare_cache_directory(directory: str | Path | None) -> None:
    if directory is None:
        return
    path = Path(directory).expanduser()
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot create {path}: {error.strerror}; choose another --cache-directory"
        ) from None
    if not os.access(path, os.R_OK | os.W_OK | os.X_OK):
        raise InputError(f"cannot write to {path}; choose another --cache-directory")


def compare_with_store(
    plan: RunPlan, store: Store | None, console: Console
) -> tuple[ReusePolicy, list[StaleCell]]:
    """Find the stored results that are no longer valid, and print the reasons."""
    policy = ReusePolicy(store, plan.options.retry, plan.datasets[0].limits, plan.is_unchanged)
    stale_cells = list(find_stale_cells(store, plan.datasets, plan.provenance, policy)) if store else []
    selected_names = {dataset.dataset.name for dataset in plan.selected_datasets}
    counts: Counter[tuple[str, str]] = Counter()
    for cell in stale_cells:
        if cell.dataset in selected_names:
            counts["Recomputing {}", cell.reason] += 1
        elif cell.outdated:
            counts["Keeping {} outside --only", cell.reason] += 1
        elif not cell.is_kept:
            counts["Dropping {} outside --only", cell.reason] += 1
    for (action, reason), count in counts.most_common(_MAX_LISTED_REASONS):
        console.print(f"{action.format(format_count(count, 'stored cell'))}: {reason}")
    return policy, stale_cells


def _record_plan(plan: RunPlan, store: Store, policy: ReusePolicy, stale_cells: Sequence[StaleCell]) -> None:
    store.start_plan(plan.provenance)
    for dataset in plan.datasets:
        store.add_to_plan(dataset.dataset, dataset.splits, dataset.iterate_cells())
        for configuration in plan.configurations:
            if reason := dataset.get_skip_reason(configuration):
                for split in dataset.splits:
                    store.save_outcome(dataset.compute_key(configuration, split), Outcome("skipped", reason))
    for cell in stale_cells:
        if cell.outdated:
            store.copy_as_outdated(cell.previous_key, cell.key, cell.outdated)
    store.delete_invalid_outcomes(policy.list_edited_code_ids())
    store.commit()


def _compute_cells(
    plan: RunPlan, store: Store, policy: ReusePolicy, workload: Workload, console: Console
) -> None:
    report_compilation = make_compilation_notice(console)
    if _estimate_run_size(workload, plan.options.engine) > _MIN_PROBED_RUN_SIZE:
        # User code runs only for cells and for --dry-run, so its first cells give its cost.
        built_in_names = {
            configuration.name for configuration in plan.configurations if not configuration.code
        }
        _run_probe(plan, workload, built_in_names, 1, console, report_compilation)
    uses_gpu = any(configuration.device == "cuda" for configuration in plan.configurations)
    with (
        closing(plan.scheduler.open_backend(plan.directory, uses_gpu)) as backend,
        ProgressDisplay(console) as display,
    ):
        progress = RunProgress(console, display, workload, backend.n_workers)
        coordinator = Coordinator(store, plan.array_cache, policy.must_compute, workload, progress)
        coordinator.compute_cells(plan.selected_datasets, backend, report_compilation)


def _run_probe(
    plan: RunPlan,
    workload: Workload,
    method_names: Collection[str],
    dataset_count: int,
    console: Console,
    on_compilation: Callable[[], None],
) -> None:
    """Probe on this machine. The workers come from the scheduler's pool and return to it, already warm."""
    with console.status("Timing a sample of the work"), closing(LocalBackend(plan.scheduler.jobs)) as backend:
        backend.cpu_pool.take_idle_workers(plan.scheduler.worker_pool)
        probe_workload(workload, method_names, backend, dataset_count, on_compilation)
        plan.scheduler.worker_pool.take_idle_workers(backend.cpu_pool)


def _estimate_run_size(workload: Workload, engine: Engine) -> float:
    size = 0.0
    for (plan, group), fit_count in workload.fit_counts.items():
        factor = _SLOW_METHOD_FACTOR if engine == "aeon" or group.first.method.is_network else 1
        size += fit_count * math.prod(plan.dataset.shape) * plan.dataset.shape[-1] * factor
    return size
