"""The content of the figures, read from their axes."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from tscbench.datasets.dataset import Dataset
from tscbench.datasets.loading import load_dataset
from tscbench.explore import cluster_file
from tscbench.explore.figures import draw_calendars
from tscbench.plotting.time_axis import TimeAxis


def make_meters(*names):
    """Return four weeks from a Wednesday, with a morning peak on weekdays and a later one at weekends."""
    hours = pd.date_range("2031-01-01", periods=28 * 24, freq="h")
    profile = np.exp(-((hours.hour - np.where(hours.day_of_week < 5, 7, 13)) ** 2) / 4)
    noise = np.random.default_rng(0).normal(0, 0.02, (len(hours), len(names)))
    return pd.DataFrame(1 + profile.to_numpy()[:, None] + noise, index=hours, columns=names)


def get_grid(figure):
    return figure.axes[0].collections[0].get_array()


@pytest.mark.slow
def test_page_of_days_has_every_figure_and_escapes_names(tmp_path):
    frame = make_meters("<b>north</b>", "$south^$")
    frame.loc["2031-01-14 20:00", "$south^$"] += 0.6
    result = cluster_file(frame, "2..3", "agglomerative", tmp_path, period="day")
    days = pd.to_datetime(result.table["id"].str[-10:])
    assert result.labels.tolist() == (days.dt.day_of_week >= 5).tolist()
    page = result.page.read_text()
    assert page.count("data:image/png") == 7
    assert "<h2>Calendar" in page
    assert "<h2>Dendrogram" in page
    assert "&lt;b&gt;north" in page
    assert "<b>north" not in page
    assert page.split("least typical")[1].split("<td>")[1].startswith("$south^$ 2031-01-14<")


def test_calendar_positions_days_by_week_and_weekday():
    dataset = load_dataset(
        make_meters("a").drop(pd.date_range("2031-01-07", periods=24, freq="h")), period="day"
    )
    ((figure, _),) = draw_calendars(dataset, (dataset.starts.day_of_week >= 5).astype(int))
    assert get_grid(figure)[:, 0].tolist() == [None, None, 0, 0, 0, 1, 1]
    assert get_grid(figure)[:, 1].tolist() == [0, -1, 0, 0, 0, 1, 1]


def test_timelines_sort_by_modal_cluster_and_leave_missing_weeks_empty():
    starts = pd.to_datetime(["2031-01-06", "2031-01-13", "2031-02-03"] * 3)
    dataset = Dataset("d", np.zeros((9, 1, 2)), starts=starts, recordings=np.repeat(["a", "b", "c"], 3))
    ((figure, _),) = draw_calendars(dataset, np.array([1, 1, 1, 0, 1, 0, 0, 0, 0]))
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["c", "b", "a"]
    assert get_grid(figure).tolist() == [[0, 0, -1, 0], [0, 1, -1, 0], [1, 1, -1, 1]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("times", "start", "tick"),
    [
        (pd.timedelta_range(0, periods=48, freq="30min"), "2031-01-01", "12:00"),
        (pd.timedelta_range(0, periods=168, freq="h"), "2031-01-06", "Sat"),
        (pd.timedelta_range(0, periods=24, freq="h"), "2031-01-01 09:00", "12"),
        (pd.bdate_range("2031-01-01", periods=260), None, "Jul"),
        (pd.date_range("2031-01-01", periods=59), None, "Feb"),
        (pd.Index(np.arange(2000.0, 2005)), None, "2002"),
    ],
)
def test_time_axis_ticks_match_the_time_index(times, start, tick):
    dataset = Dataset(
        "d", np.zeros((1, 1, len(times))), times=times, starts=start and pd.to_datetime([start])
    )
    axes = Figure().subplots()
    TimeAxis(dataset).set_ticks(axes, 4)
    assert tick in [label.get_text() for label in axes.get_xticklabels()]
