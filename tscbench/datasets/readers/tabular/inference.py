"""Inferring a table's schema. Where two readings fit, an error offers the options for each."""

import math
import re
from itertools import takewhile

import numpy as np

from tscbench.datasets.options import NO_COLUMN
from tscbench.datasets.readers.tabular.layout import (
    find_numbered_runs,
    is_contiguous,
    is_time_name,
    list_possible_layouts,
)
from tscbench.datasets.readers.tabular.numbers import BLANK, NUMBER, TEXT, classify_fields, match_fields
from tscbench.datasets.readers.tabular.schema import (
    DEFAULT_NAMES,
    LAYOUTS,
    TOTAL,
    TableSchema,
    assign_default_roles,
    assign_provided_roles,
    get_row_role,
    normalise_name,
)
from tscbench.datasets.readers.tabular.table import INTEGER, Table
from tscbench.datasets.readers.tabular.time_columns import STEPS_PER_DAY, infer_time_columns
from tscbench.datasets.readers.tabular.times import is_date_or_time, parse_header_times
from tscbench.errors import Advice, InputError
from tscbench.utils.text import format_list

_STATISTIC = re.compile(r"min(imum)?|max(imum)?|median|avg|std|sd", re.I)


def infer_schema(table: Table) -> TableSchema:
    """Give every column a role: by the options, then by its name, then by its content and the layout."""
    options = table.options
    if NUMBER not in table.kinds:
        example = table.sample_column(len(table.names) - 1)[0][:40]
        remedy = "check the delimiter option, and that fields hold no units"
        raise table.make_error(f"{example!r} is not a number, nor is any field around it; {remedy}", row=0)
    schema = assign_provided_roles(table, _find_role_rows(table))
    if not options.time:
        schema["time"] = infer_time_columns(schema)
    assign_default_roles(schema)
    _check_names_against_content(schema)
    is_id_named = bool(schema["id"])
    layout = options.layout or (
        "long" if options.series_per_file else "rows" if options.interleaved_channels else None
    )
    if not schema.role_rows:
        _infer_unnamed_roles(schema, layout)
    layouts = [layout] if layout else list_possible_layouts(schema, is_id_named)
    if len(layouts) > 1:
        problem = f"the series could run either way in {len(table.rows)} rows × {len(table.names)} columns"
        raise table.make_error(problem, *(Advice({"layout": name}, LAYOUTS[name]) for name in layouts))
    schema.layout = layouts[0]
    {"rows": _complete_rows, "columns": _complete_columns, "long": _complete_long}[schema.layout](schema)
    if not schema["value"]:
        raise table.make_error("no column is left for the values; check the delimiter option")
    schema["ignored"] += schema.unassigned
    return schema


def _find_role_rows(table: Table) -> dict[str, int]:
    """Find the first or last rows whose first field says that they hold the columns' labels or groups."""
    options, rows = table.options, np.unique(np.r_[table.rows[:2], table.rows[-2:]])
    if len(rows) < 2 or not table.has_header or options.layout not in (None, "columns"):
        return {}
    roles = [get_row_role(text, options) for text in table.get_text(rows, [0]).to_pylist()]
    role_rows = {
        role: int(row)
        for role, row in zip(roles, rows, strict=True)
        if role and role != get_row_role(table.names[0], options)
    }
    return role_rows if role_rows and table.is_unique([0]) else {}


def _check_names_against_content(schema: TableSchema) -> None:
    """Take dates as times under any name, and measurements as series, such as the shares T and Target."""
    table, options, times = schema.table, schema.table.options, schema["time"]
    dates = _find_date_column(schema)
    if not options.time and len(times) == 1 and table.kinds[times[0]] == NUMBER:
        fractions = _sample_fractions(table, times[0])
        is_doubtful = times[0] > 0 and normalise_name(table.names[times[0]]) in DEFAULT_NAMES["time"][1]
        is_measured = (
            is_doubtful and not schema["id"] and sorted(fractions) not in (fractions, fractions[::-1])
        )
        if is_measured or table.is_unique(dates):
            schema["time"] = []
    if not schema["time"] and not options.time:
        schema["time"] = dates
    for role in ("label", "id", "channel"):
        is_measured = bool(
            schema[role] and not getattr(options, role) and _sample_fractions(table, schema[role][0])
        )
        if is_measured and table.is_unique(schema["time"]):
            schema[role] = []


