"""Figures of the ranking and of its tests."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tscbench.plotting.style import GRAY, LIGHT_GRAY
from tscbench.reporting.analysis.power import MIN_DATASETS
from tscbench.reporting.analysis.ranking import Comparison, SetupResults
from tscbench.reporting.figures.components import (
    MIN_BOX_VALUES,
    Plot,
    PlotStyles,
    annotate_letters,
    annotate_no_result,
    create_method_panels,
    draw_distributions,
)
from tscbench.reporting.figures.critical_difference import plot_critical_difference
from tscbench.reporting.options import format_metric_name
from tscbench.reporting.records import Tables

_MEAN_MARKERS: list[dict[str, Any]] = [
    {"marker": "|", "markersize": 10, "markeredgewidth": 1.3},
    {"marker": "o", "markersize": 8, "fillstyle": "none"},
    {"marker": "o", "markersize": 4.5},
]


def plot_ranking(results: SetupResults, tables: Tables, styles: PlotStyles) -> Iterator[Plot]:
    metric, rule, comparison = results.options.metric, results.options.select, results.clusterers
    metric_name = format_metric_name(metric)
    yield from plot_critical_difference(results, styles, metric, f"cd_{metric}", metric_name)
    if len(comparison.datasets) >= MIN_DATASETS:
        yield plot_score_distributions(results, styles, comparison.datasets)
    elif len(comparison.methods) > 1:
        yield _plot_intervals(results, tables["summary"].set_index("method").loc[comparison.methods], styles)
    if results.has_distinct_held_out:
        labels = {f"{metric}_chance": "chance", f"{metric}_held_out": "held out", metric: f"{rule} rule"}
        yield Plot(
            "selection",
            draw_means(comparison, styles, metric_name, labels),
            f"Mean {metric_name} by the {rule} rule, with configurations chosen on other labels (held out), "
            "and by the same rule on permuted labels (chance).",
        )


def plot_other_metrics(results: SetupResults, tables: Tables, styles: PlotStyles) -> Iterator[Plot]:
    metric, *other_metrics = results.options.summary_metrics
    labels = {other: format_metric_name(other) for other in other_metrics}
    if results.has_distinct_held_out:
        labels[f"{metric}_held_out"] = f"held-out {format_metric_name(metric)}"
    for column, label in labels.items():
        yield from plot_critical_difference(results, styles, column, f"cd_{column}", label)


def plot_dunn_letters(results: SetupResults, tables: Tables, styles: PlotStyles) -> Iterator[Plot]:
    metrics = [metric for metric in ("ari", "homogeneity", "v_measure") if results.dunn_tests[metric].was_run]
    if not metrics:
        return
    figure, panels = create_method_panels(results.clusterers.methods, len(metrics))
    for axes, metric in zip(panels, metrics, strict=True):
        draw_distributions(
            axes, results.clusterers.get_successful_scores(metric), styles, format_metric_name(metric)
        )
        annotate_letters(axes, tables["groups"][metric].fillna(""))
    yield Plot(
        "letter_groups",
        figure,
        "Methods that share a letter do not differ by Dunn's test, which is two-sided and unpaired, and is "
        "not the test behind the ranking (after Kruskal–Wallis, with Holm's correction, "
        f"α = {results.options.alpha:g}).",
    )


def plot_score_distributions(
    results: SetupResults, styles: PlotStyles, datasets: list[str], name_suffix: str = "", scope: str = ""
) -> Plot:
    metric, metric_name = results.options.metric, format_metric_name(results.options.metric)
    figure, (axes,) = create_method_panels(results.clusterers.methods)
    draw_distributions(
        axes, results.clusterers.get_successful_scores(metric).loc[datasets], styles, metric_name
    )
    boxes = ", with median and quartiles" if len(datasets) >= MIN_BOX_VALUES else ""
    return Plot(f"{metric}_by_method{name_suffix}", figure, f"{metric_name} on each dataset{scope}{boxes}.")


def _plot_intervals(results: SetupResults, summary: pd.DataFrame, styles: PlotStyles) -> Plot:
    metric, metric_name = results.options.metric, format_metric_name(results.options.metric)
    figure, (axes,) = create_method_panels(list(summary.index))
    for row, (method, values) in enumerate(summary.iterrows()):
        color, marker = styles[str(method)]
        axes.plot([values[f"{metric}_low"], values[f"{metric}_high"]], [row, row], color=color)
        axes.plot(values[metric], row, color=color, marker=marker)
        if pd.isna(values[metric]):
            annotate_no_result(axes, row)
    annotate_letters(axes, summary["group"])
    axes.set_xlabel(f"mean {metric_name}")
    caption = f"Mean {metric_name}."
    if results.main_test.was_run:
        caption = (
            f"Mean {metric_name} with its 95 % bootstrap interval. Methods that share a letter do not differ "
            "significantly. The test is paired, so two methods can differ although their intervals overlap."
        )
    return Plot(f"{metric}_by_method", figure, caption)


def draw_means(comparison: Comparison, styles: PlotStyles, axis_label: str, labels: dict[str, str]) -> Figure:
    """Draw each method's means of the three columns in `labels`, as a tick, a ring and a dot."""
    figure, (axes,) = create_method_panels(comparison.methods)
    always_failed = comparison.is_failed.all()
    means = pd.DataFrame({column: comparison.get_scores(column).mean(skipna=False) for column in labels})
    for row, (method, values) in enumerate(means.iterrows()):
        if always_failed[method]:
            annotate_no_result(axes, row)
            continue
        axes.plot([values.min(), values.max()], [row, row], color=LIGHT_GRAY)
        for value, marker in zip(values, _MEAN_MARKERS, strict=True):
            axes.plot(value, row, color=styles[str(method)].color, **marker)
    handles = [Line2D([], [], color=GRAY, linestyle="", **marker) for marker in _MEAN_MARKERS]
    figure.legend(
        handles, list(labels.values()), loc="outside upper right", ncols=len(handles), handlelength=1
    )
    axes.set_xlabel(f"mean {axis_label}")
    axes.update_datalim([(0, 0)])
    return figure
