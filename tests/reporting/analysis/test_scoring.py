"""The selection rules, and the scores and chance levels that follow from them."""

import json
from dataclasses import replace

import numpy as np
import pytest
from helpers.simulated_runs import (
    POOLED,
    TRAIN_TEST,
    SimulatedMethod,
    add_noisy_copies,
    load_setup_results,
    make_dataset,
    make_datasets,
    write_run,
)
from sklearn.metrics import adjusted_rand_score

from tscbench.results.folds import build_fold_table
from tscbench.results.store import open_store

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def load_rows(directory, **options):
    return load_setup_results(directory, **options).rows.set_index("method")


@pytest.mark.slow
def test_rules_on_pure_noise_score_their_chance_level(tmp_path):
    write_run(
        tmp_path, make_datasets(8, n_classes=4, n=200), [SimulatedMethod("guess", 0, configs=14)], folds=10
    )
    rules = ("per-fold", "mean", "held-out", "silhouette")
    means = {rule: load_rows(tmp_path, select=rule).mean(numeric_only=True) for rule in rules}
    for scores in means.values():
        assert scores["ari"] == pytest.approx(scores["ari_chance"], abs=0.025)
        assert scores["ari_held_out"] == pytest.approx(0, abs=0.025)
    assert 0.14 < means["per-fold"]["ari_chance"] < 0.17
    assert 0.03 < means["mean"]["ari_chance"] < 0.06
    assert abs(means["held-out"]["ari_chance"]) < 0.005
    assert means["held-out"]["ari"] == means["mean"]["ari_held_out"]


@pytest.mark.parametrize("metric", ["ari", "f1"])
def test_rules_match_pandas_on_fold_table(tmp_path, metric):
    write_run(
        tmp_path, [make_dataset("d", n=150)], [SimulatedMethod("m", 0.4, configs=5)], folds=4, repeats=2
    )
    with open_store(tmp_path) as store:
        folds = build_fold_table(store).set_index(["repeat", "fold", "config"])
    scores, silhouettes = (folds[column].unstack() for column in (metric, "silhouette"))
    selections = {
        "mean": [scores.mean().idxmax()] * len(scores),
        "per-fold": list(scores.idxmax(axis=1)),
        "held-out": [scores.loc[repeat].drop(fold).mean().idxmax() for repeat, fold in scores.index],
        "silhouette": list(silhouettes.idxmax(axis=1)),
    }
    for rule, configs in selections.items():
        expected = folds.loc[[(*split, config) for split, config in zip(scores.index, configs, strict=True)]]
        row = load_rows(tmp_path, select=rule, metric=metric).loc["m"]
        for column in ("ari", "v_measure", "mcc", "standalone_fit_s"):
            assert row[column] == pytest.approx(expected[column].mean()), (rule, column)
        assert configs.count(row["config"]) == max(map(configs.count, configs))


@pytest.mark.parametrize("rule", ["held-out", "mean"])
@pytest.mark.parametrize("folds", [POOLED, 4])
def test_one_failure_of_best_configuration_costs_only_its_score(tmp_path, rule, folds):
    def get_status(dataset, config, split):
        is_first = split.fold == 0 if folds > 1 else dataset.name == "d0"
        return "timeout" if config == 1 and is_first else "ok"

    method = SimulatedMethod("m", configs=[{"skill": 0}, {"skill": 1}], status=get_status)
    write_run(tmp_path, make_datasets(4, n=300), [method], folds)
    assert load_rows(tmp_path, select=rule)["ari"].mean() == pytest.approx(0.75, abs=0.005)


def test_configuration_that_never_ran_is_not_selected(tmp_path):
    method = SimulatedMethod(
        "m", 1, configs=2, status=lambda dataset, config, split: "ok" if config else "error"
    )
    row = load_rows(write_run(tmp_path, make_datasets(1), [method], POOLED)).loc["m"]
    assert row["ari"] == 1
    assert row["configs"] == 1


def test_failed_fold_scores_zero(tmp_path):
    method = SimulatedMethod("m", 1, status=lambda dataset, config, split: "ok" if split.fold else "timeout")
    row = load_rows(write_run(tmp_path, make_datasets(1), [method])).loc["m"]
    assert row[["status", "ari", "failed"]].to_dict() == {"status": "partial", "ari": 2 / 3, "failed": 1}


def test_unfinished_configuration_is_not_used(tmp_path):
    method = SimulatedMethod(
        "m", configs=2, status=lambda dataset, config, split: "ok" if config or split.fold else "pending"
    )
    row = load_rows(write_run(tmp_path, make_datasets(1), [method])).loc["m"]
    assert json.loads(row["config"]) == {"variant": 1}
    assert row[["status", "configs", "pending"]].to_dict() == {"status": "ok", "configs": 1, "pending": 1}


