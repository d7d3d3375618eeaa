"""A pool of supervised worker processes, each of which serves the built-in methods or one user's method."""

import math
import pickle
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import cloudpickle

from tscbench.benchmark.worker.process import WatchdogLimits, WorkerProcess
from tscbench.benchmark.worker.protocol import (
    CallTask,
    Limits,
    PrecomputeTask,
    Result,
    ReturnValue,
    Task,
    TaskInput,
    TaskStarted,
    describe_memory_limit,
    describe_timeout,
)
from tscbench.errors import InputError
from tscbench.plugins.objects import list_pickles
from tscbench.plugins.snapshot import SourceSnapshot
from tscbench.results.outcome import Outcome
from tscbench.utils.hardware import MIB

PREPARATION_TIMEOUT_S = 900  # for imports and compilation, which do not count towards a cell's timeout
_MIN_WARM_UP_TIMEOUT_S, _MAX_WARM_UP_TIMEOUT_S = 10, 120  # user code gets the cell's timeout, so clipped


class WorkerPool:
    """Runs each task in an idle worker for its code, or else in a new one. It is thread-safe.

    The number of calling threads sets the concurrency. Idle workers end when the pool is closed or
    garbage-collected, or when memory runs short.
    """

    def __init__(self, environment: Mapping[str, str] | None = None) -> None:
        self._environment = environment or {}
        self._idle: list[WorkerProcess] = []
        self._busy: set[WorkerProcess] = set()
        self._state_changed = threading.Condition()
        self._is_closed = False
        self._methods_without_warm_up: set[str] = set()
        weakref.finalize(self, _stop_workers, self._idle)

    def run_task(
        self, task: Task, data: TaskInput | None, limits: Limits, is_cancelled: Callable[[], bool] = bool
    ) -> list[Result]:
        """Return `task.result_count` results. Those after a failure repeat that failure."""

        def is_stopped() -> bool:
            return self._is_closed or is_cancelled()

        if task.code and isinstance(task, PrecomputeTask) and not list_pickles(task.representation):
            # Other methods share a built-in representation, so it must not depend on this method's files.
            task = replace(task, code=None)
        if task.code and task.code.method_name in self._methods_without_warm_up:
            task = replace(task, warm_up=False)
        results, started = self._attempt_task(task, data, limits, is_stopped)
        if task.code and started.is_warm_up and not is_stopped():
            # User code that dies on the few warm-up series may still work on the real input.
            self._methods_without_warm_up.add(task.code.method_name)
            results, started = self._attempt_task(replace(task, warm_up=False), data, limits, is_stopped)
        if task.code and isinstance(failure := results[-1], Outcome) and _is_failure(failure):
            failure.code |= started.code | task.code.list_dependencies()
        results = [_enforce_memory_limit(result, limits) for result in results]
        return results + results[-1:] * (task.result_count - len(results))

    def call_function(
        self,
        code: SourceSnapshot,
        function: Callable[..., Any],
        *arguments: Any,
        timeout: float | None = None,
    ) -> Any:
        """Return `function(*arguments)` from a worker for `code`. Any failure there raises `InputError`."""
        (result,) = self.run_task(CallTask(function, arguments, code), None, Limits(timeout))
        if isinstance(result, Outcome):
            raise InputError(result.error)
        assert isinstance(result, ReturnValue)
        return result.value

    def is_compiling(self) -> bool:
        return any(worker.is_compiling() for worker in list(self._busy))

    def take_idle_workers(self, other: WorkerPool) -> None:
        """Move the idle workers of `other` into this pool, which saves starting them again."""
        with other._state_changed, self._state_changed:
            self._idle.extend(other._idle)
            other._idle.clear()

    def stop_idle_workers(self) -> None:
        with self._state_changed:
            _stop_workers(self._idle)

    def close(self) -> None:
        """Kill every worker, and wait until the running tasks have returned."""
        with self._state_changed:
            self._is_closed = True
            for worker in self._busy:
                worker.kill()
            self._state_changed.wait_for(lambda: not self._busy)
            _stop_workers(self._idle)

    def _attempt_task(
        self, task: Task, data: TaskInput | None, limits: Limits, is_stopped: Callable[[], bool]
    ) -> tuple[list[Result], TaskStarted]:
        """Return the results up to the first failure, and the last `TaskStarted` that the worker sent."""
        worker = self._acquire_worker(task.code.process_key if task.code else None, data)
        results: list[Result] = []
        started, is_reusable = TaskStarted(0), False
        slow_start = f"importing and compiling took over {PREPARATION_TIMEOUT_S} s"
        worker.limits = WatchdogLimits(time.monotonic() + PREPARATION_TIMEOUT_S, slow_start, is_stopped)
        try:
            _send_task(worker, task, data)
            while len(results) < task.result_count and not (results and _is_failure(results[-1])):
                message = pickle.load(worker.process.stdout)
                if isinstance(message, TaskStarted):
                    started, worker.limits = message, _make_watchdog_limits(message, limits, is_stopped)
                else:
                    results.append(message)
            is_reusable = not _is_device_failure(task, results[-1])
        except EOFError, BrokenPipeError, pickle.UnpicklingError:
            results.append(worker.reap_process())
        finally:
            self._release_worker(worker, is_reusable)
        return results, started

    def _acquire_worker(self, process_key: str | None, data: TaskInput | None) -> WorkerProcess:
        """Prefer a worker that holds `data`, and then the most recently used one."""
        with self._state_changed:
            while candidates := [worker for worker in self._idle[::-1] if worker.process_key == process_key]:
                worker = max(candidates, key=lambda worker: bool(data and worker.input_key == data.key))
                self._idle.remove(worker)
                if worker.acquire():
                    break
                _stop_workers([worker])
            else:
                worker = WorkerProcess(self._environment, process_key)
            self._busy.add(worker)
            return worker

    def _release_worker(self, worker: WorkerProcess, is_reusable: bool) -> None:
        with self._state_changed:
            if is_reusable and not self._is_closed:
                worker.release()
                self._idle.append(worker)
            else:
                _stop_workers([worker])
            self._busy.discard(worker)
            self._state_changed.notify_all()


