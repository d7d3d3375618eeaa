"""Running a grid again: what is reused, what stays visible, and the reasons that are printed."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from helpers.grids import save_waves, write_grid
from rich.console import Console

import tscbench
from tscbench.benchmark.runner import RunOptions, compare_with_store, plan_run
from tscbench.results.folds import build_fold_table
from tscbench.results.store import open_store

pytestmark = pytest.mark.slow

METHODS = "{kmedoids: {grid: {distance: [dtw]}}}"


@pytest.fixture(scope="module")
def finished_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("finished")
    save_waves(directory / "other.npz", seed=1)
    tscbench.run(write_grid(directory, METHODS), out=directory / "run", jobs=1)
    return directory


@pytest.fixture
def directory(finished_directory, tmp_path):
    return shutil.copytree(finished_directory, tmp_path / "copy")


def run_again(directory, methods=METHODS, extra="", **options):
    return tscbench.run(write_grid(directory, methods, extra), out=directory / "run", jobs=1, **options)


def read_folds(directory):
    with open_store(directory / "run") as store:
        return build_fold_table(store)


def simulate_older_environment(directory, json_path, value):
    """Give the stored cells other keys, and the provenance that explains them."""
    with closing(sqlite3.connect(directory / "run/store.sqlite")) as connection, connection:
        connection.execute("UPDATE provenance SET json = json_set(json, ?, ?)", (json_path, value))
        for table in ("cells", "outcomes"):
            connection.execute(f"UPDATE {table} SET key = substr(key, 2)")


def explain_rerun(directory, extra="", methods=METHODS, **options):
    console = Console(record=True, soft_wrap=True)
    plan = plan_run(write_grid(directory, methods, extra), RunOptions(directory / "run", **options))
    with open_store(directory / "run") as store:
        compare_with_store(plan, store, console)
    return console.export_text()


def test_run_with_extended_grid_computes_only_new_cells_from_the_cached_matrix(directory):
    first = read_folds(directory)
    methods = """
  kmedoids: {grid: {distance: [dtw], n_init: [1]}}
  same: {estimator: kmedoids, params: {distance: dtw}}"""
    folds = run_again(directory, methods)
    assert folds["fit_s"].isin(first["fit_s"]).tolist() == (folds["method"] == "same").tolist()
    assert set(folds["shared_s"]) == set(first["shared_s"])


def test_run_after_upgrade_keeps_results_until_they_are_replaced(directory, capsys):
    first = read_folds(directory)
    simulate_older_environment(directory, "$.versions.scipy", "0.1")
    folds = run_again(directory, only="other", verbose=True)
    output = capsys.readouterr().out
    assert "Recomputing 2 stored cells: computed with scipy 0.1" in output
    assert "Keeping 2 stored cells outside --only: computed with scipy 0.1" in output
    assert folds["ari"].tolist() == first["ari"].tolist()
    assert folds["outdated"].fillna("").tolist() == ["", "", "scipy 0.1", "scipy 0.1"]
    assert folds["fit_s"].isin(first["fit_s"]).tolist() == [False, False, True, True]

    final = run_again(directory, verbose=True)
    assert "Recomputing 2 stored cells: computed with scipy 0.1" in capsys.readouterr().out
    assert final["outdated"].isna().all()
    assert final["fit_s"].isin(folds["fit_s"]).tolist() == [True, True, False, False]


def test_run_after_data_change_drops_the_old_results(directory, capsys):
    save_waves(directory / "waves.npz", seed=2)
    folds = run_again(directory, only="other", verbose=True)
    assert set(folds["dataset"]) == {"other"}
    assert "Dropping 2 stored cells outside --only: the series changed" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, ""),
        ({"extra": "seed: 5"}, "Recomputing 4 stored cells: the seed changed\n"),
        ({"isolated": True}, "Recomputing 4 stored cells: --isolated changed\n"),
        ({"extra": "preprocess: {normalise: true}"}, "Recomputing 4 stored cells: the series changed\n"),
    ],
)
def test_compare_with_store_prints_the_reason(directory, change, expected):
    assert explain_rerun(directory, **change) == expected


def test_compare_with_store_after_new_method_version_names_the_old_one(directory):
    simulate_older_environment(directory, "$._identities.kmedoids", "kmedoids 0")
    assert "Keeping 2 stored cells outside --only: computed with kmedoids version 0" in explain_rerun(
        directory, only=["other"]
    )


def test_compare_with_store_after_upgrade_drops_another_estimators_results(directory):
    simulate_older_environment(directory, "$.versions.scipy", "0.1")
    methods = "{kmedoids: {estimator: agglomerative, grid: {distance: [dtw]}}}"
    output = explain_rerun(directory, methods=methods, only=["other"])
    assert "Dropping 2 stored cells outside --only: the estimator of kmedoids changed" in output
