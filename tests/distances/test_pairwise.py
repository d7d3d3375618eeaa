"""`pairwise_distance` and the elastic kernels, compared with aeon."""

import numpy as np
import pytest
from aeon.distances import pairwise_distance as aeon_pairwise_distance
from aeon.distances.elastic._bounding_matrix import _itakura_parallelogram, _sakoe_chiba_bounding
from helpers.aeon_bands import get_stable_window
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tscbench import InputError, pairwise_distance
from tscbench.distances.elastic import ELASTIC, Dtw, Elastic
from tscbench.distances.pairwise import get_distance

seeds = st.integers(0, 999)
windows = st.none() | st.sampled_from([0.0, 0.02, 1.0]) | st.floats(0, 1)
lengths = st.integers(1, 40)
STABLE_LENGTHS = (2, 4, 6, 10, 12, 16, 18, 22, 28, 30)  # primes minus 1; see `get_stable_window`


def make_series(seed, shape):
    """Return noise, small integers (which cause many ties) or random walks, depending on `seed % 3`."""
    rng = np.random.default_rng(seed)
    kinds = [rng.normal(size=shape), rng.integers(0, 3, shape), rng.normal(size=shape).cumsum(-1)]
    return kinds[seed % 3].astype(float)


def compute_with_aeon(X, Y, method, **params):
    if method not in ELASTIC:
        return aeon_pairwise_distance(X, Y, method=method, **params)
    # Omitting Y, or passing window=None, makes aeon compile another specialisation for many seconds.
    window = params.pop("window", None)
    matrix = aeon_pairwise_distance(
        X, X if Y is None else Y, method, window=1.0 if window is None else window, **params
    )
    return np.triu(matrix, 1) + np.triu(matrix, 1).T if Y is None else matrix


def assert_matches_aeon(X, Y, method, **params):
    expected = compute_with_aeon(X, Y, method, **params)
    np.testing.assert_allclose(pairwise_distance(X, Y, method, **params), expected, rtol=1e-9, atol=1e-14)


@pytest.mark.parametrize("method", ["dtw", "msm", "erp", "edr", "lcss"])
@given(
    seed=seeds,
    counts=st.tuples(st.integers(1, 11), st.integers(1, 11)),
    n_channels=st.sampled_from([1, 3]),
    x_length=lengths,
    y_length=st.none() | lengths,
    window=windows,
)
def test_elastic_distance_matches_aeon(method, seed, counts, n_channels, x_length, y_length, window):
    n_channels = 1 if 1 in (x_length, y_length) else n_channels  # a last axis of 1 is tslearn's layout
    X = make_series(seed, (counts[0], n_channels, x_length))
    Y = make_series(seed + 3, (counts[1], n_channels, y_length or x_length))
    assert_matches_aeon(X, Y, method, window=get_stable_window(window, x_length, Y.shape[-1]))
    assert_matches_aeon(X, None, method, window=window)


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("twe", {"nu": 0.05, "lmbda": 0.5}),
        ("adtw", {"warp_penalty": 0.3}),
        ("wdtw", {"g": 0.2}),
        ("ddtw", {}),
        ("wddtw", {"g": 0.2}),
    ],
)
@given(
    seed=seeds,
    n_channels=st.sampled_from([1, 3]),
    x_length=st.integers(3, 40),
    y_length=st.none() | st.integers(3, 40),
    window=windows,
    use_defaults=st.booleans(),
)
def test_penalised_weighted_and_derivative_distances_match_aeon(
    method, params, seed, n_channels, x_length, y_length, window, use_defaults
):
    X = make_series(seed, (9, n_channels, x_length))
    Y = make_series(seed + 3, (2, n_channels, y_length or x_length))
    params = {} if use_defaults else params
    trimmed = 2 if "ddtw" in method else 0
    stable_window = get_stable_window(window, x_length - trimmed, Y.shape[-1] - trimmed)
    assert_matches_aeon(X, Y, method, window=stable_window, **params)
    assert_matches_aeon(X, None, method, window=window, **params)


@pytest.mark.parametrize("method", ["msm", "twe", "adtw"])
@given(seed=seeds, shift=st.integers(0, 40), height=st.floats(0.5, 20))
def test_pruning_preserves_distances(method, seed, shift, height):
    # Shifted plateaus: warping far enough to align them costs about as much as the diagonal path.
    X = make_series(3 * seed, (9, 1, 120)) / 100
    Y = X[:2].copy()
    X[..., 20:25] += height
    Y[..., 20 + shift : 25 + shift] += height
    expected, distance = compute_with_aeon(X, Y, method), ELASTIC[method]()
    np.testing.assert_allclose(distance.compute_block(X, Y), expected, rtol=1e-9)
    upper_bounds = expected[:, 0] * np.linspace(0.5, 1.1, 9)
    np.testing.assert_allclose(
        distance.compute_bounded(X, Y[0], upper_bounds), np.minimum(expected[:, 0], upper_bounds), rtol=1e-9
    )


