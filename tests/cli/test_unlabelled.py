import signal
import subprocess

import numpy as np
import pandas as pd
import pytest
from helpers.grids import COMMAND, save_waves
from typer.testing import CliRunner

from tscbench.cli import app
from tscbench.errors import InputError


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def invoke_command(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def test_cluster_passes_params_and_assign_and_restores_signal_handlers():
    X, y = save_waves("waves.npz", noise=0.1)
    np.save("scaled.npy", X * np.repeat([1, 1000], 12)[:, None, None])
    handler = signal.getsignal(signal.SIGINT)
    result = invoke_command(
        "cluster scaled.npy --k 2 --method kmedoids --param distance=dtw --param window=0.1 "
        "--assign waves.npz"
    )
    assert "--no-normalise keeps their sizes" in result.output
    assert pd.read_csv("clusters/assigned.csv")["cluster"].tolist() == y.tolist()
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.parametrize(
    ("param", "message"), [("dtw", "takes KEY=VALUE"), ("window={", "cannot read"), ("n_init=0", "n_init")]
)
def test_cluster_rejects_an_invalid_param(param, message):
    with pytest.raises(InputError, match=message):
        invoke_command(f"cluster unread.csv --method kmedoids --param {param}")


def test_cluster_suggests_a_flag_that_resolves_the_error():
    X, y = save_waves("waves.npz", noise=0.1)
    X[3, 0, 5] = np.nan
    np.save("waves.npy", X)
    with pytest.raises(InputError, match="--missing interpolate"):
        invoke_command("cluster waves.npy")
    invoke_command("cluster waves.npy --missing interpolate --k 2")
    assert pd.read_csv("clusters/labels.csv")["cluster"].tolist() == y.tolist()


@pytest.mark.parametrize("command", ["cluster", "anomalies"])
def test_help_lists_the_reading_options(command):
    words = invoke_command(f"{command} --help").output.split()
    expected = "--time --time-format --timezone --group --interleaved-channels --difference --outliers"
    assert set(expected.split()) <= set(words)


@pytest.mark.slow
def test_cluster_on_long_series_prints_an_estimate_and_stops_on_sigint(tmp_path):
    np.save("long.npy", np.random.default_rng(0).normal(size=(20, 100_000)))
    arguments = [*COMMAND, "cluster", "long.npy", "--method", "kmedoids"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "20 series of 100,000 points will take about" in process.stderr.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=5) == -signal.SIGINT
        finally:
            process.kill()
    assert not (tmp_path / "clusters").exists()


def test_anomalies_flags_a_constant_series():
    save_waves("normal.npz", n=100, noise=0.1)
    X, _ = save_waves("new.npz", seed=1, noise=0.1)
    X[7] = 3.0
    np.save("new.npy", X)
    invoke_command("anomalies normal.npz new.npy --types 1")
    scores = pd.read_csv("anomalies/scores.csv")
    assert scores["anomalous"][7]
    assert scores["anomalous"].sum() < 8
