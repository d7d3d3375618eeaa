"""The commands `generate` and `run`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Exit, Option

if TYPE_CHECKING:
    from tscbench.benchmark.cost_estimation import Workload
    from tscbench.contract.method import Engine

Only = Annotated[list[str] | None, Option(metavar="GLOB", help="Only datasets with such a name. Repeatable.")]
_MAX_LISTED_ERRORS = 8


def generate(
    suite: Annotated[str, Option(help="paper, replication, realistic, or a suite file.")] = "paper",
    out: Annotated[Path, Option(help="The directory for the datasets.")] = Path("data"),
    only: Only = None,
    seed: Annotated[int, Option(min=0, max=2**31 - 1)] = 123,
    format: Annotated[str, Option(help="npz, ts or csv.")] = "npz",
) -> None:
    """Write a suite of synthetic datasets, and a starter grid.yaml if there is none."""
    from tscbench.datasets.synthetic.generate import write_suite
    from tscbench.presets.starter import write_starter_grid
    from tscbench.utils.text import format_count

    paths = write_suite(suite, out, only or [], seed, format)
    print(f"Wrote {format_count(len(paths), 'dataset')} and manifest.csv to {out}")
    if write_starter_grid(Path("grid.yaml"), paths, seed):
        print("Wrote a starter grid.yaml. Next: tscbench run --grid grid.yaml")


def run(
    grid: Annotated[
        str, Option(help="A grid file, or a preset: quick, ucr, ucr128, classical, paper, replication.")
    ] = "grid.yaml",
    out: Annotated[Path | None, Option(help="The run's directory.  [default: results/NAME]")] = None,
    jobs: Annotated[int | None, Option(help="Concurrent fits.  [default: one for each core]")] = None,
    engine: Annotated[str, Option(help="fast, or aeon for aeon's own estimators.")] = "fast",
    only: Only = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Estimate time, memory and disk; store nothing.")
    ] = False,
    isolated: Annotated[
        bool, Option("--isolated", help="Share nothing, so that every cost is measured.")
    ] = False,
    retry: Annotated[
        list[str] | None, Option(metavar="STATUS", help="Run error, timeout, memory or crashed cells again.")
    ] = None,
    scheduler: Annotated[str, Option(help="local, dask, slurm or tcp://HOST:PORT.")] = "local",
    cache_directory: Annotated[
        Path | None,
        Option(help="Where matrices and feature tables are cached; runs can share it.  [default: OUT/cache]"),
    ] = None,
) -> None:
    """Run a grid. Running it again computes only the missing cells."""
    try:
        from tscbench.benchmark.runner import RunOptions, describe_plan, estimate_run, execute_run, plan_run
        from tscbench.utils.terminal import make_console

        statuses = [status for argument in retry or [] for status in argument.split(",")]
        options = RunOptions(
            out, jobs, cast("Engine", engine), only or [], isolated, statuses, scheduler, cache_directory
        )
        plan, console = plan_run(grid, options), make_console()
        console.print(describe_plan(plan))
        if dry_run:
            _print_estimates(estimate_run(plan, console), plan.scheduler.jobs)
            return
        execute_run(plan, console)
    except KeyboardInterrupt:
        command = shlex.join(["tscbench", *sys.argv[1:]])
        print(f"\nStopped. Finished cells are kept; to resume, run: {command}", file=sys.stderr)
        raise Exit(130) from None
    raise Exit(1 if _print_run_summary(plan.directory) else 0)


def _print_estimates(workload: Workload, worker_count: int) -> None:
    from tscbench.benchmark.progress import DAY_S
    from tscbench.utils.terminal import format_duration, format_table

    header = ["method", "cells", "stored", "tables cached", "time on one core", "peak MiB", "disk MiB"]
    rows = [
        (
            name,
            method.cell_count,
            method.stored_count,
            f"{method.cached_array_count} of {method.array_count}",
            format_duration(workload.predict_seconds(name)),
            f"{method.peak_mib:,.0f}",
            f"{method.disk_mib:,.1f}",
        )
        for name, method in workload.methods.items()
    ]
    print(format_table(header, rows))
    for name, method in workload.methods.items():
        if method.note:
            print(f"{name}: {method.note}")
    seconds = workload.predict_seconds() / worker_count
    warning = " That is more than a day." if seconds > DAY_S else ""
    print(f"Estimated time, {worker_count} at a time: {format_duration(seconds)}.{warning}")
    print("Peak memory is a fit's, on top of what each worker's libraries take (200 to 500 MiB).")


def _print_run_summary(directory: Path) -> int:
    """Print the cell counts, the most common errors and the next command. Return the failed cell count."""
    from tscbench.results.outcome import FAILURE_STATUSES
    from tscbench.results.store import FOLDS_NAME, open_store

    with open_store(directory) as store:
        counts, errors = store.count_statuses(), store.read_common_errors(_MAX_LISTED_ERRORS)
    for method, status, error, count in errors:
        print(f"{method}: {count:,} × {status}: {error}")
    print(f"{', '.join(f'{count:,} {status}' for status, count in counts.items())}: {directory / FOLDS_NAME}")
    if failure_statuses := [status for status in FAILURE_STATUSES if status in counts]:
        print(
            "Failed cells run again when their code, parameters or input change. "
            f"To repeat them unchanged, add --retry {','.join(failure_statuses)}"
        )
    print(f"Next: {shlex.join(['tscbench', 'report', str(directory)])}")
    return sum(counts[status] for status in failure_statuses)
