"""Rendering all figures of a ranking, by section of the page. Register a new plot function here."""

from collections.abc import Callable, Iterator

from tscbench.plotting.style import render_figure, use_figure_style
from tscbench.reporting.analysis.ranking import SetupResults
from tscbench.reporting.figures.classifiers import plot_classifiers
from tscbench.reporting.figures.components import Plot, PlotStyles
from tscbench.reporting.figures.confusion import plot_confusion
from tscbench.reporting.figures.cost import plot_costs
from tscbench.reporting.figures.examples import plot_examples
from tscbench.reporting.figures.pairs import plot_comparison_matrix, plot_focus_scatters
from tscbench.reporting.figures.quality import plot_dunn_letters, plot_other_metrics, plot_ranking
from tscbench.reporting.figures.robustness import (
    plot_added_noise,
    plot_factors,
    plot_matched_accuracy,
    plot_traits,
)
from tscbench.reporting.figures.sensitivity import plot_sensitivity
from tscbench.reporting.options import FIGURE_WIDTHS
from tscbench.reporting.records import RenderedFigure, Tables
from tscbench.utils.file_names import UniqueFileNames

_PlotFunction = Callable[[SetupResults, Tables, PlotStyles], Iterator[Plot]]
_CLUSTERER_SECTIONS: dict[str, _PlotFunction] = {
    "ranking": plot_ranking,
    "other metrics": plot_other_metrics,
    "confusion": plot_confusion,
    "matrix": plot_comparison_matrix,
    "scatter": plot_focus_scatters,
    "configurations": plot_sensitivity,
    "noise": plot_added_noise,
    "robustness": plot_factors,
    "traits": plot_traits,
    "cost": plot_costs,
    "letters": plot_dunn_letters,
    "matched accuracy": plot_matched_accuracy,
}
_OTHER_SECTIONS: dict[str, _PlotFunction] = {"classifiers": plot_classifiers, "examples": plot_examples}


def render_figures(
    results: SetupResults, tables: Tables, styles: PlotStyles
) -> dict[str, list[RenderedFigure]]:
    has_scores = not results.clusterers.is_failed.all(axis=None)
    sections, file_names = (_CLUSTERER_SECTIONS if has_scores else {}) | _OTHER_SECTIONS, UniqueFileNames()
    with use_figure_style(FIGURE_WIDTHS[results.options.width]):
        return {
            section: [
                RenderedFigure(
                    file_names.allocate(name),
                    render_figure(figure),
                    render_figure(figure, "pdf"),
                    caption,
                    figure.get_figwidth(),
                )
                for name, figure, caption in plot(results, tables, styles)
            ]
            for section, plot in sections.items()
        }
