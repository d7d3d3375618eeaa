"""Parsing times, down a column or along a header.

A timestamp is split into a date and a time of day with its zone. Each part has few distinct values, and only
those are parsed, so that every spelling takes about the same time.
"""

import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tscbench.datasets.options import SECONDS_PER_UNIT, ReadOptions
from tscbench.datasets.raw import Locator
from tscbench.datasets.readers.tabular.numbers import TEXT, classify_fields, parse_numbers
from tscbench.datasets.time_index import COMMON_TIMEZONES, DAY, TimeIndex, Times, get_typical_step, is_monthly
from tscbench.errors import Advice, InputError
from tscbench.utils.arrays import Floats, Indices

_MONTHS, _WEEKDAYS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", "mon|tue|wed|thu|fri|sat|sun"
_MONTH = rf"({_MONTHS})(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_WEEKDAY = rf"({_WEEKDAYS})(s|nes|rs|ur)?(day)?"
CALENDAR_WORD = re.compile(rf"{_MONTH}([- ]\d+)?|{_WEEKDAY}", re.I)
NUMBERED = re.compile(r"(\D*?)(\d{1,15}(?:\.\d+)?)(\D*)")  # such as t0, "day 12" or 24h
TIME_OF_DAY = re.compile(r"\d\d?(:\d\d| ?[AP]M$| [-–] \d\d$)|noon$|midnight$", re.I)
DATE = re.compile(
    rf"({_WEEKDAY},? )?(X?\d{{1,4}}(?P<separator>[-/.])\d\d?(?P=separator)\d{{1,4}}"
    rf"|\d\d?[- ]?{_MONTH}[- ]?\d\d|{_MONTH}[- ]\d\d?,? \d\d)"
    rf"|\d{{4}}[-/]\d\d$|\d\d?/\d{{4}}$|\d{{4}}[- ]?[MQW]\d\d?$|Q\d[-/ ]?\d{{4}}$|{_MONTH}[- ]\d{{4}}"
    rf"|\d{{4}}[- ]{_MONTH}|\d{{4}} \[YR|(19|20)\d\d[01]\d[0-3]\d($|[ T]\d\d)",
    re.I,
)
# The second time of an interval is dropped.
_TIMESTAMP_PARTS = (
    r"^(?P<date>.{0,6}.*?)"
    r"(?:(?P<time>(?:T\d\d|[ _:]\d\d?(?::\d\d| ?[apAP]\.?[mM])).*?)(?: (?:[-–]|to) .*|/\d.*)?| [-–] [^:]*)?$"
)
_TIME_PARTS = (
    r"(?i)^[T _:]?(?P<hour>\d{1,4})(?::(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:[.,]\d+)?))?)?"
    r" ?(?:(?P<meridiem>[ap])\.?m\b\.?)? ?(?P<zone>[^\d:].*)?$"
)
_DAY_AND_MONTH = r"^(\d\d?)[-/.](\d\d?)[-/.]\d{2,4}"
_TWO_DIGIT_YEAR = r"(?i)^(\d\d?[-/. ](?:\d\d?|[a-z]+)[-/. ]|[a-z]+ \d\d?,? )(\d\d)$"
_DATE_REWRITES = {
    r"^(\d{4})[- ]?M(\d\d?)$": r"\1-\2",
    r"^(\d{4})[- ]?(W\d\d?)$": r"\1-\2-1",
    r"^(\d{4}) (Q\d)$": r"\1\2",
    r"^(Q\d)[-/ ]?(\d{4})$": r"\2\1",
}
_DIGIT_FORMATS = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_SAMPLE_SIZE = 200


def is_date_or_time(text: str) -> bool:
    return bool(DATE.match(text) or TIME_OF_DAY.match(text))


def to_durations(seconds: Floats) -> Times:
    return np.round(1e6 * seconds).astype("m8[us]")


