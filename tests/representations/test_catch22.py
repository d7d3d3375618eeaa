import numpy as np
import pytest
from aeon.transformations.collection.feature_based import _catch22 as aeon_catch22

from tscbench import InputError, make_estimator
from tscbench.representations.catch22 import AEON_NAMES, PYCATCH22_NAMES, Catch22Table, resolve_features


@pytest.fixture
def pycatch22():
    return pytest.importorskip("pycatch22")


def test_aeon_names_match_aeon():
    expected = zip(aeon_catch22.feature_names, aeon_catch22.feature_names_short, strict=True)
    for names, expected_names in zip(AEON_NAMES[:22], expected, strict=True):
        assert names == expected_names[: len(names)]


def test_pycatch22_names_are_successors_of_aeon_names(pycatch22):
    successors = {row["legacy_name"]: (row["name"], row["short_name"]) for row in pycatch22.feature_table()}
    assert list(PYCATCH22_NAMES[:22]) == [successors[names[0]] for names in AEON_NAMES[:22]]


@pytest.mark.filterwarnings("error::DeprecationWarning")
@pytest.mark.parametrize("key", ["names", "short_names"])
def test_catch22_table_with_pycatch22_returns_named_features(key, pycatch22):
    X = np.random.default_rng(0).normal(size=(4, 2, 100)).cumsum(axis=-1)
    X[3] = 2.0
    results = [pycatch22.catch22_all(series, short_names=True) for series in X.reshape(8, -1)]
    features = resolve_features([*results[0][key], "Mean", "StandardDeviation"], True, use_pycatch22=True)
    table = Catch22Table(True, features).transform(X).reshape(8, 24)
    np.testing.assert_array_equal(table[:, :22], [result["values"] for result in results])
    np.testing.assert_allclose(table[:, 22:].T, [X.mean(axis=-1).ravel(), X.std(axis=-1).ravel()])


@pytest.mark.parametrize("method", ["catch22", "catch22_classifier"])
@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"features": "co_f1ecac"}, "did you mean 'CO_f1ecac'"),
        ({"features": ["Mean"], "catch24": False}, "needs catch24"),
        ({"features": []}, "empty"),
        ({"features": "low_freq_power"}, "swaps .* write 'SP_Summaries_welch_rect_area_5_1'"),
        ({"features": "centroid_freq"}, "swaps .* write 'SP_Summaries_welch_rect_centroid'"),
        ({"features": "median_freq"}, "aeon's catch22 has no feature 'median_freq'"),
        ({"features": "centroid_freq", "use_pycatch22": True}, "its successor is 'median_freq'"),
        ({"features": "CO_f1ecac", "use_pycatch22": True}, "its successor is 'acf_timescale'"),
    ],
)
def test_check_parameters_invalid_features_raises(method, params, message):
    with pytest.raises(InputError, match=message):
        make_estimator(method, **params).check_parameters()


def test_use_pycatch22_changes_required_extra_and_cell_key():
    default, with_pycatch22 = (make_estimator("catch22", use_pycatch22=value) for value in (False, True))
    assert default.required_extra is None
    assert with_pycatch22.required_extra == "pycatch22"
    assert default.depends_on() == ""
    assert with_pycatch22.depends_on() != ""


@pytest.mark.slow
def test_catch22_table_in_worker_processes_matches_serial_table(monkeypatch):
    X = np.random.default_rng(0).normal(size=(10, 2, 40))
    expected = Catch22Table().transform(X)
    monkeypatch.setattr(Catch22Table, "is_slow", lambda self, shape: True)
    parallel_table = Catch22Table(n_jobs=2, block_size=3)
    assert parallel_table == Catch22Table()
    np.testing.assert_array_equal(parallel_table.transform(X), expected)