def _find_date_column(schema: TableSchema) -> list[int]:
    """Return a leading column of dates or times of day, unless it merely describes each row's series."""
    table = schema.table
    for column in schema.unassigned[:4]:
        texts = [
            x for x in table.sample_column(column) if get_row_role(x, table.options) not in schema.role_rows
        ]
        if (column == 0 and table.has_time_index) or all(map(is_date_or_time, texts)):
            return [column]
        if is_time_name(table.names[-1]) or (table.kinds[column] == TEXT and table.is_unique([column])):
            break
    return []


def _sample_fractions(table: Table, column: int) -> list[float]:
    """Return a sample of the column's non-integer numbers, if most of its fields are distinct ones."""
    texts = table.sample_column(column)
    numbers = [float(text.replace(",", ".")) for text in texts if re.fullmatch(r"-?\d+[.,]\d*[1-9]\d*", text)]
    return numbers if 2 * len(set(numbers)) > len(texts) else []


def _infer_unnamed_roles(schema: TableSchema, layout: str | None) -> None:
    """Give a role to a first or last column whose content shows one, or ask where it only suggests one."""
    table, options, unassigned = schema.table, schema.table.options, schema.unassigned
    may_be_label = not schema["label"] and not options.label
    may_be_id = not (schema["id"] or options.id or options.series_per_file or layout == "columns")
    if 0 in unassigned and table.has_header and not table.names[0]:  # the index that pandas and R write
        schema["id" if may_be_id and not schema["time"] else "ignored"] += [0]
    elif not unassigned or schema["time"] or layout in ("columns", "long"):
        return
    elif (
        may_be_label
        and table.may_start_with_labels
        and not table.has_header
        and 0 in unassigned
        and _starts_with_labels(table)
    ):
        schema["label"] = [0]
    elif may_be_id and table.kinds[unassigned[0]] == TEXT and table.is_unique(unassigned[:1]):
        schema["id"] = unassigned[:1]
    elif may_be_label and not table.has_header and TEXT in table.kinds[[unassigned[0], unassigned[-1]]]:
        schema["label"] = unassigned[:1] if table.kinds[unassigned[0]] == TEXT else unassigned[-1:]
    elif may_be_label and len(unassigned) > 2:
        for column, neighbour in (unassigned[:2], unassigned[:-3:-1]):
            if not re.search(r"[^\d.]", table.names[column]) and table.is_integer(column):
                count = table.count_distinct([column])  # classes are few, unlike the measurements beside them
                differs = not table.is_integer(neighbour) or table.count_distinct([neighbour]) > 4 * count
                is_sorted = is_contiguous(table, column) and table.is_unique([neighbour])
                if 2 <= count <= len(table.rows) / 2 and (differs or is_sorted):
                    raise _make_role_error(table, column, "label")


def _starts_with_labels(table: Table) -> bool:
    texts = table.get_text(table.rows, [0])
    are_categories = (match_fields(texts, INTEGER) | (classify_fields(texts) != NUMBER)).all()
    are_few = table.is_archive_part or len(texts.unique()) <= max(10, len(texts) * 0.6)
    return table.kinds[0] == TEXT or (are_categories and are_few)


def _make_role_error(table: Table, column: int, role: str) -> InputError:
    return table.make_error(
        f"{table.describe_column(column)} could be the {role}",
        Advice({role: table.get_option_value(column)}, f"it holds the {role}s"),
        Advice({role: NO_COLUMN}, "it holds values"),
    )


