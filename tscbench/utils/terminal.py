"""Terminal output, with rich's markup disabled so that users' text is printed verbatim."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table


def make_console(quiet: bool = False, **options: Any) -> Console:
    return Console(quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True, **options)


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]], text_column_count: int = 1) -> str:
    """Left-align the first `text_column_count` columns, and right-align the others."""
    table = Table(box=None, pad_edge=False)
    for index, heading in enumerate(header):
        table.add_column(heading, justify="left" if index < text_column_count else "right")
    for row in rows:
        table.add_row(*map(str, row))
    text = io.StringIO()
    make_console(file=text, width=10_000, color_system=None).print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def format_duration(seconds: float) -> str:
    for unit, unit_seconds in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * unit_seconds:
            return f"{seconds / unit_seconds:,.1f} {unit}"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
