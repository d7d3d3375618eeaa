"""Missing values and unequal lengths: refusing them, or handling them as the options say."""

from dataclasses import replace

import numpy as np

from tscbench.datasets.options import PreprocessingOptions, check_value_count
from tscbench.datasets.raw import RawDataset
from tscbench.datasets.time_index import format_timestamp
from tscbench.errors import Advice, InputError
from tscbench.utils.arrays import MAX_MAGNITUDE, Floats, Indices
from tscbench.utils.text import format_count, format_list

INTERPOLATE = Advice({"missing": "interpolate"})
EQUALISE_LENGTHS = Advice({"length": "pad"}, "length may also be truncate or resample")


def drop_sparse_series(raw: RawDataset) -> RawDataset:
    """Drop the series with under half of their values. Times at which no series has one do not count."""
    masks = [~np.isnan(values) for values in raw.series]
    is_used = np.zeros(max(mask.shape[1] for mask in masks), dtype=bool)
    for mask in masks:
        is_used[: mask.shape[1]] |= mask.any(axis=0)
    expected = [is_used[: mask.shape[1] if raw.time_index is None else None].sum() for mask in masks]
    is_kept = 2 * np.array([mask.sum(axis=1).min() for mask in masks]) >= np.maximum(expected, 1)
    if not is_kept.any():
        raise InputError(f"{raw.locate(0)}: this and every other series has under half of its values")
    if is_kept.all():
        return raw
    names, rows = [str(name) for name in raw.series_names[~is_kept]], np.flatnonzero(is_kept)
    note = f"Left out {len(names):,} series with under half of their values: {format_list(names, 11)}."
    return raw.take_metadata(rows, series=[raw.series[row] for row in rows.tolist()]).add_notes(note)


def complete_series(raw: RawDataset, options: PreprocessingOptions, length: int | None = None) -> RawDataset:
    """Return finite series in one array, of `length` points if given, or raise with the option to set."""
    X = raw.series
    is_finite = isinstance(X, np.ndarray) and -MAX_MAGNITUDE <= X.min() <= X.max() <= MAX_MAGNITUDE
    if not is_finite or length not in (None, X[0].shape[1]):
        raw = _impute_and_resize(raw, options, length)
    if raw.series[0].shape[1] < 2:
        raise InputError(f"{raw.locate(0)}: a series needs at least 2 time points; check the layout")
    return raw


def interpolate_missing(values: Floats, coordinates: Floats) -> Floats:
    """Fill NaN by linear interpolation over `coordinates`, and with the nearest value at either end."""
    is_missing = np.isnan(values)
    if not is_missing.any() or is_missing.all():
        return values
    return np.where(is_missing, np.interp(coordinates, coordinates[~is_missing], values[~is_missing]), values)


def _impute_and_resize(raw: RawDataset, options: PreprocessingOptions, length: int | None) -> RawDataset:
    time_index, channel_count = raw.time_index, len(raw.series[0])
    lengths = np.array([_get_channel_lengths(raw, row, options) for row in range(len(raw.series))])
    longest, width = int(lengths.max()), max(values.shape[1] for values in raw.series)
    length = length or (int(lengths.min()) if options.length == "truncate" else longest)
    check_value_count(
        lengths.size * length, f"{raw.locate(int(lengths.max(axis=1).argmax()))} is so long that"
    )
    if options.length is None and np.ptp(lengths) > 0:
        _check_trailing_blanks(raw, lengths[:, 0], options)
    coordinates = np.arange(longest, dtype=float) if time_index is None else time_index.compute_coordinates()
    X, fill_counts = np.empty((len(lengths), channel_count, length)), np.zeros(len(lengths), dtype=np.int64)
    for (row, channel), count in np.ndenumerate(lengths):
        values = raw.series[row][channel, :count]
        is_missing = np.isnan(values)
        if options.missing is None and is_missing.any():
            position = is_missing.argmax()
            time = "" if time_index is None else f" ({format_timestamp(time_index.local[position])})"
            raise InputError(
                f"{raw.locate(row)}: a missing value at time point {position + 1}{time}", INTERPOLATE
            )
        fill_counts[row] += is_missing[:length].sum() + (0 if options.length else length - count)
        X[row, channel] = _resize(interpolate_missing(values, coordinates[:count]), length, options.length)
    notes = [_describe_fills(raw, fill_counts, X[0].size, options)] if fill_counts.any() else []
    if longest < width and time_index is not None:
        first_unused = format_timestamp(time_index.local[longest])
        notes.append(f"Left out the times from {first_unused} on, at which no series has a value.")
    if options.length and (resized_count := (lengths != length).any(axis=1).sum()):
        verb = {"pad": "Padded", "truncate": "Truncated", "resample": "Resampled"}[options.length]
        notes.append(f"{verb} {resized_count:,} series to {length:,} time points.")
        time_index = None if options.length == "resample" or length > width else time_index
    return replace(raw, series=X, time_index=time_index, has_ragged_channels=False).add_notes(*notes)


