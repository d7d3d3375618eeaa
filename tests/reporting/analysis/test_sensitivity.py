from helpers.simulated_runs import POOLED, SimulatedMethod, load_setup_results, make_datasets, write_run

from tscbench.reporting.analysis.sensitivity import iterate_sweeps, tabulate_configurations


def test_sweeps_use_balanced_subsets_of_all_configurations(tmp_path):
    configs = [{"skill": skill, "params": {"window": window}} for skill in (0, 1) for window in (0.1, 0.2)]
    method = SimulatedMethod("m", configs=[*configs, {"skill": 1, "params": {"window": None}, "extra": "x"}])
    results = load_setup_results(write_run(tmp_path, make_datasets(3), [method], POOLED))
    table = tabulate_configurations(results)
    assert table["ari"].round().tolist() == [0, 0, 1, 1, 1]
    assert table["chosen"].tolist() == [0, 0, 3, 0, 0]
    values = {sweep.parameter: sweep.values.tolist() for sweep in iterate_sweeps(results)}
    assert values == {"skill": [0, 0, 1, 1], "window": [0.1, 0.2, 0.1, 0.2, "null"]}


def test_tabulate_configurations_omits_time_of_configuration_that_timed_out(tmp_path):
    method = SimulatedMethod(
        "m",
        configs=2,
        status=lambda dataset, config, split: "timeout" if config and dataset.name == "d0" else "ok",
    )
    table = tabulate_configurations(
        load_setup_results(write_run(tmp_path, make_datasets(3), [method], POOLED))
    )
    assert table["standalone_fit_s"].notna().tolist() == [True, False]
    assert table["datasets_failed"].tolist() == [0, 1]
