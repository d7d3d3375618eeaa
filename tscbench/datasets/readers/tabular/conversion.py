"""Converting a table to series as its schema says."""

from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tscbench.datasets.options import NO_COLUMN
from tscbench.datasets.raw import Observations, RawDataset, make_label_array
from tscbench.datasets.readers.tabular.bookkeeping import check_end_points, drop_bookkeeping_columns
from tscbench.datasets.readers.tabular.inference import infer_schema
from tscbench.datasets.readers.tabular.schema import LAYOUTS, TableSchema
from tscbench.datasets.readers.tabular.table import Table, normalise_text
from tscbench.datasets.readers.tabular.time_columns import STEPS_PER_DAY, parse_time_columns
from tscbench.datasets.readers.tabular.times import parse_header_times
from tscbench.datasets.time_index import TimeIndex
from tscbench.errors import Advice, InputError
from tscbench.utils.arrays import Indices


def convert_table(table: Table) -> RawDataset:
    schema = infer_schema(table)
    raw = {"rows": _convert_rows, "columns": _convert_columns, "long": _convert_long}[schema.layout](schema)
    summary = schema.describe(LAYOUTS[schema.layout])
    return replace(raw, layout=schema.layout, column_roles=schema.list_column_roles(), parse_summary=summary)


def get_labels_and_groups(schema: TableSchema, series: Indices, rows: Indices) -> dict[str, Any]:
    """Return each series' label and group, where `rows[n]` belongs to the series `series[n]`."""
    return {
        "y": _get_series_attribute(schema.table, "label", schema["label"], series, rows),
        "groups": _get_series_attribute(schema.table, "group", schema.group_columns, series, rows),
    }


def _get_series_attribute(
    table: Table, role: str, columns: list[int], series: Indices, rows: Indices
) -> NDArray[Any] | None:
    if not columns:
        return None
    texts, codes = table.factorise_columns(columns, rows)
    is_present = (texts != "")[codes]
    first_codes = pd.Series(codes).where(is_present).groupby(series).first().fillna(-1).to_numpy(np.int64)
    if (is_invalid := (first_codes[series] < 0) | (is_present & (first_codes[series] != codes))).any():
        index = is_invalid.argmax()
        text, first_text = texts[codes[index]], texts[first_codes[series[index]]]
        problem = f"{role} '{text}', but this series began as '{first_text}'" if text else f"no {role}"
        advice = Advice({role: NO_COLUMN}, f"only if {table.describe_column(columns[0])} holds no {role}s")
        raise table.make_error(problem, advice, row=rows[index])
    return make_label_array(texts[first_codes], table.source)


def _convert_rows(schema: TableSchema) -> RawDataset:
    table, options, rows, columns = schema.table, schema.table.options, schema.table.rows, schema["value"]
    time_index = None
    if not options.interleaved_channels:
        names = [table.names[column] for column in columns]
        time_index = parse_header_times(names, options, table.source, table.notes)
    if time_index is not None and (np.diff(order := np.argsort(time_index.times)) < 0).any():
        if options.value and not any(".." in name for name in options.value):  # the option gives the order
            time_index = None
        else:
            schema["value"] = columns = [columns[n] for n in order]
            time_index = time_index[order]
            table.notes.append("columns put in order of time")
    if schema["channel"]:
        return _convert_long(schema, time_index)
    values = table.parse_values(rows, columns)
    if time_index is None:
        check_end_points(schema, values)
    series: Any = values[:, None, :]
    lengths = np.searchsorted(sorted(columns), table.widths)
    if np.ptp(lengths) > 0 and columns == sorted(columns):  # a row that stops early is a shorter series
        series = [row[:, :length] for row, length in zip(series, lengths, strict=True)]
    ids = table.get_strings(schema["id"])
    raw = RawDataset(
        series, table.locate, time_index=time_index, ids=ids, **get_labels_and_groups(schema, rows, rows)
    )
    if (dates := table.get_strings(schema["time"])) is None or table.is_unique(schema["id"]):
        return raw
    # A date that stands for a whole row names it, after its recording if there are several.
    raw = replace(raw, ids=dates if ids is None else ids + " " + dates, recordings=ids)
    if time_index is not None and (time_index.times.dtype.kind == "m" or len(time_index) in STEPS_PER_DAY):
        with nullcontext() if options.period else suppress(InputError):  # names need not be valid dates
            days, codes = parse_time_columns(schema, rows)
            return replace(raw, starts=pd.DatetimeIndex(days.local[codes]) if days.has_dates else None)
    return raw


