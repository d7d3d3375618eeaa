import numpy as np
import pytest
from helpers.simulated_runs import (
    TRAIN_TEST,
    SimulatedMethod,
    load_setup_results,
    make_datasets,
    make_status,
    write_run,
)

from tscbench.reporting.builder import report
from tscbench.reporting.summary import write_conclusions, write_warnings
from tscbench.reporting.tables.builder import build_tables

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def test_failures_score_zero_and_rank_last_in_quality_and_cost(tmp_path):
    methods = [
        SimulatedMethod("broken", status="error"),
        SimulatedMethod("partial", 1, seconds=0.01, status=make_status(["d0", "d1", "d2"], "memory")),
        SimulatedMethod("guess", 0),
        SimulatedMethod("queued", status="pending"),
    ]
    results = load_setup_results(write_run(tmp_path, make_datasets(4), methods))
    tables = build_tables(results)
    summary = tables["summary"].set_index("method")
    assert summary["failed"].to_dict() == {"partial": 3, "guess": 0, "broken": 12, "queued": 0}
    assert summary["mean_rank"].dropna().to_dict() == {"partial": 5.5 / 4, "guess": 7 / 4, "broken": 11.5 / 4}
    assert summary.loc["partial", "ari"] == 0.75
    assert summary.loc[["broken", "queued"], "ari"].isna().all()
    assert tables["scores"]["partial"].tolist() == [1, 1, 1, 0]
    assert results.paired_tests["standalone_fit_s"].mean_ranks["broken"] == 11.5 / 4
    failures = tables["failures"].set_index(["method", "status"])["cells"]
    assert failures.to_dict() == {("broken", "error"): 12, ("partial", "memory"): 3}
    assert "12 of 48 cells are still to come" in write_warnings(results, tables)[0]


def test_costs_are_compared_on_common_datasets(tmp_path):
    def get_seconds(dataset):
        return 100 if dataset.name == "d3" else 1

    methods = [
        SimulatedMethod("fast", 0.5, seconds=get_seconds),
        SimulatedMethod("slow", 1, seconds=2, status=make_status(["d0", "d1", "d2"], "timeout")),
        SimulatedMethod("rare", 0.1, seconds=0.1, status=make_status(["d0"], "timeout")),
    ]
    results = load_setup_results(write_run(tmp_path, make_datasets(4), methods))
    tables = build_tables(results)
    costs = tables["cost"].set_index("method")
    assert costs["datasets"].to_dict() == {"fast": 3, "slow": 3, "rare": 1}
    expected = {"fast": 1, "slow": 2, "rare": np.nan}
    assert costs["standalone_fit_s_mean"].to_dict() == pytest.approx(expected, rel=0.1, nan_ok=True)
    assert "the fastest method, fast, takes" in " ".join(write_conclusions(results, tables))


def test_method_with_few_results_has_its_means_in_unranked_table_only(tmp_path):
    methods = [
        SimulatedMethod("few", 1, status=make_status(["d0"], "skipped")),
        SimulatedMethod("most", status=make_status(["d0", "d1", "d2", "d3"], "skipped")),
        SimulatedMethod("all", 0.9),
    ]
    tables = build_tables(load_setup_results(write_run(tmp_path, make_datasets(5), methods)))
    summary = tables["summary"].set_index("method")
    assert summary["ari"].dropna().index.tolist() == ["all", "most"]
    assert summary["datasets"].to_dict() == {"all": 4, "most": 4, "few": 1}
    assert tables["unranked"][["method", "datasets", "ari"]].to_dict("records") == [
        {"method": "few", "datasets": 1, "ari": 1}
    ]
    assert tables["left_out"]["name"].tolist() == ["few", "d4"]


def test_published_methods_are_ranked_on_common_datasets(tmp_path):
    run = write_run(
        tmp_path, make_datasets(8), [SimulatedMethod("mine", 1), SimulatedMethod("other")], TRAIN_TEST
    )
    path = tmp_path / "ari_mean.csv"
    path.write_text("x,DBA,rare\nD0,0.1,\nd1,0.2,\nd2,0.6,\nd3,,0.99\nelsewhere,0.9,\n")
    results = load_setup_results(run, published=[path])
    tables = build_tables(results)
    summary = tables["summary"].set_index("method")
    assert summary.loc["DBA (published)", "ari"] == pytest.approx(0.3)
    assert np.isnan(summary.loc["rare (published)", "ari"])
    assert tables["unranked"].set_index("method")["ari"].to_dict() == {"rare (published)": 0.99}
    assert tables["scores"]["dataset"].tolist() == ["d0", "d1", "d2"]
    assert tables["left_out"]["name"].tolist() == [
        "rare (published)",
        "d3",
        "d4",
        "d5",
        "d6",
        "d7",
        "elsewhere",
    ]
    assert list(results.paired_tests["nmi"].mean_ranks.index) == ["mine", "other"]
    assert set(tables["cost"]["method"]) == {"mine", "other"}
    assert "train-test, raw" in write_warnings(results, tables)[-1]


def test_scores_csv_as_published_table_keeps_failures(tmp_path):
    run = write_run(
        tmp_path, make_datasets(4), [SimulatedMethod("m", 1, status=make_status(["d0", "d1"], "error"))]
    )
    path = report(run, figures=False).folder / "scores.csv"
    means = load_setup_results(run, published=[path]).clusterers.get_scores("ari").mean()
    assert means.to_dict() == {"m": 0.5, "m (published)": 0.5}
