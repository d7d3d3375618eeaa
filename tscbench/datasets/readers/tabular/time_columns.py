"""One time from several columns: a date and an hour, or a year, a month and a day."""

import re

import numpy as np
import pandas as pd

from tscbench.datasets.readers.tabular.numbers import TEXT
from tscbench.datasets.readers.tabular.schema import TableSchema, normalise_name
from tscbench.datasets.readers.tabular.table import Table
from tscbench.datasets.readers.tabular.times import CALENDAR_WORD, DATE, TIME_OF_DAY, to_durations
from tscbench.datasets.time_index import DAY, TimeIndex, Times
from tscbench.utils.arrays import Floats, Indices

STEPS_PER_DAY = (24, 48, 96, 144, 288, 1440)
# From the largest part to the smallest: each one's names, and its highest value.
_DATE_PARTS = {
    "year": ("year|yyyy|yr|yy|jahr|a[nñ]i?o|ann[eé]e", 2999),
    "quarter": ("quarter|qtr", 4),
    "month": ("month|mm|mo|mon|monat|mes|mois", 12),
    "week": ("week|wk", 53),
    "dayofyear": ("doy|dayofyear|yday|jday|julianday", 366),
    "day": ("day|dd|dy|tag|d[ií]a|jour", 31),
    "hour": (r"\w*hour(ending|beginning)?|hh|hr|he|stunde|hora|heure", 24),
    "minute": ("minute|min|mn", 59),
    "second": ("second|sec|ss", 60),
}


def get_date_part(name: str) -> str | None:
    """Return the part of a date, such as "month", that a column's `name` denotes."""
    name = normalise_name(name)
    return next((part for part, (pattern, _) in _DATE_PARTS.items() if re.fullmatch(pattern, name)), None)


def infer_time_columns(schema: TableSchema) -> list[int]:
    """Return the columns that together give each row's time, if their names or content show several."""
    table = schema.table
    samples = {c: table.sample_column(c) for c in schema.unassigned[:20] if c not in schema.group_columns}
    by_name, parts = {normalise_name(table.names[c]): c for c in samples}, _find_date_parts(table, samples)
    time_of_day = [parts[part] for part in ("hour", "minute", "second") if part in parts and "hour" in parts]
    if "date" in by_name:
        dates = [by_name["date"]]
        time_of_day = time_of_day or [by_name[name] for name in ("time", "hour") if name in by_name][:1]
    else:
        dates = [column for column, texts in samples.items() if all(map(DATE.match, texts))][:1]
    if not dates and "year" in parts:
        combinations = (["month", "day"], ["dayofyear"], ["month"], ["week"], ["quarter"])
        dates = next(([parts[p] for p in ["year", *c]] for c in combinations if parts.keys() >= {*c}), [])
    if not dates or any(re.search(r"[ T]\d\d?:", text.replace("00:00", "")) for text in samples[dates[0]]):
        return []  # no date, or one with its own time of day
    time_text_columns = [
        column
        for column in (dates[-1] + 1, dates[0] - 1, by_name.get("time"))
        if column in samples and all(map(TIME_OF_DAY.match, samples[column]))
    ]
    time_of_day = time_text_columns[:1] or time_of_day
    # Beside a column of unique dates, a number called hour or time is more likely a measurement.
    if time_of_day and (table.kinds[time_of_day[0]] == TEXT or len(dates) > 1 or not table.is_unique(dates)):
        return dates + time_of_day
    return dates if len(dates) > 1 else []


def _find_date_parts(table: Table, samples: dict[int, list[str]]) -> dict[str, int]:
    """Return the column of each part of a date whose name and values both fit."""
    parts: dict[str, int] = {}
    for column, texts in samples.items():
        part = get_date_part(table.names[column])
        part = "minute" if part == "month" and "hour" in parts else part  # as in YY MM DD hh mm
        is_month_name = part == "month" and all(map(CALENDAR_WORD.fullmatch, texts))
        if part and (is_month_name or all(x.isdecimal() and int(x) <= _DATE_PARTS[part][1] for x in texts)):
            parts.setdefault(part, column)
    return parts


