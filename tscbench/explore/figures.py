"""Figures of the clusters: their series, a calendar, a dendrogram, and the scores of each k."""

import calendar
import math
from collections.abc import Iterator
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from tscbench.datasets.dataset import Dataset
from tscbench.explore.assignment import Clusters
from tscbench.plotting.style import BLACK, COLORS, GRAY, create_figure, create_subplot_grid
from tscbench.plotting.time_axis import TimeAxis, format_channel_name, set_date_ticks
from tscbench.utils.arrays import Floats, Indices, Labels

MAX_MEMBERS, MAX_CHANNELS, MAX_LEAVES = 40, 4, 60
_MAX_LEGEND_ENTRIES = 24
_MAX_YEARS, _MAX_RECORDINGS, _MAX_RECORDING_LABELS = 12, 300, 50
_MAX_TIMELINE_COLUMNS = 550  # more would be under two pixels wide, which causes aliasing
_NO_SERIES_COLOR = "#eef0f3"


class SeriesFigures:
    """Draws the series of `dataset`, grouped by cluster, against their time index."""

    def __init__(self, dataset: Dataset, clusters: Clusters, is_normalised: bool) -> None:
        self._X, self._names = dataset.X[:, :MAX_CHANNELS], dataset.series_names
        self._clusters, self._time_axis = clusters, TimeAxis(dataset)
        suffix = ", normalised" if is_normalised else ""
        self._channel_names = [
            format_channel_name(dataset, channel) + suffix for channel in range(self._X.shape[1])
        ]
        self._line_width = 1.2 if self._X.shape[2] < 500 else 0.6

    def draw_centres(self) -> Figure:
        """Overlay the clusters' centres on the left, and their means on the right."""
        channel_count = len(self._channel_names)
        figure, panels = create_subplot_grid(
            2 * channel_count, 2, max(2.1 / channel_count, 1.5), 0.9, sharex=True, sharey="row"
        )
        centres = self._X[self._clusters.centre_indices]
        means = np.stack([self._X[indices].mean(axis=0) for indices in self._clusters.member_indices])
        colors = [_get_cluster_color(cluster) for cluster in range(len(means))]
        for column, title, series in ((panels[::2], "Centres", centres), (panels[1::2], "Means", means)):
            column[0].set_title(title, loc="left")
            column[-1].set_xlabel(self._time_axis.name)
            for channel, axes in enumerate(column):
                self._time_axis.draw_series(
                    axes, series[:, channel], colors=colors, linewidths=self._line_width
                )
        for axes, name in zip(panels[::2], self._channel_names, strict=True):
            axes.set_ylabel(name)
        self._time_axis.set_ticks(panels[0], 6)
        _add_cluster_legend(figure, len(means))
        return figure

    def draw_members(self) -> Figure:
        """Draw a sample of each cluster's members with its centre."""
        member_indices = self._clusters.member_indices
        titles = [f"Cluster {label}: {len(indices):,} series" for label, indices in enumerate(member_indices)]
        figure, panels = self._create_panels(titles, share_scale=True)
        for cluster, (indices, panel) in enumerate(zip(member_indices, panels, strict=True)):
            sample = np.random.default_rng(0).permutation(indices)[:MAX_MEMBERS]
            alpha = float(np.clip(4 / len(sample), 0.2, 0.7))
            self._draw_with_centre(panel, self._X[sample], cluster, alpha=alpha, linewidths=0.6)
        return figure

    def draw_series(self, indices: Indices) -> Figure:
        """Draw each series at `indices` with its cluster's centre."""
        titles = [f"{self._names[index]!s:.32}" for index in indices]
        figure, panels = self._create_panels(titles, share_scale=False)
        for index, panel in zip(indices, panels, strict=True):
            cluster = self._clusters.labels[index]
            self._draw_with_centre(panel, self._X[[index]], cluster, linewidths=self._line_width)
        return figure

    def _draw_with_centre(self, panel: tuple[Axes, ...], X: Floats, cluster: int, **style: float) -> None:
        centre = self._X[self._clusters.centre_indices[cluster]]
        for channel, axes in enumerate(panel):
            self._time_axis.draw_series(axes, X[:, channel], colors=_get_cluster_color(cluster), **style)
            self._time_axis.draw_series(
                axes, centre[channel], colors=BLACK, linewidths=0.7 * self._line_width
            )

    def _create_panels(self, titles: list[str], share_scale: bool) -> tuple[Figure, list[tuple[Axes, ...]]]:
        """Create a panel for each title, with one axes for each channel. A multichannel panel fills a row."""
        channel_count = len(self._channel_names)
        if channel_count > 1:
            column_count = channel_count
        else:
            column_count = 2 if len(titles) in (2, 4) else min(3, len(titles))
        figure, all_axes = create_subplot_grid(len(titles) * channel_count, column_count, 1.6)
        for index, axes in enumerate(all_axes):
            panel, channel = divmod(index, channel_count)
            if share_scale and panel:
                axes.sharey(all_axes[channel])
            axes.set_title("" if channel else titles[panel], loc="left")
            if channel_count > 1 or index % column_count == 0:
                axes.set_ylabel(self._channel_names[channel])
            axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            self._time_axis.set_ticks(axes, 4)
        return figure, list(batched(all_axes, channel_count, strict=True))


