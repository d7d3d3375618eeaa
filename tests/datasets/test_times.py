"""Spellings of dates, times and zones, in one column or several."""

import numpy as np
import pandas as pd
import pytest

from tscbench.datasets.loading import load_dataset
from tscbench.errors import InputError

HOURS = pd.date_range("2031-01-13", periods=48, freq="h")


@pytest.fixture
def load(tmp_path):
    def load(header, times, **options):
        """Load a series whose value is the row number plus 0.5, from a semicolon-separated file."""
        rows = [f"{time};{row}.5" for row, time in enumerate(times)]
        (tmp_path / "data.csv").write_text("\n".join([f"{header};load", *rows]))
        return load_dataset(tmp_path / "data.csv", **options)

    return load


@pytest.mark.parametrize(
    ("header", "spelling"),
    [
        ("when", "%m/%d/%Y %I:%M %p"),
        ("when", "%m/%d/%y %-I %p"),
        ("when", "%d.%m.%Y, %H:%M:%S"),
        ("when", "%d.%m.%Y - %H:%M"),
        ("when", "%a, %d %b %Y %H:%M:%S GMT"),
        ("when", "%B %d, %Y %I:%M %p"),
        ("when", "%a %b %d %H:%M:%S %Y"),
        ("when", "%d%b%Y:%H:%M:%S"),
        ("when", "%Y%m%dT%H%M%S"),
        ("when", "%d.%m.%Y %H:00 - %d.%m.%Y %H:59"),
        ("when", "%Y-%m-%d %H:00-%H:59"),
        ("time", "%Y%m%d%H"),
        ("Day;Start", "%m/%d/%Y;%H:%M:%S"),
        ("date;hour", "%Y%m%d;%H"),
        ("date;time", "%Y-%m-%d;%H%M"),
        ("date;time", "%Y-%m-%d;%H:%M+02:00"),
        ("YYYY;MM;DD;hh;mm", "%Y;%m;%d;%H;%M"),
        ("Day;Month;Year;Hour", "%d;%b;%Y;%H"),
        ("YYYYMMDD;HH", "%Y%m%d;%H"),
        ("site;when", "north;%Y-%m-%d %H:%M"),
        ("year;doy;hour", "%Y;%j;%H"),
    ],
)
def test_load_time_spelling_gives_whole_days(load, header, spelling):
    dataset = load(header, HOURS.strftime(spelling), period="day")
    assert dataset.ids.tolist() == ["2031-01-13", "2031-01-14"]
    assert dataset.X.ravel().tolist() == (np.arange(48) + 0.5).tolist()


@pytest.mark.parametrize(
    ("spelling", "offset"),
    [
        ("%m/%d/%Y %I:%M %p -05:00", "-05:00"),
        ("%a %b %d %Y %H:%M:%S GMT-0500 (Eastern Standard Time)", "-05:00"),
        ("%Y-%m-%dT%HUTC+02:00", "+02:00"),
        ("%Y-%m-%d %H:%M:%S.000+0530", "+05:30"),
        ("%d.%m.%Y %H:%M CET", "+01:00"),
        ("%a %b %d %H:%M:%S PST %Y", "-08:00"),
    ],
)
def test_load_offset_spelling_cuts_at_local_midnight(load, spelling, offset):
    assert load("when", HOURS.strftime(spelling), period="day").X[:, 0, 0].tolist() == [0.5, 24.5]
    assert load("when", HOURS.strftime(spelling)).times[0] == pd.Timestamp(f"2031-01-13 00:00{offset}")


@pytest.mark.parametrize("spelling", ["%m/%d/%y", "%d-%b-%y"])
@pytest.mark.parametrize("first_year", [1960, 1970, 1995])
def test_load_two_digit_years_keep_their_order(load, spelling, first_year):
    months = pd.date_range(str(first_year), periods=240, freq="ME")
    assert load("date", months.strftime(spelling)).times.tolist() == months.tolist()


@pytest.mark.parametrize("count", [12, 24])
@pytest.mark.parametrize(("step", "spelling"), [("MS", "%m/%d/%Y"), ("MS", "%d/%m/%Y"), ("QS", "%m/%d/%Y")])
def test_load_first_of_month_dates_take_the_regular_reading(load, step, spelling, count):
    months = pd.date_range("2029", periods=count, freq=step)
    dataset = load("date", months.strftime(spelling))
    assert dataset.times.tolist() == months.tolist()
    assert dataset.notes == ()


@pytest.mark.parametrize(
    ("header", "spelling", "options"),
    [
        ("when", "%y_%j_%H", {"time": "when", "time_format": "%y_%j_%H"}),
        ("a;b", "%y%d%m;%Hh+0100", {"time": ["a", "b"], "time_format": "%y%d%m %Hh%z"}),
        ("a;b;c;d", "%Y;%m;%d;%H", {"time": ["a", "b", "c", "d"]}),
    ],
)
def test_load_time_options_select_and_parse_columns(load, header, spelling, options):
    assert load(header, HOURS.strftime(spelling), period="day", **options).ids.tolist() == [
        "2031-01-13",
        "2031-01-14",
    ]


@pytest.mark.parametrize(
    ("header", "times", "options", "message"),
    [
        ("year;month;day", ["2031;2;28", "2031;2;29"], {}, "line 3: 2031 2 29 is not a date"),
        ("time", ["2031-01-13 01:00 CET", "2031-01-13 02:00 XYZ"], {}, "line 3.*time zone is unknown"),
        ("time", ["2031-01-13", "14.01.2031"], {"time_format": "%Y-%m-%d"}, "line 3.*in the time_format"),
        ("time", ["2031-01-13 01:00", "2031-01-13 99:00"], {}, "line 3.*is not a time or date"),
        ("time", ["1", "2"], {"timezone": "Mars/Olympus"}, "unknown time zone"),
    ],
)
def test_load_invalid_time_names_line_and_cause(load, header, times, options, message):
    with pytest.raises(InputError, match=message):
        load(header, times, **options)


def test_load_numbered_half_hours_offers_them_as_time(load):
    keys = [f"2031-01-{day};{step}" for day in (13, 14) for step in range(1, 49)]
    with pytest.raises(InputError) as caught:
        load("date;slot", keys, period="day")
    assert [advice.options for advice in caught.value.advice] == [{"time": ["date", "slot"]}]


@pytest.mark.parametrize("spelling", ["%m/%d/%Y %I:%M %p", "%-m/%-d/%Y %-H:%M"])
def test_load_long_file_with_unique_times_keeps_every_time(load, spelling):
    times = pd.date_range("2031-01-13", periods=10_050, freq="h")
    assert load("time", times.strftime(spelling)).times.equals(times)


def test_load_time_of_day_beside_dates_is_not_unwrapped_at_midnight(load):
    times = pd.date_range("2031-01-13 17:00", periods=3, freq="6h")
    assert load("date;time", times.strftime("%Y-%m-%d;%H:%M")).times.tolist() == times.tolist()
