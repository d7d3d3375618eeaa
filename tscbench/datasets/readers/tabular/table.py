"""A table with named columns, from any file format."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tscbench.datasets.options import ReadOptions
from tscbench.datasets.raw import Locator
from tscbench.datasets.readers.tabular.numbers import (
    BLANK,
    check_thousands_points,
    classify_fields,
    match_fields,
    parse_annotated_numbers,
    parse_numbers,
)
from tscbench.datasets.readers.tabular.times import TimeParser
from tscbench.datasets.time_index import TimeIndex
from tscbench.errors import Advice, InputError
from tscbench.utils.arrays import Floats, Indices

INTEGER = r"[-+]?\d+([.,]0*)?|[-+]?\d\.\d*0000[eE]\+0+[0-2]"  # 1, 1.0 or 1.0000000e+00


def sample_rows(count: int, width: int) -> Indices:
    """Return enough evenly spread row indices to tell what each of `width` columns holds."""
    return np.linspace(0, count - 1, min(count, np.clip(50_000 // width, 10, 200))).astype(np.int64)


def normalise_text(text: str) -> str:
    """Unify the spellings that look the same: decomposed accents, and no-break or zero-width spaces."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).translate({0xA0: " ", 0x202F: " ", 0x200B: None, 0xFEFF: None})


