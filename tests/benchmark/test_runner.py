"""Whole runs, compared with plain loops over scikit-learn's splits and metrics."""

import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from helpers.grids import drop_costs, run_command, save_waves, write_grid
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import StratifiedKFold

import tscbench
from tscbench import InputError
from tscbench.results.store import open_store

CLASSICAL_METHODS = """
  kmeans: {params: {averaging_method: mean, distance: dtw, n_init: 2}, grid: {max_iter: [1, 20]}}
  kmedoids: {grid: {method: [pam, alternate], distance: [msm, shift_scale]}}
  catch22: {}
  tsfresh: {params: {default_fc_parameters: minimal}}"""

USER_CODE = """
import os
import numba
import numpy as np

def logged_distance(x, y):
    log = os.open(os.environ["PAIR_LOG"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(log, b"%d %d\\n" % (x[0, 0], y[0, 0]))
    os.close(log)
    return np.abs(x - y)[:, 1:].sum()

def invalid_distance(x, y):
    return np.nan if x[0, 0] == 99 else 1.0

def truncate(X, n=3):
    return X[:, :n]

@numba.njit
def sum_rows(X):
    return X.sum(axis=1)

class Compiled:
    def fit_predict(self, X):
        self.details_ = {"signatures_before_fit": len(sum_rows.signatures)}
        return sum_rows(X) > 0
"""


def make_folds(y):
    return list(StratifiedKFold(2, shuffle=True, random_state=123).split(y, y))


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("classical")
    save_waves(directory / "waves.npz", noise=2)  # enough noise for the methods to disagree
    return directory


@pytest.fixture(scope="module")
def folds(directory):
    return tscbench.run(write_grid(directory, CLASSICAL_METHODS), out=directory / "run", jobs=2)


@pytest.mark.slow
class TestClassicalRun:
    def test_scores_equal_folds_csv_and_a_plain_loop(self, directory, folds):
        np.testing.assert_allclose(folds["ari"], pd.read_csv(directory / "run/folds.csv")["ari"])
        data = tscbench.load_dataset(directory / "waves.npz")
        assert len(folds) == 16
        for row in folds.itertuples():
            train, test = make_folds(data.y)[row.fold]
            model = tscbench.make_estimator(row.method, 2, 123, **json.loads(row.config)).fit(data.X[train])
            assert row.ari == pytest.approx(adjusted_rand_score(data.y[test], model.predict(data.X[test])))

    @pytest.mark.parametrize("options", [{"jobs": 1, "isolated": True}, {"engine": "aeon"}])
    def test_scores_are_independent_of_sharing_jobs_and_engine(self, directory, folds, tmp_path, options):
        other = tscbench.run(directory / "grid.yaml", out=tmp_path, **options)
        assert set(other["cost_basis"]) == {"measured"}
        assert set(other["implementation"]) == {options.get("engine", "tscbench")}
        pd.testing.assert_frame_equal(*(drop_costs(table).drop(columns="engine") for table in (folds, other)))

    def test_standalone_time_includes_the_training_share_of_the_matrix(self, folds):
        rows = folds.query("method == 'kmedoids' and config.str.contains('msm')")
        assert rows["shared_s"].nunique() == 1
        np.testing.assert_allclose(rows["standalone_fit_s"], rows["fit_s"] + rows["shared_s"] / 4)

    def test_verify_with_correct_labels_reports_agreement(self, directory, folds):
        result = run_command(directory, "verify", "run", "--sample", "4")
        assert "4 of 4 cells have aeon's labels" in result.stdout

    def test_verify_with_wrong_labels_exits_with_1(self, directory, folds):
        copy = shutil.copytree(directory / "run", directory / "altered")
        with closing(sqlite3.connect(copy / "store.sqlite")) as connection, connection:
            connection.execute("UPDATE outcomes SET labels = zeroblob(length(labels))")
        result = run_command(directory, "verify", copy, "--sample", "1")
        assert result.returncode == 1
        assert "different" in result.stdout

    def test_clear_cache_empties_the_cache_directory(self, directory, folds, tmp_path):
        copy = shutil.copytree(directory / "run", tmp_path / "run")
        assert list((copy / "cache").iterdir())
        assert "Freed" in run_command(tmp_path, "clear-cache", "run").stdout
        assert not list((copy / "cache").iterdir())


