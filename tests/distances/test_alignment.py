"""Alignment paths equal aeon's, as observed through the centre updates that they produce."""

import numpy as np
import pytest
from aeon.distances import alignment_path
from hypothesis import given
from hypothesis import strategies as st

from tscbench import InputError
from tscbench.distances.alignment import make_petitjean_update, make_subgradient_update
from tscbench.distances.elastic import Dtw, Elastic
from tscbench.distances.pairwise import get_named_distance

pytestmark = pytest.mark.slow


def align_with_aeon(method, series, centre, window):
    """Return the sum and the number of the points aligned with each point of `centre`, and the distance."""
    path, distance = alignment_path(series, centre, method=method, window=window)
    series_times, centre_times = np.array(path).T
    sums = np.array([np.bincount(centre_times, channel[series_times]) for channel in series])
    return sums, np.bincount(centre_times), distance


def assert_updates_match_aeon(method, X, centre, window, guess_factor=1.0):
    distance = get_named_distance(method, {"window": window})
    alignments = [align_with_aeon(method, series, centre, window) for series in X]
    sums, counts, expected_distances = zip(*alignments, strict=True)
    update_centre = make_petitjean_update(distance, X)
    if guess_factor < 1:
        update_centre(X[0])  # leaves guessed bounds that are too low for `centre`
    distances, updated = update_centre(centre)
    np.testing.assert_allclose(distances, expected_distances, rtol=1e-9)
    np.testing.assert_allclose(updated, sum(sums) / sum(counts), atol=1e-12)
    if isinstance(distance, Elastic) and distance.supports_subgradient:
        update_centre = make_subgradient_update(distance, X, distances * guess_factor)
        updated = update_centre(centre, np.array([len(X) - 1]), np.array([0.25]))
        np.testing.assert_allclose(updated, centre - (counts[-1] * centre - sums[-1]) / 2, atol=1e-12)


@pytest.mark.parametrize(
    ("method", "n_channels"), [("dtw", 1), ("msm", 1), ("msm", 3), ("twe", 2), ("edr", 1), ("soft_dtw", 1)]
)
@given(
    seed=st.integers(0, 999),
    n_series=st.integers(1, 18),
    length=st.integers(1, 100),
    window=st.sampled_from([0.0, 1.0]) | st.floats(0, 1),
)
def test_centre_updates_match_aeon(method, n_channels, seed, n_series, length, window):
    rng, shape = np.random.default_rng(seed), (n_series + 1, n_channels, length)
    # A few distinct values cause exact ties, which must be broken in aeon's order.
    has_ties = seed % 2 and method not in ("twe", "soft_dtw")
    X = rng.integers(0, 3, shape).astype(float) if has_ties else rng.normal(size=shape)
    if seed % 3 == 0:  # series this similar let most of the cost matrix be pruned
        X = X / 16 + np.arange(length) // 7 % 2
    assert_updates_match_aeon(method, X if seed % 5 == 0 else X[1:], X[0], window, guess_factor=seed % 4 / 3)


@pytest.mark.parametrize(("method", "n_channels"), [("msm", 1), ("twe", 2)])
@given(seed=st.integers(0, 999), length=st.integers(100, 200), guess_factor=st.floats(0, 1))
def test_centre_updates_with_pruning_match_aeon(method, n_channels, seed, length, guess_factor):
    # Shifted copies of one walk need paths far from the diagonal.
    rng = np.random.default_rng(seed)
    walk = rng.normal(size=(n_channels, length + 40)).cumsum(axis=-1) / (1 + seed % 8)
    X = np.array([walk[:, shift : shift + length] for shift in rng.integers(40, size=6)])
    X += rng.normal(0, 0.05, X.shape)
    assert_updates_match_aeon(method, X[1:], X[0], 1.0, guess_factor)


def test_centre_updates_with_the_other_lane_count_match_aeon(monkeypatch):
    monkeypatch.setattr(Elastic, "n_lanes", 12 - Elastic.n_lanes)
    X = np.random.default_rng(0).normal(size=(12, 1, 37))
    assert_updates_match_aeon("msm", X[1:], X[0], 0.31)


def test_traceback_over_the_memory_limit_is_refused_unless_a_window_shrinks_it():
    X = np.random.default_rng(0).normal(size=(2, 1, 50_000))
    with pytest.raises(InputError, match=r"50,000 points needs 4\.7 GiB"):
        make_petitjean_update(Dtw(), X)
    np.testing.assert_allclose(make_petitjean_update(Dtw(0.0), X)(X[0])[1], X.mean(axis=0))
