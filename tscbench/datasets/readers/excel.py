"""Excel workbooks."""

import warnings
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from openpyxl import load_workbook
from openpyxl.worksheet.formula import ArrayFormula, DataTableFormula

from tscbench.datasets.options import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, ReadOptions
from tscbench.datasets.raw import RawDataset
from tscbench.datasets.readers.tabular.conversion import convert_table
from tscbench.datasets.readers.tabular.fields import FieldGrid
from tscbench.datasets.readers.tabular.header import extract_table
from tscbench.errors import Advice, InputError, suggest


def read_dataset(path: Path, options: ReadOptions) -> RawDataset:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(f"{path}: unzips to over {MAX_WORKBOOK_BYTES // 10**6} MB; save it as CSV")
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            sheet = _choose_sheet(load_workbook(file, read_only=True), path, options.sheet)
            first, rows, count = (options.skip_rows or 0) + 1, [], 0
            for row in _iterate_rows(sheet, first):
                # Empty cells take no room in the file, so its size does not bound them.
                if (count := count + len(row)) > MAX_SHEET_CELLS:
                    raise InputError(f"{path}: over {MAX_SHEET_CELLS:,} cells in a sheet; save it as CSV")
                rows.append([_format_cell(value, options.decimal) for value in row])
                if count > (options.field_limit or MAX_SHEET_CELLS):
                    break
            if any(text.startswith("=") for texts in rows for text in texts):
                saved = load_workbook(file, read_only=True, data_only=True)[sheet.title]
                _substitute_formula_results(
                    rows, _iterate_rows(saved, first, values_only=False), path, options.decimal
                )
    except InputError:
        raise
    except Exception as error:  # openpyxl lets zip, XML, key and value errors through
        raise InputError(f"{path}: not a readable Excel workbook: {error!s:.200}") from None
    lists = pa.array(rows, pa.large_list(pa.large_string()))
    grid = FieldGrid.from_batches(
        [(lists, np.arange(len(rows)) + first)], f"{path}, sheet '{sheet.title}'", "row"
    )
    return convert_table(extract_table(grid, options))


def _substitute_formula_results(rows: list[list[str]], saved: Any, path: Path, decimal: str | None) -> None:
    """Replace formulas by their results, which only a spreadsheet program computes and saves."""
    for texts, cells in zip(rows, saved, strict=False):
        for column, cell in enumerate(cells):
            if texts[column].startswith("=") and cell.value is None and cell.data_type != "str":
                advice = "open the workbook in Excel or LibreOffice, and save it again"
                raise InputError(f"{path}, cell {cell.coordinate}: a formula with no saved value; {advice}")
            texts[column] = _format_cell(cell.value, decimal)


def _iterate_rows(sheet: Any, first: int = 1, last: int | None = None, values_only: bool = True) -> Any:
    sheet.reset_dimensions()  # other programs write wrong ones, which would cut the sheet short
    return sheet.iter_rows(min_row=first, max_row=last, values_only=values_only)


def _choose_sheet(workbook: Any, path: Path, provided: str | None) -> Any:
    sheets = {sheet.title: sheet for sheet in workbook.worksheets}
    if provided in sheets:
        return sheets[provided]
    if provided is not None:
        if provided.isdecimal() and 1 <= int(provided) <= len(sheets):
            return workbook.worksheets[int(provided) - 1]
        raise InputError(f"{path}: no sheet '{provided}'; {suggest(provided, sheets)}")
    data_sheets = [title for title, sheet in sheets.items() if len(sheets) > 1 and _has_table(sheet)]
    if len(data_sheets) > 1:
        raise InputError(
            f"{path}: several sheets hold numbers", *(Advice({"sheet": title}) for title in data_sheets)
        )
    return sheets[data_sheets[0]] if data_sheets else workbook.worksheets[0]


def _has_table(sheet: Any) -> bool:
    """Return whether the first rows of `sheet` hold numbers, and not only notes."""
    cells = (value for row in _iterate_rows(sheet, last=50) for value in row if value is not None)
    return sum(_format_cell(value, None).lstrip("-")[:1] in tuple("0123456789=") for value in cells) >= 4


def _format_cell(value: Any, decimal: str | None) -> str:
    """Format a cell's `value` as it would be typed. Numbers read back exactly."""
    if isinstance(value, datetime) and value.date() == date(1900, 1, 1):  # how Excel stores 24:00
        value = value - datetime(1899, 12, 31)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}".removesuffix(".000000")
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal or ".")
    if isinstance(value, date | time):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, ArrayFormula | DataTableFormula):
        return "="
    return "" if value is None else str(value)
