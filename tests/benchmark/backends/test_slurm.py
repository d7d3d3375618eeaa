import os

import pytest
from helpers.grids import wait_until, write_grid

import tscbench
from tscbench.benchmark.backends import dask, slurm
from tscbench.benchmark.backends.slurm import JobMonitor, SlurmProfile, make_slurm_cluster

pytestmark = pytest.mark.slow

# As in SLURM, a query for one unknown job fails, and SQUEUE_PARTITION filters the output.
SQUEUE = """
[ -n "$SQUEUE_PARTITION" ] && exit
for id in $(echo "$3" | sed 's/--jobs=//; s/,/ /g'); do grep -x $id queue && exit; done
echo "slurm_load_jobs error: Invalid job id specified" >&2; exit 1
"""


@pytest.fixture
def install_sbatch(tmp_path, monkeypatch):
    """Return a function that puts fake SLURM commands on the PATH. They keep their state in `tmp_path`."""

    def install(sbatch):
        scripts = {
            "sbatch": f"[ $1 = --test-only ] && exit\n{sbatch}",
            "squeue": SQUEUE,
            "scancel": "echo $1 >> cancelled",
        }
        for name, script in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/sh\ncd {tmp_path}\n{script}\n")
            (tmp_path / name).chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(slurm, "SQUEUE_INTERVAL_S", 0)
    monkeypatch.setattr(dask, "_MONITOR_INTERVAL_S", 0.1)
    return install


@pytest.mark.parametrize(
    ("sbatch", "message"),
    [
        (
            "echo no module named dask > run/slurm/tscbench-$$.err; echo job $$",
            r"(?s)3 jobs ended before .*no module named dask",
        ),
        (
            "echo invalid account >&2; exit 1",
            "3 jobs failed in a row; sbatch refused the last: invalid account",
        ),
    ],
)
def test_run_with_failing_jobs_stops_after_three_attempts(tmp_path, install_sbatch, sbatch, message):
    install_sbatch(f"echo >> attempts; {sbatch}")
    grid = write_grid(tmp_path, "{naive: {}}", "slurm: {jobs: 1}")
    with pytest.raises(tscbench.InputError, match=message):
        tscbench.run(grid, out=tmp_path / "run", scheduler="slurm")
    assert (tmp_path / "attempts").read_text() == "\n" * 3


def test_monitor_retries_refused_job_and_keeps_renamed_pending_job(tmp_path, install_sbatch, monkeypatch):
    install_sbatch("mkdir refused 2> /dev/null && exit 1; echo $$ >> queue; echo job $$")
    monkeypatch.setenv("SQUEUE_PARTITION", "other")
    with make_slurm_cluster(SlurmProfile(directives=["--job-name=mine"]), tmp_path / "logs") as cluster:
        monitor = JobMonitor(cluster, 1, tmp_path / "logs")
        monitor.submit_jobs()

        def get_job_ids():
            monitor.resubmit_jobs()
            return [job.job_id for job in list(cluster.workers.values()) if job.job_id]

        job_ids = wait_until(get_job_ids, 30)
        names = set(cluster.worker_spec)
        assert get_job_ids() == job_ids
        assert set(cluster.worker_spec) == names
        assert (tmp_path / "queue").read_text().split() == job_ids
        assert not (tmp_path / "cancelled").exists()


def test_job_script_contains_profile_and_uses_tls(tmp_path):
    profile = SlurmProfile(
        cores=4, queue="long", gpu=True, directives=["--qos=low"], setup=["module load cuda"]
    )
    with make_slurm_cluster(profile, tmp_path) as cluster:
        assert cluster.scheduler.allowed_failures == 5
        script, address = cluster.job_script(), cluster.scheduler_address
    assert address.startswith("tls://127.0.0.1:")
    for line in ("#SBATCH -p long", "#SBATCH --cpus-per-task=4", "#SBATCH --gres=gpu:1", "module load cuda"):
        assert line in script.splitlines()
    assert "--nthreads 4" in script
    assert "--resources=GPU=1" in script
