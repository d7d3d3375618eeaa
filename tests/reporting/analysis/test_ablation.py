import re

import pandas as pd
import pytest
from helpers.simulated_runs import (
    POOLED,
    SimulatedMethod,
    add_noisy_copies,
    load_setup_results,
    make_datasets,
    write_run,
)
from scipy import stats

from tscbench.errors import InputError
from tscbench.reporting.analysis.ablation import tabulate_ablations
from tscbench.reporting.builder import report
from tscbench.reporting.tables.builder import build_tables

FULL, BASELINE = SimulatedMethod("mine", 0.9, display_name="Ours"), SimulatedMethod("baseline", 0.5)
ABLATIONS = [
    SimulatedMethod("no_mask", 0.3, ablation_of="mine"),
    SimulatedMethod("no_bias", 0.9, ablation_of="mine"),
]


def test_ablation_table_matches_scipy_on_per_dataset_scores(tmp_path):
    results = load_setup_results(
        write_run(tmp_path, make_datasets(8, n=300), [FULL, BASELINE, *ABLATIONS], POOLED)
    )
    table = tabulate_ablations(results).set_index("method")
    scores = results.rows.pivot(index="dataset", columns="method", values="ari")
    assert table["ablation_of"].to_dict() == {"no_mask": "Ours", "no_bias": "Ours"}
    for method, row in table.iterrows():
        differences = scores[method] - scores["Ours"]
        assert row["change"] == pytest.approx(differences.mean())
        assert row["wins"] == (differences > 0).sum()
        assert row["losses"] == (differences < 0).sum()
        assert row["p"] == pytest.approx(stats.wilcoxon(differences).pvalue)
    assert table.loc["no_mask", "p_adjusted"] == 2 * table.loc["no_mask", "p"]
    assert table["differ"].to_dict() == {"no_mask": True, "no_bias": False}


def test_ablations_change_no_table_of_the_ranking(tmp_path):
    datasets = add_noisy_copies(make_datasets(3), [1])
    expected, actual = (
        build_tables(load_setup_results(write_run(tmp_path / str(len(methods)), datasets, methods, POOLED)))
        for methods in ([FULL, BASELINE], [FULL, BASELINE, *ABLATIONS])
    )
    for name in ("summary", "scores", "pairwise", "tests", "dunn", "by_noise", "hypotheses"):
        pd.testing.assert_frame_equal(actual[name], expected[name])
    assert actual.keys() - expected.keys() == {"ablation"}


def test_ablation_on_one_dataset_is_tested_by_bootstrap(tmp_path):
    result = report(write_run(tmp_path, make_datasets(1, n=300), [FULL, *ABLATIONS], POOLED), figures=False)
    assert result.tables["ablation"].set_index("method")["differ"].to_dict() == {
        "no_mask": True,
        "no_bias": False,
    }
    assert re.search(r"Ablations of Ours, .*: no_mask -0\.\d+ \(significant", result.ranking_text())


def test_ablation_without_its_full_method_is_ranked(tmp_path):
    run = write_run(tmp_path, make_datasets(1), [FULL, *ABLATIONS], POOLED)
    assert load_setup_results(run, methods=("no_*",)).clusterers.methods == ["no_bias", "no_mask"]
    with pytest.raises(InputError, match="--focus no_mask is an ablation"):
        load_setup_results(run, focus="no_mask")