def _complete_rows(schema: TableSchema) -> None:
    table, options = schema.table, schema.table.options
    if not schema["id"] and not options.id:
        schema["id"] = _infer_row_ids(schema)
    if options.value:
        return
    columns = sorted(schema.unassigned + schema["value"])
    numeric = [c for c in columns if table.kinds[c] == NUMBER and not TOTAL.fullmatch(table.names[c])]
    runs, names = find_numbered_runs(table, numeric), [table.names[column] for column in numeric]
    in_runs = sorted(column for run in runs for column in run)
    may_be_id = not (schema["id"] or options.id or numeric[:1] == in_runs[:1])
    has_odd_names = bool(runs) and len(runs[0]) < len(numeric)
    are_names_times = (
        has_odd_names and parse_header_times(names, options, table.source, table.notes) is not None
    )
    if (
        may_be_id
        and not are_names_times
        and (any(names) or not schema["label"])
        and _could_hold_ids(table, numeric, bool(runs))
    ):
        raise _make_role_error(table, numeric[0], "id")
    runs = [in_runs] if runs and options.interleaved_channels else runs
    if runs and len(runs[0]) < len(numeric) and not are_names_times:
        others = format_list(
            [table.describe_column(column) for column in numeric if column not in runs[0]], 11
        )
        choices = runs[:3]
        if len(runs) > 1 and len(table.format_range(in_runs)) == 1:  # adjacent, such as replicates
            choices = [in_runs, *runs] if len(runs) == 2 else [in_runs]
        raise table.make_error(
            f"numbers, but not named like the time points, in {others}, which could be a label or an id",
            *(Advice({"value": table.format_range(run)}) for run in choices),
        )
    if len(set(names)) < len(names) and any(names) and not (options.layout or options.interleaved_channels):
        raise table.make_error(f"two columns are called '{max(names, key=names.count)}'; rename one")
    if runs:  # a time point remains one even if it is blank, or holds only words that must be refused
        whole_run = next(run for run in find_numbered_runs(table, columns) if runs[0][0] in run)
        columns = sorted({*numeric, *whole_run})
    elif any(names):
        columns = [column for column in numeric if not _STATISTIC.fullmatch(table.names[column])]
    schema["value"] = columns


def _infer_row_ids(schema: TableSchema) -> list[int]:
    """Return the leading text columns that tell the rows apart or, beside repeated dates, the recordings."""
    table = schema.table
    leading = [*takewhile(lambda column: table.kinds[column] != NUMBER, schema.unassigned[:20])]
    if schema["time"]:
        return [] if table.is_unique(schema["time"]) else [c for c in leading[:1] if table.kinds[c] == TEXT]
    varying = [
        c for c in leading if table.kinds[c] == TEXT and table.names[c] and table.count_distinct([c]) > 1
    ]
    return next((ids for ids in [*([column] for column in varying), varying] if table.is_unique(ids)), [])


def _could_hold_ids(table: Table, columns: list[int], differs_by_name: bool) -> bool:
    """Return whether the first of `columns` has distinct integers, and is unlike the columns beside it."""
    if (
        len(columns) < 3
        or len(table.rows) < (2 if differs_by_name else 3)
        or not table.is_integer(columns[0])
    ):
        return False
    first, second = table.parse_values(table.rows, columns[:2]).T
    differs = (second % 1 > 0).any() or first.min() > 10 * second.max() or (np.diff(first) == 1).all()
    is_named_id = table.names[columns[0]][-2:] in ("ID", "Id", "id")
    return bool(differs or differs_by_name or is_named_id) and len(set(first)) == len(first)


def _complete_columns(schema: TableSchema) -> None:
    table, options = schema.table, schema.table.options
    if schema["label"] not in ([], [0]):  # in the first column, its name says that the header holds labels
        problem = f"{table.describe_column(schema['label'][0])} cannot label columns"
        raise table.make_error(problem, Advice({"label": NO_COLUMN}, "it is a series, unless it is text"))
    if schema.group_columns:
        raise table.make_error("with a series per column, the group option must name a row, as label does")
    key_candidates = schema.unassigned
    for role in ("id", "channel"):  # the column is a series after all, unless an option named it
        columns, schema[role] = schema[role], []
        schema["ignored"] += columns if getattr(options, role) else []
    if not options.value:
        schema["value"] = [
            column
            for column in sorted(schema.unassigned + schema["value"])
            if (table.kinds[column] == NUMBER or (table.kinds[column] == BLANK and table.names[column]))
            and not (TOTAL.fullmatch(table.names[column]) or (column == 0 and schema.role_rows))
        ]
    if schema["time"] and not options.id:
        _check_for_unused_ids(schema, key_candidates)
    elif schema["value"] and not schema["time"] and not options.time:
        rows = np.delete(table.rows, list(schema.role_rows.values()))
        steps = np.diff(table.parse_values(rows, schema["value"][:1])[:, 0])
        if len(steps) >= 4 and steps[0] > 0 and np.allclose(steps, steps[0]):
            raise _make_role_error(table, schema["value"][0], "time")
    if table.levels and not schema.id_level:
        schema.id_level = _infer_id_level(table, schema["value"])


