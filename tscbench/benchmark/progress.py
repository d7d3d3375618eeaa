"""A run's progress output: the finished cells, the remaining time, and notices."""

import time
from collections.abc import Callable
from functools import cache

from rich.console import Console

from tscbench.benchmark.cost_estimation import Workload
from tscbench.utils.progress import ProgressDisplay
from tscbench.utils.terminal import format_duration

DAY_S = 86_400
_UPDATE_INTERVAL_S = 0.5
_MAX_OVERHEAD_FACTOR = 2


def make_compilation_notice(console: Console) -> Callable[[], None]:
    """Return a function that prints, on its first call only, that a worker is compiling."""
    message = "Compiling numerical code on first use. That time is not counted in the methods' costs."
    return cache(lambda: console.print(message))


class RunProgress:
    """Reports the progress of `workload` on `worker_count` workers."""

    def __init__(
        self, console: Console, display: ProgressDisplay, workload: Workload, worker_count: int
    ) -> None:
        self._console, self._display, self._workload = console, display, workload
        self._worker_count = worker_count
        self._task_id = display.add_task("Cells", workload.pending_cell_count)
        self._cell_count, self._task_s = 0, 0.0
        self._start_time = self._last_update_time = time.monotonic()
        self._has_warned_of_duration = False
        self._update_display()

    def count_task(self, cell_count: int, seconds: float) -> None:
        """Count a finished task, which computed `cell_count` cells in `seconds`."""
        self._cell_count += cell_count
        self._task_s += seconds
        if time.monotonic() - self._last_update_time > _UPDATE_INTERVAL_S:
            self._update_display()

    def _update_display(self) -> None:
        self._last_update_time = time.monotonic()
        remaining_s = self._workload.predict_seconds() / self._worker_count
        if self._task_s:
            # Loading, transfers and silhouettes are outside the tasks' measured times.
            worker_s = (self._last_update_time - self._start_time) * self._worker_count
            remaining_s *= min(max(worker_s / self._task_s, 1), _MAX_OVERHEAD_FACTOR)
        self._display.update_task(self._task_id, self._cell_count, remaining_s)
        if remaining_s > DAY_S and not self._has_warned_of_duration:
            self._has_warned_of_duration = True
            self._console.print(
                f"This run is expected to take more than a day: about {format_duration(remaining_s)}, "
                f"{self._worker_count} at a time. --dry-run shows why; Ctrl-C keeps finished cells."
            )
