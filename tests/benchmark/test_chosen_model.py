import numpy as np
import pytest
from helpers.grids import save_waves
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import tscbench

pytestmark = pytest.mark.slow


def test_make_estimator_reproduces_the_labels_of_a_pooled_run(tmp_path):
    """The levels hide the classes unless series are normalised. The NaN needs the entry's own option."""
    X, y = save_waves(tmp_path / "waves.npz", noise=0.8)
    X += 100 * np.random.default_rng(0).normal(size=(len(X), 1, 1))
    X[3, 0, 7] = np.nan
    np.savez(tmp_path / "waves.npz", X=X, y=y)
    grid = {
        "seed": 5,
        "datasets": [{"path": str(tmp_path / "waves.npz"), "missing": "interpolate"}],
        "protocol": {"kind": "pooled"},
        "preprocess": {"normalise": True},
        "methods": {"mine": {"estimator": "kmedoids", "params": {"distance": "euclidean", "n_init": 1}}},
    }
    tscbench.run(grid, out=tmp_path / "run", jobs=1)
    model = tscbench.report(tmp_path / "run", figures=False).make_estimator("mine")
    with pytest.raises(NotFittedError):
        model.predict(X)
    expected = tscbench.load_labels(tmp_path / "run")["label"].to_numpy()
    assert model["estimator"].random_state == 5
    np.testing.assert_array_equal(clone(model).fit_predict(X), expected)
    np.testing.assert_array_equal(model.fit(X).predict(3 * X[:5] + 1), expected[:5])
