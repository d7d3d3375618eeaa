"""The commands, run as subprocesses."""

import pandas as pd
import pytest
from helpers.grids import run_command

from tscbench.registry import BUILT_IN_METHODS


@pytest.mark.slow
def test_generate_run_and_report_work_with_defaults(tmp_path):
    (tmp_path / "tiny.yaml").write_text("params: {noise: 0.5, length: 64, size: 30}\ngrid: {classes: [2, 3]}")
    run_command(tmp_path, "generate", "--suite", "tiny.yaml", check=True)
    assert "120 ok" in run_command(tmp_path, "run", "--grid", "grid.yaml", check=True).stdout
    assert run_command(tmp_path, "report", check=True).stdout.endswith("results/starter/report/index.html\n")
    summary = pd.read_csv(tmp_path / "results/starter/report/summary.csv").set_index("method")
    assert set(summary.index) == {"kmeans", "kmedoids", "catch22", "tsfresh"}
    assert summary.loc["kmeans", "ari"] > 0.9

    (tmp_path / "grid.yaml").write_text("mine")
    run_command(tmp_path, "generate", "--suite", "tiny.yaml", check=True)
    assert (tmp_path / "grid.yaml").read_text() == "mine"


def test_methods_lists_every_built_in_method(tmp_path):
    listing = run_command(tmp_path, "methods", check=True).stdout
    assert [line.split()[0] for line in listing.splitlines() if line[:1].isalpha()] == list(BUILT_IN_METHODS)
    assert "distance='msm'" in listing


def test_input_error_exits_with_status_2_and_no_traceback(tmp_path):
    process = run_command(tmp_path, "methods", "kmedoid")
    assert process.returncode == 2
    assert process.stderr == "error: unknown method 'kmedoid'; did you mean 'kmedoids'?\n"
