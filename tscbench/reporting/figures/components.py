"""Chart components that several figures share."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Bbox

from tscbench.plotting.style import (
    BLACK,
    GRAY,
    PlotStyle,
    create_figure,
    create_subplot_grid,
    freeze_layout,
    get_figure_width,
)
from tscbench.reporting.options import FIGURE_WIDTHS
from tscbench.utils.arrays import Floats

PlotStyles = Mapping[str, PlotStyle]  # by method
COLUMN_WIDTH = FIGURE_WIDTHS["single"]
MIN_BOX_VALUES = 4
_LABEL_FONT_SIZE = 8
# Candidate offsets of a point's label, in order of preference: distances in points, and directions.
_LABEL_DISTANCES = (5, 12, 22, 34, 48)
_LABEL_DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))


class Plot(NamedTuple):
    name: str
    figure: Figure
    caption: str


def is_single_column() -> bool:
    return get_figure_width() <= COLUMN_WIDTH


def truncate_label(label: str, max_length: int = 30) -> str:
    """Shorten a label that exceeds `max_length`: first its "(published)", then by an ellipsis."""
    if len(label) > max_length:
        label = label.replace(" (published", " (pub.")
    half = max_length // 2
    return label if len(label) <= max_length else f"{label[: half - 1]}…{label[-half:]}"


def create_method_panels(methods: Sequence[str], panel_count: int = 1) -> tuple[Figure, list[Axes]]:
    """Create panels with a labelled row for each method: side by side or, in a single column, stacked."""
    row_count, column_count = (panel_count, 1) if is_single_column() else (1, panel_count)
    row_height = 0.5 + min(0.2 * len(methods), 7.5 / row_count)
    figure, panels = create_subplot_grid(panel_count, column_count, row_height, margin=0.15)
    for index, axes in enumerate(panels):
        axes.set_ylim(len(methods) - 0.4, -0.6)
        labels = [truncate_label(method) for method in methods] if index % column_count == 0 else []
        axes.set_yticks(range(len(labels)), labels)
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="x")
    return figure, panels


def create_titled_panels(
    titles: Sequence[str], max_columns: int, row_height: float
) -> tuple[Figure, list[Axes]]:
    """Create a panel for each of `titles`, with shared x and y axes."""
    row_count = math.ceil(len(titles) / (2 if is_single_column() else max_columns))
    column_count, row_height = math.ceil(len(titles) / row_count), min(row_height, 8 / row_count)
    figure, panels = create_subplot_grid(len(titles), column_count, row_height, 0.7, sharex=True, sharey=True)
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(truncate_label(title, 22), size=8.5, y=1, pad=3)
        axes.tick_params(labelsize=8)
    return figure, panels


def set_axis_labels(figure: Figure, panels: list[Axes], x_label: str, y_label: str) -> None:
    if len(panels) == 1:
        panels[0].set(xlabel=x_label, ylabel=y_label)
    else:
        figure.supxlabel(x_label, size=9)
        figure.supylabel(y_label, size=9)


def annotate_no_result(axes: Axes, row: int) -> None:
    axes.text(0.02, row, "no result", transform=axes.get_yaxis_transform(), va="center", color=GRAY)


def annotate_letters(axes: Axes, letters: pd.Series) -> None:
    """Write each method's significance letters to the right of its row."""
    for row, text in enumerate(letters):
        axes.text(1.02, row, text, transform=axes.get_yaxis_transform(), va="center", size=8)


def draw_distributions(axes: Axes, values: pd.DataFrame, styles: PlotStyles, label: str) -> None:
    """Draw each column of `values` as a row of dots, with a box plot if it has `MIN_BOX_VALUES` values."""
    has_boxes = len(values) >= MIN_BOX_VALUES
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(values)) * has_boxes
    boxes = {}
    for row, (method, column) in enumerate(values.items()):
        color, size = styles[str(method)].color, 4 if has_boxes else 9
        axes.plot(column.to_numpy(), row + jitter, ".", color=color, mew=0, ms=size, alpha=0.8)
        if column.count() >= MIN_BOX_VALUES:
            boxes[row] = column.dropna().to_numpy()
        elif not column.count():
            annotate_no_result(axes, row)
    if boxes:
        outline = {"color": GRAY, "linewidth": 0.7}
        axes.boxplot(
            list(boxes.values()),
            positions=list(boxes),
            orientation="horizontal",
            widths=0.64,
            manage_ticks=False,
            showfliers=False,
            showcaps=False,
            boxprops=outline,
            whiskerprops=outline,
            medianprops={"color": BLACK, "linewidth": 1.5},
        )
    axes.set_xlabel(label)


