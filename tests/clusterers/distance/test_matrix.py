"""The clusterers that work on a distance matrix."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import AgglomerativeClustering, SpectralClustering
from sklearn.metrics import adjusted_rand_score

from tscbench import InputError, make_estimator, pairwise_distance
from tscbench.contract.building import validate_params
from tscbench.registry import get_method

MATRIX_METHODS = ["kmedoids", "agglomerative", "spectral", "annealing"]
rng = np.random.default_rng(0)
X = np.sin(np.arange(20) / 2 + rng.integers(3, size=(50, 1))) + rng.normal(size=(50, 20)) / 2
TRAIN, TEST = np.arange(40), np.arange(40, 50)


def compute_excess(x, y, lag):
    return np.maximum(x - y, 0)[:, lag:].sum()


@pytest.mark.parametrize("linkage_method", ["average", "complete", "single", "ward"])
def test_agglomerative_matches_scikit_learn(linkage_method):
    model = make_estimator("agglomerative", 4, distance="euclidean", linkage=linkage_method).fit(X)
    assert (
        adjusted_rand_score(model.labels_, AgglomerativeClustering(4, linkage=linkage_method).fit_predict(X))
        == 1
    )
    np.testing.assert_allclose(model.linkage_matrix_, linkage(pdist(X), linkage_method))


def test_spectral_matches_scikit_learn():
    expected = SpectralClustering(3, affinity="nearest_neighbors", random_state=1).fit_predict(X)
    np.testing.assert_array_equal(
        make_estimator("spectral", 3, 1, distance="euclidean").fit_predict(X), expected
    )


@pytest.mark.parametrize("name", ["agglomerative", "spectral"])
def test_predict_uses_the_nearest_neighbour_under_the_configured_distance(name):
    model = make_estimator(name, 12, 0, distance="dtw").fit(X[TRAIN])
    expected = model.labels_[pairwise_distance(X[TEST], X[TRAIN], "dtw").argmin(axis=1)]
    assert (expected != model.labels_[cdist(X[TEST], X[TRAIN]).argmin(axis=1)]).any()
    np.testing.assert_array_equal(model.predict(X[TEST]), expected)


@pytest.mark.parametrize("name", ["agglomerative", "spectral"])
@pytest.mark.parametrize(("n_series", "n_clusters"), [(1, 1), (3, 1), (3, 2), (3, 3), (6, 5), (30, 4)])
def test_fit_with_ties_and_few_series_gives_n_clusters(name, n_series, n_clusters):
    labels = make_estimator(name, n_clusters, 0, distance="precomputed").fit_predict(1 - np.eye(n_series))
    assert set(labels) == set(range(n_clusters))


@pytest.mark.parametrize("name", MATRIX_METHODS)
@pytest.mark.parametrize(("distance", "params"), [(compute_excess, {"lag": 2}), ("shift_scale", None)])
def test_shared_stage_with_an_asymmetric_distance_gives_the_same_labels(name, distance, params):
    series = np.vstack([np.zeros(20), X[1:]])[:, None]  # shift_scale is undefined for the first
    model = make_estimator(name, 3, 0, distance=distance, distance_params=params)
    representation, final_estimator = model.shared_stage()
    matrix = representation.transform(series)
    train, test = (representation.select_rows(matrix, rows, TRAIN) for rows in (TRAIN, TEST))
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(final_estimator.fit_predict(train), model.fit_predict(series[TRAIN]))
    np.testing.assert_array_equal(final_estimator.predict(test), model.predict(series[TEST]))
    np.testing.assert_array_equal(train, matrix[:40, :40])


def test_shared_stage_is_identical_for_methods_with_the_same_distance():
    models = [make_estimator(name, distance="msm", distance_params={"c": 2}) for name in MATRIX_METHODS]
    assert len({repr(model.shared_stage()[0]) for model in models}) == 1


def test_annealing_distance_params_stay_floats_as_in_stored_keys():
    params = {"distance_params": {"c": 2}, "distance": "msm"}
    assert repr(validate_params(get_method("annealing"), "fast", params)["distance_params"]) == "{'c': 2.0}"


@pytest.mark.parametrize(
    ("distance", "expected"), [("dtw", "tscbench"), ("manhattan", "aeon"), (lambda x, y: 0, "user")]
)
def test_implementation_follows_the_distance(distance, expected):
    assert {make_estimator(name, distance=distance).implementation for name in MATRIX_METHODS} == {expected}


@pytest.mark.parametrize(
    ("name", "params", "data", "message"),
    [
        ("spectral", {"n_neighbors": 50}, X, "all 50 series"),
        ("kmedoids", {"distance": "precomputed"}, X, "square matrix"),
        ("agglomerative", {"distance": "precomputed"}, np.full((3, 3), np.nan), "missing"),
        ("agglomerative", {}, np.zeros((2_000_000, 2)), "distance matrix of 2,000,000 series"),
    ],
)
def test_fit_with_invalid_input_names_the_cause(name, params, data, message):
    with pytest.raises(InputError, match=message):
        make_estimator(name, 2, 0, **params).fit(data)
