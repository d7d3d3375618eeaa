"""Inputs and assertions for comparing the distance-based clusterers with aeon's."""

import numpy as np
import pytest


def make_noisy_waves(seed, n_series=24, n_channels=1):
    rng = np.random.default_rng(seed)
    phases = rng.integers(3, size=(n_series, 1, 1))
    return np.sin(np.arange(20) / 2 + phases) + rng.normal(size=(n_series, n_channels, 20))


def make_random_walks(seed, n_channels=1):
    """Return series that are long and similar enough for MSM and TWE to prune their cost matrices."""
    return np.random.default_rng(seed).normal(size=(28, n_channels, 36)).cumsum(axis=-1) / 8


def make_arguments(distance, seed, n_clusters, window):
    """Return the arguments that k-means and k-medoids have in common."""
    distance_params = {} if distance in ("euclidean", "shift_scale") else {"window": window}
    arguments = {"n_clusters": n_clusters, "n_init": 3, "random_state": seed}
    return arguments | {"distance": distance, "distance_params": distance_params}


def assert_same_fit(model, reference, X):
    """Fit both estimators on all but four series of `X`, and compare the fits and their predictions."""
    train, test = X[:-4], X[-4:]
    model.fit(train)
    reference.fit(train)
    np.testing.assert_array_equal(model.labels_, reference.labels_)
    np.testing.assert_array_equal(model.predict(test), reference.predict(test))
    # aeon's k-Shape uses the British spelling.
    expected_centres = getattr(reference, "cluster_centres_", None)
    if expected_centres is None:
        expected_centres = reference.cluster_centers_
    np.testing.assert_allclose(model.cluster_centers_, expected_centres, atol=1e-8)
    assert model.inertia_ == pytest.approx(reference.inertia_)
    assert model.n_iter_ == reference.n_iter_
