"""Small inputs for the tests of `cluster` and `anomalies`."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

EUCLIDEAN = {"distance": "euclidean"}


def make_peaks(n_series=45, seed=0):
    """Return series of 24 points. Series i peaks at one of three times, selected by i % 3."""
    peak_times = np.array([7, 13, 19])[np.arange(n_series) % 3, None]
    noise = np.random.default_rng(seed).normal(0, 0.1, (n_series, 24))
    return 1 + 2 * np.exp(-((np.arange(24) - peak_times) ** 2) / 8) + noise


def matches_peak_groups(labels):
    return adjusted_rand_score(np.arange(len(labels)) % 3, labels) == 1


def make_sines(n_series, period=8.0, seed=0, length=24):
    rng = np.random.default_rng(seed)
    phases = 2 * np.pi * (np.arange(length) / period + rng.random((n_series, 1, 1)))
    return np.sin(phases) + rng.normal(0, 0.1, (n_series, 1, length))


def save_array(X, name="x.npy"):
    np.save(name, X)
    return name
