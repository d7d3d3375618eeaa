import numpy as np
import pytest
from aeon.transformations.collection.convolution_based import _minirocket as aeon_minirocket
from sklearn.metrics import adjusted_rand_score

from tscbench.clusterers.feature.minirocket import MiniRocket
from tscbench.clusterers.feature.r_clustering import RClustering
from tscbench.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore")


def make_sinusoids(n_series=60):
    """Return sinusoids of three frequencies with random phases, and their classes."""
    generator = np.random.default_rng(0)
    classes = np.arange(n_series) % 3
    angles = np.outer(0.2 + 0.5 * classes, np.arange(80)) + generator.uniform(0, 7, (n_series, 1))
    return np.sin(angles) + 0.3 * generator.normal(size=angles.shape), classes


@pytest.mark.parametrize(
    ("n_channels", "length", "n_features"), [(1, 9, 84), (1, 100, 500), (3, 30, 500), (12, 50, 3000)]
)
def test_minirocket_features_match_aeon(n_channels, length, n_features, monkeypatch):
    for name in ("_fit_biases", "_static_transform_uni", "_static_transform_multi"):
        monkeypatch.setattr(aeon_minirocket, name, getattr(aeon_minirocket, name).py_func)  # saves 40 s
    X = np.random.default_rng(0).normal(size=(6, n_channels, length)).cumsum(axis=-1)
    expected = aeon_minirocket.MiniRocket(n_features, random_state=3).fit_transform(X)
    features = MiniRocket(X, n_features, random_state=3).transform(X)
    # Uncompiled, aeon rounds its biases differently, which matters when an output equals its bias.
    assert np.mean(features != expected) < 0.001


def test_r_clustering_random_phases_recovers_frequencies():
    X, classes = make_sinusoids()
    model = RClustering(3, random_state=0).fit(X[:45])
    assert adjusted_rand_score(classes, [*model.labels_, *model.predict(X[45:])]) == 1
    variance_ratios = model.embed(X[:45]).var(axis=0) / 420
    assert 2 <= len(variance_ratios) < 45
    assert variance_ratios.min() > 0.009


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1, -1e5), (1e90, 0), (1e-200, 0)])
def test_r_clustering_values_beyond_float32_recovers_frequencies(scale, offset):
    X, classes = make_sinusoids()
    assert adjusted_rand_score(classes, RClustering(3, random_state=0).fit_predict(scale * X + offset)) == 1


def test_r_clustering_n_jobs_does_not_change_embedding():
    X, _ = make_sinusoids(600)
    serial, threaded = (RClustering(3, 84, 1, random_state=0, n_jobs=n_jobs).fit(X) for n_jobs in (1, 2))
    np.testing.assert_array_equal(threaded.embed(X), serial.embed(X))


def test_r_clustering_identical_series_keeps_one_component():
    assert RClustering(1).fit(np.ones((5, 12))).n_components_ == 1


def test_r_clustering_short_series_raises():
    with pytest.raises(InputError, match="at least 9 points"):
        RClustering(2).fit(np.eye(8))
