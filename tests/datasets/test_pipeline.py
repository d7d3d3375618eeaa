"""Alignment, interpolation, resampling, segmentation and differencing."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tscbench.datasets.loading import load_dataset, load_like
from tscbench.datasets.options import Preprocess
from tscbench.datasets.preprocessing.segmentation import cut_segments
from tscbench.datasets.sources import DatasetEntry, find_sources
from tscbench.errors import InputError

FILL = {"missing": "interpolate"}


def make_meter(start, count, step="h", zone=None):
    """Return a table whose value is the local hour of the day."""
    times = pd.date_range(start, periods=count, freq=step, tz=zone)
    return pd.DataFrame({"kwh": times.hour + times.minute / 60}, index=times)


def make_long_table(**series):
    rows = [(name, time, value) for name, values in series.items() for time, value in values.items()]
    return pd.DataFrame(rows, columns=["id", "time", "value"])


def test_load_partial_listings_share_one_time_index():
    days = pd.bdate_range("2031-03-03", periods=10)
    prices = pd.Series(np.arange(10.0), days)
    table = make_long_table(a=prices, b=prices[7:], c=prices[6:], d=prices[5:9])
    with pytest.raises(InputError, match=r"series 'b': a missing value at time point 1 \(2031-03-03\)"):
        load_dataset(table, length="pad")
    dataset = load_dataset(table, **FILL)
    assert dataset.times.tolist() == days.tolist()
    assert dataset.X[3, 0].tolist() == [5] * 6 + [6, 7, 8, 8]
    (note,) = dataset.notes  # and none on the weekend
    assert note.startswith("Interpolated 19 missing values in 3 series")
    assert load_dataset(table, sparse="drop").ids.tolist() == ["a"]


def test_load_interpolates_by_time():
    table = pd.DataFrame([[0, 1, None, 24, 48]], index=["g"], columns=["0h", "1h", "2h", "24h", "48h"])
    assert load_dataset(table, **FILL).X.tolist() == [[[0, 1, 2, 24, 48]]]


@pytest.mark.parametrize("times", [np.arange(5) / 10, pd.date_range("2031-01-31", periods=5, freq="ME")])
def test_load_regular_times_interpolate_by_position(times):
    table = pd.DataFrame({"time": times, "a": [0.1, None, None, 0.8, 0.3]})
    assert (
        load_dataset(table, **FILL).X[0, 0].tolist()
        == np.interp(range(5), [0, 3, 4], [0.1, 0.8, 0.3]).tolist()
    )


def test_load_irregular_times_need_resample():
    def make_line(minutes, late):
        return pd.Series(
            minutes, pd.Timestamp("2031-05-01 10:00") + pd.to_timedelta(np.array(minutes) * 60 + late, "s")
        )

    table = make_long_table(
        a=make_line([0, 10, 20, 30], 1), b=make_line([0, 1, 2, 30], 2), c=make_line([0, 28, 29, 30], 3)
    )
    with pytest.raises(InputError, match="resample: 1min, missing: interpolate"):
        load_dataset(table)
    np.testing.assert_allclose(load_dataset(table, resample="1min", **FILL).X[:, 0], [np.arange(31)] * 3)
    jittered = make_long_table(
        a=make_line([0, 10, 20, 30], 1), b=make_line([0, 10, 20, 30], 2), c=make_line([0, 10, 20, 30], 3)
    )
    assert load_dataset(jittered).shape == (3, 1, 4)


def test_load_shared_outage_is_noted_or_missing():
    table = make_meter("2031-05-01", 24).drop(pd.date_range("2031-05-01 04:00", periods=16, freq="h"))
    assert "2031-05-01 04:00 to 2031-05-01 19:00" in load_dataset(table).notes[0]
    for options in ({"resample": "1h"}, {"period": "day"}):
        with pytest.raises(InputError, match=r"2031-05-01 04:00.*missing: interpolate"):
            load_dataset(table, **options)
        np.testing.assert_allclose(load_dataset(table, **options, **FILL).X, [[np.arange(24)]])


@given(
    st.lists(st.integers(0, 6000), min_size=2, max_size=30, unique=True),
    st.sampled_from(["10min", "1h", "1D"]),
)
def test_resample_matches_pandas(minutes, step):
    series = pd.Series(
        np.sin([*minutes, 9000]), pd.Timestamp("2031-05-01") + pd.to_timedelta([*minutes, 9000], "min")
    )
    expected = series.resample(step).mean().interpolate()
    dataset = load_dataset(series, resample=step, **FILL)
    np.testing.assert_allclose(dataset.X[0, 0], expected, atol=1e-12)
    assert dataset.times.tolist() == expected.index.tolist()


@pytest.mark.parametrize("start", ["2031-03-28 09:00", "2031-10-24 09:00"])
@pytest.mark.parametrize("has_offsets", [True, False])
def test_period_day_follows_local_time_through_clock_changes(tmp_path, start, has_offsets):
    table = make_meter(start, 200, "30min", "Europe/Berlin")
    (table if has_offsets else table.tz_localize(None)).to_csv(tmp_path / "meter.csv")
    dataset = load_dataset(
        tmp_path / "meter.csv", period="day", timezone=None if has_offsets else "Europe/Berlin"
    )
    days = pd.date_range(start[:10], periods=5).strftime("%Y-%m-%d").tolist()
    np.testing.assert_allclose(dataset.X[:, 0], [np.arange(48) / 2] * 3)
    assert dataset.ids.tolist() == days[1:4]
    assert dataset.times[3] == pd.Timedelta("90min")
    assert f"Left out 2 incomplete days: {days[0]} and {days[4]}." in dataset.notes


def test_load_repeated_hour_needs_offsets_or_an_option():
    table = make_meter("2031-10-26", 6, zone="Europe/Berlin")
    assert load_dataset(table).times.tolist() == table.index.tolist()
    assert load_dataset(table, resample="1h").X.tolist() == [[[0, 1, 2, 2, 3, 4]]]
    local = table.tz_localize(None).assign(kwh=range(6))
    with pytest.raises(InputError, match=r"(?s)clock change.*timezone: Europe/Berlin.*duplicates: mean"):
        load_dataset(local)
    kept = [load_dataset(local, duplicates=how).X[0, 0, 2] for how in ("mean", "first", "last")]
    assert kept == [2.5, 2, 3]


def test_period_keeps_recordings_and_drops_or_fills_incomplete_days():
    a, b = make_meter("2031-01-06", 48)["kwh"], make_meter("2031-01-07", 48)["kwh"]
    table = make_long_table(a=a.drop(a.index[5]), b=b).assign(label=lambda table: table["id"].str.upper())
    dataset = load_dataset(table, period="day")
    assert dataset.ids.tolist() == ["a 2031-01-07", "b 2031-01-07", "b 2031-01-08"]
    assert dataset.recordings.tolist() == list("abb")
    assert dataset.y.tolist() == list("ABB")
    assert dataset.starts.day.tolist() == [7, 7, 8]
    assert dataset.notes[0].startswith("Left out 1 incomplete day: a 2031-01-06;")
    filled = load_dataset(table, period="day", **FILL)
    np.testing.assert_allclose(filled.X[:, 0], [np.arange(24)] * 4)
    assert filled.notes == ("Interpolated 1 missing value.",)


@pytest.mark.parametrize(
    ("step", "count", "options", "shape", "first"),
    [
        ("D", 40, {"period": "week"}, (5, 1, 7), "2031-01-06"),
        ("B", 40, {"period": "week"}, (7, 1, 5), "2031-01-06"),
        ("D", 95, {"period": "month"}, (3, 1, 28), "2031-01"),
        ("D", 95, {"period": "month", "length": "pad"}, (3, 1, 31), "2031-01"),
        ("ME", 40, {"period": "year"}, (3, 1, 12), "2031"),
        ("D", 800, {"period": "year", "resample": "1mo"}, (2, 1, 12), "2031"),
        ("W-WED", 120, {"period": "year"}, (2, 1, 52), "2031"),
        ("15min", 200, {"period": "day", "resample": "1h"}, (2, 1, 24), "2031-01-01"),
        ("bh", 24, {"period": "day"}, (3, 1, 8), "2031-01-01"),
    ],
)
def test_period_and_resample_give_expected_shape(step, count, options, shape, first):
    dataset = load_dataset(make_meter("2031-01-01", count, step), **options)
    assert dataset.shape == shape
    assert dataset.ids[0] == first
    assert len(dataset.times) == shape[2]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (
            make_long_table(
                a=make_meter("2031-01-01", 48)["kwh"], b=make_meter("2031-01-01", 96, "30min")["kwh"]
            ),
            {"period": "day"},
            "resample: 1h",
        ),
        (make_meter("2031-01-01", 9, "D"), {"period": "day"}, "under 2 time points"),
        (make_long_table(a={0: 1, 1: 2}), {"period": "day"}, "needs dates"),
        (make_long_table(a={0: 1, 1: 2}), {"resample": "1h"}, "set resample: 1 "),
        (make_meter("2031-01-01", 9), {"resample": "5m"}, "such as 30s, 15min"),
        (make_meter("2031-01-01", 900), {"resample": "1ms"}, "the step is too short; set resample: 1h"),
    ],
)
def test_time_option_unsuited_to_times_raises(table, options, message):
    with pytest.raises(InputError, match=message):
        load_dataset(table, **options)


def test_grid_entry_overrides_preprocess(tmp_path):
    make_meter("2031-01-06", 24 * 7).to_csv(tmp_path / "meter.csv")
    for entry, length in (({}, 168), ({"period": "day"}, 24)):
        (source,) = find_sources(DatasetEntry(path="meter.csv", **entry), tmp_path, 0)
        assert source.load(Preprocess(period="week")).shape[2] == length


def test_cut_segments_aligns_with_reference_times():
    normal = load_dataset(make_meter("2031-03-01", 72, zone="Europe/Berlin"))
    tested = load_dataset(make_meter("2031-03-28 09:00", 100, zone="Europe/Berlin"))
    segments = cut_segments(tested, 24, like=normal)
    np.testing.assert_allclose(segments.X[:, 0], [np.arange(24)] * 3)
    assert segments.ids.tolist() == ["2031-03-29", "2031-03-30", "2031-03-31"]
    assert "Left out 2 incomplete segments: 2031-03-28 and 2031-04-01." in segments.notes
    assert cut_segments(tested, 8, like=normal).ids[0] == "2031-03-28 16:00"


def test_cut_segments_aligns_jittered_times():
    normal, tested = make_meter("2031-01-01", 48), make_meter("2031-01-10 09:00", 63)
    for table in (normal, tested):
        table.index += pd.to_timedelta(np.arange(len(table)) % 3, "s")
    segments = cut_segments(load_dataset(tested), 24, like=load_dataset(normal))
    assert segments.X[:, 0].tolist() == [list(range(24))] * 2


def test_cut_segments_skips_closed_make_meter():
    normal, tested = (
        load_dataset(make_meter("2031-01-06", 80, "bh")),
        load_dataset(make_meter("2031-02-05 13:00", 60, "bh")),
    )
    assert cut_segments(tested, 8, like=normal).X[:, 0].tolist() == [list(range(9, 17))] * 7


def test_cut_segments_complete_recording_has_no_notes():
    notes = cut_segments(load_dataset(make_meter("2030-02-20", 9 * 24)), 36).notes
    assert notes == ()


def test_cut_segments_trading_days_are_named_by_date():
    prices = load_dataset(make_meter("2031-01-06", 21, "B").drop(pd.Timestamp("2031-01-08")))
    assert cut_segments(prices, 10).ids.tolist() == ["kwh 2031-01-06", "kwh 2031-01-21"]


def test_cut_segments_without_dates_counts_points():
    plain = load_dataset(pd.DataFrame({"a": np.sin(np.arange(10))}))
    assert cut_segments(plain, 4).ids.tolist() == ["a:1-4", "a:5-8"]
    assert cut_segments(plain, 4, like=plain).ids.tolist() == ["a:1-4", "a:5-8", "a:7-10"]
    normal, late = (
        load_dataset(make_long_table(a={t: t % 4 for t in times})) for times in (range(8), range(9, 20))
    )
    assert cut_segments(late, 4, like=normal).X[:, 0].tolist() == [[0, 1, 2, 3]] * 2


def test_load_like_matches_reference_times():
    reference = load_dataset(make_meter("2031-01-01 02:00", 6))
    assert load_like(reference, make_meter("2031-01-01", 12)).X.tolist() == reference.X.tolist()
    assert load_like(reference, make_meter("2031-01-01 03:00", 4), **FILL).X.tolist() == [
        [[3, 3, 4, 5, 6, 6]]
    ]
    assert load_like(reference, make_meter("2031-05-01", 6)).X.tolist() == [[[0, 1, 2, 3, 4, 5]]]
    assert load_like(reference, make_meter("2031-05-01", 4), length="pad").X.tolist() == [
        [[0, 1, 2, 3, 3, 3]]
    ]
    for table, message in (
        (make_meter("2031-05-01", 4), "length: pad"),
        (make_meter("2031-01-01", 6, "D"), "resample: 1h"),
    ):
        with pytest.raises(InputError, match=message):
            load_like(reference, table)


def test_load_like_matches_channels_by_name():
    table = make_long_table(a={0: 1, 1: 2}).rename(columns={"value": "x"}).assign(y=[5, 6])
    reference = load_dataset(table)
    assert load_like(reference, table[["id", "time", "y", "x"]]).X.tolist() == reference.X.tolist()
    with pytest.raises(InputError, match="the channels are x, z"):
        load_like(reference, table.rename(columns={"y": "z"}))
    swapped = load_dataset(table[["id", "time", "y", "x"]])
    assert cut_segments(swapped, 2, like=reference).X.tolist() == reference.X.tolist()


@pytest.mark.parametrize("zone", ["UTC", None])
def test_period_missing_sunday_hour_is_not_a_clock_change(zone):
    table = make_meter("2031-03-29", 72, zone=zone)
    dataset = load_dataset(table.drop(table.index[26]), period="day")
    assert dataset.ids.tolist() == ["2031-03-29", "2031-03-31"]
    assert "the first missing value is at 2031-03-30 02:00" in dataset.notes[0]


@pytest.mark.parametrize("order", [1, -1])
def test_timezone_tells_repeated_hours_apart(order):
    table = make_meter("2031-10-26", 6, zone="Europe/Berlin").assign(kwh=np.arange(6) / 2)
    dataset = load_dataset(table.tz_localize(None)[::order], timezone="Europe/Berlin")
    assert dataset.times.tolist() == table.index.tolist()
    assert dataset.X[0, 0].tolist() == table["kwh"].tolist()


def test_timezone_converts_utc_to_local_days():
    table = make_meter("2031-01-06", 48, zone="America/Denver").tz_convert("UTC")
    assert load_dataset(table, period="day", timezone="America/Denver").X[:, 0].tolist() == [[*range(24)]] * 2


def test_timezone_nonexistent_local_time_raises():
    with pytest.raises(InputError, match="2031-03-30 02:00 does not exist in Europe/Berlin"):
        load_dataset(make_meter("2031-03-30", 6), timezone="Europe/Berlin")


def test_resample_stray_date_raises_with_its_row():
    table = make_meter("2031-01-01", 96, "15min").rename(
        index={pd.Timestamp("2031-01-01 01:00"): pd.Timestamp(0)}
    )
    with pytest.raises(InputError, match="because 1970-01-01 is far from the other times"):
        load_dataset(table, resample="1min", **FILL)


def test_difference_recovers_the_increments_of_a_running_total():
    increments = np.random.default_rng(0).random(72)
    totals = pd.Series(6000 + np.cumsum(np.r_[0, increments[:-1]]), make_meter("2031-01-06", 72).index)
    np.testing.assert_allclose(load_dataset(totals, difference=True).X[0, 0], increments[:-1], atol=1e-9)
    days = load_dataset(totals, period="day", difference=True)
    np.testing.assert_allclose(days.X.ravel(), np.r_[increments[:-1], increments[-2]], atol=1e-9)
    reference = load_dataset(totals, difference=True)
    assert load_like(reference, totals, difference=True).digest == reference.digest


def test_period_groups_default_to_recordings():
    table = make_long_table(a=make_meter("2031-01-06", 48)["kwh"], b=make_meter("2031-01-06", 24)["kwh"])
    assert load_dataset(table, period="day").groups.tolist() == list("aab")
    assert load_dataset(table, period="day", group="none").groups is None
    assert load_dataset(table.assign(site="s"), period="day", group="site").groups.tolist() == list("sss")
