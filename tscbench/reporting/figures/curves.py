"""Curves and heat maps of scores against the factors of the datasets."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tscbench.plotting.style import BLACK, GRAY, LIGHT_GRAY, create_figure
from tscbench.reporting.analysis.factors import format_factor_name
from tscbench.reporting.figures.components import (
    PlotStyles,
    create_titled_panels,
    is_single_column,
    set_axis_labels,
    truncate_label,
)

FACTOR_FILE_NAMES = {"n_classes": "classes"}
_MAX_LINES_PER_PANEL = 8
_LINE_STYLES: Any = ["-", (0, (4, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (2, 1))]
_CHANCE_STYLE: dict[str, Any] = {"linestyle": ":", "linewidth": 1.1, "color": GRAY}
_ORACLE_STYLE: dict[str, Any] = {"linestyle": "--", "linewidth": 0.9, "color": BLACK}


def draw_curves(table: pd.DataFrame, column: str, styles: PlotStyles, x_label: str, y_label: str) -> Figure:
    """Draw each method's `column` against `level`: in one panel or, for many methods, in a panel each.

    `table` has a row for each `level` and `method`. The columns with the suffixes `_low` and `_high` give
    intervals, and the optional ones with `_chance` and `_ceiling` give reference lines.
    """
    methods, levels = list(table["method"].unique()), list(table["level"].unique())
    names = [column + suffix for suffix in ("", "_low", "_high", "_chance", "_ceiling")]
    indexed = table.set_index(["level", "method"]).reindex(columns=names)
    means, low, high, chance, oracle = (indexed[name].unstack().loc[levels, methods] for name in names)
    x = pd.to_numeric(pd.Series(levels), errors="coerce").to_numpy()
    is_numeric, has_separate_panels = not np.isnan(x).any(), len(methods) > _MAX_LINES_PER_PANEL
    x = x if is_numeric else np.arange(len(levels))
    if has_separate_panels:
        figure, panels = create_titled_panels(methods, 4, 1.15)
    else:
        figure = create_figure(2.4 + 0.08 * len(methods) if is_single_column() else 2.9)
        panels = [figure.subplots()]
    # A horizontal offset for each method keeps intervals and categories from overlapping.
    offset_step = 0.0
    if not has_separate_panels and (low.notna().any(axis=None) or not is_numeric):
        offset_step = min(0.08 * np.diff(x).min(), 0.008 * np.ptp(x) if is_numeric else np.inf)
    legend: dict[str, Line2D] = {}
    for index, method in enumerate(methods):
        axes, (color, marker) = panels[index if has_separate_panels else 0], styles[method]
        positions = x + (index - (len(methods) - 1) / 2) * offset_step
        if has_separate_panels and is_numeric:
            axes.plot(x, means.to_numpy(), color=LIGHT_GRAY, linewidth=0.5, zorder=1)
        axes.vlines(positions, low[method], high[method], color=color, linewidth=0.6)
        line_style = (
            _LINE_STYLES[0 if has_separate_panels else index % len(_LINE_STYLES)] if is_numeric else ""
        )
        size = 3 if has_separate_panels else 4
        (line,) = axes.plot(positions, means[method], color=color, marker=marker, ms=size, ls=line_style)
        if not has_separate_panels:
            legend[truncate_label(method)] = line
    is_narrow = has_separate_panels or is_single_column()
    for index, axes in enumerate(panels):
        if chance.notna().any(axis=None):
            panel_chance = chance[methods[index]] if has_separate_panels else chance.max(axis=1)
            (legend["chance"],) = axes.plot(x, panel_chance, **_CHANCE_STYLE)
        if oracle.notna().all(axis=None):
            (legend["ceiling"],) = axes.plot(x, oracle.iloc[:, 0], **_ORACLE_STYLE)
        if not is_numeric or np.diff(x).min() >= np.ptp(x) / (6 if is_narrow else 12):
            rotation: dict[str, Any] = {"rotation": 40, "ha": "right"} if is_narrow and not is_numeric else {}
            axes.set_xticks(x, [truncate_label(level) for level in levels], **rotation)
        axes.grid(axis="y")
    if legend:
        position = (
            {"loc": "outside upper center", "ncols": 2} if is_narrow else {"loc": "outside right upper"}
        )
        figure.legend(legend.values(), legend.keys(), handlelength=2.8, fontsize=8, **position)
    set_axis_labels(figure, panels, x_label, y_label)
    return figure


def draw_heat_maps(surfaces: dict[str, pd.DataFrame], label: str) -> Figure:
    """Draw each classes × noise table of `surfaces`, on a shared color scale."""
    figure, panels = create_titled_panels(list(surfaces), 3, 1.25)
    max_value = max(1.0, *(surface.max(axis=None) for surface in surfaces.values()))
    max_ticks = 4 if is_single_column() else 7
    for axes, surface in zip(panels, surfaces.values(), strict=True):
        mesh = axes.pcolormesh(surface.to_numpy(), cmap="cividis", vmin=0, vmax=max_value)
        for axis, levels in ((axes.xaxis, surface.columns), (axes.yaxis, surface.index)):
            indices = range(0, len(levels), math.ceil(len(levels) / max_ticks))
            axis.set_ticks([index + 0.5 for index in indices], [f"{levels[index]:g}" for index in indices])
        axes.spines[:].set_visible(False)
        if surface.size <= 30 and surface.shape[1] < max_ticks:
            for (row, column), value in np.ndenumerate(surface.to_numpy()):
                if not math.isnan(value):
                    color = "white" if value < 0.55 * max_value else BLACK
                    axes.text(
                        column + 0.5,
                        row + 0.5,
                        f"{value:z.2f}",
                        color=color,
                        ha="center",
                        va="center",
                        size=7,
                    )
    figure.colorbar(mesh, ax=panels, label=label, aspect=12 + len(panels), pad=0.02)
    set_axis_labels(figure, panels, format_factor_name("noise"), "classes")
    return figure
