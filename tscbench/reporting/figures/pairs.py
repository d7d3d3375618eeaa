"""Figures that compare pairs of methods."""

import textwrap
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from tscbench.plotting.style import BLACK, GRAY, create_figure
from tscbench.reporting.analysis.power import MIN_DATASETS
from tscbench.reporting.analysis.ranking import BOOTSTRAP_TEST, SetupResults
from tscbench.reporting.analysis.statistics import TIE_DECIMALS, count_wins_ties_losses, run_wilcoxon_test
from tscbench.reporting.figures.components import (
    COLUMN_WIDTH,
    Plot,
    PlotStyles,
    annotate_points,
    draw_shaded_table,
    is_single_column,
    truncate_label,
)
from tscbench.reporting.options import format_metric_name
from tscbench.reporting.records import Tables
from tscbench.utils.text import format_p_value

_ANNOTATED_DATASET_COUNT = 3


def plot_comparison_matrix(results: SetupResults, tables: Tables, styles: PlotStyles) -> Iterator[Plot]:
    """Plot the multi-comparison matrix of Ismail-Fawaz et al. (2023), whose p-values are uncorrected."""
    metric, comparison, test = results.options.metric, results.clusterers, results.main_test
    methods, has_counts = comparison.methods, len(comparison.datasets) > 1
    if len(methods) < 2:
        return
    means, scores = (
        comparison.get_scores(metric).mean(),
        comparison.get_rank_scores(metric).round(TIE_DECIMALS),
    )
    preferred = sorted(methods, key=lambda method: method != results.focus)[: 3 if is_single_column() else 8]
    columns = [method for method in methods if method in preferred]
    leads = pd.DataFrame(np.subtract.outer(means.to_numpy(), means[columns].to_numpy()), methods, columns)
    texts, is_bold = pd.DataFrame("", methods, columns, object), pd.DataFrame(False, methods, columns)
    for row, column in product(methods, columns):
        if row == column:
            continue
        differences = scores[row].to_numpy() - scores[column].to_numpy()
        lines = [f"{leads.at[row, column]:+z.3f}".replace("-", "−")]
        if has_counts:
            lines.append(" / ".join(map(str, count_wins_ties_losses(differences))))
        if {row, column} <= set(test.tested_methods):
            p = (
                test.get_pair(row, column)["p"]
                if test.name == BOOTSTRAP_TEST
                else run_wilcoxon_test(differences).p
            )
            lines.append(f"p = {format_p_value(p)}" if p >= 0.001 else "p < 0.001")
            is_bold.at[row, column] = p < results.options.alpha
        texts.at[row, column] = "\n".join(lines)
    shades = (0.5 + leads / (2 * leads.abs().to_numpy().max() or 1)).mask(texts == "")
    shades.index = pd.Index([f"{_wrap_label(method, 18)}\n{means[method]:z.3f}" for method in methods])
    heading_width = 11 if is_single_column() or not 3 < len(columns) < 7 else 16
    shades.columns = pd.Index(
        [f"{_wrap_label(method, heading_width)}\n{means[method]:z.3f}" for method in columns]
    )
    caption = (
        f"Each row's method against each column's, with its mean {format_metric_name(metric)} below its "
        "name. An entry gives the row's lead in the "
        f"mean{', then its wins / ties / losses' if has_counts else ''}"
    )
    if test.was_run:
        test_name = "the bootstrap's" if test.name == BOOTSTRAP_TEST else "Wilcoxon's"
        caption += (
            f", then {test_name} p, in bold if below {results.options.alpha:g}. Unlike those behind the "
            "ranking, these p-values are not corrected for the number of pairs"
        )
    yield Plot("comparison_matrix", draw_shaded_table(shades, texts, is_bold, "RdBu"), f"{caption}.")


def plot_focus_scatters(results: SetupResults, tables: Tables, styles: PlotStyles) -> Iterator[Plot]:
    """Plot the focus method's score on each dataset against that of each other method."""
    if (focus := results.focus) is None or len(results.clusterers.datasets) < MIN_DATASETS:
        return
    metric, metric_name, test = (
        results.options.metric,
        format_metric_name(results.options.metric),
        results.main_test,
    )
    scores = results.clusterers.get_scores(metric)
    rank_scores = results.clusterers.get_rank_scores(metric).round(TIE_DECIMALS)
    for other in scores.columns.drop(focus):
        differences, points = rank_scores[focus] - rank_scores[other], scores[[other, focus]]
        figure = create_figure(COLUMN_WIDTH + 0.1, COLUMN_WIDTH)
        axes = figure.subplots()
        limits = min(0, points.to_numpy().min()) - 0.03, max(1, points.to_numpy().max()) + 0.03
        axes.plot(limits, limits, color=GRAY, linewidth=0.6)
        outcomes: dict[str, tuple[pd.Series, dict[str, Any]]] = {
            "wins": (differences > 0, {"marker": "^", "color": styles[focus].color, "mec": BLACK}),
            "ties": (differences == 0, {"marker": "x", "color": BLACK}),
            "losses": (differences < 0, {"marker": "o", "color": "white", "mec": BLACK}),
        }
        for outcome, (mask, style) in outcomes.items():
            axes.plot(*points[mask].to_numpy().T, ls="", mew=0.6, label=f"{outcome}: {mask.sum()}", **style)
        figure.legend(loc="outside upper center", ncols=3, handletextpad=0)
        x_label, y_label = (
            f"{metric_name} of {truncate_label(method)} (mean {scores[method].mean():z.3f})"
            for method in points
        )
        axes.set(xlim=limits, ylim=limits, xlabel=x_label, ylabel=y_label)
        extremes = differences[differences != 0].abs().nlargest(_ANNOTATED_DATASET_COUNT).index
        labels = {dataset: tuple(points.loc[dataset]) for dataset in extremes}
        annotate_points(figure, axes, labels, points.to_numpy(), skip_crowded=True)
        pair = test.get_pair(focus, other)
        caption = (
            f"{focus} against {other}, with a point for each dataset. Above the diagonal, {focus} wins. The "
            f"two {'differ' if pair['differ'] else 'do not differ'} significantly (adjusted p = "
            f"{format_p_value(pair['p_adjusted'])}; {results.describe_test(test)})."
        )
        yield Plot(f"scatter_{other}", figure, caption)


def _wrap_label(name: str, width: int) -> str:
    """Wrap `name`, if possible at a space or after an underscore."""
    text = truncate_label(name, 2 * width).replace("_", "_\t")
    lines = textwrap.wrap(text, width + 1, expand_tabs=False, break_on_hyphens=False)
    return "\n".join(line.replace("_ ", "_") for line in lines)
