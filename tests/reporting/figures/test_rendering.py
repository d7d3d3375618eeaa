from dataclasses import replace

import numpy as np
import pytest
from helpers.simulated_runs import (
    POOLED,
    SimulatedMethod,
    add_noisy_copies,
    load_setup_results,
    make_dataset,
    make_datasets,
    write_run,
)
from matplotlib.text import Text

from tscbench.plotting.style import assign_plot_styles
from tscbench.reporting.figures import rendering
from tscbench.reporting.tables.builder import build_tables

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


@pytest.fixture
def draw_figures(monkeypatch):
    """Return a function that maps file names to a run's figures, without the time that saving them takes."""
    monkeypatch.setattr(rendering, "render_figure", lambda figure, *_: figure)

    def draw(run, **options):
        results = load_setup_results(run, **options)
        sections = rendering.render_figures(
            results, build_tables(results), assign_plot_styles(results.methods.index)
        )
        return {figure.name: figure.png for figures in sections.values() for figure in figures}

    return draw


def list_texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def test_one_method_on_one_dataset_gets_only_its_confusion_matrix(tmp_path, draw_figures):
    dataset = replace(make_dataset("pumps", 2), y=np.array(["healthy", "worn"] * 30))
    figures = draw_figures(write_run(tmp_path, [dataset], [SimulatedMethod("m", 1)]))
    assert list(figures) == ["confusion_pumps"]
    texts = list_texts(figures["confusion_pumps"])
    assert {"healthy", "worn"} <= set(texts)
    assert texts.count("30") == 2


def test_one_dataset_gets_intervals_with_display_names_and_no_rank_figures(tmp_path, draw_figures):
    methods = [
        SimulatedMethod("mine", 0.9, display_name="Ours"),
        SimulatedMethod("other"),
        SimulatedMethod("bad", status="error"),
    ]
    figures = draw_figures(write_run(tmp_path, make_datasets(1), methods), focus="mine")
    assert set(figures) == {
        "ari_by_method",
        "confusion_d0",
        "comparison_matrix",
        "quality_against_cost",
        "cost",
    }
    for figure in figures.values():
        text = " ".join(list_texts(figure))
        assert "Ours" in text
        assert "mine" not in text
        assert "[tscbench]" not in text
    assert len(figures["cost"].axes[0].lines) == 2  # a dot for each timed method, and no box


def test_noise_curves_of_five_methods_have_intervals(tmp_path, draw_figures):
    methods = [SimulatedMethod(name) for name in "abcde"]
    figures = draw_figures(write_run(tmp_path, add_noisy_copies(make_datasets(3), [1]), methods, POOLED))
    for name in ("ari_by_noise", "rank_by_noise"):
        (axes,) = figures[name].axes
        assert [len(bars.get_segments()) for bars in axes.collections] == [2] * 5


def test_run_in_which_every_method_failed_has_no_figure(tmp_path, draw_figures):
    assert not draw_figures(write_run(tmp_path, make_datasets(3), [SimulatedMethod("m", status="error")]))


def test_classifiers_without_clusterers_get_only_their_accuracy(tmp_path, draw_figures):
    methods = [SimulatedMethod(name, family="classifier") for name in "ab"]
    assert list(draw_figures(write_run(tmp_path, make_datasets(2), methods))) == ["classifier_accuracy"]
