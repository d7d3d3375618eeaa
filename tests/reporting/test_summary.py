"""The conclusions and warnings that the terminal and the page show."""

import pandas as pd
import pytest
from helpers.simulated_runs import (
    POOLED,
    SimulatedMethod,
    add_noisy_copies,
    load_setup_results,
    make_datasets,
    make_decaying_skill,
    make_noise_grid,
    write_run,
)

from tscbench.reporting.builder import report
from tscbench.reporting.summary import write_conclusions, write_warnings
from tscbench.reporting.tables.builder import build_tables

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def write_text(run, **options):
    results = load_setup_results(run, **options)
    tables = build_tables(results)
    return "\n".join([*write_conclusions(results, tables), *write_warnings(results, tables)])


def test_identical_scores_are_described_as_tied(tmp_path):
    text = write_text(write_run(tmp_path, make_datasets(4), [SimulatedMethod(name, 1) for name in "abc"]))
    assert "a, b and c are tied" in text
    assert "no difference to test" in text


def test_conclusion_and_letters_use_paired_test_not_dunn(tmp_path):
    # A small, constant lead on datasets of very different difficulty: only a paired test detects it.
    def make_skill(lead):
        return lambda dataset, config: 0.1 + int(dataset.name[1:]) / 12 + lead

    methods = [
        SimulatedMethod(name, make_skill(lead)) for name, lead in {"a": 0.16, "b": 0.08, "c": 0}.items()
    ]
    result = report(write_run(tmp_path, make_datasets(9, n=3000), methods, POOLED), figures=False)
    assert "a is significantly ahead of every other method" in result.conclusions[1]
    assert result.summary["group"].tolist() == ["a", "b", "c"]
    assert set(result.tables["groups"]["ari"]) == {"a"}
    page = result.page.read_text()
    assert "held out" not in page.lower().replace("--select held-out", "").replace("-", " ")
    assert "<dt>H4</dt>" in page
    assert "<td>H1</td>" not in page


@pytest.mark.parametrize("dataset_count", [1, 2])
def test_few_datasets_get_bootstrap_verdict_with_its_scope(tmp_path, dataset_count):
    methods = [SimulatedMethod("a", 1), SimulatedMethod("b", 1), SimulatedMethod("c", 0.3)]
    published = pd.DataFrame({"dataset": ["d0", "d1"], "DBA": 0.5})
    result = report(
        write_run(tmp_path, make_datasets(dataset_count), methods), published=published, figures=False
    )
    assert "a is significantly ahead of c; it is not separable from b." in result.conclusions[1]
    assert "cover these data and these fits" in result.conclusions[2]
    assert result.conclusions[2].endswith("not tested: DBA (published).")
    summary = result.summary.set_index("method")
    assert summary["group"].to_dict() == {"a": "a", "b": "a", "DBA (published)": "", "c": "b"}
    assert summary.loc["c", "ari_low"] < summary.loc["c", "ari"] < summary.loc["c", "ari_high"]
    pairs = result.tables["pairwise"].query("metric == 'ari'").dropna(subset="p").set_index(["a", "b"])
    assert pairs["differ"].to_dict() == {("a", "b"): False, ("a", "c"): True, ("b", "c"): True}


def test_terminal_text_has_hypotheses_and_classifiers(tmp_path):
    methods = [SimulatedMethod("m", make_decaying_skill(8)), SimulatedMethod("rocket", 1, "classifier")]
    text = report(
        write_run(tmp_path, make_noise_grid([2, 3, 4], [1, 5, 20, 40]), methods, POOLED), figures=False
    ).ranking_text()
    assert "H1, that noise lowers quality, is supported" in text
    assert "reach these accuracies: rocket 1.000. On the same data, m reaches" in text


def test_selection_on_scoring_labels_is_called_inflated(tmp_path):
    run = write_run(tmp_path, make_datasets(3), [SimulatedMethod("m", configs=3)], POOLED)
    assert "inflated" in write_text(run, select="mean")
    assert "inflated" not in write_text(run)


def test_fallback_to_first_configuration_is_reported(tmp_path):
    methods = [SimulatedMethod("one"), SimulatedMethod("many", configs=[{"skill": 0}, {"skill": 1}])]
    run = write_run(tmp_path, add_noisy_copies(make_datasets(1), [1]), methods, POOLED, repeats=2)
    assert set(load_setup_results(run).rows.query("method == 'many'")["config"]) == {'{"skill": 0}'}
    assert "the first configuration was taken for many." in write_text(run)


def test_held_out_score_below_every_configuration_is_explained(tmp_path):
    methods = [
        SimulatedMethod("alternating", lambda dataset, config: dataset.name == f"d{config}", configs=2),
        SimulatedMethod("steady", configs=[{"skill": 0}, {"skill": 1}]),
    ]
    text = write_text(write_run(tmp_path, make_datasets(2), methods, POOLED))
    assert "The held-out ARI of alternating is below that of every single configuration." in text


def test_implementations_and_degenerate_fits_are_reported(tmp_path):
    class TwoClusterMethod(SimulatedMethod):
        def predict(self, dataset, config, split, rng):
            return dataset.classes[split.test].clip(max=1)

    methods = [
        TwoClusterMethod("few", implementation="aeon", seconds=0.1, outdated="scipy 1.0"),
        SimulatedMethod("ward", 1, implementation="user", details={"assigned_by": "euclidean neighbour"}),
    ]
    run = write_run(tmp_path, make_datasets(1), methods, POOLED, repeats=3)
    text = write_text(run, focus="few")
    assert "A fit of few [aeon] takes" in text
    assert "few most often confuses the classes '1' and '2': 20 of their 40 series" in text
    assert "among the scored series: few." in text
    assert "predict method in ward" in text
    assert "3 cells came from scipy 1.0" in text
    assert "A fit of ward takes" in write_text(run, methods=("ward",))
