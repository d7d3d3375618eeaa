"""Validation of `--scheduler`, and construction of its back end."""

import os
import shutil
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from tscbench.benchmark.backends.local import Backend, LocalBackend
from tscbench.benchmark.backends.slurm import JobMonitor, SlurmProfile, make_slurm_cluster
from tscbench.benchmark.worker.supervisor import WorkerPool
from tscbench.errors import InputError, suggest
from tscbench.utils.extras import check_extra
from tscbench.utils.hardware import Hardware

_SCHEDULER_NAMES = ("local", "dask", "slurm")


@dataclass(frozen=True)
class Scheduler:
    """Where a run's tasks execute. `worker_pool` validates users' methods on this machine during planning."""

    name: str  # one of _SCHEDULER_NAMES, or the address of a Dask scheduler
    jobs: int
    profile: SlurmProfile | None
    worker_pool: WorkerPool = field(default_factory=WorkerPool, init=False, repr=False)

    def __post_init__(self) -> None:
        if os.name == "nt":
            raise InputError("workers need Linux or macOS; on Windows, run tscbench inside WSL")
        if self.name not in _SCHEDULER_NAMES and not self.name.startswith(("tcp://", "tls://")):
            advice = suggest(self.name, [*_SCHEDULER_NAMES, "tcp://HOST:PORT"])
            raise InputError(f"unknown scheduler '{self.name}'; {advice}")
        if self.name != "local":
            check_extra("cluster", f"--scheduler {self.name}")
        if self.name == "slurm" and self.profile is None:
            raise InputError(
                "--scheduler slurm needs a profile in the grid file, such as slurm: {jobs: 4, cores: 8}"
            )
        if self.name == "slurm" and not shutil.which("sbatch"):
            raise InputError("--scheduler slurm needs sbatch on the PATH; run it on the cluster's login node")

    @cached_property
    def hardware(self) -> Hardware:
        """The networks' device and precision. Remote processors are unknown, so they get float32."""
        if self.name in ("local", "dask"):
            return Hardware.detect(bool(list_gpu_devices()))
        return Hardware("cuda" if self._has_remote_gpu() else "cpu")

    def open_backend(self, run_directory: Path, uses_gpu: bool) -> Backend:
        devices = list_gpu_devices() if uses_gpu and self.name in ("local", "dask") else []
        if self.name == "local":
            backend = LocalBackend(self.jobs, devices)
            backend.cpu_pool.take_idle_workers(self.worker_pool)
            return backend
        from tscbench.benchmark.backends.dask import DaskBackend, make_local_cluster

        self.worker_pool.stop_idle_workers()
        if self.name == "dask":
            return DaskBackend(make_local_cluster(self.jobs, devices))
        if self.name != "slurm" or self.profile is None:
            return DaskBackend(self.name)
        cluster = make_slurm_cluster(self.profile, run_directory / "slurm")
        monitor = JobMonitor(cluster, self.profile.jobs, run_directory / "slurm")
        try:
            monitor.submit_jobs()
        except InputError:
            cluster.close()
            raise
        return DaskBackend(cluster, self.profile.jobs * self.profile.cores, monitor.resubmit_jobs)

    def _has_remote_gpu(self) -> bool:
        if self.name == "slurm":
            return bool(self.profile and self.profile.gpu)
        from tscbench.benchmark.backends.dask import DaskBackend

        with closing(DaskBackend(self.name)) as backend:
            return backend.has_gpu()


@cache
def list_gpu_devices() -> list[str]:
    """Return this machine's usable GPUs, as CUDA_VISIBLE_DEVICES names them."""
    import torch

    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return (visible.split(",") if visible else [str(index) for index in range(count)])[:count]
