"""Progress reports for `cluster`."""

import signal
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

from tscbench.utils.progress import ProgressDisplay
from tscbench.utils.terminal import make_console


class Progress:
    """Reports on stderr if `is_visible`, as the command does, and is otherwise silent."""

    def __init__(self, is_visible: bool = False) -> None:
        self.is_visible = is_visible
        self._console = make_console(quiet=not is_visible, stderr=True)
        self._display = ProgressDisplay(self._console)
        self._finished_loops_s = 0.0

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Enclose all the work that precedes the first output file."""
        with ExitStack() as stack:
            if self.is_visible:
                # Python's signal handlers wait for compiled code to return. No file is open, so exit at once.
                for number in (signal.SIGINT, signal.SIGTERM):
                    stack.callback(signal.signal, number, signal.signal(number, signal.SIG_DFL))
                stack.enter_context(self._display)
            yield

    def track_items[Item](
        self,
        items: Iterable[Item],
        description: str,
        total: int,
        get_size: Callable[[Item], int] = lambda _: 1,
    ) -> Iterator[Item]:
        """Yield `items`, whose sizes add up to `total`, and report the progress after each."""
        task_id, completed = self._display.add_task(description, total), 0
        start_time, finished_before_s = time.monotonic(), self._finished_loops_s
        for item in items:
            yield item
            completed += get_size(item)
            # Exclude nested loops: precomputing a representation happens only once.
            elapsed_s = time.monotonic() - start_time - (self._finished_loops_s - finished_before_s)
            self._display.update_task(task_id, completed, elapsed_s * (total / completed - 1))
        self._finished_loops_s = finished_before_s + time.monotonic() - start_time
        self._display.remove_task(task_id)

    def log_message(self, message: str) -> None:
        self._console.print(message)
