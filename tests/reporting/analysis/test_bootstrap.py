"""The manual's error rates come from `BOOTSTRAP_TRIALS=1000 pytest -s -k equally_good` on this file."""

import os
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from tscbench.reporting.analysis.bootstrap import compare_by_bootstrap
from tscbench.reporting.records import FoldPrediction
from tscbench.results.metrics import METRICS
from tscbench.results.store import StoredDataset

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
TRIAL_COUNT = int(os.environ.get("BOOTSTRAP_TRIALS", "30"))
ALPHA = 0.05


def make_dataset(classes, groups=None, name="d"):
    group_names = None if groups is None else [f"g{group}" for group in groups]
    return StoredDataset(name, name, (len(classes), 1, 4), np.asarray(classes), {}, None, groups=group_names)


def predict_pooled(labels, repeat_count=1):
    return [FoldPrediction(np.arange(len(labels)), np.asarray(labels), 1 / repeat_count)] * repeat_count


def compare_on(dataset, metric="ari", **predictions):
    return compare_by_bootstrap(
        [dataset], {name: [folds] for name, folds in predictions.items()}, metric, ALPHA
    )


@dataclass
class Scenario:
    """A method is right where its latent margin is positive, and guesses elsewhere.

    Each method draws its own margins from one distribution, so all are equally good. A series' margin
    persists over the repeats, as a real method's errors do.
    """

    series_count: int = 90
    fold_count: int = 5
    repeat_count: int = 1
    group_count: int = 0
    has_one_class_per_group: bool = False
    mean_margin: float = 0.5
    fit_deviation: float = 0
    method_count: int = 2
    dataset_count: int = 1

    def simulate_dataset(self, random):
        """Return a dataset, each series' unit (its group or itself), and the folds' rows."""
        classes, units = np.arange(self.series_count) % 3, np.arange(self.series_count)
        if self.group_count:
            shares = random.dirichlet(np.full(self.group_count, 4))
            units = random.choice(self.group_count, self.series_count, p=shares)
            classes = units % 3 if self.has_one_class_per_group else classes
        folds = []
        for _ in range(self.repeat_count):
            fold_of_series = random.permutation(units.max() + 1)[units] % self.fold_count
            folds += [np.flatnonzero(fold_of_series == fold) for fold in np.unique(fold_of_series)]
        dataset = make_dataset(classes, units if self.group_count else None, name=str(random.random()))
        return dataset, units, folds

    def simulate_method(self, random, dataset, units, folds, advantage=0):
        margins = self.mean_margin + advantage + random.normal(size=self.series_count)
        if self.group_count:
            margins += random.normal(size=self.group_count)[units]
        guesses = random.integers(3, size=self.series_count)
        predictions = []
        for rows in folds:
            noise = random.normal(0, 0.3, len(rows)) + random.normal(0, self.fit_deviation)
            labels = np.where(margins[rows] + noise > 0, dataset.classes[rows], guesses[rows])
            predictions.append(FoldPrediction(rows, random.permutation(3)[labels], 1 / len(folds)))
        return predictions

    def run_trial(self, random, advantage=0):
        """Compare simulated methods. The first has the extra margin `advantage`."""
        samples = [self.simulate_dataset(random) for _ in range(self.dataset_count)]
        predictions = {
            f"m{index}": [
                self.simulate_method(random, *sample, advantage * (index == 0)) for sample in samples
            ]
            for index in range(self.method_count)
        }
        return compare_by_bootstrap([dataset for dataset, _, _ in samples], predictions, "ari", ALPHA)


SCENARIOS = {
    "10_small_folds": Scenario(series_count=60, fold_count=10),
    "5_folds_3_repeats": Scenario(series_count=150, repeat_count=3),
    "pooled_5_repeats": Scenario(fold_count=1, repeat_count=5),
    "few_errors": Scenario(fold_count=1, mean_margin=1.8),
    "unstable_fits": Scenario(series_count=300, fold_count=10, fit_deviation=0.7),
    "5_groups": Scenario(series_count=200, group_count=5),
    "4_groups_pooled": Scenario(series_count=200, group_count=4, fold_count=1),
    "12_single_class_groups": Scenario(
        240, fold_count=3, repeat_count=2, group_count=12, has_one_class_per_group=True
    ),
    "4_methods_2_datasets": Scenario(fold_count=2, method_count=4, dataset_count=2),
}


@pytest.mark.slow
def test_compare_by_bootstrap_rarely_separates_equally_good_methods():
    random = np.random.default_rng(0)
    errors = pd.Series(
        {
            name: sum(scenario.run_trial(random).pairs["differ"].any() for _ in range(TRIAL_COUNT))
            for name, scenario in SCENARIOS.items()
        }
    )
    print(errors / TRIAL_COUNT)
    assert errors.max() <= stats.binom.isf(0.002, TRIAL_COUNT, ALPHA), errors
    assert errors.sum() <= stats.binom.isf(0.01, TRIAL_COUNT * len(errors), ALPHA), errors


