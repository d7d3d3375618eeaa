"""Long checks of the harness: python -m experiments.bench scale PART

cells     500,000 cells that fit nothing: the throughput, and the coordinator's memory
forecast  the estimate of --dry-run beside the real run, on one dataset's classical grid
isolated  the estimated standalone costs beside those measured with --isolated
"""

import argparse
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

import tscbench
from experiments.bench.harness import NARROW_WINDOW, write_trivial_grid
from experiments.bench.timing import COMMAND
from tscbench.utils.hardware import MIB


def monitor_command(directory: Path, *arguments: str) -> None:
    """Run a command, and print its time and the peak memory of the coordinator and of a worker."""
    start_time, coordinator_rss, worker_rss, coordinator_cpu_s = time.perf_counter(), 0, 0, 0.0
    process = psutil.Popen([*COMMAND, *arguments], cwd=directory, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            coordinator_rss = max(coordinator_rss, process.memory_info().rss)
            coordinator_cpu_s = sum(process.cpu_times()[:2])
            worker_rss = max([worker_rss, *(child.memory_info().rss for child in process.children())])
        time.sleep(0.1)
    print(
        f"status {process.returncode}, {time.perf_counter() - start_time:.0f} s; the coordinator used "
        f"{coordinator_cpu_s:.0f} s of CPU and {coordinator_rss / MIB:.0f} MiB, and the largest worker "
        f"{worker_rss / MIB:.0f} MiB",
        flush=True,
    )


def run_many_cells(directory: Path) -> None:
    write_trivial_grid(directory, dataset_count=50, configuration_count=1000)
    monitor_command(directory, "run")
    print(pd.read_csv(directory / "results/grid/folds.csv", usecols=["status"])["status"].value_counts())


def check_dry_run_estimate(directory: Path) -> None:
    arguments = ["run", "--grid", "classical", "--only", "k3-noise10"]
    subprocess.run([*COMMAND, *arguments, "--dry-run"], cwd=directory, check=True)
    monitor_command(directory, *arguments)


def check_standalone_costs(directory: Path) -> None:
    grid = {
        "datasets": [{"suite": "paper", "only": "k3-noise10"}],
        "protocol": {"folds": 3},
        "methods": {
            "kmeans": {
                "params": {"distance": "erp", "averaging_method": "mean", **NARROW_WINDOW},
                "grid": {"max_iter": [3, 200]},
            },
            "kmedoids": {"grid": {"distance": ["dtw", "shift_scale", "euclidean"]}},
            "catch22": {},
            "tsfresh": {},
        },
    }
    costs = {
        basis: tscbench.run(grid, out=directory, jobs=1, isolated=basis == "measured")
        .groupby(["method", "config"])[["standalone_fit_s", "peak_mib"]]
        .median()
        for basis in ("estimated", "measured")
    }
    print(pd.concat(costs, axis=1).round(3).to_string())


def main() -> None:
    parts = {"cells": run_many_cells, "forecast": check_dry_run_estimate, "isolated": check_standalone_costs}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    run_part = parts[parser.parse_args().part]
    with tempfile.TemporaryDirectory() as name:
        run_part(Path(name))
