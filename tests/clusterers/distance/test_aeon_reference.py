import inspect

import numpy as np
import pytest
from helpers.aeon_fits import make_random_walks

from tscbench import make_estimator
from tscbench.contract.building import build_estimator
from tscbench.registry import get_method

pytestmark = pytest.mark.slow


def compute_chebyshev(x, y):
    return np.abs(x - y).max()


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("kshape", {"n_init": 2}),
        ("kasba", {}),
        ("clara", {"n_samples": 8, "n_sampling_iters": 2}),
        ("kmedoids", {"distance": compute_chebyshev, "distance_params": {"symmetric": True}}),
        ("kmedoids", {"distance": "soft_dtw", "distance_params": {"gamma": 1.0, "window": 0.5}, "n_init": 1}),
    ],
)
def test_aeon_engine_runs_aeon_and_matches_the_fast_engine(name, params):
    X = make_random_walks(0)
    model, reference = (
        build_estimator(get_method(name), engine, params, 3, 1).fit(X[:18]) for engine in ("fast", "aeon")
    )
    assert type(reference.predict.__self__).__module__.startswith("aeon.")
    np.testing.assert_array_equal(model.labels_, reference.labels_)
    np.testing.assert_array_equal(model.predict(X[18:]), reference.predict(X[18:]))
    np.testing.assert_array_equal(model.dissimilarities(X), reference.dissimilarities(X))
    assert model.depends_on() == reference.depends_on()


@pytest.mark.parametrize("name", ["kmeans", "kmedoids", "kasba", "kshape", "clara"])
def test_clusterer_accepts_every_argument_of_its_aeon_counterpart(name):
    model = make_estimator(name)
    assert inspect.signature(type(model.as_aeon())).parameters.keys() <= model.get_params().keys()