def draw_dendrogram(clusters: Clusters, names: list[str]) -> Figure:
    """Draw the estimator's linkage matrix. `names` are those of the fitted series."""
    from scipy.cluster import hierarchy

    merges = clusters.model.estimator.linkage_matrix_
    # SciPy numbers the series first, then the merges. A merge of different clusters has no cluster.
    node_clusters = clusters.labels[clusters.fitted_indices].tolist()
    for left, right in merges[:, :2].astype(int):
        node_clusters.append(node_clusters[left] if node_clusters[left] == node_clusters[right] else None)

    def format_leaf(node: int) -> str:
        return f"{names[node]:.28}" if node < len(names) else f"{merges[node - len(names), 3]:,.0f} series"

    def get_node_color(node: int) -> str:
        return GRAY if node_clusters[node] is None else _get_cluster_color(node_clusters[node])

    figure = create_figure(1 + 0.14 * min(len(names), MAX_LEAVES))
    axes = figure.subplots()
    tree = hierarchy.dendrogram(
        merges,
        p=MAX_LEAVES,
        truncate_mode="lastp",
        orientation="right",
        leaf_label_func=format_leaf,
        leaf_font_size=8,
        link_color_func=get_node_color,
        ax=axes,
    )
    for label, node in zip(axes.get_yticklabels(), tree["leaves"], strict=True):
        label.set_color(get_node_color(node))
    axes.set_xlabel("distance at which two groups merge")
    _add_cluster_legend(figure, len(clusters.centre_indices))
    return figure


def draw_k_scores(scores: pd.DataFrame, selected_k: int) -> Figure:
    figure = create_figure(2.4)
    axes = figure.subplots()
    axes.axvline(selected_k, color=GRAY, linestyle=":", label="chosen")
    for column, marker in (("separation", "o"), ("stability", "s"), ("score", "D")):
        axes.plot(scores["k"], scores[column], marker=marker, label=column)
    axes.set_xlabel("number of clusters, k")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="y")
    figure.legend(loc="outside right upper")
    return figure


def draw_calendars(dataset: Dataset, labels: Labels) -> Iterator[tuple[Figure, str]]:
    """Yield each figure of the clusters over time, with its caption. Series without dates have none."""
    if dataset.starts is None:
        return
    recordings = dataset.name if dataset.recordings is None else dataset.recordings.astype(str)
    segments = pd.DataFrame({"start": dataset.starts, "recording": recordings, "cluster": labels})
    recording_count, n_clusters = segments["recording"].nunique(), int(labels.max()) + 1
    starts = dataset.starts.unique().sort_values()
    are_days = starts.is_normalized and starts.diff().min() == pd.Timedelta(days=1)
    if are_days:
        caption = "The commonest cluster on each date." if recording_count > 1 else "Each day's cluster."
        if starts.year.nunique() > _MAX_YEARS:
            caption += f" The last {_MAX_YEARS} years are shown."
        figure = _draw_year_calendars(_find_modal_clusters(segments, ["start"]), n_clusters)
        yield figure, f"{caption} Grey days have no series."
    if len(starts) > 1 and (recording_count > 1 or not are_days):
        caption = "The clusters over time."
        if recording_count > 1:
            caption = "A row for each recording, grouped by the cluster that it is most often in."
        if recording_count > _MAX_RECORDINGS:
            caption += f" {_MAX_RECORDINGS} of them are shown."
        if are_days and len(starts) > _MAX_TIMELINE_COLUMNS:
            segments["start"] = segments["start"].dt.to_period("W").dt.start_time
            caption += " Each week has its commonest cluster."
        yield _draw_timelines(segments, n_clusters), caption


