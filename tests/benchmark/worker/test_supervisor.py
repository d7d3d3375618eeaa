import json
import os
import random
import resource
import signal
import subprocess
import time
from contextlib import closing

import pandas as pd
import psutil
import pytest
from helpers.grids import COMMAND, drop_costs, list_processes, run_command, save_waves, wait_until, write_grid

import tscbench
from tscbench.benchmark.worker import process
from tscbench.benchmark.worker.memory import SampledPeakMeter
from tscbench.benchmark.worker.supervisor import WorkerPool
from tscbench.plugins.snapshot import SourceSnapshot

pytestmark = pytest.mark.slow

EXPECTED_FAILURES = {
    "segfault": ("crashed", "SIGSEGV"),
    "hang": ("timeout", "limit of 3 s"),
    "exit": ("crashed", "sys.exit(3)"),
    "vanish": ("crashed", "status 4"),
    "throw": ("error", "KeyError: 'oops' (odd.py:"),
    "short": ("error", "invalid labels"),
    "gaps": ("error", "invalid labels"),
    "runaway": ("memory", "limit of 250 MiB"),
}


def make_faulty_methods(**grid):
    return json.dumps({"odd": {"estimator": "odd.py:Odd", "grid": grid}})


def read_folds_with_mode(directory):
    folds = pd.read_csv(directory / "results/grid/folds.csv")
    return folds.assign(mode=[json.loads(config)["mode"] for config in folds["config"]])


def test_run_with_faulty_method_fails_only_the_affected_cells(tmp_path):
    modes = [*EXPECTED_FAILURES, "noise", "spike"]
    write_grid(tmp_path, make_faulty_methods(mode=modes), "limits: {timeout: 3, memory_mib: 250}", odd=True)
    result = run_command(tmp_path, "run")
    assert result.returncode == 1
    assert result.stderr == ""
    assert "chatter" not in result.stdout
    folds = read_folds_with_mode(tmp_path)
    failed = folds[folds["status"] != "ok"]
    assert len(folds) == 20
    assert failed["mode"].tolist() == list(EXPECTED_FAILURES)
    for row in failed.itertuples():
        status, message = EXPECTED_FAILURES[row.mode]
        assert row.status == status
        assert message in row.error
    assert folds.query("mode == 'spike'")["peak_mib"].max() == pytest.approx(200, rel=0.1)

    assert "0 to compute" in run_command(tmp_path, "run").stdout
    assert " 3 to compute" in run_command(tmp_path, "run", "--retry", "error").stdout
    wait_until(lambda: not list_processes(tmp_path))


def test_memory_spike_in_warm_worker_is_measured_and_limited(tmp_path):
    grid = write_grid(
        tmp_path, make_faulty_methods(mode=["spike"], tag=[1, 2, 3]), "limits: {memory_mib: 190}", odd=True
    )
    assert tscbench.run(grid, out=tmp_path / "run", jobs=1)["status"].value_counts()["memory"] == 3
    # Raising the limit is enough to run those cells again.
    grid = write_grid(
        tmp_path, make_faulty_methods(mode=["spike"], tag=[1, 2, 3]), "limits: {memory_mib: 400}"
    )
    peaks = sorted(tscbench.run(grid, out=tmp_path / "run", jobs=1)["peak_mib"])
    assert peaks == pytest.approx([0, 0, 0, 200, 200, 200], abs=20)


def test_watchdog_enforces_total_memory_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "get_available_memory_mib", lambda: 500)
    folds = tscbench.run(
        write_grid(tmp_path, make_faulty_methods(mode=["runaway"]), odd=True), out=tmp_path / "run", jobs=1
    )
    assert sorted(folds["status"]) == ["memory", "ok"]
    assert "more than the 400 MiB" in "".join(folds["error"])


def test_sampled_peak_meter_measures_live_allocation():
    meter = SampledPeakMeter()
    allocation = b"x" * 100 * 2**20
    assert meter.get_peak_mib() == pytest.approx(len(allocation) / 2**20, rel=0.2)