@pytest.mark.slow
def test_run_with_arrays_computes_a_large_matrix_in_chunks_and_shares_it_with_another_run(tmp_path):
    X, y = save_waves(tmp_path / "waves.npz", n=400, length=300, noise=9)
    grid = {
        "datasets": [{"name": "pumps", "X": X, "y": y}],
        "protocol": {"kind": "pooled", "repeats": 2},
        "methods": {"kmedoids": {"params": {"distance": "euclidean"}}, "naive": {}},
    }
    folds = tscbench.run(grid, out=tmp_path / "pooled", cache_directory=tmp_path / "cache")
    assert folds["status"].tolist() == ["ok", "ok", "skipped", "skipped"]
    for repeat in range(2):
        model = tscbench.TimeSeriesKMedoids(2, distance="euclidean", random_state=123 + repeat).fit(X)
        assert folds["ari"][repeat] == pytest.approx(adjusted_rand_score(y, model.labels_))
    assert "in-memory/pumps.npz" in (tmp_path / "pooled/source/grid.yaml").read_text()

    grid |= {"datasets": [tscbench.load_dataset(tmp_path / "waves.npz")], "protocol": {"folds": 2}}
    other = tscbench.run(grid, out=tmp_path / "kfold", jobs=1, cache_directory=tmp_path / "cache")
    assert other["shared_s"][0] == folds["shared_s"][0] > 0
    assert not (tmp_path / "kfold/cache").exists()


@pytest.mark.slow
class TestTrainTestMatrix:
    TRAIN_COUNT, SERIES_COUNT = 16, 30

    @pytest.fixture
    def grid(self, tmp_path, monkeypatch):
        """Each series starts with its own index, which the distance function logs."""
        X, y = save_waves(tmp_path / "waves.npz", n=self.SERIES_COUNT, noise=1)
        X[:, 0, 0] = np.arange(self.SERIES_COUNT)
        self.X, self.y = X, y
        (tmp_path / "user_code.py").write_text(USER_CODE)
        monkeypatch.setenv("PAIR_LOG", str(tmp_path / "pairs.log"))
        monkeypatch.chdir(tmp_path)
        dataset = {"name": "waves", "X": X, "y": y, "n_train": self.TRAIN_COUNT}
        return {"datasets": [dataset], "protocol": {"kind": "train-test", "repeats": 3}}

    def run_methods(self, grid, names, **params):
        """Return the fold table, and the pairs with a test series that the distance function received."""
        params |= {"distance": "user_code.py:logged_distance", "distance_params": {"symmetric": True}}
        folds = tscbench.run(grid | {"methods": {name: {"params": params} for name in names}}, jobs=1)
        pairs = np.sort(np.loadtxt("pairs.log", dtype=int), axis=1)
        return folds, sorted(map(tuple, pairs[pairs[:, 1] >= self.TRAIN_COUNT].tolist()))

    def test_several_methods_compare_each_test_series_once_with_each_training_series(self, grid):
        folds, pairs = self.run_methods(grid, ["kmedoids", "agglomerative", "annealing"])
        test_indices = range(self.TRAIN_COUNT, self.SERIES_COUNT)
        assert pairs == [(train, test) for train in range(self.TRAIN_COUNT) for test in test_indices]
        assert set(folds["implementation"]) == {"user"}

    def test_kmedoids_compares_each_test_series_once_with_each_medoid(self, grid):
        folds, pairs = self.run_methods(grid, ["kmedoids"], n_init=1)
        train, test = np.split(np.arange(self.SERIES_COUNT), [self.TRAIN_COUNT])
        medoids = set()
        for repeat in range(3):
            model = tscbench.TimeSeriesKMedoids(
                2, distance=lambda x, y: np.abs(x - y)[:, 1:].sum(), n_init=1, random_state=123 + repeat
            ).fit(self.X[train])
            medoids |= set(model.medoid_indices_)
            expected_ari = adjusted_rand_score(self.y[test], model.predict(self.X[test]))
            assert folds["ari"][repeat] == pytest.approx(expected_ari)
        assert pairs == [(medoid, index) for medoid in sorted(medoids) for index in test]


