"""The order of the preprocessing steps: mask, align, segment, impute, difference, clean and normalise."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tscbench.datasets.dataset import Dataset
from tscbench.datasets.options import Preprocess, PreprocessingOptions
from tscbench.datasets.preprocessing.alignment import (
    align_series,
    apply_timezone,
    resample_observations,
    resolve_duplicates,
)
from tscbench.datasets.preprocessing.combination import match_channels, match_times
from tscbench.datasets.preprocessing.fill_codes import mask_fill_codes
from tscbench.datasets.preprocessing.missing_values import (
    EQUALISE_LENGTHS,
    complete_series,
    drop_sparse_series,
)
from tscbench.datasets.preprocessing.outliers import TypicalRange, interpolate_outliers
from tscbench.datasets.preprocessing.segmentation import cut_periods
from tscbench.datasets.raw import RawDataset
from tscbench.datasets.time_index import (
    DAY,
    Step,
    TimeIndex,
    format_step,
    format_timestamp,
    get_typical_step,
    is_monthly,
    parse_step,
)
from tscbench.errors import Advice, InputError
from tscbench.utils.arrays import z_normalise

# The options that need times, which arrays in memory do not have.
TIME_OPTIONS = ("timezone", "duplicates", "resample", "period")


def align_and_segment(raw: RawDataset, options: PreprocessingOptions) -> RawDataset:
    """Run the steps that apply to each file alone. The series may still have missing values."""
    mask_fill_codes(raw, options.gap_values)
    if options.period and raw.starts is not None and raw.time_index is not None:
        raw = _join_daily_rows(raw, raw.starts, raw.time_index)
    has_dates = raw.time_index is not None and raw.time_index.has_dates
    if raw.observations is not None or options.resample or options.period or (options.timezone and has_dates):
        observations = raw.to_observations()
        if options.timezone:
            observations = apply_timezone(observations, options.timezone)
        observations, notes = resolve_duplicates(observations, options)
        raw = replace(raw, series=[], observations=observations).add_notes(*notes)
        step = _validate_time_options(observations.time_index, options, raw.locate(0))
        if options.period:
            return cut_periods(raw, observations, step, options)
        if step is not None and observations.time_index is not None:
            observations = resample_observations(observations, observations.time_index, step)
        raw = align_series(raw, observations, is_resampled=step is not None)
    if raw.time_index is not None:
        raw = raw.add_notes(*raw.time_index.describe_spacing())
    return drop_sparse_series(raw) if options.sparse else raw


def finalise_dataset(
    raw: RawDataset,
    name: str,
    options: Preprocess,
    reference: RawDataset | None = None,
    typical_range: TypicalRange | None = None,
) -> Dataset:
    """Run the remaining steps, giving the result the channels, times and length of `reference`, if any.

    Outliers are judged by `typical_range`, or else by the series' own.
    """
    expected_length = None if reference is None else reference.series[0].shape[1]
    length = expected_length if options.length else None
    if reference is not None:
        raw = match_channels(raw, reference)
    if options.difference and not options.period:  # segmentation takes differences across its cuts
        raw = complete_series(raw, options, length and length + 1)
        raw = replace(raw, series=np.diff(raw.series), time_index=raw.time_index and raw.time_index[:-1])
    if reference is not None:
        raw = match_times(raw, reference, options)
    dataset = complete_series(raw, options, length).to_dataset(name)
    if reference is not None and dataset.shape[2] != expected_length:
        problem = f"{dataset.shape[2]} time points, but {reference.locate(0)} has {expected_length}"
        raise InputError(f"{raw.locate(0)}: {problem}, so the two differ in length", EQUALISE_LENGTHS)
    if options.outliers:
        typical_range = typical_range or TypicalRange.from_series(dataset.X)
        dataset = interpolate_outliers(dataset, typical_range.find_outliers(dataset.X))
    return replace(dataset, X=z_normalise(dataset.X)) if options.normalise else dataset


def _join_daily_rows(raw: RawDataset, starts: pd.DatetimeIndex, time_index: TimeIndex) -> RawDataset:
    """Join the rows of a table with a day in each row into one series for each recording."""
    times_of_day = time_index.times
    if times_of_day.dtype.kind != "m":  # numbered columns, which divide the day evenly
        times_of_day = np.arange(len(time_index)) * DAY.astype("m8[us]") // len(time_index)
    elif times_of_day[-1] == DAY:  # each time is the end of its interval
        times_of_day = times_of_day - times_of_day[0]
    names = np.zeros(len(starts), dtype=int) if raw.recordings is None else raw.recordings
    (recording, ids), (day, days) = pd.factorize(names), pd.factorize(starts.to_numpy())
    first_rows = np.unique(recording, return_index=True)[1]
    if any(
        field is not None and (field != field[first_rows][recording]).any() for field in (raw.y, raw.groups)
    ):
        raise InputError(
            f"{raw.locate(0)}: each row is a day with its own label or group; remove the period option"
        )
    observations = raw.to_observations()
    observations = replace(
        observations,
        series=recording[observations.series],
        position=day[observations.series] * len(times_of_day) + observations.position,
        time_index=TimeIndex(np.add.outer(days, times_of_day).ravel()),
    )
    return raw.take_metadata(first_rows, series=[], observations=observations, ids=ids, starts=None)


def _validate_time_options(
    time_index: TimeIndex | None, options: PreprocessingOptions, location: str
) -> Step | None:
    """Check that the times suit `period` and `resample`, and return the step of the latter."""
    remedy = "name their columns with the time option, and give an unusual spelling as time_format"
    if options.period and (time_index is None or not time_index.has_dates):
        raise InputError(f"{location}: the period option needs dates, and none were found; {remedy}")
    if options.resample is None:
        return None
    if time_index is None:
        raise InputError(f"{location}: the resample option needs times, and none were found; {remedy}")
    step, kind = parse_step(options.resample), time_index.times.dtype.kind
    if isinstance(step, float) != (kind == "f") or (kind == "m" and is_monthly(step)):
        example = format_timestamp(time_index.local[0])
        problem = f"a step of {options.resample} does not suit times such as {example}"
        typical_step = get_typical_step(time_index.times) if np.ptp(time_index.times) else 1.0
        raise InputError(f"{location}: {problem}", Advice({"resample": format_step(typical_step)}))
    return step
