"""Finding the table in a grid of fields: its header, and the titles, comments and totals around it."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tscbench.datasets.options import ReadOptions
from tscbench.datasets.readers.tabular.fields import FieldGrid
from tscbench.datasets.readers.tabular.numbers import BLANK, NUMBER, TEXT, classify_fields, match_fields
from tscbench.datasets.readers.tabular.schema import (
    DEFAULT_NAMES,
    TOTAL,
    get_role_names,
    get_row_role,
    normalise_name,
)
from tscbench.datasets.readers.tabular.table import Table, sample_rows
from tscbench.datasets.readers.tabular.times import DATE
from tscbench.errors import Advice, InputError
from tscbench.utils.arrays import Floats
from tscbench.utils.text import format_list

_MAX_HEADER_ROW = 40
# An increasing row of this many numbers is not chance, even if they are unevenly spaced like wavelengths.
_MIN_AXIS_LENGTH = 12
_SENTENCE = re.compile(r"\w\W* +[^\W\d]")


def extract_table(sheet: FieldGrid, options: ReadOptions, is_archive_part: bool = False) -> Table:
    grid = _drop_comments(sheet)
    finder = _HeaderFinder(grid, options, is_archive_part)
    header_rows = finder.find_rows()
    names, levels, name_rows = finder.parse_names(list(header_rows)) if header_rows else ([], {}, [])
    body = _drop_footer(_drop_repeated_headers(grid[header_rows.stop :], names), finder)
    if not len(body):
        raise InputError(f"{sheet.source}: no rows of data")
    if names and body.extents[row := int(np.argmax(body.extents > len(names)))] > len(names):
        problem = f"{body.locate(row)}: {body.extents[row]} fields under a header of {len(names)}"
        raise InputError(f"{problem}; name every column, or check the delimiter, decimal and header options")
    names = names or [""] * int(body.extents.max())
    names[0] = re.sub("^# |^Unnamed: 0$", "", names[0])  # as numpy.savetxt and pandas write it
    header_lines = grid.line_numbers[name_rows]
    ignored_lines = sheet.line_numbers[~np.isin(sheet.line_numbers, np.r_[header_lines, body.line_numbers])]
    notes = [
        f"{phrase} {sheet.unit}{'s' if len(lines) > 1 else ''} {format_list(map(str, lines))}"
        for phrase, lines in (("header on", header_lines), ("ignored", ignored_lines))
        if len(lines)
    ]
    first_line = int(body.line_numbers[0])
    return Table(
        sheet.source,
        names,
        body.widths,
        body.get_text,
        body.locate,
        options,
        levels,
        notes,
        first_line,
        is_archive_part,
    )


def _drop_comments(grid: FieldGrid) -> FieldGrid:
    """Drop comments and ruled lines. A full row whose first field merely starts with # is kept."""
    is_kept, first_column = np.ones(len(grid), dtype=bool), grid.get_column(0)
    if not any(pc.starts_with(first_column, mark).true_count for mark in ("#", "--", "=", "_")):
        return grid
    is_candidate = match_fields(first_column, "#.*|[-=_]{3,}")
    width = np.median(grid.extents[~is_candidate]) if not is_candidate.all() else grid.extents.max()
    for row in np.flatnonzero(
        is_candidate & ~(match_fields(first_column, "#[^ ].*|#") & (grid.extents >= width))
    ):
        texts = grid.get_row(int(row))
        if texts[0].startswith("# "):  # numpy.savetxt writes the header as a comment
            is_kept[row] = (
                row == is_candidate.argmin() - 1 and len(texts) == width > 1 and _has_no_numbers(texts[1:])
            )
        else:
            is_kept[row] = not (
                _has_no_numbers(texts) if texts[0][0] == "#" else {*"".join(texts)} <= {*"-=_"}
            )
    if not is_kept.any():
        raise InputError(f"{grid.source}: nothing but comments")
    return grid[np.flatnonzero(is_kept)]


def _drop_repeated_headers(body: FieldGrid, names: list[str]) -> FieldGrid:
    """Drop the copies of the header that concatenating files leaves."""
    if not names or not _has_no_numbers(names[:1]):
        return body
    candidates = np.flatnonzero(pc.equal(body.get_column(0), names[0]))
    copies = [row for row in candidates if body.get_row(int(row)) == names]
    return body[np.delete(np.arange(len(body)), copies)] if copies else body


def _drop_footer(body: FieldGrid, finder: _HeaderFinder) -> FieldGrid:
    """Drop closing sentences, and summary rows such as a spreadsheet's totals."""
    end = len(body)
    while end > 1:
        texts = body.get_row(end - 1)
        is_sentence = len(texts) == 1 < body.extents[0] and _SENTENCE.search(texts[0])
        if not (is_sentence or finder.has_word_for_date(texts)) or get_row_role(texts[0], finder.options):
            break
        end -= 1
    column, word = (
        next(field for field in enumerate(body.get_row(end - 1)) if field[1]) if end > 2 else (0, "")
    )
    is_total = (
        TOTAL.fullmatch(word) and pc.equal(body.get_column(column)[:end], word).true_count == 1
    )  # no class
    return body[: end - 1 if is_total else end]


