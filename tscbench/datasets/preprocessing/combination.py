"""Where files meet: TRAIN with TEST, a series in each file, and new series with a reference dataset."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tscbench.datasets.options import PreprocessingOptions
from tscbench.datasets.preprocessing.missing_values import complete_series
from tscbench.datasets.raw import PER_SERIES_FIELDS, Observations, RawDataset, stack_series
from tscbench.datasets.time_index import TimeIndex, check_same_step
from tscbench.errors import InputError
from tscbench.utils.arrays import Indices


def match_channels(raw: RawDataset, reference: RawDataset) -> RawDataset:
    """Order the channels of `raw` by name as in `reference`, and likewise time points that have names."""
    if (count := len(raw.series[0])) != (expected := len(reference.series[0])):
        raise InputError(f"{raw.locate(0)}: {count} channels, but {reference.locate(0)} has {expected}")
    if count > 1 and raw.channels and reference.channels and raw.channels != reference.channels:
        order = _get_channel_order(raw, reference)
        raw = replace(raw, series=stack_series([x[order] for x in raw.series]), channels=reference.channels)
    names, expected_names = _get_time_point_names(raw), _get_time_point_names(reference)
    if names != expected_names and sorted(names) == sorted(expected_names):
        raw = replace(raw, series=np.asarray(raw.series)[:, :, _find_permutation(names, expected_names)])
    return raw


def _get_time_point_names(raw: RawDataset) -> list[str]:
    """Return the names of a wide table's columns of values, unless they are times, which are sorted."""
    names = [column.name for column in raw.column_roles if column.role == "value"]
    is_wide = raw.layout == "rows" and raw.time_index is None
    return names if is_wide and all(values.shape[1] == len(names) for values in raw.series) else []


def _get_channel_order(raw: RawDataset, reference: RawDataset) -> Indices:
    if sorted(raw.channels) != sorted(reference.channels):
        raise InputError(
            f"{raw.locate(0)}: the channels are {', '.join(raw.channels)}, "
            f"but those of {reference.locate(0)} are {', '.join(reference.channels)}"
        )
    return _find_permutation(raw.channels, reference.channels)


def _find_permutation(names: Any, expected_names: Any) -> Indices:
    """Return the index in `names` of each expected name. Equal names keep their order."""
    order = np.empty(len(names), dtype=np.int64)
    order[np.argsort(expected_names, kind="stable")] = np.argsort(names, kind="stable")
    return order


def _concatenate_metadata(parts: list[RawDataset]) -> dict[str, Any]:
    """Return the per-series fields that all `parts` have, and the notes of all."""
    for part in parts:
        if (part.y is None) != (parts[0].y is None):
            labelled, unlabelled = (parts[0], part) if part.y is None else (part, parts[0])
            raise InputError(f"{unlabelled.locate(0)}: no label, though {labelled.locate(0)} has one")
    fields: dict[str, Any] = {"notes": tuple(dict.fromkeys(note for part in parts for note in part.notes))}
    for name in PER_SERIES_FIELDS:
        arrays = [getattr(part, name) for part in parts]
        fields[name] = None if any(array is None for array in arrays) else np.concatenate(arrays)
    return fields | {"starts": None if fields["starts"] is None else pd.DatetimeIndex(fields["starts"])}


def join_train_and_test(train: RawDataset, test: RawDataset) -> RawDataset:
    test, train_count = match_channels(test, train), len(train.series)
    times = [part.time_index.times for part in (train, test) if part.time_index is not None]
    locate_train, locate_test = train.locate, test.locate
    return replace(
        train,
        series=stack_series([*train.series, *test.series]),
        locate=lambda row: locate_train(row) if row < train_count else locate_test(row - train_count),
        time_index=train.time_index if len(times) == 2 and np.array_equal(times[0], times[1]) else None,
        has_ragged_channels=train.has_ragged_channels or test.has_ragged_channels,
        **_concatenate_metadata([train, test]),
    )


