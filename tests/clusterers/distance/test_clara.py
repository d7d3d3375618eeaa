import aeon.clustering as aeon
import numpy as np
import pytest
from helpers.aeon_fits import assert_same_fit, make_noisy_waves
from hypothesis import given, settings
from hypothesis import strategies as st

from tscbench import InputError
from tscbench.clusterers.distance.clara import Clara

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("distance", ["msm", "shift_scale"])
@settings(max_examples=5)
@given(
    seed=st.integers(0, 9999),
    n_clusters=st.integers(2, 4),
    n_samples=st.sampled_from([None, 12, 100]),
    init=st.sampled_from(["random", "kmedoids++"]),
)
def test_clara_matches_aeon(distance, seed, n_clusters, n_samples, init):
    params = {"distance": distance, "n_samples": n_samples, "n_sampling_iters": 3, "random_state": seed}
    model, X = Clara(n_clusters, init, **params), make_noisy_waves(seed, 56)
    assert_same_fit(model, aeon.TimeSeriesCLARA(n_clusters, init, **params), X)
    np.testing.assert_array_equal(X[model.medoid_indices_], model.cluster_centers_)


def test_clara_with_fewer_samples_than_clusters_raises():
    with pytest.raises(InputError, match="n_samples=2 must be at least n_clusters=3"):
        Clara(3, n_samples=2).fit(np.eye(5))
