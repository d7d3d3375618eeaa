import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing

import numpy as np
import pandas as pd
import psutil
import pytest
from helpers.grids import COMMAND, drop_costs, list_processes, wait_until, write_grid

import tscbench
from tscbench.benchmark.backends.dask import DaskBackend, make_local_cluster
from tscbench.benchmark.backends.local import LocalBackend
from tscbench.benchmark.worker.protocol import FitTask, Limits, TaskInput
from tscbench.contract.method import Method

pytestmark = pytest.mark.slow

METHODS = {
    "kmedoids": {"grid": {"distance": ["dtw"]}},
    "odd": {
        "estimator": "odd.Odd",
        "grid": [{"tag": list(range(30)), "pause": [0.05]}, {"mode": ["segfault"]}],
    },
}


@pytest.fixture(scope="module")
def local_run_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("local")
    tscbench.run(write_grid(directory, json.dumps(METHODS), odd=True), out=directory / "run")
    return directory


def assert_same_scores(local_run_directory, other):
    pd.testing.assert_frame_equal(
        *(drop_costs(pd.read_csv(run / "folds.csv")) for run in (local_run_directory / "run", other))
    )


def test_local_dask_cluster_gives_equal_scores_and_listens_on_loopback(local_run_directory, tmp_path):
    listening = set()
    with subprocess.Popen(
        [*COMMAND, "run", "--grid", local_run_directory / "grid.yaml", "--scheduler", "dask"], cwd=tmp_path
    ) as run:
        while run.poll() is None:
            sockets = psutil.net_connections("tcp")
            listening |= {s.laddr.ip for s in sockets if s.pid == run.pid and s.status == psutil.CONN_LISTEN}
            time.sleep(0.3)
    assert listening == {"127.0.0.1"}
    assert_same_scores(local_run_directory, tmp_path / "results/grid")


def test_joined_cluster_survives_worker_loss(local_run_directory, tmp_path):
    def start_dask(name, *arguments):
        (tmp_path / name).mkdir()
        network_options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *network_options]
        process = stack.enter_context(
            subprocess.Popen(command, cwd=tmp_path / name, stderr=subprocess.DEVNULL)
        )
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        scheduler_file = tmp_path / "scheduler.json"
        start_dask("scheduler", "scheduler", "--port", "0", "--scheduler-file", scheduler_file)
        text = wait_until(
            lambda: scheduler_file.exists() and scheduler_file.read_text().strip().endswith("}")
        )
        address = text and json.loads(scheduler_file.read_text())["address"]
        workers = [
            start_dask(name, "worker", address, "--nthreads", "1", "--no-nanny") for name in ("one", "two")
        ]
        arguments = ["run", "--grid", local_run_directory / "grid.yaml", "--scheduler", address]
        with subprocess.Popen([*COMMAND, *arguments], cwd=tmp_path) as run:
            # The first worker to start a worker process is the one that holds the data.
            store = tmp_path / "results/grid/store.sqlite"
            wait_until(store.exists)
            busy = wait_until(lambda: [w for w in workers if len(psutil.Process(w.pid).children()) > 1])
            wait_until(lambda before=store.stat().st_mtime_ns: store.stat().st_mtime_ns != before)  # noqa: B008
            assert run.poll() is None
            busy[0].kill()
        wait_until(lambda: len(list_processes(tmp_path / "one") + list_processes(tmp_path / "two")) == 1, 30)
    assert_same_scores(local_run_directory, tmp_path / "results/grid")


@pytest.fixture
def fake_gpu(tmp_path, monkeypatch):
    """Workers import this instead of PyTorch. Its driver is too old for the device called "old"."""
    (tmp_path / "torch.py").write_text(
        "import os\n"
        "class OutOfMemoryError(RuntimeError): pass\n"
        "class cuda:\n"
        "    def reset_peak_memory_stats(): pass\n"
        "    def memory_allocated(): return 2**20\n"
        "    def max_memory_allocated(): return 4 * 2**20\n"
        "    def init():\n"
        "        if os.environ['CUDA_VISIBLE_DEVICES'] == 'old': raise RuntimeError('Too old a driver')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)


def run_gpu_tasks(backend, *failure_flags):
    class DeviceRecorder:
        def __init__(self, fails):
            self.fails = fails

        def fit(self, X):
            import time

            import torch

            if self.fails:
                raise torch.OutOfMemoryError("CUDA out of memory")
            start = time.time()
            time.sleep(0.1)
            self.labels_ = np.zeros(len(X))
            device = os.environ.get("CUDA_VISIBLE_DEVICES")
            self.details_ = {"device": device, "pid": os.getpid(), "span": [start, time.time()]}

    rows, data = np.arange(3), TaskInput("data", np.ones((3, 1, 4)))
    method = Method("net", "deep", "", DeviceRecorder, extra="deep")
    with closing(backend):
        tasks = [
            FitTask(method, "fast", {"fails": fails}, 2, 0, rows, rows, device="cuda")
            for fails in failure_flags
        ]
        return [future.result()[0] for future in [backend.submit(task, data, Limits()) for task in tasks]]


def test_dask_backend_sends_gpu_tasks_to_gpu_worker(fake_gpu):
    outcomes = run_gpu_tasks(DaskBackend(make_local_cluster(3, ["7"])), *[False] * 9)
    assert {outcome.details["device"] for outcome in outcomes} == {"7"}
    assert {outcome.details["peak_gpu_mib"] for outcome in outcomes} == {3}


def test_local_gpu_runs_serially_and_replaces_failed_worker(fake_gpu):
    *before, failed, after = run_gpu_tasks(LocalBackend(3, ["7"]), False, False, False, True, False)
    timestamps = [timestamp for outcome in before for timestamp in outcome.details["span"]]
    assert timestamps == sorted(timestamps)
    assert failed.status == "memory"
    assert after.details["device"] == "7"
    assert after.details["pid"] not in {outcome.details["pid"] for outcome in before}


def test_unusable_gpu_fails_without_cpu_fallback(fake_gpu):
    (outcome,) = run_gpu_tasks(LocalBackend(1, ["old"]), False)
    assert outcome.status == "error"
    assert "Too old a driver" in outcome.error


def test_tls_address_without_certificate_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tls://127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(tscbench.InputError, match=r"no TLS certificate .*distributed.comm.tls.ca-file"):
            DaskBackend(address)
