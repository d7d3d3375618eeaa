"""Checking parsed values for numbers that are not measurements: counters, constants, date parts and codes."""

import re
from typing import Any

import numpy as np
import pandas as pd

from tscbench.datasets.options import NO_COLUMN
from tscbench.datasets.readers.tabular.schema import TableSchema, normalise_name
from tscbench.datasets.readers.tabular.table import sample_rows
from tscbench.datasets.readers.tabular.time_columns import get_date_part
from tscbench.datasets.time_index import TimeIndex, Times
from tscbench.errors import Advice, InputError
from tscbench.utils.arrays import Floats, Indices
from tscbench.utils.text import format_list

_COUNTER_NAME = re.compile(
    r"(rec(ord)?|row|line|index|idx|seq(uence)?|sample|scan|obs|counter|id|#|unnamed:\d+)(id|no|nr|num|number)?|nr|num"
)
_MIN_ROW_COUNT = 10  # in fewer rows, a pattern counts only if the column's name agrees
_EDGE_COLUMN_COUNT = 10  # of a wide table, only this many columns at each end are checked
_MIN_OUTLYING_FRACTION = 0.8
_CONSTANT, _COUNTER, _DATE_PART = "stays constant", "counts by one", "repeats a part of the date"


def drop_bookkeeping_columns(
    schema: TableSchema, values: Floats, series: Indices, time_index: TimeIndex | None, positions: Indices
) -> Floats:
    """Ignore the columns of `values` that are certainly bookkeeping, and ask about those that may be.

    `series` and `positions` in `time_index` have an entry for each row. The value option overrides this.
    """
    table, columns = schema.table, schema["value"]
    if table.options.value or len(columns) < 2:
        return values
    is_wide = len(columns) > 2 * _EDGE_COLUMN_COUNT
    first_rows = np.unique(series, return_index=True)[1][series]
    local_times = None if time_index is None else time_index.local[positions]
    certain, doubtful = [], {}
    for index, column in enumerate(columns):
        name = table.names[column]
        is_named = bool(_COUNTER_NAME.fullmatch(normalise_name(name)) or get_date_part(name))
        is_at_edge = min(index, len(columns) - 1 - index) < _EDGE_COLUMN_COUNT
        if not is_at_edge or len(values) < (3 if is_named else _MIN_ROW_COUNT):
            continue
        finding = _classify_column(values[:, index], first_rows, local_times, is_named)
        is_row_number = finding == _COUNTER and values[:, index].min() in (0, 1)
        if finding and (is_named or is_row_number or finding == _DATE_PART):
            certain.append(column)
        elif finding and not (is_wide and finding == _CONSTANT):  # among many meters, one may well be idle
            doubtful[column] = finding
    measured = [column for column in columns if column not in certain]
    if len(measured) > len(doubtful) > 0:
        findings = format_list(f"{table.describe_column(c)} {finding}" for c, finding in doubtful.items())
        ignored = [*table.options.ignore, *map(table.get_option_value, doubtful)]
        raise table.make_error(
            f"{findings}, as bookkeeping does",
            Advice({"ignore": ignored}, "it was not measured"),
            Advice({"value": table.format_range(measured)}, "it was measured"),
        )
    if not certain or not measured:
        return values
    schema["value"] = measured
    schema["ignored"] += certain
    return values[:, np.isin(columns, measured)]


def _classify_column(
    values: Floats, first_rows: Indices, local_times: Times | None, is_named: bool
) -> str | None:
    """Return the kind of bookkeeping that `values` resemble. `first_rows` maps a row to its series."""
    if (values == values[first_rows]).all():
        return _CONSTANT
    if (values[:100] != np.floor(values[:100])).any():
        return None
    if local_times is not None and local_times.dtype.kind == "M" and _is_date_part(values, local_times):
        return _DATE_PART
    steps = np.diff(values)[np.diff(first_rows) == 0]
    fraction = max((steps == 1).sum(), (steps == -1).sum()) / max(len(steps), 1)  # newest first counts down
    # A logger's counter skips lost records, and restarts.
    return _COUNTER if fraction >= (0.8 if is_named else 1) else None


def _is_date_part(values: Floats, local_times: Times) -> bool:
    rows = sample_rows(len(values), 1)
    times = pd.DatetimeIndex(local_times[rows])
    names = ("year", "quarter", "month", "day", "day_of_year", "day_of_week", "hour", "minute", "second")
    parts = [getattr(times, name) for name in names]
    parts += [times.hour + 1, times.day_of_week + 1, (times.day_of_week + 1) % 7, times.isocalendar().week]
    parts += [times.as_unit("s").asi8, 10_000 * times.year + 100 * times.month + times.day]
    return any(np.array_equal(values[rows], np.asarray(part, dtype=np.float64)) for part in parts)


def check_end_points(schema: TableSchema, values: Floats) -> None:
    """Ask about a first or last time point that is an integer far outside the rest in nearly every series.

    `values` is series × time, and the table has no times that would vouch for that point.
    """
    table, options, columns = schema.table, schema.table.options, schema["value"]
    if (
        options.value
        or NO_COLUMN in options.id
        or table.is_archive_part
        or len(values) < 2
        or values.shape[1] < 5
    ):
        return
    if schema.layout == "rows":
        for end, rest in ((0, values[:, 1:]), (-1, values[:, :-1])):
            if _is_outlying(values[:, end], rest):
                raise _make_outlying_column_error(schema, columns[end], rest)
    elif table.first_line is not None and not schema.role_rows and _is_outlying(values[:, 0], values[:, 1:]):
        raise table.make_error(
            "this row is far outside the rest of each column",
            Advice({"skip_rows": table.first_line, "header": False, "layout": "columns"}, "it holds codes"),
            Advice({"value": table.format_range(columns)}, "it holds values"),
            row=0,
        )


def _is_outlying(point: Floats, rest: Floats) -> bool:
    low, high = np.fmin.reduce(rest, axis=1), np.fmax.reduce(rest, axis=1)
    is_far = (high > low) & (np.maximum(low - point, point - high) > 2 * (high - low))
    return bool((is_far & (point == np.floor(point))).mean() >= _MIN_OUTLYING_FRACTION)


def _make_outlying_column_error(schema: TableSchema, column: int, rest: Floats) -> InputError:
    table, options = schema.table, schema.table.options
    name, is_id = table.get_option_value(column), table.is_unique([column]) and not schema["id"]
    exclude: dict[str, Any] = {"id": [name]} if is_id else {"ignore": [*options.ignore, name]}
    advice = [Advice(exclude), Advice({"value": table.format_range(schema["value"])}, "it holds values")]
    if not options.interleaved_channels and (count := _infer_channel_count(rest)):
        advice.insert(0, Advice(exclude | {"interleaved_channels": count}, "channels alternate"))
    problem = "is far outside the rest of each row, as an id or a code is"
    return table.make_error(f"{table.describe_column(column)} {problem}", *advice)


def _infer_channel_count(values: Floats) -> int | None:
    """Return the smallest lag, if any, at which a row's values are far more alike than adjacent ones."""
    sample = np.nan_to_num(values[:100])
    lags = [lag for lag in range(2, min(values.shape[1] // 2, 30) + 1) if values.shape[1] % lag == 0]
    changes = {lag: np.abs(sample[:, lag:] - sample[:, :-lag]).mean() for lag in [1, *lags]}
    return next((lag for lag in lags if changes[lag] < changes[1] / 4), None)
