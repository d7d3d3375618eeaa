"""The grid's `traits` file: a table of dataset attributes, by which a report groups its results."""

import math
from collections.abc import Sequence
from pathlib import Path

from tscbench.datasets.readers.small_table import parse_number, read_small_table
from tscbench.errors import InputError

Traits = dict[str, float | str]


def read_traits(path: Path, dataset_names: Sequence[str]) -> dict[str, Traits]:
    """Return the traits of each of `dataset_names` that has a row. Names match case-insensitively."""
    header, rows = read_small_table(path)
    headings = [heading.casefold() for heading in header.fields]
    if "dataset" not in headings:
        raise InputError(f"{path}, line {header.line}: no column is called dataset")
    if duplicates := [name for name in header.fields if name and headings.count(name.casefold()) > 1]:
        raise InputError(f"{path}, line {header.line}: two columns are called '{duplicates[0]}'")
    name_index = headings.index("dataset")
    rows = [row for row in rows if row.fields[name_index]]  # a row of units, for example, has no name
    decimal = _infer_decimal_mark([field for row in rows for field in row.fields])
    columns = {
        heading: _parse_column([row.fields[index] for row in rows], decimal)
        for index, heading in enumerate(header.fields)
        if heading and index != name_index
    }
    traits: dict[str, Traits] = {}
    for index, row in enumerate(rows):
        name = row.fields[name_index]
        if name.casefold() in traits:
            raise InputError(f"{path}, line {row.line}: a second row for '{name}'")
        traits[name.casefold()] = {
            heading: value for heading, values in columns.items() if (value := values[index]) is not None
        }
    matched = {name: traits[name.casefold()] for name in dataset_names if name.casefold() in traits}
    if not matched:
        raise InputError(
            f"{path}: column 'dataset' matches no dataset in the grid; "
            f"expected a name such as '{dataset_names[0]}'"
        )
    return matched


def _infer_decimal_mark(fields: list[str]) -> str | None:
    """Return the mark under which more `fields` are numbers, which decides how "1,200" is read."""
    points, commas = (sum(parse_number(field, mark) is not None for field in fields) for mark in ".,")
    return None if points == commas else "." if points > commas else ","


def _parse_column(fields: list[str], decimal: str | None) -> list[float | str | None]:
    """Return numbers if every field is a number or missing, and otherwise text. A missing value is None."""
    numbers = [parse_number(field, decimal) for field in fields]
    values: Sequence[float | str | None] = fields if None in numbers else numbers
    return [
        None if number is not None and math.isnan(number) else value
        for number, value in zip(numbers, values, strict=True)
    ]
