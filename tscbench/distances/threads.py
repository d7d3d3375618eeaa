"""Running kernels that release the GIL on several threads."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from numbers import Integral
from threading import Event, Lock

from tscbench.errors import InputError
from tscbench.utils.hardware import count_available_cores

# Costs are in cost-matrix entries, of which a kernel computes a few per nanosecond. A cheaper task would
# gain less from another thread than it costs to dispatch.
MIN_TASK_COST = 1_000_000
_TASKS_PER_THREAD = 4  # more than one, to balance tasks of unequal duration
_TASK_ALIGNMENT = 8  # series, so that each task fills whole vectors

_count_cores = cache(count_available_cores)


def resolve_thread_count(n_jobs: int | None) -> int:
    """Interpret `n_jobs` as scikit-learn does: None is 1, -1 is all cores, -2 is all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs={n_jobs!r} is invalid; expected a number of threads, or -1 for all cores")
    return n_jobs if n_jobs > 0 else max(_count_cores() + 1 + n_jobs, 1)


def split_range(n_series: int, cost_per_series: float, n_threads: int) -> list[slice]:
    """Split `range(n_series)` into tasks for `n_threads` threads, or into one if the work is too small."""
    max_tasks = min(int(n_series * cost_per_series // MIN_TASK_COST), _TASKS_PER_THREAD * n_threads)
    if n_threads == 1 or max_tasks < 2:
        return [slice(0, n_series)]
    n_groups = -(-n_series // _TASK_ALIGNMENT)
    n_tasks = min(max_tasks, n_groups)
    n_tasks -= n_tasks % n_threads if n_tasks > n_threads else 0
    edges = [min(n_groups * task // n_tasks * _TASK_ALIGNMENT, n_series) for task in range(n_tasks + 1)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


@cache
def _get_executor(process_id: int) -> ThreadPoolExecutor:
    """Return the shared pool. It is keyed by `process_id` because a forked child inherits no threads."""
    return ThreadPoolExecutor(_count_cores(), thread_name_prefix="tscbench")


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> list[Result]:
    """Return `list(map(function, items))`, computed by up to `n_threads` threads that consume `items` lazily.

    The calling thread takes part, so nested calls cannot deadlock. After an exception or Ctrl-C, no further
    item is started.
    """
    if n_threads == 1 or (isinstance(items, list) and len(items) == 1):
        return list(map(function, items))
    pending, lock, finished = enumerate(items), Lock(), Event()
    results: dict[int, Result] = {}

    def process_items() -> None:
        try:
            while not finished.is_set():
                with lock:
                    task = next(pending, None)
                if task is None:
                    return
                results[task[0]] = function(task[1])
        finally:
            finished.set()

    futures = [_get_executor(os.getpid()).submit(process_items) for _ in range(n_threads - 1)]
    try:
        process_items()
    finally:
        for future in futures:
            if not future.cancel():
                future.result()
    return [results[index] for index in range(len(results))]
