from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from aeon.distances import dtw_distance
from helpers.unlabelled import EUCLIDEAN, make_peaks, matches_peak_groups, save_array

from tscbench import make_estimator
from tscbench.errors import InputError
from tscbench.explore import cluster_file, model_selection

pytestmark = pytest.mark.usefixtures("skip_page")


def test_cluster_file_numbers_clusters_by_size_and_escapes_ids():
    groups = np.repeat([0, 1, 2], [8, 16, 12])
    X = make_peaks(108)[3 * np.arange(36) + groups]
    ids = ["=cmd()", *(f"s{index}" for index in range(1, len(X)))]
    pd.DataFrame(X, index=pd.Index(ids, name="id")).to_csv("series.csv")
    result = cluster_file("series.csv", "2..5", "kmedoids")
    table = pd.read_csv("clusters/labels.csv")
    assert list(table) == ["id", "cluster", "distance"]
    assert table["cluster"].tolist() == np.array([2, 0, 1])[groups].tolist()
    assert table["id"][:2].tolist() == ["'=cmd()", "s1"]
    assert "3 clusters of 16, 12, 8 series" in result.summary


def test_cluster_file_default_method_explains_its_result():
    result = cluster_file(save_array(make_peaks()), "2..4")
    assert matches_peak_groups(result.labels)
    assert result.findings[2].startswith("auto ")


def test_cluster_file_white_noise_is_reported_as_unstable():
    file = save_array(np.random.default_rng(0).normal(size=(60, 40)))
    assert "may be no real groups" in cluster_file(file, 3, "kmedoids", seed=0).summary


def test_cluster_file_is_independent_of_the_file_labels():
    X, results = make_peaks(), []
    for class_count in (3, 2):
        np.savez("x.npz", X=np.stack([X, -X], axis=1), y=np.arange(len(X)) % class_count)
        results.append(cluster_file("x.npz", 3, "kmedoids"))
    np.testing.assert_array_equal(results[0].labels, results[1].labels)
    assert "ARI 1.00" in results[0].summary


def test_cluster_file_assigns_the_series_outside_the_samples(monkeypatch):
    monkeypatch.setattr(model_selection, "SELECTION_SAMPLE_SIZE", 10)
    monkeypatch.setattr(model_selection, "FIT_SAMPLE_SIZE", 15)
    result = cluster_file(save_array(make_peaks()), 3, "kmedoids")
    assert matches_peak_groups(result.labels)
    assert "Fitted on 15 series" in result.summary


def test_cluster_file_limits_k_to_the_distinct_series():
    file = save_array(make_peaks()[[0, 0, 0, 1, 1, 2, 2]])
    assert cluster_file(file, "2..8", "kmedoids").scores["k"].tolist() == [2, 3]


@pytest.mark.parametrize("fit_sample_size", [3000, 20])
@pytest.mark.parametrize("method", ["kmedoids", "agglomerative"])
def test_distance_column_matches_aeon_distance_to_the_centre(method, fit_sample_size, monkeypatch):
    monkeypatch.setattr(model_selection, "FIT_SAMPLE_SIZE", fit_sample_size)
    X = make_peaks()
    table = cluster_file(save_array(X), 3, method, params={"distance": "dtw", "window": 0.1}).table
    centres = table[table["distance"] == 0].reset_index().set_index("cluster")["index"]
    expected = [
        dtw_distance(series, X[centres[cluster]], window=0.1)
        for series, cluster in zip(X, table["cluster"], strict=True)
    ]
    assert matches_peak_groups(table["cluster"])
    assert table["distance"].tolist() == pytest.approx(expected)
    pd.testing.assert_frame_equal(pd.read_csv("clusters/labels.csv"), table)


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("auto", {}),
        ("kmedoids", EUCLIDEAN),
        ("kmeans", EUCLIDEAN),
        ("spectral", EUCLIDEAN),
        ("tsfresh", {"default_fc_parameters": "minimal"}),
    ],
)
def test_assign_reproduces_labels_and_distances_of_the_fitted_series(method, params):
    X = make_peaks()[2:]
    new_file = save_array(X[::-1], "new.npy")
    result = cluster_file(save_array(X), 3, method, params=params, assign=new_file, normalise=True)
    assigned = pd.read_csv("clusters/assigned.csv")
    assert assigned["cluster"].tolist() == result.labels[::-1].tolist()
    np.testing.assert_allclose(assigned["distance"], result.table["distance"][::-1], rtol=1e-6, atol=1e-5)
    pd.testing.assert_frame_equal(result.predict(new_file), assigned)


def test_cluster_file_removes_a_stale_assigned_file():
    cluster_file(save_array(make_peaks()), 3, "kmedoids", assign="x.npy")
    cluster_file("x.npy", 2, "kmedoids")
    assert not Path("clusters/assigned.csv").exists()


