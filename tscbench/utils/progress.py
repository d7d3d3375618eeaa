"""Progress output: a bar for each task on a terminal, and otherwise a periodic line for a log."""

import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from tscbench.utils.terminal import format_duration

_LOG_INTERVAL_S = 30


class ProgressDisplay:
    """A context manager that shows tasks on `console`, each with an estimate of its remaining time."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._last_log_time = time.monotonic()
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.fields[remaining]}"),
        )
        self._bars = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)

    def __enter__(self) -> Self:
        self._bars.start()
        self._console.show_cursor()  # a killed process would leave it hidden
        return self

    def __exit__(self, *exception_info: object) -> None:
        if self._console.is_terminal:  # otherwise rich prints an empty line
            self._bars.stop()

    def add_task(self, description: str, total: int) -> TaskID:
        return self._bars.add_task(description, total=total, remaining="")

    def remove_task(self, task_id: TaskID) -> None:
        self._bars.remove_task(task_id)

    def update_task(self, task_id: TaskID, completed: int, remaining_s: float) -> None:
        """Show `completed` items as done. A `remaining_s` of 0 means that there is no estimate."""
        remaining = f"about {format_duration(remaining_s)} left" if remaining_s else ""
        self._bars.update(task_id, completed=completed, remaining=remaining)
        if not self._console.is_terminal and time.monotonic() - self._last_log_time > _LOG_INTERVAL_S:
            self._last_log_time = time.monotonic()
            task = next(task for task in self._bars.tasks if task.id == task_id)
            line = f"{task.description}: {completed:,} of {task.total:,}; {remaining}"
            self._console.print(line.removesuffix("; "))
