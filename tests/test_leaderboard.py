"""The shipped leaderboard against a fresh run, on a dataset that aeon bundles."""

from pathlib import Path

import pandas as pd
import pytest

import tscbench
from tscbench.reporting.loading.external import LEADERBOARD_DIRECTORY

METRICS = ["ari", "ami", "nmi", "rand", "accuracy"]


@pytest.fixture(scope="module")
def shipped_scores():
    return pd.read_csv(
        LEADERBOARD_DIRECTORY / "ucr.csv", index_col=["protocol", "dataset", "method"]
    ).sort_index()


@pytest.mark.slow
def test_shipped_scores_match_a_fresh_run(shipped_scores, tmp_path):
    # auto is left out because its labels can depend on the processor's rounding.
    grid = {"extends": "ucr", "datasets": [{"name": "ItalyPowerDemand"}], "methods": {"auto": None}}
    actual = tscbench.run(grid, out=tmp_path, jobs=1).set_index("method")[METRICS]
    expected = shipped_scores.loc["train-test-znorm", "ItalyPowerDemand"].loc[actual.index]
    pd.testing.assert_frame_equal(actual, expected, rtol=0, atol=1e-9)


def test_shipped_scores_omit_failed_cells(shipped_scores):
    failures = pd.read_csv(Path(__file__).parents[1] / "results" / "archive" / "failures.csv")
    failed_keys = pd.MultiIndex.from_frame(failures[shipped_scores.index.names])
    assert not failed_keys.isin(shipped_scores.index).any()
    assert shipped_scores.notna().all(axis=None)