def _stop_workers(workers: list[WorkerProcess]) -> None:
    while workers:
        workers.pop().stop()


def _send_task(worker: WorkerProcess, task: Task, data: TaskInput | None) -> None:
    new_input = None
    if data and data.key != worker.input_key:
        new_input = getattr(data.array, "filename", None) or data.array  # a mapped array is sent by path
        worker.input_key = data.key
    # The task is pickled separately, so that the worker can report a failure to unpickle it.
    request = (task.code, cloudpickle.dumps(task), new_input)
    pickle.dump(request, worker.process.stdin, pickle.HIGHEST_PROTOCOL)
    worker.process.stdin.flush()


def _make_watchdog_limits(
    started: TaskStarted, limits: Limits, is_stopped: Callable[[], bool]
) -> WatchdogLimits:
    timeout = limits.timeout or math.inf
    if started.is_warm_up:
        timeout = min(max(timeout, _MIN_WARM_UP_TIMEOUT_S), _MAX_WARM_UP_TIMEOUT_S)
    max_bytes = started.resident_bytes + (limits.memory_mib or math.inf) * MIB
    return WatchdogLimits(
        time.monotonic() + timeout,
        describe_timeout(limits),
        is_stopped,
        max_bytes,
        describe_memory_limit(limits),
    )


def _is_failure(result: Result) -> bool:
    return isinstance(result, Outcome) and result.status != "ok"


def _is_device_failure(task: Task, result: Result) -> bool:
    """After a fault on a GPU, every later call in that process fails too."""
    return (
        isinstance(result, Outcome)
        and _is_failure(result)
        and (task.device == "cuda" or "CUDA" in result.error)
    )


def _enforce_memory_limit(result: Result, limits: Limits) -> Result:
    """Apply the limit to the worker's own peak, which includes spikes between the watchdog's polls."""
    if isinstance(result, ReturnValue) or (result.peak_mib or 0) <= (limits.memory_mib or math.inf):
        return result
    return Outcome("memory", describe_memory_limit(limits), code=result.code)