@pytest.mark.slow
def test_run_with_noise_and_traits_records_them_and_repeats_from_its_source_directory(tmp_path):
    save_waves(tmp_path / "Beef.npz", noise=1)
    (tmp_path / "traits.csv").write_text("dataset,field\nBeef,Food")
    grid = "datasets: [{path: Beef.npz, noise: [0, 1]}]\ntraits: traits.csv\nmethods: [naive]"
    (tmp_path / "grid.yaml").write_text(grid)
    folds = tscbench.run(tmp_path / "grid.yaml", out=tmp_path / "run", jobs=1)
    metadata = folds[["dataset", "parent", "noise", "n_series", "length", "n_channels"]].fillna("")
    assert metadata.drop_duplicates().to_numpy().tolist() == [
        ["Beef", "", 0, 24, 30, 1],
        ["Beef-noise1", "Beef", 1, 24, 30, 1],
    ]
    with open_store(tmp_path / "run") as store:
        assert [dataset.traits for dataset in store.read_datasets()] == [{"field": "Food"}] * 2
    repeated = tscbench.run(tmp_path / "run/source/grid.yaml", out=tmp_path / "repeated", jobs=1)
    pd.testing.assert_frame_equal(drop_costs(repeated), drop_costs(folds))


@pytest.mark.slow
def test_run_with_user_code_fits_transforms_in_each_fold_and_warms_up(tmp_path):
    X, y = save_waves(tmp_path / "waves.npz", noise=2)
    X[5, 0, 0] = 99
    np.savez(tmp_path / "waves.npz", X=X, y=y)
    (tmp_path / "user_code.py").write_text(USER_CODE)
    methods = {
        "pca": {
            "transform": "sklearn.decomposition.PCA",
            "estimator": "sklearn.cluster.KMeans",
            "params": {"transform__n_components": 2},
        },
        "truncated": {
            "transform": "user_code.py:truncate",
            "estimator": "kmedoids",
            "params": {"transform__n": 9, "distance": "dtw"},
        },
        "invalid": {"estimator": "kmedoids", "params": {"distance": "user_code.py:invalid_distance"}},
        "compiled": {"estimator": "user_code.py:Compiled"},
    }
    folds = tscbench.run(write_grid(tmp_path, json.dumps(methods)), out=tmp_path / "run", jobs=1)
    folds = folds.set_index(["method", "fold"])
    for fold, (train, test) in enumerate(make_folds(y)):
        pca = PCA(2).fit(X[train, 0])
        labels = (
            KMeans(2, random_state=123).fit(pca.transform(X[train, 0])).predict(pca.transform(X[test, 0]))
        )
        assert folds["ari"]["pca", fold] == pytest.approx(adjusted_rand_score(y[test], labels))
        medoids = tscbench.TimeSeriesKMedoids(2, distance="dtw", random_state=123).fit(X[train, :, :9])
        labels = medoids.predict(X[test, :, :9])
        assert folds["ari"]["truncated", fold] == pytest.approx(adjusted_rand_score(y[test], labels))
    assert "user_code.invalid_distance returned nan for series 5 and" in folds["error"]["invalid", 0]
    assert json.loads(folds["details"]["compiled", 0])["signatures_before_fit"] == 1


@pytest.mark.slow
def test_run_command_with_missing_grid_exits_with_2_and_one_line(tmp_path):
    result = run_command(tmp_path, "run", "--grid", "absent.yaml")
    assert result.returncode == 2
    assert result.stderr.count("\n") == 1
    assert "absent.yaml" in result.stderr


class TestRunDirectory:
    @pytest.fixture(autouse=True)
    def _create_directory(self, tmp_path):
        self.grid, self.out = write_grid(tmp_path, "{naive: {}}"), tmp_path / "run"
        self.out.mkdir()

    def assert_refused(self, message):
        with pytest.raises(InputError, match=message):
            tscbench.run(self.grid, out=self.out)

    def execute_sql(self, statement):
        with closing(sqlite3.connect(self.out / "store.sqlite")) as connection:
            connection.execute(statement)

    @pytest.mark.parametrize("name", ["folds.csv", "store.sqlite"])
    def test_unrelated_file_is_refused_and_unchanged(self, name):
        (self.out / name).write_text("mine " * 50)
        self.assert_refused(name)
        assert (self.out / name).read_text() == "mine " * 50

    def test_unrelated_database_is_refused(self):
        self.execute_sql("CREATE TABLE other (x)")
        self.assert_refused("not a tscbench store")

    def test_newer_store_is_refused(self):
        with open_store(self.out, create=True):
            self.execute_sql("PRAGMA user_version = 99")
        self.assert_refused("format 99, from a newer tscbench")

    def test_locked_directory_is_refused(self):
        with FileLock(self.out / ".tscbench-lock"):
            self.assert_refused("another tscbench run is using")

    def test_directory_under_a_file_is_refused(self):
        self.out = self.grid / "run"
        self.assert_refused("cannot write to")
