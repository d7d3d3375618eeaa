"""DataFrames, and so Parquet and .tsf files: tables whose columns have types."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tscbench.datasets.options import ReadOptions, check_value_count
from tscbench.datasets.raw import RawDataset, stack_channels
from tscbench.datasets.readers.tabular.conversion import convert_table, get_labels_and_groups
from tscbench.datasets.readers.tabular.numbers import NUMBER, TEXT
from tscbench.datasets.readers.tabular.schema import (
    assign_default_roles,
    assign_provided_roles,
    get_role_names,
    normalise_name,
)
from tscbench.datasets.readers.tabular.table import Table
from tscbench.datasets.time_index import TimeIndex
from tscbench.errors import InputError
from tscbench.utils.arrays import Floats, Indices


def _format_fields(frame: pd.DataFrame, rows: Indices, columns: Sequence[int]) -> pa.Array:
    parts = []
    for codes, values in (pd.factorize(frame[column].iloc[rows]) for column in columns):
        texts = pa.array(np.asarray(values if values.dtype.kind in "iuf" else values.astype(str)))
        parts.append(pc.utf8_trim_whitespace(texts.cast(pa.string())).take(pa.array(codes, mask=codes < 0)))
    row_major = np.arange(len(columns) * len(rows)).reshape(len(columns), -1).T.ravel()
    return (parts[0] if len(parts) == 1 else pa.concat_arrays(parts).take(row_major)).fill_null("")


class _FrameTable(Table):
    """A table that uses the columns' types, where they have one, instead of their text."""

    def __init__(self, frame: pd.DataFrame, source: str, options: ReadOptions) -> None:
        index, keys = frame.index, [str(name or "") for name in frame.index.names]
        if isinstance(index, pd.RangeIndex) and normalise_name(keys[0]) not in get_role_names(options):
            keys = []
        header = [frame.columns.get_level_values(n).astype(str) for n in range(frame.columns.nlevels)]
        levels = {
            str(row.name or f"level{n + 1}"): [*keys, *row] for n, row in enumerate(header) if header[1:]
        }
        names = [*keys, *(" ".join(parts).strip() for parts in zip(*header, strict=True))]
        self.frame = frame.set_axis(range(len(keys), len(names)), axis=1).rename_axis(range(index.nlevels))
        self.frame = self.frame.reset_index(drop=not keys)
        widths, get_text = np.broadcast_to(len(names), len(frame)), partial(_format_fields, self.frame)
        super().__init__(
            source, names, widths, get_text, lambda row: f"{source}, row {row + 1}", options, levels
        )
        self.has_time_index = isinstance(index, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex)

    def _classify_columns(self, rows: Indices, columns: Sequence[int]) -> Indices:
        dtypes = self.frame.dtypes.iloc[list(columns)]
        kinds = np.array([NUMBER if dtype.kind in "iuf" else TEXT for dtype in dtypes])
        # Categories, such as the keys of a partitioned table, are not measurements.
        if untyped := [
            n for n, dtype in enumerate(dtypes) if dtype.kind in "OU" and dtype.name != "category"
        ]:
            kinds[untyped] = super()._classify_columns(rows, [columns[n] for n in untyped])
        return kinds

    def parse_values(self, rows: Indices, columns: Sequence[int]) -> Floats:
        block = self.frame.iloc[:, list(columns)]
        if all(dtype.kind in "iuf" for dtype in set(block.dtypes)):
            return block.to_numpy(np.float64, na_value=np.nan)[rows]
        return super().parse_values(rows, columns)

    def parse_times(
        self, rows: Indices, columns: list[int], mostly_unique: bool = False, is_part: bool = False
    ) -> tuple[TimeIndex, Indices]:
        times = self.frame[columns[0]]
        if (
            len(columns) > 1
            or times.dtype.kind not in "Mm"
            or isinstance(times.dtype, pd.ArrowDtype)
            or times.hasnans
        ):
            return super().parse_times(rows, columns, mostly_unique, is_part)
        codes, distinct = pd.factorize(times.iloc[rows].dt.as_unit("us"))
        return TimeIndex.from_pandas(distinct), codes

    def encode_column(self, column: int) -> Indices:
        return pd.factorize(self.frame[column], use_na_sentinel=False)[0]


def read_frame(frame: pd.DataFrame, source: str, options: ReadOptions) -> RawDataset:
    if frame.empty:
        raise InputError(f"{source}: no rows of data")
    check_value_count(frame.size, source)
    table = _FrameTable(
        frame.head(options.field_limit // frame.shape[1] + 10) if options.field_limit else frame,
        source,
        options,
    )
    objects = table.frame.select_dtypes(exclude="number").items()
    list_columns = [
        n for n, cells in objects if pd.api.types.is_list_like(cells[cells.first_valid_index() or 0])
    ]
    return _convert_list_columns(table, list_columns) if list_columns else convert_table(table)


def _convert_list_columns(table: _FrameTable, columns: list[int]) -> RawDataset:
    """Read each row as a series, and each of the `columns` of lists as a channel."""
    schema, series = assign_provided_roles(table, {}), []
    assign_default_roles(schema)
    schema["time"] = schema["channel"] = []
    provided = [column for column in schema["value"] if column in columns and table.options.value]
    schema["value"] = provided or [
        column for column in columns if schema.roles.get(column, "value") == "value"
    ]
    if not schema["id"] and not table.options.id and 0 in schema.unassigned and 0 not in columns:
        schema["id"] = [0] if table.frame[0].dtype.kind == "O" and table.is_unique([0]) else []
    schema["ignored"] += schema.unassigned
    for row, lists in enumerate(table.frame[schema["value"]].itertuples(index=False)):
        try:
            series.append([np.array(values, dtype=np.float64).reshape(len(values)) for values in lists])
        except TypeError, ValueError:
            raise table.make_error("expected a list of numbers for each channel", row=row) from None
    return replace(
        stack_channels(series, table.locate),
        ids=table.get_strings(schema["id"]),
        channels=tuple(table.names[column] for column in schema["value"]),
        column_roles=schema.list_column_roles(),
        parse_summary=schema.describe("a list per series"),
        **get_labels_and_groups(schema, table.rows, table.rows),
    )


def restore_integer_ids(raw: RawDataset, frame: pd.DataFrame) -> RawDataset:
    """Turn ids that are integers in the caller's `frame` back into integers, so that they join with it."""
    names = [column.name for column in raw.column_roles if column.role == "id"]
    sources = [pd.Index(values) for name, values in frame.items() if str(name) in names]
    if not isinstance(frame.index, pd.RangeIndex):
        sources += map(frame.index.get_level_values, range(frame.index.nlevels))
    for values in (source.unique() for source in [*sources, frame.columns.to_flat_index()]):
        if raw.ids is not None and values.dtype.kind in "iO" and set(raw.ids) <= set(map(str, values)):
            return replace(raw, ids=raw.ids.astype(np.int64)) if values.dtype.kind == "i" else raw
    return raw
