"""A random dataset in a random layout and spelling reads back equal, at once or by following the advice."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tscbench.datasets.loading import load_dataset
from tscbench.errors import InputError

# Each has the names of its columns, and their strftime formats.
TIME_SPELLINGS = [
    {"time": "%Y-%m-%d %H:%M:%S"},
    {"Zeitpunkt": "%d.%m.%Y %H:%M"},
    {"stamp": "%m/%d/%y %I:%M %p"},
    {"Timestamp": "%Y-%m-%dT%H:%M:%S-05:00"},
    {"when": "%d %b %Y %H:%M GMT+0100"},
    {"datetime": "%Y%m%d%H%M"},
    {"Date": "%d/%m/%Y", "Time": "%H:%M"},
    {"Day": "%Y-%m-%d", "Start": "%H:%M:%S"},
    {"Year": "%Y", "Month": "%-m", "Day": "%-d", "Hour": "%-H"},
]


@st.composite
def draw_table(draw):
    """Return a table, and the values, ids and local times that it holds."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    layout = draw(st.sampled_from(["rows", "columns", "long"]))
    count, length = draw(st.integers(2, 5)), draw(st.integers(3, 30))
    channels = ["flow", "level"][: draw(st.integers(1, 2)) if layout == "long" else 1]
    scale = draw(st.sampled_from([1, 30, 3000]))
    X = (scale * random.normal(0, 1, (count, len(channels), length))).round(draw(st.sampled_from([1, 2, 3])))
    id_pattern = draw(st.sampled_from(["pump {}", "Zürich-{}", "{}07"]))
    ids = [id_pattern.format(n + 1) for n in range(count)]
    start = pd.Timestamp("2029-01-01") + pd.Timedelta(hours=draw(st.integers(0, 20_000)))
    times = pd.date_range(start, periods=length, freq=draw(st.sampled_from(["h", "6h", "D"])))
    spelling = draw(st.sampled_from(TIME_SPELLINGS[:6] if layout == "rows" else TIME_SPELLINGS))
    keys = pd.DataFrame({name: times.strftime(time_format) for name, time_format in spelling.items()})
    id_name = draw(st.sampled_from(["id", "Sensor"]))
    if layout == "rows":
        table = pd.DataFrame(X[:, 0], pd.Index(ids, name=id_name), keys.iloc[:, 0]).reset_index()
        return table, X, ids, times
    if layout == "columns":
        table = keys.join(pd.DataFrame(X[:, 0].T, columns=ids))
    else:
        parts = (
            keys.assign(**{id_name: name}, **dict(zip(channels, x, strict=True)))
            for name, x in zip(ids, X, strict=True)
        )
        table = pd.concat(parts, ignore_index=True)
    if draw(st.booleans()):
        table.insert(len(spelling), "RECORD", np.arange(len(table)) + 310)
    if draw(st.booleans()):
        table["remark"] = "ok"
    return (table[::-1] if layout == "columns" and draw(st.booleans()) else table), X, ids, times


@pytest.mark.slow
@settings(max_examples=60)
@given(
    drawn=draw_table(),
    marks=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|."]),
    title=st.sampled_from(["", "Export of plant 7\n\n", "# logger v2\n"]),
    quoting=st.sampled_from([0, 1]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_load_random_table_round_trips(tmp_path_factory, drawn, marks, title, quoting, line_end, encoding):
    table, X, ids, times = drawn
    path = tmp_path_factory.getbasetemp() / "random.csv"
    text = title + table.to_csv(sep=marks[0], decimal=marks[1], index=False, quoting=quoting)
    path.write_bytes(text.replace("\n", line_end).encode(encoding))
    try:
        readings = [load_dataset(path)]
    except InputError as error:
        readings = [load_dataset(path, **advice.options) for advice in error.advice]
    matches = [d for d in readings if d.X.tolist() == X.tolist() and d.series_names.tolist() == ids]
    assert matches, text
    # Dates that can be read in two ways, in the same order, are said to be so.
    assert any(
        d.times.tz_localize(None).tolist() == times.tolist() or "the day_first option" in d.parse_summary
        for d in matches
    ), text
