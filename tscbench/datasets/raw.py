"""The records that readers return and preprocessing transforms."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tscbench.datasets.dataset import ColumnRole, Dataset
from tscbench.datasets.options import MAX_LABEL_LENGTH
from tscbench.datasets.time_index import TimeIndex
from tscbench.errors import InputError
from tscbench.utils.arrays import Floats, Indices

type Locator = Callable[[int], str]  # from an index to a location for messages, such as "data.csv, line 7"
Codes = NDArray[np.signedinteger[Any]]  # int32 where there is one for each value, to save memory

PER_SERIES_FIELDS = ("y", "ids", "groups", "starts", "recordings")
_DATASET_FIELDS = (*PER_SERIES_FIELDS, "channels", "layout", "column_roles", "parse_summary", "notes")


@dataclass(frozen=True)
class Observations:
    """Values in long form: five parallel arrays. Series and channels are numbered from 0."""

    values: Floats
    series: Codes
    channel: Codes
    position: Codes  # in `time_index` or, without one, in the series
    origin: Codes  # the argument for `locate_origin`
    time_index: TimeIndex | None
    locate_origin: Locator

    @classmethod
    def from_block(
        cls, values: Floats, keys: Sequence[Codes], time_index: TimeIndex | None, locate: Locator
    ) -> Self:
        """Flatten a block of `values`, broadcasting the series, channel, position and origin `keys` to it."""
        series, channel, position, origin = (
            np.broadcast_to(key.astype(np.int32, copy=False), values.shape).ravel() for key in keys
        )
        return cls(values.ravel(), series, channel, position, origin, time_index, locate)

    def __getitem__(self, key: Codes | NDArray[np.bool_] | slice) -> Self:
        names = ("values", "series", "channel", "position", "origin")
        return replace(self, **{name: getattr(self, name)[key] for name in names})

    def locate(self, index: int) -> str:
        return self.locate_origin(self.origin[index])

    def split_by_series(self) -> Iterator[Self]:
        """Yield the observations of each series that has any. They must be sorted."""
        bounds = [0, *np.flatnonzero(np.diff(self.series)) + 1, len(self.series)]
        return (self[start:end] for start, end in pairwise(bounds))

    def sort(self, time_ranks: Codes) -> tuple[Self, NDArray[np.bool_]]:
        """Return a copy sorted by series, `time_ranks[position]` and channel, and a mask of duplicates."""
        keys = self.series.astype(np.int64) * (time_ranks.max() + 1) + time_ranks[self.position]
        keys = keys * (self.channel.max() + 1) + self.channel
        if (keys[1:] > keys[:-1]).all():
            return self, np.zeros(len(keys), dtype=bool)
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        return self[order], np.r_[False, keys[1:] == keys[:-1]]

    def merge_duplicates(self, is_duplicate: NDArray[np.bool_], aggregation: str) -> Self:
        """Reduce each observation and the duplicates that follow it to their mean, first or last value."""
        if not is_duplicate.any():
            return self
        is_involved = is_duplicate | np.roll(is_duplicate, -1)
        groups = pd.Series(self.values[is_involved]).groupby(np.cumsum(~is_duplicate[is_involved]))
        merged = self[~is_duplicate]
        merged.values[is_involved[~is_duplicate]] = groups.agg(aggregation)
        return merged

    def reindex(self, time_index: TimeIndex, new_positions: Codes) -> Self:
        """Move each position p to `new_positions[p]` in `time_index`, averaging values that coincide."""
        ordered, is_duplicate = self.sort(new_positions)
        moved = replace(
            ordered, time_index=time_index, position=new_positions.astype(np.int32)[ordered.position]
        )
        return moved.merge_duplicates(is_duplicate, "mean")


@dataclass(frozen=True)
class RawDataset:
    """Series that may have missing values and unequal lengths. The fields from `y` on are `Dataset`'s.

    A reader whose values are not yet aligned by time leaves `series` empty and sets `observations`.
    """

    series: Floats | Sequence[Floats]  # each channels × time
    locate: Locator  # by series index
    observations: Observations | None = None
    time_index: TimeIndex | None = None  # increasing; every series starts at its first time
    has_ragged_channels: bool = False  # trailing NaN in a channel is padding
    y: NDArray[Any] | None = None
    ids: NDArray[Any] | None = None
    groups: NDArray[Any] | None = None
    starts: pd.DatetimeIndex | None = None
    recordings: NDArray[Any] | None = None
    channels: tuple[str, ...] = ()
    layout: str | None = None
    column_roles: tuple[ColumnRole, ...] = ()
    parse_summary: str = ""
    notes: tuple[str, ...] = ()

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> Self:
        fields = {name: getattr(dataset, name) for name in _DATASET_FIELDS}
        return cls(dataset.X, lambda _: dataset.name, time_index=get_time_index(dataset), **fields)

    def to_dataset(self, name: str) -> Dataset:
        X = np.ascontiguousarray(self.series, dtype=np.float64)
        fields = {field: getattr(self, field) for field in _DATASET_FIELDS}
        if self.time_index is not None:
            time_index = self.time_index[: X.shape[2]]
            fields |= {"times": time_index.to_pandas(), "utc_offsets": time_index.utc_offsets}
        return Dataset(name, X, **fields)

    def to_observations(self) -> Observations:
        if self.observations is not None:
            return self.observations
        series = np.repeat(np.arange(len(self.series), dtype=np.int32), [x.size for x in self.series])
        channel, position = np.hstack([np.indices(x.shape, np.int32).reshape(2, -1) for x in self.series])
        values = np.concatenate([x.ravel() for x in self.series])
        return Observations(values, series, channel, position, series, self.time_index, self.locate)

    @property
    def series_names(self) -> NDArray[Any]:
        """The ids or, without any, the indices from 0."""
        count = len(self.series) if self.observations is None else self.observations.series.max() + 1
        return np.arange(count) if self.ids is None else self.ids

    def add_notes(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def take_metadata(self, rows: Indices, **changes: Any) -> Self:
        """Select `rows` of the per-series fields, and apply `changes`, which supply the new series."""
        locate, fields = self.locate, {name: getattr(self, name) for name in PER_SERIES_FIELDS}
        fields["ids"] = self.series_names
        selected: dict[str, Any] = {name: None if a is None else a[rows] for name, a in fields.items()}
        selected |= {"locate": lambda row: locate(int(rows[row])), "observations": None}
        return replace(self, **selected | changes)


def get_time_index(dataset: Dataset) -> TimeIndex | None:
    return None if dataset.times is None else TimeIndex.from_pandas(dataset.times, dataset.utc_offsets)


def make_label_array(labels: Any, location: object) -> NDArray[np.str_]:
    """Convert `labels` to a string array. Each entry takes the memory of the longest, hence the limit."""
    if len(longest := max(labels, key=len)) > MAX_LABEL_LENGTH:
        problem = f"the label {longest[:30]!r}… exceeds the limit of {MAX_LABEL_LENGTH} characters"
        raise InputError(f"{location}: {problem}")
    return np.array(labels, dtype=str)


def stack_series(series: list[Floats]) -> Floats | list[Floats]:
    """Stack `series` if their shapes agree, since one array is validated far sooner than a list."""
    return np.stack(series) if len({values.shape for values in series}) == 1 else series


def stack_channels(series: list[list[Floats]], locate: Locator) -> RawDataset:
    """Make a raw dataset from each series' list of channels, padding the shorter channels with NaN."""
    is_ragged = any(len(set(map(len, channels))) > 1 for channels in series)
    if is_ragged:
        series = [
            [np.pad(x, (0, max(map(len, channels)) - len(x)), constant_values=np.nan) for x in channels]
            for channels in series
        ]
    return RawDataset(stack_series([*map(np.array, series)]), locate, has_ragged_channels=is_ragged)
