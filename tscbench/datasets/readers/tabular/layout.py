"""Inferring which way a table's series run: along its rows, down its columns, or one observation per row."""

import re
from collections import defaultdict

import numpy as np

from tscbench.datasets.options import NO_COLUMN
from tscbench.datasets.readers.tabular.numbers import NUMBER, TEXT
from tscbench.datasets.readers.tabular.schema import LAYOUTS, TableSchema
from tscbench.datasets.readers.tabular.table import Table
from tscbench.datasets.readers.tabular.time_columns import STEPS_PER_DAY, get_date_part
from tscbench.datasets.readers.tabular.times import CALENDAR_WORD, DATE, NUMBERED, is_date_or_time

_TIME_WORD = re.compile(
    r"(t|h|he|hr|time|timestep|step|lag|point|sec|second|min|minute|hour|day|week|month|year|att)?[-_ .=]?",
    re.I,
)


def find_numbered_runs(table: Table, columns: list[int]) -> list[list[int]]:
    """Group the columns whose names differ only in a number, such as t0 and t1. The largest comes first."""
    runs = defaultdict(list)
    for column in columns:
        name = table.names[column]
        is_dated = CALENDAR_WORD.fullmatch(name) or is_date_or_time(name)
        runs["#" if is_dated else re.sub(r"[-+]?\d[\d.,:/+TZ -]*", "#", name).lower()].append(column)
    return sorted((run for key, run in runs.items() if "#" in key and len(run) > 1), key=len, reverse=True)


def is_contiguous(table: Table, column: int) -> bool:
    """Return whether the rows with each value of `column` are adjacent."""
    return bool((np.diff(table.encode_column(column)) >= 0).all())


def list_possible_layouts(schema: TableSchema, is_id_named: bool) -> list[str]:
    table, options = schema.table, schema.table.options
    ids, times, values, labels = (schema[role] for role in ("id", "time", "value", "label"))
    is_range = any(".." in name for name in options.value)
    are_time_points_provided = len(values) > 1 and (is_range or not times)
    columns = (
        values if are_time_points_provided else [c for c in schema.unassigned if table.kinds[c] == NUMBER]
    )
    names = [table.names[column] for column in columns]
    are_names_times = (are_time_points_provided or not values) and sum(map(is_time_name, names)) >= max(
        2, len(names) / 2
    )
    has_ids = bool(ids) and (is_id_named or _holds_series_names(table, ids[0], columns))
    id_count, row_count = table.count_distinct(ids) if has_ids else 0, len(table.rows)
    if len(table.names) == 1 or schema.role_rows or (table.levels and times and not has_ids):
        return ["columns"]
    if times and id_count < row_count and not (are_names_times and labels and not has_ids):
        has_keys = (labels or schema["channel"]) and not table.is_unique(times)
        layouts = _choose_direction(
            schema, names, are_names_times, "long" if has_ids or has_keys else "columns"
        )
        is_id_a_series = (
            has_ids
            and not (options.id or values)
            and table.kinds[ids[0]] == NUMBER
            and table.is_unique(times)
        )
        return ["columns", *layouts] if is_id_a_series and not is_contiguous(table, ids[0]) else layouts
    if not has_ids or are_names_times or not table.has_header:
        if has_ids or labels or options.label or are_names_times:
            return ["rows"]
        has_key_blocks = (
            table.has_header and 2 * table.count_distinct([0]) < row_count and is_contiguous(table, 0)
        )
        return [*LAYOUTS] if TEXT in table.kinds[schema.unassigned] or has_key_blocks else ["rows", "columns"]
    is_long = values or options.time == [NO_COLUMN] or (2 * id_count < row_count and not schema["channel"])
    if id_count < row_count and is_long and not is_range:
        return ["long"]
    return ["rows"] if labels or not times else ["rows", "columns"]


def is_time_name(name: str) -> bool:
    """Return whether `name` denotes a time, as t0, 17, hour_3, 2h and 2026-01-31 do and sensor_3 does not."""
    parts = NUMBERED.fullmatch(name)
    is_counted = parts and _TIME_WORD.fullmatch(parts[1]) and _TIME_WORD.fullmatch(parts[3].strip())
    return bool(is_counted or is_date_or_time(name) or CALENDAR_WORD.fullmatch(name))


def _holds_series_names(table: Table, column: int, value_columns: list[int]) -> bool:
    """Return whether a `column` of distinct texts names series rather than times."""
    runs = find_numbered_runs(table, value_columns)
    is_numbered = not table.has_header or any(3 * len(run) >= 2 * len(value_columns) for run in runs)
    is_time = table.names[column] and _TIME_WORD.fullmatch(table.names[column])
    return is_numbered and table.kinds[column] == TEXT and not is_time


def _choose_direction(
    schema: TableSchema, names: list[str], are_names_times: bool, vertical: str
) -> list[str]:
    """Decide whether time runs down the time column, in the `vertical` layout, or along the header."""
    table, times = schema.table, schema["time"]
    texts = [text.replace("00:00:00", "") for text in table.sample_column(times[-1])]
    are_days = (
        all(DATE.match(text) and ":" not in text for text in texts)
        or get_date_part(table.names[times[-1]]) == "day"
    )
    fills_a_day = are_days and len(names) in STEPS_PER_DAY and all(map(NUMBERED.fullmatch, names))
    if not are_names_times:
        fills_a_month = len(times) > 1 and len(names) == 31 and all(map(NUMBERED.fullmatch, names))
        return ["rows", vertical] if fills_a_day or fills_a_month else [vertical]
    # T1 is a thermometer as often as a time, and 17 a meter.
    are_terse = all(re.fullmatch(r"[A-Za-z]?_?\d+", name) for name in names)
    are_numbers = all(map(str.isdecimal, names))
    if are_numbers and sorted(names, key=int) != names:
        return [vertical]
    if (
        not are_terse
        or re.fullmatch("[th]_?0+", names[0])
        or (vertical == "long" if are_numbers else fills_a_day)
    ):
        return ["rows"]
    is_vertical = (
        table.has_time_index or table.options.period or (are_numbers and table.kinds[times[0]] == NUMBER)
    )
    return [vertical] if is_vertical and not fills_a_day else ["rows", vertical]