def _get_channel_lengths(raw: RawDataset, row: int, options: PreprocessingOptions) -> Indices:
    """Validate series `row`, and return its channels' lengths without the NaN that pads them."""
    values, location = raw.series[row], raw.locate(row)
    if len(values) != len(raw.series[0]):
        raise InputError(f"{location}: {len(values)} channels, but {raw.locate(0)} has {len(raw.series[0])}")
    is_present = ~np.isnan(values)
    if not is_present.any(axis=1).all():
        problem = f"{location}: no values{' in one channel' if is_present.any() else ''}"
        raise InputError(problem, Advice({"sparse": "drop"}, "leave out such series"))
    if (is_too_large := np.abs(values) > MAX_MAGNITUDE).any():
        raise InputError(
            f"{location}: time point {np.argwhere(is_too_large)[0, 1] + 1} is {values[is_too_large][0]:g}; "
            f"values must lie within ±{MAX_MAGNITUDE:g}"
        )
    lengths = values.shape[1] - is_present[:, ::-1].argmax(axis=1)
    if raw.has_ragged_channels and options.length is None and np.ptp(lengths) > 0:
        problem = f"{location}: the channels differ in length, from {lengths.min()} to {lengths.max()}"
        raise InputError(problem, Advice({"length": "resample"}, "length may also be pad or truncate"))
    return lengths if raw.has_ragged_channels else np.full(len(values), lengths.max())


def _check_trailing_blanks(raw: RawDataset, lengths: Indices, options: PreprocessingOptions) -> None:
    """Refuse unequal `lengths`, unless they come from blank last fields that `missing` will fill."""
    is_rectangular = len({values.shape for values in raw.series}) == 1
    if is_rectangular and options.missing:
        return
    expected = lengths.max() - np.bincount(lengths)[::-1].argmax()  # the longest of the most common
    row = int(np.argmax(lengths != expected))
    advice = [EQUALISE_LENGTHS]
    if is_rectangular:
        advice.append(INTERPOLATE._replace(explanation="the blanks at the end are missing values"))
    raise InputError(f"{raw.locate(row)}: {lengths[row]} time points, while others have {expected}", *advice)


def _describe_fills(raw: RawDataset, fill_counts: Indices, size: int, options: PreprocessingOptions) -> str:
    worst = int(fill_counts.argmax())
    note = (
        f"Interpolated {format_count(int(fill_counts.sum()), 'missing value')} in "
        f"{np.count_nonzero(fill_counts):,} series; '{raw.series_names[worst]}' had the most, "
        f"{fill_counts[worst]:,} of {size:,}."
    )
    if 2 * fill_counts[worst] > size and not options.sparse:
        note += " The sparse option, set to drop, leaves out series that are mostly missing."
    return note


def _resize(values: Floats, length: int, method: str | None) -> Floats:
    if method == "resample" and len(values) != length:
        return np.interp(np.linspace(0, len(values) - 1, length), np.arange(len(values)), values)
    return (
        values[:length] if len(values) >= length else np.pad(values, (0, length - len(values)), mode="edge")
    )
