"""Plotting a dataset's series against its time index."""

import calendar
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator, MultipleLocator

from tscbench.datasets.dataset import Dataset
from tscbench.utils.arrays import Floats

_MAX_DRAWN_POINTS = 1200
_HOUR, _DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)


class TimeAxis:
    """The horizontal axis of a dataset's series: dates, times of day, weekdays, numbers or positions."""

    def __init__(self, dataset: Dataset) -> None:
        times, starts = dataset.times, dataset.starts
        if times is None:
            self.name, self._positions = "time point", np.arange(dataset.X.shape[2], dtype=float)
        elif isinstance(times, pd.DatetimeIndex):
            local_times = times.values if dataset.utc_offsets is None else times.values + dataset.utc_offsets
            self.name, self._positions = "date", dates.date2num(local_times)
        elif isinstance(times, pd.TimedeltaIndex):
            self.name, unit = _choose_label_and_unit(times, starts)
            self._positions = np.asarray(times / unit)
        else:
            self.name, self._positions = "time", times.to_numpy(dtype=float)

    def draw_series(self, axes: Axes, series: Floats, **style: Any) -> None:
        """Draw each row of `series`. Long rows are reduced to each bin's extremes, which preserves spikes."""
        positions, series = self._positions, np.atleast_2d(series)
        if len(positions) > _MAX_DRAWN_POINTS:
            bin_starts = np.arange(0, len(positions), -(-2 * len(positions) // _MAX_DRAWN_POINTS))
            extremes = [extreme.reduceat(series, bin_starts, axis=1) for extreme in (np.minimum, np.maximum)]
            positions = positions[bin_starts].repeat(2)
            series = np.stack(extremes, axis=2).reshape(len(series), -1)
        axes.add_collection(LineCollection([np.column_stack([positions, row]) for row in series], **style))
        axes.autoscale_view(scalex=False)

    def set_ticks(self, axes: Axes, max_ticks: int) -> None:
        """Set the x limits of `axes`, and at most `max_ticks` ticks."""
        axes.set_xlim(self._positions.min(), self._positions.max())
        if self.name == "date":
            set_date_ticks(axes, max_ticks // 2)
        elif self.name == "time of day":
            axes.xaxis.set_major_locator(MaxNLocator(max_ticks, steps=[1, 2, 3, 6, 10]))
            axes.xaxis.set_major_formatter(
                lambda hour, _: "{:02}:{:02}".format(*divmod(round(60 * hour), 60))
            )
        elif self.name == "day of the week":
            axes.xaxis.set_major_locator(MultipleLocator(1))
            axes.xaxis.set_major_formatter(lambda day, _: calendar.day_abbr[int(day) % 7])
        else:
            axes.xaxis.set_major_locator(MaxNLocator(max_ticks, integer=True))
            axes.ticklabel_format(axis="x", useOffset=False)


def set_date_ticks(axes: Axes, min_ticks: int) -> None:
    """Set date ticks on the x axis. matplotlib finds a step for any span if `min_ticks` is at most 4."""
    locator = dates.AutoDateLocator(minticks=min_ticks, maxticks=2 * min_ticks + 2)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))


def format_channel_name(dataset: Dataset, channel: int) -> str:
    """Return the axis label of the channel with index `channel`."""
    if dataset.channels:
        return f"{dataset.channels[channel]:.24}"
    return f"channel {channel + 1}" if dataset.X.shape[1] > 1 else "value"


def _choose_label_and_unit(
    times: pd.TimedeltaIndex, starts: pd.DatetimeIndex | None
) -> tuple[str, pd.Timedelta]:
    duration = times.max()
    starts_at_midnight = starts is None or starts.is_normalized
    if starts_at_midnight and _HOUR < duration <= _DAY:
        return "time of day", _HOUR
    if (
        starts_at_midnight
        and starts is not None
        and (starts.day_of_week == 0).all()
        and _DAY < duration <= 7 * _DAY
    ):
        return "day of the week", _DAY
    unit = next(
        (unit for unit in ("days", "hours", "minutes") if duration > pd.Timedelta(2, unit)), "seconds"
    )
    return f"{unit} from the start", pd.Timedelta(1, unit)