def test_timeout_applies_to_precomputation(tmp_path):
    save_waves(tmp_path / "waves.npz", n=40, length=20_000)
    grid = write_grid(tmp_path, "{kmedoids: {grid: {distance: [msm, euclidean]}}}", "limits: {timeout: 1}")
    folds = tscbench.run(grid, out=tmp_path / "run")
    assert folds["status"].tolist() == ["timeout", "timeout", "ok", "ok"]
    assert folds["error"][0].startswith("shared stage:")


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGKILL])
def test_stopped_run_leaves_no_process(tmp_path, stop_signal):
    write_grid(tmp_path, make_faulty_methods(mode=["hang", "spawn"]), odd=True)
    with subprocess.Popen(
        [*COMMAND, "run", "--jobs", "2"], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            wait_until(lambda: any(p.info["cmdline"] == ["sleep", "600"] for p in list_processes(tmp_path)))
            run.send_signal(stop_signal)
            stderr = run.communicate(timeout=30)[1]
        finally:
            run.kill()
    wait_until(lambda: not list_processes(tmp_path), 30)
    if stop_signal == signal.SIGINT:
        assert run.returncode == 130
        assert "to resume, run: tscbench run --jobs 2" in stderr


def test_run_killed_at_random_times_resumes_with_equal_scores(tmp_path):
    methods = json.loads(make_faulty_methods(tag=list(range(120)), pause=[0.03])) | {
        "kmedoids": {"grid": {"distance": ["dtw"]}}
    }
    write_grid(tmp_path, json.dumps(methods), odd=True)
    store, rng, interrupted_count = tmp_path / "results/grid/store.sqlite", random.Random(0), 0

    def get_store_mtime():
        return store.stat().st_mtime_ns if store.exists() else 0

    for write_count in range(4):
        with subprocess.Popen([*COMMAND, "run", "--jobs", "2"], cwd=tmp_path, stdout=subprocess.PIPE) as run:
            # The kill comes at any time from the end of validation to the middle of the fits.
            run.stdout.readline()
            for _ in range(write_count):
                mtime = get_store_mtime()
                wait_until(lambda mtime=mtime: get_store_mtime() != mtime or run.poll() is not None)
            time.sleep(rng.uniform(0, 0.03))
            interrupted_count += run.poll() is None
            run.kill()
        wait_until(lambda: not list_processes(tmp_path), 30)
    assert interrupted_count >= 3
    run_command(tmp_path, "run", check=True)
    tscbench.run(tmp_path / "grid.yaml", out=tmp_path / "unbroken", jobs=1)
    resumed, uninterrupted = (
        pd.read_csv(tmp_path / run / "folds.csv") for run in ("results/grid", "unbroken")
    )
    assert len(resumed) == 242
    pd.testing.assert_frame_equal(drop_costs(resumed), drop_costs(uninterrupted))


def test_run_on_full_disk_reports_error_and_resumes(tmp_path):
    write_grid(tmp_path, make_faulty_methods(tag=list(range(300))), odd=True)

    def cap_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    result = run_command(tmp_path, "run", preexec_fn=cap_file_size)
    assert result.returncode == 2
    (message,) = result.stderr.splitlines()
    assert "store.sqlite" in message
    assert "600 ok" in run_command(tmp_path, "run", check=True).stdout


def test_pool_reports_unnamed_signal_and_evicts_idle_workers(tmp_path, monkeypatch):
    first, second = (SourceSnapshot(name, tmp_path, tmp_path, (), {}, frozenset()) for name in "ab")
    monkeypatch.setattr(process, "get_available_memory_mib", lambda: 1e6)
    with closing(WorkerPool()) as pool:
        first_pid = pool.call_function(first, os.getpid)
        assert pool.call_function(first, os.getpid) == first_pid
        # With half the budget exceeded, the idle worker goes and the busy one stays.
        memory = psutil.Process(first_pid).memory_info()
        private_mib = (memory.rss - getattr(memory, "shared", 0)) / 2**20
        monkeypatch.setattr(process, "_MEMORY_FRACTION", 2.5 * private_mib / 1e6)
        monkeypatch.setattr(process, "_MIN_IDLE_S", 0)
        second_pid = pool.call_function(second, os.getpid)
        assert second_pid != first_pid
        wait_until(lambda: psutil.Process(first_pid).status() == psutil.STATUS_ZOMBIE, 10)
        if hasattr(signal, "SIGRTMIN"):
            with pytest.raises(tscbench.InputError, match="the worker was killed by signal 40"):
                pool.call_function(second, os.kill, second_pid, 40)
