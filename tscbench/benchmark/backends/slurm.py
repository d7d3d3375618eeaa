"""The `slurm` section of a grid file, and the dask-jobqueue cluster that it describes."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated, Any

import psutil
from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from tscbench.errors import InputError, suggest

_JOB_NAME = "tscbench"
_MAX_FAILURES_PER_JOB = 3  # consecutive
SQUEUE_INTERVAL_S = 10

# These values are written to #SBATCH lines, which have no reliable quoting.
SbatchValue = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.,:@+-]+$")]
SbatchOption = Annotated[str, Field(pattern=r"^--?[A-Za-z][^\x00-\x1f]*$")]


class SlurmProfile(BaseModel):
    """The resources of each job, and the number of jobs to keep in the queue."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    jobs: int = Field(1, ge=1, le=10_000)
    cores: PositiveInt = 1  # per job
    memory: str = Field("4GB", pattern=r"^[0-9.]+ ?[KMGT]i?B$")  # per job
    walltime: str = Field("04:00:00", pattern=r"^([0-9]+-)?[0-9]+(:[0-9]{2}){0,2}$")
    queue: SbatchValue | None = None
    account: SbatchValue | None = None
    gpu: bool = False  # one device per job
    interface: SbatchValue | None = (
        None  # the network on which compute nodes reach the coordinator; default loopback
    )
    directives: list[SbatchOption] = []  # further sbatch options
    setup: list[str] = []  # shell commands that a job runs first, such as `module load`


def make_slurm_cluster(profile: SlurmProfile, log_directory: Path) -> Any:
    """Return a cluster with no jobs yet. Logs and temporary TLS keys are written to `log_directory`."""
    from dask_jobqueue import SLURMCluster

    from tscbench.benchmark.backends.dask import GPU_RESOURCE, LOOPBACK, SCHEDULER_OPTIONS

    host = _get_interface_address(profile.interface) if profile.interface else LOOPBACK
    log_directory = log_directory.resolve()
    # dask-jobqueue writes this path into the job script unquoted.
    if shlex.quote(str(log_directory)) != str(log_directory):
        raise InputError(
            f"{log_directory}: a SLURM run needs a path without spaces or shell characters; "
            "choose another --out"
        )
    log_directory.mkdir(exist_ok=True)
    directives, worker_options = list(profile.directives), [f"--dashboard-address={LOOPBACK}:0"]
    if profile.gpu:
        directives.append("--gres=gpu:1")
        worker_options.append(f"--resources={GPU_RESOURCE}=1")
    if profile.interface is None:
        worker_options.append(f"--host={LOOPBACK}")
    return SLURMCluster(
        job_cls=_make_job_class(),
        job_name=_JOB_NAME,
        cores=profile.cores,
        processes=1,
        nanny=False,
        memory=profile.memory,
        walltime=profile.walltime,
        queue=profile.queue,
        account=profile.account,
        # With exec the worker is the job's own process, so SLURM kills it even if it hangs while closing.
        python=f"exec {shlex.quote(sys.executable)}",
        job_extra_directives=directives,
        job_script_prologue=profile.setup,
        worker_extra_args=worker_options,
        log_directory=str(log_directory),
        # Anyone who can reach an unauthenticated Dask scheduler can run code as its owner.
        security=True,
        shared_temp_directory=str(log_directory),
        scheduler_options=SCHEDULER_OPTIONS | {"host": host},
    )


def _make_job_class() -> Any:
    from dask_jobqueue.slurm import SLURMJob
    from distributed import Status

    class Job(SLURMJob):
        """Records a failure of sbatch, which Dask would only log as a traceback and never retry."""

        submit_error = ""

        async def start(self) -> None:
            try:
                await super().start()
            except (RuntimeError, ValueError, OSError) as error:
                self.submit_error = " ".join(str(error).rpartition("stderr:")[2].split()) or "no message"
                self.status = Status.running  # Dask asserts this

        async def close(self) -> None:
            await super().close()
            self.status = Status.closed  # Dask asserts this too, but dask-jobqueue does not set it

    return Job


