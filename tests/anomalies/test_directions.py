import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import KernelPCA
from sklearn.metrics.pairwise import rbf_kernel

from tscbench.anomalies.directions import MeanDirection, compute_window_indices

X = np.sin(np.arange(40) / 3) + np.random.default_rng(0).normal(0, 0.3, (9, 2, 40))


@given(st.integers(5, 5000))
def test_window_indices_cover_the_series(length):
    indices = compute_window_indices(length)
    assert 2 <= len(indices) <= 64
    assert set(indices.ravel()) == set(range(length))


@pytest.mark.parametrize("center", [False, True])
def test_cosines_match_their_definition(center):
    model = MeanDirection(X[:6], np.random.default_rng(0), center)
    windows = [model.extract_windows(series) for series in X]
    pairs = [(series_windows, model.compute_direction(series_windows)) for series_windows in windows]
    products = np.array([[a @ rbf_kernel(u, v, gamma=model.gamma) @ b for v, b in pairs] for u, a in pairs])
    np.testing.assert_allclose(products.diagonal(), 1)
    signs = np.sign(np.linalg.eigh(products[:6, :6])[1][:, -1])
    expected = np.abs(products[6:, :6] @ signs) / np.sqrt(signs @ products[:6, :6] @ signs)
    np.testing.assert_allclose(model.compute_cosines(X[6:]), expected)
    signs[0] = 0
    without_first = abs(products[0, :6] @ signs) / np.sqrt(signs @ products[:6, :6] @ signs)
    assert model.leave_one_out_cosines[0] == pytest.approx(without_first)


def test_centred_direction_matches_kernel_pca():
    model = MeanDirection(X, np.random.default_rng(0), center=True)
    pca = KernelPCA(1, kernel="rbf", gamma=model.gamma).fit(model.extract_windows(X[0]))
    expected = pca.eigenvectors_[:, 0] / np.sqrt(pca.eigenvalues_[0])
    np.testing.assert_allclose(
        np.abs(model.compute_direction(model.extract_windows(X[0]))), np.abs(expected), atol=1e-9
    )


def test_cosines_are_independent_of_eigenvector_signs(monkeypatch):
    expected = MeanDirection(X[:6], np.random.default_rng(0), True).compute_cosines(X)
    direction, flips = MeanDirection.compute_direction, np.random.default_rng(1)
    monkeypatch.setattr(
        MeanDirection, "compute_direction", lambda *args: flips.choice([-1, 1]) * direction(*args)
    )
    np.testing.assert_allclose(
        MeanDirection(X[:6], np.random.default_rng(0), True).compute_cosines(X), expected
    )
