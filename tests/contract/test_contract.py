"""The contract that every built-in method must satisfy."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers.grids import drop_costs, save_waves
from helpers.tiny_chronos import get_tiny_model_path
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import tscbench
from tscbench.contract.building import get_parameters, load_builder
from tscbench.contract.dissimilarity import compute_dissimilarities
from tscbench.registry import BUILT_IN_METHODS as METHODS

SMALL_PARAMS = {
    "kmeans": {"averaging_method": "mean"},
    "tsfresh_classifier": {"default_fc_parameters": "minimal"},
}
MARKED_NAMES = [
    pytest.param(name, marks=[pytest.mark.slow] if method.extra or name == "weasel" else [])
    for name, method in METHODS.items()
]
TRAIN, TEST = np.arange(18), np.arange(18, 24)


def get_small_params(name):
    model = {"model": get_tiny_model_path()} if name == "chronos" else {}
    return {**METHODS[name].warm_up_params, **SMALL_PARAMS.get(name, {}), **model}


def make_small_estimator(name):
    return tscbench.make_estimator(name, 2, 0, **get_small_params(name))


@pytest.fixture
def data(tmp_path):
    return save_waves(tmp_path / "waves.npz", length=32, noise=1)


def fit_estimator(name, model, X, y):
    return model.fit(X, y) if METHODS[name].supervised else model.fit(X)


@pytest.mark.parametrize("name", MARKED_NAMES)
def test_estimator_is_reproducible_and_does_not_modify_input(name, data):
    X, y = data
    original, model = X.copy(), make_small_estimator(name)
    cloned = clone(model)
    assert fit_estimator(name, model, X[TRAIN], y[TRAIN]) is model
    labels = model.predict(X[TEST])
    assert labels.shape == (6,)
    assert set(labels) <= {0, 1}
    np.testing.assert_array_equal(
        fit_estimator(name, cloned, X[TRAIN, 0], y[TRAIN]).predict(X[TEST, 0]), labels
    )
    np.testing.assert_array_equal(X, original)
    if not METHODS[name].supervised:
        assert model.labels_.shape == (18,)
        assert compute_dissimilarities(model, X[:5]).shape == (5, 5)


@pytest.mark.parametrize("name", MARKED_NAMES)
def test_warm_up_params_are_builder_parameters(name):
    assert METHODS[name].warm_up_params.keys() <= get_parameters(load_builder(METHODS[name], "fast")).keys()


@pytest.mark.parametrize("name", [entry for entry in MARKED_NAMES if not METHODS[entry.values[0]].is_network])
def test_shared_stage_has_no_leakage_and_gives_same_labels(name, data):
    X, y = data
    stage = getattr(make_small_estimator(name), "shared_stage", lambda: None)()
    if stage is None:
        pytest.skip("the method has no shared stage")
    shared, final_estimator = stage
    table = shared.assemble_chunks([shared.compute_chunk(X, index, 2) for index in range(2)])
    train, test = (shared.select_rows(table, rows, TRAIN) for rows in (TRAIN, TEST))
    np.testing.assert_array_equal(train, shared.select_rows(shared.transform(X[TRAIN]), TRAIN, TRAIN))
    unshared = fit_estimator(name, make_small_estimator(name), X[TRAIN], y[TRAIN])
    np.testing.assert_array_equal(
        fit_estimator(name, final_estimator, train, y[TRAIN]).predict(test), unshared.predict(X[TEST])
    )


@pytest.mark.parametrize("name", MARKED_NAMES)
def test_fit_dataframe_with_time_index_raises(name, data):
    X, y = data
    frame = pd.DataFrame(X[:, 0].T, index=pd.date_range("2031-01-01", periods=X.shape[-1]))
    with pytest.raises(tscbench.InputError, match=r"time index.*X\.T\.to_numpy"):
        fit_estimator(name, make_small_estimator(name), frame, y)


@pytest.mark.parametrize(
    "convert_index", [pd.Index, pd.DatetimeIndex.to_period, lambda index: index.astype(str)]
)
def test_predict_dataframe_with_time_index_raises_unless_transposed(convert_index, data):
    X, _ = data
    frame = pd.DataFrame(X[:, 0].T, index=convert_index(pd.date_range("2031-01-01", periods=X.shape[-1])))
    model = make_small_estimator("denoised_kmeans").fit(frame.T)
    np.testing.assert_array_equal(model.labels_, make_small_estimator("denoised_kmeans").fit(X).labels_)
    with pytest.raises(tscbench.InputError, match="time index"):
        model.predict(frame)


@parametrize_with_checks([tscbench.TimeSeriesKMeans(3, n_init=2), tscbench.TimeSeriesKMedoids(3)])
def test_exported_estimator_passes_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
def test_run_shared_and_isolated_give_same_scores(tmp_path):
    save_waves(tmp_path / "waves.npz", length=32, noise=2)
    names = [name for name in METHODS if name != "cnn"]  # TensorFlow is slow to import
    methods = {name: {"params": get_small_params(name)} for name in names}
    grid = {
        "datasets": str(tmp_path / "waves.npz"),
        "protocol": {"folds": 2, "repeats": 2},
        "methods": methods,
    }
    shared, unshared = (
        tscbench.run(grid, tmp_path / str(mode), jobs=1, isolated=mode) for mode in (False, True)
    )
    assert set(shared["status"]) == {"ok"}
    pd.testing.assert_frame_equal(drop_costs(shared), drop_costs(unshared))


@pytest.mark.parametrize("name", MARKED_NAMES)
def test_method_defaults_match_builder_signature(name):
    parameters = get_parameters(load_builder(METHODS[name], "fast"))
    expected = {key: parameter.default for key, parameter in parameters.items()}
    assert METHODS[name].defaults == {
        key: value for key, value in expected.items() if key not in ("n_clusters", "random_state")
    }


@pytest.mark.slow
def test_methods_command_imports_no_heavy_library():
    heavy_modules = "{'numpy', 'pandas', 'numba', 'sklearn', 'torch', 'aeon'}"
    listing = "tscbench.cli.app(['methods'], standalone_mode=False)"
    code = f"import sys, tscbench, tscbench.cli; {listing}; print(sorted({heavy_modules} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1] == "[]"