@dataclass
class TimeParser:
    options: ReadOptions
    locate: Locator  # by index in the texts
    is_ordered: bool = False  # the order of the texts may settle doubts, as a header's does
    notes: list[str] = field(default_factory=list)

    def parse(self, texts: pa.Array) -> TimeIndex:
        """Return a time for each text."""
        if self.options.time_format:
            return self._parse_with_format(texts, self.options.time_format)
        sample = texts[:_SAMPLE_SIZE].to_pylist()
        if 2 * (classify_fields(sample) == TEXT).sum() <= len(sample):
            numbers = parse_numbers(texts, self.options.decimal, self.locate)
            if np.isnan(numbers).any():
                raise InputError(f"{self.locate(int(np.isnan(numbers).argmax()))}: no time")
            return TimeIndex(_convert_numeric_dates(numbers))
        for parse in (self._parse_calendar_words, self._parse_times_of_day, self._parse_numbered):
            if parse(sample) is not None and (times := parse(texts.to_pylist())) is not None:
                return TimeIndex(times)
        with suppress(pa.ArrowInvalid):  # ISO 8601 without offsets
            pc.cast(texts[:1], pa.timestamp("us"))  # a failing cast does not stop early
            return TimeIndex(pc.cast(texts, pa.timestamp("us")).to_numpy())
        return self._parse_timestamps(texts)

    def _check_parsed(self, texts: pa.Array, times: Times, remedy: str) -> None:
        if (is_invalid := np.isnat(times)).any():
            index = int(is_invalid.argmax())
            raise InputError(
                f"{self.locate(index)}: {texts[index].as_py()[:40]!r} is not a time or date{remedy}"
            )

    def _parse_with_format(self, texts: pa.Array, time_format: str) -> TimeIndex:
        strings, local_format = texts.to_pandas(), re.sub(" ?%[zZ]$", "", time_format)
        try:
            times = pd.to_datetime(strings, format=time_format, utc=True, errors="coerce").to_numpy("M8[us]")
        except (ValueError, re.error) as error:
            raise InputError(f"option time_format: {error}") from None
        self._check_parsed(texts, times, f" in the time_format '{time_format}'")
        if local_format == time_format:
            return TimeIndex(times)
        return TimeIndex(
            times, pd.to_datetime(strings, format=local_format, exact=False).to_numpy("M8[us]") - times
        )

    def _parse_calendar_words(self, texts: list[str]) -> Times | None:
        """Parse months and weekdays as their numbers, and a spreadsheet's Jan-26 as a month."""
        if not all(map(CALENDAR_WORD.fullmatch, texts)):
            return None
        for words in (_MONTHS.split("|"), _WEEKDAYS.split("|")):
            if all(text[:3].lower() in words and not text[-1].isdigit() for text in texts):
                numbers = np.array([words.index(text[:3].lower()) + 1.0 for text in texts])
                return _unwrap_cycle(numbers, len(words)) if self.is_ordered else numbers
        months = _parse_dates(_expand_years(pd.Series([f"01-{text}" for text in texts])), day_first=True)
        is_monthly = (np.diff(np.sort(months)) <= 92 * DAY).all()  # or else it is the 26th of January
        return months if is_monthly and not np.isnat(months).any() else None

    def _parse_times_of_day(self, texts: list[str]) -> Times | None:
        if " days" in texts[0]:  # as pandas writes a duration
            durations = pd.to_timedelta(pd.Series(texts), errors="coerce").to_numpy("m8[us]")
            return None if np.isnat(durations).any() else durations
        if not TIME_OF_DAY.match(texts[0]):
            return None
        words = {"noon": "12:00", "midnight": "0:00" if texts[0].lower() == "midnight" else "24:00"}
        starts = [re.sub(" ?[-–].*", "", words.get(text.lower(), text)) for text in texts]
        durations, zones = _split_zones(pa.array(starts))
        if np.isnat(durations).any() or any(re.search(r"\d", zone) for zone in zones.unique().to_pylist()):
            return None
        return _unwrap_cycle(durations, DAY.astype("m8[us]")) if self.is_ordered else durations

    def _parse_numbered(self, texts: list[str]) -> Times | None:
        """Parse texts that differ only in a number, or also in its unit, as 30min and 1h do."""
        matches = [
            match for match in map(NUMBERED.fullmatch, texts) if match and not is_date_or_time(match[0])
        ]
        if len(matches) < len(texts) or len({match[1].lower() for match in matches}) > 1:
            return None
        numbers, units = np.array([float(m[2]) for m in matches]), [m[3].strip().lower() for m in matches]
        if len(set(units)) == 1:
            counts_back = re.search("-|lag|ago|before", texts[0], re.I) and (np.diff(numbers) < 0).all()
            return -numbers if counts_back and self.is_ordered else numbers
        seconds = numbers * [SECONDS_PER_UNIT.get(unit, np.nan) for unit in units]
        return None if np.isnan(seconds).any() else to_durations(seconds)

    def _parse_timestamps(self, texts: pa.Array) -> TimeIndex:
        reordered = texts
        if re.search(r"^\D+ \d\d? \d\d?:\d\d.* \d{4}$", texts[0].as_py()):  # ctime puts the year last
            reordered = pc.replace_substring_regex(texts, r"^(.*?)( \d\d?:\d\d.*)( \d{4})$", r"\1\3\2")
        dates, times = _split_timestamps(reordered)
        date_codes, time_codes = dates.indices.to_numpy(), times.indices.to_numpy()
        time_texts = times.dictionary
        for pattern, replacement in (
            ("^$", "0"),
            (r"^T(\d\d)(\d\d)", r"\1:\2"),
            (r"^(\d\d:\d\d)(\d\d)", r"\1:\2"),
        ):
            time_texts = pc.replace_substring_regex(time_texts, pattern, replacement)
        durations, zones = _split_zones(time_texts)
        durations[durations > DAY] = np.timedelta64("NaT", "us")
        days = self._parse_ambiguous_dates(dates.dictionary.to_pandas().str.rstrip(" ,-"), date_codes)
        local = days[date_codes] + durations[time_codes]
        self._check_parsed(texts, local, "; give an unusual spelling as time_format")
        zones = zones.dictionary_encode()
        names, zone_codes = zones.dictionary.to_pylist(), zones.indices.to_numpy()[time_codes]
        offsets = np.array([*map(_parse_utc_offset, names)], dtype="m8[us]")[zone_codes]
        is_one_unknown_zone = len(names) == 1 and np.isnat(offsets[0]) and not re.search(r"\d", names[0])
        are_interval_ends = len(names) > 3 and not np.ptp((offsets + durations[time_codes]) % DAY)
        if names == [""] or is_one_unknown_zone or are_interval_ends:
            return TimeIndex(local)
        self._check_parsed(texts, offsets, ", as its time zone is unknown; write offsets such as +01:00")
        return TimeIndex(local - offsets, offsets)

    def _parse_ambiguous_dates(self, texts: pd.Series, codes: Indices) -> Times:
        """Parse the distinct dates, deciding or asking whether the day or the month comes first."""

        def quote_date(index: int) -> str:
            return f"{self.locate(int(np.argmax(codes == index)))}: '{texts[index]}'"

        dates = _expand_years(texts.str.replace(rf"(?i)^{_WEEKDAY},? ", "", regex=True))
        leading_numbers = dates[dates.str.match(_DAY_AND_MONTH)].str.extract(_DAY_AND_MONTH).astype(float)
        leading_numbers = leading_numbers.reindex(dates.index)
        exceeds_months = leading_numbers > 12
        orders = [day_first for day_first in (True, False) if not exceeds_months[int(day_first)].any()]
        if self.options.day_first is not None or leading_numbers[0].isna().all():
            orders = [bool(self.options.day_first)]
        if not orders:
            day, month = exceeds_months.idxmax()
            raise InputError(f"{quote_date(day)} has the day first, but '{texts[month]}' the month")
        readings = {
            order: _parse_dates(dates.mask(exceeds_months[int(order)], ""), order) for order in orders
        }
        if len(orders) == 1 or np.isnat(readings[True]).any() or (readings[True] == readings[False]).all():
            return readings[orders[0]]
        if self.is_ordered:
            orders = [
                o for o in orders if len({*np.sign(np.diff(readings[o]).astype(np.int64))}) == 1
            ] or orders
        first, second = readings[orders[0]], readings[orders[-1]]
        if not (self.options.period or self.options.resample):  # then only the order of the rows matters
            first, second = (np.unique(reading, return_inverse=True)[1] for reading in (first, second))
        if (differ := first != second).any():
            raise InputError(
                f"{quote_date(int(differ.argmax()))} may have the day or the month first",
                Advice({"day_first": True}, "01/02 is in February"),
                Advice({"day_first": False}, "01/02 is in January"),
            )
        day_first = min(orders, key=lambda order: _rank_reading(readings[order]))
        self.notes.append(
            f"dates read with the {'day' if day_first else 'month'} first (the day_first option)"
        )
        return readings[day_first]