def _infer_id_level(table: Table, columns: list[int]) -> str:
    """Return the row of a header of several that names the series. The others name their channels."""
    levels = {level: [row[column] for column in columns] for level, row in table.levels.items()}
    candidates = [level for level in levels if normalise_name(level) in ("ticker", "symbol", "symbols", "id")]
    candidates += [level for level, names in levels.items() if len(set(names)) == len(names)]
    if any("Close" in names for names in levels.values()):  # the fields of a share price
        candidates += [level for level, names in levels.items() if "Close" not in names]
    if not candidates:
        advice = (
            Advice({"id": level}, f"series {format_list(sorted({*names}), 3)}")
            for level, names in levels.items()
        )
        raise table.make_error("one header row names series, and the rest their channels", *advice)
    return candidates[0]


def _complete_long(schema: TableSchema) -> None:
    table, options, unassigned = schema.table, schema.table.options, schema.unassigned
    schema["value"] = schema["value"] or [column for column in unassigned if table.kinds[column] == NUMBER]
    is_one_series = options.series_per_file or options.id == [NO_COLUMN]
    if not is_one_series and (not schema["id"] or (schema["time"] and not options.duplicates)):
        _check_for_unused_ids(schema, unassigned)
    if not is_one_series and not schema["id"]:
        raise table.make_error(
            "no column is named id; name one with the id option", Advice({"id": NO_COLUMN}, "one series")
        )
    if not schema["time"] and not options.time and len({*unassigned, *schema["value"]}) > 1:
        candidates = [
            column
            for column in unassigned[:10]
            if table.is_unique([*schema["id"], *schema["channel"], column])
            and (
                2 * table.count_distinct([column]) <= len(table.rows)
                or table.kinds[column] == TEXT
                or (column == unassigned[0] and table.is_integer(column))
            )
        ]
        raise table.make_error(
            "no column is named time",
            *(Advice({"time": table.get_option_value(column)}) for column in candidates[:3]),
            Advice({"time": NO_COLUMN}, "the rows are in order"),
            *([] if options.layout or is_one_series else [Advice({"layout": "rows"}, LAYOUTS["rows"])]),
        )


def _check_for_unused_ids(schema: TableSchema, candidates: list[int]) -> None:
    """Ask for `id` if most times repeat, or if a column of a few names precedes the measurements."""
    table, row_count = schema.table, len(schema.table.rows)
    problem = "each row may belong to a series that a column names"
    columns = [
        c for c in [*candidates[:20], *schema["group"]] if table.kinds[c] == TEXT or table.is_integer(c)
    ]
    if not columns:
        return
    key_count = math.prod(table.count_distinct(schema[role]) or 1 for role in ("time", "id", "channel"))
    # Where times do not repeat, an id would precede the only column of values, or else the times.
    limit = schema["value" if len(schema["value"]) == 1 else "time"][:1] or [0]
    may_hold_runs = schema.layout == "columns" and not table.options.layout and columns[0] < limit[0]
    if key_count > 0.6 * row_count and not may_hold_runs:
        return
    counts = {c: count for c in columns if 2 <= (count := table.count_distinct([c])) <= row_count / 2}
    if counts and key_count <= 0.6 * row_count:
        sufficient = [
            [c] for c, count in counts.items() if key_count * count >= row_count or not schema["time"]
        ]
        choices = [("id", schema["id"] + keys) for keys in sufficient or [list(counts)]]
        if schema["time"]:  # the column may number the steps of each day
            choices += [
                ("time", [*schema["time"], c]) for c, count in counts.items() if count in STEPS_PER_DAY
            ]
        raise table.make_error(
            problem, *(Advice({role: [*map(table.get_option_value, cs)]}) for role, cs in choices)
        )
    keys = [
        column
        for column in counts
        if (
            is_contiguous(table, column)
            if table.kinds[column] == NUMBER
            else not is_date_or_time(table.sample_column(column)[0])
        )
    ]
    if may_hold_runs and keys and keys[0] < limit[0]:
        raise table.make_error(
            problem,
            Advice({"id": table.get_option_value(keys[0])}),
            Advice({"id": NO_COLUMN}, "no column does"),
        )
