"""A matrix does not depend on how it is divided into blocks, chunks or threads."""

import threading

import numpy as np
import pytest

from tscbench import pairwise_distance
from tscbench.distances import base, threads, unequal_lengths
from tscbench.distances.pairwise import DISTANCE_CLASSES, get_distance
from tscbench.distances.threads import map_in_threads, split_range

X = np.random.default_rng(0).normal(size=(40, 1, 16))


def compute_excess(x, y):
    return np.maximum(x - y, 0).sum()


@pytest.mark.parametrize("method", [*DISTANCE_CLASSES, "manhattan", compute_excess])
@pytest.mark.parametrize("max_pairs", [16, 2**21])
def test_matrix_in_blocks_equals_one_block(method, max_pairs, monkeypatch):
    monkeypatch.setattr(base._BlockSizer, "MAX_PAIRS", max_pairs)
    distance = get_distance(method)
    expected = distance.compute_block(X, X)
    row_blocks = [distance.compute_row_block(X, *bounds) for bounds in ((0, 3), (3, 3), (3, 21), (21, 40))]
    tolerance = 1e-14 if method == "sbd" else 0  # its FFT rounds differently in the two directions
    np.testing.assert_allclose(base.assemble_matrix(row_blocks), expected, rtol=0, atol=tolerance)
    np.testing.assert_allclose(distance.compute_matrix(X), expected, rtol=0, atol=tolerance)
    np.testing.assert_array_equal(distance.compute_matrix(X[:7], X), expected[:7])
    np.testing.assert_array_equal(distance.compute_matrix(X, X[:7]), expected[:, :7])


@pytest.mark.parametrize("method", DISTANCE_CLASSES)
def test_distances_are_independent_of_n_jobs(method, monkeypatch):
    for module in (base, threads):
        monkeypatch.setattr(module, "MIN_TASK_COST", 1)
    serial, parallel = get_distance(method), get_distance(method, n_jobs=3)
    assert len(parallel.split_series(X)) > 1
    assert repr(parallel) == repr(serial)
    np.testing.assert_array_equal(parallel.compute_matrix(X), serial.compute_matrix(X))
    np.testing.assert_array_equal(parallel.compute_matrix(X, X[:9]), serial.compute_matrix(X, X[:9]))
    np.testing.assert_array_equal(parallel.bind(X)(X[:3]), serial.bind(X)(X[:3]))


def test_unequal_length_distances_are_independent_of_n_jobs(monkeypatch):
    monkeypatch.setattr(unequal_lengths, "MIN_TASK_COST", 1)
    ragged = [series[:, : 5 + index % 11] for index, series in enumerate(X)]
    np.testing.assert_array_equal(pairwise_distance(ragged, n_jobs=3), pairwise_distance(ragged))


def test_small_matrix_starts_no_thread(monkeypatch):
    monkeypatch.delattr(threads, "_get_executor")
    assert pairwise_distance(X, n_jobs=4).shape == (40, 40)
    assert split_range(40, 16**2, 4) == [slice(0, 40)]


def test_map_in_threads_runs_concurrently_and_keeps_order():
    barrier = threading.Barrier(2, timeout=30)

    def double_after_barrier(value):
        barrier.wait()
        return 2 * value

    assert map_in_threads(double_after_barrier, range(6), 2) == [0, 2, 4, 6, 8, 10]


def test_map_in_threads_when_nested_does_not_deadlock():
    assert map_in_threads(lambda n: sum(map_in_threads(abs, range(n), 64)), range(5), 64) == [0, 0, 1, 3, 6]


def test_map_in_threads_propagates_an_exception():
    with pytest.raises(ZeroDivisionError):
        map_in_threads(lambda value: 1 / value, range(-50, 50), 2)