@dataclass
class Table:
    source: str
    names: list[str]  # "" for a column without a name
    widths: Indices  # the number of fields in each row
    get_text: Callable[[Indices, Sequence[int]], pa.Array]  # of rows and columns, in row-major order
    locate: Locator  # by row index
    options: ReadOptions
    levels: dict[str, list[str]]  # by name, the rows of a header that has several
    notes: list[str] = field(default_factory=list)  # phrases for the parse summary
    first_line: int | None = None  # of the first row of data, in a file of lines
    is_archive_part: bool = False  # the file is NAME_TRAIN or NAME_TEST
    may_start_with_labels: bool = False  # if it has no header
    has_time_index: bool = False  # the first column is a DataFrame's datetime index
    has_semicolons: bool = False  # a sign of a locale that groups thousands with points
    _distinct_counts: dict[tuple[int, ...], int] = field(default_factory=dict)

    @cached_property
    def rows(self) -> Indices:
        return np.arange(len(self.widths), dtype=np.int32)

    @cached_property
    def has_header(self) -> bool:
        return any(self.names)

    @cached_property
    def kinds(self) -> Indices:
        """For each column, NUMBER if it holds any, or else TEXT if it holds any, or else BLANK."""
        kinds = self._classify_columns(sample_rows(len(self.rows), len(self.names)), range(len(self.names)))
        if len(blank := np.flatnonzero(kinds == BLANK)):  # the sample may have missed a few values
            kinds[blank] = self._classify_columns(self.rows, blank.tolist())
        return kinds

    def _classify_columns(self, rows: Indices, columns: Sequence[int]) -> Indices:
        kinds = classify_fields(self._get_masked_text(rows, columns), allow_annotations=True)
        return kinds.reshape(len(rows), -1).max(axis=0)

    def _get_masked_text(self, rows: Indices, columns: Sequence[int]) -> pa.Array:
        texts, markers = self.get_text(rows, columns), self.options.gap_values
        return pc.if_else(pc.is_in(texts, pa.array(markers)), "", texts) if markers else texts

    def parse_values(self, rows: Indices, columns: Sequence[int]) -> Floats:
        """Parse a block of rows × columns, with NaN for missing values."""

        def locate(index: int) -> str:
            row, column = divmod(index, len(columns))
            return f"{self.locate(rows[row])}, {self.describe_column(columns[column])}"

        texts, decimal = self._get_masked_text(rows, columns), self.options.decimal
        if self.has_semicolons and decimal is None:
            check_thousands_points(texts, locate)
        try:
            values = parse_numbers(texts, decimal, locate)
        except InputError:  # annotations are rare, and slow to look for
            values, notes = parse_annotated_numbers(texts, decimal, locate, self.options.gap_values)
            self.notes += notes
        return values.reshape(-1, len(columns))

    def parse_times(
        self, rows: Indices, columns: list[int], mostly_unique: bool = False, is_part: bool = False
    ) -> tuple[TimeIndex, Indices]:
        """Parse `columns`, joined by spaces. Return the times, and each row's index in them.

        Each distinct text is parsed once, unless `mostly_unique` says that finding them would be wasted.
        `is_part` says that other columns complete the times, so the order of the rows implies nothing.
        """
        texts = [self.get_text(rows, [column]) for column in columns]
        distinct, codes = (
            pc.binary_join_element_wise(*texts, " ") if texts[1:] else texts[0],
            np.arange(len(rows)),
        )
        if not (mostly_unique and len(rows) > 10_000):
            encoded = distinct.dictionary_encode()
            distinct, codes = encoded.dictionary, encoded.indices.to_numpy()

        def locate(index: int) -> str:
            return f"{self.locate(rows[np.argmax(codes == index)])}, {self.describe_column(columns[0])}"

        is_ordered = not is_part and len(distinct) == len(rows) and not {*"/.-"} & {*distinct[0].as_py()}
        return TimeParser(self.options, locate, is_ordered, self.notes).parse(distinct), codes

    def factorise_columns(
        self, columns: list[int], rows: Indices | None = None
    ) -> tuple[NDArray[Any], Indices]:
        """Return the distinct texts in order of appearance, and each row's code. A slash joins columns."""
        encoded = self.get_text(self.rows if rows is None else rows, columns[-1:]).dictionary_encode()
        texts, codes = [*map(normalise_text, encoded.dictionary.to_pylist())], encoded.indices.to_numpy()
        if len(columns) > 1:
            prefixes, prefix_codes = self.factorise_columns(columns[:-1], rows)
            codes, pairs = pd.factorize(codes.astype(np.int64) * len(prefixes) + prefix_codes)
            texts = [
                "/".join(filter(None, [prefixes[n % len(prefixes)], texts[n // len(prefixes)]]))
                for n in pairs
            ]
        merged_codes, distinct = pd.factorize(np.array(texts, dtype=object))
        return distinct, merged_codes.astype(np.int32)[codes]

    def get_strings(self, columns: list[int]) -> NDArray[Any] | None:
        """Return each row's text in `columns`, or None without columns."""
        return np.take(*self.factorise_columns(columns)) if columns else None

    def count_distinct(self, columns: list[int]) -> int:
        """Count the distinct rows of `columns`."""
        if columns and (key := tuple(columns)) not in self._distinct_counts:
            codes = np.zeros(len(self.rows), dtype=np.int64)
            for column in columns:
                column_codes = self.encode_column(column)
                codes = (
                    pd.factorize(codes * (column_codes.max() + 1) + column_codes)[0]
                    if codes.any()
                    else column_codes.astype(np.int64)
                )
            self._distinct_counts[key] = int(codes.max()) + 1
        return self._distinct_counts.get(tuple(columns), 0)

    def encode_column(self, column: int) -> Indices:
        """Number the distinct fields of `column` in order of appearance."""
        return self.get_text(self.rows, [column]).dictionary_encode().indices.to_numpy()

    def is_unique(self, columns: list[int]) -> bool:
        return self.count_distinct(columns) == len(self.rows)

    def is_integer(self, column: int) -> bool:
        return bool(match_fields(self.get_text(self.rows[:5000], [column]), INTEGER).all())

    def sample_column(self, column: int) -> list[str]:
        return self.get_text(sample_rows(len(self.rows), 1000), [column]).to_pylist()

    def get_option_value(self, column: int) -> str:
        """Return the value by which an option selects `column`."""
        return (
            self.names[column]
            if self.names.count(self.names[column]) == 1 and self.names[column]
            else str(column + 1)
        )

    def format_range(self, columns: list[int]) -> list[str]:
        """Return the value by which an option selects `columns`: a range, if they are many and adjacent."""
        if len(columns) > 2 and columns == [*range(columns[0], columns[-1] + 1)]:
            return [f"{self.get_option_value(columns[0])}..{self.get_option_value(columns[-1])}"]
        return [*map(self.get_option_value, columns)]

    def describe_column(self, column: int) -> str:
        if column == 0 and self.has_time_index:
            return "the index"
        return f"column '{self.names[column]:.40}'" if self.names[column] else f"column {column + 1}"

    def make_error(self, problem: str, *advice: Advice, row: Any = None) -> InputError:
        return InputError(f"{self.source if row is None else self.locate(row)}: {problem}", *advice)
