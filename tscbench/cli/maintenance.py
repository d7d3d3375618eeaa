"""The commands for finished runs: `verify` and `clear-cache`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option


def verify(
    run: Annotated[Path, Argument(help="The run's directory.")],
    sample: Annotated[int, Option(min=1, help="How many cells to refit.")] = 10,
    budget: Annotated[float, Option(min=1, help="Stop after this many seconds.")] = 300,
    seed: Annotated[int, Option(min=0, max=2**31 - 1, help="Chooses the sample.")] = 0,
) -> None:
    """Refit stored cells with aeon's estimators, and compare labels and speed."""
    from tscbench.benchmark.verify import verify_run
    from tscbench.utils.terminal import format_table

    results = list(verify_run(run, sample, budget, seed))
    table = format_table(
        ["dataset", "method", "config", "labels", "fold", "ours s", "aeon s"],
        [
            (
                result.dataset,
                result.method,
                result.config,
                result.verdict,
                result.fold,
                f"{result.ours_s:.3f}",
                f"{result.aeon_s:.3f}" if result.aeon_s else "",
            )
            for result in results
        ],
        text_column_count=4,
    )
    print(table)
    compared = [result for result in results if result.aeon_s is not None]
    same_count = sum(result.verdict == "same" for result in compared)
    if timeout_count := sum(result.verdict == "out of time" for result in results):
        print(f"aeon did not finish {timeout_count} of {len(results)} cells in {budget:g} s; raise --budget.")
    if compared:
        ratio = sum(result.aeon_s or 0 for result in compared) / sum(result.ours_s for result in compared)
        print(f"Agreement: {same_count} of {len(compared)} cells have aeon's labels.")
        print(f"Speed: aeon took {ratio:,.1f}× as long, fit for fit, before any sharing between cells.")
    raise Exit(0 if compared and same_count == len(compared) else 1)


def clear_cache(
    runs: Annotated[list[Path] | None, Argument(help="Run directories.  [default: all in results/]")] = None,
) -> None:
    """Delete cached distance matrices and feature tables. Results stay."""
    from tscbench.benchmark.cache import CACHE_DIRECTORY_NAME, ArrayCache
    from tscbench.benchmark.runner import lock_run_directory
    from tscbench.results.store import RESULTS_DIRECTORY, STORE_NAME, open_store

    freed_bytes = 0
    for directory in runs or [store.parent for store in RESULTS_DIRECTORY.glob(f"*/{STORE_NAME}")]:
        with open_store(directory), lock_run_directory(directory):
            freed_bytes += ArrayCache(directory / CACHE_DIRECTORY_NAME, max_mib=0).evict_arrays()
    print(f"Freed {freed_bytes / 2**20:,.1f} MiB")
