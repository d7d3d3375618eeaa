import tracemalloc

import aeon.clustering as aeon
import numpy as np
import pytest
from helpers.aeon_fits import assert_same_fit, make_arguments, make_noisy_waves
from hypothesis import given, settings
from hypothesis import strategies as st

from tscbench import TimeSeriesKMedoids, pairwise_distance
from tscbench.distances import base


@pytest.mark.filterwarnings("ignore:Maximum number")
@pytest.mark.parametrize("method", ["pam", "alternate"])
@pytest.mark.parametrize("distance", ["dtw", "msm", "erp", "edr", "lcss", "shift_scale", "euclidean"])
@settings(max_examples=6)
@given(
    seed=st.integers(0, 9999),
    n_clusters=st.integers(2, 5),
    window=st.sampled_from([None, 0.1]),
    max_iter=st.sampled_from([1, 300]),
)
def test_kmedoids_matches_aeon(distance, method, seed, n_clusters, window, max_iter):
    params = make_arguments(distance, seed, n_clusters, window) | {"method": method, "max_iter": max_iter}
    assert_same_fit(TimeSeriesKMedoids(**params), aeon.TimeSeriesKMedoids(**params), make_noisy_waves(seed))


@pytest.mark.filterwarnings("ignore:When using build")
@pytest.mark.parametrize("init", ["first", "kmedoids++", "build", np.array([4, 9, 2])])
def test_kmedoids_with_each_init_matches_aeon(init):
    params = make_arguments("msm", 1, 3, None) | {"init": init}
    assert_same_fit(
        TimeSeriesKMedoids(**params), aeon.TimeSeriesKMedoids(**params), make_noisy_waves(0, n_channels=2)
    )


@pytest.mark.parametrize("method", ["pam", "alternate"])
def test_kmedoids_handles_duplicates_and_a_single_cluster(method):
    duplicates = np.repeat([[0.0, 1, 2], [5, 5, 5]], 4, axis=0)
    assert len(set(TimeSeriesKMedoids(3, method=method, random_state=0).fit(duplicates).labels_)) == 2
    assert set(TimeSeriesKMedoids(1, method=method, random_state=0).fit(duplicates).labels_) == {0}


def test_predict_from_references_equals_predict():
    train, test = make_noisy_waves(0), make_noisy_waves(1)
    model = TimeSeriesKMedoids(3, distance="shift_scale", random_state=0).fit(train)
    distances = pairwise_distance(test, train[model.get_reference_indices()], "shift_scale")
    np.testing.assert_array_equal(model.predict_from_references(distances), model.predict(test))


@pytest.mark.parametrize("params", [{}, {"method": "alternate"}, {"init": "build"}])
def test_kmedoids_peak_memory_is_close_to_its_matrix(params, monkeypatch):
    monkeypatch.setattr(base._BlockSizer, "MAX_PAIRS", 20_000)
    X = np.random.default_rng(0).normal(size=(1000, 3))
    model = TimeSeriesKMedoids(2, distance="euclidean", n_init=1, random_state=0, **params).fit(X[:20])
    tracemalloc.start()
    model.fit(X)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 1 < peak_bytes / (8 * 1000**2) < 1.1