class _HeaderFinder:
    """Judges the first rows of a grid against what its columns hold in the lower half."""

    def __init__(self, grid: FieldGrid, options: ReadOptions, is_archive_part: bool) -> None:
        self.grid, self.options, self.is_archive_part = grid, options, is_archive_part
        self.width, self.role_names = int(grid.extents.max()), get_role_names(options)
        self.lower_rows = len(grid) // 2 + sample_rows(len(grid) - len(grid) // 2, self.width)
        kinds = classify_fields(grid.get_text(self.lower_rows, range(self.width)), allow_annotations=True)
        kinds = kinds.reshape(-1, self.width)
        self.is_numeric = (kinds == NUMBER).sum(axis=0) > (kinds == TEXT).sum(axis=0)
        first_fields = grid.get_text(self.lower_rows, [0]).to_pylist()
        self.starts_with_digits = first_fields[-1][:1].isdigit()
        self.starts_with_dates = 2 * sum(bool(DATE.match(text)) for text in first_fields) > len(first_fields)
        self.starts_with_years = len(first_fields) > 2 and _are_years(first_fields)

    def find_rows(self) -> range:
        """Return the rows of the header, if any. The data start where they stop."""
        count, extents = min(len(self.grid), _MAX_HEADER_ROW), self.grid.extents
        typical_width = np.quantile(extents[self.lower_rows], 0.5, method="lower")
        start = next((row for row in range(count) if extents[row] >= typical_width), 0)
        if start and self.options.header is not False and self._lacks_first_name(start - 1):
            return range(start - 1, start)
        start = start if self.options.skip_rows is None else 0
        if self.options.header is False or not (self.options.header or self._is_header(start)):
            while start and self._count_kind(start - 1, NUMBER) > max(1, self._count_kind(start - 1, TEXT)):
                start -= 1  # a series that is shorter than most
            return range(start, start)
        end = next((row for row in range(start + 1, count) if not self._continues_header(row, start)), count)
        is_below_merged_cells = (
            start and _has_duplicates(self.grid.get_row(start)) and 2 * extents[start - 1] > extents[start]
        )
        return range(start - 1 if is_below_merged_cells else start, end)

    def parse_names(self, rows: list[int]) -> tuple[list[str], dict[str, list[str]], list[int]]:
        """Return the column names, their parts if several `rows` form them, and the rows that were used."""
        get_row = self.grid.get_row
        index_rows = [rows.pop()] if len(rows) > 1 and self._is_index_name_row(rows[-1]) else []
        index_name, best = (
            get_row(index_rows[0])[:1] if index_rows else [],
            max(rows, key=self._score_as_header),
        )
        if len(rows) == 1 or not (index_name or _has_duplicates(get_row(best))):
            names = ["", *get_row(best)] if self._lacks_first_name(best) else get_row(best)
            return [*index_name, *names[len(index_name) :]], {}, [best, *index_rows]
        parts = pd.DataFrame(
            [dict(enumerate(get_row(row))) for row in rows], columns=range(self.width), dtype=object
        )
        parts.iloc[:, 1:] = parts.iloc[:, 1:].mask(parts == "").ffill(axis=1)  # merged cells
        texts = parts.to_numpy(object, na_value="").tolist()
        names = [" ".join(filter(None, fields)) for fields in zip(*texts, strict=True)]
        levels = {row[0] if index_name and row[0] else f"level{n + 1}": row for n, row in enumerate(texts)}
        return [*index_name, *names[len(index_name) :]], levels, rows + index_rows

    def has_word_for_date(self, texts: list[str]) -> bool:
        """Return whether a row has a word, such as "Transform:" or "Max", where the others have a date."""
        return (
            self.starts_with_dates
            and classify_fields(texts[:1])[0] == TEXT
            and not re.search(r"\d", texts[0])
        )

    def _count_kind(self, row: int, kind: int) -> int:
        """Count the fields of this `kind` that `row` has in the numeric columns."""
        texts = self.grid.get_text(np.array([row]), range(self.width))
        has_flags = (
            kind != TEXT or match_fields(texts, r".*\d [a-z]").sum() < self.is_numeric.sum()
        )  # not "5 s"
        return (classify_fields(texts, allow_annotations=has_flags)[self.is_numeric] == kind).sum()

    def _has_words_over_numbers(self, row: int) -> bool:
        return self._count_kind(row, TEXT) > self._count_kind(row, NUMBER)

    def _score_as_header(self, row: int) -> tuple[int, bool, int]:
        """Rank a row by the roles that it names, then by having no value, then by its distinct fields."""
        texts = set(self.grid.get_row(row)) - {""}
        role_count = len({normalise_name(text) for text in texts if text[0].isalpha()} & self.role_names)
        return role_count, len(texts) > 1 and self._has_words_over_numbers(row), len(texts)

    def _lacks_first_name(self, row: int) -> bool:
        """Return whether the row is a header one field short, as R writes it above row names."""
        texts, widths = self.grid.get_row(row), self.grid.widths[row:]
        if not (2 <= len(texts) == widths[0] and set(widths[1:100]) == {len(texts) + 1}):
            return False
        has_trailing_delimiters = self.grid.extents[row:].max() == len(texts)
        if (
            has_trailing_delimiters
            or self._has_words_over_numbers(row + 1)
            or self._score_as_header(row + 1)[0]
        ):
            return False
        row_names = self.grid.get_column(0)[row + 1 :]
        is_header = _has_no_numbers(texts) or (
            not _has_no_numbers(texts[:1]) and NUMBER not in classify_fields(row_names)
        )
        return is_header and len(row_names.unique()) == len(row_names)

    def _is_index_name_row(self, row: int) -> bool:
        """Below a header of several rows, pandas puts the name of the index on a row of its own."""
        has_no_values = self._count_kind(row, BLANK) >= self.is_numeric[1:].sum() > 0
        return has_no_values and self.grid.get_row(row)[0][:1].isalpha() and self.starts_with_digits

    def _continues_header(self, row: int, start: int) -> bool:
        """Return whether `row` holds units, codes, or the names below a row of headings."""
        texts, score, score_above = (
            self.grid.get_row(row),
            self._score_as_header(row),
            self._score_as_header(start),
        )
        if get_row_role(texts[0], self.options) and (score_above[0] or self.starts_with_dates):
            return False  # the labels or groups of series that run down the columns
        if set(texts) <= {"", "-"} or self._is_index_name_row(row) or self.has_word_for_date(texts):
            return True
        has_times = (
            self.starts_with_years or normalise_name(self.grid.get_row(start)[0]) in DEFAULT_NAMES["time"][0]
        )
        if (
            has_times
            and self.is_numeric[0]
            and texts[0].rstrip(":").isalpha()
            and not get_row_role(texts[0], self.options)
        ):
            return True
        if score[0] > score_above[0] and self._is_header(row):
            return True
        if not self._has_words_over_numbers(row) or any(text[:1].isdigit() for text in texts):
            return False
        # A first series whose values are all words must be refused, not skipped as units.
        return not texts[0][:1].isalpha() or self.starts_with_digits or score[::2] > score_above[::2]

    def _is_header(self, row: int) -> bool:
        texts = self.grid.get_row(row)
        if self._has_words_over_numbers(row) or (not self.is_numeric.any() and _has_no_numbers(texts)):
            return True
        if self.has_word_for_date(texts) or (self.starts_with_dates and not texts[0]):
            return True
        axis = _parse_axis(texts)
        for column, text in enumerate(texts):  # "target" is a name unless it is one of the classes
            is_role = text[:1].isalpha() and normalise_name(text) in self.role_names
            if is_role and (
                axis is not None or self.grid.get_column(column).index(text, row + 1).as_py() < 0
            ):
                return True
        others = [self.grid.get_row(other) for other in self.lower_rows[-20:] if other != row]
        if (are_years := _are_years(texts) and not any(map(_are_years, others))) or axis is None:
            return are_years
        is_integer, *are_integer = (
            not re.search(r"\d[.,eE][-+\d]", " ".join(r[1:])) for r in (texts, *others)
        )
        is_counter, is_only_axis = (
            is_integer and np.ptp(np.diff(axis)) == 0,
            all(_parse_axis(r) is None for r in others),
        )
        is_over_index = is_integer and not texts[0] and all(other[0] for other in others)
        if is_over_index or (is_counter and is_only_axis and not all(are_integer)):
            return True
        differs = is_integer and texts[0][:1].isalpha() and len(others) > 1 and not any(are_integer)
        if differs or (
            is_only_axis and (is_counter or len(axis) >= _MIN_AXIS_LENGTH) and not self.is_archive_part
        ):
            problem = f"{self.grid.locate(row)}: {', '.join(texts[:4])}, … could be a header or a series"
            raise InputError(
                problem, Advice({"header": True}, "a header"), Advice({"header": False}, "a series")
            )
        return False


def _has_no_numbers(texts: list[str]) -> bool:
    return NUMBER not in classify_fields(texts)


def _has_duplicates(texts: list[str]) -> bool:
    return len({*texts} - {""}) < len([*filter(None, texts)])


def _are_years(texts: list[str]) -> bool:
    """Return whether the row's numbers are years, or dates such as 202601, in either order."""
    numbers = [text for text in texts if re.match(r"-?\d", text)]
    is_ordered = len(set(numbers)) > 1 and sorted(numbers) in (numbers, numbers[::-1])
    return is_ordered and all(re.fullmatch(r"(18|19|20)\d\d(\.?[01]\d([0-3]\d)?)?", text) for text in numbers)


def _parse_axis(texts: list[str]) -> Floats | None:
    """Return the row's numbers after its first field, if there are at least three and they increase."""
    kinds, fields = classify_fields(texts[1:]), pd.Series(texts[1:], dtype=str)
    values = pd.to_numeric(fields[kinds == NUMBER].str.replace(",", "."), errors="coerce").to_numpy(
        np.float64
    )
    return values if BLANK not in kinds and len(values) >= 3 and (values[1:] > values[:-1]).all() else None