def _find_modal_clusters(segments: pd.DataFrame, keys: list[str]) -> pd.Series:
    return segments.groupby([*keys, "cluster"]).size().unstack().idxmax(axis=1)


def _draw_year_calendars(daily_clusters: pd.Series, n_clusters: int) -> Figure:
    """Draw a grid for each year, with a column for each week and a row for each weekday."""
    years = list(daily_clusters.groupby(pd.DatetimeIndex(daily_clusters.index).year))[-_MAX_YEARS:]
    figure, panels = create_subplot_grid(len(years), 1, 1.3, 0.4)
    for axes, (year, year_clusters) in zip(panels, years, strict=True):
        days = pd.date_range(f"{year}-01-01", f"{year}-12-31")
        weeks = (days.day_of_year - 1 + days[0].day_of_week) // 7
        grid = np.full((7, 54), np.nan)
        grid[days.day_of_week, weeks] = year_clusters.reindex(days, fill_value=-1)
        _draw_cluster_grid(axes, np.arange(55.0), grid, n_clusters, edgecolors="white", linewidth=0.8)
        axes.set_xticks(weeks[days.day == 15] + 0.5, calendar.month_abbr[1:])
        axes.set_yticks([0.5, 2.5, 4.5, 6.5], calendar.day_abbr[::2])
        axes.set(ylabel=str(year), aspect=1)
        axes.tick_params(length=0, labelsize=8)
    _add_cluster_legend(figure, n_clusters)
    return figure


def _draw_timelines(segments: pd.DataFrame, n_clusters: int) -> Figure:
    """Draw a row for each recording, sorted by its modal cluster and that cluster's frequency."""
    counts = segments.groupby(["recording", "cluster"]).size().unstack()
    modes = pd.DataFrame(
        {"cluster": counts.idxmax(axis=1), "frequency": counts.max(axis=1) / counts.sum(axis=1)}
    )
    order = modes.sort_values(["cluster", "frequency"], ascending=[True, False]).index
    order = order[np.linspace(0, len(order) - 1, min(len(order), _MAX_RECORDINGS)).round().astype(int)]
    # A segment extends to the next one, unless segments are missing in between.
    starts = pd.DatetimeIndex(segments["start"].unique()).sort_values()
    steps = starts[1:] - starts[:-1]
    is_before_gap = np.append(steps > 1.5 * steps.min(), True)
    edges = starts.union(starts[is_before_gap] + steps.min())
    grid = _find_modal_clusters(segments, ["recording", "start"]).unstack()
    grid = grid.reindex(index=order, columns=edges[:-1]).fillna(-1)
    figure = create_figure(1.1 + min(0.16 * len(order), 6.5))
    axes = figure.subplots()
    _draw_cluster_grid(axes, dates.date2num(edges.to_numpy()), grid.to_numpy(), n_clusters)
    labelled_rows = np.arange(0, len(order), math.ceil(len(order) / _MAX_RECORDING_LABELS))
    axes.set_yticks(labelled_rows + 0.5, [f"{name:.24}" for name in order[labelled_rows]], size=7)
    set_date_ticks(axes, 4)
    _add_cluster_legend(figure, n_clusters)
    return figure


def _draw_cluster_grid(axes: Axes, x_edges: Floats, grid: Floats, n_clusters: int, **style: Any) -> None:
    """Color each entry of `grid` by cluster, with row 0 at the top. −1 is gray, and NaN is blank."""
    colormap = ListedColormap([_NO_SERIES_COLOR, *map(_get_cluster_color, range(n_clusters))])
    y_edges = np.arange(len(grid) + 1)
    axes.pcolormesh(x_edges, y_edges, grid, cmap=colormap, vmin=-1.5, vmax=n_clusters - 0.5, **style)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)


def _get_cluster_color(cluster: int) -> str:
    return COLORS[cluster % len(COLORS)]


def _add_cluster_legend(figure: Figure, n_clusters: int) -> None:
    if n_clusters <= _MAX_LEGEND_ENTRIES:
        patches = [
            Patch(color=_get_cluster_color(cluster), label=f"cluster {cluster}")
            for cluster in range(n_clusters)
        ]
        figure.legend(handles=patches, loc="outside lower center", ncols=8, handlelength=1, columnspacing=1)