class JobMonitor:
    """Keeps `job_count` jobs queued or running, since dask-jobqueue does not notice one that has ended."""

    def __init__(self, cluster: Any, job_count: int, log_directory: Path) -> None:
        self._cluster, self._job_count, self._log_directory = cluster, job_count, log_directory
        self._ever_connected: set[str] = set()
        self._failed_jobs: list[Any] = []  # since a worker last connected
        self._next_poll_time = 0.0

    def submit_jobs(self) -> None:
        dry_run = subprocess.run(
            ["sbatch", "--test-only"], input=self._cluster.job_script(), capture_output=True, text=True
        )
        if dry_run.returncode:
            raise InputError(f"slurm: the job was refused: {' '.join(dry_run.stderr.split())}")
        self._cluster.scale(jobs=self._job_count)

    def resubmit_jobs(self) -> None:
        """Replace the jobs that ended or were refused. Raise `InputError` if all of them keep failing."""
        connected = {str(worker.name) for worker in list(self._cluster.scheduler.workers.values())}
        if connected - self._ever_connected:
            self._ever_connected |= connected
            self._failed_jobs.clear()
        if len(connected) >= self._job_count or time.monotonic() < self._next_poll_time:
            return
        self._next_poll_time = time.monotonic() + SQUEUE_INTERVAL_S
        specs = self._cluster.worker_spec
        absent = {
            name: job for name, job in list(self._cluster.workers.items()) if name in specs.keys() - connected
        }
        queued_ids = _list_queued_jobs([job.job_id for job in absent.values() if job.job_id])
        if queued_ids is None:
            return
        is_any_alive = bool(connected or queued_ids)
        for name, job in absent.items():
            if job.job_id in queued_ids:
                continue
            # A limit on queued jobs may refuse some while the others work. Those are retried without limit.
            if name not in self._ever_connected and (job.job_id or not is_any_alive):
                self._failed_jobs.append(job)
            specs.update(self._cluster.new_worker_spec())  # before the deletion, so that it gets a new name
            del specs[name]
        if len(self._failed_jobs) < _MAX_FAILURES_PER_JOB * self._job_count:
            self._cluster.scale(jobs=self._job_count)
        elif not is_any_alive:
            raise InputError(self._describe_failure())

    def _describe_failure(self) -> str:
        job, count = self._failed_jobs[-1], len(self._failed_jobs)
        if job.submit_error:
            return f"slurm: {count} jobs failed in a row; sbatch refused the last: {job.submit_error}"
        log = self._log_directory / f"{_JOB_NAME}-{job.job_id}.err"
        tail = log.read_text(errors="replace").strip().splitlines()[-10:] if log.is_file() else []
        evidence = "\n".join([f"{log} ends:", *tail]) if tail else f"{log} is missing or empty"
        return f"slurm: {count} jobs ended before their worker connected; {evidence}"


def _list_queued_jobs(job_ids: list[str]) -> set[str] | None:
    """Return those of `job_ids` that are pending or running, or None if the controller does not answer."""
    if not job_ids:
        return set()
    # Variables such as SQUEUE_STATES and SQUEUE_PARTITION would filter healthy jobs out.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    command = ["squeue", "--noheader", "--format=%i", f"--jobs={','.join(job_ids)}"]
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    if result.returncode and "Invalid job id" not in result.stderr:  # the reply for a single purged job
        return None
    return set(result.stdout.split())


def _get_interface_address(interface: str) -> str:
    from distributed.utils import get_ip_interface

    if interface not in (known := psutil.net_if_addrs()):
        raise InputError(f"slurm.interface: this machine has no '{interface}'; {suggest(interface, known)}")
    return get_ip_interface(interface)
