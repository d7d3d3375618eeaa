import aeon.clustering as aeon
import numpy as np
import pytest
from helpers.aeon_fits import assert_same_fit, make_arguments, make_noisy_waves, make_random_walks
from hypothesis import given, settings
from hypothesis import strategies as st

from tscbench import InputError, TimeSeriesKMeans
from tscbench.clusterers.distance import lloyd
from tscbench.distances.elastic import Msm

pytestmark = pytest.mark.slow

seeds, cluster_counts = st.integers(0, 9999), st.integers(2, 5)


def compute_manhattan(x, y):
    return float(np.abs(x - y).sum())


@pytest.mark.parametrize("distance", ["dtw", "msm", "erp", "edr", "lcss", "shift_scale", "euclidean"])
@settings(max_examples=8)
@given(
    seed=seeds,
    n_clusters=cluster_counts,
    window=st.sampled_from([None, 0.1]),
    max_iter=st.sampled_from([1, 7, 30]),
)
def test_kmeans_with_mean_matches_aeon(distance, seed, n_clusters, window, max_iter):
    params = make_arguments(distance, seed, n_clusters, window) | {
        "averaging_method": "mean",
        "max_iter": max_iter,
    }
    assert_same_fit(TimeSeriesKMeans(**params), aeon.TimeSeriesKMeans(**params), make_noisy_waves(seed))


@pytest.mark.parametrize("init", ["first", "kmeans++", "random_values", make_noisy_waves(9, 3, 2)])
def test_kmeans_with_each_init_matches_aeon(init):
    params = make_arguments("dtw", 1, 3, None) | {"averaging_method": "mean", "init": init, "max_iter": 9}
    assert_same_fit(
        TimeSeriesKMeans(**params), aeon.TimeSeriesKMeans(**params), make_noisy_waves(0, n_channels=2)
    )


@pytest.mark.parametrize(
    ("distance", "n_channels", "averaging"),
    [
        ("dtw", 1, "ba"),
        ("msm", 1, "ba"),
        ("msm", 3, "petitjean"),
        ("wdtw", 1, "ba"),
        ("ddtw", 1, "ba"),
        ("dtw", 1, "subgradient"),
        ("msm", 1, "kasba"),
    ],
)
@settings(max_examples=4)
@given(
    seed=seeds,
    n_clusters=cluster_counts,
    window=st.sampled_from([0.15, 1.0]),
    init=st.sampled_from(["random", "kmeans++"]),
)
def test_kmeans_with_barycentres_matches_aeon(
    distance, n_channels, averaging, seed, n_clusters, window, init
):
    params = make_arguments(distance, seed, n_clusters, window)
    params |= {"averaging_method": averaging, "init": init, "n_init": 2, "max_iter": 4}
    model = TimeSeriesKMeans(**params)
    assert model.implementation == "tscbench"
    reference = aeon.TimeSeriesKMeans(**params, average_params={"window": window})
    assert_same_fit(model, reference, make_random_walks(seed, n_channels))


@pytest.mark.parametrize(
    ("params", "n_channels"),
    [
        (
            {
                "distance": "dtw",
                "average_params": {
                    "method": "subgradient",
                    "max_iters": 2,
                    "initial_step_size": 0.2,
                    "window": 0.5,
                },
            },
            1,
        ),
        ({"distance": "soft_dtw", "distance_params": {"gamma": 0.01, "window": 0.5}}, 1),
        ({"distance": "shift_scale", "averaging_method": "shift_scale"}, 1),
        (
            {
                "distance": "shift_scale",
                "averaging_method": "shift_scale",
                "distance_params": {"max_shift": 4},
            },
            2,
        ),
        ({"distance": compute_manhattan}, 1),
        ({"distance": compute_manhattan, "averaging_method": "shift_scale"}, 1),
    ],
)
def test_native_averaging_matches_as_aeon(params, n_channels):
    model = TimeSeriesKMeans(3, n_init=1, max_iter=4, random_state=0, **params)
    assert model.implementation != "aeon"
    assert_same_fit(model, model.as_aeon(), make_random_walks(0, n_channels))


@pytest.mark.parametrize("averaging", ["mean", "ba"])
@settings(max_examples=10)
@given(seed=seeds, n_clusters=cluster_counts)
def test_kmeans_with_bounded_distances_equals_kmeans_with_exact_ones(averaging, seed, n_clusters):
    # Duplicates of rounded series cause exact ties between centres.
    X = np.random.default_rng(seed).normal(size=(10, 1, 90)).cumsum(axis=-1).round().repeat(2, axis=0) / 8
    params = make_arguments("msm", seed, n_clusters, None) | {"averaging_method": averaging, "max_iter": 6}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Msm, "can_prune", lambda self, length: False)
        expected = TimeSeriesKMeans(**params).fit(X)
    model = TimeSeriesKMeans(**params).fit(X)
    np.testing.assert_array_equal(model.labels_, expected.labels_)
    assert model.inertia_ == expected.inertia_


