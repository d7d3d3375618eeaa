"""Markdown tables of measurements."""

from collections.abc import Iterable
from typing import NamedTuple

from tscbench.utils.text import format_quantity


class Comparison(NamedTuple):
    """The time of one task in tscbench and in another library."""

    task: str
    peer: str
    our_seconds: float
    peer_seconds: float


def format_markdown_table(caption: str, rows: Iterable[dict[str, str]]) -> str:
    """Format `caption` and a table with a column for each key of `rows`. A missing key is left blank."""
    rows = list(rows)
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, *([row.get(column, "") for column in columns] for row in rows)]
    header, *body = (f"| {' | '.join(fields)} |" for fields in lines)
    return "\n".join([caption, "", header, "|---|" + "--:|" * (len(columns) - 1), *body])


def format_comparisons(caption: str, comparisons: Iterable[Comparison], heading: str = "task") -> str:
    """Format a row for each task, with tscbench's time and its speed-up over each peer."""
    rows: dict[str, dict[str, str]] = {}
    for task, peer, our_seconds, peer_seconds in comparisons:
        row = rows.setdefault(task, {heading: task, "tscbench": format_seconds(our_seconds)})
        row[f"against {peer}"] = format_ratio(peer_seconds / our_seconds)
    return format_markdown_table(caption, rows.values())


def format_seconds(seconds: float) -> str:
    if seconds < 0.1:
        return f"{format_quantity(1000 * seconds)} ms"
    return f"{format_quantity(seconds)} s" if seconds < 7200 else f"{seconds / 3600:,.0f} h"


def format_ratio(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.1f}×"
