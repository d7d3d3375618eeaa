"""Timers and input data for the benchmark's sections."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from tscbench.datasets.dataset import Dataset
from tscbench.datasets.synthetic.suites import read_suite

COMMAND = (sys.executable, "-m", "tscbench")
_REPEAT_BUDGET_S = 0.2


class Timing(NamedTuple):
    cpu_seconds: float
    wall_seconds: float


def measure_cpu_seconds(
    function: Callable[..., Any], *args: Any, max_repeats: int = 50, **kwargs: Any
) -> float:
    """Return the least CPU time of the calls that fit in 0.2 s, or of one. The caller must warm up first."""
    durations: list[float] = []
    while sum(durations) < _REPEAT_BUDGET_S and len(durations) < max_repeats:
        start_time = time.process_time()
        function(*args, **kwargs)
        durations.append(time.process_time() - start_time)
    return min(durations)


def measure_command(directory: Path, command_line: str, **environment: str) -> Timing:
    """Time `tscbench COMMAND_LINE` in a new process, including its start-up and its workers."""
    start_cpu, start_wall = _get_child_cpu_seconds(), time.perf_counter()
    process = subprocess.run(
        [*COMMAND, *command_line.split()],
        cwd=directory,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    if process.returncode:
        raise RuntimeError(f"tscbench {command_line} failed:\n{process.stdout}{process.stderr}")
    return Timing(_get_child_cpu_seconds() - start_cpu, time.perf_counter() - start_wall)


def build_study_dataset(name: str) -> Dataset:
    return next(member for member in read_suite("paper", Path(), 123) if member.name == name).build()


def _get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
