"""Stores that each release wrote, and corrupt stores."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tscbench
from tscbench.datasets.dataset import Dataset, Split
from tscbench.results.folds import build_fold_table
from tscbench.results.schema import FORMAT_VERSION
from tscbench.results.store import GridCell, StoredDataset, open_store

FORMATS = ["format_1", "format_2", "format_3"]


def copy_run(name, tmp_path):
    return shutil.copytree(Path(__file__).with_name("stores") / name, tmp_path / name) / "run"


def execute_sql(run_directory, statement):
    with closing(sqlite3.connect(run_directory / "store.sqlite")) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.parametrize("name", FORMATS)
def test_open_store_with_released_format_reads_every_row_and_changes_no_file(name, tmp_path):
    run_directory = copy_run(name, tmp_path)
    content, expected = (
        (run_directory / "store.sqlite").read_bytes(),
        pd.read_csv(run_directory / "folds.csv"),
    )
    with open_store(run_directory) as store:
        folds = build_fold_table(store)
    numeric_columns = expected.select_dtypes("number").columns.drop("error", errors="ignore")
    pd.testing.assert_frame_equal(
        folds[numeric_columns].astype(float), expected[numeric_columns].astype(float)
    )
    assert folds["status"].tolist() == expected["status"].tolist()
    assert (run_directory / "store.sqlite").read_bytes() == content


def test_open_store_with_format_1_infers_implementations_and_identities(tmp_path):
    with open_store(copy_run("format_1", tmp_path)) as store:
        folds, identities = build_fold_table(store), store.read_method_identities()
    implementations = folds[folds["implementation"] != "tscbench"].set_index("method")["implementation"]
    assert implementations.to_dict() == {"kshape": "aeon", "mine": "user"}
    assert identities["mine"] == "sklearn.cluster.KMeans"
    assert identities["kmeans"] == "kmeans 1"


def test_open_store_with_format_2_keeps_traits_parents_and_dependencies(tmp_path):
    with open_store(copy_run("format_2", tmp_path)) as store:
        _, noisy = store.read_datasets()
        dependencies = store.read_method_dependencies()
        assert store.count_statuses() == {"ok": 8, "error": 4}
    assert noisy.parent == "waves"
    assert noisy.traits == {"field": "Simulated", "sampling_hz": 50}
    assert noisy.class_names is None
    assert {dependency.path for dependency in dependencies["mine"]} == {"mine.py"}


def test_open_store_with_format_3_keeps_ids_class_names_and_groups(tmp_path):
    run_directory = copy_run("format_3", tmp_path)
    expected = pd.read_csv(run_directory.parent / "pumps.csv")
    with open_store(run_directory) as store:
        (stored,) = store.read_datasets()
    assert stored.ids == expected["id"].tolist()
    assert stored.groups == expected["machine"].tolist()
    assert [stored.class_names[index] for index in stored.classes] == expected["state"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMATS)
def test_report_with_released_format_summarises_every_clusterer(name, tmp_path):
    run_directory = copy_run(name, tmp_path)
    folds = pd.read_csv(run_directory / "folds.csv")
    summary = tscbench.report(run_directory, figures=False).summary
    assert set(summary["method"]) >= set(folds.loc[folds["family"] != "classifier", "method"])


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMATS)
def test_run_with_released_format_migrates_the_store_and_reproduces_the_scores(name, tmp_path):
    run_directory = copy_run(name, tmp_path)
    old_text, expected = (run_directory / "folds.csv").read_text(), pd.read_csv(run_directory / "folds.csv")
    folds = tscbench.run(run_directory.parent / "grid.yaml", out=run_directory, jobs=1)
    assert folds["status"].tolist() == expected["status"].tolist()
    is_seeded = expected["method"] != "rocket"
    np.testing.assert_allclose(folds["ari"][is_seeded], expected["ari"][is_seeded])
    assert execute_sql(run_directory, "PRAGMA user_version") == [(FORMAT_VERSION,)]
    if name == "format_1":
        assert (run_directory / "folds-format-1.csv").read_text() == old_text


def test_add_to_plan_stores_ids_class_names_groups_and_seeds(tmp_path):
    labels, ids, groups = np.array(["worn", "new", "worn"]), np.array([7, 8, 9]), np.array(["a", "a", "b"])
    dataset = Dataset("pumps", np.zeros((3, 1, 4)), labels, ids, groups=groups)
    with open_store(tmp_path, create=True) as store:
        store.start_plan({"seed": 10})
        cell = GridCell("pumps", "kmeans", "distance", "fast", "{}", 2, 0, b"key")
        store.add_to_plan(
            StoredDataset.from_dataset(dataset), [Split(2, 0, np.arange(3), np.arange(3))], [cell]
        )
        (stored,) = store.read_datasets()
        assert store.read_cells("pumps")["seed"].tolist() == [12]
    assert [stored.class_names[index] for index in stored.classes] == labels.tolist()
    assert stored.ids == ["7", "8", "9"]
    assert stored.groups == ["a", "a", "b"]


@pytest.mark.slow
@pytest.mark.parametrize("byte_count", [1, 4])
def test_truncated_labels_are_refused_by_report_and_recomputed_by_run(tmp_path, byte_count):
    run_directory = copy_run("format_2", tmp_path)
    grid = {
        "datasets": str(run_directory.parent / "waves.npz"),
        "protocol": {"folds": 2},
        "methods": ["naive"],
    }
    expected = tscbench.run(grid, out=run_directory, jobs=1)
    execute_sql(run_directory, f"UPDATE outcomes SET labels = substr(labels, {byte_count + 1})")
    with pytest.raises(tscbench.InputError, match=r"store.sqlite: .* damaged; run its grid again"):
        tscbench.report(run_directory)
    assert tscbench.run(grid, out=run_directory, jobs=1)["accuracy"].tolist() == expected["accuracy"].tolist()