def parse_header_times(
    names: list[str], options: ReadOptions, source: str, notes: list[str]
) -> TimeIndex | None:
    """Return the times that columns are named after, if all are and no two after the same."""
    texts = pa.array([re.sub(r" \[YR\d+\]$|^X(?=\d+\.\d+\.)", "", name) for name in names])  # World Bank; R
    if options.time_format:
        with suppress(InputError):  # the format may be that of a column
            return TimeParser(options, lambda _: source).parse(texts)
        options = options.model_copy(update={"time_format": None})
    if not (NUMBERED.fullmatch(names[0]) or is_date_or_time(names[0]) or CALENDAR_WORD.match(names[0])):
        return None
    try:
        time_index = TimeParser(options, lambda _: source, is_ordered=True, notes=notes).parse(texts)
    except InputError:
        if all(re.match(_DAY_AND_MONTH, name) for name in names):
            raise
        return None
    lacks_year = time_index.has_dates and time_index.times.min() < np.datetime64("1000")
    return None if lacks_year or len(np.unique(time_index.times)) < len(names) else time_index


def _convert_numeric_dates(numbers: Floats) -> Times:
    """Convert numbers such as 20260131, and seconds or milliseconds since 1970, to dates."""
    digit_count, low, high = len(f"{numbers.min():.0f}"), numbers.min(), numbers.max()
    if (
        digit_count in _DIGIT_FORMATS
        and (numbers % 1 == 0).all()
        and 18 <= low / 10 ** (digit_count - 2) < 22
    ):
        texts = pa.array(numbers.astype(np.int64)).cast(pa.string()).to_pandas()
        dates = pd.to_datetime(texts, format=_DIGIT_FORMATS[digit_count], errors="coerce")
        if not dates.hasnans:
            return dates.to_numpy("M8[us]")
    per_second = 1000 if digit_count > 11 else 1
    is_unix_time = 9e8 * per_second <= low and high < 3e9 * per_second
    return np.round(numbers * (1e6 / per_second)).astype("M8[us]") if is_unix_time else numbers