def test_compare_by_bootstrap_detects_a_better_method():
    random = np.random.default_rng(0)
    pairs = pd.concat(
        SCENARIOS["5_folds_3_repeats"].run_trial(random, advantage=1.5).pairs for _ in range(10)
    )
    assert pairs["differ"].sum() >= 8
    assert (pairs["z"] > 0).all()


def test_compare_by_bootstrap_accuracy_agrees_with_the_t_test():
    classes, random = np.arange(400) % 2, np.random.default_rng(0)
    a_correct, b_correct = random.random(400) < 0.85, random.random(400) < 0.78
    a, b = (predict_pooled(np.where(correct, classes, 1 - classes)) for correct in (a_correct, b_correct))
    comparison = compare_on(make_dataset(classes), "accuracy", a=a, b=b)
    expected_interval = stats.ttest_1samp(a_correct * 1.0, 0).confidence_interval()
    assert comparison.intervals.loc["a"].tolist() == pytest.approx(expected_interval, abs=0.003)
    expected_z = stats.ttest_rel(a_correct * 1.0, b_correct * 1.0).statistic
    assert comparison.pairs.loc[0, "z"] == pytest.approx(expected_z, rel=0.06)
    assert comparison.unit == "series"


def test_compare_by_bootstrap_one_group_per_fold_agrees_with_the_t_interval():
    classes, groups = np.arange(240) % 2, np.arange(240) // 40
    labels = np.where(np.arange(240) % 40 < 5 + 2 * groups, 1 - classes, classes)
    folds = [FoldPrediction(rows, labels[rows], 1 / 6) for rows in np.split(np.arange(240), 6)]
    comparison = compare_on(make_dataset(classes, groups), "accuracy", a=folds)
    accuracies = (labels == classes).reshape(6, 40).mean(axis=1)
    expected = stats.ttest_1samp(accuracies, 0).confidence_interval()
    assert comparison.intervals.loc["a"].tolist() == pytest.approx(expected, abs=0.006)
    assert comparison.unit == "groups"
    assert comparison.pairs.empty


def test_compare_by_bootstrap_identical_repeats_do_not_narrow_the_interval():
    classes, labels = np.arange(60) % 3, np.arange(60) % 3 * (np.arange(60) > 15)
    comparison = compare_on(
        make_dataset(classes), once=predict_pooled(labels), often=predict_pooled(labels, 5)
    )
    np.testing.assert_allclose(comparison.intervals.loc["once"], comparison.intervals.loc["often"])
    assert comparison.intervals.loc["once"].mean() == pytest.approx(adjusted_rand_score(classes, labels))
    assert comparison.pairs.loc[0, ["z", "p"]].tolist() == [0, 1]


@pytest.mark.parametrize(("group_count", "expected_p"), [(3, 0.25), (6, 0.03125)])
def test_compare_by_bootstrap_constant_difference_uses_the_sign_test(group_count, expected_p):
    classes = np.arange(60) % 2
    dataset = make_dataset(classes, np.arange(60) * group_count // 60)
    comparison = compare_on(
        dataset, perfect=predict_pooled(classes), failed=[FoldPrediction(np.arange(60), None, 1)]
    )
    assert comparison.pairs.loc[0, "p"] == pytest.approx(expected_p)
    assert comparison.intervals.loc["failed"].tolist() == pytest.approx([0, 0])


def test_compare_by_bootstrap_ignores_the_order_of_methods_and_datasets():
    random, scenario = np.random.default_rng(0), Scenario()
    samples = [scenario.simulate_dataset(random) for _ in range(2)]
    datasets = [dataset for dataset, _, _ in samples]
    predictions = {name: [scenario.simulate_method(random, *sample) for sample in samples] for name in "abc"}
    forward = compare_by_bootstrap(datasets, predictions, "ari", ALPHA)
    reversed_predictions = {name: predictions[name][::-1] for name in "cba"}
    backward = compare_by_bootstrap(datasets[::-1], reversed_predictions, "ari", ALPHA)
    pd.testing.assert_frame_equal(forward.intervals, backward.intervals.sort_index())
    np.testing.assert_allclose(forward.pairs["p_adjusted"], backward.pairs["p_adjusted"][::-1])


@pytest.mark.parametrize("metric", METRICS)
def test_compare_by_bootstrap_tiny_folds_give_finite_results(metric):
    classes, labels = np.array([0, 1, 0, 1, 1, 1]), np.array([0, 1, 0, -1, 2, 2])
    a, b = (
        [FoldPrediction(rows, values[rows], 1 / 3) for rows in np.split(np.arange(6), 3)]
        for values in (classes, labels)
    )
    comparison = compare_on(make_dataset(classes), metric, a=a, b=b)
    assert np.isfinite(comparison.intervals).all(axis=None)
    assert not comparison.pairs.loc[0, "differ"]


def test_compare_by_bootstrap_two_single_class_groups_give_the_whole_range():
    classes = np.arange(40) // 20
    comparison = compare_on(make_dataset(classes, groups=classes), a=predict_pooled(np.arange(40) // 24))
    assert comparison.intervals.loc["a"].tolist() == [-1, 1]
