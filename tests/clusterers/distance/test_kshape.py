import aeon.clustering as aeon
import numpy as np
import pytest
from helpers.aeon_fits import assert_same_fit
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from tscbench.clusterers.distance.kshape import KShape
from tscbench.distances import spectral_centroids

pytestmark = pytest.mark.slow


def make_bumps(seed, n_series=24, n_channels=1, length=30):
    """Return noisy bumps of three widths at random positions."""
    rng = np.random.default_rng(seed)
    positions = rng.uniform(0.2, 0.8, (n_series, n_channels, 1))
    widths = rng.choice([0.03, 0.1, 0.3], (n_series, 1, 1))
    bumps = np.exp(-(((np.linspace(0, 1, length) - positions) / widths) ** 2))
    return 5 + bumps + rng.normal(size=bumps.shape) / 5


def assert_matches_aeon(X, **params):
    assert_same_fit(KShape(**params), aeon.KShape(**params), X)


@settings(max_examples=25)
@given(
    seed=st.integers(0, 9999),
    n_clusters=st.integers(1, 7),
    n_channels=st.integers(1, 2),
    length=st.sampled_from([6, 31, 40]),
    init=st.sampled_from(["random", "zero"]),
    max_iter=st.sampled_from([1, 3, 100]),
    tol=st.sampled_from([1e-6, 0.1]),
)
def test_kshape_matches_aeon(seed, n_clusters, n_channels, length, init, max_iter, tol):
    X = make_bumps(seed, n_channels=n_channels, length=length)
    if init == "zero":  # only rounding decides the sign of the centre of two unaligned, opposite members
        n_clusters = min(n_clusters, 2)
    assert_matches_aeon(
        X, n_clusters=n_clusters, init=init, n_init=2, max_iter=max_iter, tol=tol, random_state=seed
    )


@pytest.mark.parametrize("params", [{"init": make_bumps(1, 3)}, {"z_normalise": False}])
def test_kshape_with_explicit_centres_or_raw_series_matches_aeon(params):
    assert_matches_aeon(make_bumps(0), n_clusters=3, n_init=1, random_state=0, **params)


@pytest.mark.parametrize("length", [16, 60])
def test_kshape_with_the_iterative_eigensolver_matches_aeon(length, monkeypatch):
    monkeypatch.setattr(spectral_centroids, "_MAX_DENSE_SIZE", 10)
    assert_matches_aeon(make_bumps(0, 60, length=length), n_clusters=2, n_init=1, random_state=0)


def test_kshape_is_invariant_to_offset_and_scale():
    X, model = make_bumps(0), KShape(3, random_state=0)
    np.testing.assert_array_equal(model.fit_predict(X), model.fit_predict(1e-12 * (X - 40)))
    assert model.dissimilarities(np.concatenate([X[:1], 3 * X[:1] + 7])).max() < 1e-9


def test_kshape_with_constant_series_clusters_the_others():
    t, noise = np.arange(40), np.random.default_rng(0).normal(size=(12, 40)) / 10
    X = np.vstack([np.repeat([np.sin(t), np.sin(t / 4)], 6, axis=0) + noise, np.full((2, 40), 0.1)])
    model = KShape(2, random_state=0).fit(X)
    assert adjusted_rand_score(model.labels_[:12], np.arange(12) // 6) == 1
    assert 2 < model.inertia_ < 3
    assert set(KShape(2, random_state=0).fit_predict(np.ones((5, 8)))) == {0}
