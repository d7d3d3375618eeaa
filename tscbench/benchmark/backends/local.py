"""The interface of a back end, and the back end for this machine."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Protocol

from tscbench.benchmark.worker.protocol import Limits, Result, Task, TaskInput
from tscbench.benchmark.worker.supervisor import WorkerPool


class Backend(Protocol):
    @property
    def n_workers(self) -> int: ...

    def submit(self, task: Task, data: TaskInput, limits: Limits) -> Future[list[Result]]: ...

    def is_compiling(self) -> bool:
        """Return whether a worker on this machine is compiling a kernel."""

    def close(self) -> None:
        """Stop immediately, cancelling the tasks that are still running."""


class LocalBackend:
    """Runs up to `n_workers` tasks at a time.

    `devices` are GPUs, as CUDA_VISIBLE_DEVICES names them. Each entry takes one fit at a time.
    """

    def __init__(self, n_workers: int, devices: Sequence[str] = ()) -> None:
        self.n_workers = n_workers
        self.cpu_pool = WorkerPool()
        self._task_slots = threading.Semaphore(n_workers)
        self._cpu_threads = ThreadPoolExecutor(n_workers)
        self._gpu_pools = [WorkerPool({"CUDA_VISIBLE_DEVICES": device}) for device in devices] or [
            WorkerPool()
        ]
        self._gpu_threads = ThreadPoolExecutor(len(self._gpu_pools))
        self._free_gpu_pools: SimpleQueue[WorkerPool] = SimpleQueue()
        for pool in self._gpu_pools:
            self._free_gpu_pools.put(pool)

    def submit(self, task: Task, data: TaskInput, limits: Limits) -> Future[list[Result]]:
        if task.device == "cuda":
            return self._gpu_threads.submit(self._run_on_gpu, task, data, limits)
        return self._cpu_threads.submit(self._run_in_pool, self.cpu_pool, task, data, limits)

    def is_compiling(self) -> bool:
        return any(pool.is_compiling() for pool in (self.cpu_pool, *self._gpu_pools))

    def close(self) -> None:
        for threads in (self._cpu_threads, self._gpu_threads):
            threads.shutdown(wait=False, cancel_futures=True)
        for pool in (self.cpu_pool, *self._gpu_pools):
            pool.close()
        for threads in (self._cpu_threads, self._gpu_threads):
            threads.shutdown()

    def _run_in_pool(self, pool: WorkerPool, task: Task, data: TaskInput, limits: Limits) -> list[Result]:
        with self._task_slots:
            return pool.run_task(task, data, limits)

    def _run_on_gpu(self, task: Task, data: TaskInput, limits: Limits) -> list[Result]:
        pool = self._free_gpu_pools.get()
        try:
            return self._run_in_pool(pool, task, data, limits)
        finally:
            self._free_gpu_pools.put(pool)
