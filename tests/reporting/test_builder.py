import os
import re

import pandas as pd
import pytest
from helpers.simulated_runs import (
    POOLED,
    TRAIN_TEST,
    SimulatedMethod,
    load_setup_results,
    make_datasets,
    make_noise_grid,
    write_run,
)

from tscbench.errors import InputError
from tscbench.reporting.builder import report
from tscbench.results.export import export

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
STRONG, WEAK = SimulatedMethod("strong", 0.9), SimulatedMethod("weak", 0.4, "feature")


def test_report_on_one_method_and_dataset_has_interval_and_no_test(tmp_path):
    result = report(write_run(tmp_path, make_datasets(1), [STRONG]), metric="ri", figures=False)
    assert result.summary.eval("rand_low < rand < rand_high").all()
    assert set(result.tables["hypotheses"]["verdict"]) == {"not tested"}
    assert result.tables["tests"]["p"].isna().all()
    assert {"metric", "a", "b", "z", "p", "p_adjusted"} <= set(pd.read_csv(result.folder / "dunn.csv"))
    assert not {"breakdown", "by_factor", "classifiers", "ablation", "unranked"} & set(result.tables)
    assert not re.findall('id="(robustness|tests|pairs)"', result.page.read_text())
    assert not (result.folder / "figures").exists()


def test_report_when_every_method_failed_shows_errors(tmp_path):
    methods = [SimulatedMethod(name, status="crashed") for name in "ab"]
    result = report(write_run(tmp_path, make_noise_grid([2], [1, 5, 9]), methods), figures=False)
    assert "Every clustering method failed" in result.conclusions[0]
    assert "it broke" in result.page.read_text()


def test_report_on_classifiers_alone_has_no_ranking(tmp_path):
    methods = [SimulatedMethod("naive", 0, "classifier"), SimulatedMethod("rocket", 1, "classifier")]
    result = report(write_run(tmp_path, make_datasets(2), methods), figures=False)
    assert result.summary.empty
    assert result.tables["classifiers"]["method"].tolist() == ["rocket", "naive"]
    assert "no clustering ranking" in result.ranking_text()


def test_report_uses_display_names_in_every_file(tmp_path):
    methods = [SimulatedMethod("grid_name", configs=2, display_name="Ours"), WEAK]
    result = report(write_run(tmp_path, make_datasets(3), methods), focus="grid_name", figures=False)
    assert "Ours" in result.summary["method"].tolist()
    for path in [*result.folder.rglob("*.csv"), *result.folder.rglob("*.tex")]:
        assert not re.search(r"grid\\?_name", path.read_text()), path
    assert "grid_name" not in result.page.read_text().partition('id="provenance"')[0]


def test_report_writes_each_setup_to_its_own_directory(tmp_path):
    shared_options = {"duplicates": "a value long enough to fill the sixty characters of a file name"}
    runs = [
        write_run(tmp_path / "a", make_datasets(1), [WEAK], TRAIN_TEST, normalise=True),
        write_run(tmp_path / "b", make_datasets(1), [WEAK], POOLED, resample="6h", **shared_options),
        write_run(tmp_path / "c", make_datasets(1), [STRONG], POOLED, resample="2h", **shared_options),
    ]
    result = report(*runs, figures=False)
    assert result.summary["ranking"].str[-10:].tolist() == ["esample 2h", "esample 6h", "normalised"]
    assert "Ranking: train-test, normalised" in result.ranking_text()
    assert result.rankings["train-test, normalised"].folder == result.folder / "train-test_normalised"
    methods = [
        pd.read_csv(ranking.folder / "summary.csv")["method"].item() for ranking in result.rankings.values()
    ]
    assert methods == ["strong", "weak", "weak"]
    with pytest.raises(InputError, match="report only one of these runs"):
        result.make_estimator("weak")


def test_report_reads_tsml_directory_alone_or_with_run(tmp_path):
    run = write_run(tmp_path / "run", make_datasets(3), [STRONG, WEAK], TRAIN_TEST)
    directory = export(run, "tsml", tmp_path / "tsml")
    scores = load_setup_results(directory, run).clusterers.get_scores("ami")
    assert scores["weak (published)"].tolist() == pytest.approx(scores["weak"].tolist())
    result = report(directory, datasets="!d2", figures=False)
    assert result.summary.set_index("method")["datasets"].to_dict() == {
        "strong (published)": 2,
        "weak (published)": 2,
    }
    assert result.tables["times"].shape == (2, 3)
    assert "No difference was tested" in result.ranking_text()
    with pytest.raises(InputError, match="30 series are scored here, but 45 in the run"):
        load_setup_results(
            directory, write_run(tmp_path / "larger", make_datasets(1, n=90), [WEAK], TRAIN_TEST)
        )


def test_report_replaces_only_its_own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.utime(write_run(tmp_path / "results" / "old", make_datasets(1), [WEAK]) / "store.sqlite", (0, 0))
    run = write_run(tmp_path / "results" / "new", make_datasets(1), [STRONG])
    directory = report().folder / "figures"
    assert directory.resolve() == run / "report" / "figures"
    (directory / "mine.png").write_text("mine")
    report(run, figures=False)
    assert [path.name for path in directory.iterdir()] == ["mine.png"]
    (directory / "confusion_d0.png").write_text("mine")
    with pytest.raises(
        InputError, match=r"confusion_d0\.png (exists and tscbench did not write it|has changed since)"
    ):
        report(run)
    assert {path.read_text() for path in directory.iterdir()} == {"mine"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"select": "heldout"}, "did you mean 'held-out'"),
        ({"metric": "ARI"}, "did you mean 'ari'"),
        ({"posthoc": "tukey"}, "nemenyi, wilcoxon"),
        ({"width": "wide"}, "double, single"),
        ({"alpha": 5}, "between 0 and 1"),
        ({}, "nothing to report"),
    ],
)
def test_report_with_invalid_input_raises_and_writes_nothing(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        report(write_run(tmp_path, make_datasets(1), [SimulatedMethod("m", status="pending")]), **options)
    assert not (tmp_path / "report").exists()


def test_make_estimator_resolves_names_to_stored_configuration(tmp_path, monkeypatch):
    monkeypatch.setattr("tscbench.benchmark.chosen_model.build_estimator", lambda *arguments: arguments)
    method = SimulatedMethod("mine", configs=[{"skill": 0}, {"skill": 1}], display_name="Ours")
    result = report(write_run(tmp_path, make_datasets(2), [method]), figures=False)
    for name in ("mine", "Ours"):
        assert result.make_estimator(name, dataset="d1") == (tmp_path, "mine", "d1", '{"skill": 1}')
    with pytest.raises(InputError, match="ran on d0 and d1; pass one of them as dataset"):
        result.make_estimator("mine")
    with pytest.raises(InputError, match="dataset='d2' has no result of mine"):
        result.make_estimator("mine", dataset="d2")
    with pytest.raises(InputError, match="method='theirs' has no successful fit"):
        result.make_estimator("theirs")
