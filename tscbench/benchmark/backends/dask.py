"""The Dask back end. Each Dask worker supervises the same worker processes as a local run does."""

import threading
import uuid
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import Any
from weakref import WeakKeyDictionary

import dask
import distributed

from tscbench.benchmark.worker.protocol import FitTask, Limits, Result, Task, TaskInput
from tscbench.benchmark.worker.supervisor import WorkerPool
from tscbench.errors import InputError
from tscbench.results.outcome import Outcome

GPU_RESOURCE = "GPU"  # declared by a worker that has its own device
LOOPBACK = "127.0.0.1"
# Dask counts a worker's death against its tasks, even if the cause was the job's walltime.
SCHEDULER_OPTIONS = {"allowed_failures": 5, "dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
_DASK_CONFIG = {"distributed.admin.large-graph-warning-threshold": "1TB"}
_CONNECT_TIMEOUT_S = 10
_MONITOR_INTERVAL_S = 2
_TLS_SETTINGS = (
    "distributed.comm.tls.ca-file, distributed.comm.tls.client.cert and distributed.comm.tls.client.key"
)


class DaskBackend:
    """Runs tasks on `cluster`: a Dask cluster that this back end then owns, or a scheduler's address.

    `maintain_workers` is called every few seconds. If it raises `InputError`, the run stops with that error.
    """

    def __init__(
        self, cluster: Any, expected_worker_count: int = 1, maintain_workers: Callable[[], object] = bool
    ) -> None:
        self._run_id = uuid.uuid4().hex
        self._expected_worker_count, self._maintain_workers = expected_worker_count, maintain_workers
        self._failure: InputError | None = None
        self._input_futures: WeakKeyDictionary[TaskInput, Any] = WeakKeyDictionary()
        self._task_futures: set[Any] = set()
        with ExitStack() as cleanup:
            cleanup.enter_context(dask.config.set(_DASK_CONFIG))
            if not isinstance(cluster, str):
                cleanup.callback(cluster.close)
            self._client = cleanup.enter_context(_connect_client(cluster))
            self._update_worker_count()
            self._stopped = threading.Event()
            threading.Thread(target=self._monitor_workers, daemon=True).start()
            self._cleanup = cleanup.pop_all()

    def submit(self, task: Task, data: TaskInput, limits: Limits) -> Future[list[Result]]:
        if self._failure:
            raise self._failure
        if data not in self._input_futures:
            # Unlike scattered data, a task's result is recomputed if its worker dies.
            key = f"input-{uuid.uuid4().hex}"
            self._input_futures[data] = self._client.submit(_return_input, data, key=key)
        name = task.method.name if isinstance(task, FitTask) else "precompute"
        remote = self._client.submit(
            _RemoteCall(self._run_id, task, limits),
            self._input_futures[data],
            key=f"{name}-{uuid.uuid4().hex}",
            resources={GPU_RESOURCE: 1} if task.device == "cuda" else None,
        )
        self._task_futures.add(remote)
        local: Future[list[Result]] = Future()
        remote.add_done_callback(lambda _: self._forward_result(remote, local, task))
        return local

    def close(self) -> None:
        self._stopped.set()
        if self._client.status == "running":
            with suppress(OSError):
                self._client.cancel(list(self._task_futures))
                self._client.run(_close_pool, self._run_id, on_error="ignore")
        self._cleanup.close()

    def is_compiling(self) -> bool:
        return False

    def has_gpu(self) -> bool:
        """Wait for the first worker, and return whether any worker declares a GPU."""
        self._client.wait_for_workers(1)
        return any(GPU_RESOURCE in worker["resources"] for worker in self._list_workers())

    def _forward_result(self, remote: Any, local: Future[list[Result]], task: Task) -> None:
        try:
            local.set_result(remote.result())
        except distributed.KilledWorker:
            crash = Outcome("crashed", "every Dask worker that ran this task died")
            local.set_result([crash] * task.result_count)
        except BaseException as error:
            cause = f"{type(error).__name__}: {error}"
            failure = InputError(f"the Dask cluster failed ({cause}); finished cells are kept")
            local.set_exception(self._failure or failure)
        self._task_futures.discard(remote)

    def _list_workers(self) -> list[dict[str, Any]]:
        return list(self._client.scheduler_info(n_workers=-1).get("workers", {}).values())

    def _update_worker_count(self) -> None:
        thread_count = sum(worker["nthreads"] for worker in self._list_workers())
        self.n_workers = max(thread_count, self._expected_worker_count)

    def _monitor_workers(self) -> None:
        while not self._stopped.wait(_MONITOR_INTERVAL_S):
            with suppress(Exception):  # if the scheduler is lost, the tasks themselves fail
                self._update_worker_count()
                try:
                    self._maintain_workers()
                except InputError as error:
                    self._failure = error
                    self._client.cancel(list(self._task_futures))


def _connect_client(cluster: Any) -> Any:
    is_tls = isinstance(cluster, str) and cluster.startswith("tls://")
    advice = f"; a tls:// address needs {_TLS_SETTINGS} in Dask's configuration" if is_tls else ""
    try:
        if is_tls and distributed.Security().get_connection_args("client")["ssl_context"] is None:
            raise ValueError("no TLS certificate is configured")
        return distributed.Client(cluster, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:  # RuntimeError: require-encryption forbids tcp://
        raise InputError(f"cannot reach a Dask scheduler at {cluster}: {error}{advice}") from None


def make_local_cluster(n_workers: int, devices: list[str]) -> Any:
    """Start Dask workers in this process, and give each of the first ones a GPU from `devices`."""
    network = {"host": LOOPBACK, "protocol": "tcp", "dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    options = network | {"nthreads": 1, "memory_limit": 0}
    workers = {
        index: {
            "cls": distributed.Worker,
            "options": options | {"resources": {GPU_RESOURCE: 1} if index < len(devices) else {}},
        }
        for index in range(n_workers)
    }
    with warnings.catch_warnings(action="ignore"):
        scheduler = {"cls": distributed.Scheduler, "options": network | SCHEDULER_OPTIONS | {"port": 0}}
        cluster = distributed.SpecCluster(workers, scheduler, silence_logs="error")
    for index, device in enumerate(devices[:n_workers]):
        cluster.workers[index].tscbench_environment = {"CUDA_VISIBLE_DEVICES": device}
    return cluster


def _return_input(data: TaskInput) -> TaskInput:
    return data


class _RemoteCall:
    """An opaque callable, because Dask would otherwise traverse and rebuild the task's dataclasses."""

    def __init__(self, run_id: str, task: Task, limits: Limits) -> None:
        self.run_id, self.task, self.limits = run_id, task, limits

    def __call__(self, data: TaskInput) -> list[Result]:
        worker = distributed.get_worker()
        state = worker.state.tasks[worker.get_current_task()]
        pools = vars(worker).setdefault("tscbench_pools", {})
        pool = pools.setdefault(self.run_id, WorkerPool(getattr(worker, "tscbench_environment", None)))
        return pool.run_task(self.task, data, self.limits, is_cancelled=lambda: state.state == "cancelled")


def _close_pool(run_id: str, dask_worker: Any) -> None:
    if pool := getattr(dask_worker, "tscbench_pools", {}).pop(run_id, None):
        pool.close()
