"""The options for reading and preprocessing a dataset, and the limits on its size."""

import re
from typing import Annotated, Any, ClassVar, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from tscbench.errors import InputError
from tscbench.utils.validation import WrapInList

MAX_VALUES = 250_000_000  # 2 GB as float64
MAX_FILE_BYTES = 2_000_000_000
MAX_TEXT_BYTES = 1_000_000_000  # parsing text takes about eight times its size in memory
MAX_WORKBOOK_BYTES = 500_000_000  # unzipped
MAX_SHEET_CELLS = 20_000_000
MAX_LABEL_LENGTH = 500

NO_COLUMN = "none"

# A bare "m" could be minutes or months, so it is neither.
SECONDS_PER_UNIT = {
    unit: seconds
    for units, seconds in {
        "ms": 0.001,
        "s sec secs second seconds": 1,
        "min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86_400,
        "w wk week weeks": 604_800,
    }.items()
    for unit in units.split()
}
_MONTHS_PER_UNIT = {"mo": 1, "month": 1, "months": 1, "y": 12, "year": 12, "years": 12}

_FalseAsNone = BeforeValidator(lambda value: NO_COLUMN if value is False else value)
Names = Annotated[list[str], WrapInList]
Column = Annotated[str | None, _FalseAsNone]
Columns = Annotated[Names, _FalseAsNone]


def check_value_count(count: int, location: object) -> None:
    """Refuse a dataset of over `MAX_VALUES` values. Call this before allocating them."""
    if count > MAX_VALUES:
        raise InputError(
            f"{location}: {count:,} values exceed the limit of {MAX_VALUES:,} in one dataset; "
            "use a sample of the series, or fewer time points"
        )


def split_step(text: str) -> tuple[float, Literal["seconds", "months", "numbers"]]:
    """Return the size and the unit of a step such as 15min."""
    if match := re.fullmatch(r"(\d{1,6}(?:\.\d+)?)? ?([a-z]*)", text.replace("MS", "mo").lower()):
        count, unit = float(match[1] or 1), match[2]
        if unit in SECONDS_PER_UNIT and 1e-6 <= count * SECONDS_PER_UNIT[unit] < 1e10:
            return count * SECONDS_PER_UNIT[unit], "seconds"
        if unit in _MONTHS_PER_UNIT and count.is_integer() and 0 < count < 1000:
            return count * _MONTHS_PER_UNIT[unit], "months"
        if match[1] and not unit and count > 0:
            return count, "numbers"
    raise ValueError("give a step such as 30s, 15min, 1h, 1d, 1w or 1mo, or a number if times are numbers")


def _describe(description: str, default: Any = None, **constraints: Any) -> Any:
    return Field(default=default, description=description, **constraints)


class PreprocessingOptions(BaseModel):
    """The steps from recordings to finite series of one length, for one dataset or for all in a grid."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    gap_values: Names = _describe("Codes for a missing value, such as -9999; none if all are measured.", [])
    timezone: str | None = _describe("The IANA time zone of the local times, such as Europe/Berlin.")
    duplicates: Literal["mean", "first", "last"] | None = _describe(
        "mean, first or last: the value of a time that a series has twice."
    )
    resample: str | None = _describe("Average the series over steps of this size, such as 15min, 1h or 1d.")
    period: Literal["day", "week", "month", "year"] | None = _describe(
        "day, week, month or year: cut each recording into such segments."
    )
    sparse: Literal["drop"] | None = _describe("drop: leave out series with under half of their values.")
    missing: Literal["interpolate"] | None = _describe("interpolate: fill missing values linearly.")
    length: Literal["pad", "truncate", "resample"] | None = _describe(
        "Equalise lengths: pad (with the last value), truncate or resample."
    )
    difference: bool = _describe("Use the change from each value to the next, for running totals.", False)
    outliers: Literal["interpolate"] | None = _describe("interpolate: replace isolated extreme values.")

    @field_validator("resample")
    @classmethod
    def _check_step(cls, step: str | None) -> str | None:
        if step is not None:
            split_step(step)
        return step

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except KeyError, ValueError, OSError:
            raise ValueError(f"unknown time zone '{name}'; give an IANA name such as Europe/Berlin") from None


class Preprocess(PreprocessingOptions):
    """The `preprocess` of a grid file."""

    normalise: bool = _describe("Give each channel of each series mean 0 and deviation 1.", False)


class ReadOptions(PreprocessingOptions):
    """How to read a file. A column is given by its name or its number from 1, and `none` means no column."""

    field_limit: ClassVar[int | None] = None  # readers of tables stop after about this many fields

    layout: Literal["rows", "columns", "long"] | None = _describe(
        "rows or columns (a series in each), or long (one observation per row)."
    )
    label: Column = _describe("Column of class labels. Default: label, class or target.")
    id: Columns = _describe("Column that names each series, or several that do together. Default: id.", [])
    time: Columns = _describe("Column of times, or several such as date and hour. Default: time or date.", [])
    value: Names = _describe("Columns of values, or a range such as W0..W51.", [])
    channel: Column = _describe("Column that names the channel. Default: channel.")
    group: Column = _describe("Column of groups, each of which stays in one fold. Default: the recording.")
    ignore: Names = _describe("Columns to leave out.", [])
    interleaved_channels: int | None = _describe("The number of channels that alternate along a row.", ge=1)
    header: bool | None = _describe("Whether the first row holds column names.")
    skip_rows: int | None = _describe("Lines to skip above the table.", ge=0)
    delimiter: str | None = _describe("The character between fields, or 'tab' or 'space'.")
    decimal: Literal[".", ","] | None = _describe("The decimal mark, '.' or ','.")
    day_first: bool | None = _describe("Whether 01/02/2026 is the 1st of February.")
    time_format: str | None = _describe("The strptime format of the times, such as '%y%m%d %H%M'.")
    sheet: str | None = _describe("Excel: the sheet's name, or its number from 1.")
    series_per_file: bool = _describe("A directory or glob is one dataset, and each file a series.", False)
    encoding: str | None = _describe("Text encoding, if not UTF-8, UTF-16 or Windows-1252.")

    @field_validator("delimiter")
    @classmethod
    def _parse_delimiter(cls, text: str | None) -> str | None:
        delimiter = {"tab": "\t", "\\t": "\t", "space": " ", None: None}.get(text, text)
        if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n'):
            raise ValueError("give one character such as ';', or 'tab' or 'space'")
        return delimiter

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"unknown encoding '{name}'; try utf-8, cp1250 or shift_jis") from None
        return name


class LoadOptions(ReadOptions, Preprocess):
    """The keyword arguments of `load_dataset`, and the reading flags of the commands."""