def join_series_files(files: list[RawDataset], names: tuple[str, ...]) -> RawDataset:
    """Make one dataset from `files` that each hold one series."""
    first, parts = files[0], [file.to_observations() for file in files]
    time_kinds = [None if part.time_index is None else part.time_index.times.dtype.kind for part in parts]
    for index, (file, part) in enumerate(zip(files, parts, strict=True)):
        if part.series.any():
            raise InputError(f"{file.locate(1)}: a second series, though each file is to hold one")
        if part.channel.max() != parts[0].channel.max() or time_kinds[index] != time_kinds[0]:
            raise InputError(f"{file.locate(0)}: not the same channels or kind of times as {first.locate(0)}")
        if len(file.channels) > 1:  # a single channel may have any name
            parts[index] = replace(part, channel=np.argsort(_get_channel_order(file, first))[part.channel])
    metadata = _concatenate_metadata(files)
    metadata["ids"] = np.array(names, dtype=object)
    phrases = [phrase for file in files for phrase in file.parse_summary.split("; ") if phrase]
    return replace(
        first,
        series=[],
        observations=_concatenate_observations(parts),
        locate=[file.locate(0) for file in files].__getitem__,
        parse_summary="; ".join(["a series per file", *dict.fromkeys(phrases)]),
        **metadata,
    )


def _concatenate_observations(parts: list[Observations]) -> Observations:
    sizes, locators = [len(part.values) for part in parts], [part.locate_origin for part in parts]
    time_indices = [part.time_index for part in parts if part.time_index is not None]
    position_offsets = np.cumsum([0, *(len(part.time_index or ()) for part in parts[:-1])])
    origin_offsets = np.cumsum([0, *(part.origin.max() + 1 for part in parts[:-1])])

    def locate_origin(origin: int) -> str:
        index = np.searchsorted(origin_offsets, origin, "right") - 1
        return locators[index](origin - origin_offsets[index])

    return Observations(
        values=np.concatenate([part.values for part in parts]),
        series=np.repeat(np.arange(len(parts), dtype=np.int32), sizes),
        channel=np.concatenate([part.channel for part in parts]),
        position=np.concatenate([part.position for part in parts]) + np.repeat(position_offsets, sizes),
        origin=np.concatenate([part.origin for part in parts]) + np.repeat(origin_offsets, sizes),
        time_index=TimeIndex.concatenate(time_indices) if time_indices else None,
        locate_origin=locate_origin,
    )


def match_times(raw: RawDataset, reference: RawDataset, options: PreprocessingOptions) -> RawDataset:
    """Reindex `raw` to the times of `reference` if it has most of them. Otherwise the starts are aligned."""
    actual, expected, name = raw.time_index, reference.time_index, reference.locate(0)
    if actual is None or expected is None or actual.times.dtype != expected.times.dtype or len(actual) < 2:
        return raw
    are_numbers = actual.times.dtype.kind == "f"  # such as t0, t1 and so on, which may be mere positions
    if not are_numbers:
        check_same_step(actual, expected, raw.locate(0))
    if np.array_equal(actual.times, expected.times):
        return raw
    positions = pd.Index(actual.times).get_indexer(pd.Index(expected.times))
    shared_count = np.count_nonzero(positions >= 0)
    if (
        len(actual) == len(expected)
        or 2 * shared_count <= len(expected)
        or (are_numbers and not options.missing)
    ):
        return raw.add_notes(
            f"The times are not those of {name}, so the series are compared from their starts."
        )
    series = [
        np.where((positions >= 0) & (positions < x.shape[1]), x.take(positions, axis=1, mode="clip"), np.nan)
        for x in raw.series
    ]
    raw = replace(raw, series=series, time_index=expected)
    if unused_count := len(actual) - shared_count:
        raw = raw.add_notes(f"Left out {unused_count:,} times that {name} does not have.")
    return complete_series(raw, options, len(expected)) if options.missing else raw