def _unwrap_cycle(times: Times, cycle: Times | int) -> Times:
    """Make October to March, or 18:00 to 06:00, monotonic through the end of the `cycle`."""
    for direction in (1, -1):
        steps = direction * np.diff(times)
        if len(steps) > 1 and (steps % cycle).max() <= min(steps.max(), cycle // 4) and steps.all():
            return np.cumsum(np.r_[times[:1], direction * (steps % cycle)])
    return times


def _split_timestamps(texts: pa.Array) -> list[pa.DictionaryArray]:
    """Return the dictionary-encoded dates and times of day."""
    first = pc.extract_regex(texts[:1], _TIMESTAMP_PARTS)[0].as_py()
    if first and first["time"] and not np.ptp(pc.utf8_length(texts)):  # slicing is ten times as fast
        start, stop = len(first["date"]), len(first["date"]) + len(first["time"])
        parts = [
            pc.utf8_slice_codeunits(texts, *span).dictionary_encode() for span in ((0, start), (start, stop))
        ]
        if pc.all(pc.starts_with(parts[1].dictionary, first["time"][0])).as_py():
            return parts
    matches = pc.extract_regex(texts, _TIMESTAMP_PARTS)
    return [matches.field(name).dictionary_encode() for name in ("date", "time")]


def _split_zones(texts: pa.Array) -> tuple[Times, pa.Array]:
    """Split times of day into the time since midnight, NaT if invalid, and the text that follows it."""
    parts = dict(
        zip(
            ("hour", "minute", "second", "meridiem", "zone"),
            pc.extract_regex(texts, _TIME_PARTS).flatten(),
            strict=True,
        )
    )
    hour, minute, second = (
        pc.replace_substring(pc.utf8_lpad(parts[name], 1, "0"), ",", ".")
        .cast(pa.float64())
        .to_numpy(zero_copy_only=False)
        for name in ("hour", "minute", "second")
    )
    meridiem = pc.utf8_lower(parts["meridiem"]).to_numpy(zero_copy_only=False)
    hour = np.select([meridiem == "a", meridiem == "p"], [hour % 12, hour % 12 + 12], hour)
    return to_durations(3600 * hour + 60 * minute + second), parts["zone"].fill_null("")


def _parse_utc_offset(zone: str) -> np.timedelta64 | None:
    """Parse a zone such as +01:00, GMT-0500, Z or CET. A time without one, among others, is in UTC."""
    if match := re.match(r"(?:UTC|GMT|Z)? ?([-+−])(\d\d?):?(\d\d)?(?!\d)", zone):
        return np.timedelta64((1 if match[1] == "+" else -1) * (60 * int(match[2]) + int(match[3] or 0)), "m")
    return _get_zone_abbreviations().get(zone.strip("() ").upper())


@cache
def _get_zone_abbreviations() -> dict[str, np.timedelta64]:
    times = [datetime(2025, month, 1, tzinfo=ZoneInfo(zone)) for zone in COMMON_TIMEZONES for month in (1, 7)]
    offsets = {time.tzname() or "": np.timedelta64(time.utcoffset()) for time in times}
    return offsets | dict.fromkeys(("", "Z", "UTC"), np.timedelta64(0, "m"))


def _expand_years(dates: pd.Series) -> pd.Series:
    """Give two-digit years the centuries in which they span the least time, the last in 1969 to 2068."""
    parts = dates[~dates.str.contains(r"\d{4}")].str.extract(_TWO_DIGIT_YEAR).dropna()
    if parts.empty:
        return dates
    years = parts[1].astype(int)
    distinct = np.unique(years)
    last = distinct[np.diff(distinct, append=distinct[0] + 100).argmax()]
    full_years = (2000 if last < 69 else 1900) + last - (last - years) % 100
    return (parts[0] + full_years.astype(str)).reindex(dates.index).fillna(dates)


def _parse_dates(texts: pd.Series, day_first: bool) -> Times:
    """Parse with pandas, giving NaT for invalid texts. Each format is tried on what the last one left."""
    dates = np.full(len(texts), np.datetime64("NaT", "us"))
    remaining = texts[texts.str.contains(r"\d")]  # "now" is not a date
    for date_format in ("ISO8601", "%G-W%V-%u", None, "mixed"):  # None is the first text's format
        with warnings.catch_warnings(action="ignore"):
            parsed = pd.to_datetime(
                remaining, format=date_format, dayfirst=day_first, utc=True, errors="coerce"
            )
        dates[remaining.index] = parsed.to_numpy("M8[us]")
        if (remaining := remaining[parsed.isna()].replace(_DATE_REWRITES, regex=True)).empty:
            break
    return dates


def _rank_reading(dates: Times) -> tuple[int, bool, np.timedelta64]:
    """Rank a reading of ambiguous dates: few irregular steps, then a year of months, then a short span."""
    dates = np.unique(dates)
    step = get_typical_step(dates) if len(dates) > 1 else DAY
    steps = np.diff(dates.astype("M8[M]") if is_monthly(step) else dates)
    longest_regular_step = 4 * DAY if not is_monthly(step) and step <= DAY else step  # allows for weekends
    covers_a_year = (dates.astype("M8[M]") == dates).all() and np.ptp(dates) > 270 * DAY
    return int((steps > longest_regular_step).sum()), not covers_a_year, np.ptp(dates)
