import subprocess
import sys

import joblib
import numpy as np
import pytest
from helpers.grids import save_waves, write_grid
from sklearn.base import clone

import tscbench
from tscbench.benchmark.grid.expansion import expand_methods
from tscbench.benchmark.grid.schema import load_grid
from tscbench.benchmark.source_directory import load_estimator, write_source_directory
from tscbench.contract.method import Method
from tscbench.registry import BUILT_IN_METHODS

ESTIMATOR = """
import json, pathlib
class Mine:
    def __init__(self, statistic):
        self.statistic = statistic
    def fit(self, X):
        self.column_ = json.loads(pathlib.Path(__file__).with_name("cfg.json").read_text())
        self.threshold_ = self.statistic(X[:, self.column_])
    def predict(self, X):
        return X[:, self.column_] > self.threshold_
def compute_mean(values: Array):
    return values.mean()
"""


@pytest.mark.slow
def test_load_estimator_for_user_method_keeps_its_own_copy_of_the_files(tmp_path):
    X, _ = save_waves(tmp_path / "waves.npz")
    (tmp_path / "mine.py").write_text(ESTIMATOR)
    (tmp_path / "cfg.json").write_text("3")
    methods = (
        f"{{mine: {{estimator: 'mine.py:Mine', params: {{statistic: '{tmp_path}/mine.py:compute_mean'}}}}}}"
    )
    folds = tscbench.run(write_grid(tmp_path, methods), out=tmp_path / "run", jobs=1)
    for name in ("mine.py", "cfg.json"):
        (tmp_path / name).unlink()

    model = clone(load_estimator(tmp_path / "run", "mine", folds["config"][0], 2, 0)).fit(X[:12])
    expected = (X[:, 0, 3] > X[:12, 0, 3].mean()).astype(int)
    np.testing.assert_array_equal(model.labels_, expected[:12])
    assert "mine" not in sys.modules

    joblib.dump(model, tmp_path / "model.joblib")
    (tmp_path / "run/source/cfg.json").write_text("7")  # as a later run might
    script = "import joblib, numpy; print(*joblib.load('model.joblib').predict(numpy.load('waves.npz')['X']))"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert list(map(int, output.split())) == expected.tolist()


def write_source(tmp_path, methods):
    file = load_grid(write_grid(tmp_path, methods))
    configurations = expand_methods(file, "fast", False)
    write_source_directory(tmp_path / "run", file, configurations, {})
    return configurations


def test_load_estimator_for_built_in_method_returns_its_class(tmp_path):
    (configuration,) = write_source(tmp_path, "{pam: {estimator: kmedoids, distance: msm}}")
    model = load_estimator(tmp_path / "run", "pam", configuration.config, 3, 7)
    assert model.get_params() == tscbench.make_estimator("kmedoids", 3, 7, distance="msm").get_params()
    with pytest.raises(tscbench.InputError, match="no method 'pan'; did you mean 'pam'"):
        load_estimator(tmp_path / "run", "pan", "{}", 3, 7)


@pytest.mark.parametrize("setting", ["params: {model: weights}", "grid: {model: [weights]}"])
def test_source_grid_rebases_model_directory(tmp_path, monkeypatch, setting):
    def build_model(model):
        return None

    method = Method("net", "deep", "", build_model, directory_parameters=("model",))
    monkeypatch.setitem(BUILT_IN_METHODS, "net", method)
    (tmp_path / "weights").mkdir()
    (original,) = write_source(tmp_path, f"{{net: {{{setting}}}}}")
    (repeated,) = expand_methods(load_grid(tmp_path / "run/source/grid.yaml"), "fast", False)
    assert original.params == {"model": str(tmp_path / "weights")}
    assert repeated.params == original.params
