"""Aligning observations by time: time zones, duplicates, resampling, and one time index for all series."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tscbench.datasets.options import PreprocessingOptions, check_value_count
from tscbench.datasets.raw import Codes, Observations, RawDataset
from tscbench.datasets.time_index import (
    DAY,
    Step,
    TimeIndex,
    find_transition_timezone,
    format_step,
    format_timestamp,
    from_step_numbers,
    get_typical_step,
    is_subdaily,
    to_step_numbers,
)
from tscbench.errors import Advice, InputError

# Series share a time index if they fill more than this fraction of it. Two that alternate fill half.
_MIN_COVERAGE = 0.6
# A regular time index that is both this long and this many times longer than the file's is a mistake.
_MAX_STEP_COUNT, _MAX_EXPANSION = 5_000_000, 100


def apply_timezone(observations: Observations, zone: str) -> Observations:
    """Give the times the offsets of `zone`. A repeated local hour is told apart by the order of the rows."""
    time_index = observations.time_index
    if time_index is None or not time_index.has_dates:
        return observations
    times = pd.DatetimeIndex(time_index.times)
    if time_index.utc_offsets is not None:
        return replace(
            observations, time_index=TimeIndex.from_pandas(times.tz_localize("UTC").tz_convert(zone))
        )
    earlier, later = (
        times.tz_localize(zone, ambiguous=np.full(len(times), is_dst), nonexistent="NaT")
        for is_dst in (True, False)
    )
    if earlier.hasnans:
        is_skipped = earlier.isna()[observations.position]
        if len(invalid := np.flatnonzero(is_skipped & ~np.isnan(observations.values))):
            time = format_timestamp(time_index.times[observations.position[invalid[0]]])
            problem = f"{time} does not exist in {zone}, whose clocks skip it; check the timezone option"
            raise InputError(f"{observations.locate(invalid[0])}: {problem}")
        # An unused entry repeats a used time, so that it adds no time point.
        observations, earlier = observations[~is_skipped], earlier.fillna(earlier.min())
    position = observations.position.copy()
    ambiguous = np.flatnonzero((earlier < later)[position])
    keys = [observations.series[ambiguous], observations.channel[ambiguous], times[position[ambiguous]]]
    is_newest_first = times[position[0]] > times[position[-1]]
    repeated = ambiguous[pd.MultiIndex.from_arrays(keys).duplicated("last" if is_newest_first else "first")]
    repeated_positions, ranks = np.unique(position[repeated], return_inverse=True)
    position[repeated] = len(times) + ranks
    time_index = TimeIndex.from_pandas(earlier.append(later[repeated_positions]))
    return replace(observations, position=position, time_index=time_index)


def resolve_duplicates(
    observations: Observations, options: PreprocessingOptions
) -> tuple[Observations, list[str]]:
    """Sort `observations`, with one value for each series, time and channel. Also return the notes."""
    time_index = observations.time_index
    if time_index is None:
        ordered, is_duplicate = observations.sort(np.arange(observations.position.max() + 1))
    else:
        ordered, is_duplicate = observations.sort(np.unique(time_index.times, return_inverse=True)[1])
    if not len(duplicates := np.flatnonzero(is_duplicate)):
        return ordered, []
    first = duplicates[ordered.origin[duplicates].argmin()]
    location, earlier_location = ordered.locate(first), ordered.locate(first - 1)
    if time_index is None:
        raise InputError(f"{location}: the same id and channel as {earlier_location}")
    local = time_index.local[ordered.position[duplicates]]
    zone = find_transition_timezone(local) if time_index.utc_offsets is None else None
    # Repeats that all lie in the hour that some zone repeats are evidence of that change.
    aggregation = options.duplicates or ("mean" if zone and (options.period or options.resample) else None)
    if aggregation is None:
        cause = "a column of ids or channels may be unused"
        advice = [Advice({"duplicates": "mean"}, "duplicates may also be first or last")]
        if zone:
            cause = "this looks like a clock change at the end of daylight-saving time"
            advice.insert(0, Advice({"timezone": zone}, "use your own zone"))
        time = format_timestamp(time_index.local[ordered.position[first]])
        raise InputError(f"{location}: the same id and time as {earlier_location}, {time}; {cause}", *advice)
    note = (
        f"Took the {aggregation} where a time is repeated: {len(duplicates):,} in all, "
        f"from {format_timestamp(local.min())} on."
    )
    return ordered.merge_duplicates(is_duplicate, aggregation), [note]


def check_step_count(observations: Observations, time_index: TimeIndex, step: Step, step_count: int) -> None:
    """Refuse a regular time index of `step_count` steps that would be nearly all missing values."""
    if step_count > max(_MAX_STEP_COUNT, _MAX_EXPANSION * len(time_index)):
        times = np.unique(time_index.local)
        problem = f"steps of {format_step(step)} give {step_count:,} time points from {len(times):,} times"
        gap = np.diff(times).argmax() if len(times) > 1 else 0
        if len(times) > 2 and times[gap + 1] - times[gap] > 0.9 * np.ptp(times):
            stray = times[gap if 2 * gap < len(times) - 1 else gap + 1]
            location = observations.locate(int((time_index.local == stray)[observations.position].argmax()))
            cause = f"because {format_timestamp(stray)} is far from the other times; correct or remove it"
            raise InputError(f"{location}: {problem}, {cause}")
        advice = [Advice({"resample": format_step(get_typical_step(times))})] if len(times) > 1 else []
        raise InputError(f"{observations.locate(0)}: {problem}, so the step is too short", *advice)
    check_value_count(step_count, observations.locate(0))


def resample_observations(observations: Observations, time_index: TimeIndex, step: Step) -> Observations:
    """Average each `step`, on a time index that has every step from the first to the last."""
    # Whole days follow local time. Shorter steps run straight through a daylight-saving change.
    offsets = time_index.utc_offsets if is_subdaily(step) else None
    times = time_index.local if offsets is None else time_index.times + offsets[0]
    numbers = to_step_numbers(times, step)
    check_step_count(observations, time_index, step, int(np.ptp(numbers)) + 1)
    regular = TimeIndex(from_step_numbers(np.arange(numbers.min(), numbers.max() + 1), step, times.dtype))
    if offsets is not None:
        order = np.argsort(times)
        nearest = order[np.searchsorted(times[order], regular.times).clip(max=len(order) - 1)]
        regular = TimeIndex(regular.times - offsets[0], offsets[nearest])
    return observations.reindex(regular, numbers - numbers.min())


def align_series(raw: RawDataset, observations: Observations, is_resampled: bool) -> RawDataset:
    """Turn sorted `observations` into series on one time index, with NaN where only others have a time.

    Series that were recorded at different times are each counted from their own start.
    """
    time_index = observations.time_index
    if time_index is not None and not is_resampled:
        _, distinct, ranks = np.unique(time_index.times, return_index=True, return_inverse=True)
        time_index = time_index[distinct]
        observations = replace(observations, position=ranks.astype(np.int32)[observations.position])
    series, positions = observations.series, observations.position
    is_new_time = np.r_[True, (series[1:] != series[:-1]) | (positions[1:] != positions[:-1])]
    counts = np.bincount(series[is_new_time])
    starts = np.cumsum(counts) - counts
    first, last = positions[is_new_time][starts], positions[is_new_time][starts + counts - 1]
    lengths = last + 1
    if time_index is not None and not _is_time_index_shared(first, last, counts, is_resampled):
        if is_resampled or counts.sum() > _MIN_COVERAGE * (last - first + 1).sum():
            positions, lengths = positions - first[series], last - first + 1
        else:
            positions, lengths = np.cumsum(is_new_time) - 1 - starts[series], counts
        time_index = _compute_elapsed_times(observations[is_new_time], time_index, positions[is_new_time])
        raw = raw.add_notes("The series do not share their times, so each is counted from its own start.")
    elif time_index is not None and (time_index.has_dates or first.any()):  # an early end is missing values
        lengths = np.full(len(counts), len(time_index))
    channel_count, ends = int(observations.channel.max()) + 1, np.cumsum(lengths, dtype=np.int64)
    check_value_count(int(ends[-1]) * channel_count, observations.locate(0))
    values = np.full((channel_count, ends[-1]), np.nan)
    values[observations.channel, (ends - lengths)[series] + positions] = observations.values
    raw = replace(raw, observations=None, time_index=time_index)
    if np.ptp(lengths) > 0:
        return replace(raw, series=np.hsplit(values, ends[:-1]))
    return replace(raw, series=values.reshape(channel_count, len(lengths), -1).swapaxes(0, 1))


def _is_time_index_shared(first: Codes, last: Codes, counts: Codes, is_resampled: bool) -> bool:
    """Decide from each series' `first` and `last` position, and its number of times in `counts`."""
    spans = last - first + 1
    if np.ptp(counts) == 0 and (spans == counts).all() and not is_resampled:  # whole windows of one length
        return not first.any()
    active_counts = np.searchsorted(np.sort(first), first, "right") - np.searchsorted(np.sort(last), first)
    mostly_overlap = 2 * active_counts.max() > len(counts)
    are_dense = is_resampled or counts.sum() > _MIN_COVERAGE * spans.sum()
    return bool(counts.mean() > _MIN_COVERAGE * (last.max() + 1) or (mostly_overlap and are_dense))