def test_assign_with_another_length_writes_nothing():
    with pytest.raises(InputError, match="24"):
        cluster_file(
            save_array(make_peaks()), 3, "kmedoids", assign=save_array(make_peaks()[:, :20], "new.npy")
        )
    assert not Path("clusters").exists()


def test_cluster_file_scales_features_unless_told_otherwise():
    X = 1000 * make_peaks()
    params = {"default_fc_parameters": "minimal"}
    for overrides, scale_features in (({}, True), ({"scale_features": False}, False)):
        result = cluster_file(save_array(X), 2, "tsfresh", seed=0, params=params | overrides)
        embedding = make_estimator("tsfresh", 2, 0, scale_features=scale_features, **params).fit(X).embed(X)
        centres = result.table.query("distance == 0").sort_values("cluster").index.to_numpy()
        expected = np.linalg.norm(embedding - embedding[centres[result.labels]], axis=1)
        np.testing.assert_allclose(result.table["distance"], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("k", "method", "params", "message"),
    [
        ("three", "kmedoids", {}, "such as 3"),
        ("1", "kmedoids", {}, "from 2 to 100"),
        ("8..2", "kmedoids", {}, "lower number first"),
        ("45", "kmedoids", {}, "too few for 45 clusters"),
        (3, "kmedoid", {}, "did you mean 'kmedoids'"),
        (3, "rocket", {}, "is a classifier"),
        (3, "auto", {"distance": "dtw"}, "auto takes no distance; --method kmedoids"),
        (3, "auto", {"anchors": 3}, "did you mean 'max_anchors'"),
        (3, "kmedoids", {"n_int": 3}, "no parameter 'n_int'.*kmedoids itself are .*n_init"),
        (3, "kmedoids", {"distance": "dwt"}, "unknown distance 'dwt'"),
        (3, "kmedoids", {"distance": "precomputed"}, "reads series"),
        (3, "kmedoids", {"distance": "absent.py:gap"}, "absent.py"),
        (3, "kmedoids", {"window": 5}, "window"),
        (3, "kmedoids", {"n_clusters": 5}, "set by --k"),
    ],
)
def test_cluster_file_invalid_argument_writes_nothing(k, method, params, message):
    with pytest.raises(InputError, match=message):
        cluster_file(save_array(make_peaks()), k, method, params=params)
    assert not Path("clusters").exists()


def test_cluster_file_with_a_dataframe_keeps_column_names_as_ids():
    hours = pd.date_range("2031-03-03", periods=24, freq="h")
    frame = pd.DataFrame(make_peaks().T, index=hours).add_prefix("home")
    result = cluster_file(frame, 3, "kmedoids")
    assert result.table["id"].tolist() == list(frame)
    assert matches_peak_groups(result.table["cluster"])
    predicted = result.predict(frame[["home2", "home0"]].shift(freq="7D"))
    assert predicted.set_index("id")["cluster"].to_dict() == {"home2": 2, "home0": 0}


def test_cluster_file_keeps_a_user_file_in_the_output_directory():
    Path("labels.csv").write_text("mine")
    with pytest.raises(InputError, match="did not write it"):
        cluster_file(save_array(make_peaks()), 3, "kmedoids", out=".")
    assert Path("labels.csv").read_text() == "mine"


def test_cluster_file_keeps_an_earlier_output_that_is_now_an_input():
    cluster_file(save_array(make_peaks()), 3, "kmedoids", assign="x.npy")
    original = Path("clusters/labels.csv").read_bytes()
    options = {"layout": "rows", "label": "none", "value": ["cluster", "distance"]}
    with pytest.raises(InputError, match=r"labels\.csv is an input"):
        cluster_file("clusters/lab*.csv", 2, "kmedoids", **options)
    assert Path("clusters/labels.csv").read_bytes() == original
    cluster_file("clusters/assigned.csv", 2, "kmedoids", **options)
    assert Path("clusters/assigned.csv").exists()


def test_cluster_file_accepts_a_user_distance_function():
    Path("mine.py").write_text("def distance_at(x, y, index):\n    return abs(x[0, index] - y[0, index])\n")
    X = make_peaks()
    result = cluster_file(
        save_array(X), 2, "kmedoids", params={"distance": "mine.py:distance_at", "index": 7}
    )
    assert result.labels.tolist() == (X[:, 7] > 2).tolist()


def test_cluster_file_is_independent_of_n_jobs():
    file = save_array(np.random.default_rng(0).normal(size=(200, 100)).cumsum(axis=1))
    serial, parallel = (cluster_file(file, 3, "kmedoids", params={"n_jobs": n_jobs}) for n_jobs in (1, 3))
    pd.testing.assert_frame_equal(serial.table, parallel.table, check_exact=True)
    pd.testing.assert_frame_equal(serial.scores, parallel.scores, check_exact=True)
