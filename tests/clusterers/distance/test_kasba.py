import aeon.clustering as aeon
import numpy as np
import pytest
from helpers.aeon_fits import assert_same_fit, make_random_walks
from hypothesis import given, settings
from hypothesis import strategies as st

from tscbench import InputError
from tscbench.clusterers.distance.kasba import Kasba

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("distance", "n_channels"), [("msm", 1), ("msm", 3), ("twe", 2)])
@settings(max_examples=4)
@given(
    seed=st.integers(0, 9999),
    n_clusters=st.integers(2, 5),
    window=st.sampled_from([0.15, 1.0]),
    max_iter=st.sampled_from([1, 2, 300]),
)
def test_kasba_matches_aeon(distance, n_channels, seed, n_clusters, window, max_iter):
    params = {"distance": distance, "distance_params": {"window": window}, "max_iter": max_iter}
    params |= {"n_clusters": n_clusters, "random_state": seed}
    assert_same_fit(Kasba(**params), aeon.KASBA(**params), make_random_walks(seed, n_channels))


def test_kasba_with_default_parameters_matches_aeon():
    assert_same_fit(Kasba(random_state=1), aeon.KASBA(random_state=1), make_random_walks(0))


@pytest.mark.parametrize(
    ("params", "X", "message"),
    [
        ({}, np.eye(4)[[0, 0, 1, 1]], "2 distinct series"),
        ({"distance_params": {"nu": 0.1}}, np.eye(4), "no parameter 'nu'"),
        ({"distance": "dtw"}, np.eye(4), "must be msm or twe, not 'dtw'"),
        ({"distance": lambda x, y: 0.0}, np.eye(4), "must be msm or twe, not a function"),
        ({}, np.zeros((4, 200_000)), r"200,000 points needs .* GiB, and the limit is 4 GiB"),
    ],
)
def test_kasba_with_invalid_input_names_the_cause(params, X, message):
    with pytest.raises(InputError, match=message):
        Kasba(3, **params).fit(X)
