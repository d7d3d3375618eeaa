"""CSV, TSV and the UCR archive's text files."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tscbench.datasets.options import ReadOptions
from tscbench.datasets.raw import RawDataset
from tscbench.datasets.readers.discovery import ARCHIVE_PART
from tscbench.datasets.readers.tabular.conversion import convert_table
from tscbench.datasets.readers.tabular.fields import FieldGrid
from tscbench.datasets.readers.tabular.header import extract_table
from tscbench.datasets.readers.tabular.numbers import ANNOTATED_NUMBER
from tscbench.errors import InputError
from tscbench.utils.arrays import Indices
from tscbench.utils.decoding import read_text

_NUMBER = re.compile(ANNOTATED_NUMBER)
_BATCH_SIZE = 4_000_000  # characters
_OTHER_FORMATS = {
    "binary; save it as CSV in UTF-8, or set the encoding option": r"\x00",
    "a .ts, .tsf or .arff file; give it that ending": r"\n@(?i:data)\s*\n",
    "JSON, XML or HTML; save its table as CSV": r'(?i)\A\s*(\{\s*"|\[\s*[\[{]|<(\?xml|!doctype|html|table))',
}


def read_dataset(path: Path, options: ReadOptions) -> RawDataset:
    grid, delimiter = read_fields(path, options)
    is_archive_part = bool(ARCHIVE_PART.fullmatch(path.stem))
    table = extract_table(grid, options, is_archive_part)
    table.has_semicolons = delimiter == ";"
    table.may_start_with_labels = is_archive_part or path.suffix.lower() in (".tsv", ".txt")
    return convert_table(table)


def read_fields(path: Path, options: ReadOptions) -> tuple[FieldGrid, str]:
    """Split a text file into fields. Also return its delimiter."""
    text = read_text(path, options.encoding)
    for description, pattern in _OTHER_FORMATS.items():
        if re.search(pattern, text[:100_000]):
            raise InputError(f"{path}: not a text table; the content is {description}")
    declared = re.match(r'"?sep=(.)"?\n', text)  # Excel's way of naming the delimiter
    skip_count = max(options.skip_rows or 0, bool(declared))
    text = "".join(text.split("\n", skip_count)[skip_count:])
    if options.field_limit:
        text = text[: text.find("\n", 10 * options.field_limit) + 1 or None]
    delimiter = options.delimiter or (
        declared[1] if declared else _infer_delimiter(text[:_BATCH_SIZE].split("\n"))
    )
    batches = _split_in_batches(text, delimiter, path, skip_count + 1)
    del text  # so that it is freed with the last batch
    return FieldGrid.from_batches(batches, str(path), "line"), delimiter


def _split_in_batches(text: str, delimiter: str, path: Path, line: int) -> Iterator[tuple[pa.Array, Indices]]:
    """Yield rows and their line numbers in batches, since splitting takes several times the text's size."""
    start = end = 0
    while start < len(text):
        end = text.find("\n", end + _BATCH_SIZE) + 1 or len(text)
        if (quote_count := text.count('"', start, end)) % 2 and end < len(text):  # inside a quoted field
            continue
        lines = pc.split_pattern(pa.array([text[start:end]], pa.large_string()), "\n").values
        if delimiter == " ":
            rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
        else:
            rows = pc.split_pattern(lines, delimiter)
        line_numbers = np.arange(len(rows)) + line
        if quote_count and quote_count == 2 * _count_quoted_fields(rows.values):  # as R writes them
            rows = type(rows).from_arrays(rows.offsets, pc.ascii_trim(rows.values, '"'))
        elif quote_count:
            rows, line_numbers = _split_quoted_rows(text[start:end], delimiter, path, line)
        yield rows, line_numbers
        start, line = end, line + len(lines) - 1


def _infer_delimiter(lines: list[str]) -> str:
    """Return the delimiter under which most of the text is numbers. Decimal commas defeat mere counting."""
    sample = [lines[n][:2000] for n in np.linspace(0, len(lines) - 1, min(len(lines), 30)).astype(np.int64)]
    line_counts = {delimiter: sum(delimiter in line for line in sample) for delimiter in "\t;,| "}

    def count_numeric_characters(delimiter: str) -> int:
        rows = (next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in sample)
        fields = (field.strip() for row in rows if len(row) > 1 for field in row)
        return sum(len(field) + 1 for field in fields if _NUMBER.fullmatch(field))

    frequent = [d for d in "\t;,|" if 2 * line_counts[d] > sum(map(bool, sample))]
    best = max([*frequent, *filter(line_counts.get, line_counts)], key=count_numeric_characters, default=",")
    # "12 kg" and a title's words are no reason to split at spaces, but a last line of spaced numbers is.
    last_fields = next((line for line in reversed(sample) if line.strip()), "").split()
    is_spaced = len(last_fields) > 2 and all(map(_NUMBER.fullmatch, last_fields[-3:-1]))
    return max(frequent, key=count_numeric_characters) if best == " " and frequent and not is_spaced else best


def _count_quoted_fields(fields: pa.Array) -> int:
    is_wrapped = pc.and_(pc.starts_with(fields, '"'), pc.ends_with(fields, '"'))
    return pc.and_(is_wrapped, pc.greater(pc.binary_length(fields), 1)).true_count


def _split_quoted_rows(text: str, delimiter: str, path: Path, line: int) -> tuple[pa.Array, Indices]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows, ends = [], [0]
    try:
        for row in reader:
            if reader.line_num > ends[-1] + 1 and any(f.count(delimiter) > 2 and "\n" in f for f in row):
                raise csv.Error  # an unmatched quote has joined several rows
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:
        raise InputError(f"{path}, line {line + ends[-1]}: a quote is never closed") from None
    return pa.array(rows, pa.large_list(pa.large_string())), np.array(ends[:-1]) + line