@pytest.mark.slow
@pytest.mark.parametrize("folds", [TRAIN_TEST, POOLED, 3], ids=["train-test", "pooled", "kfold"])
def test_default_rule_on_random_labels_scores_zero(tmp_path, folds):
    datasets = add_noisy_copies(make_datasets(6, n=150), [1])
    write_run(tmp_path, datasets, [SimulatedMethod("guess", 0, configs=40)], folds)
    assert abs(load_rows(tmp_path)["ari"].mean()) < 0.01
    if folds == POOLED:  # the grid is large enough to inflate a biased rule
        assert load_rows(tmp_path, select="mean")["ari"].mean() > 0.02


def test_held_out_with_single_fold_ignores_copies_of_the_dataset(tmp_path):
    # Configuration 0 is perfect on d0 and its copies, and random elsewhere.
    method = SimulatedMethod(
        "m", lambda dataset, config: 0.4 if config else dataset.name.startswith("d0"), configs=2
    )
    duplicate = replace(make_dataset("d0", n=300), name="d0-again")
    datasets = [*add_noisy_copies(make_datasets(2, n=300), [1, 2]), duplicate]
    rows = load_rows(write_run(tmp_path, datasets, [method], POOLED)).set_index("dataset")
    selected = rows["config"].map(lambda config: json.loads(config)["variant"])
    assert selected.to_dict() == {name: int(name.startswith("d0")) for name in rows.index}
    assert set(rows["held_out_by"]) == {"other datasets"}


@pytest.mark.parametrize("rule", ["held-out", "mean", "per-fold", "silhouette"])
def test_rules_average_seeds(tmp_path, rule):
    configs = [{"step__random_state": seed, "inner": {"seed": seed}} for seed in range(4)]
    write_run(tmp_path, make_datasets(1), [SimulatedMethod("m", configs=configs)], repeats=2)
    with open_store(tmp_path) as store:
        seed_scores = build_fold_table(store).groupby(["config", "repeat"])["ari"].mean()
    row = load_rows(tmp_path, select=rule).loc["m"]
    assert row["ari"] == pytest.approx(seed_scores.mean())
    assert row["ari_sd"] == pytest.approx(seed_scores.std())
    assert row[["config", "configs", "seeds"]].to_dict() == {
        "config": '{"inner": {}}',
        "configs": 1,
        "seeds": 8,
    }


def test_selection_uses_mean_over_seeds_not_best_seed(tmp_path):
    configs = [{"k": k, "random_state": seed} for seed in (0, 1) for k in (1, 2)]
    method = SimulatedMethod("m", lambda dataset, config: [1, 0.9, 0, 0.9][config], configs=configs)
    write_run(tmp_path, make_datasets(2, n=300), [method], POOLED)
    assert set(load_rows(tmp_path)["config"]) == {'{"k": 2}'}


def test_chance_level_is_unchanged_by_identical_repeats(tmp_path):
    class DeterministicMethod(SimulatedMethod):
        def predict(self, dataset, config, split, rng):
            return super().predict(dataset, config, split, np.random.default_rng(config))

    methods = [DeterministicMethod("m", 0, configs=8)]
    single, repeated = (
        load_rows(
            write_run(tmp_path / str(repeats), make_datasets(1), methods, POOLED, repeats), select="mean"
        )
        for repeats in (1, 5)
    )
    assert repeated["ari_chance"].item() == pytest.approx(single["ari_chance"].item())


def test_classifiers_are_selected_by_unmatched_accuracy(tmp_path):
    class ShiftingClassifier(SimulatedMethod):
        def predict(self, dataset, config, split, rng):
            return (super().predict(dataset, config, split, rng) + (config == 0)) % 3

    method = ShiftingClassifier("c", family="classifier", configs=[{"skill": 1}, {"skill": 0.6}])
    write_run(tmp_path, make_datasets(1), [method])
    for rule in ("mean", "silhouette"):
        row = load_rows(tmp_path, select=rule).loc["c"]
        assert json.loads(row["config"]) == {"skill": 0.6}
        assert 0.6 < row["accuracy"] < 0.9


def test_predictions_reproduce_the_score(tmp_path):
    configs = [{"k": k, "random_state": seed} for k, seed in [(1, 0), (1, 1), (2, 0)]]
    results = load_setup_results(
        write_run(tmp_path, make_datasets(1), [SimulatedMethod("m", configs=configs)], 5, 2)
    )
    record, classes = results.records["d0", "m"], results.datasets["d0"].classes
    scores = [
        weight * adjusted_rand_score(classes[rows], labels) for rows, labels, weight in record.predictions
    ]
    assert sum(scores) == pytest.approx(record.metrics["ari"])
