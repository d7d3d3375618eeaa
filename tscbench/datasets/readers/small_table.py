"""Small CSV tables of mixed content, such as published scores and dataset traits."""

import math
import unicodedata
from pathlib import Path
from typing import NamedTuple

from tscbench.datasets.options import ReadOptions
from tscbench.datasets.readers.delimited import read_fields
from tscbench.datasets.readers.tabular.numbers import parse_number
from tscbench.errors import InputError

__all__ = ["Row", "parse_number", "read_small_table"]


class Row(NamedTuple):
    line: int
    fields: list[str]


def read_small_table(path: Path) -> tuple[Row, list[Row]]:
    """Return the header and the rows below it, all of one width, without titles, comments and empty rows."""
    grid, _ = read_fields(path, ReadOptions())
    indices = [n for n in range(len(grid)) if grid.extents[n] > 1 and not grid.get_row(n)[0].startswith("# ")]
    if not indices:
        raise InputError(f"{path}: not a table; expected columns separated by commas")
    grid = grid[indices]
    width, header_index = int(grid.extents.max()), int(grid.extents.argmax())
    rows = []
    for index in range(header_index, len(grid)):
        if grid.widths[index] < width:
            raise InputError(f"{grid.locate(index)}: {grid.widths[index]} fields, but the header has {width}")
        fields = [unicodedata.normalize("NFKC", field) for field in grid.get_row(index)]
        rows.append(Row(int(grid.line_numbers[index]), fields + [""] * (width - len(fields))))
    if any(map(_is_fraction, rows[0].fields)):
        cause = "has more fields than the header" if header_index else "holds values; a header must be first"
        raise InputError(f"{path}, line {rows[0].line}: this row {cause}")
    return rows[0], rows[1:]


def _is_fraction(field: str) -> bool:
    number = parse_number(field.replace(",", "."))
    return number is not None and math.isfinite(number) and not field.lstrip("+-").isdecimal()