def set_log_ticks(axis: Axis) -> None:
    """Label a logarithmic `axis` with plain numbers. Its data must already be drawn."""
    axis.set_minor_locator(NullLocator())
    low, high = axis.get_view_interval()
    decades = math.log10(high / low)
    locator = LogLocator(subs=(1,), numticks=6) if decades > 2 else LogLocator(subs=(1, 2, 5), numticks=12)
    axis.set_major_locator(locator if decades > 0.8 else MaxNLocator(4))
    axis.set_major_formatter(lambda value, _: f"{value:,g}")


def annotate_points(
    figure: Figure,
    axes: Axes,
    labels: dict[str, tuple[float, float]],
    points: Floats,
    skip_crowded: bool = False,
) -> None:
    """Write each label at the nearest position that overlaps neither `points` nor another label.

    With `skip_crowded`, a label with no such position nearby is omitted. This function freezes the layout.
    """
    freeze_layout(figure)
    scale = figure.dpi / 72  # pixels per point
    occupied_boxes = [
        Bbox.from_bounds(x - 3 * scale, y - 3 * scale, 6 * scale, 6 * scale)
        for x, y in axes.transData.transform(points)
    ]
    for label, point in labels.items():
        text = axes.text(0, 0, truncate_label(label), size=_LABEL_FONT_SIZE)
        size = np.array(text.get_window_extent().size)
        text.remove()
        anchor = axes.transData.transform(point)
        candidates = []
        for distance in _LABEL_DISTANCES[:2] if skip_crowded else _LABEL_DISTANCES:
            for direction in np.array(_LABEL_DIRECTIONS):
                offset = direction * (distance * scale / np.hypot(*direction) + size / 2)
                box = Bbox([anchor + offset - size / 2, anchor + offset + size / 2])
                penalty = axes.bbox.count_contains(box.corners()) < 4, box.count_overlaps(occupied_boxes)
                candidates.append((penalty, distance, offset, box))
        penalty, distance, offset, box = min(candidates, key=lambda candidate: candidate[0])
        if skip_crowded and any(penalty):
            continue
        occupied_boxes.append(box.padded(scale))
        connector = {"arrowstyle": "-", "color": GRAY, "linewidth": 0.4, "shrinkA": 0, "shrinkB": 3}
        axes.annotate(
            truncate_label(label),
            point,
            tuple(offset / scale),
            textcoords="offset points",
            ha="center",
            va="center",
            size=_LABEL_FONT_SIZE,
            bbox=None if skip_crowded else {"color": "white", "pad": 0},
            arrowprops=connector if distance > _LABEL_DISTANCES[0] else None,
        )


def draw_shaded_table(
    shades: pd.DataFrame, texts: pd.DataFrame, is_bold: pd.DataFrame, colormap: str
) -> Figure:
    """Draw `texts` on a grid. `shades` are between 0 and 1, and map to colors light enough for black text."""
    row_count, column_count = shades.shape
    entry_lines = max(text.count("\n") + 1 for text in [*texts.to_numpy().flat, *shades.index])
    heading_lines = max(name.count("\n") + 1 for name in shades.columns)
    label_length = max(len(line) for label in shades.index for line in label.splitlines())
    fits_one_column = label_length + 11 * column_count <= 52  # in characters
    height = 0.15 + 0.12 * heading_lines + row_count * (0.05 + 0.1 * entry_lines)
    figure = create_figure(height, COLUMN_WIDTH if fits_one_column else get_figure_width())
    axes = figure.subplots()
    low, high = (-0.2, 2.8) if colormap == "Greys" else (-0.8, 1.8)
    axes.pcolormesh(shades.to_numpy(float), cmap=colormap, vmin=low, vmax=high, edgecolors="white", lw=0.8)
    text_style: dict[str, Any] = {"ha": "center", "va": "center", "size": 7.5, "linespacing": 0.95}
    for (row, column), text in np.ndenumerate(texts.to_numpy()):
        weight = "bold" if is_bold.iat[row, column] else "normal"
        axes.text(column + 0.5, row + 0.5, text, weight=weight, in_layout=False, **text_style)
    axes.set_xticks(np.arange(column_count) + 0.5, shades.columns, size=8, linespacing=1)
    axes.set_yticks(np.arange(row_count) + 0.5, shades.index, size=8, linespacing=1)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    return figure
