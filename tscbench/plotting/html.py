"""Self-contained HTML pages, and the formatted columns of their tables.

A page's template extends "base.html" and fills its `content` block. It may import "parts.html" for the macros
`figure(png, caption)` and `table(frame)`. All template output is escaped.
"""

import base64
import math
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tscbench.utils.text import format_p_value, format_quantity

_SHARED_TEMPLATES = Path(__file__).with_name("templates")


class DisplayColumn(NamedTuple):
    """A table column, formatted for display."""

    heading: str
    is_numeric: bool
    texts: list[str]
    sort_keys: list[str]  # the unrounded values
    bold_rows: Collection[int] = ()
    footer_row_count: int = 0  # the last rows, which aggregate the others


def render_page(template: Path, title: str, **context: Any) -> str:
    """Render the Jinja file `template` with the variables in `context`."""
    environment = Environment(
        loader=FileSystemLoader([template.parent, _SHARED_TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.globals.update(format_columns=format_columns, zip=zip)
    return environment.get_template(template.name).render(title=title, **context)


def format_columns(table: pd.DataFrame) -> list[DisplayColumn]:
    """Format each column of `table`. The name of a float column decides its precision."""
    columns = []
    for name, values in table.items():
        texts = sort_keys = ["" if pd.isna(value) else str(value) for value in values]
        if values.dtype.kind == "f":
            is_integral = bool((values.dropna() % 1 == 0).all()) and values.abs().max() > 1
            texts = [_format_float(value, str(name), is_integral) for value in values]
        columns.append(
            DisplayColumn(str(name).replace("_", " "), values.dtype.kind in "iuf", texts, sort_keys)
        )
    return columns


def _format_float(value: Any, column_name: str, is_integral: bool) -> str:
    if pd.isna(value):
        return ""
    words = set(column_name.split("_"))
    if "p" in words:
        return format_p_value(value)
    if words & {"rank", "clusters"}:
        return f"{value:.2f}"
    if is_integral or math.isinf(value) or words & {"s", "mib", "noise", "level"}:
        return format_quantity(value)
    return f"{value:z.3f}"
