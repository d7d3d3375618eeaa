import numpy as np
import pytest
from aeon.classification.dictionary_based import WEASEL
from hypothesis import given, settings
from hypothesis import strategies as st
from tsfresh.transformers import FeatureSelector

from tscbench.classifiers import aeon_reference
from tscbench.classifiers.feature_selection import select_relevant_columns
from tscbench.classifiers.series import NaiveClassifier, TimeCNN, TimeSeriesForest, Weasel
from tscbench.classifiers.tabular import Catch22Classifier, RocketClassifier, TSFreshClassifier
from tscbench.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore")


def make_waves(seed, n=60, channels=1, length=32, strength=0.7):
    """Return sinusoids with enough noise that different classifiers disagree."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % 3)
    clean = np.sin(np.outer(0.3 + 0.3 * y, np.arange(length)))
    return strength * clean[:, None] + rng.normal(size=(n, channels, length)), y


def assert_same_predictions(classifier, reference, X, y):
    train, test = np.arange(len(X) * 2 // 3), np.arange(len(X) * 2 // 3, len(X))
    expected = reference.fit(X[train], y[train]).predict(X[test])
    np.testing.assert_array_equal(classifier.fit(X[train], y[train]).predict(X[test]), expected)
    if hasattr(classifier, "shared_stage"):
        representation, final_estimator = classifier.shared_stage()
        table = representation.assemble_chunks(
            [representation.compute_chunk(X, index, 2) for index in range(2)]
        )
        final_estimator.fit(representation.select_rows(table, train, train), y[train])
        np.testing.assert_array_equal(
            final_estimator.predict(representation.select_rows(table, test, train)), expected
        )


@pytest.mark.parametrize(
    ("builder", "reference_builder", "params"),
    [
        (RocketClassifier, aeon_reference.make_rocket, {"n_kernels": 30}),
        (Catch22Classifier, aeon_reference.make_catch22, {"n_estimators": 5}),
        (Catch22Classifier, aeon_reference.make_catch22, {"n_estimators": 5, "catch24": False}),
        (
            TSFreshClassifier,
            aeon_reference.make_tsfresh,
            {"n_estimators": 5, "default_fc_parameters": "minimal"},
        ),
        (TimeSeriesForest, aeon_reference.make_time_series_forest, {"n_estimators": 4}),
    ],
)
@pytest.mark.slow
@settings(max_examples=4)
@given(seed=st.integers(0, 999), channels=st.integers(1, 2), length=st.integers(12, 40))
def test_classifier_predictions_match_aeon(builder, reference_builder, params, seed, channels, length):
    X, y = make_waves(seed, channels=channels, length=length)
    X += 0.3 * y[:, None, None]
    assert_same_predictions(
        builder(**params, random_state=seed), reference_builder(**params, random_state=seed), X, y
    )


@pytest.mark.slow
def test_tsfresh_classifier_efficient_features_matches_aeon():
    classifier = TSFreshClassifier(n_estimators=3, random_state=1)
    assert_same_predictions(
        classifier,
        aeon_reference.make_tsfresh(n_estimators=3, random_state=1),
        *make_waves(0, 48, strength=1.5),
    )
    assert classifier._learner.details_["features_used"] > 1


@pytest.mark.slow
def test_weasel_predictions_match_aeon():
    X, y = make_waves(0, length=12, strength=3)
    assert_same_predictions(Weasel(alphabet_size=2), WEASEL(alphabet_size=2), X, y)


@settings(max_examples=10)
@given(seed=st.integers(0, 999), n=st.integers(12, 60))
def test_select_relevant_columns_matches_tsfresh_order(seed, n):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % 3)
    real = rng.normal(size=(n, 12)) + (y[:, None] == np.arange(12) % 3) * rng.uniform(0, 4, 12)
    table = np.hstack([real, real.round(), real > 1.5, 2 * real[:, :3], np.ones((n, 2))])
    assert (
        select_relevant_columns(table, y).tolist()
        == FeatureSelector(n_jobs=1).fit(table, y).relevant_features
    )


@pytest.mark.parametrize("classifier", [TSFreshClassifier("minimal"), Weasel()])
def test_classifier_without_relevant_features_predicts_majority_class(classifier):
    X, y = np.ones((5, 10)), np.array(["a", "b", "b", "b", "c"])
    assert classifier.fit(X, y).predict(X[:2]).tolist() == ["b", "b"]


@pytest.mark.parametrize(
    ("builder", "reference_builder"),
    [
        (Catch22Classifier, aeon_reference.make_catch22),
        (TimeSeriesForest, aeon_reference.make_time_series_forest),
    ],
)
def test_fit_snapshots_matches_aeon_forest_of_each_size(builder, reference_builder):
    (X, y), (unseen, _) = make_waves(1), make_waves(2)
    checkpoints = [1, 4, 10]
    for tree_count, snapshot in zip(
        checkpoints, builder(random_state=3).fit_snapshots(X, y, checkpoints), strict=True
    ):
        expected = reference_builder(n_estimators=tree_count, random_state=3).fit(X, y).predict(unseen)
        np.testing.assert_array_equal(snapshot.predict(unseen), expected)


def test_rocket_without_seed_predicts_with_fitted_kernels():
    X, y = make_waves(0, strength=5)
    rocket = RocketClassifier(50)
    assert rocket.shared_stage() is None
    assert rocket.fit(X[:40], y[:40]).score(X[40:], y[40:]) > 0.9


@pytest.mark.parametrize(("strategy", "frequency"), [("uniform", 0.5), ("stratified", 0.8)])
def test_naive_predictions_are_reproducible_and_differ_between_folds(strategy, frequency):
    folds = np.random.default_rng(0).normal(size=(50, 20, 8))
    naive = NaiveClassifier(strategy, random_state=0).fit(folds[0], np.repeat([0, 1], [4, 16]))
    predictions = np.array([naive.predict(fold) for fold in folds])
    assert len(np.unique(predictions, axis=0)) > 45
    assert predictions.mean() == pytest.approx(frequency, abs=0.05)
    np.testing.assert_array_equal(naive.predict(folds[7]), predictions[7])


@pytest.mark.slow
def test_cnn_prints_nothing_and_leaves_working_directory_unchanged(tmp_path, monkeypatch, capsys):
    pytest.importorskip("tensorflow")
    monkeypatch.chdir(tmp_path)
    mtime_before = tmp_path.stat().st_mtime_ns
    X, y = make_waves(0, n=12, length=9)
    assert set(TimeCNN(n_epochs=1, random_state=0).fit(X, y).predict(X)) <= {0, 1, 2}
    assert tmp_path.stat().st_mtime_ns == mtime_before
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("classifier", "X", "y", "message"),
    [
        (NaiveClassifier(), np.eye(4), [0, 1], "one label for each"),
        (NaiveClassifier(), np.eye(4), [1, 1, 1, 1], "two classes"),
        (Weasel(), np.eye(4), [0, 0, 1, 1], "at least 7 points"),
        (TimeSeriesForest(), 1e40 * np.eye(4), [0, 0, 1, 1], "series 0 reaches"),
        (Catch22Classifier(), 4e13 * np.tri(4) - 1e13, [0, 0, 1, 1], "float32"),
    ],
)
def test_fit_invalid_input_raises(classifier, X, y, message):
    with pytest.raises(InputError, match=message):
        classifier.fit(X, y)