def parse_time_columns(schema: TableSchema, rows: Indices) -> tuple[TimeIndex, Indices]:
    """Return the times in the time columns, and the index in them of each of `rows`."""
    table, columns = schema.table, schema["time"]
    has_zone = len(columns) == 2 and re.match(r"[\d:.]+ ?([+Z]|[A-Z]{3})", table.sample_column(columns[1])[0])
    if len(columns) == 1 or table.options.time_format or has_zone:
        return table.parse_times(rows, columns, mostly_unique=schema.layout == "columns")
    parsed = [table.parse_times(rows, [column], is_part=True) for column in columns]
    if all(time_index.has_dates for time_index, _ in parsed):  # a date beside a whole timestamp
        return parsed[-1]
    names = [get_date_part(table.names[column]) or "" for column in columns]
    ranks = [[*_DATE_PARTS].index(name) for name in names] if len({*names} - {""}) == len(names) else None
    order = np.argsort(ranks or [not time_index.has_dates for time_index, _ in parsed], kind="stable")
    parts, names = [parsed[n][0].local[parsed[n][1]] for n in order], [names[n] for n in order]
    times, used_count = parts[0], 1
    if times.dtype.kind == parts[1].dtype.kind == "f" and 1000 <= times.min() <= times.max() < 3000:
        times, used_count = _assemble_dates(parts, names)
        if (is_invalid := np.isnat(times)).any():
            texts = table.get_text(rows[is_invalid][:1], columns).to_pylist()
            raise table.make_error(f"{' '.join(texts)} is not a date", row=rows[is_invalid][0])
    since_midnight = _assemble_times_of_day(parts[used_count:], names[used_count:])
    if times.dtype.kind != "M" or since_midnight is None:  # only the order is known
        times = pd.Series(times).groupby(parts).ngroup().to_numpy(np.float64)
    else:
        is_interval_end = table.options.period and since_midnight.max() == DAY
        times = times + (since_midnight - since_midnight.min() if is_interval_end else since_midnight)
    codes, distinct = pd.factorize(times)
    return TimeIndex(distinct), codes


def _assemble_dates(parts: list[Floats], names: list[str]) -> tuple[Times, int]:
    """Make dates from years and the parts that follow. Also return the number of parts that were used."""
    years, second = parts[0].astype(np.int64), parts[1].astype(np.int64)
    january = (years - 1970).astype("M8[Y]")
    if names[1] == "week":  # ISO week 1 contains 4 January
        monday = np.busday_offset(january + 3 * DAY, 0, roll="backward", weekmask="Mon")
        return (monday + (second - 1) * 7 * DAY).astype("M8[us]"), 2
    if names[1] in ("dayofyear", "day") or (second.max() > 12 and names[1] != "month"):
        return (january + (second - 1) * DAY).astype("M8[us]"), 2
    has_days = len(parts) > 2 and parts[2].dtype.kind == "f" and names[2] != "hour"
    fields = {
        "year": years,
        "month": 3 * second - 2 if names[1] == "quarter" else second,
        "day": parts[2] if has_days else 1,
    }
    return pd.to_datetime(pd.DataFrame(fields), errors="coerce").to_numpy("M8[us]"), 3 if has_days else 2


def _assemble_times_of_day(parts: list[Times], names: list[str]) -> Times | None:
    """Return the time since midnight, from clock times, hours and minutes, HHMM or numbered steps."""
    if not parts:
        return np.zeros(1, "m8[us]")
    first = parts[0]
    if first.dtype.kind != "f":
        return first if first.dtype.kind == "m" and len(parts) == 1 else None
    if len(parts) > 1:
        if len(parts) > 3 or first.max() > 24 or any(part.dtype.kind != "f" for part in parts):
            return None
        return to_durations(np.dot([3600, 60, 1][: len(parts)], parts))
    if np.ptp(first) + 1 in STEPS_PER_DAY and first.min() <= 1:
        return to_durations((first - first.min()) * 86_400 / (np.ptp(first) + 1))
    if first.max() <= 24 and (names[0] == "hour" or first.max() >= 23):
        return to_durations(3600 * first)
    is_hhmm = 1000 <= first.max() <= 2400 and (first % 100 < 60).all()
    return to_durations(first // 100 * 3600 + first % 100 * 60) if is_hhmm else None
