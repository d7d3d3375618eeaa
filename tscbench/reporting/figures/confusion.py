"""Confusion matrices of the ranked clusterers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tscbench.plotting.style import BLACK, get_figure_width
from tscbench.reporting.analysis.power import MIN_DATASETS
from tscbench.reporting.analysis.ranking import SetupResults
from tscbench.reporting.figures.components import (
    Plot,
    PlotStyles,
    create_titled_panels,
    is_single_column,
    set_axis_labels,
    truncate_label,
)
from tscbench.reporting.records import Tables

_MAX_PANELS = 6
_MAX_ANNOTATED_CLASSES = 10
_MAX_TICKS = 20


def plot_confusion(results: SetupResults, tables: Tables, styles: PlotStyles) -> Iterator[Plot]:
    """Yield a figure for each dataset, if there are only one or two."""
    if len(results.clusterers.datasets) >= MIN_DATASETS or "confusion" not in tables:
        return
    for dataset in results.clusterers.datasets:
        rows = tables["confusion"][tables["confusion"]["dataset"] == dataset]
        methods = [method for method in results.clusterers.methods if method in set(rows["method"])]
        plotted = sorted(methods, key=lambda method: method != results.focus)[:_MAX_PANELS]
        if not plotted:
            continue
        rows = rows[rows["method"].isin(plotted)]
        classes = list(rows["class"].unique())
        clusters = list(dict.fromkeys([*classes, *rows["cluster"]]))
        max_columns = 3 if len(clusters) <= 6 else 2
        row_height = min(2.6, 0.5 + 0.28 * len(classes)) * (0.7 if is_single_column() else 1)
        figure, panels = create_titled_panels(plotted, max_columns, row_height)
        figure.set_size_inches(min(get_figure_width(), 1 + 2.3 * len(plotted)), figure.get_figheight() + 0.3)
        for axes, method in zip(panels, plotted, strict=True):
            counts = rows[rows["method"] == method].pivot_table("count", "class", "cluster", "sum")
            _draw_matrix(axes, counts.reindex(index=classes, columns=clusters).fillna(0))
        set_axis_labels(figure, panels, "cluster, named after its matched class", "true class")
        caption = (
            f"The number of series of each class of {dataset} in each cluster, averaged over repeats and "
            "seeds. Darker is a larger share of the class."
        )
        if len(plotted) < len(methods):
            caption += f" These are {len(plotted)} of the {len(methods)} methods; confusion.csv has them all."
        yield Plot(f"confusion_{dataset}", figure, caption)


def _draw_matrix(axes: Axes, counts: pd.DataFrame) -> None:
    shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0).to_numpy()
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", lw=0.3)
    if max(counts.shape) <= _MAX_ANNOTATED_CLASSES:
        for (row, column), count in np.ndenumerate(counts.to_numpy()):
            if count > 0:
                text = f"{count:.2g}" if count < 10 else f"{count:.0f}"
                color = "white" if shares[row, column] > 0.6 else BLACK
                axes.text(column + 0.5, row + 0.5, text, color=color, ha="center", va="center", size=7)
    is_wide = sum(map(len, counts.columns)) > 18
    rotation: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_wide else {}
    for axis, names, text_style in ((axes.xaxis, counts.columns, rotation), (axes.yaxis, counts.index, {})):
        indices = np.arange(0, len(names), -(-len(names) // _MAX_TICKS))
        axis.set_ticks(indices + 0.5, [truncate_label(name, 16) for name in names[indices]], **text_style)
    axes.set_ylim(len(counts), 0)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
