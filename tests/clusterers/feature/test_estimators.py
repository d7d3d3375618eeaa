import subprocess
import sys

import numpy as np
import pytest
from aeon.clustering import feature_based
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import BisectingKMeans
from sklearn.metrics import adjusted_rand_score

from tscbench.clusterers.feature import aeon_reference
from tscbench.clusterers.feature.estimators import Catch22Clusterer, TSFreshClusterer
from tscbench.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore")


def assert_direct_and_staged_fits_match(clusterer, reference, X):
    train, test = np.arange(len(X) - 4), np.arange(len(X) - 4, len(X))
    representation, final_estimator = clusterer.shared_stage()
    table = representation.assemble_chunks([representation.compute_chunk(X, index, 3) for index in range(3)])
    reference.fit(X[train])
    expected = reference.predict(X[test])
    np.testing.assert_array_equal(clusterer.fit(X[train]).labels_, reference.labels_)
    np.testing.assert_array_equal(clusterer.predict(X[test]), expected)
    np.testing.assert_allclose(clusterer.embed(X[:1]), reference.embed(X[:1]), rtol=1e-7, atol=1e-7)
    np.testing.assert_array_equal(
        final_estimator.fit(representation.select_rows(table, train, train)).labels_, clusterer.labels_
    )
    np.testing.assert_array_equal(
        final_estimator.predict(representation.select_rows(table, test, train)), expected
    )


@given(
    seed=st.integers(0, 999),
    shape=st.tuples(st.integers(10, 20), st.integers(1, 2), st.integers(3, 70)),
    params=st.fixed_dictionaries(
        {
            "n_clusters": st.integers(2, 5),
            "features": st.sampled_from(["all", "trev", ["DN_HistogramMode_5", 9, "CO_f1ecac"]]),
            "catch24": st.booleans(),
            "scale_features": st.booleans(),
        }
    ),
)
def test_catch22_labels_match_aeon(seed, shape, params):
    X = np.random.default_rng(seed).normal(size=shape).cumsum(axis=-1)
    params = {**params, "random_state": seed}
    assert_direct_and_staged_fits_match(Catch22Clusterer(**params), aeon_reference.make_catch22(**params), X)


@pytest.mark.parametrize(
    "params",
    [
        {"outlier_norm": False, "features": ["outlier_timing_pos", "outlier_timing_neg"]},
        {"estimator": BisectingKMeans(3), "n_jobs": 2, "parallel_backend": "threading"},
        {"estimator": BisectingKMeans(3), "scale_features": True},
        {"replace_nans": False, "features": "trev"},
    ],
)
def test_catch22_aeon_arguments_give_aeon_labels(params):
    X = np.random.default_rng(0).normal(size=(20, 1, 50)).cumsum(axis=-1)
    params = {"n_clusters": 4, "random_state": 0, **params}
    assert_direct_and_staged_fits_match(Catch22Clusterer(**params), aeon_reference.make_catch22(**params), X)


@pytest.mark.parametrize(
    ("estimator", "reference"),
    [(Catch22Clusterer, feature_based.Catch22Clusterer), (TSFreshClusterer, feature_based.TSFreshClusterer)],
)
def test_clusterer_accepts_all_aeon_parameters(estimator, reference):
    assert reference().get_params().keys() <= estimator().get_params().keys()


@pytest.mark.parametrize("feature_set", ["minimal", "efficient"])
@pytest.mark.slow
@settings(max_examples=3)
@given(scale=st.booleans(), seed=st.integers(0, 999), length=st.integers(20, 60))
def test_tsfresh_labels_match_aeon(feature_set, scale, seed, length):
    X = np.random.default_rng(seed).normal(size=(11, 1, length)).cumsum(axis=-1)
    X[[0, -1]] = X[[0, -1]].round()  # repeated values produce NaN features to impute
    params = {"n_clusters": 3, "default_fc_parameters": feature_set, "scale_features": scale}
    params["random_state"] = seed
    assert_direct_and_staged_fits_match(TSFreshClusterer(**params), aeon_reference.make_tsfresh(**params), X)


def test_shared_stage_is_independent_of_feature_selection():
    estimators = [Catch22Clusterer(), Catch22Clusterer(3, ["trev"], catch24=False, scale_features=True)]
    assert len({estimator.shared_stage()[0] for estimator in estimators}) == 1


@pytest.mark.slow
def test_shared_stage_imports_neither_aeon_nor_tsfresh():
    script = (
        "import sys; from tscbench.clusterers.feature.estimators import *;"
        "Catch22Clusterer().shared_stage(); TSFreshClusterer().shared_stage();"
        "assert not {'aeon', 'tsfresh', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_catch22_scale_features_removes_dominant_feature():
    rng = np.random.default_rng(0)
    classes = np.repeat([0, 1], 10)
    X = 1e6 * (np.sin(np.outer(0.2 + classes, np.arange(128))) + 0.2 * rng.normal(size=(20, 128)))
    assert Catch22Clusterer(2, random_state=0).fit(X).details_["top_feature_share"] > 0.99
    scaled = Catch22Clusterer(2, scale_features=True, random_state=0).fit(X)
    assert adjusted_rand_score(classes, scaled.labels_) == 1


@pytest.mark.parametrize(
    "estimator", [Catch22Clusterer(2), Catch22Clusterer(2, use_pycatch22=True), TSFreshClusterer(2)]
)
@pytest.mark.parametrize(
    ("length", "factor", "message"),
    [(2, 1, "at least 3 points"), (10, 1e40, "series 2 reaches"), (10, 1e-200, "series 2 varies by only")],
)
def test_fit_series_outside_limits_raises(estimator, length, factor, message):
    X = np.random.default_rng(0).normal(size=(4, 1, length))
    X[2] *= factor
    with pytest.raises(InputError, match=message):
        estimator.fit(X)
    with pytest.raises(InputError, match=message):
        estimator.shared_stage()[0].compute_chunk(X, 1, 2)
