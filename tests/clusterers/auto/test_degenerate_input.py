import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import adjusted_rand_score as ari

from tscbench import make_estimator

pytestmark = [
    pytest.mark.parametrize("method", ["denoised_kmeans", "auto"]),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]

CLASSES = np.repeat([0, 1], 4)
SINE = np.sin(np.arange(32) / 2.5)
SERIES = np.where(CLASSES[:, None], np.sign(SINE), SINE) + 0.05 * np.random.default_rng(0).normal(
    size=(8, 32)
)


def fit_model(method, X, k=2):
    return make_estimator(method, n_clusters=k, random_state=0).fit(X)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-200, 0), (1e90, 0), (1, 1e9)])
def test_fit_is_invariant_to_scale_and_offset(method, scale, offset):
    assert ari(CLASSES, fit_model(method, SERIES * scale + offset).labels_) == 1


@pytest.mark.parametrize("length", [1, 2, 3, 5, 8, 9, 15, 16, 17, 40])
def test_fit_any_length_separates_levels(method, length):
    classes = np.arange(45) % 3
    X = 10.0 * classes[:, None] + np.random.default_rng(length).normal(size=(45, length))
    assert ari(classes, fit_model(method, X, 3).labels_) == 1


def test_fit_constant_series_separates_levels(method):
    levels = np.repeat([0.0, 5.0], 15) + np.random.default_rng(0).random(30)
    assert ari(levels > 3, fit_model(method, np.tile(levels[:, None], 50)).labels_) == 1


def test_fit_duplicates_share_a_cluster(method):
    assert ari(np.tile(CLASSES, 30), fit_model(method, np.tile(SERIES, (30, 1))).labels_) == 1
    assert len(set(fit_model(method, np.tile(SERIES[3:5], (5, 1)), k=3).labels_)) == 2


@settings(max_examples=60, deadline=None, derandomize=True)
@given(data=st.data())
def test_fit_any_finite_input_gives_consistent_labels(method, data):
    shape = data.draw(st.tuples(st.integers(1, 14), st.integers(1, 2), st.integers(1, 24)))
    X = data.draw(arrays(float, shape, elements=st.sampled_from([0.0, 0.1, 1.0, -3.0, 1e-200, 1e50])))
    k = data.draw(st.integers(1, len(X)))
    model = fit_model(method, X, k)
    assert set(model.labels_) <= set(range(k))
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    np.testing.assert_array_equal(fit_model(method, X, k).labels_, model.labels_)
    assert np.isfinite(model.embed(X)).all()
    json.dumps(model.details_, allow_nan=False)
    assert method != "auto" or model.explanation_.startswith("auto")


def test_fit_tiny_variance_relative_to_mean_does_not_overflow(method):
    assert len(fit_model(method, np.array([[0.1, 1e-200], [0.1, 0.0], [0.1, 0.0]])).labels_) == 3