@pytest.mark.parametrize("method", ["msm", "twe", "adtw"])
@given(
    seed=seeds,
    length=st.integers(60, 200),
    scale=st.sampled_from([0.02, 0.1, 0.3, 1e20]),
    window=st.sampled_from([0.4, 1.0]),
)
def test_pruning_of_random_walks_preserves_distances(method, seed, length, scale, window):
    X = make_series(3 * seed + 2, (6, 1, length)) * scale
    assert_matches_aeon(X, X[:2].copy(), method, window=window)


@settings(max_examples=100)
@given(
    shape=st.tuples(st.integers(3, 120), st.integers(3, 120)),
    fraction=st.floats(0, 1),
    is_itakura=st.booleans(),
)
def test_compute_bounds_matches_aeon_bounding_matrix(shape, fraction, is_itakura):
    if is_itakura:
        slope = max(fraction, 1.01 / min(shape))
        assume(int(slope * min(shape)) == int(slope * (min(shape) / 100) * 100))  # equal once compiled
        distance, expected = Dtw(itakura_max_slope=slope), _itakura_parallelogram.py_func(*shape, slope)
    else:
        shape = sorted(shape)
        distance, expected = Dtw(fraction), _sakoe_chiba_bounding.py_func(*shape, fraction)
    for transposed, mask in ((False, expected), (True, expected.T)):
        starts, stops = distance.compute_bounds(*mask.shape, transposed)
        columns = np.arange(mask.shape[1])
        np.testing.assert_array_equal((starts[:, None] <= columns) & (columns < stops[:, None]), mask)


@pytest.mark.parametrize("method", ["dtw", "lcss"])
@given(
    seed=seeds,
    x_length=st.integers(10, 70),
    y_length=st.none() | st.integers(10, 70),
    slope=st.floats(0.11, 1),
)
def test_itakura_band_matches_aeon(method, seed, x_length, y_length, slope):
    X, Y = make_series(seed, (9, 1, x_length)), make_series(seed + 3, (2, 1, y_length or x_length))
    assert get_distance(method, {"itakura_max_slope": slope}).implementation == "tscbench"
    for collections in ((X, Y), (Y, X), (X, None)):
        assert_matches_aeon(*collections, method, itakura_max_slope=slope)


@pytest.mark.parametrize(("method", "n_channels"), [("dtw", 1), ("msm", 3), ("edr", 1), ("wddtw", 1)])
@given(
    seed=seeds,
    series_lengths=st.lists(st.sampled_from(STABLE_LENGTHS), min_size=1, max_size=18),
    window=windows,
)
def test_unequal_length_lists_match_aeon(method, n_channels, seed, series_lengths, window):
    trimmed = 2 if "ddtw" in method else 0
    X = [
        make_series(seed + 3 * index, (n_channels, length + trimmed))
        for index, length in enumerate([36, *series_lengths])
    ]
    expected = compute_with_aeon(X, X, method, window=window)
    np.testing.assert_allclose(pairwise_distance(X, None, method, window=window), expected, rtol=1e-9)
    np.testing.assert_allclose(pairwise_distance(X[:3], X, method, window=window), expected[:3], rtol=1e-9)
    np.testing.assert_allclose(
        pairwise_distance(X, X[1][None], method, window=window), expected[:, 1:2], rtol=1e-9
    )


@pytest.mark.parametrize(
    ("method", "params"),
    [("dtw", {"itakura_max_slope": 0.3}), ("soft_dtw", {}), ("sbd", {}), ("manhattan", {})],
)
def test_unequal_length_lists_without_masked_lanes_equal_single_pairs(method, params):
    X = [list(make_series(3 * index, length)) for index, length in enumerate([12, 15, 12, 19])]
    expected = np.array(
        [[pairwise_distance(np.array(x), np.array(y), method, **params).item() for y in X] for x in X]
    )
    np.testing.assert_allclose(pairwise_distance(X, X[:1], method, **params), expected[:, :1], atol=1e-12)
    upper = np.triu(expected, 1)
    np.testing.assert_allclose(pairwise_distance(X, None, method, **params), upper + upper.T, atol=1e-12)


def test_itakura_slope_is_rounded_as_in_compiled_aeon():
    # 0.2 * (290 / 100) * 100 is below 58, but aeon's compiler cancels the hundreds.
    X = np.zeros((2, 1, 290))
    X[0, 0, 2:], X[1, 0, 59:] = 1, 1
    assert_matches_aeon(X, None, "dtw", itakura_max_slope=0.2)
    assert pairwise_distance(X, itakura_max_slope=0.2)[0, 1] == 0


