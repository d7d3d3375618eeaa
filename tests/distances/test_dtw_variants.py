"""soft_dtw, shape_dtw and sbd, compared with aeon."""

import itertools

import numpy as np
import pytest
from aeon import distances as aeon
from helpers.aeon_bands import get_stable_window
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from tscbench import pairwise_distance
from tscbench.distances.dtw_variants import ShapeDtw, SoftDtw
from tscbench.distances.pairwise import get_distance

pytestmark = pytest.mark.slow

lengths = st.integers(1, 40)
windows = st.sampled_from([0.0, 0.1, 1.0]) | st.floats(0, 1)


@st.composite
def collection_pairs(draw, with_ties=True):
    """Draw two collections of noise, distant random walks, or small integers with flat segments."""
    rng = np.random.default_rng(draw(st.integers(0, 9999)))
    kind, x_length = rng.integers(4 if with_ties else 2), draw(lengths)
    y_length = draw(st.none() | lengths) or x_length
    n_channels = rng.choice([1, 3]) if min(x_length, y_length) > 1 else 1  # else it is tslearn's layout

    def make_collection(length):
        shape = (rng.integers(1, 19), n_channels, length)
        noise, integers = rng.normal(size=shape), rng.integers(0, 3, shape).astype(float)
        return [noise, 30 * noise.cumsum(-1), integers, integers * (noise > 1)][kind]

    return make_collection(x_length), make_collection(y_length)


def assert_matches_aeon(X, Y, method, **params):
    if "window" in params:
        params["window"] = get_stable_window(params["window"], X.shape[-1], Y.shape[-1])
    aeon_distance = getattr(aeon, f"{method}_distance")
    expected = [[aeon_distance(x, y, **params) for y in Y] for x in X]
    np.testing.assert_allclose(pairwise_distance(X, Y, method, **params), expected, rtol=1e-9, atol=1e-12)
    upper = np.triu([[aeon_distance(x, y, **params) for y in X] for x in X], 1)
    np.testing.assert_allclose(pairwise_distance(X, None, method, **params), upper + upper.T, 1e-9, 1e-12)


def compute_soft_cost(x, y, gamma):
    """Evaluate the textbook recurrence of soft-DTW."""
    costs = np.full((len(x) + 1, len(y) + 1), np.inf)
    costs[0, 0] = 0
    for i, j in itertools.product(range(len(x)), range(len(y))):
        neighbours = np.array([costs[i, j], costs[i + 1, j], costs[i, j + 1]])
        costs[i + 1, j + 1] = (x[i] - y[j]) ** 2 - gamma * logsumexp(-neighbours / gamma)
    return costs[-1, -1]


@given(collection_pairs(with_ties=False), st.booleans())
def test_sbd_matches_aeon(collections, standardize):
    assert_matches_aeon(collections[0][:5], collections[1][:5], "sbd", standardize=standardize)


def test_sbd_of_a_constant_series_is_one():
    assert pairwise_distance([[0.1] * 3], [[1, 2, 4]], "sbd") == 1


@given(collection_pairs(), windows, st.sampled_from([0.0, 1e-4, 0.1, 1.0, 100.0]))
def test_soft_dtw_matches_aeon(collections, window, gamma):
    assert_matches_aeon(*collections, "soft_dtw", window=window, gamma=gamma)


@pytest.mark.parametrize("gamma", [0.1, 3.0])
def test_soft_dtw_divergence_matches_its_definition(gamma):
    X = np.random.default_rng(0).normal(size=(3, 1, 6)) / 3
    costs = np.array([[compute_soft_cost(x, y, gamma) for y in X[:, 0]] for x in X[:, 0]])
    expected = costs - (costs.diagonal()[:, None] + costs.diagonal()) / 2
    divergences = get_distance("soft_dtw", {"gamma": gamma}).compute_matrix(X)
    np.testing.assert_allclose(divergences, expected, rtol=1e-9, atol=0)


@given(collection_pairs(), windows, st.sampled_from([0, 1, 4, 15]))
def test_shape_dtw_matches_aeon(collections, window, reach):
    assert_matches_aeon(*collections, "shape_dtw", window=window, reach=reach)


@pytest.mark.parametrize(("method", "params"), [("soft_dtw", {"gamma": 1.0}), ("shape_dtw", {"reach": 15})])
def test_long_series_with_a_spike_match_aeon_with_avx2_lane_counts(method, params, monkeypatch):
    X = np.random.default_rng(0).normal(size=(3, 1, 600))
    X[:, 0, 50] = 1e7
    monkeypatch.setattr(SoftDtw, "n_lanes", 8)
    monkeypatch.setattr(ShapeDtw, "n_lanes", 4)
    assert_matches_aeon(X[:2], X[2:], method, window=1.0, **params)
