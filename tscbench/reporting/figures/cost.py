"""Figures of fit time and peak memory."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tscbench.plotting.style import LIGHT_GRAY, create_figure
from tscbench.reporting.analysis.ranking import SetupResults
from tscbench.reporting.figures.components import (
    Plot,
    PlotStyles,
    annotate_points,
    create_method_panels,
    draw_distributions,
    set_log_ticks,
)
from tscbench.reporting.figures.critical_difference import plot_critical_difference
from tscbench.reporting.options import format_metric_name
from tscbench.reporting.records import Tables, merge_cost_bases
from tscbench.utils.text import format_count

_TIME_LABEL = "seconds per fit"
_MIN_PLOTTED_SECONDS = 1e-5


def plot_costs(results: SetupResults, tables: Tables, styles: PlotStyles) -> Iterator[Plot]:
    """Plot the costs on the datasets on which every plotted method has a fit time."""
    costs = results.costs
    seconds = costs.get_scores("standalone_fit_s").clip(lower=_MIN_PLOTTED_SECONDS)
    if len(costs.methods) < 2:
        return
    notes = " The implementation that ran is in brackets." if results.has_mixed_implementations else ""
    if merge_cost_bases(costs.selected_rows["cost_basis"]) == "estimated":
        notes += " Costs are at least partly estimated."
    yield _plot_quality_against_time(results, styles, seconds.mean(), notes)
    order = list(seconds.median().sort_values(kind="stable").index)
    memory = costs.get_scores("peak_mib")[order]
    labels = [results.format_cost_label(method) for method in order]
    figure, (time_axes, *memory_panels) = create_method_panels(
        labels, 2 if memory.notna().any(axis=None) else 1
    )
    time_axes.set_xscale("log")
    draw_distributions(time_axes, seconds[order], styles, _TIME_LABEL)
    set_log_ticks(time_axes.xaxis)
    for axes in memory_panels:
        draw_distributions(axes, memory, styles, "peak memory (MiB)")
        axes.update_datalim([(0, 0)])
        axes.locator_params("x", nbins=5)
    datasets = format_count(len(costs.datasets), "dataset")
    yield Plot("cost", figure, f"The cost of one fit of the chosen configuration, on {datasets}.{notes}")
    yield from plot_critical_difference(results, styles, "standalone_fit_s", "cd_time", "fit time")
    yield from plot_critical_difference(results, styles, "peak_mib", "cd_memory", "peak memory")


def _plot_quality_against_time(
    results: SetupResults, styles: PlotStyles, seconds: pd.Series, notes: str
) -> Plot:
    metric_name = format_metric_name(results.options.metric)
    quality = results.clusterers.get_scores(results.options.metric).mean()[seconds.index]
    figure = create_figure(min(5, 2.3 + 0.08 * len(seconds)))
    axes = figure.subplots()
    axes.set(xscale="log", xlabel=_TIME_LABEL, ylabel=f"mean {metric_name}")
    sorted_seconds = seconds.sort_values()
    axes.step(sorted_seconds, quality[sorted_seconds.index].cummax(), where="post", color=LIGHT_GRAY)
    for method, time in zip(seconds.index, seconds, strict=True):
        axes.plot(time, quality[method], color=styles[method].color, marker=styles[method].marker, ms=6)
    axes.margins(0.1)
    set_log_ticks(axes.xaxis)
    points = np.column_stack([seconds, quality])
    labels = dict(zip(map(results.format_cost_label, seconds.index), map(tuple, points), strict=True))
    annotate_points(figure, axes, labels, points)
    caption = (
        f"Mean {metric_name} against mean fit time. The grey line is the best score within a given time."
    )
    if len(results.costs.datasets) < len(results.clusterers.datasets):
        caption += (
            f" Times are on the {format_count(len(results.costs.datasets), 'dataset')} that all finished."
        )
    return Plot("quality_against_cost", figure, caption + notes)