def test_twe_with_more_channels_than_are_unrolled_matches_aeon():
    assert_matches_aeon(make_series(0, (3, 14, 9)), make_series(3, (2, 14, 9)), "twe")


@given(
    seed=seeds,
    n_series=st.integers(7, 11),
    length=st.sampled_from([62, 63, 64, 126, 127]) | st.integers(32, 200),
    window=st.none() | st.floats(0.1, 1),
    epsilon=st.sampled_from([0.0, 0.1, 0.3, 1.0, 50.0]),
)
def test_bit_parallel_lcss_over_several_words_matches_aeon(seed, n_series, length, window, epsilon):
    # With values in tenths, many differences are within rounding error of epsilon.
    X, Y = (make_series(seed + offset, (n_series, 1, length)).round(1) for offset in (0, 3))
    assert_matches_aeon(X, Y, "lcss", window=window, epsilon=epsilon)
    assert_matches_aeon(X, None, "lcss", window=window, epsilon=epsilon)


@pytest.mark.parametrize("method", ["euclidean", "shift_scale"])
@given(seed=seeds, n_series=st.integers(1, 9), n_channels=st.sampled_from([1, 3]), length=lengths)
def test_non_elastic_distance_matches_aeon(method, seed, n_series, n_channels, length):
    n_channels = 1 if length == 1 else n_channels
    X, Y = make_series(seed, (n_series, n_channels, length)), make_series(seed + 3, (4, n_channels, length))
    assert_matches_aeon(X, Y, method)
    assert_matches_aeon(X, None, method)


@pytest.mark.parametrize("method", [*ELASTIC, "shift_scale", "euclidean"])
def test_distance_of_long_series_matches_aeon(method):
    assert_matches_aeon(make_series(0, (3, 1, 1000)), make_series(3, (2, 1, 1000)), method)


@pytest.mark.parametrize("method", ["msm", "edr"])
@pytest.mark.parametrize("n_lanes", [4, 8])
def test_elastic_distance_with_either_lane_count_matches_aeon(method, n_lanes, monkeypatch):
    monkeypatch.setattr(Elastic, "n_lanes", n_lanes)
    assert_matches_aeon(make_series(0, (11, 1, 23)), None, method, window=0.2)


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("msm", {"c": 0.25}),
        ("erp", {"g": 0.5}),
        ("edr", {"epsilon": 0.7}),
        ("lcss", {"epsilon": 0.2}),
        ("shift_scale", {"max_shift": 3}),
        ("manhattan", {}),
    ],
)
def test_distance_with_parameters_matches_aeon(method, params):
    assert_matches_aeon(make_series(0, (5, 1, 20)), make_series(3, (4, 1, 20)), method, **params)


def test_shift_scale_of_near_duplicates_and_zeros_matches_aeon():
    t = np.arange(200)
    bumps = [np.exp(-(((t - centre) / width) ** 2)) for centre, width in [(50, 5), (120, 5.001), (100, 9)]]
    X = np.array([*bumps, bumps[0] * -2 + 1e-6 * np.sin(t), np.zeros(200)])[:, None]
    assert_matches_aeon(X, None, "shift_scale")


def test_pairwise_distance_interprets_input_shapes_as_aeon_does():
    X = make_series(0, (4, 3, 12))
    assert_matches_aeon(X[:, 0], X[0, 0], "dtw")
    assert_matches_aeon(X, X[1], "dtw")
    assert_matches_aeon([X[0, 0], X[1, 0, :9].copy()], X[2, 0], "dtw")


@pytest.mark.parametrize(
    ("X", "arguments", "message"),
    [
        (np.ones((2, 5)), {"method": "dwt"}, "did you mean 'w?dtw'"),
        (np.ones((2, 5)), {"windw": 1}, "'window'"),
        (np.ones((2, 5)), {"window": 2}, "window"),
        (np.ones((2, 5)), {"n_jobs": 0}, "n_jobs=0"),
        (np.ones((2, 5)), {"itakura_max_slope": 0.1}, "itakura_max_slope=0.1 allows no path"),
        (np.ones((2, 2)), {"method": "ddtw"}, "ddtw needs series of at least 3 points"),
        ([[1, 2], [1, np.nan, 3]], {}, r"X\[1\] contains NaN"),
        ([[1, 2], []], {}, r"X\[1\] has shape"),
        ([np.ones((1, 4)), np.ones((2, 5))], {}, "1 and 2 channels"),
    ],
)
def test_pairwise_distance_with_invalid_input_names_the_cause(X, arguments, message):
    with pytest.raises(InputError, match=message):
        pairwise_distance(X, **arguments)
