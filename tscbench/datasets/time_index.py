"""The times of a dataset's points, and arithmetic on the steps between them."""

from dataclasses import dataclass
from datetime import UTC, timezone
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tscbench.datasets.options import split_step
from tscbench.errors import Advice, InputError
from tscbench.utils.arrays import Floats, Indices

Times = NDArray[Any]  # datetime64[us], timedelta64[us] or float64
Step = Any  # a np.timedelta64, which may count months, or a float if the times are numbers

HOUR, DAY = np.timedelta64(1, "h"), np.timedelta64(1, "D")
_STEP_ORIGIN = np.datetime64("1970-01-05")  # a Monday, so that weeks start on Mondays
_ROUND_STEPS = "1ms 10ms 100ms 1s 5s 10s 30s 1min 5min 10min 15min 30min 1h 2h 3h 6h 12h 1d 7d"
# One zone for each common abbreviation and each common daylight-saving rule.
COMMON_TIMEZONES = [
    f"{region}/{city}"
    for region, cities in {
        "Europe": "Berlin London Helsinki Lisbon",
        "America": "New_York Chicago Denver Los_Angeles Anchorage Halifax Santiago Sao_Paulo",
        "Australia": "Sydney Adelaide",
        "Pacific": "Auckland",
    }.items()
    for city in cities.split()
]


@dataclass(frozen=True)
class TimeIndex:
    times: Times  # in UTC, if there are offsets
    utc_offsets: Times | None = None

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        """Join `parts`. The offsets are kept only if every part has them."""
        offsets = [part.utc_offsets for part in parts if part.utc_offsets is not None]
        if len(offsets) < len(parts):
            return cls(np.concatenate([part.local for part in parts]))
        return cls(np.concatenate([part.times for part in parts]), np.concatenate(offsets))

    @classmethod
    def from_pandas(cls, index: pd.Index, utc_offsets: Times | None = None) -> Self:
        if not isinstance(index.dtype, pd.DatetimeTZDtype):
            return cls(index.to_numpy())
        times, local = index.tz_convert(None).to_numpy(), index.tz_localize(None).to_numpy()
        return cls(times, local - times if utc_offsets is None else utc_offsets)

    def to_pandas(self) -> pd.Index:
        if self.utc_offsets is None:
            return pd.Index(self.times)
        return pd.DatetimeIndex(self.times, tz=UTC).tz_convert(timezone(self.utc_offsets[0].item()))

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, key: Any) -> Self:
        return type(self)(self.times[key], None if self.utc_offsets is None else self.utc_offsets[key])

    @property
    def local(self) -> Times:
        """The wall-clock times."""
        return self.times if self.utc_offsets is None else self.times + self.utc_offsets

    @property
    def has_dates(self) -> bool:
        return self.times.dtype.kind == "M"

    def compute_coordinates(self) -> Floats:
        """Return each time's distance from the first in typical steps: exactly 0, 1, 2, … if regular."""
        regular = np.arange(len(self), dtype=np.float64)
        if len(self) < 3:
            return regular
        step = get_typical_step(self.local)
        times = self.times if is_subdaily(step) else self.local
        times = times.astype("M8[M]") if is_monthly(step) else times
        coordinates = (times - times[0]) / step
        return regular if np.allclose(coordinates, regular, rtol=1e-9, atol=1e-4) else coordinates

    def describe_spacing(self) -> list[str]:
        """Return a note on irregular steps, if any: methods take each point to be one step after the last."""
        steps, local = np.diff(self.compute_coordinates()), self.local
        if (np.abs(steps - 1) <= 0.5).all():
            return []
        step = get_typical_step(local)
        if self.has_dates and np.is_busday(local.astype("M8[D]")).all() and not is_monthly(step):
            first, last = (local[:-1] + step).astype("M8[D]"), (local[1:] - step).astype("M8[D]")
            steps[(steps > 1.5) & (np.busday_count(first, last + DAY) == 0)] = 1  # a weekend
        remedy = f"the resample option, set to {format_step(step)},"
        absent_count = np.count_nonzero(steps > 1.5)
        if steps.min() < 0.5 or 2 * absent_count >= len(steps):
            return [f"The times are unevenly spaced, but each counts as one step; {remedy} evens them."]
        if not absent_count:
            return []
        longest, local = steps.argmax(), local.astype("M8[M]") if is_monthly(step) else local
        ends = dict.fromkeys(map(format_timestamp, [local[longest] + step, local[longest + 1] - step]))
        others = f", the longest of {absent_count:,} such intervals" if absent_count > 1 else ""
        absent = f"Absent from every series, and skipped: {' to '.join(ends)}{others}"
        return [f"{absent}; {remedy} makes these missing values."]


