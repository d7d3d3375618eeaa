"""A user's function as a distance."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from aeon.distances import pairwise_distance as aeon_pairwise_distance
from scipy.spatial.distance import cdist

from tscbench import InputError, make_estimator, pairwise_distance
from tscbench.distances import base
from tscbench.distances.pairwise import get_distance

X = np.random.default_rng(0).normal(size=(40, 2, 9))


def sum_differences(x, y, power=1):
    assert x.ndim == y.ndim == 2
    length = min(x.shape[1], y.shape[1])
    return (np.abs(x[:, :length] - y[:, :length]) ** power).sum()


def compute_excess(x, y):
    return np.maximum(x - y, 0).sum()


@pytest.mark.parametrize(
    "collections", [(X, None), (X[:, 0], X[0, 0]), (X, X[1]), (X[1], X), ([X[0], X[1, :, :5].copy()], None)]
)
def test_function_distance_matches_aeon(collections):
    np.testing.assert_array_equal(
        pairwise_distance(*collections, sum_differences, power=3),
        aeon_pairwise_distance(*collections, method=sum_differences, power=3),
    )


@pytest.mark.parametrize("symmetric", [True, False])
def test_asymmetric_function_is_mirrored_as_in_aeon(symmetric):
    np.testing.assert_array_equal(
        pairwise_distance(X, None, compute_excess, symmetric),
        aeon_pairwise_distance(X, None, compute_excess, symmetric),
    )


def test_symmetric_function_is_called_once_per_pair():
    calls = []
    distance = get_distance(lambda x, y: calls.append(1) or sum_differences(x, y), {"symmetric": True})
    rows = X.reshape(40, -1)
    np.testing.assert_allclose(distance.compute_matrix(X), cdist(rows, rows, "cityblock"))
    assert len(calls) == 40 * 39 // 2


def test_function_that_modifies_its_arguments_affects_no_other_pair():
    def subtract_in_place(x, y):
        x -= y
        return np.abs(x).sum()

    np.testing.assert_array_equal(
        pairwise_distance(X.copy(), None, subtract_in_place), pairwise_distance(X, None, sum_differences)
    )


@pytest.mark.parametrize("value", [np.nan, np.inf, -0.5, None, "3", [1, 2], (1.0, [0, 1]), 1j])
def test_invalid_value_error_names_the_series(value, monkeypatch):
    def fail_on_one_pair(x, y):
        return value if (x[0, 0], y[0, 0]) == (X[37, 0, 0], X[14, 0, 0]) else 1

    monkeypatch.setattr(base._BlockSizer, "MAX_PAIRS", 16)
    distance = get_distance(fail_on_one_pair)
    for compute in (
        lambda: distance.compute_matrix(X),
        lambda: distance.compute_row_block(X, 10, 20),
        lambda: distance.compute_matrix(X, X[:20]),
        lambda: make_estimator("annealing", 2, 1, distance=fail_on_one_pair, max_annealed=30).fit(X),
    ):
        with pytest.raises(InputError) as raised:
            compute()
        message = str(pickle.loads(pickle.dumps(raised.value)))
        assert f"fail_on_one_pair returned {value!r} for series 37 and 14" in message


@pytest.mark.parametrize("method", [sum_differences, "dtw", "manhattan"])
def test_tslearn_layout_is_read_as_one_channel(method):
    rows = X[:5, 0].copy()
    np.testing.assert_array_equal(
        pairwise_distance(rows[:, :, None], rows[:2], method), pairwise_distance(rows, rows[:2], method)
    )


def test_negative_rounding_error_is_clamped_to_zero():
    assert pairwise_distance(X[:1], X[:1], lambda x, y: -2e-16) == 0


def test_get_distance_with_unknown_function_parameter_raises():
    with pytest.raises(InputError, match=r"sum_differences must take two series.*'pwer'"):
        get_distance(sum_differences, {"pwer": 2})


@pytest.mark.slow
def test_function_distance_does_not_import_aeon():
    code = (
        "import sys, tscbench; tscbench.pairwise_distance([[1, 2], [3, 4]], method=lambda x, y: 1.0);"
        "print('aeon' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
