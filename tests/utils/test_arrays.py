import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import tscbench
from tscbench.utils.arrays import z_normalise


@given(st.integers(-300, 99))
def test_z_normalise_is_scale_invariant(power):
    X = np.random.default_rng(0).normal(size=(3, 2, 9))
    expected = (X - X.mean(axis=-1, keepdims=True)) / X.std(axis=-1, keepdims=True)
    np.testing.assert_allclose(z_normalise(X * 10.0**power), expected)


def test_channel_last_shape_is_read_as_one_channel():
    X = np.random.default_rng(0).normal(size=(4, 20))
    np.testing.assert_array_equal(tscbench.pairwise_distance(X[:, :, None]), tscbench.pairwise_distance(X))