def _compute_elapsed_times(
    observations: Observations, time_index: TimeIndex, positions: Codes
) -> TimeIndex | None:
    """Return the times since each series' start if all agree, or None if each is regular at its own rate."""
    times = time_index.times[observations.position]
    table = pd.DataFrame({"series": observations.series, "position": positions, "time": times})
    table["elapsed"] = table["time"] - table.groupby("series")["time"].transform("first")
    table["step"] = (table["time"].diff() / table["position"].diff()).where(table["position"] > 0)
    elapsed = table.groupby("position")["elapsed"].agg(["min", "max"])
    agree = not (elapsed["max"] - elapsed["min"] > table["step"].median() / 2).any()
    if agree and len(elapsed) == positions.max() + 1:
        return TimeIndex(elapsed["min"].to_numpy())
    typical = table.groupby("series")["step"].transform("median")
    is_irregular = (table["step"] - typical).abs() > typical / 2
    if time_index.has_dates:  # trading days skip weekends and holidays
        is_irregular &= ~((typical == DAY) & (table["step"] <= 5 * DAY))
    if is_irregular.any():
        short_step = np.quantile(table["step"].dropna().to_numpy(), 0.25, method="lower")
        location = observations.locate(int(is_irregular.argmax()))
        advice = Advice({"resample": format_step(short_step)}, "the step may be another")
        raise InputError(f"{location}: the times are uneven, and differ among series", advice)
    return None
