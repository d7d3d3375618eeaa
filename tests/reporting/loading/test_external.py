from pathlib import Path

import pandas as pd
import pytest
from helpers.simulated_runs import SimulatedMethod, load_setup_results, make_datasets, make_status, write_run

import tscbench
from tscbench.errors import InputError
from tscbench.reporting.loading import external
from tscbench.reporting.loading.external import match_external_scores, read_published_scores, validate_setups
from tscbench.results.store import Setup

TRAIN_TEST, POOLED = Setup("train-test", False), Setup("pooled", False)
SCORED_COUNTS = {"d0": 30, "d1": 30, "Trace": 30}
LONG_HEADER = "method,dataset,metric,value,protocol,source\n"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_text(text, name="ari"):
    Path(f"{name}.csv").write_text(text)
    return read_published_scores([f"{name}.csv"])


def match_scores(scores, setup=TRAIN_TEST):
    validate_setups(scores, [setup])
    return match_external_scores(scores, setup, SCORED_COUNTS, "ari")


def test_match_external_scores_ignores_case_and_lists_other_datasets():
    results = match_scores(read_text("x,DBA\nD0,0.1\nd1,0.2\nTrace,\nelsewhere,0.9\n"))
    assert results.scores[["dataset", "method", "ari", "status"]].to_numpy().tolist() == [
        ["d0", "DBA (published)", 0.1, "ok"],
        ["d1", "DBA (published)", 0.2, "ok"],
    ]
    assert results.left_out == [("published dataset", "elsewhere", "only in ari.csv")]
    assert results.notes == ["No protocol is stated in ari.csv. Check that it is this one: train-test, raw."]


@pytest.mark.parametrize("name", ["TraceEq", "Trace_eq", "Tracce"])
def test_match_external_scores_names_a_near_match(name):
    results = match_scores(read_text(f"x,DBA\nd0,0.1\n{name},0.2\n"))
    assert results.scores["dataset"].tolist() == ["d0"]
    assert results.left_out[0].reason == "only in ari.csv; the run has Trace"
    assert results.notes[-1].startswith(f"{name} in ari.csv is left out, but the run has Trace.")


def test_match_external_scores_separates_protocols_and_sources():
    rows = ["A,d0,ari,0.1,pooled-raw,x", "A,d0,ari,0.2,train-test,x", "A,d0,ari,0.3,train-test,y"]
    rows += ["A,d0,ari,0.4,pooled-znorm,z", "A,d0,seconds,93,pooled-raw,x"]
    scores = read_text(LONG_HEADER + "\n".join(rows), "t")
    pooled, train_test = (match_scores(scores, setup) for setup in (POOLED, TRAIN_TEST))
    assert pooled.scores.set_index("method")["ari"].to_dict() == {"A (published)": 0.1}
    assert [name for _, name, _ in pooled.left_out] == [
        "'train-test' in t.csv",
        "'pooled, normalised' in t.csv",
        "'seconds' in t.csv",
    ]
    assert train_test.scores.set_index("method")["ari"].to_dict() == {
        "A (published, x)": 0.2,
        "A (published, y)": 0.3,
    }


def test_validate_setups_refuses_a_table_that_matches_two_rankings():
    with pytest.raises(InputError, match="does not say which of the rankings"):
        validate_setups(read_text("x,A\nd0,0.1"), [POOLED, TRAIN_TEST])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t", "x,A\nBeef,0.1", r"t\.csv: no dataset in common with the run\. It has Beef"),
        ("t", "x,d0,d1\nA,0.1,0.2", "needs a row for each dataset"),
        ("t", "x,A\nd0,0.1\nD0,0.1", r"line 3, column 2: a second ARI of A .* line 2, column 2"),
        ("nmi", "x,A\nd0,0.1", "it holds NMI, but the ranking is by ARI"),
        ("t", LONG_HEADER + "A,d0,ari,0.1,pooled,", "its protocol is 'pooled', not 'train-test, raw'"),
    ],
)
def test_match_external_scores_refuses_an_incompatible_table(name, text, message):
    with pytest.raises(InputError, match=message):
        match_scores(read_text(text, name))


def test_match_external_scores_refuses_results_on_another_split():
    path = Path("tsml/KMeans/Predictions/d0/testResample0.csv")
    path.parent.mkdir(parents=True)
    path.write_text("d0,KMeans,TEST,0,SECONDS,\n{}\n1,1\n0,0\n1,1\n")
    with pytest.raises(InputError, match="2 series are scored here, but 30 in the run"):
        match_scores(read_published_scores(["tsml"]))


def test_read_published_scores_accepts_the_leaderboard_and_a_dataframe(tmp_path, monkeypatch):
    monkeypatch.setattr(external, "LEADERBOARD_DIRECTORY", tmp_path)
    Path("ucr.csv").write_text("method,dataset,protocol,ari\nkasba,d0,train-test-raw,0.3\n")
    results = match_scores(read_published_scores(["ucr", pd.DataFrame({"DBA": {"d0": 0.1}})]))
    assert results.scores.set_index("method")["ari"].to_dict() == {
        "DBA (published)": 0.1,
        "kasba (published)": 0.3,
    }
    assert results.notes[0].startswith("DataFrame 2 names no metric")


@pytest.mark.slow
def test_load_results_keeps_the_failures_of_an_exported_run(tmp_path):
    methods = [
        SimulatedMethod("flaky", 1, status=lambda dataset, config, split: ["timeout", "ok"][split.repeat]),
        SimulatedMethod("fragile", 1, status=make_status({"d0"}, "error")),
    ]
    run = write_run(tmp_path, make_datasets(4), methods, folds=0, repeats=2)
    tscbench.export(run, "tsml")
    tscbench.report(run, figures=False)
    for source in ("report/scores.csv", "report/best.csv", "export"):
        means = load_setup_results(run, published=[run / source]).clusterers.get_scores("ari").mean()
        assert means["flaky (published)"] == means["flaky"] == 0.5, source
        assert means["fragile (published)"] == means["fragile"] == 0.25, source