def test_as_aeon_passes_the_window_to_the_default_averaging():
    reference = TimeSeriesKMeans(**make_arguments("dtw", 1, 2, 0.1)).as_aeon()
    assert reference.averaging_method == "ba"
    assert reference.average_params == {"window": 0.1}


def test_kmeans_with_an_averaging_function_matches_aeon():
    params = make_arguments("dtw", 1, 2, None) | {"averaging_method": lambda X, **_: np.median(X, axis=0)}
    assert_same_fit(TimeSeriesKMeans(**params), aeon.TimeSeriesKMeans(**params), make_noisy_waves(0))


@pytest.mark.parametrize(
    "params",
    [
        {"averaging_method": np.median},
        {"average_params": {"init_barycenter": "medoids"}},
        {"distance_params": {"independent": False}},
        {"averaging_method": "subgradient", "distance": "ddtw"},
        {"averaging_method": "subgradient", "distance": "edr"},
        {"averaging_method": "subgradient", "distance": "soft_dtw"},
    ],
)
def test_implementation_is_aeon_for_parameters_without_a_kernel(params):
    assert TimeSeriesKMeans(**params).implementation == "aeon"


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"distance": compute_manhattan, "averaging_method": "ba"}, {"averaging_distance": "dtw"}),
        ({"distance": "dtw", "average_params": {"distance": "msm"}}, {"averaging_distance": "msm"}),
        ({"distance": "dtw", "distance_params": {"itakura_max_slope": 0.2}}, {"averaging_distance": "dtw"}),
        ({"distance": "euclidean"}, {}),
    ],
)
def test_details_name_the_averaging_distance(params, expected):
    assert TimeSeriesKMeans(2, n_init=1, max_iter=2, **params).fit(make_random_walks(0)).details_ == expected


def test_snapshots_equal_shorter_fits_when_the_cache_overflows(monkeypatch):
    X, params = make_noisy_waves(3, 60), make_arguments("lcss", 0, 4, 0.1) | {"averaging_method": "mean"}
    expected = [TimeSeriesKMeans(**params, max_iter=max_iter).fit(X).inertia_ for max_iter in (1, 2, 50)]
    monkeypatch.setattr(lloyd, "_MAX_CACHED_VALUES", 100)
    snapshots = TimeSeriesKMeans(**params).fit_snapshots(X, None, (1, 2, 50))
    assert [model.inertia_ for model in snapshots] == expected
    assert len(set(expected)) > 1


def test_snapshots_with_barycentres_equal_shorter_fits():
    X, params = make_random_walks(1), {"n_clusters": 4, "distance": "dtw", "n_init": 2, "random_state": 0}
    expected = [TimeSeriesKMeans(**params, max_iter=max_iter).fit(X).inertia_ for max_iter in (1, 2, 50)]
    snapshots = TimeSeriesKMeans(**params).fit_snapshots(X, None, (1, 2, 50))
    assert [model.inertia_ for model in snapshots] == expected
    assert TimeSeriesKMeans(averaging_method="subgradient").snapshot_parameter is None


def test_kmeans_on_integer_series_has_fractional_centres():
    X = np.random.default_rng(0).integers(0, 2, (20, 12))
    model = TimeSeriesKMeans(4, distance="euclidean", random_state=0).fit(X)
    np.testing.assert_allclose(model.cluster_centers_[0, 0], X[model.labels_ == 0].mean(axis=0))


@pytest.mark.parametrize(
    ("params", "X", "message"),
    [
        ({"distance": "euclidean"}, np.ones((6, 4)), "too few distinct"),
        ({"distance": "erp", "averaging_method": "ba"}, np.eye(4), "erp has no barycentre"),
        (
            {"average_params": {"distance": compute_manhattan}, "averaging_method": "kasba"},
            np.eye(4),
            "a function has no barycentre",
        ),
        ({"average_params": {"max_iters": -1}}, np.eye(4), "max_iters"),
        ({"average_params": {"itakura_max_slope": 0.5}}, np.eye(4), "cannot use itakura_max_slope"),
        ({}, np.zeros((4, 200_000)), r"200,000 points needs .* GiB, and the limit is 4 GiB"),
    ],
)
def test_kmeans_with_invalid_input_names_the_cause(params, X, message):
    with pytest.raises(InputError, match=message):
        TimeSeriesKMeans(3, **params).fit(X)
