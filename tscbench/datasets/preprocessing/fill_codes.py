"""Fill codes: numbers such as -9999, which instruments and agencies write where they have no value."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from tscbench.datasets.options import NO_COLUMN
from tscbench.datasets.raw import RawDataset
from tscbench.datasets.time_index import format_timestamp
from tscbench.errors import Advice, InputError
from tscbench.utils.arrays import MAX_MAGNITUDE, Floats

_NINES = [f"{sign}{'9' * count}{end}" for sign in "-+" for count in range(2, 6) for end in ("", ".9", ".99")]
# The limits of the integer types, and the defaults of well logs, flux towers, NetCDF, GRIB and rasters.
_OTHER_CODES = (
    "999999 -999999 9999999 -9999999 "
    "-32768 -32767 32767 65535 -2147483648 2147483647 4294967295 -999.25 -6999 -7777 -8888 "
    "1e20 -1e20 9.999e20 1e30 -1e30 -9.99e33 -1e34 1e35 1e36 9.969e36 9.96921e36 -9.96921e36 9.97e36 1e37 "
    "1e38 3.4e38 -3.4e38 3.4028235e38 -3.4028235e38"
)
# In single precision, which many of those files have. A count of 99 is too often real.
_FILL_CODES = np.array([code for code in _NINES + _OTHER_CODES.split() if code != "+99"], dtype=np.float32)
_MAX_ORDINARY_MAGNITUDE = 1e15  # among larger measurements, no code stands out
_MAX_SERIES_CHECKED = 20


def mask_fill_codes(raw: RawDataset, gap_values: list[str]) -> None:
    """Replace the numbers in `gap_values` by NaN, in place, and refuse any other that looks like a code."""
    series = raw.series if raw.observations is None else raw.observations.values
    arrays = [series] if isinstance(series, np.ndarray) else series
    for text in gap_values:
        with suppress(ValueError):  # a word, which the table reader has already masked
            number = float(text)
            for values in arrays:
                values[(values == number) | (values == _to_float32(np.array(number)))] = np.nan
    if NO_COLUMN not in gap_values:
        large = np.concatenate([values[(values >= 99) | (values <= -99)] for values in arrays])
        is_code = np.isin(_to_float32(large), _FILL_CODES)
        # A series in a row, or in an array, measures the same quantity as the others of its channel.
        is_one_quantity = (
            raw.layout in (None, "rows") and raw.observations is None and len(raw.series[0]) == 1
        )
        for code in np.unique(large[is_code]):
            if not (is_one_quantity and _is_near(large[~is_code], code).any()):
                _check_code(raw, code, gap_values)


def _to_float32(values: Floats) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def _is_near(values: Floats, code: float) -> NDArray[np.bool_]:
    return np.abs(values - code) < abs(code) / 10


def _check_code(raw: RawDataset, code: float, gap_values: list[str]) -> None:
    """Refuse `code` if it lies far outside the other values of some series' channel."""
    observations = raw.to_observations()
    values = observations.values
    is_measured = (np.abs(values) <= MAX_MAGNITUDE) & ~np.isin(_to_float32(values), _FILL_CODES)
    measured = values[is_measured]
    if len(np.unique(measured[:100_000])) < 3 or np.abs(measured).max() > _MAX_ORDINARY_MAGNITUDE:
        return
    keys = observations.series.astype(np.int64) * (observations.channel.max() + 1) + observations.channel
    hits = np.flatnonzero(values == code)
    hits = hits[~np.isin(keys[hits], keys[is_measured & _is_near(values, code)])]
    for hit in hits[np.sort(np.unique(keys[hits], return_index=True)[1])[:_MAX_SERIES_CHECKED]]:
        others = values[is_measured & (keys == keys[hit])]
        others = others if len(others) else measured
        if abs(code) > 2 * np.abs(others).max() or code < 0 <= others.min():
            position, text = observations.position[hit], repr(float(code)).removesuffix(".0")
            time_index = observations.time_index
            time = (
                f"time point {position + 1}"
                if time_index is None
                else format_timestamp(time_index.local[position])
            )
            name = "" if raw.ids is None else f" of '{raw.ids[observations.series[hit]]}'"
            raise InputError(
                f"{observations.locate(hit)}: the {text}{name} at {time} looks like a code for a missing "
                f"value, as others lie from {others.min():g} to {others.max():g}",
                Advice({"gap_values": [*gap_values, text]}, "it is a code"),
                Advice({"gap_values": [*gap_values, NO_COLUMN]}, "it was measured"),
            )
