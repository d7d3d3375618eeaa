"""The figures of the anomalies page."""

from itertools import product

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from tscbench.anomalies.detector import Detections, Detector
from tscbench.datasets.dataset import Dataset
from tscbench.plotting.style import (
    COLORS,
    GRAY,
    LIGHT_GRAY,
    create_figure,
    create_subplot_grid,
    render_figure,
    use_figure_style,
)
from tscbench.plotting.time_axis import TimeAxis, format_channel_name, set_date_ticks
from tscbench.utils.text import format_quantity

_UNFLAGGED_COLOR, _FLAGGED_COLOR = COLORS[0], COLORS[3]
_MAX_SERIES, _MAX_CHANNELS, _MAX_REFERENCES = 12, 3, 10


def render_figures(detector: Detector, tested: Dataset, detections: Detections) -> list[tuple[bytes, str]]:
    """Return each figure as a PNG, with its caption."""
    scores_caption = "Each score, beside those of the normal series that were held back from fitting."
    series_caption = "The highest scores, each over some normal series of its type. Orange is flagged."
    if tested.shape[1] > _MAX_CHANNELS:
        series_caption += f" The first {_MAX_CHANNELS} channels are shown."
    with use_figure_style():
        return [
            (render_figure(_draw_scores(detector, tested, detections)), scores_caption),
            (render_figure(_draw_top_series(detector, tested, detections)), series_caption),
        ]


def _draw_scores(detector: Detector, tested: Dataset, detections: Detections) -> Figure:
    figure = create_figure(3)
    normal_axes, tested_axes = figure.subplots(1, 2, sharey=True, width_ratios=[1, 6])
    normal_scores = np.concatenate([scorer.calibration_scores for scorer in detector.scorers])
    jitter = np.random.default_rng(0).random(len(normal_scores))
    normal_axes.plot(jitter, normal_scores, ".", color=GRAY, alpha=0.6)
    normal_axes.set(xticks=[], xlabel="normal", ylabel="score")
    positions = np.arange(len(tested.X)) if tested.starts is None else tested.starts.to_numpy()
    for mask, color, marker, label in (
        (~detections.anomalous, _UNFLAGGED_COLOR, ".", "not flagged"),
        (detections.anomalous, _FLAGGED_COLOR, "^", "flagged"),
    ):
        tested_axes.plot(positions[mask], detections.score[mask], marker, color=color, label=label)
    tested_axes.set_yscale("symlog", linthresh=1, linscale=0.5)
    tested_axes.set_ylim(0, 1.5 * max(1, detections.score.max(), normal_scores.max()))
    tested_axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    if tested.starts is None:
        tested_axes.set_xlabel("position in the file, from 0")
        tested_axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        set_date_ticks(tested_axes, 4)
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def _draw_top_series(detector: Detector, tested: Dataset, detections: Detections) -> Figure:
    """Draw the series with the highest scores over reference series of their types."""
    channel_count, time_axis = min(tested.shape[1], _MAX_CHANNELS), TimeAxis(tested)
    series_count = _MAX_SERIES if channel_count == 1 else _MAX_SERIES // 2
    top_indices = np.argsort(-detections.score, kind="stable")[:series_count]
    column_count = min(3, len(top_indices)) if channel_count == 1 else channel_count
    figure, panels = create_subplot_grid(len(top_indices) * channel_count, column_count, 1.6, 0.4)
    for axes, (index, channel) in zip(panels, product(top_indices, range(channel_count)), strict=True):
        references = detector.scorers[detections.scorer_index[index]].references
        time_axis.draw_series(axes, references[:_MAX_REFERENCES, channel], colors=LIGHT_GRAY, linewidths=0.7)
        color = _FLAGGED_COLOR if detections.anomalous[index] else _UNFLAGGED_COLOR
        time_axis.draw_series(axes, tested.X[index, channel], colors=color, linewidths=1)
        time_axis.set_ticks(axes, 4)
        if channel == 0:
            title = f"{tested.series_names[index]!s:.26}: score {format_quantity(detections.score[index])}"
            axes.set_title(title, loc="left")
        if channel_count > 1 or axes in panels[::column_count]:
            axes.set_ylabel(format_channel_name(tested, channel))
    figure.supxlabel(time_axis.name, size="medium")
    return figure
