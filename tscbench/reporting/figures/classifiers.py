"""Figures that compare clustering with naive guessing and with supervised classification."""

from collections.abc import Iterator

import pandas as pd

from tscbench.plotting.style import BLACK, GRAY, PlotStyle
from tscbench.reporting.analysis.factors import format_factor_name
from tscbench.reporting.analysis.ranking import SetupResults
from tscbench.reporting.figures.components import Plot, PlotStyles, create_method_panels, draw_distributions
from tscbench.reporting.figures.curves import FACTOR_FILE_NAMES, draw_curves
from tscbench.reporting.records import Tables
from tscbench.reporting.tables.breakdowns import KIND_CONFIDENCE, METHOD_KINDS

# Shades of gray, because each color identifies one method.
_KIND_STYLES = dict(
    zip(METHOD_KINDS, [PlotStyle("#a6acb5", "X"), PlotStyle(BLACK, "o"), PlotStyle(GRAY, "s")], strict=True)
)


def plot_classifiers(results: SetupResults, tables: Tables, styles: PlotStyles) -> Iterator[Plot]:
    if not results.classifiers.methods:
        return
    has_clusterers = "accuracy_by_kind" in tables
    comparisons = [results.classifiers]
    if has_clusterers:
        comparisons.append(results.clusterers.drop_methods_without("accuracy"))
    groups = [comparison.get_successful_scores("accuracy") for comparison in comparisons]
    groups = [scores[scores.mean().sort_values(ascending=False).index] for scores in groups]
    accuracy = pd.concat(groups, axis=1, join="inner")
    if accuracy.size < 2:
        return
    figure, (axes,) = create_method_panels(list(accuracy.columns))
    draw_distributions(axes, accuracy, styles, "accuracy")
    caption = "Accuracy of the classifiers on each dataset"
    if has_clusterers:
        axes.axhline(len(results.classifiers.methods) - 0.5, color=BLACK, linewidth=0.6)
        caption += " and, below the line, the clusterers' matched accuracy"
    yield Plot("classifier_accuracy", figure, f"{caption}.")
    if has_clusterers and len(accuracy) > 1:
        yield from _plot_method_kinds(tables)


def _plot_method_kinds(tables: Tables) -> Iterator[Plot]:
    accuracy = tables["accuracy_by_kind"].set_index("dataset")
    if accuracy.shape[1] < 2:
        return
    figure, (axes,) = create_method_panels(list(accuracy.columns))
    draw_distributions(axes, accuracy, _KIND_STYLES, "accuracy")
    yield Plot("accuracy_by_kind", figure, "On each dataset, the mean accuracy of each kind of method.")
    if "accuracy_by_factor" not in tables:
        return
    for factor, rows in tables["accuracy_by_factor"].groupby("factor", sort=False):
        factor_name = format_factor_name(str(factor))
        figure = draw_curves(
            rows.rename(columns={"kind": "method"}), "accuracy", _KIND_STYLES, factor_name, "accuracy"
        )
        caption = f"Mean accuracy of each kind of method against {factor_name}."
        if rows["accuracy_low"].notna().any():
            caption += f" Bars are {100 * KIND_CONFIDENCE:.0f} % bootstrap intervals."
        caption += " Matching alone lifts clustering above the naive guess."
        yield Plot(f"accuracy_of_kinds_by_{FACTOR_FILE_NAMES.get(str(factor), factor)}", figure, caption)
