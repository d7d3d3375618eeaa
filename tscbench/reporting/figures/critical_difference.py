"""Critical-difference diagrams."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from tscbench.plotting.style import BLACK, create_figure
from tscbench.reporting.analysis.ranking import BOOTSTRAP_TEST, SetupResults
from tscbench.reporting.figures.components import Plot, PlotStyles, is_single_column, truncate_label
from tscbench.reporting.records import COST_COLUMNS
from tscbench.utils.text import format_count, format_list

_BAR_SPACING = 0.5  # in label rows


def plot_critical_difference(
    results: SetupResults, styles: PlotStyles, column: str, file_name: str, label: str
) -> Iterator[Plot]:
    """Yield the diagram of the paired test of `column`, if that test compared ranks across datasets."""
    test = results.paired_tests[column]
    if not test.was_run or test.name == BOOTSTRAP_TEST:
        return
    ranks, cliques = test.mean_ranks, [clique for clique in test.find_cliques() if len(clique) > 1]
    left_count = 0 if is_single_column() else math.ceil(len(ranks) / 2)  # labels left of the axis
    first_row, row_count = 0.9 + _BAR_SPACING * len(cliques), max(left_count, len(ranks) - left_count)
    figure = create_figure(0.5 + 0.155 * (first_row + row_count))
    axes = figure.subplots()
    min_rank, max_rank = max(1, math.ceil(ranks.min()) - 1), min(len(ranks), math.floor(ranks.max()) + 1)
    margin = 0.04 * (max_rank - min_rank)
    x_limits = min_rank - margin, max_rank + margin
    for index, (method, rank) in enumerate(zip(ranks.index, ranks, strict=True)):
        is_left = index < left_count
        row, edge = first_row + (index if is_left else len(ranks) - 1 - index), x_limits[not is_left]
        color, marker = styles[method]
        axes.plot(
            [rank, rank, edge],
            [0, row, row],
            color=color,
            lw=0.8,
            marker=marker,
            markevery=[0],
            clip_on=False,
        )
        name = truncate_label(results.format_cost_label(method) if column in COST_COLUMNS else method)
        axes.annotate(
            f"{name}  {rank:.2f}" if is_left else f"{rank:.2f}  {name}",
            (edge, row),
            xytext=(-4 if is_left else 4, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            weight="bold" if method == results.focus else "normal",
            annotation_clip=False,
        )
    for index, clique in enumerate(cliques):
        limits = compute_bar_limits(ranks, clique, margin / 4)
        axes.plot(limits, [0.7 + _BAR_SPACING * index] * 2, color=BLACK, linewidth=2.5, solid_capstyle="butt")
    axes.set(xlim=x_limits, ylim=(first_row + row_count - 0.5, 0), yticks=[])
    axes.tick_params(top=True, labeltop=True, bottom=False, labelbottom=False)
    tick_step = math.ceil((max_rank - min_rank) / (8 if is_single_column() else 12))
    axes.set_xticks(range(min_rank, max_rank + 1, tick_step))
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, bounds=(min_rank, max_rank))
    axes.set_title(
        f"mean rank by {label} (1 is best)", y=1, pad=21, loc="left" if is_single_column() else "center"
    )
    caption = (
        f"Mean ranks by {label} on {format_count(len(results.clusterers.datasets), 'dataset')}. No two "
        f"methods under one bar differ significantly ({results.describe_test(test)})."
    )
    if results.clusterers.is_failed.any(axis=None):
        caption += " Failures rank last."
    if missing_methods := [method for method in results.clusterers.methods if method not in ranks]:
        caption += f" There is no {label} for {format_list(missing_methods)}."
    yield Plot(file_name, figure, caption)


def compute_bar_limits(ranks: pd.Series, clique: Sequence[str], overhang: float) -> tuple[float, float]:
    """Extend the ranks of `clique` by `overhang`, but at most halfway to a method outside it."""
    low, high = ranks[clique[0]], ranks[clique[-1]]
    return (
        max([low - overhang, *(low + ranks[ranks < low]) / 2]),
        min([high + overhang, *(high + ranks[ranks > high]) / 2]),
    )
