"""A worker process, and the watchdog thread that enforces its limits.

The limits are enforced from outside, so they also hold in native code. The worker is a fresh interpreter: its
thread limits are set before any import, and unlike `multiprocessing` it does not re-run the user's script.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from tscbench.benchmark.worker.protocol import COMPILING_MARKER_NAME
from tscbench.results.outcome import Outcome
from tscbench.utils.hardware import MIB, get_available_memory_mib

# One thread regardless of --jobs, since the rounding of a sum can depend on the thread count.
_SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    [
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
        "LOKY_MAX_CPU_COUNT",
    ],
    "1",
)
# Leads the worker's process group, and kills the group when its input closes, however the parent exits.
_GROUP_LEADER_COMMAND = ["/bin/sh", "-c", 'read _; rm -rf -- "$0"; kill -9 0']
_POLL_INTERVAL_S = 0.02
_POLLS_PER_DESCENDANT_SEARCH = 15  # listing a worker's child processes costs a millisecond
_MEMORY_FRACTION = 0.8  # of the available memory, for all workers together
_MIN_IDLE_S = 1  # a shorter pause is only the gap between two tasks
_live_workers: set[WorkerProcess] = set()
_idle_state_lock = threading.Lock()


@dataclass
class WatchdogLimits:
    """The conditions under which the watchdog stops the running task."""

    deadline: float
    timeout_message: str
    is_cancelled: Callable[[], bool]
    max_bytes: float = float("inf")
    memory_message: str = ""

    def find_violation(self, resident_bytes: int) -> Outcome | None:
        if resident_bytes > self.max_bytes:
            return Outcome("memory", self.memory_message)
        if time.monotonic() > self.deadline:
            return Outcome("timeout", self.timeout_message)
        return Outcome("crashed", "the run was stopped") if self.is_cancelled() else None


class WorkerProcess:
    """A running `worker.main`. It starts in the acquired state, and serves only tasks with `process_key`."""

    def __init__(self, environment: Mapping[str, str], process_key: str | None) -> None:
        self.process_key = process_key
        self.input_key: str | None = None
        self.limits: WatchdogLimits | None = None
        self._violation: Outcome | None = None
        self._idle_since: float | None = None
        self._private_bytes = 0
        self._killed = threading.Event()
        self._temporary_directory = directory = Path(tempfile.mkdtemp(prefix="tscbench-"))
        self._group_leader = subprocess.Popen(
            [*_GROUP_LEADER_COMMAND, directory], stdin=subprocess.PIPE, process_group=0
        )
        search_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        with (directory / "stderr").open("ab") as stderr:
            self.process: Any = subprocess.Popen(
                [sys.executable, "-P", "-m", "tscbench.benchmark.worker.main"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                env=os.environ
                | _SINGLE_THREAD_ENVIRONMENT
                | {"TMPDIR": str(directory), "PYTHONPATH": search_path, **environment},
                process_group=self._group_leader.pid,
            )
        _live_workers.add(self)
        threading.Thread(target=self._run_watchdog, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return not self._killed.is_set() and not self._violation and self.process.poll() is None

    def is_compiling(self) -> bool:
        return (self._temporary_directory / COMPILING_MARKER_NAME).exists()

    def acquire(self) -> bool:
        """Protect the worker from eviction, and return whether it is still alive."""
        with _idle_state_lock:
            self._idle_since = None
            return self.is_alive

    def release(self) -> None:
        self.limits, self._idle_since = None, time.monotonic()

    def kill(self) -> None:
        if not self._killed.is_set():
            self._killed.set()
            _live_workers.discard(self)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._group_leader.pid, signal.SIGKILL)

    def stop(self) -> None:
        """Kill the process group, close the pipes and delete the temporary directory."""
        self.kill()
        for process in (self.process, self._group_leader):
            with suppress(BrokenPipeError), process:
                pass
        shutil.rmtree(self._temporary_directory, ignore_errors=True)

    def reap_process(self) -> Outcome:
        """Stop a worker whose pipe has closed, and return the failure that describes its exit."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1)  # so that its own exit status is reported, not our SIGKILL
        stderr_tail = self._read_stderr_tail()
        self.stop()
        status = self.process.returncode
        if status == -signal.SIGTERM:
            time.sleep(2)  # a batch system may be ending the whole job, which is not the cell's failure
        return self._violation or Outcome("crashed", f"the worker {_describe_exit(status)}{stderr_tail}")

    def _read_stderr_tail(self) -> str:
        """Return the frame where faulthandler saw a crash, or else the last line of standard error."""
        with suppress(OSError), (self._temporary_directory / "stderr").open("rb") as stderr:
            stderr.seek(max(stderr.seek(0, os.SEEK_END) - 20_000, 0))
            lines = stderr.read().decode(errors="replace").strip().splitlines()
            frames = [line for line in lines if line.startswith("  File ") and " line " in line]
            is_fatal = any(line.startswith("Fatal Python error") for line in lines)
            if relevant := frames[:1] if is_fatal else lines[-1:]:
                return f": {relevant[0].strip()[-200:]}"
        return ""

    def _run_watchdog(self) -> None:
        with suppress(psutil.NoSuchProcess):
            worker, descendants, poll_count = psutil.Process(self.process.pid), [], 0
            budget_mib = _MEMORY_FRACTION * get_available_memory_mib()
            while not self._killed.wait(_POLL_INTERVAL_S) and self.process.poll() is None:
                if (limits := self.limits) is None:
                    continue
                poll_count += 1
                if poll_count % _POLLS_PER_DESCENDANT_SEARCH == 0:
                    descendants = worker.children(recursive=True)
                resident, shared = map(sum, zip(*map(_measure_memory, [worker, *descendants]), strict=True))
                self._private_bytes = resident - shared
                violation = limits.find_violation(resident) or self._enforce_budget(budget_mib)
                if violation and limits is self.limits:
                    self._violation = violation
                    break
        self.kill()  # also if the worker exited by itself, since its children may hold the pipe open

    def _enforce_budget(self, budget_mib: float) -> Outcome | None:
        """Evict idle workers above half the budget. Above the budget, fail the largest busy worker."""
        workers = list(_live_workers)
        total_mib = sum(worker._private_bytes for worker in workers) / MIB
        if total_mib <= budget_mib / 2 or self._evict_idle_worker(_MIN_IDLE_S):
            return None
        if total_mib <= budget_mib or self._evict_idle_worker(0):
            return None
        busy_sizes = [worker._private_bytes for worker in workers if worker.limits]
        if self._private_bytes < max(busy_sizes, default=0):
            return None
        advice = "; try fewer --jobs" if len(busy_sizes) > 1 else ""
        return Outcome("memory", f"the workers needed more than the {budget_mib:,.0f} MiB available{advice}")

    @staticmethod
    def _evict_idle_worker(min_idle_s: float) -> bool:
        """Kill the least recently used worker if it has been idle for `min_idle_s`, and return True if so."""
        with _idle_state_lock:
            idle = {worker: since for worker in list(_live_workers) if (since := worker._idle_since)}
            oldest = min(idle, key=idle.__getitem__, default=None)
            if oldest is None or time.monotonic() - idle[oldest] < min_idle_s:
                return False
            oldest.kill()
            return True


def _measure_memory(process: psutil.Process) -> tuple[int, int]:
    """Return the resident bytes, and the part that other processes may share, such as a mapped array."""
    try:
        memory = process.memory_info()
    except psutil.Error:
        return 0, 0
    return memory.rss, getattr(memory, "shared", 0)


def _describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    is_named = -status in signal.Signals  # most real-time signals have no name
    return f"was killed by {signal.Signals(-status).name if is_named else f'signal {-status}'}"
