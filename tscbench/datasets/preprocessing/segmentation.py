"""Cutting recordings into segments: days, weeks, months, years, or a fixed number of time points.

The *expected times* are the regular time index on which a recording should have a value, in local time.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tscbench.datasets.dataset import Dataset
from tscbench.datasets.options import PreprocessingOptions, check_value_count
from tscbench.datasets.preprocessing.alignment import check_step_count
from tscbench.datasets.preprocessing.combination import match_channels
from tscbench.datasets.preprocessing.missing_values import interpolate_missing
from tscbench.datasets.raw import Observations, RawDataset, get_time_index
from tscbench.datasets.time_index import (
    DAY,
    HOUR,
    Step,
    TimeIndex,
    Times,
    check_same_step,
    find_transition_timezone,
    format_step,
    format_timestamp,
    from_step_numbers,
    get_typical_step,
    is_monthly,
    is_subdaily,
    parse_step,
    to_step_numbers,
)
from tscbench.errors import Advice, InputError
from tscbench.utils.arrays import Floats, Indices
from tscbench.utils.text import format_count, format_list

# Each period's length, and the precision of the date that names a segment.
_PERIODS = {
    "day": (DAY, "D"),
    "week": (7 * DAY, "D"),
    "month": (np.timedelta64(1, "M"), "M"),
    "year": (np.timedelta64(12, "M"), "Y"),
}
_MAX_OVERHANG = 0.05  # the fraction of a segment that may lie outside its recording and be filled


class _SegmentPlan(NamedTuple):
    noun: str  # for messages
    expected_times: Times
    bounds: Indices  # segment s has expected_times[bounds[s] : bounds[s + 1]]
    starts: Times
    names: NDArray[np.str_]
    fill_options: dict[str, str]  # the options that fill missing values


class _RecordingSegments(NamedTuple):
    values: Floats  # kept segments × channels × time; shorter ones end in NaN
    kept: Indices  # segment numbers
    dropped: Indices
    fill_count: int
    skipped_times: Times  # in kept segments, skipped by a daylight-saving change
    first_missing_time: Times  # of the first dropped segment, or empty


def cut_periods(
    raw: RawDataset, observations: Observations, step: Step | None, options: PreprocessingOptions
) -> RawDataset:
    """Make a series of each `options.period` of each recording, from sorted observations with dates."""
    time_index, period = observations.time_index, options.period
    assert time_index is not None and period is not None
    if (is_missing := np.isnan(observations.values)).all():
        raise InputError(f"{raw.locate(0)}: no values")
    observations = observations[~is_missing] if is_missing.any() else observations
    local, (period_length, precision) = time_index.local, _PERIODS[period]
    step, phase = _infer_step(observations, local) if step is None else (step, np.timedelta64(0, "us"))
    # One more period at each end, so that a step that straddles two periods has both.
    numbers = to_step_numbers(local, period_length)
    starts = from_step_numbers(np.arange(numbers.min() - 1, numbers.max() + 2), period_length, local.dtype)
    first, last = to_step_numbers(starts[[0, -1]], step)
    check_step_count(observations, time_index, step, last - first)
    expected = from_step_numbers(np.arange(first, last + 1), step, local.dtype) + phase
    expected, notes = _drop_closed_times(
        expected[(expected >= starts[0]) & (expected < starts[-1])], step, local
    )
    bounds = np.searchsorted(expected, starts)
    if np.diff(bounds).max() < 2:
        raise InputError(
            f"{raw.locate(0)}: steps of {format_step(step)} leave a {period} under 2 time points"
        )
    starts = starts[:-1][np.diff(bounds) > 0]
    names = np.datetime_as_string(starts, precision)  # type: ignore[call-overload]
    plan = _SegmentPlan(period, expected, np.unique(bounds), starts, names, {"missing": "interpolate"})
    segments = _cut_recordings(raw.add_notes(*notes), observations, plan, options)
    X = np.asarray(segments.series)
    lengths = (~np.isnan(X[:, 0])).sum(axis=1)
    if options.length or np.ptp(lengths) == 0:
        return segments
    return replace(segments, series=X[:, :, : lengths.min()]).add_notes(
        f"The {period}s have {lengths.min()} to {lengths.max()} points, and all were cut to the shortest; "
        "the length option, set to pad or resample, keeps every point."
    )


def cut_segments(dataset: Dataset, size: int, like: Dataset | None = None) -> Dataset:
    """Cut `dataset` into segments of `size` points, earliest first, with the channels and phase of `like`.

    Without dates, a dataset that is cut `like` another gets one more segment, which covers its last points.
    """
    if dataset.shape[2] < size:
        raise InputError(f"{dataset.name}: its {dataset.shape[2]} points do not fill a segment of {size}")
    raw, reference_index = RawDataset.from_dataset(dataset), get_time_index(like or dataset)
    if like is not None:
        raw = match_channels(raw, RawDataset.from_dataset(like))
    segments = _cut_by_time(raw, size, reference_index) or _cut_by_count(
        raw, size, reference_index, cover_end=like is not None
    )
    return segments.to_dataset(dataset.name)


def _cut_by_time(raw: RawDataset, size: int, reference_index: TimeIndex | None) -> RawDataset | None:
    """Cut at fixed times, or return None if there are no dates or they are too irregular."""
    time_index = raw.time_index
    if (
        time_index is None
        or reference_index is None
        or not (time_index.has_dates and reference_index.has_dates)
    ):
        return None
    check_same_step(time_index, reference_index, raw.locate(0))
    step = get_typical_step(local := time_index.local)
    if (phase := _get_common_phase(local, step)) is None:
        return None

    def make_expected_times(first: int, last: int) -> Times:
        return from_step_numbers(np.arange(first, last + 1), step, local.dtype) + phase

    origin = reference_index.local[:1]
    if is_subdaily(step) and not size * step % DAY:
        origin = origin.astype("M8[D]").astype(local.dtype)  # whole days start at midnight
    first, last = to_step_numbers(np.array([local.min(), local.max()]), step)
    first -= (first - to_step_numbers(origin, step)[0]) % size
    if last - first > 10 * len(local) + size:
        return None
    if (
        len(open_times := _drop_closed_times(make_expected_times(first, last), step, local)[0])
        <= last - first
    ):
        if not is_subdaily(step) and (open_times >= local[0]).sum() > len(local):
            return None  # trading days, with holidays
        # Count the open times from a Monday, and continue for long enough to end the last segment.
        monday = from_step_numbers(to_step_numbers(local[:1], 7 * DAY), 7 * DAY, local.dtype)
        first = to_step_numbers(monday, step)[0]
        last += last - first + 7 * DAY // step
    expected, _ = _drop_closed_times(make_expected_times(first, last + size), step, local)
    bounds = np.arange(0, len(expected) + 1, size)
    starts, fill_options = expected[bounds[:-1]], {"missing": "interpolate", "resample": format_step(step)}
    plan = _SegmentPlan(
        "segment", expected, bounds, starts, np.array([*map(format_timestamp, starts)]), fill_options
    )
    segments = _cut_recordings(raw, raw.to_observations(), plan, PreprocessingOptions())
    order = np.argsort(np.asarray(segments.starts), kind="stable")
    return segments.take_metadata(order, series=np.asarray(segments.series)[order])


def _cut_by_count(
    raw: RawDataset, size: int, reference_index: TimeIndex | None, cover_end: bool
) -> RawDataset:
    X, time_index, offset = np.asarray(raw.series), raw.time_index, 0
    length = X.shape[2]
    if (
        time_index is not None
        and reference_index is not None
        and time_index.times.dtype == reference_index.times.dtype
    ):
        step = get_typical_step(time_index.local)
        if isinstance(step, float) or is_subdaily(step):  # start in phase, even if the times jitter
            step = step if isinstance(step, float) else parse_step(format_step(step))
            offset = round((reference_index.local[0] - time_index.local[0]) / step) % size
    starts = list(range(offset, length - size + 1, size))
    if cover_end and length - size not in starts:
        starts.append(length - size)
    if unused_count := length - (starts[-1] + size - starts[0]):
        raw = raw.add_notes(f"Left out {unused_count:,} time points that fill no segment.")
    suffixes = [f":{start + 1}-{start + size}" for start in starts]
    if time_index is not None and time_index.has_dates:
        suffixes = [f" {format_timestamp(time)}" for time in time_index.local[starts]]
    return raw.take_metadata(
        np.tile(np.arange(len(X)), len(starts)),
        series=np.concatenate([X[:, :, start : start + size] for start in starts]),
        ids=np.array([f"{name}{suffix}" for suffix in suffixes for name in raw.series_names]),
        recordings=np.tile(raw.series_names, len(starts)),
        time_index=None,
        starts=None,
    )


def _infer_step(observations: Observations, local: Times) -> tuple[Step, np.timedelta64]:
    """Return the step and the phase of times that are regular apart from missing values."""
    series_times = [np.unique(local[part.position]) for part in observations.split_by_series()]
    longest = max(series_times, key=len)
    if len(longest) < 2:
        raise InputError(f"{observations.locate(0)}: a series needs at least 2 time points; check the layout")
    step = get_typical_step(longest)
    phase = _get_common_phase(local[np.bincount(observations.position, minlength=len(local)) > 0], step)
    steps = np.sort(
        [np.median(np.diff(times)) for times in series_times if 10 * len(times) >= len(longest) + 10]
    )
    if len(steps) and steps[-1] > 1.5 * steps[0]:
        step, phase = steps[-1], None
    if phase is None or (is_subdaily(step) and DAY % step):
        raise InputError(
            f"{observations.locate(0)}: the times do not share one regular step, so segments would not align",
            Advice({"resample": format_step(step)}, "the step may be another"),
        )
    return step, phase


def _get_common_phase(local: Times, step: Step) -> np.timedelta64 | None:
    """Return the offset of all times within their steps, or None if it varies. Months have phase 0."""
    if is_monthly(step):
        return np.timedelta64(0, "us")
    phases = local - from_step_numbers(to_step_numbers(local, step), step, local.dtype)
    return None if np.ptp(phases) else phases[0]


def _drop_closed_times(expected: Times, step: Step, local: Times) -> tuple[Times, list[str]]:
    """Drop the weekends and the times of day at which nothing is ever recorded, as on a stock exchange."""
    days, notes = np.unique(local.astype("M8[D]")), []
    if not is_monthly(step) and step <= DAY and np.ptp(days) >= 7 * DAY and np.is_busday(days).all():
        expected = expected[np.is_busday(expected.astype("M8[D]"))]
        notes.append("Nothing is recorded at weekends, so they are skipped.")
    if is_subdaily(step) and not DAY % step and len(days) > 2 and step >= get_typical_step(local):
        times_of_day = expected - expected.astype("M8[D]")
        recorded = np.searchsorted(expected, local, "right") - 1
        is_open = np.isin(times_of_day, times_of_day[recorded[recorded >= 0]])
        if closed := [*map(format_timestamp, np.unique(times_of_day[~is_open]))]:
            notes.append(
                f"Skipped the times of day at which nothing is ever recorded: {format_list(closed)}."
            )
        expected = expected[is_open]
    return expected, notes


def _find_offset_changes(time_index: TimeIndex, expected: Times) -> tuple[NDArray[np.bool_], Times]:
    """Return a mask of the `expected` times that a rise in UTC offset skips, and the times of its falls."""
    is_skipped = np.zeros(len(expected), dtype=bool)
    ordered = time_index[np.argsort(time_index.times)]
    if ordered.utc_offsets is None:
        return is_skipped, expected[:0]
    changes, local_after = np.diff(ordered.utc_offsets), ordered.local[1:]
    is_rise = changes > 0 * HOUR
    for change, time in zip(changes[is_rise], local_after[is_rise], strict=True):
        is_skipped[slice(*np.searchsorted(expected, [time - change, time]))] = True
    return is_skipped, local_after[(changes < 0 * HOUR) & (local_after <= ordered.local[:-1])]


def _cut_recordings(
    raw: RawDataset, observations: Observations, plan: _SegmentPlan, options: PreprocessingOptions
) -> RawDataset:
    """Make a series of each complete segment of each recording."""
    time_index, expected, sizes = observations.time_index, plan.expected_times, np.diff(plan.bounds)
    assert time_index is not None
    is_skipped, repeated_times = _find_offset_changes(time_index, expected)
    observations = observations.reindex(
        TimeIndex(expected), np.searchsorted(expected, time_index.local, "right") - 1
    )
    is_skipped &= np.bincount(observations.position, minlength=len(expected)) == 0
    channel_count, value_count, results = int(observations.channel.max()) + 1, 0, {}
    for recording in observations.split_by_series():
        row = int(recording.series[0])
        first, last = np.searchsorted(plan.bounds, recording.position[[0, -1]], "right")
        value_count += channel_count * int(last - first + 1) * int(sizes.max())
        check_value_count(value_count, raw.locate(row))
        results[row] = _cut_recording(
            recording, channel_count, plan, np.arange(first - 1, last), is_skipped, options
        )
    names = raw.series_names
    prefixes = np.array([f"{name} " for name in names] if len(names) > 1 else [""], dtype=object)
    notes = _describe_segments(raw, results, plan, prefixes, options)
    if days := np.unique(repeated_times.astype("M8[D]")).astype(str).tolist():
        notes.append(f"Averaged the hour that a clock change repeats on {format_list(days)}.")
    numbers = np.concatenate([result.kept for result in results.values()])
    rows = np.repeat(list(results), [len(result.kept) for result in results.values()])
    longest = numbers[sizes[numbers].argmax()]
    return raw.add_notes(*notes).take_metadata(
        rows,
        series=np.concatenate([result.values[:, :, : sizes[longest]] for result in results.values()]),
        ids=prefixes[rows] + plan.names.astype(object)[numbers],
        time_index=TimeIndex(
            expected[plan.bounds[longest] : plan.bounds[longest + 1]] - plan.starts[longest]
        ),
        starts=pd.DatetimeIndex(plan.starts[numbers]),
        recordings=names[rows],
    )


def _describe_segments(
    raw: RawDataset,
    results: dict[int, _RecordingSegments],
    plan: _SegmentPlan,
    prefixes: NDArray[np.object_],
    options: PreprocessingOptions,
) -> list[str]:
    """Return the notes on what was dropped and filled, or raise if no segment is complete."""
    cause, remedy, advice = "", "", []
    for row, result in results.items():
        if not cause and len(times := result.first_missing_time):
            cause = f"; the first missing value is {prefixes[row]}at {format_timestamp(times[0])}"
            if not options.missing:
                advice = [Advice(plan.fill_options)]
                remedy = (
                    f"; to fill it, set {format_list(f'{k} to {v}' for k, v in plan.fill_options.items())}"
                )
            if not options.timezone and (zone := find_transition_timezone(times)):
                remedy += f"; if the times are local to a zone such as {zone}, set the timezone option"
    if not any(len(result.kept) for result in results.values()):
        raise InputError(f"{raw.locate(0)}: no {plan.noun} is complete{cause}", *advice)
    notes = []
    if empty := [str(name) for name in np.delete(raw.series_names, list(results))]:
        notes.append(f"Left out {format_list(empty)}, with no values.")
    if dropped := [
        prefixes[row] + name for row, result in results.items() for name in plan.names[result.dropped]
    ]:
        count = format_count(len(dropped), f"incomplete {plan.noun}")
        notes.append(f"Left out {count}: {format_list(dropped, 11)}{cause}{remedy}.")
    if fill_count := sum(result.fill_count for result in results.values()):
        notes.append(f"Interpolated {format_count(fill_count, 'missing value')}.")
    skipped_times = np.concatenate([result.skipped_times for result in results.values()])
    if days := np.unique(skipped_times.astype("M8[D]")).astype(str).tolist():
        notes.append(f"Interpolated the hour that a clock change skips on {format_list(days)}.")
    return notes


def _cut_recording(
    recording: Observations,
    channel_count: int,
    plan: _SegmentPlan,
    numbers: Indices,
    is_skipped: NDArray[np.bool_],
    options: PreprocessingOptions,
) -> _RecordingSegments:
    """Cut the segments with those `numbers` from one recording, whose positions index the expected times."""
    window = slice(plan.bounds[numbers[0]], plan.bounds[numbers[-1] + 1])
    starts, sizes = plan.bounds[numbers] - window.start, plan.bounds[numbers + 1] - plan.bounds[numbers]
    times, positions = plan.expected_times[window], recording.position - window.start
    values = np.full((channel_count, len(times)), np.nan)
    values[recording.channel, positions] = recording.values
    is_missing = np.isnan(values) & ~is_skipped[window]
    missing_counts = np.add.reduceat(is_missing, starts, axis=1, dtype=np.int64)
    overhang = np.maximum(positions[0] - starts, 0) + np.maximum(starts + sizes - 1 - positions[-1], 0)
    is_inside = overhang <= _MAX_OVERHANG * sizes
    max_missing = 0 if not options.missing else sizes / 2 if options.sparse else sizes - 1
    is_kept = is_inside & (missing_counts.max(axis=0) <= max_missing)
    if is_kept.any():
        values = np.array([interpolate_missing(channel, (times - times[0]) / HOUR) for channel in values])
    if options.difference and positions[-1] > positions[0]:
        # The last value has no successor. Repeating the change before it keeps the last segment whole.
        changes = np.diff(values[:, positions[0] : positions[-1] + 1])
        values = np.pad(changes, ((0, 0), (positions[0], len(times) - positions[-1])), mode="edge")
    offsets = np.arange(np.diff(plan.bounds).max())
    segments = values.take(starts[is_kept, None] + offsets, axis=1, mode="clip")
    return _RecordingSegments(
        values=np.where(offsets < sizes[is_kept, None], segments, np.nan).swapaxes(0, 1),
        kept=numbers[is_kept],
        dropped=numbers[~is_kept],
        fill_count=missing_counts[:, is_kept].sum(),
        skipped_times=times[is_skipped[window] & np.repeat(is_kept, sizes)],
        first_missing_time=times[is_missing.any(axis=0) & np.repeat(is_inside & ~is_kept, sizes)][:1],
    )
