import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score as ari

from tscbench.clusterers.denoised.bases import FOURIER, HAAR
from tscbench.clusterers.denoised.denoiser import Denoiser
from tscbench.clusterers.denoised.estimator import DenoisedKMeans

TIME = np.arange(600)
CLASSES = np.arange(150) % 3
# A waveform outside the synthetic suites, with a non-integer number of cycles.
WAVES = np.sin(2 * np.pi * TIME / 47.3 + 2.1 * CLASSES[:, None])


def make_noise(seed=0, shape=WAVES.shape):
    return np.random.default_rng(seed).normal(size=shape)


def fit_model(X, k=3):
    return DenoisedKMeans(k, random_state=0).fit(X)


def predict_euclidean_kmeans(X):
    return KMeans(3, n_init=10, random_state=0).fit_predict(X)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 70), st.sampled_from([FOURIER, HAAR]))
def test_basis_is_orthonormal_and_invertible(length, basis):
    matrix = basis.forward(np.eye(length))
    np.testing.assert_allclose(matrix @ matrix.T, np.eye(length), atol=1e-12)
    np.testing.assert_allclose(basis.inverse(matrix), np.eye(length), atol=1e-12)


def test_basis_forward_matches_worked_examples():
    np.testing.assert_allclose(HAAR.forward(np.array([3.0, 1, 0, 0])), [2, 2, np.sqrt(2), 0])
    cosine = np.cos(2 * np.pi * np.arange(8) * 2 / 8)
    np.testing.assert_allclose(FOURIER.forward(cosine), [0, 0, 0, 2, 0, 0, 0, 0], atol=1e-12)


def test_fit_heavy_noise_approaches_oracle_score():
    X, unseen = WAVES + 7 * make_noise(0), WAVES + 7 * make_noise(1)
    oracle_score = ari(CLASSES, np.linalg.norm(unseen[:, None] - WAVES[:3], axis=-1).argmin(axis=1))
    assert ari(CLASSES, fit_model(X).predict(unseen)) > oracle_score - 0.12
    assert ari(CLASSES, predict_euclidean_kmeans(X)) < oracle_score - 0.5


def test_details_noise_share_matches_true_fraction():
    X = WAVES + 2 * make_noise()
    assert fit_model(X).details_["noise_share"] == pytest.approx(4 / 4.5, abs=0.02)


def test_denoise_output_correlates_with_clean_series():
    X = (WAVES + 2 * make_noise())[:, None]
    filtered = Denoiser(X).denoise(X)[:, 0]
    assert np.corrcoef(filtered.ravel(), WAVES.ravel())[0, 1] > 0.85


def test_fit_brief_events_selects_haar_basis():
    X = np.exp(-(((TIME - 100 - 150 * CLASSES[:, None]) / 6) ** 2)) + 0.6 * make_noise()
    model = fit_model(X)
    assert model.details_["basis"] == "haar"
    assert ari(CLASSES, model.labels_) > 0.85


def test_fit_random_spikes_keeps_fourier_basis():
    spikes = 15 * make_noise(1) * (np.random.default_rng(2).random(WAVES.shape) < 0.02)
    model = fit_model(WAVES + spikes)
    assert model.details_["basis"] == "fourier"
    assert ari(CLASSES, model.labels_) > 0.9


def test_fit_autocorrelated_noise_uses_coloured_floor():
    fast = np.sin(2 * np.pi * TIME / 7.5 + 2.1 * CLASSES[:, None])
    X = 0.5 * fast + lfilter([1], [1, -0.9], make_noise())
    model = fit_model(X)
    assert model.details_["noise"] == "coloured"
    assert ari(CLASSES, model.labels_) > 0.9 > 0.3 > ari(CLASSES, predict_euclidean_kmeans(X))


def test_fit_smooth_series_matches_euclidean_kmeans():
    X = make_noise(shape=(120, 80)).cumsum(axis=1).cumsum(axis=1)
    assert ari(fit_model(X).labels_, predict_euclidean_kmeans(X)) > 0.97


def test_fit_high_variance_noise_channel_does_not_dominate():
    X = np.stack([1e6 * make_noise(1), WAVES + 2 * make_noise(2), np.full(WAVES.shape, 0.1)], axis=1)
    assert ari(CLASSES, fit_model(X).labels_) > 0.95


def test_denoiser_pure_noise_is_never_certain_and_rarely_filtered():
    denoisers = [Denoiser(make_noise(seed, (60, 1, 200))) for seed in range(60)]
    assert not any(denoiser.is_certain for denoiser in denoisers)
    assert np.mean([denoiser.is_filtering for denoiser in denoisers]) < 0.4