def is_monthly(step: Step) -> bool:
    return isinstance(step, np.timedelta64) and np.datetime_data(step.dtype)[0] == "M"


def is_subdaily(step: Step) -> bool:
    return isinstance(step, np.timedelta64) and not is_monthly(step) and bool(step < DAY)


def get_typical_step(times: Times) -> Step:
    """Return the median step between the distinct `times`, of which there must be two."""
    steps = np.diff(times := np.sort(times))
    times, steps = times[np.r_[True, steps.astype(bool)]], np.sort(steps[steps.astype(bool)])
    step = steps[(len(steps) - 1) // 2]
    if times.dtype.kind == "M" and step >= 27 * DAY and (step != steps[-1] or step % (7 * DAY)):
        months = np.sort(np.diff(times.astype("M8[M]")))
        if months[0] and abs(step / DAY - 30.4 * months[(len(months) - 1) // 2].astype(int)) < 4:
            return months[(len(months) - 1) // 2]
    return step


def parse_step(text: str) -> Step:
    count, unit = split_step(text)
    if unit == "months":
        return np.timedelta64(round(count), "M")
    return np.timedelta64(round(count * 1e6), "us") if unit == "seconds" else count


def format_step(step: Step) -> str:
    """Format the round step nearest to `step` as a value of the resample option."""
    if is_monthly(step):
        return f"{step.astype(int)}mo"
    if not isinstance(step, np.timedelta64):
        return np.format_float_positional(step, precision=3, fractional=False, trim="-")
    if step > 7 * DAY:
        return f"{round(step / DAY)}d"
    return min(_ROUND_STEPS.split(), key=lambda text: abs(np.log(parse_step(text) / step)))


def check_same_step(time_index: TimeIndex, reference: TimeIndex, location: str) -> None:
    step, expected = (format_step(get_typical_step(index.local)) for index in (time_index, reference))
    if step != expected:
        problem = f"{location}: its times are {step} apart, the other file's {expected}"
        raise InputError(problem, Advice({"resample": expected}))


def to_step_numbers(times: Times, step: Step) -> Indices:
    """Return the number of the step that contains each time, counted from a fixed origin."""
    if times.dtype.kind == "f":
        return np.floor(times / step + 1e-9).astype(np.int64)  # 0.3 / 0.1 is just under 3
    times = times.astype("M8[M]") if is_monthly(step) else times
    return (times - _STEP_ORIGIN.astype(times.dtype) if times.dtype.kind == "M" else times) // step


def from_step_numbers(numbers: Indices, step: Step, dtype: np.dtype[Any]) -> Times:
    """Return the start time of each numbered step."""
    origin = _STEP_ORIGIN.astype("M8[M]") if is_monthly(step) else _STEP_ORIGIN
    return (origin + numbers * step if dtype.kind == "M" else numbers * step).astype(dtype)


def find_transition_timezone(local: Times) -> str | None:
    """Return a zone whose daylight-saving changes skip or repeat all the `local` times, to suggest it."""
    if local.dtype.kind == "M":
        times = pd.DatetimeIndex(np.unique(local)[:1000])
        for zone in COMMON_TIMEZONES:
            if times.tz_localize(zone, ambiguous="NaT", nonexistent="NaT").isna().all():
                return zone
    return None


def format_timestamp(time: Any) -> str:
    """Format `time` for a message or an id."""
    if isinstance(time, np.datetime64):
        return str(pd.Timestamp(time)).removesuffix(":00").removesuffix(" 00:00")
    if isinstance(time, np.timedelta64):
        return str(pd.Timedelta(time)).removeprefix("0 days ").removesuffix(":00")
    return f"{time:.12g}"
