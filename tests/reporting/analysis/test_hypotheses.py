import pytest
from helpers.simulated_runs import (
    POOLED,
    SimulatedMethod,
    load_setup_results,
    make_decaying_skill,
    make_noise_grid,
    write_run,
)

from tscbench.reporting.analysis.hypotheses import evaluate_hypotheses

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def load_hypotheses(*directories, **options):
    return evaluate_hypotheses(load_setup_results(*directories, **options)).set_index("hypothesis")


def make_families(distance_skill, other_skill, deep_seconds):
    return [
        SimulatedMethod("d", distance_skill),
        SimulatedMethod("f", other_skill, "feature"),
        SimulatedMethod("n", other_skill, "deep", seconds=deep_seconds),
    ]


def test_true_hypotheses_are_supported(tmp_path):
    methods = make_families(make_decaying_skill(40), make_decaying_skill(8), 50)
    table = load_hypotheses(write_run(tmp_path, make_noise_grid(n=240), methods, POOLED))
    assert set(table["verdict"]) == {"supported"}
    assert table.loc["H1", "effect"] == pytest.approx(-1)
    assert table.loc["H5", "effect"] == pytest.approx(50, rel=0.1)


def test_false_hypotheses_are_contradicted(tmp_path):
    def get_skill(dataset, config):
        return 0.3 + dataset.factors["noise"] / 130 + dataset.n_classes / 13

    table = load_hypotheses(
        write_run(tmp_path, make_noise_grid(range(2, 6), n=240), make_families(0, get_skill, 0.1))
    )
    assert table["verdict"].drop("H4").tolist() == ["contradicted"] * 4


def test_hypotheses_on_pure_noise_are_inconclusive_under_per_fold_rule(tmp_path):
    methods = make_families(0, 0, 1)
    methods[0].configs = 14
    results = load_setup_results(write_run(tmp_path, make_noise_grid(), methods), select="per-fold")
    assert results.main_test.is_better("d", "f")
    assert set(evaluate_hypotheses(results).set_index("hypothesis")["verdict"].drop("H4")) == {"inconclusive"}


def test_class_effect_is_not_confounded_with_missing_noise_levels(tmp_path):
    datasets = make_noise_grid([2], [20, 30, 40]) + make_noise_grid([3, 4], [1, 2, 3, 4, 5, 20, 30, 40])
    method = SimulatedMethod("m", lambda dataset, config: dataset.factors["noise"] < 10)
    assert load_hypotheses(write_run(tmp_path, datasets, [method])).loc["H2", "verdict"] == "inconclusive"


def test_class_effect_is_not_confounded_with_chance_level_of_metric(tmp_path):
    run = write_run(tmp_path, make_noise_grid(), [SimulatedMethod("guess", 0)], POOLED)
    assert load_hypotheses(run, metric="accuracy").loc["H2", "verdict"] == "inconclusive"


def test_hypotheses_ignore_failures_and_other_engines(tmp_path):
    methods = [
        SimulatedMethod("d"),
        SimulatedMethod("k"),
        SimulatedMethod("n", family="deep", status="timeout"),
    ]
    fast_run = write_run(tmp_path / "fast", make_noise_grid([2], [1, 2, 3, 4, 5, 6]), methods)
    network = SimulatedMethod("n", 0, "deep", seconds=99)
    table = load_hypotheses(
        fast_run,
        write_run(tmp_path / "aeon", make_noise_grid([2], [1, 2, 3, 4, 5, 6]), [network], engine="aeon"),
    )
    assert set(table.loc[["H3", "H5"], "verdict"]) == {"not tested"}
    assert set(table["engine"]) == {"fast"}


def test_deep_cost_is_tested_on_datasets_that_deep_methods_finished(tmp_path):
    methods = make_families(0.5, 0.5, 50)
    methods[2].status = lambda dataset, config, split: "ok" if dataset.factors["noise"] < 10 else "pending"
    row = load_hypotheses(write_run(tmp_path, make_noise_grid(), methods)).loc["H5"]
    assert row["verdict"] == "supported"
    assert row["datasets"] == 6