def _convert_columns(schema: TableSchema) -> RawDataset:
    table = schema.table
    rows = np.delete(table.rows, list(schema.role_rows.values()))
    time_index, positions = None, np.arange(len(rows))
    if schema["time"]:
        time_index, positions = parse_time_columns(schema, rows)
    values = table.parse_values(rows, schema["value"])
    values = drop_bookkeeping_columns(schema, values, np.zeros_like(rows), time_index, positions).T
    raw, series, channel = _parse_column_headers(schema)
    if time_index is None:
        check_end_points(schema, values)
        if not raw.channels:
            return replace(raw, series=values[:, None, :])
    elif not raw.channels:
        order = np.argsort(time_index.times, kind="stable")
        if np.count_nonzero(np.diff(time_index.times[order])) == len(rows) - 1:  # no time is repeated
            return replace(raw, series=values[:, None, order], time_index=time_index[order])
    keys = series[:, None], channel[:, None], positions, rows
    return replace(raw, observations=Observations.from_block(values, keys, time_index, table.locate))


def _parse_column_headers(schema: TableSchema) -> tuple[RawDataset, Indices, Indices]:
    """Return a dataset with everything but the values, and each value column's series and channel."""
    table, columns = schema.table, schema["value"]
    header = table.levels[schema.id_level] if schema.id_level else table.names
    names = np.array([normalise_text(header[column]) for column in columns], dtype=object)
    series, channel, channel_names = np.arange(len(columns)), np.zeros(len(columns), dtype=np.int64), ()
    if schema.id_level and len(set(names)) < len(names):
        other_levels = [row for level, row in table.levels.items() if level != schema.id_level]
        suffixes = [" ".join(row[column] for row in other_levels) for column in columns]
        channel, channel_names = pd.factorize(pd.Index(suffixes))
        series, names = pd.factorize(names)
    first_columns = [columns[index] for index in np.unique(series, return_index=True)[1]]
    locations = [f"{table.source}, {table.describe_column(column)}" for column in first_columns]
    attributes = {"label": list(names)} if schema["label"] else {}
    for role, row in schema.role_rows.items():
        attributes[role] = [*map(normalise_text, table.get_text(np.array([row]), first_columns).to_pylist())]
    for role, texts in attributes.items():
        if "" in texts:
            raise InputError(f"{locations[texts.index('')]}: no {role}")
    arrays = {role: make_label_array(texts, table.source) for role, texts in attributes.items()}
    raw = RawDataset(
        series=[],
        locate=locations.__getitem__,
        y=arrays.get("label"),
        ids=names if all(names) and not schema["label"] else None,
        groups=arrays.get("group"),
        channels=tuple(channel_names),
    )
    return raw, series, channel


def _convert_long(schema: TableSchema, time_index: TimeIndex | None = None) -> RawDataset:
    """Join the rows that share an id. Their columns are channels or, in the rows layout, time points."""
    table = schema.table
    rows, series, ids = _assign_rows_to_series(schema)
    channel, channel_names = np.zeros_like(rows), [""]
    if schema["channel"]:
        texts, codes = table.factorise_columns(schema["channel"], rows)
        if "" in texts:
            raise table.make_error("no channel is named", row=rows[(texts == "")[codes].argmax()])
        ranks, channel_names = pd.factorize(texts, sort=True)
        channel = ranks[codes]
    values = table.parse_values(rows, schema["value"])
    positions = np.arange(values.shape[1])[:, None]
    if schema.layout == "long":
        if schema["time"]:
            time_index, positions = parse_time_columns(schema, rows)
        else:
            positions = pd.Series(series).groupby([series, channel]).cumcount().to_numpy()
        values = drop_bookkeeping_columns(schema, values, series, time_index, positions)
        column_names = [table.names[column] for column in schema["value"]]
        channel = channel * len(column_names) + np.arange(len(column_names), dtype=np.int32)[:, None]
        channel_names = [f"{prefix} {name}".strip() for prefix in channel_names for name in column_names]
    first_rows, locate_row = rows[pd.Series(series).drop_duplicates().index], table.locate
    keys = series, channel, positions, rows
    return RawDataset(
        series=[],
        locate=lambda n: locate_row(first_rows[n]) + ("" if ids is None else f", series '{ids[n]}'"),
        observations=Observations.from_block(values.T, keys, time_index, locate_row),
        ids=ids,
        channels=tuple(channel_names),
        **get_labels_and_groups(schema, series, rows),
    )


def _assign_rows_to_series(schema: TableSchema) -> tuple[Indices, Indices, NDArray[Any] | None]:
    """Return the rows that have an id, the series index of each, and the ids."""
    table, keys = schema.table, schema["id"]
    if schema.layout == "rows" and (not keys or not table.is_unique(keys + schema["channel"])):
        keys = keys + schema["time"]
    if not keys:
        return table.rows, np.zeros_like(table.rows), None
    ids, series = table.factorise_columns(keys)
    if not (is_blank := (ids == "")[series]).any():
        return table.rows, series, ids
    if (~is_blank).sum() < len(ids):  # each id occurs once, as in merged cells
        problem = f"no id in {table.describe_column(keys[0])}; fill it in"
        raise table.make_error(problem, row=is_blank.argmax())
    table.notes.append(f"ignored {is_blank.sum():,} rows with no id")
    return table.rows[~is_blank], pd.factorize(series[~is_blank])[0], ids[ids != ""]
