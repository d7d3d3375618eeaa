"""Figures of a method's score against each parameter that the grid searched."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tscbench.plotting.style import GRAY, PlotStyle, create_figure
from tscbench.reporting.analysis.factors import format_level
from tscbench.reporting.analysis.power import MIN_DATASETS
from tscbench.reporting.analysis.ranking import SetupResults
from tscbench.reporting.analysis.sensitivity import ParameterSweep, iterate_sweeps
from tscbench.reporting.analysis.statistics import compute_bootstrap_interval
from tscbench.reporting.figures.components import (
    COLUMN_WIDTH,
    Plot,
    PlotStyles,
    set_log_ticks,
    truncate_label,
)
from tscbench.reporting.options import format_metric_name
from tscbench.reporting.records import Tables
from tscbench.utils.text import format_count

_MIN_LOG_SCALE_RATIO = 30
_MAX_TICKS = 7


def plot_sensitivity(results: SetupResults, tables: Tables, styles: PlotStyles) -> Iterator[Plot]:
    for sweep in iterate_sweeps(results):
        yield _plot_sweep(sweep, format_metric_name(results.options.metric), styles[sweep.method])


def _plot_sweep(sweep: ParameterSweep, metric_name: str, style: PlotStyle) -> Plot:
    is_numeric = sweep.values.dtype.kind in "iuf"
    codes, categories = pd.factorize(sweep.values.map(format_level))
    x = sweep.values.to_numpy(float) if is_numeric else codes
    scores = sweep.scores.T.groupby(x).mean().T  # datasets × parameter values
    figure = create_figure(2.2, COLUMN_WIDTH)
    axes = figure.subplots()
    line_style = "-" if is_numeric else ""
    axes.plot(scores.columns, scores.mean(), color=style.color, marker=style.marker, ls=line_style, zorder=3)
    datasets = format_count(len(scores), "dataset")
    caption = f"Mean {metric_name} of {sweep.method} on {datasets} against {sweep.parameter}."
    if len(scores) >= MIN_DATASETS:
        # A dataset's mean shifts all parameter values equally, and would dominate the intervals.
        centered = scores.sub(scores.mean(axis=1), axis=0) + scores.to_numpy().mean()
        axes.vlines(scores.columns, *compute_bootstrap_interval(centered), color=style.color, linewidth=0.7)
        caption += " Bars are 95 % bootstrap intervals, after removing each dataset's mean."
    if len(x) > scores.shape[1]:
        axes.plot(x, sweep.scores.mean(), "_", color=GRAY, markersize=9)
        caption += " Other parameters are averaged over; the dashes are single configurations."
    if not is_numeric:
        labels = [truncate_label(category, 18) for category in categories]
        is_wide = len(labels) * max(map(len, labels)) > 45
        rotation: dict[str, Any] = {"rotation": 30, "ha": "right"} if is_wide else {}
        axes.set_xticks(range(len(labels)), labels, **rotation)
        axes.set_xlim(-0.5, len(labels) - 0.5)
    elif x.min() > 0 and x.max() / x.min() >= _MIN_LOG_SCALE_RATIO:
        axes.set_xscale("log")
        set_log_ticks(axes.xaxis)
    elif np.diff(scores.columns).min() >= np.ptp(x) / _MAX_TICKS:
        axes.set_xticks(scores.columns, map(format_level, scores.columns))
    axes.set(xlabel=f"{sweep.parameter} of {truncate_label(sweep.method)}", ylabel=f"mean {metric_name}")
    axes.grid(axis="y")
    return Plot(f"sensitivity_{sweep.method}_{sweep.parameter}", figure, caption)
