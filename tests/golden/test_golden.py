"""Cell keys, labels and report tables of one small run, compared with the files in `expected/`.

A refactoring must reproduce them. After an intended change, such as a new version of a method or of a
library, rewrite the files with `UPDATE_GOLDEN=1 pytest tests/golden` and review the diff.
"""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tscbench

pytestmark = pytest.mark.slow

EXPECTED_DIRECTORY = Path(__file__).with_name("expected")
CELL_COLUMNS = ["dataset", "method", "config", "fold"]
COST_PATTERN = "_s$|_mib$|^cost"  # times and memory vary from run to run
# The networks' labels depend on the processor's rounding, so only their keys are compared.
NETWORKS = {
    "aefcn": {"params": {"n_filters": 4, "precision": "float32"}, "grid": {"n_epochs": [1, 2]}},
    "aeresnet": {"params": {"n_filters": 4, "precision": "float32", "n_epochs": 1}},
}
METHODS = {
    "kmeans": {
        "params": {"n_init": 3, "averaging_method": "mean", "distance_params": {"window": 0.1}},
        "grid": {"distance": ["dtw", "msm"]},
    },
    "kmedoids": {"grid": {"method": ["alternate", "pam"], "distance": ["dtw", "euclidean"]}},
    "agglomerative": {},
    "kasba": {},
    "kshape": {},
    "catch22": {"grid": {"catch24": [True, False]}},
    "tsfresh": {"params": {"default_fc_parameters": "minimal"}},
    "denoised_kmeans": {},
    "annealing": {},
    "auto": {},
}


def run_grid(directory, methods, dataset_count):
    rng = np.random.default_rng(0)
    for index in range(dataset_count):
        y = np.arange(18) % (2 + index % 2)
        X = np.sin(np.outer(1 + y, np.arange(40) / 5)) + rng.normal(0, 0.5 + index / 4, (18, 40))
        np.savez(directory / f"waves{index}.npz", X=X.round(6), y=y)
    datasets = [str(path) for path in sorted(directory.glob("*.npz"))]
    grid = {"seed": 7, "datasets": datasets, "protocol": {"folds": 2}, "methods": methods}
    tscbench.run(grid, out=directory / "run", jobs=1)
    return directory / "run"


def read_cells(run_directory):
    with closing(sqlite3.connect(run_directory / "store.sqlite")) as connection:
        cells = pd.read_sql("SELECT * FROM cells JOIN outcomes USING (key)", connection)
    assert set(cells["status"]) == {"ok"}
    cells["key"] = cells["key"].map(bytes.hex)
    cells["labels"] = cells["labels"].map(lambda data: " ".join(map(str, np.frombuffer(data, "<i4"))))
    return cells.sort_values(CELL_COLUMNS, ignore_index=True)


def assert_matches_golden_file(actual, name):
    path = EXPECTED_DIRECTORY / f"{name}.csv"
    if os.environ.get("UPDATE_GOLDEN"):
        actual.to_csv(path, index=False, float_format="%.8g")
    expected = pd.read_csv(path, dtype={"key": str})
    pd.testing.assert_frame_equal(actual[expected.columns], expected, check_dtype=False, rtol=1e-6, atol=1e-9)


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    return run_grid(tmp_path_factory.mktemp("golden"), METHODS, dataset_count=6)


def test_run_reproduces_keys_and_labels(run_directory):
    assert_matches_golden_file(read_cells(run_directory)[[*CELL_COLUMNS, "key", "labels"]], "cells")


def test_run_reproduces_network_keys(tmp_path):
    if pytest.importorskip("torch").cuda.is_available():
        pytest.skip("a network's key names its device")
    cells = read_cells(run_grid(tmp_path, NETWORKS, dataset_count=1))
    assert_matches_golden_file(cells[[*CELL_COLUMNS, "key"]], "network_cells")


def test_report_reproduces_tables(run_directory):
    tscbench.report(run_directory)
    for name in ("summary", "scores", "pairwise", "tests", "groups"):
        table = pd.read_csv(run_directory / "report" / f"{name}.csv")
        if "metric" in table:
            table = table[~table["metric"].str.contains(COST_PATTERN)].reset_index(drop=True)
        assert_matches_golden_file(table.drop(columns=table.filter(regex=COST_PATTERN).columns), name)
